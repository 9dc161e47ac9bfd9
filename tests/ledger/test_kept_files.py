"""Erasure reaches the replies and answers that a comparison keeps in files."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from assay import AssayError
from assay.cli.main import app
from assay.ledger import Ledger
from tests.ledger.support import record


def assay(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def kept(folder):
    return "".join(file.read_text() for file in Path(folder).iterdir())


def reply(request):
    """What is kept of it is more than the ledger gets: reasoning, and the judge's own words."""
    name = "Ann" if "Ann" in str(request) else "Bob"
    if request["model"] == "judge":
        return json.dumps({"keep": "A", "rationale": f"Kinder to {name}."})
    return f"<think>{name} is asking.</think>It is 4."


@pytest.fixture
def command(fake_endpoint):
    fake_endpoint.respond = reply
    rows = [{"id": n, "question": f"I am {n}. How many?", "reference": 4, "tags": [n]} for n in ("Ann", "Bob")]
    Path("prompts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    arms = ["model:old", "model:new", "--prompts", "prompts.jsonl", "--fast", "--format", "json"]
    return ["compare", *arms, "--judge", "judge", "--base-url", fake_endpoint.base_url]


@pytest.mark.parametrize(
    ("folder", "what"),
    [(".assay/compare", ["--tag", "Ann"]), ("elsewhere", ["1", "3"]), ("elsewhere", ["--text", "ann"])],
)
def test_what_was_kept_for_an_erased_prompt_goes_and_the_rest_is_still_used(command, folder, what):
    assay(*command, "--keep-in", folder)
    assert "Kinder to Ann" in kept(folder) and "Ann is asking" in kept(folder)
    done = assay("ledger", "redact", *what, "--why", "Asked.", "--yes", "--format", "json")
    assert sorted(json.loads(done.stdout)["files"].values()) == [1, 1, 4]
    assert "Ann" not in kept(folder) and "I am Bob" in kept(folder)
    assert json.loads(assay(*command, "--keep-in", folder).stdout)["cost"]["reused"] == 4


def test_the_replies_of_a_run_that_stopped_before_any_verdict_are_reached(command, fake_endpoint):
    fake_endpoint.respond = lambda request: (400, {"error": "no"}) if request["model"] == "new" else reply(request)
    with pytest.raises(AssayError, match="run it again"):
        assay(*command, "--keep-in", "elsewhere")
    with pytest.raises(AssayError, match="nothing was erased"):
        assay("ledger", "redact", "--text", "Ann", "--why", "Asked.")
    assert "Ann" in kept("elsewhere")
    assert "1 line of the replies" in assay("ledger", "redact", "--text", "Ann", "--why", "Asked.", "--yes").stdout
    assert "Ann" not in kept("elsewhere")


def test_replies_that_do_not_name_their_question_go_with_any_answer_of_an_arm():
    with Ledger(".assay/ledger.db") as ledger:
        ledger.record([record("Other."), record("It is 4.", tags=["arm=new"])])
        Path(".assay/compare").mkdir()
        Path(".assay/compare/replies-1.jsonl").write_text('\n["0a1b", {"text": "Ann is asking."}]')
        Path(".assay/compare/new-notes.jsonl").write_text('{"answer": "It is 4."}')
        ledger.redact(0, why="Asked.")
        assert "Ann" in kept(".assay/compare")
        ledger.redact(1, why="Asked.")
        assert kept(".assay/compare").strip() == '{"answer": "It is 4."}'


def test_a_users_own_file_beside_the_ledger_is_left_alone():
    (own := Path("new-20310131.jsonl")).write_text(rows := '{"answer": "It is 4."}\nAnn wrote this.\n')
    with Ledger("assay.db") as ledger:
        ledger.record([record("It is 4.", tags=["arm=new"])])
        assert ledger.redact(0, why="Asked.", text="Ann") == [0]
    assert own.read_text() == rows
