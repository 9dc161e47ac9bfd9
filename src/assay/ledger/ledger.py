"""The ledger as its users see it."""

import os
from collections.abc import Sequence

from assay.core.record import Record
from assay.ledger import tree
from assay.ledger.leaves import Sealed, seal_record
from assay.ledger.store import Store


class Ledger:
    """An append-only log in an SQLite file or a PostgreSQL database, safe from many threads and processes."""

    def __init__(self, location: str | os.PathLike[str], *, key_file: str | os.PathLike[str] | None = None) -> None:
        self._store = Store(os.fspath(location), key_file)

    def record(self, records: Sequence[Record]) -> list[int]:
        """Append verdicts in one durable transaction. Returns their receipt numbers."""
        return self._append([seal_record(record) for record in records])

    def _append(self, events: Sequence[Sealed]) -> list[int]:
        if not events:
            return []
        with self._store.transaction(write=True, create=True) as transaction:
            indexes = tree.append(transaction, events)
        self._store.sign_quietly()
        return indexes

    def close(self) -> None:
        """Let go of the connections. A later call opens them again."""
        self._store.close()
