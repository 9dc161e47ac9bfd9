import math

import pytest

from assay import LedgerWarning
from assay.audit.replay import choice_replayers, replay
from assay.choice import Chooser, GenerationError, Region, Vocabulary, choose, generate, sphere
from assay.ledger import Event, Ledger


@pytest.fixture
def ledger():
    with Ledger("log.db") as log:
        yield log


def statuses(ledger, **options):
    return [one.status for one in replay(ledger, ledger.entries(), choice_replayers(**options))]


def test_scores_are_recorded_and_replayed(ledger):
    calls = [{"a": 0.9, "b": 0.1}, {"a": 0.5, "b": 0.5}, {"a": 1}, {}]
    assert [choose(scores, ledger=ledger).receipt for scores in calls] == [0, 1, 2, 3]
    choose({"a": -math.inf, "b": -0.1, "c": -3}, allowed=["c", "a"], log_probabilities=True, ledger="log.db")
    assert statuses(ledger) == statuses(ledger, run_models=True) == ["same"] * 5


def test_a_record_that_the_rule_does_not_bear_out_differs(ledger):
    choose({"a": 0.9, "b": 0.1}, ledger=ledger)
    data = ledger.entry(0).data
    ledger.append([Event("choice", data | {"delta": 0.9}), Event("choice", data | {"delta": 0.9, "version": "0"})])
    assert statuses(ledger) == ["same", "differs", "version_changed"]


def test_a_chooser_is_replayed_from_its_scores_or_from_its_examples(ledger):
    chooser = Chooser({"billing": "Charges and invoices", "shipping": ["Where is my order?"]}, ledger=ledger)
    assert chooser.choose("I need an invoice", tags=["ticket=7"]).label == "billing"
    chooser.choose("I need an invoice", allowed=["shipping"])
    (entry,) = ledger.entries(tags=["ticket=7"])
    ledger.append([Event("choice", entry.data | {"text": "Where is my parcel?"})])
    assert statuses(ledger) == ["same"] * 3
    assert statuses(ledger, run_models=True) == ["same", "same", "differs"]


def test_a_function_cannot_be_run_again(ledger):
    Chooser({"a": ["x"]}, model=lambda texts: [[1.0]], ledger=ledger).choose("y")
    assert statuses(ledger) + statuses(ledger, run_models=True) == ["same", "cannot_run"]


def test_generations_and_their_refusals_are_replayed(ledger):
    points = Vocabulary.from_embeddings(["left", "right"], [[0.1, 0.7], [1.3, 0.2]])
    near = Region(blade=sphere([1, 0], radius=1), label="near") & Region(frame=sphere([0, 0], radius=3))
    versors = Vocabulary.from_versors(["one"], [[1] + [0] * 31])
    assert generate(points, [near, Region()], start="left", persona=[0.1, 0], ledger=ledger).receipt == 0
    generate(versors, Region(), max_tokens=2, ledger=ledger)
    with pytest.raises(GenerationError) as raised:
        generate(points, near, mode="margin", delta=9, ledger=ledger)
    data = ledger.entry(raised.value.receipt).data
    ledger.append([Event("generation", data | {"settings": data["settings"] | {"bar": 0.1}})])
    assert statuses(ledger) == ["same", "same", "same", "differs"]


def test_a_ledger_that_cannot_be_written_costs_only_the_receipt(tmp_path):
    with pytest.warns(LedgerWarning):
        choice = choose({"a": 1}, ledger=tmp_path)
    assert (choice.label, choice.receipt) == ("a", None)
