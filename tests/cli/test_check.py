import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = str(Path(__file__).parents[2] / "examples" / "answers.jsonl")


def assay(*arguments, piped=""):
    command = [sys.executable, "-m", "assay", *arguments]
    return subprocess.run(command, input=piped, capture_output=True, encoding="utf-8", check=False)


def test_the_example_shows_each_decision_and_is_recorded():
    run = assay("check", EXAMPLE, "--format", "jsonl")
    verdicts = [json.loads(line) for line in run.stdout.splitlines()]
    assert [(v["decision"], v["first_failed_step"], v["receipt"]) for v in verdicts] == [
        ("admitted", None, 0),
        ("refused", None, 1),
        ("refused", 0, 2),
        ("unverified", None, 3),
    ]
    assert (run.returncode, run.stderr) == (0, "Checked 4 cases: 1 admitted, 2 refused, 1 unverified.\n")
    assert "invoice" in assay("ledger", "show").stdout


def test_text_marks_the_fault_and_keeps_markup_and_escapes_inert():
    row = {"id": "[red]x\x1b[2J", "answer": "[bold]So\x1b]0;t\x07 :smile: and then 6 × 7 = 43."}
    out = assay("check", "--no-ledger", piped=json.dumps(row)).stdout
    assert "43«" in out
    assert "[red]x\\x1b[2J" in out
    assert ":smile:" in out
    assert "\x1b" not in out


def test_csv_is_not_run_as_formulas():
    answers = ["=1+1", "+1", "-2", "@SUM(A1)", " =1", "\tx"]
    piped = "\n".join(json.dumps({"answer": answer, "reference": "7"}) for answer in answers)
    rows = list(csv.DictReader(io.StringIO(assay("check", "--no-ledger", "--format", "csv", piped=piped).stdout)))
    assert [row["answer"] for row in rows] == ["'" + answer for answer in answers]
    assert rows[2]["score"] == "-0.999999"


@pytest.mark.parametrize(
    ("row", "gate", "status"),
    [("1,1", "unverified", 0), ("1,", "refused", 0), ("1,", "unverified", 1), ("1,2", "unverified", 1)],
)
def test_fail_on(row, gate, status):
    assert (
        assay("check", "-", "--no-ledger", "--fail-on", gate, piped=f"answer,reference\n{row}\n").returncode == status
    )


def test_a_bad_row_or_file_gives_status_2_and_the_rest_is_checked():
    run = assay("check", "missing.csv", "-", "--no-ledger", "--out", "v.json", piped='{"answer": 1}\n{oops\n')
    assert run.returncode == 2
    assert "missing.csv: cannot be read" in run.stderr
    assert "standard input, line 2: not valid JSON" in run.stderr
    assert len(json.loads(Path("v.json").read_text())) == 1


def test_a_ledger_that_cannot_be_written_gives_verdicts_and_status_2():
    Path("file").touch()
    run = assay("check", EXAMPLE, "--ledger", "file/a.db", "--format", "json")
    assert run.returncode == 2
    assert "not recorded" in run.stderr
    assert [verdict["receipt"] for verdict in json.loads(run.stdout)] == [None] * 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--only", "nope"], "no check named `nope`"),
        (["--map", "answer"], "FIELD=COLUMN"),
        (["--map", "reply=x"], "no field `reply`"),
        (["--policy", "none.toml"], "cannot read the policy"),
        (["--out", "in.csv"], "would overwrite"),
    ],
)
def test_bad_set_up(options, cause):
    Path("in.csv").write_text("answer\n1\n")
    run = assay("check", "in.csv", *options)
    assert (run.returncode, run.stdout) == (2, "")
    assert cause in run.stderr
    assert Path("in.csv").read_text() == "answer\n1\n"


def test_workers_give_the_same_bytes():
    piped = "answer,reference\n" + "".join(f"{n} × 2 = {n * 2},{n * 2 + n % 3}\n" for n in range(150))
    one, three = (assay("check", "--format", "jsonl", "--ledger", n, "--workers", n, piped=piped) for n in "13")
    assert one.stdout.count("\n") == 150
    assert one.stdout == three.stdout


def test_a_closed_pipe_is_not_a_failed_gate():
    Path("in.csv").write_text("answer\n" + "yes\n" * 3000)
    command = [sys.executable, "-m", "assay", "check", "in.csv", "--no-ledger", "--format", "jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
