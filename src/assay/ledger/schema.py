"""The ledger's tables, as numbered SQL migrations. `migrations/N.sql` takes a ledger from version N - 1 to N."""

from pathlib import Path

from assay.core.errors import LedgerError
from assay.ledger.database import Database, Transaction

VERSION = 1
_MIGRATIONS = Path(__file__).with_name("migrations")


def version_of(database: Database, transaction: Transaction) -> int:
    """0 where there is no ledger yet. A version that this Assay does not know is refused."""
    if not database.is_ledger(transaction):
        return 0
    version = transaction.value("SELECT version_num FROM assay_version")
    if version not in map(str, range(1, VERSION + 1)):
        raise LedgerError(
            f"the ledger {database.name} has format version {version!r}, and this Assay reads up to version "
            f"{VERSION}; install a newer Assay"
        )
    return int(version)


def migrate(database: Database, transaction: Transaction, version: int) -> None:
    """Run the migrations after `version`. The transaction holds the writers' lock, and a failure undoes them all."""
    for number in range(version + 1, VERSION + 1):
        script = (_MIGRATIONS / f"{number}.sql").read_text(encoding="utf-8").format_map(database.types)
        for statement in filter(str.strip, script.split(";")):
            transaction.run(statement)
        transaction.run("UPDATE assay_version SET version_num = ?", str(number))
