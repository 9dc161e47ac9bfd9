import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay import Case
from assay.files.cases import read_cases
from assay.files.rows import CaseColumns
from assay.reports.writers import csv_cell

ROWS = [
    {"id": "0042", "answer": "None", "reference": "£3,5; café", "sources": ["a | b", 'say "hi"'], "note": "NA"},
    {"id": "2", "answer": "two\nlines", "reference": "007", "sources": ["c"], "note": "x"},
]
CASES = [Case(**row) for row in ROWS]


def read(content, name="in.csv", **mapped):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [row if isinstance(row, Case) else str(row) for row in read_cases(name, CaseColumns(mapped))]


def table(rows=ROWS, separator=",", listed=json.dumps):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator)
    writer.writerow(rows[0])
    writer.writerows(
        [listed(cell) if isinstance(cell, list) else cell for cell in map(row.get, rows[0])] for row in rows
    )
    return out.getvalue()


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("title", ["", "Answers, March; final\n\n", "sep=;\n"])
def test_tables_as_people_save_them(encoding, separator, title):
    assert read((title + table(separator=separator) + separator * 4 + "\n\n").encode(encoding)) == CASES


def test_lists_as_pandas_writes_them():
    assert read(table(listed=repr)) == CASES


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        lines(ROWS),
        "\n" + lines(ROWS).replace("}\n", "}\r\n\r\n"),
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2),
        "".join(json.dumps(row, indent=1) for row in ROWS),
        json.dumps({"version": 2, "samples": ROWS}, indent=1),
        json.dumps({key: [row[key] for row in ROWS] for key in ROWS[0]}),
        json.dumps({key: {n: row[key] for n, row in enumerate(ROWS)} for key in ROWS[0]}),
    ],
)
def test_json_in_its_usual_layouts(text, encoding):
    assert read(text.encode(encoding), "in.json") == CASES


def test_a_long_array_is_read_across_blocks():
    rows = [{"answer": "é" * 900 + str(n)} for n in range(1500)]
    assert [case.answer for case in read(json.dumps(rows), "in.json")] == [row["answer"] for row in rows]


def test_a_long_table_is_not_cut_inside_a_character():
    rows = [{"answer": "答案" * 500}] * 200
    assert {case.answer for case in read(table(rows))} == {"答案" * 500}


REPLY = {"choices": [{"message": {"role": "assistant", "content": "a"}}]}


@pytest.mark.parametrize(
    "row",
    [
        {"user_input": "q", "response": "a", "reference": "r", "retrieved_contexts": ["s"]},
        {"question": "q", "answer": "a", "ground_truths": ["r"], "contexts": '["s"]'},
        {"Input": "q", "Actual Output": "a", "expectedOutput": "r", "retrieval_context": None, "CONTEXT": ["s"]},
        {"input": [{"role": "user", "content": "q"}], "output": REPLY, "target": ["r"], "sources": "s"},
    ],
)
def test_other_tools_columns(row):
    assert read(lines([row]), "in.jsonl") == [Case(question="q", answer="a", reference="r", sources=["s"])]


def test_a_row_of_lists_is_one_row():
    assert read(lines([{"answer": [1, 2], "reference": [2, 1]}]), "in.jsonl") == [
        Case(answer="[1, 2]", reference=["2", "1"])
    ]


def test_a_table_in_a_code_fence():
    assert read(f"```csv\n{table()}```\n") == CASES


def test_map_frees_a_usual_name():
    assert read("Reply,answer\n1,2\n", answer="reply", reference="answer") == [Case(answer="1", reference="2")]
    assert read("Reply,answer\n1,2\n", answer="Reply") == [Case(answer="1", extra={"answer": "2"})]


