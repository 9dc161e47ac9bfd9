"""What the ledger's tests share. The tree here is RFC 6962's definition, word for word, and none of the product's."""

import hashlib
import sqlite3
from contextlib import closing

from assay.core.case import Case
from assay.core.verdict import Finding, Record, Verdict
from tests.ledger.cluster import connect


def record(answer="It is 4.", *, decision="admitted", check="reference", observations=None, **fields):
    case = Case(answer=answer, **fields)
    finding = Finding(check=check, status="pass" if decision == "admitted" else "fail", code="code", message="Found.")
    verdict = Verdict(
        id=case.id, decision=decision, reason="code", score=0.5, band="A", answer=case.answer, findings=[finding]
    )
    return Record(case, verdict, {"admit_at": 0.4}, {check: "1"}, observations or {})


def sql(location, statement, *values):
    """Reach past the ledger, as someone with access to the database could."""
    if location.startswith("postgresql:"):
        with connect(location) as connection:
            cursor = connection.execute(statement.replace("?", "%s"), values)
            return cursor.fetchall() if cursor.description else []
    with closing(sqlite3.connect(location, isolation_level=None)) as connection:
        return connection.execute(statement, values).fetchall()


def leaves(location):
    return [leaf for (leaf,) in sql(location, "SELECT leaf FROM assay_entries ORDER BY entry")]


def cut(location, size):
    """Roll the database back to `size` entries, leaving no trace in it."""
    sql(location, "DELETE FROM assay_entries WHERE entry >= ?", size)
    sql(location, "DELETE FROM assay_terms WHERE entry >= ?", size)
    sql(location, "DELETE FROM assay_checkpoints WHERE size > ?", size)


def forge(location, index, old, new):
    """Change an entry's content, and mend every hash that needs no key."""
    [(leaf, salt, content)] = sql(location, "SELECT leaf, salt, content FROM assay_entries WHERE entry = ?", index)
    assert old in content
    forged = content.replace(old, new)
    was, now = (hashlib.sha256(salt + text).hexdigest().encode() for text in (content, forged))
    change = "UPDATE assay_entries SET content = ?, leaf = ? WHERE entry = ?"
    sql(location, change, forged, leaf.replace(was, now), index)
    stored = leaves(location)
    for end in range(index + 1, len(stored) + 1):
        widths = [2**level for level in range(end.bit_length()) if end % 2**level == 0]
        hashes = b"".join(naive_root(stored[end - width : end]) for width in widths)
        sql(location, "UPDATE assay_entries SET hashes = ? WHERE entry = ?", hashes, end - 1)


def _split(count):
    return max(2**power for power in range(count.bit_length()) if 2**power < count)


def naive_root(entries):
    if len(entries) <= 1:
        return hashlib.sha256(b"\x00" + entries[0] if entries else b"").digest()
    k = _split(len(entries))
    return hashlib.sha256(b"\x01" + naive_root(entries[:k]) + naive_root(entries[k:])).digest()


def naive_inclusion(m, entries):
    if len(entries) == 1:
        return []
    k = _split(len(entries))
    if m < k:
        return [*naive_inclusion(m, entries[:k]), naive_root(entries[k:])]
    return [*naive_inclusion(m - k, entries[k:]), naive_root(entries[:k])]


def naive_consistency(m, entries, whole=True):
    if m == len(entries):
        return [] if whole else [naive_root(entries)]
    k = _split(len(entries))
    if m <= k:
        return [*naive_consistency(m, entries[:k], whole), naive_root(entries[k:])]
    return [*naive_consistency(m - k, entries[k:], False), naive_root(entries[:k])]
