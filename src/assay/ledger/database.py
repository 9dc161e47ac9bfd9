"""Transactions and numbered migrations, on SQLite or PostgreSQL. The ledger's statements are SQL that both take."""

import os
import re
import sqlite3
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path, PurePath
from typing import Any, ClassVar
from urllib.parse import unquote

from assay.core.data import private_file
from assay.core.errors import LedgerError, MissingExtraError

LOCK_WAIT_SECONDS = 30
_VALUES_A_STATEMENT = 500
_RETRY_SECONDS = 0.01
_CONNECT_SECONDS = 10
_SQLITE_SETTINGS = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;"
_WRITERS_LOCK = int.from_bytes(b"assay")

# One slash is enough: a URL that went through a Path has lost the other.
_SCHEME = re.compile(r"([a-z][a-z0-9]+)(?:\+\w+)?:/", re.I)
_SECRET_OPTION = re.compile(r"(?<=[?&])(\w*password)=([^&]*)&?", re.I)
_FIRST_OPTION = re.compile(r"\?(\w+)=")
# Up to the last `@`, so that no piece of a password with a bare `@` or `/` is taken for the host.
_USER_AND_PASSWORD = re.compile(r"([^:/]*):(.*)@", re.S)

Connection = Any
"""A DB-API connection in autocommit mode."""
Row = Any
"""A tuple of column values."""

SCHEMA_VERSION = 1
"""`migrations/N.sql` takes a ledger from version N - 1 to N."""
_MIGRATIONS = Path(__file__).with_name("migrations")


class NoLedgerError(LedgerError):
    """Nothing was ever recorded there."""


class Transaction:
    """Statements mark their values with `?`."""

    def __init__(self, connection: Connection, mark: str) -> None:
        self._connection = connection
        self._mark = mark

    def run(self, sql: str, *values: object) -> list[Row]:
        cursor = self._connection.execute(sql.replace("?", self._mark), values)
        return list(cursor) if cursor.description else []

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(sql, *values)
        return rows[0][0] if rows else None

    def run_each(self, sql: str, rows: Iterable[Row]) -> None:
        self._connection.cursor().executemany(sql.replace("?", self._mark), rows)

    def run_among(self, sql: str, values: Sequence[object]) -> list[Row]:
        """Run a statement whose `IN (?)` stands for any number of values."""
        rows = []
        for start in range(0, len(values), _VALUES_A_STATEMENT):
            some = values[start : start + _VALUES_A_STATEMENT]
            rows += self.run(sql.replace("?", ",".join("?" * len(some))), *some)
        return rows


