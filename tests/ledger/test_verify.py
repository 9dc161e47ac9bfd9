import sqlite3
from contextlib import closing

import pytest

from assay import LedgerError
from assay.ledger import Ledger
from assay.ledger.tree import EntryRow
from tests.ledger.support import cut, forge, record, sql

TABLES = {
    "assay_entries": EntryRow._fields,
    "assay_terms": ("entry", "term"),
    "assay_parts": ("digest", "body"),
    "assay_checkpoints": ("size", "note"),
    "assay_log": ("verifier_key",),
}


def _others(column, value):
    """Other values of the same type."""
    if isinstance(value, bytes):
        flipped = [value[:at] + bytes([value[at] ^ 1]) + value[at + 1 :] for at in (0, len(value) // 2, len(value) - 1)]
        return [*flipped, value + b" ", value[:-1], *([None] if column in ("salt", "content") else [])]
    if isinstance(value, str):
        return [value + "0", value[:-1]]
    if value is None:
        return [b"x"] if column in ("salt", "content") else [0, 7]
    return [value + 100, -1, *([None] if column in ("parent", "erased_by") else [])]


def _forget_last_signed(tmp_path):
    [remembered] = tmp_path.rglob("*.checkpoint")
    remembered.unlink()


def test_a_sound_log(filled):
    result = filled.verify(checkpoint=filled.checkpoint(), key=filled.key())
    assert (bool(result), result.size, result.signed, result.erased) == (True, 8, 8, 1)


@pytest.mark.parametrize(("table", "column"), [(table, column) for table in TABLES for column in TABLES[table]])
def test_a_change_to_any_stored_field_is_found(filled, location, table, column):
    keys = TABLES[table][: 2 if table == "assay_terms" else 1]
    where = " AND ".join(f"{key} = ?" for key in keys)
    rows = sql(location, f"SELECT * FROM {table}")
    assert rows
    for stored in rows[:: 3 if table == "assay_terms" else 1]:
        row = dict(zip(TABLES[table], stored, strict=True))  # strict, so a new column cannot go untested
        for other in _others(column, row[column]):
            changed = row | {column: other}
            sql(location, f"UPDATE {table} SET {column} = ? WHERE {where}", other, *(row[key] for key in keys))
            result = filled.verify()
            assert not result, changed
            # An edited redaction may first show as an erasure that nothing accounts for.
            if "entry" in row and (row["entry"], column) not in ((7, "entry"), (7, "leaf")):
                assert result.first_bad_entry == row["entry"], (changed, result)
            sql(location, f"UPDATE {table} SET {column} = ? WHERE {where}", row[column], *(changed[k] for k in keys))
    assert filled.verify()


@pytest.mark.parametrize("column", EntryRow._fields[1:])
@pytest.mark.parametrize("value", ["CAST({} AS TEXT) || ''", "CAST(x'ff' AS TEXT)", "1.5", "x'00'"])
def test_sqlite_values_of_another_type_are_named_too(column, value):
    with Ledger("ledger.db") as ledger:
        ledger.record([record()] * 3)
        changed = f"coalesce({value.format(column)}, 'x')" + " || 'x'" * (column in ("kind", "time"))
        sql("ledger.db", f"UPDATE assay_entries SET {column} = {changed} WHERE entry = 1")
        assert ledger.verify().first_bad_entry == 1
        assert [entry.fault is not None for entry in ledger.entries()] == [False, True, False]


@pytest.mark.parametrize(
    ("statements", "entry", "fault"),
    [
        (["DELETE FROM assay_entries WHERE entry IN (4, 6)"], 4, "removed"),
        (["DELETE FROM assay_entries WHERE entry = 0"], 0, "removed"),
        (
            [f"UPDATE assay_entries SET entry = {to} WHERE entry = {at}" for at, to in [(1, 99), (4, 1), (99, 4)]],
            1,
            "reordered",
        ),
        (["UPDATE assay_entries SET salt = NULL, content = NULL WHERE entry = 4"], 4, "no redaction is logged"),
        (
            [
                "UPDATE assay_entries SET salt = NULL, content = NULL, erased_by = 7 WHERE entry = 1",
                "DELETE FROM assay_terms WHERE entry = 1",
            ],
            1,
            "no redaction of it",
        ),
        (["DELETE FROM assay_terms WHERE entry = 3"], 3, "search terms"),
        (["INSERT INTO assay_terms SELECT 6, term FROM assay_terms WHERE entry = 3"], 6, "search terms"),
        (["DELETE FROM assay_parts"], 0, "shared value"),
        (["INSERT INTO assay_terms SELECT 8, term FROM assay_terms WHERE entry = 3"], None, "assay_terms"),
        (["INSERT INTO assay_parts SELECT salt, leaf FROM assay_entries WHERE entry = 0"], None, "assay_parts"),
        (["DELETE FROM assay_log"], None, "pinned key"),
    ],
)
def test_rows_removed_moved_or_added(filled, location, statements, entry, fault):
    for statement in statements:
        sql(location, statement)
    result = filled.verify()
    assert result.first_bad_entry == entry
    assert fault in result.fault


def test_a_changed_source_is_laid_to_its_first_user(filled, location):
    sql(location, "UPDATE assay_parts SET body = ? WHERE body = ?", b'"Own 5."', b'"Own 4."')
    assert filled.verify().first_bad_entry == 4
    assert filled.entry(4).data is None


def test_erased_content_that_was_put_back(ledger, location):
    ledger.record([record(), record()])
    [(salt, content)] = sql(location, "SELECT salt, content FROM assay_entries WHERE entry = 0")
    terms = sql(location, "SELECT term FROM assay_terms WHERE entry = 0")
    ledger.redact(0, why="Asked.")
    sql(location, "UPDATE assay_entries SET salt = ?, content = ?, erased_by = NULL WHERE entry = 0", salt, content)
    for (term,) in terms:
        sql(location, "INSERT INTO assay_terms VALUES (0, ?)", term)
    assert ledger.verify().fault == "entry 0: entry 2 erased it, but it is back"


def test_a_forgery_with_mended_hashes_fails_the_next_checkpoint(filled, location):
    forge(location, 4, b"Answer 4", b"Answer 9")
    assert filled.verify().fault == "entry 3: it, or one up to entry 4, was rewritten after it was signed"


def test_entries_cut_past_a_stored_checkpoint(ledger, location, tmp_path):
    ledger.record([record()] * 5)
    _forget_last_signed(tmp_path)
    sql(location, "DELETE FROM assay_entries WHERE entry >= 3")
    result = ledger.verify()
    assert (result.first_bad_entry, "truncated" in result.fault) == (3, True)
    with pytest.raises(LedgerError, match="once had 5"):
        ledger.record([record()])


def test_the_key_holder_can_hide_a_rewrite_from_all_but_an_older_checkpoint(ledger, location, tmp_path):
    ledger.record([record()] * 3)
    early = ledger.checkpoint()
    ledger.record([record()] * 2)
    late = ledger.checkpoint()
    assert ledger.verify(checkpoint=early)

    cut(location, 3)
    _forget_last_signed(tmp_path)
    assert ledger.verify()
    assert ledger.verify(checkpoint=late).fault.startswith("entry 3: the log was truncated")

    ledger.record([record("Other.")] * 4)
    assert ledger.verify(checkpoint=early)
    assert "rewritten" in ledger.verify(checkpoint=late).fault


def test_the_key_never_signs_a_log_that_was_rolled_back_or_forged(ledger, location, caplog):
    ledger.record([record()] * 3)
    sql(location, "DELETE FROM assay_checkpoints")
    forge(location, 1, b"It is 4", b"It is 5")
    assert "rewritten" in ledger.verify().fault
    assert ledger.record([record()]) == [3]
    assert "recorded but not signed" in caplog.text
    with pytest.raises(LedgerError, match="does not extend the 3 entries"):
        ledger.checkpoint()
    assert sql(location, "SELECT * FROM assay_checkpoints") == []


def test_another_ledgers_key_or_checkpoint(filled, new_location):
    with Ledger(new_location()) as other:
        other.record([record()])
        assert "not the one given" in filled.verify(key=other.key()).fault
        assert "no signature by the key" in filled.verify(checkpoint=other.checkpoint()).fault


def test_an_sqlite_index_that_hides_rows():
    with Ledger("ledger.db") as ledger:
        ledger.record([record()] * 3)
    with closing(sqlite3.connect("ledger.db")) as connection:
        connection.executescript(
            """CREATE INDEX decoy ON assay_entries (time, leaf) WHERE entry > 1;
            PRAGMA writable_schema = ON;
            UPDATE sqlite_master SET sql = 'CREATE INDEX decoy ON assay_entries (time, leaf)' WHERE name = 'decoy';"""
        )
    with Ledger("ledger.db") as ledger:
        assert "damaged" in ledger.verify().fault
