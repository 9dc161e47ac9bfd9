"""The log as it is stored: appending to its Merkle tree, and reading its entries.

Each entry's row holds the hashes of the subtrees that it completes, so a proof or an append reads O(log n) rows.
Nothing in a row is believed until it agrees with the row's leaf.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from assay.core.errors import InputError, LedgerError
from assay.ledger import merkle
from assay.ledger.database import Transaction
from assay.ledger.events import REDACTION, Entry
from assay.ledger.leaves import Content, Leaf, Sealed, timestamp
from assay.ledger.merkle import HASH_BYTES, Node, leaf_hash
from assay.ledger.signed_notes import ProofError

PAGE = 32
"""Entries held in memory at once. Each may be several megabytes."""


def size(transaction: Transaction) -> int:
    return int(transaction.value("SELECT coalesce(max(entry) + 1, 0) FROM assay_entries"))


def signed_size(transaction: Transaction) -> int:
    return int(transaction.value("SELECT coalesce(max(size), 0) FROM assay_checkpoints"))


def _hashes(transaction: Transaction, nodes: Sequence[Node]) -> dict[Node, bytes]:
    sql = "SELECT entry, hashes FROM assay_entries WHERE entry IN (?)"
    rows = dict(transaction.run_among(sql, [node.last for node in nodes]))
    found = {}
    for node in nodes:
        stored, end = rows.get(node.last), (node.level + 1) * HASH_BYTES
        if not isinstance(stored, bytes) or len(stored) < end:
            raise ProofError(f"entry {node.last} is missing or damaged")
        found[node] = stored[end - HASH_BYTES : end]
    return found


def roots(transaction: Transaction, subtrees: Sequence[range]) -> list[bytes]:
    nodes = [node for leaves in subtrees for node in merkle.cover(leaves)]
    return merkle.roots(subtrees, _hashes(transaction, nodes))


def root(transaction: Transaction, at_size: int) -> bytes:
    return roots(transaction, [range(at_size)])[0]


def _frontier(transaction: Transaction) -> merkle.Frontier:
    count, signed = size(transaction), signed_size(transaction)
    if count < signed:  # to go on would give out the same receipt numbers twice
        raise ProofError(f"the log has {count} entries, but once had {signed}")
    return merkle.Frontier(count, _hashes(transaction, merkle.cover(range(count))).values())


def _check_parents(transaction: Transaction, events: Sequence[Sealed], count: int) -> None:
    parents = sorted({event.parent for event in events if event.parent is not None})
    for parent in parents:
        if not 0 <= parent < count:
            raise InputError(f"an event names entry {parent} as its parent, but the ledger has {count} entries")
    sql = "SELECT entry FROM assay_entries WHERE erased_by IS NOT NULL AND entry IN (?)"
    if erased := transaction.run_among(sql, parents):
        raise LedgerError(f"entry {erased[0][0]} was erased, so nothing that belongs to it may be recorded")


def append(transaction: Transaction, events: Sequence[Sealed], *, erases: Sequence[int] = ()) -> list[int]:
    frontier, now = _frontier(transaction), timestamp(datetime.now(UTC))
    _check_parents(transaction, events, frontier.size)
    indexes = list(range(frontier.size, frontier.size + len(events)))
    rows, terms, parts = [], [], {}
    for index, event in zip(indexes, events, strict=True):
        leaf = Leaf(index, now, event.kind, event.parent, event.commitment, list(erases)).to_bytes()
        hashes = b"".join(frontier.add(leaf))
        rows.append((index, event.kind, now, event.parent, hashes, leaf, event.salt, event.content))
        terms += [(index, term) for term in event.terms]
        parts.update(event.parts)
    for (digest,) in transaction.run_among("SELECT digest FROM assay_parts WHERE digest IN (?)", list(parts)):
        del parts[digest]
    columns = "entry, kind, time, parent, hashes, leaf, salt, content"
    transaction.run_each(f"INSERT INTO assay_entries ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
    transaction.run_each("INSERT INTO assay_terms (entry, term) VALUES (?, ?)", terms)
    transaction.run_each("INSERT INTO assay_parts (digest, body) VALUES (?, ?)", parts.items())
    return indexes


class EntryRow(NamedTuple):
    entry: int
    kind: str
    time: str
    parent: int | None
    erased_by: int | None
    hashes: bytes
    leaf: bytes
    salt: bytes | None
    content: bytes | None


def pages(indexes: Sequence[int]) -> Iterator[Sequence[int]]:
    return (indexes[start : start + PAGE] for start in range(0, len(indexes), PAGE))


def _leaf_of(row: EntryRow) -> Leaf:
    if not isinstance(row.leaf, bytes):  # SQLite lets any column hold any type
        raise ProofError("its leaf was changed")
    leaf = Leaf.parse(row.leaf)
    if not isinstance(row.hashes, bytes) or row.hashes[:HASH_BYTES] != leaf_hash(row.leaf):
        raise ProofError("its leaf does not match its stored hash")
    if leaf.index != row.entry:
        raise ProofError(f"its place holds entry {leaf.index}: entries were removed or reordered")
    for column in ("kind", "time", "parent"):
        if getattr(row, column) != getattr(leaf, column):
            raise ProofError(f"its `{column}` column is not what its leaf says")
    return leaf


class EntryReader:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._last_redaction: tuple[int, frozenset[int]] | None = None

    def rows(self, indexes: Sequence[int]) -> list[EntryRow]:
        """Those that exist, in order."""
        sql = f"SELECT {', '.join(EntryRow._fields)} FROM assay_entries WHERE entry IN (?) ORDER BY entry"
        return [EntryRow(*row) for row in self._transaction.run_among(sql, indexes)]

    def bodies(self, digests: Iterable[bytes]) -> dict[bytes, bytes]:
        """Shared values by the digest that they really have, so one that was changed is not found."""
        rows = self._transaction.run_among("SELECT body FROM assay_parts WHERE digest IN (?)", list(digests))
        return {hashlib.sha256(body).digest(): body for (body,) in rows if isinstance(body, bytes)}

    def open(self, row: EntryRow) -> tuple[Leaf, Content | None]:
        """The content is None only where a redaction in the log names this entry."""
        leaf = _leaf_of(row)
        if row.erased_by is None:
            if row.salt is None or row.content is None:
                raise ProofError("its content was removed, and no redaction is logged")
            if not isinstance(row.salt, bytes) or not isinstance(row.content, bytes):
                raise ProofError("its content is not what its leaf commits to")
            return leaf, Content.open(leaf, row.salt, row.content)
        if row.entry not in self._erased_by(row.erased_by):
            raise ProofError(f"it is marked as erased by entry {row.erased_by!r}, which is no redaction of it")
        if row.salt is not None or row.content is not None:
            raise ProofError("it was erased, but has content")
        return leaf, None

    def _erased_by(self, redaction: int) -> frozenset[int]:
        if self._last_redaction is None or self._last_redaction[0] != redaction:
            try:
                leaves = [Leaf.parse(row.leaf) for row in self.rows([redaction])]
            except ProofError:
                leaves = []
            erased = frozenset(index for leaf in leaves if leaf.kind == REDACTION for index in leaf.erases)
            self._last_redaction = redaction, erased
        return self._last_redaction[1]

    def entries(self, indexes: Sequence[int]) -> list[Entry]:
        return [self._entry(row) for row in self.rows(indexes)]

    def _entry(self, row: EntryRow) -> Entry:
        try:
            leaf, content = self.open(row)
            if content is None:
                return Entry(leaf.index, leaf.time, leaf.kind, leaf.parent, erased_by=row.erased_by)
            return content.to_entry(leaf, self.bodies(content.digests()))
        except ProofError as error:
            return Entry(row.entry, str(row.time), str(row.kind), fault=str(error))
