import json
import subprocess
import sys
import warnings
from itertools import count, islice
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import assay
from assay import Guard, Policy
from assay.batch import running as batch
from assay.cli.main import app
from assay.ledger.batches import BatchLedger
from tests.ledger.conftest import _throwaway_keys, cluster, location, new_location  # noqa: F401
from tests.ledger.support import sql

SAME = {"answer": "It is 4.", "reference": 4}
CASES = [SAME, SAME, {"question": "What is 6 * 7?", "answer": "42"}, SAME | {"reference": 5}, SAME, SAME]


@pytest.fixture(autouse=True)
def _short_commits(monkeypatch):
    monkeypatch.setattr(batch, "_RECORDS_A_COMMIT", 1)


def run(cases, ledger="a.db", *, stop=None, name="nightly", resume=False, **options):
    with Guard(ledger=ledger, **options) as guard:
        return [verdict.to_json() for _, verdict in islice(guard.stream(cases, batch=name, resume=resume), stop)]


def verdicts_in(ledger="a.db"):
    with assay.ledger.Ledger(ledger) as opened:
        return len(list(opened.entries(kind="verdict")))


KILLED_AT_EACH_STATEMENT = f"""
import itertools, os, signal, sqlite3, assay, assay.batch.running as batch
batch._RECORDS_A_COMMIT, batch._SECONDS_A_COMMIT = 3, 1e9

def run(ledger, resume):
    with assay.Guard(ledger=ledger) as guard:
        verdicts = [verdict.to_json() for _, verdict in guard.stream({CASES}, batch="b", resume=resume)]
        return verdicts, [entry.kind for entry in guard.ledger.entries()], guard.ledger.verify().fault

def die_at(last, connect=sqlite3.connect, statements=itertools.count()):
    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(lambda _: next(statements) == last and os.kill(os.getpid(), signal.SIGKILL))
        return connection
    sqlite3.connect = traced

whole = run("whole.db", False)
for last in itertools.count(step=3):
    if not os.fork():
        die_at(last)
        run(f"{{last}}.db", False)
        os._exit(0)
    if not os.wait()[1]:
        break
    assert run(f"{{last}}.db", True) == whole, last
print(last)
"""


@pytest.mark.full
def test_a_batch_killed_at_any_point_resumes_to_the_same_verdicts_and_ledger():
    assert int(subprocess.check_output([sys.executable, "-c", KILLED_AT_EACH_STATEMENT])) > 100


@pytest.mark.parametrize("stops", [(0,), (1,), (3,), (6,), (1, 2, 4)])
def test_repeated_rows_without_ids_are_recorded_once_each(stops, location):  # noqa: F811
    for stop in stops:
        run(CASES, location, stop=stop, resume=True)
    assert run(CASES, location, resume=True) == run(CASES, "whole.db")
    assert verdicts_in(location) == len(CASES)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=20)
@given(st.lists(st.fixed_dictionaries({"answer": st.text(), "note": JSON, "steps": st.lists(st.text())}), max_size=3))
def test_a_verdict_comes_back_from_the_ledger_as_it_was_given(tmp_path_factory, cases):
    ledger = tmp_path_factory.mktemp("ledger") / "a.db"
    assert run(cases, ledger) == run(cases, ledger, resume=True)


def test_repairs_and_evidence_come_back_too():
    case = {"answer": "You have 90 days to return it.", "sources": ["You have 30 days to return it.", {"n": 1.0}]}
    first = run([case], policy=Policy(fast=True), repair=True)
    assert '"repaired"' in first[0]
    assert run([case], policy=Policy(fast=True), repair=True, resume=True) == first


def test_the_newest_run_is_resumed_among_other_batches():
    run(CASES)
    run(CASES, stop=2)
    run(CASES[:1] + CASES[3:], name="other")
    run(CASES, policy=Policy(admit_at=0.5))
    before = verdicts_in()
    run(CASES, resume=True)
    assert verdicts_in() == before + 4


def test_a_batch_may_be_renamed_or_grow():
    run(CASES[:4])
    assert run(CASES, name="moved", resume=True) == run(CASES, "whole.db")


@pytest.mark.parametrize(
    ("cases", "options", "cause"),
    [
        (CASES[3:], {}, "case 1 differs in `reference`"),
        ([SAME, SAME | {"note": "x"}], {}, "case 2 differs in `extra`"),
        (CASES[:2], {}, "ends before case 3"),
        (CASES, {"policy": Policy(admit_at=0.9)}, "policy that differs in `admit_at`"),
    ],
)
def test_a_changed_batch_is_not_resumed(cases, options, cause):
    run(CASES, stop=4)
    with pytest.raises(assay.InputError, match=cause):
        run(cases, resume=True, **options)
    assert verdicts_in() == 4


def test_a_new_version_of_a_check_is_not_mixed_in(monkeypatch):
    run(CASES, stop=1)
    monkeypatch.setattr("assay.checks.reference.Reference.version", "next")
    with pytest.raises(assay.InputError, match="another version of `reference`"):
        run(CASES, resume=True)


def test_a_run_that_was_only_thought_dead_stops_when_another_takes_over(location):  # noqa: F811
    with Guard(ledger=location) as guard:
        slow = guard.stream(CASES, batch="nightly")
        next(slow)
        run(CASES, location, resume=True)
        with pytest.raises(assay.InputError, match="another run"):
            next(slow)
    assert verdicts_in(location) == len(CASES)


