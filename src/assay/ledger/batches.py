"""A ledger as one batch uses it.

A batch's verdicts carry its id as a label, written in the same transaction as they are. So the ledger alone says how
far a batch got, and there is no second file to fall out of step with it. A redaction keeps the numbers of the
verdicts that it took, so an erased verdict still holds its place.
"""

import heapq
import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile

from assay.core.errors import InputError, LedgerError
from assay.core.jsontext import Json
from assay.core.verdict import Record
from assay.ledger import search, tree
from assay.ledger.database import NoLedgerError, Transaction
from assay.ledger.erasure import ERASED_OPENING, erased_batch_tag
from assay.ledger.events import BATCH, OPENS, REDACTION, VERDICT, Entry, intact_data
from assay.ledger.leaves import seal_record
from assay.ledger.ledger import Ledger, append_verdicts
from assay.ledger.search import Query
from assay.ledger.tree import EntryReader

_MOST_MISSED = 4_096


def _newest(transaction: Transaction, label: str, value: str) -> list[int]:
    return search.find(transaction, Query([(label, value)]), range(tree.size(transaction)), 1, newest=True)


class BatchLedger(Ledger):
    """`keys` go on the batch's first verdict, for a later run to find it by. The best stands first.

    The last key is of the batch's name alone, and is the only one that outlasts an erasure of that verdict.
    """

    def __init__(self, location: str | os.PathLike[str], keys: Sequence[str]) -> None:
        super().__init__(location)
        self._keys, self._id = keys, secrets.token_hex(8)
        self._last: list[int] = []
        self._missed: list[Record] | None = []
        """The records of the commits that have failed since the last good one, or None once they are too many."""

    def take_over(self, likeness: Callable[[Iterator[Entry], bool], int | None]) -> Iterator[Entry]:
        """Go on as the newest batch with the best key, if there is one. Gives its verdicts so far, erased ones too.

        For a batch whose first verdict was erased, `likeness` takes its verdicts and whether its name is the same,
        and gives the place of the key that it would have had.
        """
        try:
            found = list(self._opened())
        except NoLedgerError:
            return iter(())
        for batch, [name_key] in self._redacted(ERASED_OPENING, "openings"):
            if (rank := likeness(self._verdicts(batch), name_key == self._keys[-1])) is not None:
                found.append((rank, -self._erased(batch)[0], batch))
        if not found:
            return iter(())
        self._id = min(found)[-1]
        with self.transaction() as transaction:
            self._last = max(_newest(transaction, BATCH, self._id), self._erased(self._id)[-1:])
        self._sign_quietly()  # the batch may have been killed between a commit and its signature
        [last] = self._last
        return takewhile(lambda entry: entry.index <= last, self._verdicts(self._id))

    def _opened(self) -> Iterator[tuple[int, int, str]]:
        """For each key that a batch has: its place, the newest such batch's first entry negated, and its id."""
        with self.transaction() as transaction:
            reader = EntryReader(transaction)
            for rank, key in enumerate(self._keys):
                for row in reader.rows(_newest(transaction, OPENS, key)):
                    if content := reader.open(row)[1]:
                        yield rank, -row.entry, content.labels[BATCH][0]

    def _redacted(self, tag: str, field: str) -> Iterator[tuple[str, list[Json]]]:
        """What the redactions with this tag say of each batch."""
        for entry in self.entries(kind=REDACTION, tags=[tag]):
            yield from (intact_data(entry) or {}).get(field, {}).items()

    def _erased(self, batch: str) -> list[int]:
        noted = self._redacted(erased_batch_tag(batch), "batches")
        return sorted(index for owner, indexes in noted if owner == batch for index in indexes)

    def _verdicts(self, batch: str) -> Iterator[Entry]:
        erased = (Entry(index, "", VERDICT) for index in self._erased(batch))
        intact = self._matches(Query([(BATCH, batch)]), range(self.snapshot().size))
        return heapq.merge(erased, intact, key=lambda entry: entry.index)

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
            seal_record(record, listed=True, **{BATCH: [self._id], OPENS: [] if self._last or place else self._keys})
            for place, record in enumerate(records)
        ]

        def append(transaction: Transaction) -> list[int]:
            if self._last and _newest(transaction, BATCH, self._id) > self._last:
                raise InputError("another run is carrying on this batch, so this one stops")
            return append_verdicts(transaction, list(zip(records, sealed, strict=True)))

        receipts = self._write(append)
        self._last = receipts[-1:]
        return receipts
