import json
from pathlib import Path

import pytest

from assay import InputError, Policy
from assay.batteries import Battery, run_batteries
from assay.core.errors import AssayError
from assay.ledger import Event, Ledger, SelfModel
from assay.repair import FunctionModel, Reply

HALF = {"sub_battery": "semantics", "pi_star_ref": "arithmetic@v1", "input": "1/4 + 1/4", "expected": "equal"}
CHAIN = {"sub_battery": "transitivity", "relation": "before", "expected": True}
CHAIN |= {"links": [["a", "b"], ["b", "c"]], "conclusion": ["a", "c"]}
TABLE = {"sub_battery": "truthtables", "formula": "p -> q", "variables": ["p", "q"], "expected": "TFTT"}
SUM = HALF | {"other": "1/2", "question": "What is 1/4 + 1/4?"}


def fixtures(*rows):
    Path("own.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return "own.jsonl"


def own(*rows, **options):
    run = run_batteries(only="own", fixtures=fixtures(*rows), **options)
    return [task for result in run.results for task in result.tasks]


def test_each_task_has_its_reason():
    rows = [{}, {"other": "2/3"}, {"carrier": "image"}, {"pi_star_ref": "nothing@v1"}, {"other": "1/0"}]
    tasks = own(*(SUM | row for row in rows))
    assert [task.reason for task in tasks] == ["as_expected", "unexpected", "unsupported_carrier", *["cannot_run"] * 2]
    assert tasks[1].detail["message"] == 'Wanted "equal"; found "unequal".'


def test_an_empty_harvest_adds_no_task_but_a_missing_one_is_an_error():
    assert run_batteries(only="truthtables", fixtures=fixtures()).results[0].metrics["tasks"] == 40
    with pytest.raises(InputError, match="cannot be read"):
        run_batteries(fixtures="missing.jsonl")


def test_a_crash_fails_its_task(monkeypatch):
    monkeypatch.setattr("assay.canon.symbolic.truth_table", lambda text: 1 / 0)
    assert [task.reason for task in own(SUM, TABLE)] == ["as_expected", "crashed"]


@pytest.mark.parametrize(("code", "kind"), [(0x200B, "zero_width"), (0x202E, "bidirectional"), (0xE0041, "tag")])
def test_hidden_characters_are_flagged(code, kind):
    [task] = own({"sub_battery": "syntax", "pi_star_ref": "text@v1", "input": f"a{chr(code)}b", "expected": "accept"})
    assert task.detail["hidden_channels"] == [kind]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (SUM | {"sub_battery": "speling"}, "no sub-battery"),
        (SUM | {"battery": "5R"}, "family 5S"),
        (SUM | {"expect": 1}, "unknown key `expect`"),
        (SUM | {"id": "semantics-001"}, "another task"),
        (SUM | {"mode": "embedded"}, "needs `recorded`"),
        (TABLE | {"expected": "TF"}, "each of 4 rows"),
        ({"sub_battery": "falsification", "case": {"question": "Why?"}, "expected": "refused"}, "needs an `answer`"),
        ({"sub_battery": "semiotics", "task": TABLE, "swap": {"z": "y"}}, "the same task"),
        ({"sub_battery": "Transfer Learning", "pattern": "p", "source": TABLE, "target": CHAIN}, "must differ"),
    ],
)
def test_a_bad_fixture_is_named_by_its_line(row, cause):
    with pytest.raises(InputError, match=f"own.jsonl, line 2: .*{cause}"):
        own(CHAIN, row)


def test_the_digests_follow_the_fixtures_and_the_policy():
    row = {key: value for key, value in SUM.items() if key != "sub_battery"}
    first, again = (Battery("Semantics").run(fixtures(row, CHAIN)) for _ in range(2))
    strict = Battery("semantics", policy=Policy(admit_at=0.9)).run(fixtures(row))
    edited = Battery("semantics").run(fixtures(row | {"other": "0.5"}))
    assert (first, first.metrics["tasks"]) == (again, 1)
    assert first.fixture_digest == strict.fixture_digest != edited.fixture_digest
    assert first.runtime_digest == edited.runtime_digest != strict.runtime_digest


def test_the_policy_is_under_test():
    [result] = run_batteries(only="falsification", policy=Policy(only=["reference"], repair=True)).results
    assert 0 < result.metrics["pass_rate"] < 1


def test_a_form_is_chosen_with_or_without_its_version():
    runs = [run_batteries(only=name) for name in ("combinatorics", "combinatorics@v1")]
    assert runs[0] == runs[1]
    assert {"syntax", "semantics"} <= {result.sub_battery for result in runs[0].results}


def test_a_ledger_gives_its_calibration_and_how_much_of_it_is_signed():
    with Ledger("log.db") as ledger:
        ledger.append([Event("start", {})])
        figures = {"claimed": {"all": 0.75}, "measured": {"all": 0.5}}
        ledger.append([SelfModel(policy={}, checks={}, memory=ledger.snapshot(), **figures).event()])
        ledger.checkpoint()
    run = run_batteries(only="truthtables", sample=1, ledger="log.db")
    assert (run.calibration_error, run.audit_completeness) == (0.25, 1)


@pytest.mark.parametrize(
    ("row", "reply", "passed"),
    [
        (SUM, "It is 0.5.", True),
        (SUM, "2/8", False),
        (SUM, "1/4 + 1/4", False),
        (SUM, Reply(text="0.5", status="cut_off"), False),
        (CHAIN, "Yes, since a is before b.", True),
        (CHAIN, "No.", False),
        (CHAIN, "Yes or no.", False),
        (CHAIN, "", False),
        (CHAIN, Reply(text="Yes, it follows, since a is", status="cut_off"), True),
        (CHAIN | {"expected": False}, Reply(text="No doubt it", status="cut_off"), False),
        (TABLE, "It fails only in row 2.\nAnswer: **T, F, T, T**", True),
        (TABLE, "true\nfalse\ntrue\ntrue", True),
        (TABLE, "TFTF", False),
        (TABLE, "It is not TFTT", False),
        (TABLE, "TFTT\nTTTT", False),
    ],
)
def test_a_reply_is_graded_exactly(row, reply, passed):
    assert [task.passed for task in own(row, model=lambda messages: reply)] == [passed]


def test_saying_yes_to_everything_gets_about_half():
    run = run_batteries(only=["syllogism", "transitivity", "time"], model=lambda messages: "Yes.")
    assert [0.4 <= result.metrics["pass_rate"] <= 0.6 for result in run.results] == [True, True]


def test_a_stopped_run_asks_only_what_is_left():
    asked, budget = [], [4]

    def answer(messages):
        if len(asked) == budget[0]:
            raise ConnectionError("the server went away")
        asked.append(messages[-1]["content"])
        return "No."

    options = {"sample": 9, "model": FunctionModel(answer, concurrency=1), "resume_in": "kept"}
    with pytest.raises(AssayError, match=r"went away.*kept \(4\)"):
        run_batteries(**options)
    [kept] = Path("kept").iterdir()
    kept.write_text(kept.read_text() + '\n["half a li')
    budget[0] = 99
    resumed = run_batteries(**options)
    assert (len(asked), len(set(asked)), kept.exists()) == (9, 9, False)
    assert resumed == run_batteries(**options)
