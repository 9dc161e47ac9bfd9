"""The ledger as its users see it: recording, reading, proving and erasing."""

import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Self

from assay.core.errors import InputError, LedgerError
from assay.core.jsontext import Json
from assay.core.verdict import EVENT_KIND, Record
from assay.ledger import erasure, receipts, search, tree
from assay.ledger.database import SCHEMA_VERSION, Database, NoLedgerError, Transaction, database_at, migrate, version_of
from assay.ledger.erasure import ErasurePlan
from assay.ledger.events import KEY_ROTATION, REDACTION, SELF_MODEL, VERDICT, Entry, Event, SelfModel, Snapshot
from assay.ledger.kept_files import KeptLines
from assay.ledger.leaves import Sealed, seal, seal_record
from assay.ledger.search import Query
from assay.ledger.signed_notes import Checkpoint, ProofError, VerifierKey, encode
from assay.ledger.signing import KEY_VARIABLE, KeyHistory, Signer, pin_key
from assay.ledger.tree import PAGE, EntryReader, EntryRow
from assay.ledger.verify import LogVerifier, Verification

Verdicts = Sequence[tuple[Record, Sealed]]

_log = logging.getLogger("assay.ledger")


def is_listed(transaction: Transaction, record: Record) -> bool:
    """A step is listed by its first verdict, and by its first refusal if that comes later."""
    if (parent := record.parent) is None or record.verdict.decision != "refused":
        return parent is None
    query = Query([("decision", "refused")], also=[("(e.entry = ? OR e.parent = ?)", parent, parent)])
    return not search.find(transaction, query, range(parent, tree.size(transaction)), 1)


def _newest(transaction: Transaction, kind: str, tag: str) -> dict[str, Json] | None:
    """An erased entry has no tags, so it is forgotten."""
    found = search.find(transaction, Query([("tag", tag)], kind), range(tree.size(transaction)), 1, newest=True)
    return next((entry.data for entry in EntryReader(transaction).entries(found)), None)


def append_verdicts(transaction: Transaction, verdicts: Verdicts) -> list[int]:
    """A verdict's events follow it at once, so no receipt number depends on how a batch was cut into commits."""
    receipts: list[int] = []
    for end, (record, _) in enumerate(verdicts, 1):
        if record.events or end == len(verdicts):
            receipts += tree.append(transaction, [sealed for _, sealed in verdicts[len(receipts) : end]])
        for event in record.events:
            stored = event.to_store(record, partial(_newest, transaction))
            tree.append(transaction, [seal(Event(e.kind, e.data, parent=receipts[-1], tags=e.tags)) for e in stored])
    return receipts


