import json
import subprocess
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow.parquet import write_table

from assay.core.errors import MissingExtraError
from assay.files.cases import read_cases
from assay.files.read import read_rows
from assay.files.rows import CaseColumns


def read(table, name="rows.parquet", **options):
    write_table(table, name, **options)
    return list(read_cases(name, CaseColumns()))


def from_json(rows):
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return list(read_cases("rows.jsonl", CaseColumns()))


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


@pytest.mark.parametrize(
    "rows",
    [
        [{"ID": "0042", "Response": "None", "contexts": ["a", "b"]}, {"ID": None, "Response": "", "contexts": None}],
        [{"tool_calls": [call("refund", order=7), call("search", text="x", filters={"paid": True})]}],
        [{"answer": "Yes.", "sources": [{"price": 1.5, "sizes": [1, 2]}, {"name": "Ada"}], "note": None}],
        [
            {
                "prompt": [
                    {"role": "user", "content": "Weather?"},
                    {"role": "assistant", "content": None, "tool_calls": [call("weather", city="Oslo")]},
                    {"role": "tool", "content": "4 C"},
                ],
                "completion": "4 C",
            }
        ],
    ],
)
def test_nested_columns_give_the_cases_of_the_same_json(rows):
    assert read(pa.Table.from_pylist(rows), name="no-suffix") == from_json(rows)


@settings(max_examples=30)
@given(st.lists(st.fixed_dictionaries({"answer": st.text(), "sources": st.lists(st.text())}), min_size=1))
def test_any_text_survives_in_any_row_group(rows):
    assert read(pa.Table.from_pylist(rows), row_group_size=2) == from_json(rows)


def test_typed_cells():
    columns = {
        "answer": pa.array([b"caf\xc3\xa9"]).dictionary_encode(),
        "reference": pa.array([0.1], pa.float32()),
        "question": pa.array([float("nan")]),
        "tags": pa.array([[("run", 7)]], pa.map_(pa.string(), pa.int8())),
        "price": pa.array([Decimal("19.90")]),
        "day": pa.array([date(2024, 2, 1)]),
        "at": pa.array([1_000_000_001], pa.timestamp("ns")),
        "__index_level_0__": pa.array([5]),
    }
    [case] = read(pa.table(columns))
    assert (case.answer, case.reference, case.question, case.tags) == ("café", "0.1", None, ["run=7"])
    assert case.extra == {"price": "19.90", "day": "2024-02-01", "at": "1970-01-01T00:00:01"}


def test_a_bad_row_is_named_and_costs_no_other():
    days = pa.array([0, None, 2**31 - 1, 0], pa.date32())
    first, bad, last = read(pa.table({"answer": ["a", None, "b", "c"], "day": days}))
    assert (first.answer, last.answer) == ("a", "c")
    assert str(bad).startswith("rows.parquet, row 3: a cell cannot be read")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (pa.table({"reply": ["a"]}), "there is no answer column. The columns found are: reply"),
        (pa.table({"answer": pa.array([], pa.string())}), "there are no rows"),
        (pa.table([["a"], ["b"]], names=["answer", "answer"]), "the same name"),
    ],
)
def test_a_table_that_holds_no_cases_says_why(table, cause):
    [bad] = read(table)
    assert cause in bad.cause


def test_a_file_cut_short_says_so():
    write_table(pa.table({"answer": ["a"]}), "whole.parquet")
    Path("cut.parquet").write_bytes(Path("whole.parquet").read_bytes()[:-20])
    [bad] = read_rows("cut.parquet", CaseColumns())
    assert bad.cause.startswith("not Parquet that can be read")


def test_one_large_row_group_is_not_held_whole():
    write_table(pa.table({"answer": [f"{n:>5000}" for n in range(8_000)]}), "big.parquet", compression="none")
    before = pa.total_allocated_bytes()
    most = max(pa.total_allocated_bytes() for _ in read_rows("big.parquet", CaseColumns()))
    assert most - before < Path("big.parquet").stat().st_size / 2


def test_a_pipe_is_read():
    write_table(pa.table({"answer": ["4"], "reference": [4]}), "rows.parquet")
    command = [sys.executable, "-m", "assay", "check", "--no-ledger"]
    assert subprocess.check_output(command, input=Path("rows.parquet").read_bytes()).startswith(b"ADMITTED")


def test_the_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "assay.files.parquet_rows", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    Path("rows.parquet").touch()
    with pytest.raises(MissingExtraError, match=r"\[parquet\]"):
        list(read_rows("rows.parquet", CaseColumns()))
