"""The default store: one SQLite file."""

import os
import re
import sqlite3
import time
from collections.abc import Hashable
from contextlib import closing
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, ClassVar

from assay.core.errors import LedgerError
from assay.ledger.database import LOCK_WAIT_SECONDS, Database, NoLedgerError, Transaction

if TYPE_CHECKING:
    from sqlalchemy import Engine

_SETTINGS = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;"
_RETRY_SECONDS = 0.01


def file_uri(path: PurePath) -> str:
    """SQLite takes no host in a URI, so that of a UNC path goes into the path, after an empty host."""
    return re.sub("^file://(?!/)", "file:////", path.as_uri())


class Sqlite(Database):
    mark = "?"
    begin_read = "BEGIN"
    begin_write = "BEGIN IMMEDIATE"
    types: ClassVar = {"bytes": "BLOB", "index": "INTEGER", "clustered": "WITHOUT ROWID"}
    content_holds = "instr(lower(CAST(content AS TEXT)), lower(CAST(? AS TEXT))) > 0"

    def __init__(self, path: str) -> None:
        super().__init__(path, sqlite3.Error)
        self._path = Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (pathlib's raises on `~nobody`)

    def _identity(self) -> Hashable:
        """Entries written through a connection to a file that was since removed would be lost."""
        try:
            return self._path.stat().st_ino
        except OSError:
            return None

    def _connect(self, *, create: bool) -> sqlite3.Connection:
        if create:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        elif not self._path.exists():
            raise NoLedgerError(f"there is no ledger at {self.name}; `assay check` makes one, or name it with --ledger")
        address = f"{file_uri(self._path)}?{'mode=rwc' if create else self._access()}"
        connection = sqlite3.connect(
            address, uri=True, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.text_factory = lambda text: text.decode(errors="replace")  # so that `verify` can name a spoilt row
        try:
            connection.executescript(_SETTINGS)
            if create and not connection.execute("SELECT 1 FROM sqlite_master").fetchall():
                _use_write_ahead_log(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _access(self) -> str:
        """A copy in a read-only folder has no room for the lock file that even a reader needs."""
        frozen = not os.access(self._path.parent, os.W_OK) and not Path(f"{self._path.resolve()}-wal").exists()
        return "immutable=1" if frozen else "mode=rw"

    def is_ledger(self, transaction: Transaction) -> bool:
        tables = transaction.run("SELECT name FROM sqlite_master WHERE type = 'table'")
        if tables and ("assay_version",) not in tables:
            raise LedgerError(f"{self.name} is a database of something else, not a ledger; name another file")
        return bool(tables)

    def default_key_file(self, log_id: str) -> Path:
        return Path(f"{self._path.resolve()}.key")

    def damage(self, transaction: Transaction) -> str | None:
        report = transaction.value("PRAGMA integrity_check(1)")
        return None if report == "ok" else " ".join(report.split())

    def scrub(self) -> None:
        # secure_delete misses the copies that moving a row between pages leaves, so the file is rebuilt.
        with self._failing_as("scrub"), closing(self._connect(create=False)) as connection:
            connection.execute("VACUUM")
            deadline = time.monotonic() + LOCK_WAIT_SECONDS
            # SQLite does not wait for another connection's checkpoint.
            while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() > deadline:
                    raise LedgerError(f"cannot scrub the ledger {self.name}: another program is reading it")
                time.sleep(_RETRY_SECONDS)

    def engine(self) -> "Engine":
        from sqlalchemy import NullPool, create_engine, event

        engine = create_engine("sqlite://", creator=lambda: self._connect(create=True), poolclass=NullPool)
        event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(self.begin_write))
        return engine


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """SQLite does not wait for the lock that this needs, and several processes may make a ledger at once."""
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(_RETRY_SECONDS)
        else:
            return
