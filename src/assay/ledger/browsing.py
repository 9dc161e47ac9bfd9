"""Counts, pages and word searches of a ledger. The work for one answer is done in the store, or is bounded."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain, pairwise

from assay.core.jsontext import Json, dumps
from assay.ledger import search, tree
from assay.ledger.database import Database, Transaction
from assay.ledger.events import Entry
from assay.ledger.leaves import label_term, timestamp
from assay.ledger.ledger import Ledger
from assay.ledger.search import Condition, Query
from assay.ledger.tree import EntryReader

SEARCHED_AT_ONCE = 50_000
"""Entries. Words have no index, nor has a pair of labels, so one page of a search goes back no further."""
_READ_AT_ONCE = 2_000
"""Entries that the store let through, in which the words may yet prove to be only the names of fields."""

_WORD_OR_PHRASE = re.compile(r'["“]([^"”]+)["”]|(\S+)')
_STRAIGHT = str.maketrans("\u2018\u2019\u02bc\u201c\u201d", "'''\"\"")
_USERS_FIELDS = {"arguments", "result", "reference"}
"""All that is inside these is a user's or a model's, whatever its keys."""
_WORDED_FIELDS = {"message", "reason", "code"}
"""Assay's own wording, in which only whole words match."""
_INTERNAL_FIELDS = {
    *("tag", "tags", "id", "role", "status", "decision", "band", "check", "kind", "skipped", "path", "judge"),
    *("policy", "checks", "observations", "readings", "before", "scoring", "source_origins", "finish_reason"),
}


@dataclass(frozen=True)
class Page:
    entries: list[Entry]
    """Newest first."""
    before: int | None
    """Where the next page starts; None if there is no more to look at."""


def _stands(undone_by: str) -> str:
    """SQL for an event `c` that is not erased, and has no later sibling of the kind that undoes it."""
    later = f"u.parent = c.parent AND u.entry > c.entry AND u.kind || '' = '{undone_by}'"
    return f"c.erased_by IS NULL AND NOT EXISTS (SELECT 1 FROM assay_entries u WHERE {later})"


def childless(kind: str, *, undone_by: str = "") -> Condition:
    """That an entry has no event of this kind, but for those that were erased or undone."""
    # `|| ''` has the store look among the entry's few children, and not among all events of that kind.
    children = f"SELECT 1 FROM assay_entries c WHERE c.parent = e.entry AND c.kind || '' = ? AND {_stands(undone_by)}"
    return f"NOT EXISTS ({children})", kind


def words_of(text: str) -> list[str]:
    """A phrase in quotation marks is one word."""
    return [phrase or word for phrase, word in _WORD_OR_PHRASE.findall(text)]


def _folded(text: str) -> str:
    return text.translate(_STRAIGHT).casefold()


def _sieve(database: Database, word: str) -> Condition:
    """The store sifts raw bytes, where it folds only ASCII letters, so a word is tried in each usual case.

    Beyond ASCII that is one word of a phrase, since each may have a case of its own.
    """
    piece = max(re.split("['\"]" if word.isascii() else r"[\s'\"-]", word.translate(_STRAIGHT)), key=len)
    usual = () if piece.isascii() else (piece.lower(), piece.upper(), piece.capitalize(), piece.title())
    spellings = [dumps(spelling)[1:-1].encode() for spelling in dict.fromkeys((piece, *usual))]
    return f"({' OR '.join([database.content_holds] * len(spellings))})", *spellings


def _texts(value: Json, field: str = "") -> Iterator[tuple[str, str]]:
    """The texts that a person reads in an entry, each with the name of its field."""
    if isinstance(value, str):
        yield field, value
    elif isinstance(value, list) or (isinstance(value, dict) and field in _USERS_FIELDS):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item, field)
    elif isinstance(value, dict):
        for name in value.keys() - _INTERNAL_FIELDS:
            yield from _texts(value[name], name)


def _has_words(content: bytes, words: Sequence[str]) -> bool:
    """A tag or an id matches only whole, and so does anything written as `name=value`."""
    try:
        stored = json.loads(content)
        names = {_folded(name) for label in ("tag", "case") for name in stored["labels"].get(label, ())}
        texts = list(_texts(stored["data"]))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return True  # it was tampered with, which a search must not hide
    everything = _folded("\n".join(text for _, text in texts))
    prose = _folded("\n".join(text for field, text in texts if field not in _WORDED_FIELDS))
    return _folded(" ".join(words)) in names or all(
        word in names
        or ("=" not in word and word in prose)
        or re.search(rf"(?<!\w){re.escape(word)}(?!\w)", everything)
        for word in map(_folded, words)
    )


