import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from assay import InputError, PolicyError
from assay.cli.main import app
from tests.fake_judge import reply_to, ruling

RETURNS = "Unused items can be returned within 30 days."
REPAIRABLE = {"id": "r1", "answer": RETURNS.replace("30", "90"), "sources": [RETURNS]}
INVENTED = {"id": "r2", "answer": "You have 90 days to return unused items.", "sources": [RETURNS]}


def check(row, *options):
    Path("rows.jsonl").write_text(json.dumps(row))
    return CliRunner().invoke(app, ["check", "rows.jsonl", "--fast", *options], catch_exceptions=False)


def test_a_repaired_answer_shows_its_faults_and_edits_and_passes_the_gate():
    assert check(REPAIRABLE, "--fail-on", "refused").exit_code == 1
    run = check(REPAIRABLE, "--repair", "--fail-on", "unverified")
    assert (run.exit_code, run.stderr) == (0, "Checked 1 case: 1 repaired.\n")
    for shown in (
        "REPAIRED",
        "within »30 days«",
        "»90 days« → 30 days",
        f"now {RETURNS}",
    ):
        assert shown in run.stdout


def test_a_model_named_on_the_command_line_rewrites(fake_endpoint):
    options = ("--repair", "--model", "m", "--base-url", fake_endpoint.base_url)
    fake_endpoint.respond = lambda _: RETURNS
    assert f"rewritten {RETURNS}" in check(INVENTED, *options).stdout
    fake_endpoint.respond = lambda _: (404, {"error": {"message": "[red]no such\x1b[2J model"}})
    run = check(INVENTED, *options, "--fail-on", "refused")
    assert (run.exit_code, "[red]no such" in run.stdout, "\x1b" in run.stdout) == (1, True, False)


@pytest.mark.parametrize("table", ["repair", "panel"])
def test_a_model_that_is_down_is_named_beside_the_summary(table, fake_endpoint):
    Path("assay.toml").write_text(f"{table} = true")
    row = INVENTED if table == "repair" else {"answer": "The shop is in Leeds."}
    options = ("--policy", "assay.toml", "--model", "m", "--base-url", fake_endpoint.base_url, "--out", "a.jsonl")
    fake_endpoint.respond = lambda _: (404, {"error": {"message": "no such model"}})
    fault, _ = check(row, *options).stderr.splitlines()
    assert fault.startswith("assay: a model failed on 1 case: ")
    assert "no such model" in fault
    fake_endpoint.respond = lambda _: RETURNS if table == "repair" else "Stands."
    assert "failed" not in check(row, *options).stderr


SENT_BACK = {"id": "r3", "answer": "Goods that you have not used may go back.", "sources": [RETURNS], "right": True}


@pytest.fixture
def judge_options(fake_endpoint):
    fake_endpoint.respond = lambda request: reply_to(request["messages"][-1]["content"], ruling("supported", RETURNS))
    return "--judge", "--model", "m", "--base-url", fake_endpoint.base_url


def test_the_summary_gives_the_judges_calls_tokens_and_faults(fake_endpoint, judge_options):
    run = check(SENT_BACK, *judge_options, "--fail-on", "unverified")
    assert run.stderr == "Checked 1 case: 1 admitted. The judge saw 1 (100%) in 1 call; they took 120 tokens.\n"
    assert (run.exit_code, "The judge quotes a source" in run.stdout) == (0, True)
    fake_endpoint.respond = lambda _: (404, {"error": {"message": "no such model"}})
    run = check(SENT_BACK, *judge_options, "--fail-on", "unverified")
    assert (run.exit_code, "no such model" in run.stderr, "did not count: 1 reply_failed" in run.stderr) == (
        1,
        True,
        True,
    )


@pytest.mark.parametrize("command", [["calibrate", "a.jsonl", "--label", "right"], ["compare", "a.jsonl", "b.jsonl"]])
def test_calibrate_and_compare_take_the_judge(command, fake_endpoint, judge_options):
    for name in ("a.jsonl", "b.jsonl"):
        Path(name).write_text(json.dumps(SENT_BACK))
    run = CliRunner().invoke(app, [*command, "--fast", *judge_options], catch_exceptions=False)
    assert run.exit_code == 0
    assert {"Items:" in request["messages"][-1]["content"] for request in fake_endpoint.requests} == {True}


def test_each_vote_is_shown_with_who_was_pruned(fake_endpoint, tmp_path):
    (tmp_path / "assay.toml").write_text('[panel]\nweighting = "trust"')
    fake_endpoint.respond = lambda request: (
        "Reject." if "other side" in str(request) else "Stance: stands\nConfidence: 0.95"
    )
    run = check(
        {"answer": "The shop is in Leeds."},
        "--policy",
        "assay.toml",
        "--model",
        "m",
        "--base-url",
        fake_endpoint.base_url,
    )
    for shown in (
        "REFUSED",
        "3 model calls",
        "proof: stands, pruned for confidence 0.95",
        "opposition: reject, weight 2.97",
    ):
        assert shown in run.stdout


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        (["--repair", "--model", "m"], "no default endpoint"),
        (["--repair", "--base-url", "http://localhost/v1"], "needs both"),
        (["--repair", "--model", "m", "--base-url", "localhost"], "address in full"),
        (["--model", "m", "--base-url", "http://localhost/v1"], "add --repair"),
    ],
)
def test_a_model_that_is_half_named_or_unused_is_an_error(options, fault, fake_endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", fake_endpoint.base_url)
    with pytest.raises((InputError, PolicyError), match=fault):
        check(INVENTED, *options)
    assert not fake_endpoint.requests
