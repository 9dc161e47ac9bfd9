import json
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import assay
from assay.cli.main import app
from assay.guard import registry
from assay.ledger import Ledger


class Stated(assay.Check):
    """The answer is its own score."""

    name = "stated"
    version = "7"
    can_admit = True

    def run(self, case, context):
        return assay.Outcome(score=float(case.answer))


@pytest.fixture(autouse=True)
def _stated(monkeypatch):
    monkeypatch.setattr(registry, "_class_of", lambda name: Stated)


def calibrate(rows, *options):
    """Each row is a score and a label, and perhaps more columns."""
    cases = ({"question": f"q{n}", "answer": row[0], "right": row[1], **dict(*row[2:])} for n, row in enumerate(rows))
    Path("rows.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    arguments = ["calibrate", "rows.jsonl", "--label", "right", "--only", "stated", *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def report(rows, *options):
    return json.loads(calibrate(rows, "--format", "json", *options).stdout)


FEW = [(0.9, True), (0.9, "no"), (0.5, "Yes"), (0.1, 1), (0.1, 0), (-0.9, False)]
# All right from 0.999 down to 0.9, and then all wrong.
MANY = [(round(1 - n / 1000, 3), n <= 100) for n in range(1, 201)]


def test_the_measures():
    found = report(FEW)
    counts = {"admitted": (2, 1), "unverified": (1, 1), "refused": (0, 1)}
    assert found["confusion"] == {name: {"right": right, "wrong": wrong} for name, (right, wrong) in counts.items()}
    assert found["auroc"] == pytest.approx((2.5 + 2 + 1.5) / 9)
    assert found["calibration_error"] == pytest.approx((2 * 0.45 + 0.25 + 2 * 0.05 + 0.05) / 6)
    trade = {line["admit_at"]: (line["admitted"], line["wrong"]) for line in found["trade"]}
    assert trade == {0: (5, 2), 0.2: (3, 1), 0.4: (3, 1), 0.6: (2, 1), 0.95: (0, 0)}
    assert "AUROC: 0.667" in calibrate(FEW).stdout
    assert not Path(".assay").exists()


def test_a_policy_is_written_that_admits_what_was_counted():
    Path("old.toml").write_text("refuse_at = -0.7\nrequire_receipt = true\n")
    found = report(MANY, "--max-error", "0.05", "--policy", "old.toml", "--out", "new.toml")
    policy = assay.Policy.load("new.toml")
    # 93 rows bear one error; the next step, of 124, has 24.
    assert (policy.admit_at, policy.refuse_at, policy.only, policy.require_receipt) == (0.907, -0.7, ["stated"], True)
    with assay.Guard(policy=policy, ledger="use.db") as guard:
        verdicts = guard.check_many({"answer": score} for score, _ in MANY)
    assert sum(verdict.decision == "admitted" for verdict in verdicts) == found["bound"]["admitted"] == 93


def test_each_policy_has_a_self_model_that_follows_the_last():
    first, second = (report(MANY, "--max-error", error, "--out", "new.toml") for error in ("0.1", "0.05"))
    with Ledger(".assay/ledger.db") as ledger:
        model = ledger.self_model()
    assert (model.id, model.parent, model.checks) == (second["self_model"], first["self_model"], {"stated": "7"})
    assert (model.policy["admit_at"], model.claimed["admitted"], model.measured) == (
        0.907,
        0.95,
        {"admitted": 1, "all": 0.5},
    )


def test_admit_at_may_fall_below_the_default():
    assert report([(0.2, True)] * 59, "--max-error", "0.05")["bound"]["admit_at"] == 0.2


def test_too_few_rows_write_no_policy():
    run = calibrate(MANY[:58], "--max-error", "0.05", "--out", "new.toml")
    assert (run.exit_code, Path("new.toml").exists()) == (1, False)
    assert "too few rows" in run.stderr
    assert "AUROC: none" in run.stdout


@pytest.mark.parametrize(
    ("columns", "options", "count"),
    [
        (lambda n: {"sources": [f"page {n % 5}"]}, [], 5),
        (lambda n: {"sources": [f"page {n}"], "group": n % 3}, [], 3),
        (lambda n: {"question": "the same"}, [], 1),
        (lambda n: {"sources": ["Be brief."], "open_sources": [0]}, [], 20),
        (lambda n: {"sources": ["one page"], "user": n % 7}, ["--group", "User"], 7),
    ],
)
def test_rows_that_share_a_source_count_once(columns, options, count):
    assert report([(0.9, True, columns(n)) for n in range(20)], *options)["independent_rows"] == count


def test_the_row_that_stands_for_a_source_is_picked_without_its_label_or_place():
    def bound(rows):
        return report(rows, "--max-error", "0.9")["bound"]

    rows = [(0.5 + n / 1000, n % 2 == 0, {"question": f"q{n // 2}"}) for n in range(120)]
    found = bound(rows)
    assert bound(rows[::-1]) == found
    assert bound([(score, not right, more) for score, right, more in rows])["wrong"] == 60 - found["wrong"]


def test_bad_and_empty_labels():
    run = calibrate([*FEW, (0.9, "maybe"), (0.9, None)])
    assert run.exit_code == 2
    assert "line 7: `right` must say whether the answer is right" in run.stderr
    assert "`right` is empty: 1" in run.stderr
    assert run.stdout.startswith("6 labelled rows")


def test_without_the_label_column_there_is_nothing_to_measure():
    with pytest.raises(assay.InputError, match="no labelled rows"):
        calibrate(FEW, "--label", "correct")


def test_a_check_that_cannot_run_voids_the_measurement():
    with pytest.raises(assay.AssayError, match="could not run on 1 of 7 rows"):
        calibrate([*FEW, ("no number", True)])


def test_the_plot(monkeypatch):
    calibrate(MANY, "--max-error", "0.05", "--plot", "picture.svg")
    assert "calibrated: admit_at 0.907" in Path("picture.svg").read_text()
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(assay.AssayError, match="`plot` extra"):
        calibrate(FEW, "--plot", "picture.png")
