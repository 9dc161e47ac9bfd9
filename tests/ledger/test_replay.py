from typing import ClassVar

import pytest

from assay import Check, Finding, Guard, Outcome, Policy
from assay.audit.replay import Rerun, replay, replayers
from assay.ledger import Cost, Event
from tests.ledger.support import forge, sql


class Model:
    def __init__(self):
        self.calls, self.score = 0, 0.5

    def __call__(self):
        self.calls += 1
        return self.score


def likeness(model, *, version_number="1", bias=0.0, request="answer"):
    class Likeness(Check):
        name: ClassVar[str] = "likeness"
        version: ClassVar[str] = version_number
        can_admit: ClassVar[bool] = True
        weight: float = 1.0

        def run(self, case, context):
            score = context.observe("model", [request, case.answer], model) * self.weight + bias
            return Outcome([Finding(check="likeness", status="pass", code="alike", message="Alike.")], score)

    return Likeness()


@pytest.fixture
def model(location):
    """Two entries: one admitted, and one left unverified by another policy's settings."""
    model = Model()
    for settings in ({}, {"likeness": {"weight": 0.5}}):
        policy = Policy(only=["likeness"], checks=settings)
        with Guard(policy=policy, ledger=location, checks=[likeness(model)]) as guard:
            guard.check({"answer": "a\ud800\x00", "sources": [{"n": 10**30}], "column": 1e16})
    model.calls = 0
    return model


def _replay(ledger, *checks, **options):
    return list(replay(ledger, ledger.entries(), replayers(checks=checks, **options)))


def _statuses(ledger, *checks, **options):
    return [replayed.status for replayed in _replay(ledger, *checks, **options)]


def test_each_entry_runs_under_its_own_policy_with_no_model(ledger, model):
    model.score = -0.9
    assert [entry.data["verdict"]["decision"] for entry in ledger.entries()] == ["admitted", "unverified"]
    assert _statuses(ledger, likeness(model)) == ["same", "same"]
    assert model.calls == 0


def test_the_models_can_be_run_again(ledger, model):
    assert _statuses(ledger, likeness(model), run_models=True) == ["same", "same"]
    model.score = -0.9
    first, _ = _replay(ledger, likeness(model), run_models=True)
    assert (first.status, first.changes["decision"]) == ("differs", {"recorded": "admitted", "replayed": "refused"})
    assert model.calls == 4


def test_a_new_version_matters_only_if_the_verdict_moves(ledger, model):
    assert _statuses(ledger, likeness(model, version_number="2")) == ["same", "same"]
    first, _ = _replay(ledger, likeness(model, version_number="2", bias=-0.3))
    assert (first.status, first.detail) == ("version_changed", "`likeness` was version 1 and is 2")
    assert _statuses(ledger, likeness(model, bias=-0.3)) == ["differs", "differs"]


def test_an_output_that_was_not_recorded_is_never_computed(ledger, model):
    assert _statuses(ledger, likeness(model, request="other", version_number="2")) == ["version_changed"] * 2
    assert _statuses(ledger, likeness(model, request="other")) == ["differs"] * 2
    assert model.calls == 0


def test_an_edit_is_tampering(ledger, location, model):
    [(content,)] = sql(location, "SELECT content FROM assay_entries WHERE entry = 1")
    sql(location, "UPDATE assay_entries SET content = ? WHERE entry = 1", content.replace(b"unverified", b"admitted"))
    assert _statuses(ledger, likeness(model)) == ["same", "tampered"]


def test_a_forgery_cannot_pass_for_a_changed_version(ledger, location, model):
    forge(location, 1, b"unverified", b"admitted")
    forge(location, 1, b'"likeness": "1"', b'"likeness": "0"')
    assert _statuses(ledger, likeness(model)) == ["same", "tampered"]


def test_a_check_that_is_not_installed_fails_the_replay(ledger, model):
    first, _ = _replay(ledger)
    assert (first.status, first.failed) == ("cannot_run", True)
    assert "no check named `likeness`" in first.detail


def test_other_kinds_bring_their_own_replayers(ledger, model):
    sums = [Event("sum", {"terms": [1, 2], "total": total}) for total in (3, 4)]
    ledger.append([*sums, Cost(calls=1).event(parent=1)])
    ledger.redact(0, why="Asked.")
    table = replayers(checks=[likeness(model)]) | {
        "sum": lambda data: Rerun({"total": data["total"]}, {"total": sum(data["terms"])})
    }
    statuses = [replayed.status for replayed in replay(ledger, ledger.entries(), table)]
    assert statuses == ["erased", "same", "same", "differs", "skipped", "skipped"]
