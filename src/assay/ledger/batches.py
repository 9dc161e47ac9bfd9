"""A ledger as one batch uses it.

A batch's verdicts carry its id as a label, written in the same transaction as they are. So the ledger alone says how
far a batch got, and there is no second file to fall out of step with it.
"""

import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress

from assay.core.errors import InputError, LedgerError
from assay.core.verdict import Record
from assay.ledger import search, tree
from assay.ledger.database import NoLedgerError, Transaction
from assay.ledger.events import Entry
from assay.ledger.leaves import seal_record
from assay.ledger.ledger import Ledger, append_verdicts
from assay.ledger.search import Query
from assay.ledger.tree import EntryReader

_BATCH, _OPENS = "batch", "opens"
_MOST_MISSED = 4_096


def _newest(transaction: Transaction, label: str, value: str) -> list[int]:
    return search.find(transaction, Query([(label, value)]), range(tree.size(transaction)), 1, newest=True)


class BatchLedger(Ledger):
    """`keys` go on the batch's first verdict, for a later run to find it by. The best stands first."""

    def __init__(self, location: str | os.PathLike[str], keys: Sequence[str]) -> None:
        super().__init__(location)
        self._keys, self._id = keys, secrets.token_hex(8)
        self._last: list[int] = []
        self._missed: list[Record] | None = []
        """The records of the commits that have failed since the last good one, or None once they are too many."""

    def take_over(self) -> Iterator[Entry]:
        """Go on as the newest batch that has one of the keys, if there is one. Gives its verdicts so far."""
        with suppress(NoLedgerError), self.transaction() as transaction:
            reader = EntryReader(transaction)
            first = next(filter(None, (_newest(transaction, _OPENS, key) for key in self._keys)), [])
            for row in reader.rows(first):
                if content := reader.open(row)[1]:
                    [self._id] = content.labels[_BATCH]
            self._last = _newest(transaction, _BATCH, self._id)
        if self._last:
            self._sign_quietly()  # the batch may have been killed between a commit and its signature
        return self._matches(Query([(_BATCH, self._id)]), range(max(self._last, default=-1) + 1))

    def record(self, records: Sequence[Record]) -> list[int]:
        """A batch is resumed by counting its verdicts, so none is written unless all those before it are."""
        if self._missed is None:
            raise LedgerError("the ledger lacks too many of this batch's verdicts; resume the batch to record the rest")
        due = [*self._missed, *records]
        self._missed = due if len(due) <= _MOST_MISSED else None
        receipts = self._append(due)
        self._missed = []
        return receipts[len(due) - len(records) :]

    def _append(self, records: Sequence[Record]) -> list[int]:
        sealed = [
            seal_record(record, listed=True, **{_BATCH: [self._id], _OPENS: [] if self._last or place else self._keys})
            for place, record in enumerate(records)
        ]

        def append(transaction: Transaction) -> list[int]:
            if self._last and _newest(transaction, _BATCH, self._id) > self._last:
                raise InputError("another run is carrying on this batch, so this one stops")
            return append_verdicts(transaction, list(zip(records, sealed, strict=True)))

        receipts = self._write(append)
        self._last = receipts[-1:]
        return receipts
