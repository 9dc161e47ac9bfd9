"""The tables of the current format, and what to do with a ledger of another."""

from pathlib import Path

from assay.core.errors import LedgerError
from assay.ledger.database import Database, Transaction

VERSIONS = ("1",)
"""The revisions in migrations/versions, oldest first."""

_MIGRATIONS = Path(__file__).with_name("migrations")

# A new ledger is made from this, without the cost of loading alembic. A test holds it equal to the migrations.
_TABLES = """
CREATE TABLE assay_version (
    version_num VARCHAR(32) NOT NULL,
    CONSTRAINT assay_version_pkc PRIMARY KEY (version_num)
);
CREATE TABLE assay_log (verifier_key TEXT NOT NULL);
CREATE TABLE assay_entries (
    entry {index} NOT NULL PRIMARY KEY,
    kind TEXT NOT NULL,
    time TEXT NOT NULL,
    parent {index},
    erased_by {index},
    hashes {bytes} NOT NULL,
    leaf {bytes} NOT NULL,
    salt {bytes},
    content {bytes}
);
CREATE INDEX assay_entries_by_kind ON assay_entries (kind, entry);
CREATE INDEX assay_entries_by_time ON assay_entries (time);
CREATE INDEX assay_entries_by_parent ON assay_entries (parent) WHERE parent IS NOT NULL;
CREATE TABLE assay_parts (digest {bytes} NOT NULL PRIMARY KEY, body {bytes} NOT NULL);
CREATE TABLE assay_terms (entry {index} NOT NULL, term {bytes} NOT NULL, PRIMARY KEY (entry, term)) {clustered};
CREATE INDEX assay_terms_by_term ON assay_terms (term, entry);
CREATE TABLE assay_checkpoints (size {index} NOT NULL PRIMARY KEY, note {bytes} NOT NULL)
"""


def create(database: Database, transaction: Transaction) -> None:
    for statement in _TABLES.format_map(database.types).split(";"):
        transaction.run(statement)
    transaction.run("INSERT INTO assay_version VALUES (?)", VERSIONS[-1])


def is_current(database: Database, transaction: Transaction) -> bool:
    """False for a ledger that needs `upgrade`. One of an unknown version is refused."""
    version = transaction.value("SELECT version_num FROM assay_version")
    if version not in VERSIONS:
        raise LedgerError(
            f"the ledger {database.name} has format version {version!r}, and this Assay reads up to version "
            f"{VERSIONS[-1]}; install a newer Assay"
        )
    return bool(version == VERSIONS[-1])


def upgrade(database: Database) -> None:
    """Run the migrations that are due, in one transaction."""
    from alembic import command, config
    from sqlalchemy.exc import SQLAlchemyError

    settings = config.Config()
    settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    try:
        with database.engine().begin() as connection:
            settings.attributes["connection"] = connection
            command.upgrade(settings, VERSIONS[-1])
    except SQLAlchemyError as error:
        raise LedgerError(f"cannot upgrade the ledger {database.name} to version {VERSIONS[-1]}: {error}") from error