def test_brackets_that_are_not_lists_stay_text():
    [case] = read('answer,reference,sources\nx,"[1, 2)",[1] Returns take 30 days\n')
    assert (case.reference, case.sources) == ("[1, 2)", ["[1] Returns take 30 days"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("in.csv", "Frage;Antwort\nq;a\n", "in.csv: there is no answer column. The columns found are: Frage, Antwort"),
        ("in.csv", "answer,response\n1,2\n", "both `answer` and `response`"),
        ("in.csv", "answer,answer\n1,2\n", "two columns are named"),
        ("in.csv", "answer,id\n1,2,3\n", "in.csv, line 2: the row has 3 cells"),
        ("in.csv", 'answer,id\n"open,1\nnext,2\n', "lines 2 to 3: not valid CSV"),
        ("in.csv", 'answer,sources\nx,"[""cut"\n', "cut short"),
        ("in.csv", "answer\n", "no rows"),
        ("in.jsonl", "", "no rows"),
        ("in.jsonl", '{"answer": "1", "answer": "2"}', "given twice"),
        ("in.jsonl", b'{"answer": "caf\xe9"}', "not UTF-8"),
        ("in.jsonl", '{"answer": ' + "[" * 100_000 + "1}", "64 deep"),
        ("in.json", '[\n{"answer": "1",\n"id": }]', "line 3: not valid JSON"),
        ("in.xlsx", b"PK\x03\x04 and no more", "not a workbook"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_names_its_cause(name, content, message):
    [fault] = read(content, name)
    assert message in fault


def test_a_bad_row_costs_no_other():
    first, good, third, last = read('{"answer": \n{"answer": "1"}\n\n[1]\n{"answer": "2"}', "in.jsonl")
    assert first.startswith("in.jsonl, line 1: not valid JSON")
    assert third.startswith("in.jsonl, line 4: a row must be a JSON object")
    assert (good.answer, last.answer) == ("1", "2")


def test_an_array_that_was_cut_short_is_told():
    good, fault = read('[{"answer": "1"},', "in.json")
    assert good.answer == "1"
    assert "not valid JSON" in fault


cells = st.text("ab,;\t|\"' \né€0", max_size=8).map(lambda text: f"x{text}y")


@given(st.lists(st.fixed_dictionaries({"answer": cells, "note": cells}), min_size=1), st.sampled_from(",;\t"))
def test_any_table_gives_back_its_cells(rows, separator):
    assert read(table(rows, separator)) == [Case(**row) for row in rows]


@given(st.binary(max_size=60) | st.text('{}[]",:\n1answer', max_size=40), st.sampled_from(["in.csv", "in.json"]))
def test_any_bytes_give_rows_or_messages(content, name):
    assert read(content, name)


def test_a_very_wide_table():
    assert read("answer" + "," * 50_000 + "\n1\n") == [Case(answer="1")]


@pytest.mark.parametrize(
    ("name", "content", "after"),
    [("in.csv", "answer\n{}\n1\n", [Case(answer="1")]), ("in.json", '[{{"answer": "{}"}}, {{"answer": "1"}}]', [])],
)
def test_a_row_past_the_limit_is_named_before_it_is_parsed(monkeypatch, name, content, after):
    for module in ("rows", "json_rows", "table_rows"):
        monkeypatch.setattr(f"assay.files.{module}.MAX_LINE_CHARS", 2**20)
    bad, *rest = read(content.format("x" * 2**22), name)
    assert ("past the limit" in str(bad), rest) == (True, after)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("mac_roman", "Die Rückgabe kostet 5 € für größere Pakete."),
        ("cp1251", "Возврат возможен в течение 30 дней."),
        ("cp1253", "Η επιστροφή γίνεται σε 30 ημέρες."),
        ("cp1254", "Siparişiniz yarın kargoya verilecek ve üç gün içinde teslim edilecektir."),
        ("cp1256", "يمكن الإرجاع خلال ثلاثين يوما"),
        ("cp1250", "Zwrot możliwy w ciągu 30 dni, opłata 5 zł."),
        ("cp1252", "It costs €40, or 6 × 7."),
        ("cp932", "返品は30日以内です。"),
    ],
)
def test_a_table_in_a_code_page(encoding, text):
    assert read(table([{"answer": text}]).encode(encoding)) == [Case(answer=text)]


def test_utf8_that_begins_far_down_a_table():
    assert read(table([{"answer": "x" * 999}] * 300 + [{"answer": "€5"}]))[-1] == Case(answer="€5")


@pytest.mark.parametrize("name", ["in.jsonl", "in.csv"])
def test_map_takes_a_dotted_path(name):
    row = {"run": {"out.v2": [{"text": "a"}, {"text": "b"}], "gold": 7}}
    content = lines([row]) if name == "in.jsonl" else table([{"run": json.dumps(row["run"])}])
    [case] = read(content, name, answer="run.out.v2.-1.text", reference="run.gold")
    assert (case.answer, case.reference) == ("b", "7")
    [fault] = read(content, name, answer="run.out.v2.2.text")
    assert "there is no column `run.out.v2.2.text`" in fault


@pytest.mark.parametrize(
    "text", ["=1+1", " @x", "x;=1+1", 'x;"=1+1', "x\t+1", "x\n=1", "x; -1+SUM(A1)", "x\n- cmd|'a'!A0"]
)
@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_is_a_formula_however_a_spreadsheet_splits_the_row(text, separator):
    csv.writer(out := io.StringIO()).writerow(["1", csv_cell(text, str), csv_cell({"note": text}, str)])
    cells = [cell for row in csv.reader(io.StringIO(out.getvalue()), delimiter=separator) for cell in row]
    assert not any(cell.lstrip(" ").startswith(tuple("=+-@")) for cell in cells)


def test_lists_and_json_in_a_cell_stay_as_they_are():
    assert csv_cell("Bring:\n- a pen\n- ink; paper", str) == "Bring:\n- a pen\n- ink; paper"
    assert json.loads(csv_cell({"note": "x;=1"}, str)) == {"note": "x;=1"}