class Database(ABC):
    """Connects on first use, gives each transaction a connection of its own, and drops one that has failed."""

    mark: ClassVar[str]
    begin_read: ClassVar[str]
    """Starts a transaction that sees one moment of the log."""
    begin_write: ClassVar[str]
    """Starts a transaction that has no other writer beside it, on any host, and is durable once committed."""
    types: ClassVar[dict[str, str]]
    """This store's words for the blanks in the schema."""
    content_holds: ClassVar[str]
    """The condition that an entry's content has the given bytes in it, whatever the case of their ASCII letters."""

    def __init__(self, name: str, errors: type[Exception]) -> None:
        self.name = name
        self._errors = (errors, OSError)
        self._idle: dict[Hashable, list[Connection]] = {}
        self._writers: dict[int, threading.Lock] = {}
        weakref.finalize(self, _close_idle, self._idle)
        _databases.add(self)

    @abstractmethod
    def _connect(self, *, create: bool) -> Connection: ...

    @abstractmethod
    def is_ledger(self, transaction: Transaction) -> bool:
        """False where a ledger may be made."""

    @abstractmethod
    def default_key_file(self, log_id: str) -> Path: ...

    @abstractmethod
    def scrub(self) -> None:
        """Rid the store's files of deleted rows, as far as it can."""

    def folder(self) -> Path | None:
        """Where the store is, if it is a file."""
        return None

    def damage(self, transaction: Transaction) -> str | None:
        """What the store's own check of its files finds, where it has one."""
        return None

    def _identity(self) -> Hashable:
        """A connection is used again only while this stays the same."""
        return None

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        with self._failing_as("read"), self._transaction(self.begin_read, create=False) as transaction:
            yield transaction

    @contextmanager
    def writing(self, *, create: bool = False) -> Iterator[Transaction]:
        # Threads queue here, so that a process holds one connection and does not poll for the store's lock.
        turn = self._writers.setdefault(os.getpid(), threading.Lock())
        if not turn.acquire(timeout=LOCK_WAIT_SECONDS):
            raise LedgerError(f"cannot write the ledger {self.name}: it stayed busy for {LOCK_WAIT_SECONDS} seconds")
        try:
            with self._failing_as("write"), self._transaction(self.begin_write, create=create) as transaction:
                yield transaction
        finally:
            turn.release()

    @contextmanager
    def _failing_as(self, action: str) -> Iterator[None]:
        try:
            yield
        except self._errors as error:
            raise LedgerError(f"cannot {action} the ledger {self.name}: {' '.join(str(error).split())}") from error

    @contextmanager
    def _transaction(self, begin: str, *, create: bool) -> Iterator[Transaction]:
        connection = self._begin(begin, create=create)
        identity = self._identity()
        try:
            yield Transaction(connection, self.mark)
            connection.execute("COMMIT")
        except BaseException:
            connection.close()  # which rolls back
            raise
        self._idle.setdefault(identity, []).append(connection)

    def _begin(self, begin: str, *, create: bool) -> Connection:
        connection = self._take_idle() or self._connect(create=create)
        try:
            connection.execute(begin)
        except BaseException:
            connection.close()
            raise
        return connection

    def _take_idle(self) -> Connection | None:
        """An idle connection that still answers: the server may have restarted since."""
        with suppress(IndexError):
            while True:
                connection = self._idle.get(self._identity(), []).pop()
                try:
                    connection.execute("SELECT 1").fetchall()
                except self._errors:
                    connection.close()
                else:
                    return connection
        return None

    def close(self) -> None:
        _close_idle(self._idle)


def _close_idle(idle: dict[Hashable, list[Connection]]) -> None:
    for connections in list(idle.values()):
        with suppress(IndexError):  # another thread may take the last one
            while True:
                connections.pop().close()


def _close_all() -> None:
    """A child that inherits an open SQLite file believes that it holds the parent's locks, and can lose entries."""
    for database in list(_databases):
        database.close()


_databases: weakref.WeakSet[Database] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_all)


def file_uri(path: PurePath) -> str:
    """SQLite takes no host in a URI, so that of a UNC path goes into the path, after an empty host."""
    return re.sub("^file://(?!/)", "file:////", path.as_uri())