class SharedCommits:
    """A commit's cost is mostly the wait for the disk, so whoever has the turn commits for all who wait."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self.waiting: deque[tuple[Verdicts, Future[list[int]]]] = deque()

    def record(self, verdicts: Verdicts, commit: Callable[[Verdicts], list[int]]) -> list[int]:
        own: Future[list[int]] = Future()
        self.waiting.append((verdicts, own))
        with self._turn:
            if not own.done():
                self._commit_waiting(commit)
        return own.result()

    def _commit_waiting(self, commit: Callable[[Verdicts], list[int]]) -> None:
        taken = [self.waiting.popleft() for _ in range(len(self.waiting))]
        try:
            receipts = iter(commit([verdict for verdicts, _ in taken for verdict in verdicts]))
        except BaseException as error:
            shared = error if isinstance(error, Exception) else LedgerError("the commit was interrupted")
            for _, future in taken:
                future.set_exception(shared)
            raise
        for verdicts, future in taken:
            future.set_result(list(islice(receipts, len(verdicts))))


class Ledger:
    """An append-only log in an SQLite file or a PostgreSQL database, safe from many threads and processes.

    Nothing is opened until it is needed, and only `record` and `append` make a ledger that is not there. Any fault
    of the storage raises `LedgerError`, and the next call tries afresh.
    """

    def __init__(self, location: str | os.PathLike[str], *, key_file: str | os.PathLike[str] | None = None) -> None:
        self._location = os.fspath(location)
        self._key_file = key_file or os.environ.get(KEY_VARIABLE)
        self._commits: dict[int, SharedCommits] = {}
        """By process, since a forked child would wait for ever for a thread that it does not have."""
        self._warned = False

    @cached_property
    def database(self) -> Database:
        return database_at(self._location)

    def _key_file_of(self, log_id: str) -> Path:
        return Path(self._key_file) if self._key_file else self.database.default_key_file(log_id)

    @contextmanager
    def transaction(self, *, write: bool = False, create: bool = False) -> Iterator[Transaction]:
        """For this package's own use. The ledger is migrated first, and a proof that fails means that it is damaged."""
        database, migrates = self.database, write
        while True:
            with database.writing(create=create) if migrates else database.reading() as transaction:
                version = version_of(database, transaction)
                if not (version or create):
                    raise NoLedgerError(f"there is no ledger in {database.name}; `assay check` makes one")
                if migrates or version == SCHEMA_VERSION:
                    migrate(database, transaction, version)
                    if not version:
                        pin_key(transaction, self._key_file_of)
                    try:
                        yield transaction
                    except ProofError as error:
                        raise LedgerError(f"{database.name}: {error}; run `assay ledger verify`") from None
                    return
            migrates = True

    def open(self) -> None:
        """Make the ledger if it is not there. Raises `LedgerError` now if it cannot be written."""
        with self.database.writing(create=True) as transaction:
            version_of(self.database, transaction)

    def record(self, records: Sequence[Record]) -> list[int]:
        """Append a guard's verdicts in one durable transaction. Returns their receipt numbers.

        Threads that record at the same time share one commit.
        """
        if all(record.parent is None for record in records):
            commits = self._commits.setdefault(os.getpid(), SharedCommits())
            return commits.record([(record, seal_record(record)) for record in records], self._commit)
        # A parent may have been erased, which must fail no other thread's verdicts.
        with self.transaction() as transaction:
            listed = [is_listed(transaction, record) for record in records]
        return self._commit([(one, seal_record(one, listed=shown)) for one, shown in zip(records, listed, strict=True)])

    def _commit(self, verdicts: Sequence[tuple[Record, Sealed]]) -> list[int]:
        return self._write(lambda transaction: append_verdicts(transaction, verdicts)) if verdicts else []

    def append(self, events: Sequence[Event]) -> list[int]:
        """Append other events in one durable transaction. Returns their indexes."""
        if reserved := [event.kind for event in events if event.kind in (VERDICT, REDACTION, KEY_ROTATION)]:
            raise InputError(f"only the ledger itself writes an event of kind `{reserved[0]}`")
        sealed = [seal(event) for event in events]
        return self._write(lambda transaction: tree.append(transaction, sealed)) if sealed else []

    def _write(self, append: Callable[[Transaction], list[int]]) -> list[int]:
        with self.transaction(write=True, create=True) as transaction:
            indexes = append(transaction)
        self._sign_quietly()
        return indexes

    def _signed(self) -> Checkpoint:
        """The newest checkpoint, made now if entries are unsigned and this host has the key."""
        with self.transaction() as transaction:
            signer = Signer(transaction, self._key_file_of)
            stored = signer.history.newest_checkpoint(transaction)
            private = None if stored and stored.size == tree.size(transaction) else signer.private_key()
        if private:
            with self.transaction(write=True) as transaction:
                if KeyHistory.read(transaction) == signer.history:
                    return signer.sign(transaction, private)
            return self._signed()  # the key was replaced meanwhile
        if not stored:
            raise LedgerError(f"nothing is signed yet, and the key {signer.key_file} is not here; set {KEY_VARIABLE}")
        return stored

    def _sign_quietly(self) -> None:
        """The entries are durable whatever happens here, and a later checkpoint will cover them."""
        try:
            self._signed()
        except LedgerError as error:
            if not self._warned:
                self._warned = True
                _log.warning("entries were recorded but not signed: %s", error)

    def entry(self, index: int) -> Entry:
        with self.transaction() as transaction:
            _row(transaction, index)
            return EntryReader(transaction).entries([index])[0]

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
        with self.transaction() as transaction:
            among = search.narrow(transaction, query, range(snapshot.size if snapshot else tree.size(transaction)))
            if kind is not None and not EVENT_KIND.fullmatch(kind):
                among = range(0)
            if last is not None:
                newest = search.find(transaction, query, among, max(0, min(last, len(among))), newest=True)
                among = range(min(newest, default=among.stop), among.stop)
        return self._matches(query, among)

    def _matches(self, query: Query, among: range) -> Iterator[Entry]:
        """No transaction stays open while the caller works, so a slow reader holds up no redaction."""
        while among:
            with self.transaction() as transaction:
                page = search.find(transaction, query, among, PAGE)
                entries = EntryReader(transaction).entries(page)
            yield from entries
            among = range(page[-1] + 1 if len(page) == PAGE else among.stop, among.stop)

    def snapshot(self, size: int | None = None) -> Snapshot:
        """The memory root now, or when the log had `size` entries."""
        with self.transaction() as transaction:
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
        with self.transaction() as transaction:
            return str(KeyHistory.read(transaction).current)

    def rotate_key(self, *, vouch: bool = True, new_key_file: str | os.PathLike[str] | None = None) -> Path:
        """Replace the signing key, and log that. Returns the file of the new private key.

        The old key vouches for the new, so whoever trusts it can verify later receipts. Pass `vouch=False` if it was
        lost or stolen. `new_key_file` is made if it is not there.
        """
        with self.transaction(write=True) as transaction:
            signer = Signer(transaction, self._key_file_of)
            path = signer.rotate(transaction, vouch=vouch, new_file=Path(new_key_file) if new_key_file else None)
        self._key_file = new_key_file or self._key_file
        old, new = map(str, signer.history.keys[-2:])
        event = seal(Event(KEY_ROTATION, {"old_key": old, "new_key": new, "vouched": vouch}))
        self._write(lambda transaction: tree.append(transaction, [event]))
        return path

    def checkpoint(self) -> str:
        """The newest signed note. It covers every entry if this host has the key."""
        return self._signed().note

    def receipt(self, index: int) -> dict[str, Json]:
        """The JSON that proves one entry to anyone who has the verifier key."""
        return self._receipts([index])[0]

    def bundle(self, *, tags: Sequence[str]) -> dict[str, Json]:
        """The receipts of the entries that have all these tags, and of every event that belongs to them."""
        if not (tags := _listed(tags)):
            raise InputError("a bundle needs a tag")
        with self.transaction() as transaction:
            indexes = search.with_descendants(transaction, _tagged(transaction, tags))
        if not indexes:
            raise InputError(f"no entry has the tag {' and '.join(map(repr, tags))}")
        return {"format": receipts.BUNDLE, "receipts": self._receipts(indexes)}

    def _receipts(self, indexes: Sequence[int]) -> list[dict[str, Json]]:
        self._signed()
        made = []
        with self.transaction() as transaction:
            checkpoint = KeyHistory.read(transaction).newest_checkpoint(transaction)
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
        trusted = None if key is None else VerifierKey.parse(key.strip())
        # Read before the log is, or a writer beside us could sign entries that we cannot see yet.
        with self.transaction() as transaction:
            try:
                signer = Signer(transaction, self._key_file_of)
                kept = signer.kept_checkpoints(checkpoint, trusted)
            except ProofError as error:
                return Verification(fault=str(error))
        with self.transaction() as transaction:
            result = LogVerifier(transaction, signer.history, kept).run()
            damage = self.database.damage(transaction) if result else None
        return replace(result, fault=f"the database is damaged: {damage}") if damage else result

    def fault_of(self, index: int) -> str | None:
        """Why one entry is not what was signed, if it is not. It reads O(log n) rows, where `verify` reads all."""
        with self.transaction() as transaction:
            row = _row(transaction, index)
            try:
                checkpoint = KeyHistory.read(transaction).newest_checkpoint(transaction)
                fault = EntryReader(transaction).entries([index])[0].fault
                if not fault and checkpoint and index < checkpoint.size:
                    receipts.prove(transaction, row, checkpoint)
            except ProofError as error:
                return str(error)
            return fault

    def plan_erasure(
        self, indexes: Iterable[int] = (), *, tags: Sequence[str] = (), text: str | None = None
    ) -> ErasurePlan:
        """What `redact` would take for these entries, those with all the `tags`, and those that hold the `text`."""
        with self.transaction() as transaction:
            named = [_row(transaction, index).entry for index in indexes]
            named += _tagged(transaction, _listed(tags)) if tags else []
            plan = erasure.plan(transaction, named + erasure.holding(transaction, [text] if text else []))
            return replace(plan, files=KeptLines(transaction, self.database.folder(), plan.entries, text).count())

    def redact(self, index: int | Iterable[int], *, why: str, text: str | None = None) -> list[int]:
        """Erase one entry or several, with all that belongs to them, and log that. Returns what this call erased.

        The replies that Assay kept in files for these entries go too, and so does any that holds the `text`.
        """
        if not why.strip():
            raise InputError("a redaction needs a reason, which is logged")
        indexes = list(index) if isinstance(index, Iterable) else [index]
        # The files come first, since only the entries say which of their lines go.
        with self.transaction() as transaction:
            taken = erasure.taken_with(transaction, [_row(transaction, one).entry for one in indexes])
            KeptLines(transaction, self.database.folder(), taken, text).erase()
        with self.transaction(write=True) as transaction:
            erased = erasure.erase(transaction, taken, why)
        self._sign_quietly()
        try:
            self.database.scrub()
        except LedgerError as error:
            first = f"entry {min(indexes, default=0)}"
            raise LedgerError(f"{first} is erased, but old copies may remain: {error}; redact it again") from error
        return erased

    def close(self) -> None:
        """Let go of the connections. A later call opens them again."""
        if "database" in vars(self):
            self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _listed(tags: Sequence[str]) -> list[str]:
    return [tags] if isinstance(tags, str) else list(tags)


def _tagged(transaction: Transaction, tags: Sequence[str]) -> list[int]:
    return search.find_all(transaction, Query([("tag", tag) for tag in tags]), range(tree.size(transaction)))


def _row(transaction: Transaction, index: int) -> EntryRow:
    count = tree.size(transaction)
    if not 0 <= index < count:
        raise InputError(f"there is no entry {index}: the ledger has {count}, numbered from 0")
    for row in EntryReader(transaction).rows([index]):
        return row
    raise ProofError(f"entry {index} was removed")
