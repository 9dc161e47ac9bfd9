"""The ledger as its users see it."""

import os
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Self

from assay.core.errors import InputError, LedgerError
from assay.core.jsontext import Json
from assay.core.record import Record
from assay.ledger import erasure, receipts, search, tree
from assay.ledger.audit import Verification
from assay.ledger.database import Transaction
from assay.ledger.events import KIND, REDACTION, VERDICT, Entry, Event
from assay.ledger.leaves import seal, seal_record
from assay.ledger.memory import SELF_MODEL, SelfModel, Snapshot
from assay.ledger.notes import ProofError, VerifierKey, encode
from assay.ledger.rows import PAGE, Reader, Row
from assay.ledger.search import Query
from assay.ledger.signer import KEY_VARIABLE, newest_checkpoint, pinned_key
from assay.ledger.store import Store
from assay.ledger.witness import append_verdicts


class Ledger:
    """An append-only log in an SQLite file or a PostgreSQL database, safe from many threads and processes.

    Nothing is opened until it is needed, and only `record` and `append` make a ledger that is not there. Any fault
    of the storage raises `LedgerError`, and the next call tries afresh.
    """

    def __init__(self, location: str | os.PathLike[str], *, key_file: str | os.PathLike[str] | None = None) -> None:
        self._store = Store(os.fspath(location), key_file)

    def open(self) -> None:
        """Make the ledger if it is not there. Raises `LedgerError` now if it cannot be written."""
        with self._store.database.writing(create=True) as transaction:
            self._store.database.is_ledger(transaction)

    def record(self, records: Sequence[Record]) -> list[int]:
        """Append a guard's verdicts in one durable transaction. Returns their receipt numbers."""
        if not records:
            return []
        sealed = [seal_record(record) for record in records]
        return self._write(lambda transaction: append_verdicts(transaction, records, sealed))

    def append(self, events: Sequence[Event]) -> list[int]:
        """Append other events in one durable transaction. Returns their indexes."""
        if reserved := [event.kind for event in events if event.kind in (VERDICT, REDACTION)]:
            raise InputError(f"only the ledger itself writes an event of kind `{reserved[0]}`")
        sealed = [seal(event) for event in events]
        return self._write(lambda transaction: tree.append(transaction, sealed)) if sealed else []

    def _write(self, append: Callable[[Transaction], list[int]]) -> list[int]:
        with self._store.transaction(write=True, create=True) as transaction:
            indexes = append(transaction)
        self._store.sign_quietly()
        return indexes

    def entry(self, index: int) -> Entry:
        with self._store.transaction() as transaction:
            _row(transaction, index)
            return Reader(transaction).entries([index])[0]

    def entries(
        self,
        *,
        kind: str | None = None,
        decision: str | None = None,
        check: str | None = None,
        case: str | None = None,
        tags: Sequence[str] = (),
        parent: int | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        snapshot: Snapshot | None = None,
        last: int | None = None,
    ) -> Iterator[Entry]:
        """The entries that meet every condition, oldest first, read a few at a time.

        `check` is one that gave a finding, `case` a case's id, and `until` is exclusive. `snapshot` leaves out what
        came after it, and `last` all but so many of the newest.
        """
        labels = [("case", case), *(("tag", tag) for tag in _listed(tags)), ("check", check), ("decision", decision)]
        query = Query([(name, value) for name, value in labels if value is not None], kind, parent, since, until)
        if snapshot and self.snapshot(snapshot.size) != snapshot:
            raise LedgerError(f"the snapshot of {snapshot.size} entries is not of this ledger, or it was rewritten")
        with self._store.transaction() as transaction:
            among = search.narrow(transaction, query, range(snapshot.size if snapshot else tree.size(transaction)))
            if kind is not None and not KIND.fullmatch(kind):
                among = range(0)
            if last is not None:
                newest = search.find(transaction, query, among, max(0, min(last, len(among))), newest=True)
                among = range(min(newest, default=among.stop), among.stop)
        return self._matches(query, among)

    def _matches(self, query: Query, among: range) -> Iterator[Entry]:
        """No transaction stays open while the caller works, so a slow reader holds up no redaction."""
        while among:
            with self._store.transaction() as transaction:
                page = search.find(transaction, query, among, PAGE)
                entries = Reader(transaction).entries(page)
            yield from entries
            among = range(page[-1] + 1 if len(page) == PAGE else among.stop, among.stop)

    def snapshot(self, size: int | None = None) -> Snapshot:
        """The memory root now, or when the log had `size` entries."""
        with self._store.transaction() as transaction:
            count = tree.size(transaction)
            size = count if size is None else size
            if not 0 <= size <= count:
                raise InputError(f"the ledger has {count} entries, so it has no snapshot of {size}")
            return Snapshot(size, encode(tree.root(transaction, size)))

    def self_model(self, id: str | None = None) -> SelfModel | None:
        """The self-model with this id, or the newest."""
        for entry in self.entries(kind=SELF_MODEL, tags=[f"{SELF_MODEL}={id}"] if id else [], last=1):
            try:
                return None if entry.erased_by else SelfModel.from_data(entry.data or {})
            except (KeyError, TypeError):
                raise LedgerError(f"entry {entry.index}: {entry.fault or 'it is not a self-model'}") from None
        return None

    def key(self) -> str:
        """The verifier key. Whoever is to check receipts should get it once, by a way that they trust."""
        with self._store.transaction() as transaction:
            return str(pinned_key(transaction))

    def checkpoint(self) -> str:
        """The newest signed note. It covers every entry if this host has the key."""
        return self._store.checkpoint().note

    def receipt(self, index: int) -> dict[str, Json]:
        """The JSON that proves one entry to anyone who has the verifier key."""
        return self._receipts([index])[0]

    def bundle(self, *, tags: Sequence[str]) -> dict[str, Json]:
        """The receipts of the entries that have all these tags, and of every event that belongs to them."""
        if not (tags := _listed(tags)):
            raise InputError("a bundle needs a tag")
        with self._store.transaction() as transaction:
            among = range(tree.size(transaction))
            tagged = search.find(transaction, Query([("tag", tag) for tag in tags]), among, len(among))
            indexes = search.with_descendants(transaction, tagged)
        if not indexes:
            raise InputError(f"no entry has the tag {' and '.join(map(repr, tags))}")
        return {"format": receipts.BUNDLE, "receipts": self._receipts(indexes)}

    def _receipts(self, indexes: Sequence[int]) -> list[dict[str, Json]]:
        self._store.checkpoint()
        made = []
        with self._store.transaction() as transaction:
            checkpoint = newest_checkpoint(transaction, pinned_key(transaction))
            for index in indexes:
                row = _row(transaction, index)
                needed = row.erased_by if isinstance(row.erased_by, int) else index
                if checkpoint is None or checkpoint.size <= needed < tree.size(transaction):
                    raise LedgerError(
                        f"entry {needed} is not signed yet; run `assay ledger checkpoint` on a host that has the key, "
                        f"or set {KEY_VARIABLE} to its file"
                    )
                try:
                    made.append(receipts.make(transaction, row, checkpoint))
                except ProofError as error:
                    raise ProofError(f"entry {index}: {error}") from None
        return made

    def verify(self, *, checkpoint: str | None = None, key: str | None = None) -> Verification:
        """Check every stored byte, and hold the log to an older `checkpoint` and a verifier `key` if given."""
        return self._store.verify(checkpoint, None if key is None else VerifierKey.parse(key.strip()))

    def fault_of(self, index: int) -> str | None:
        """Why one entry is not what was signed, if it is not. It reads O(log n) rows, where `verify` reads all."""
        with self._store.transaction() as transaction:
            row = _row(transaction, index)
            try:
                checkpoint = newest_checkpoint(transaction, pinned_key(transaction))
                fault = Reader(transaction).entries([index])[0].fault
                if not fault and checkpoint and index < checkpoint.size:
                    receipts.prove(transaction, row, checkpoint)
            except ProofError as error:
                return str(error)
            return fault

    def redact(self, index: int, *, why: str) -> list[int]:
        """Erase an entry and all that belongs to it, and log that. Returns the entries that this call erased."""
        if not why.strip():
            raise InputError("a redaction needs a reason, which is logged")
        with self._store.transaction(write=True) as transaction:
            _row(transaction, index)
            erased = erasure.erase(transaction, index, why)
        self._store.sign_quietly()
        try:
            self._store.database.scrub()
        except LedgerError as error:
            raise LedgerError(
                f"entry {index} is erased, but old copies may remain: {error}; redact it again"
            ) from error
        return erased

    def close(self) -> None:
        """Let go of the connections. A later call opens them again."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _listed(tags: Sequence[str]) -> list[str]:
    return [tags] if isinstance(tags, str) else list(tags)


def _row(transaction: Transaction, index: int) -> Row:
    count = tree.size(transaction)
    if not 0 <= index < count:
        raise InputError(f"there is no entry {index}: the ledger has {count}, numbered from 0")
    for row in Reader(transaction).rows([index]):
        return row
    raise ProofError(f"entry {index} was removed")
