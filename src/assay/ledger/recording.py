"""Appending verdicts with the events of their checks, and sharing one commit among threads."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from itertools import islice

from assay.core.errors import LedgerError
from assay.core.jsontext import Json
from assay.core.verdict import Record
from assay.ledger import search, tree
from assay.ledger.database import Transaction
from assay.ledger.events import Event
from assay.ledger.leaves import Sealed, seal
from assay.ledger.search import Query
from assay.ledger.tree import EntryReader

Verdicts = Sequence[tuple[Record, Sealed]]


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
