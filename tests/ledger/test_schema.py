import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from assay import LedgerError
from assay.ledger import Ledger, database, verify_receipt
from tests.ledger.support import record, sql

VERSION_1 = Path(__file__).with_name("version_1")


def test_a_new_ledger_has_the_tables_of_the_release():
    shutil.copytree(VERSION_1, "old")
    with Ledger("new.db") as ledger:
        ledger.record([record()])
    listing = "SELECT name, sql FROM sqlite_master ORDER BY name"
    assert sql("new.db", listing) == sql("old/ledger.db", listing)


@pytest.fixture
def next_version(monkeypatch, tmp_path):
    """Give this Assay a second format, as a later release would."""

    def add(script):
        folder = shutil.copytree(database._MIGRATIONS, tmp_path / "migrations")
        (folder / "2.sql").write_text(script)
        monkeypatch.setattr(database, "_MIGRATIONS", folder)
        monkeypatch.setattr(database, "SCHEMA_VERSION", 2)
        monkeypatch.setattr("assay.ledger.ledger.SCHEMA_VERSION", 2)

    return add


def test_an_older_ledger_is_migrated_when_it_is_opened(filled, location, next_version):
    next_version("CREATE TABLE assay_more (n {index});\n")
    assert filled.entry(0).index == 0
    assert sql(location, "SELECT * FROM assay_version") == [("2",)]
    assert sql(location, "SELECT * FROM assay_more") == []
    assert filled.record([record()]) == [8]
    assert filled.verify()


def test_a_migration_that_fails_changes_nothing(filled, location, next_version):
    next_version("DROP TABLE assay_terms; nonsense")
    with pytest.raises(LedgerError, match="nonsense"):
        filled.record([record()])
    assert sql(location, "SELECT * FROM assay_terms")
    assert sql(location, "SELECT * FROM assay_version") == [("1",)]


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


def test_recording_loads_no_other_driver():
    program = (
        "import sys; from assay.ledger import Event, Ledger; Ledger('l.db').append([Event('call', {})]);"
        "print(sorted({'psycopg'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"
