"""A guard that is broken says so and lets nothing through, and an outsider's check can do what a built-in one can."""

import json
import stat
import sys
from pathlib import Path, PureWindowsPath

import pytest
from typer.testing import CliRunner

import assay
from assay import Check, CheckEvent, Finding, Guard, ModelRef, Outcome, Policy
from assay.cli.main import app
from assay.core.data import private_file
from assay.ledger.database import file_uri
from assay.models.chat import as_chat_model
from assay.models.reply_cache import ReplyCache

RIGHT = {"answer": "It is 42.", "reference": 42}
NEEDS_A_MODEL = {
    "answer": "Shoppers may send back goods that they never opened.",
    "sources": ["Goods that shoppers have not opened can be returned to the store."],
}


def absent(name, _):
    raise OSError(f"no file {name}")


class Lost(Check):
    name, version = "lost", "1"

    def models(self):
        return [ModelRef("tone", absent)]

    def run(self, case, context):
        return Outcome([Finding(check="lost", status="undecided", code="no_tone", kind="cannot_run", message="Gone.")])


class Noting(Check):
    name, version = "noting", "1"
    kind: str = "tone"

    def run(self, case, context):
        return Outcome(events=[CheckEvent(self.kind, {"words": 3}, tags=["tone=flat"])])


def test_only_a_usable_verdict_is_true():
    verdicts = {
        name: assay.Verdict(decision=name, reason="", score=0, band="")
        for name in ("admitted", "repaired", "refused", "unverified")
    }
    assert [name for name, verdict in verdicts.items() if verdict] == ["admitted", "repaired"]
    assert verdicts["repaired"].model_copy(update={"original": verdicts["refused"]}).first.decision == "refused"


def test_a_check_that_cannot_admit_still_holds_an_answer_that_it_could_not_check():
    verdict = Guard(checks=[Lost()], repair=True).check(RIGHT)
    assert (verdict.decision, verdict.reason) == ("unverified", "no_tone")
    assert [error.code for error in assay.Verdict(**json.loads(verdict.to_json())).errors] == ["no_tone"]


def test_json_has_a_kind_or_a_probability_only_where_they_say_something():
    plain = Finding(check="c", status="fail", code="date_mismatch", message="")
    assert plain.kind == "contradicted"
    assert plain.model_dump().keys().isdisjoint({"kind", "probability"})
    assert Finding(**plain.model_dump(), probability=0.0).model_dump()["probability"] == 0.0


def test_models_are_loaded_up_front_unless_the_policy_is_fast():
    with pytest.raises(assay.AssayError, match=r"tone could not be loaded: no file tone.*--fast"):
        Guard(policy=Policy(only=["lost"]), checks=[Lost()]).load_models()
    Guard(policy=Policy(fast=True), checks=[Lost()]).load_models()


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.full)])
def test_a_check_s_events_are_recorded_under_its_verdict(workers):
    with Guard(ledger="a.db", checks=[Noting()]) as guard:
        verdicts = guard.check_many([RIGHT] * 2, workers=workers)
        events = list(guard.ledger.entries(kind="tone"))
    assert [(one.parent, one.data, one.tags) for one in events] == [
        (v.receipt, {"words": 3}, ["tone=flat"]) for v in verdicts
    ]


def test_a_check_cannot_forge_a_verdict():
    assert Guard(checks=[Noting(kind="verdict")]).check(RIGHT).reason == "check_crashed"


def write(name, *rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


@pytest.mark.parametrize(
    "command", [["check", "a.jsonl", "--fail-on", "unverified"], ["compare", "a.jsonl", "a.jsonl", "--out", "c.json"]]
)
def test_a_command_whose_model_is_missing_exits_with_2(command):
    write("a.jsonl", NEEDS_A_MODEL | {"id": 1})
    Path("p.toml").write_text('[checks.grounding]\nmodel = "./nowhere"\n')
    result = CliRunner().invoke(app, [*command, "--policy", "p.toml", "--no-ledger"])
    assert (result.exit_code, "nowhere" in result.stderr) == (2, True)


def test_sources_in_an_unread_column_are_named_though_another_row_can_be_checked():
    unread = {"answer": "It takes a week.", "passages": "Delivery takes a month.", "topic": "delivery"}
    result = CliRunner().invoke(app, ["check", write("a.jsonl", RIGHT, unread), "--no-ledger"])
    assert (
        "1 case had no sources or reference to be checked against. The columns that were not read are: passages."
        in result.stderr
    )


def test_a_row_whose_sources_are_merely_empty_brings_no_advice():
    rows = [
        {"answer": "It is blue.", "sources": found, "note": "seen by the team"} for found in (["It is blue."], None)
    ]
    assert "--map" not in CliRunner().invoke(app, ["check", write("a.jsonl", *rows), "--no-ledger", "--fast"]).stderr


def test_csv_output_carries_no_terminal_escapes():
    CliRunner().invoke(app, ["check", write("a.jsonl", {"answer": "\x1b[2Jx"}), "--no-ledger", "--out", "v.csv"])
    assert "\\x1b[2Jx" in Path("v.csv").read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
def test_a_private_file_keeps_its_text_and_loses_its_other_readers():
    Path("old").write_text("kept")
    Path("old").chmod(0o644)
    modes = [stat.S_IMODE(private_file(Path(name)).stat().st_mode) for name in ("old", "folder/new")]
    assert (modes, Path("old").read_text()) == ([0o600, 0o600], "kept")


def test_a_ledger_s_address_on_a_windows_share_names_no_host():
    assert file_uri(PureWindowsPath(r"\\files\team\a b.db")) == "file:////files/team/a%20b.db"
    assert file_uri(PureWindowsPath(r"C:\a.db")) == "file:///C:/a.db"


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
def test_kept_replies_are_for_their_owner_alone():
    ReplyCache("kept").ask(as_chat_model(lambda _: "A reply."), "A question?")
    assert [stat.S_IMODE(path.stat().st_mode) for path in Path("kept").iterdir()] == [0o600]


def test_a_battery_whose_checks_crash_exits_with_2(monkeypatch):
    monkeypatch.setattr("assay.checks.reference.Reference.run", lambda *_: 1 / 0)
    result = CliRunner().invoke(app, ["battery", "run", "--only", "5F", "--sample", "1", "--fast"])
    assert (result.exit_code, "ZeroDivisionError" in result.stderr) == (2, True)
