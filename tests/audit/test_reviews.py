import json
from pathlib import Path

import pytest

from assay.audit.calibration import read_labelled
from assay.audit.labels import label_of, labelled_rows, next_to_review, record_label
from assay.core.errors import InputError, LedgerError
from assay.files.rows import CaseColumns
from assay.ledger import Event, Ledger
from tests.ledger.support import record, sql


@pytest.fixture
def ledger():
    with Ledger("ledger.db") as opened:
        opened.record([record(f"Answer {n}.", decision="refused" if n == 1 else "admitted") for n in range(3)])
        yield opened


def labels(ledger):
    return [(row["receipt"], row["label"]) for row in labelled_rows(ledger)]


def test_the_queue_is_the_verdicts_with_no_label_newest_first(ledger):
    assert next_to_review(ledger, decision="refused").index == next_to_review(ledger, before=2).index == 1
    record_label(ledger, 2, "right")
    ledger.redact(1, why="Asked for.")
    assert next_to_review(ledger).index == 0
    record_label(ledger, 0, "wrong")
    assert next_to_review(ledger) is None


def test_the_newest_label_counts_and_a_repeat_adds_nothing(ledger):
    for receipt, label in [(2, "right"), (0, "right"), (2, "wrong"), (2, "wrong")]:
        record_label(ledger, receipt, label)
    assert labels(ledger) == [(0, "right"), (2, "wrong")]
    assert (label_of(ledger, 2).value, label_of(ledger, 1)) == ("wrong", None)
    assert ledger.verify().size == 6


def test_erasing_a_verdict_erases_its_label(ledger):
    record_label(ledger, 0, "wrong")
    ledger.redact(0, why="Asked for.")
    assert labels(ledger) == []
    assert b"wrong" not in Path("ledger.db").read_bytes()


def test_only_a_whole_verdict_takes_a_label(ledger):
    [note] = ledger.append([Event("note", {})])
    ledger.redact(0, why="Asked for.")
    sql("ledger.db", "UPDATE assay_entries SET content = ? WHERE entry = 1", b"{}")
    for receipt, cause in [(0, "was erased"), (1, "tampered"), (note, "not a verdict"), (99, "no entry 99")]:
        with pytest.raises(InputError, match=cause):
            record_label(ledger, receipt, "right")
    with pytest.raises(InputError, match="`right` or `wrong`"):
        record_label(ledger, 2, "maybe")


def test_a_label_that_was_tampered_with_stops_the_export(ledger):
    record_label(ledger, 0, "wrong")
    [(content,)] = sql("ledger.db", "SELECT content FROM assay_entries WHERE entry = 3")
    sql("ledger.db", "UPDATE assay_entries SET content = ? WHERE entry = 3", content.replace(b"wrong", b"right"))
    with pytest.raises(LedgerError, match="entry 3"):
        labels(ledger)


@pytest.mark.parametrize(
    "fields",
    [
        {"answer": "0042", "reference": 42, "id": "a", "tags": {"order": 7}},
        {"answer": "Yes.", "sources": ["Be kind.", {"days": 30}], "open_sources": [0], "history": ["Hello"]},
        {"answer": "Yes.", "sources": []},
        {"answer": "", "question": "Well?"},
        {"answer": None, "tool_calls": [{"name": "pay", "arguments": "{"}], "tools": [{"name": "pay"}]},
        {"answer": None, "steps": ["1 + 1 = 2", {"answer": "Done.", "agent": "a", "sources": ["Done."]}]},
        {"answer": "Yes.", "label": "right", "context": "No field.", "target": "No field.", "receipt": 9},
    ],
)
def test_calibrate_reads_back_the_case_that_was_judged(ledger, fields):
    judged = record(**fields)
    record_label(ledger, ledger.record([judged])[0], "wrong")
    Path("labels.jsonl").write_text("".join(json.dumps(row) + "\n" for row in labelled_rows(ledger)))
    [row] = read_labelled("labels.jsonl", CaseColumns(), "label", None)
    assert row.right is False
    assert row.case.model_dump(exclude={"extra"}) == judged.case.model_dump(exclude={"extra"})


def test_rows_of_one_group_still_count_once(ledger):
    for receipt in ledger.record([record(answer, Group="g") for answer in ("One.", "Two.")]):
        record_label(ledger, receipt, "right")
    Path("labels.jsonl").write_text("".join(json.dumps(row) + "\n" for row in labelled_rows(ledger)))
    one, two = read_labelled("labels.jsonl", CaseColumns(), "label", None)
    assert one.origins & two.origins