class Sqlite(Database):
    """The default store: one file."""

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
        if not self._path.exists():
            if not create:
                raise NoLedgerError(
                    f"there is no ledger at {self.name}; `assay check` makes one, or name it with --ledger"
                )
            # SQLite gives its write-ahead log and other side files the mode of this one.
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            private_file(self._path)
        address = f"{file_uri(self._path)}?{'mode=rwc' if create else self._access()}"
        connection = sqlite3.connect(
            address, uri=True, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.text_factory = lambda text: text.decode(errors="replace")  # so that `verify` can name a spoilt row
        try:
            connection.executescript(_SQLITE_SETTINGS)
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

    def folder(self) -> Path:
        return self._path.parent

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


def _without_secrets(url: str, options: Container[str]) -> tuple[str, dict[str, str]]:
    """The driver quotes a URL in its errors, so passwords reach it separately.

    A password may hold a bare `?`, so the query starts at the first one that is followed by one of the `options`.
    """
    rest = url.partition(":")[2].removeprefix("/").removeprefix("/")
    secrets = {name: unquote(value) for name, value in _SECRET_OPTION.findall(rest)}
    rest = _SECRET_OPTION.sub("", rest).rstrip("?&")
    end = next((match.start() for match in _FIRST_OPTION.finditer(rest) if match[1] in options), len(rest))
    address, query = rest[:end], rest[end:].replace("@", "%40")
    if match := _USER_AND_PASSWORD.match(address):
        secrets.setdefault("password", unquote(match[2]))
        address = f"{match[1].replace('@', '%40')}@{address[match.end() :]}"
    return f"postgresql://{address}{query}", secrets


class Postgres(Database):
    """The store for many writers on many hosts."""

    mark = "%s"
    begin_read = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    # A host that vanishes while it holds the lock must not stop the others for ever.
    begin_write = f"""
        BEGIN ISOLATION LEVEL READ COMMITTED;
        SET LOCAL synchronous_commit = on;
        SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s';
        SET LOCAL idle_in_transaction_session_timeout = '{LOCK_WAIT_SECONDS}s';
        SELECT pg_advisory_xact_lock({_WRITERS_LOCK})
    """
    types: ClassVar = {"bytes": "BYTEA", "index": "BIGINT", "clustered": ""}
    # Not convert_from, which raises on a row that was spoilt into something other than UTF-8.
    content_holds = """
        strpos(lower(encode(content, 'escape') COLLATE "C"), lower(encode(?, 'escape') COLLATE "C")) > 0
    """

    def __init__(self, url: str) -> None:
        try:
            import psycopg
        except ImportError:
            raise LedgerError(str(MissingExtraError("postgres", "A PostgreSQL ledger"))) from None
        options = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
        name, self._secrets = _without_secrets(url, options)
        super().__init__(name, psycopg.Error)

    def _connect(self, *, create: bool) -> Connection:
        from psycopg import connect
        from psycopg.conninfo import conninfo_to_dict, make_conninfo

        settings = {"connect_timeout": _CONNECT_SECONDS, **conninfo_to_dict(self.name), **self._secrets}
        return connect(make_conninfo("", **settings), autocommit=True, prepare_threshold=None, client_encoding="utf8")

    def is_ledger(self, transaction: Transaction) -> bool:
        # Not to_regclass, whose cache may not yet know of tables that were made while this waited for the lock.
        sql = "SELECT 1 FROM pg_tables WHERE tablename = 'assay_version' AND schemaname = ANY(current_schemas(false))"
        return bool(transaction.run(sql))

    def default_key_file(self, log_id: str) -> Path:
        settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")  # noqa: PTH111 (never raises)
        return Path(settings, "assay", "keys", f"{log_id}.key")

    def scrub(self) -> None:
        with self._failing_as("scrub"), closing(self._connect(create=False)) as connection:
            connection.execute("VACUUM assay_entries, assay_parts, assay_terms")


def database_at(location: str) -> Database:
    scheme = match[1].lower() if (match := _SCHEME.match(location)) else None
    if scheme in ("postgresql", "postgres"):
        return Postgres(location)
    if scheme or not location or "password=" in location or "\0" in location:  # never echoed: it may hold a secret
        raise LedgerError("a ledger's location must be a file's path, or a URL that starts with postgresql://")
    return Sqlite(location)


def version_of(database: Database, transaction: Transaction) -> int:
    """0 where there is no ledger yet. A version that this Assay does not know is refused."""
    if not database.is_ledger(transaction):
        return 0
    version = transaction.value("SELECT version_num FROM assay_version")
    if version not in map(str, range(1, SCHEMA_VERSION + 1)):
        raise LedgerError(
            f"the ledger {database.name} has format version {version!r}, and this Assay reads up to version "
            f"{SCHEMA_VERSION}; install a newer Assay"
        )
    return int(version)


def migrate(database: Database, transaction: Transaction, version: int) -> None:
    """Run the migrations after `version`. The transaction holds the writers' lock, and a failure undoes them all."""
    for number in range(version + 1, SCHEMA_VERSION + 1):
        script = (_MIGRATIONS / f"{number}.sql").read_text(encoding="utf-8").format_map(database.types)
        for statement in filter(str.strip, script.split(";")):
            transaction.run(statement)
        transaction.run("UPDATE assay_version SET version_num = ?", str(number))