def test_resuming_needs_a_ledger_and_a_name():
    for options in ({"ledger": None}, {"name": None}):
        with pytest.raises(assay.InputError, match="to resume"):
            run(CASES, resume=True, **options)


@pytest.mark.parametrize("most_missed", [1, 100])
def test_commits_that_failed_leave_no_gap(monkeypatch, most_missed):
    cases, commits, write = [SAME | {"id": n} for n in range(6)], count(), BatchLedger._write

    def full_for_a_while(ledger, *arguments):
        if next(commits) in (1, 2):
            raise assay.LedgerError("database or disk is full")
        return write(ledger, *arguments)

    with monkeypatch.context() as patch, pytest.warns(assay.LedgerWarning):
        patch.setattr("assay.ledger.batches._MOST_MISSED", most_missed)
        patch.setattr(BatchLedger, "_write", full_for_a_while)
        run(cases)
    assert verdicts_in() == (1 if most_missed == 1 else 6)
    assert run(cases, resume=True) == run(cases, "whole.db")
    assert verdicts_in() == 6


ROWS = [{"id": f"row{n}", "answer": f"It is {n}.", "reference": n} for n in range(6)]


def erase(indexes, ledger="a.db"):
    with assay.ledger.Ledger(ledger) as opened:
        opened.redact(indexes, why="Erasure request")


def resumed_ids(cases, ledger="a.db", **options):
    """Those in the output, which must be those in the ledger too."""
    with warnings.catch_warnings(action="ignore", category=assay.LedgerWarning):
        ids = [json.loads(verdict)["id"] for verdict in run(cases, ledger, resume=True, **options)]
    with assay.ledger.Ledger(ledger) as opened:
        assert [entry.data["case"].get("id") for entry in opened.entries(kind="verdict") if entry.data] == ids
        assert opened.verify()
    return ids


@pytest.mark.parametrize("erased", [[1], [0], [3], [0, 1, 3], [0, 1, 2, 3]])
def test_an_erased_row_stays_erased_and_the_batch_goes_on(erased, location):  # noqa: F811
    run(ROWS, location, stop=4)
    for index in erased:
        erase(index, location)
    rest = [row for place, row in enumerate(ROWS) if place not in erased]
    for cases in (ROWS, rest):
        assert resumed_ids(cases, location) == [row["id"] for row in rest]


@pytest.mark.parametrize("name", ["nightly", "moved"])
@pytest.mark.parametrize("removed", [[], [0], [1], [0, 1]])
def test_a_batch_is_found_without_its_first_verdicts_whether_their_rows_were_removed_or_not(name, removed):
    run(ROWS, stop=4)
    erase([0, 1])
    cases = [row for place, row in enumerate(ROWS) if place not in removed]
    assert resumed_ids(cases, name=name) == ["row2", "row3", "row4", "row5"]


def test_an_erased_row_is_not_taken_for_its_repeat():
    cases = [ROWS[0], ROWS[1], ROWS[0], ROWS[2]]
    run(cases, stop=3)
    erase([0, 1])
    assert resumed_ids(cases) == ["row0", "row2"]


def test_the_places_outlast_an_erasure_of_the_reason():
    run(ROWS, stop=3)
    erase([0, 2])
    erase(3)
    assert resumed_ids(ROWS) == ["row1", "row3", "row4", "row5"]


def test_an_erased_opening_hides_no_change_and_draws_in_no_other_batch():
    run(ROWS, stop=3)
    erase(0)
    with pytest.raises(assay.InputError, match="case 2 differs in `id`"):
        run([ROWS[0], ROWS[1] | {"id": "new"}, *ROWS[2:]], resume=True)
    assert len(run(ROWS[3:], name="other", resume=True)) == 3


def test_what_an_erasure_leaves_does_not_depend_on_the_erased_row(monkeypatch):
    monkeypatch.setattr("assay.ledger.batches.secrets.token_hex", lambda size: "ab" * size)
    left = []
    for ledger, secret in (("a.db", "Ann"), ("b.db", "Bartholomew")):
        cases = [{"id": secret, "answer": secret}, *ROWS]
        run(cases, ledger, stop=1)
        erase(0, ledger)
        resumed_ids(cases, ledger)
        left.append(
            [
                sql(ledger, f"SELECT {kept} ORDER BY 1")
                for kept in ("content FROM assay_entries", "term FROM assay_terms")
            ]
        )
    assert left[0] == left[1]


def test_the_command_names_the_erased_row_and_keeps_the_places_of_the_others():
    lines = [json.dumps(row | {"reference": 99}) for row in ROWS]
    Path("rows.jsonl").write_text("\n".join(lines[:3]))
    CliRunner().invoke(app, ["check", "rows.jsonl", "--ledger", "a.db"])
    erase([0, 2])
    Path("rows.jsonl").write_text("\n".join(lines))
    done = CliRunner().invoke(app, ["check", "rows.jsonl", "--ledger", "a.db", "--resume", "--format", "sarif"])
    places = [result["locations"][0]["physicalLocation"] for result in json.loads(done.stdout)["runs"][0]["results"]]
    assert (done.exit_code, [place["region"]["startLine"] for place in places]) == (0, [2, 4, 5, 6])
    assert "rows.jsonl, line 3: left out" in done.stderr and "2 left out as erased" in done.stderr
