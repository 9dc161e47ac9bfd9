import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from sqlalchemy import inspect

from assay import LedgerError
from assay.ledger import Ledger, schema, verify_receipt
from assay.ledger.store import Store
from tests.ledger.support import record, sql

VERSION_1 = Path(__file__).with_name("version_1")


def _describe(location):
    with Store(location, None).database.engine().begin() as connection:
        inspector = inspect(connection)
        return {
            table: (
                [(c["name"], str(c["type"]), c["nullable"], c["default"]) for c in inspector.get_columns(table)],
                inspector.get_pk_constraint(table),
                [
                    (i["name"], i["column_names"], i["unique"], [*map(str, i.get("dialect_options", {}).values())])
                    for i in inspector.get_indexes(table)
                ],
                inspector.get_table_options(table) if connection.dialect.name == "sqlite" else None,
            )
            for table in inspector.get_table_names()
        }


def test_a_fresh_schema_equals_the_migrated_one(ledger, location, new_location):
    ledger.record([record()])
    migrated = new_location()
    schema.upgrade(Store(migrated, None).database)
    assert len(_describe(location)) == 6
    assert _describe(location) == _describe(migrated)
    assert sql(location, "SELECT * FROM assay_version") == sql(migrated, "SELECT * FROM assay_version")


@pytest.fixture
def next_version(monkeypatch, tmp_path):
    """Give this Assay a second format, as a later release would."""

    def add(body):
        folder = shutil.copytree(schema._MIGRATIONS, tmp_path / "migrations")
        source = f"from alembic import op\nrevision, down_revision = 'next', {schema.VERSIONS[-1]!r}\n"
        (folder / "versions" / "next.py").write_text(f"{source}def upgrade(): {body}\n")
        monkeypatch.setattr(schema, "_MIGRATIONS", folder)
        monkeypatch.setattr(schema, "VERSIONS", (*schema.VERSIONS, "next"))

    return add


def test_an_older_ledger_is_migrated_when_it_is_opened(filled, location, next_version):
    next_version("op.execute('CREATE TABLE assay_more (n INTEGER)')")
    assert filled.record([record()]) == [8]
    assert sql(location, "SELECT * FROM assay_version") == [("next",)]
    assert sql(location, "SELECT * FROM assay_more") == []
    assert filled.verify()


def test_a_migration_that_fails_changes_nothing(filled, location, next_version):
    next_version("op.execute('DROP TABLE assay_terms'); op.execute('nonsense')")
    with pytest.raises(LedgerError, match="cannot upgrade"):
        filled.record([record()])
    assert sql(location, "SELECT * FROM assay_terms")


def test_a_newer_version_is_refused_by_name(filled, location):
    sql(location, "UPDATE assay_version SET version_num = '99'")
    for call in (filled.verify, filled.entries, lambda: filled.record([record()])):
        with pytest.raises(LedgerError, match=r"format version '99'.*install a newer Assay"):
            call()


def test_a_ledger_of_version_1_opens_for_ever():
    """These files are never made again: a change that breaks this test needs a migration."""
    shutil.copytree(VERSION_1, "old")
    key, checkpoint = (Path("old", name).read_text(encoding="utf-8") for name in ("key.txt", "checkpoint.txt"))
    with Ledger("old/ledger.db") as ledger:
        result = ledger.verify(key=key, checkpoint=checkpoint)
        assert (result.fault, result.size, result.signed, result.erased) == (None, 7, 7, 1)
        [entry] = ledger.entries(tags=["order=17"], case="r1", decision="refused", check="grounding")
        assert entry.data["case"]["sources"] == ["Unused items can be returned within 30 days."]
        assert verify_receipt(Path("old/receipt.json").read_bytes(), key=key).entries == [entry]
        assert verify_receipt(ledger.receipt(entry.index), key=key).entries == [entry]
        assert ledger.entry(1).data["case"]["answer"] == "a\x00b\ud800 é"
        assert ledger.self_model().claimed == {"accuracy": 0.9}
        assert ledger.record([record()]) == [7]
        assert ledger.redact(0, why="Asked.") == [0, 3, 4]
        assert ledger.verify(key=key, checkpoint=checkpoint)


def test_recording_loads_no_migration_library():
    program = (
        "import sys; from assay.ledger import Event, Ledger; Ledger('l.db').append([Event('call', {})]);"
        "print(sorted({'alembic', 'sqlalchemy', 'psycopg'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"
