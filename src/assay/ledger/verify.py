"""Verifying a whole log, in one pass and flat memory."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from assay.core.jsontext import Json
from assay.ledger import tree
from assay.ledger.database import Transaction
from assay.ledger.leaves import TERM_BYTES, Content, Leaf
from assay.ledger.merkle import HASH_BYTES, Frontier
from assay.ledger.signed_notes import Checkpoint, ProofError, encode
from assay.ledger.signing import KeyHistory
from assay.ledger.tree import PAGE, EntryReader, EntryRow, pages


@dataclass(frozen=True)
class Verification:
    """True if the log holds. After a fault, the counts are of the entries before it."""

    size: int = 0
    signed: int = 0
    """How many entries, from the first, a checkpoint covers. The rest are held only to their own hashes."""
    erased: int = 0
    root: str | None = None
    key: str | None = None
    fault: str | None = None
    first_bad_entry: int | None = None
    """None also for a fault that lies in no one entry."""

    def __bool__(self) -> bool:
        return self.fault is None

    def to_dict(self) -> dict[str, Json]:
        return {"ok": bool(self), **vars(self)}


class _EntryError(ProofError):
    def __init__(self, entry: int, fault: str) -> None:
        super().__init__(f"entry {entry}: {fault}")
        self.entry = entry


class LogVerifier:
    """`kept` are checkpoints from outside the database, each with a few words on where it was kept."""

    def __init__(self, transaction: Transaction, keys: KeyHistory, kept: Sequence[tuple[Checkpoint, str]]) -> None:
        self._transaction = transaction
        self._reader = EntryReader(transaction)
        self._keys = keys
        self._kept = kept
        self._frontier = Frontier()
        self._spoilt_parts: set[bytes] = set()
        self._sound = self._signed = self._erased = self._terms = self._checkpoints = 0

    def run(self) -> Verification:
        root = fault = entry = None
        try:
            self._find_spoilt_parts()
            for page in pages(range(tree.size(self._transaction))):
                self._check_page(page)
            self._check_end()
            self._check_strays()
            root = encode(self._frontier.root())
        except ProofError as error:
            fault, entry = str(error), error.entry if isinstance(error, _EntryError) else None
        sound = self._sound if entry is None else min(self._sound, entry)
        return Verification(sound, min(self._signed, sound), self._erased, root, str(self._keys.current), fault, entry)

    def _find_spoilt_parts(self) -> None:
        """Each shared value is hashed once, however many entries use it."""
        sql, after = f"SELECT digest, body FROM assay_parts WHERE digest > ? ORDER BY digest LIMIT {PAGE}", b""
        while rows := self._transaction.run(sql, after):
            for digest, body in rows:
                if not isinstance(body, bytes) or hashlib.sha256(body).digest() != digest:
                    self._spoilt_parts.add(digest)
            after = rows[-1][0]

    def _check_page(self, page: Sequence[int]) -> None:
        run, first, last = self._transaction.run, page[0], page[-1]
        rows = {row.entry: row for row in self._reader.rows(page)}
        notes = dict(run("SELECT size, note FROM assay_checkpoints WHERE size BETWEEN ? AND ?", first + 1, last + 1))
        terms = defaultdict(set)
        for entry, term in run("SELECT entry, term FROM assay_terms WHERE entry BETWEEN ? AND ?", first, last):
            terms[entry].add(term)
        present: set[bytes] = set()
        for index in page:
            if index not in rows:
                raise _EntryError(index, "it was removed")
            try:
                self._check_entry(rows[index], terms[index], present)
            except _EntryError:
                raise
            except ProofError as error:
                raise _EntryError(index, str(error)) from None
            self._sound += 1
            if self._sound in notes:
                self._check_stored(notes[self._sound])
            self._check_kept()

    def _check_entry(self, row: EntryRow, terms: set[bytes], present: set[bytes]) -> None:
        leaf, content = self._reader.open(row)
        self._check_hashes(row)
        self._check_erases(leaf)
        if content:
            self._check_parts(content, present)
        if terms != (content.terms() if content else set()):
            raise ProofError("its search terms are not those of its content")
        self._terms += len(terms)
        self._erased += content is None

    def _check_hashes(self, row: EntryRow) -> None:
        completed = self._frontier.add(row.leaf)
        if len(row.hashes) != len(completed) * HASH_BYTES:
            raise ProofError("its stored hashes were changed")
        for level, computed in enumerate(completed):
            if row.hashes[level * HASH_BYTES : (level + 1) * HASH_BYTES] != computed:
                first = row.entry + 1 - 2**level
                raise ProofError(f"its stored hash of entries {first} to {row.entry} was changed, or one of them was")

    def _check_erases(self, leaf: Leaf) -> None:
        marked = dict(
            self._transaction.run_among("SELECT entry, erased_by FROM assay_entries WHERE entry IN (?)", leaf.erases)
        )
        for index in leaf.erases:
            if marked.get(index) != leaf.index:
                raise _EntryError(index, f"entry {leaf.index} erased it, but it is back")

    def _check_parts(self, content: Content, present: set[bytes]) -> None:
        sql = "SELECT digest FROM assay_parts WHERE digest IN (?)"
        present.update(digest for (digest,) in self._transaction.run_among(sql, list(content.digests() - present)))
        for pointer, name in content.parts.items():
            if (digest := bytes.fromhex(name)) not in present or digest in self._spoilt_parts:
                raise ProofError(f"its shared value {pointer} was changed or removed")

    def _check_stored(self, note: object) -> None:
        try:
            checkpoint = self._keys.open_stored(self._sound, note)
        except ProofError as error:
            raise ProofError(f"at {self._sound} entries: {error}") from None
        if checkpoint.root != self._frontier.root():
            span = f"it, or one up to entry {self._sound - 1}," if self._sound - self._signed > 1 else "it"
            raise _EntryError(self._signed, f"{span} was rewritten after it was signed")
        self._signed = self._sound
        self._checkpoints += 1

    def _check_kept(self) -> None:
        for checkpoint, where in self._kept:
            if checkpoint.size == self._sound and checkpoint.root != self._frontier.root():
                # The stored checkpoints cannot narrow it down: whoever did this may have signed them anew.
                raise ProofError(f"the log was rewritten: its first {self._sound} entries are not those of {where}")
            if checkpoint.size == self._sound:
                self._signed = self._sound

    def _check_end(self) -> None:
        sizes = [(checkpoint.size, where) for checkpoint, where in self._kept]
        for size, where in [*sizes, (tree.signed_size(self._transaction), "a stored checkpoint")]:
            if size > self._sound:
                raise _EntryError(self._sound, f"the log was truncated here; it had {size} entries at {where}")
        self._keys.require_signed(tree.signed_size(self._transaction))

    def _check_strays(self) -> None:
        """Rows that no entry accounts for."""
        counts = {"assay_entries": self._sound, "assay_terms": self._terms, "assay_checkpoints": self._checkpoints}
        strays = [
            table for table in counts if self._transaction.value(f"SELECT count(*) FROM {table}") != counts[table]
        ]
        used = f"SELECT 1 FROM assay_terms WHERE term = substr(digest, 1, {TERM_BYTES})"
        if self._spoilt_parts or self._transaction.run(f"SELECT 1 FROM assay_parts WHERE NOT EXISTS ({used}) LIMIT 1"):
            strays.append("assay_parts")
        if strays:
            raise ProofError(f"the table {strays[0]} has a row that belongs to no entry")
