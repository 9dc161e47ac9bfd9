"""Reading stored entries. Nothing in a row is believed until it agrees with the row's leaf."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from assay.ledger.database import Transaction
from assay.ledger.events import REDACTION, Entry
from assay.ledger.leaves import Content, Leaf
from assay.ledger.merkle import HASH_BYTES, leaf_hash
from assay.ledger.notes import ProofError

PAGE = 32
"""Entries held in memory at once. Each may be several megabytes."""


class Row(NamedTuple):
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


def _leaf_of(row: Row) -> Leaf:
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


class Reader:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._last_redaction: tuple[int, frozenset[int]] | None = None

    def rows(self, indexes: Sequence[int]) -> list[Row]:
        """Those that exist, in order."""
        sql = f"SELECT {', '.join(Row._fields)} FROM assay_entries WHERE entry IN (?) ORDER BY entry"
        return [Row(*row) for row in self._transaction.run_among(sql, indexes)]

    def bodies(self, digests: Iterable[bytes]) -> dict[bytes, bytes]:
        """Shared values by the digest that they really have, so one that was changed is not found."""
        rows = self._transaction.run_among("SELECT body FROM assay_parts WHERE digest IN (?)", list(digests))
        return {hashlib.sha256(body).digest(): body for (body,) in rows if isinstance(body, bytes)}

    def open(self, row: Row) -> tuple[Leaf, Content | None]:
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

    def _entry(self, row: Row) -> Entry:
        try:
            leaf, content = self.open(row)
            if content is None:
                return Entry(leaf.index, leaf.time, leaf.kind, leaf.parent, erased_by=row.erased_by)
            return content.to_entry(leaf, self.bodies(content.digests()))
        except ProofError as error:
            return Entry(row.entry, str(row.time), str(row.kind), fault=str(error))
