import datetime
import subprocess
import sys

import openpyxl
import pytest
import xlsxwriter

from assay import Case
from assay.core.errors import InputWarning
from assay.files.cases import read_cases
from assay.files.rows import CaseColumns


def book_of(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def read(book=None):
    if book:
        book.save("in.xlsx")
    return [row if isinstance(row, Case) else str(row) for row in read_cases("in.xlsx", CaseColumns())]


def test_notes_and_a_title_are_passed_over():
    book = book_of(["Read me first"])
    sheet = book.create_sheet("Rows")
    for row in (["Results"], [], ["ID", "Answer", "Reference"], ["0042", 42, 0.1 + 0.2]):
        sheet.append(row)
    sheet.append([2, "None", datetime.date(2025, 9, 30), "late"])
    assert read(book) == [
        Case(id="0042", answer="42", reference="0.3"),
        Case(id="2", answer="None", reference="2025-09-30", extra={"column 4": "late"}),
    ]


def test_a_duration():
    book = book_of(["answer", "reference"], [datetime.timedelta(hours=26, minutes=5), datetime.timedelta(seconds=3661)])
    assert read(book) == [Case(answer="26:05", reference="1:01:01")]


@pytest.mark.parametrize(
    ("value", "form", "text"),
    [(0.15, "0%", "15%"), (0.0725, "0.0%", "7.25%"), (15, '0"%"', "15"), (42, "00000", "00042"), (0, "General", "0")],
)
def test_a_number_is_read_with_the_format_that_changes_its_meaning(value, form, text):
    book = book_of(["answer"], [value])
    book.active["A2"].number_format = form
    assert read(book) == [Case(answer=text)]


def test_a_merged_cell_serves_each_of_its_rows():
    with xlsxwriter.Workbook("in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:B1", "March")
        sheet.write_row("A2", ["answer", "reference"])
        sheet.write_column("A3", ["a", "b\r\nb", None, "c"])
        sheet.merge_range("B3:B5", "r")
    assert read() == [Case(answer="a", reference="r"), Case(answer="b\nb", reference="r"), Case(answer="c")]


def test_a_table_with_other_headers_is_named_unless_it_is_hidden():
    book = book_of(["answer"], ["a"])
    other = book.create_sheet("April")
    other.append(["Frage", "Antwort"])
    other.append(["q", "b"])
    with pytest.warns(InputWarning, match="sheet April was not read"):
        assert read(book) == [Case(answer="a")]
    other.sheet_state = "hidden"
    assert read(book) == [Case(answer="a")]


def check_under_a_memory_cap(name):
    resource = pytest.importorskip("resource")
    return subprocess.run(
        [sys.executable, "-m", "assay", "check", name, "--no-ledger", "--fast"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.full
def test_a_stray_cell_at_the_end_of_a_sheet_costs_no_memory():
    book = book_of(["answer", "reference"], [42, 42])
    book.active["Z1048576"] = " "
    book.save("in.xlsx")
    done = check_under_a_memory_cap("in.xlsx")
    assert (done.returncode, done.stderr) == (0, "Checked 1 case: 1 admitted.\n")


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "row", "filler"),
    [
        ("in.jsonl", '{"answer": "😀%s"}\n', "word "),
        ("in.jsonl", '{"answer": "a", "sources": [%s{}]}\n', "{},"),
        ("in.csv", "answer,id\n😀%s,1\n", "word "),
    ],
)
def test_a_huge_row_is_refused_in_words(tmp_path, name, row, filler):
    (tmp_path / name).write_text(row % (filler * (2**26 // len(filler))), encoding="utf-8")
    done = check_under_a_memory_cap(name)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert "past the limit" in done.stderr or "too large" in done.stderr