def _starts(transaction: Transaction, moments: Sequence[datetime]) -> list[int]:
    """Where the log reaches each of these rising moments. An entry from a wrong clock goes with its neighbours."""
    stamps = list(map(timestamp, moments))
    sql = "SELECT entry, time FROM assay_entries WHERE entry IN (?)"
    # A binary search for each moment, in step, so that a far server is asked once for each halving.
    size = tree.size(transaction)
    starts, stride = [0] * len(stamps), 1 << size.bit_length()
    while stride := stride // 2:
        times = dict(transaction.run_among(sql, [start + stride - 1 for start in starts]))
        for number, stamp in enumerate(stamps):
            last = starts[number] + stride - 1
            if last < size and str(times.get(last, "")) < stamp:
                starts[number] += stride
    return starts


def _reach(transaction: Transaction, label: tuple[str, str], among: range) -> int:
    """How far back the entries with this label take one page of a search."""
    labelled = "SELECT entry FROM assay_terms WHERE term = ? AND entry >= ? AND entry < ?"
    sql = f"{labelled} ORDER BY entry DESC LIMIT 1 OFFSET ?"
    beyond = transaction.value(sql, label_term(*label), among.start, among.stop, SEARCHED_AT_ONCE)
    return among.start if beyond is None else int(beyond) + 1


def _stretch(transaction: Transaction, query: Query, among: range) -> tuple[Query, range]:
    """The query with its rarest label first, and the newest part of `among` that one page may search."""
    reaches = {label: _reach(transaction, label, among) for label in query.labels}
    start = min(reaches.values(), default=among[-SEARCHED_AT_ONCE:].start)
    return replace(query, labels=sorted(reaches, key=reaches.__getitem__)), range(start, among.stop)


class Browser:
    """It believes the store's search columns and terms, which `Ledger.verify` checks."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def counts(self, label: str, values: Sequence[str], moments: Sequence[datetime]) -> dict[str, list[int]]:
        """For each value of a label, how many entries have it between each of the rising moments and the next."""
        count = "SELECT count(*) FROM assay_terms WHERE term = ? AND entry >= first AND entry < stop"
        rows = ", ".join(["(?, ?)"] * (len(moments) - 1))
        sql = f"WITH spans (first, stop) AS (VALUES {rows}) SELECT ({count}) FROM spans ORDER BY first, stop"
        with self._ledger.transaction() as transaction:
            edges = list(chain.from_iterable(pairwise(_starts(transaction, moments))))
            return {value: [n for (n,) in transaction.run(sql, *edges, label_term(label, value))] for value in values}

    def parents(self, kind: str, *, undone_by: str = "") -> int:
        """How many entries have an event of this kind, but for those that were erased or undone."""
        sql = f"SELECT count(DISTINCT c.parent) FROM assay_entries c WHERE c.kind = ? AND {_stands(undone_by)}"
        with self._ledger.transaction() as transaction:
            return int(transaction.value(sql, kind))

    def kinds(self) -> list[str]:
        """Each kind of entry in the log, by one step along the index for each."""
        sql, kinds = "SELECT min(kind) FROM assay_entries WHERE kind > ?", [""]
        with self._ledger.transaction() as transaction:
            while isinstance(kind := transaction.value(sql, kinds[-1]), str) and kind not in kinds:
                kinds.append(kind)
        return kinds[1:]

    def page(self, query: Query, *, limit: int, before: int | None = None, words: Sequence[str] = ()) -> Page:
        """The newest matches before an entry. A page may be short and still have another after it."""
        with self._ledger.transaction() as transaction:
            size = tree.size(transaction)
            first = _starts(transaction, [query.since])[0] if query.since else 0
            end = _starts(transaction, [query.until])[0] if query.until else size
            among = range(first, max(first, end if before is None else min(end, before)))
            query, stretch = replace(query, since=None, until=None), among
            if words or query.labels:
                query, stretch = _stretch(transaction, query, among)
            if words:
                found, reached = self._with_words(transaction, query, stretch, words, limit + 1)
            else:
                found, reached = search.find(transaction, query, stretch, limit + 1, newest=True)[::-1], stretch.start
            if len(found) > limit:
                found, reached = found[:limit], found[limit - 1]
            return Page(EntryReader(transaction).entries(found)[::-1], reached if reached > among.start else None)

    def _with_words(
        self, transaction: Transaction, query: Query, among: range, words: Sequence[str], wanted: int
    ) -> tuple[list[int], int]:
        """The matches, newest first, and the entry that the search went back to."""
        query = replace(query, also=[*query.also, *(_sieve(self._ledger.database, word) for word in words)])
        found: list[int] = []
        read = 0
        sql = "SELECT entry, content FROM assay_entries WHERE entry IN (?) ORDER BY entry DESC"
        while among and len(found) < wanted and read < _READ_AT_ONCE:
            sifted = search.find(transaction, query, among, wanted, newest=True)
            found += [index for index, content in transaction.run_among(sql, sifted) if _has_words(content, words)]
            among = range(among.start, sifted[0] if len(sifted) == wanted else among.start)
            read += len(sifted)
        return found, among.stop
