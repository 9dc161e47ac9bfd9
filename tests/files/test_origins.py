"""A region, cut out of the file by its lines and columns, must spell the span that it stands for."""

import csv
import io
import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from assay.files.cases import read_placed_cases
from assay.files.rows import BadRow, CaseColumns

TEXTS = st.text('ab "\\,;\n\t/é😀', max_size=6)
JSON_LAYOUTS = {
    "lines": lambda rows, **style: "\n\n".join("  " + json.dumps(row, **style) for row in rows),
    "array": lambda rows, **style: json.dumps(rows, **style),
    "indented": lambda rows, **style: "\n" + json.dumps(rows, indent=2, **style),
    "wrapped": lambda rows, **style: json.dumps({"about": {"a": [1]}, "samples": rows}, indent=1, **style),
    "columns": lambda rows, **style: json.dumps({key: [row[key] for row in rows] for key in rows[0]}, **style),
    "frame": lambda rows, **style: json.dumps(
        {key: dict(enumerate(row[key] for row in rows)) for key in rows[0]}, indent=1, **style
    ),
}
each_in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)


def cut(text, region):
    lines = text.split("\n")[region.start.line - 1 : region.end.line]
    lines[-1] = lines[-1][: region.end.column - 1]
    return "\n".join(lines)[region.start.column - 1 :]


def placed(name, text, **how):
    Path(name).write_text(text, **{"encoding": "utf-8"} | how)
    return list(read_placed_cases(name, CaseColumns({})))


def rows_of(before, inside, after):
    return [{"id": f"r{n}", "question": inside, "answer": f"{n}{before}{inside}{after}."} for n in range(3)]


@pytest.mark.parametrize("layout", JSON_LAYOUTS)
@each_in_one_folder
@given(TEXTS, TEXTS.filter(bool), TEXTS, st.booleans(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_spans_in_json(layout, before, inside, after, in_ascii, encoding):
    text = JSON_LAYOUTS[layout](rows_of(before, inside, after), ensure_ascii=in_ascii)
    span = (1 + len(before), 1 + len(before) + len(inside))
    read = placed("rows.json", text, encoding=encoding, newline="\r\n")
    assert len(read) == 3
    for case, origin, _ in read:
        assert json.loads(f'"{cut(text, origin.region_of(case.answer, span))}"') == inside
        assert json.loads(f'"{cut(text, origin.region_of(case.answer))}"') == case.answer


@each_in_one_folder
@given(TEXTS, TEXTS.filter(bool), TEXTS, st.sampled_from(",;\t"), st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
def test_spans_in_a_table_under_a_title(before, inside, after, separator, quoting):
    table = io.StringIO("Answers of March\n\n")
    table.seek(0, io.SEEK_END)
    writer = csv.DictWriter(
        table, ["id", "answer", "question"], delimiter=separator, quoting=quoting, lineterminator="\n"
    )
    writer.writeheader()
    writer.writerows(rows_of(before, inside, after))
    text, span = table.getvalue(), (1 + len(before), 1 + len(before) + len(inside))
    read = placed("rows.csv", text, newline="\r\n")
    assert len(read) == 3
    for case, origin, _ in read:
        assert cut(text, origin.region_of(case.answer, span)) == inside.replace('"', '""')
        assert cut(text, origin.region_of(case.answer)) == case.answer.replace('"', '""')


def test_positions_hold_past_the_first_block_of_a_long_array():
    text = json.dumps([{"answer": f"row {n}", "note": "x" * 100_000} for n in range(25)])
    assert [cut(text, origin.region_of(case.answer)) for case, origin, _ in placed("rows.json", text)] == [
        f"row {n}" for n in range(25)
    ]


def test_a_text_that_no_field_spells_gives_its_row():
    parts = [{"type": "text", "text": "One."}, {"type": "text", "text": "Two."}]
    row = json.dumps({"messages": [{"role": "assistant", "content": parts}]})
    [(case, origin, _)] = placed("rows.jsonl", f"\n{row}\n")
    assert cut(f"\n{row}\n", origin.region_of(case.answer, (0, 3))) == row


def test_a_pointer_leads_as_far_as_the_file_goes():
    text = json.dumps({"tool_calls": [{"name": "a"}, {"function": {"name": "b", "arguments": {"n": 7}}}]}, indent=2)
    [(_, origin, _)] = placed("rows.json", text)
    assert cut(text, origin.within(["tool_calls", "1", "arguments", "n"]).region) == "7"
    assert json.loads(cut(text, origin.within(["tool_calls", "1", "arguments", "absent"]).region)) == {"n": 7}


@pytest.mark.parametrize(
    ("name", "text", "bad"),
    [
        ("rows.jsonl", '{"answer": "a"}\n{oops\n', "{oops"),
        ("rows.jsonl", '{"answer": "a"}\n{"answer": "a", "steps": [{"b": 7}]}', '{"answer": "a", "steps": [{"b": 7}]}'),
        ("rows.csv", 'id,answer\n1,"a\nb"\n2,b,c\n', "2,b,c"),
    ],
)
def test_a_bad_row_has_its_region(name, text, bad):
    [row] = [row for row in placed(name, text) if isinstance(row, BadRow)]
    assert cut(text, row.region) == bad


def test_a_workbooks_row_is_its_line():
    book = openpyxl.Workbook()
    for row in (["Title"], [], ["answer"], ["It is 4."]):
        book.active.append(row)
    book.save("rows.xlsx")
    [(case, origin, _)] = read_placed_cases("rows.xlsx", CaseColumns({}))
    assert origin.region_of(case.answer, (6, 7)).start == (4, 1)
