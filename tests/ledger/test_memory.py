import base64
import hashlib
from dataclasses import replace

import pytest

from assay import InputError, LedgerError
from assay.ledger import Cost, Event, SelfModel, Snapshot
from tests.ledger.support import leaves, naive_root, record

MODEL = SelfModel(policy={"admit_at": 1.0}, checks={"reference": "1"}, memory=Snapshot(0, "r"))


def test_a_snapshot_answers_what_was_known_then(ledger, location):
    ledger.record([record("30 days", id="returns")])
    then = ledger.snapshot()
    ledger.record([record("14 days", id="returns")] * 2)

    assert ledger.snapshot(1) == then
    assert [base64.b64decode(ledger.snapshot(n).root) for n in range(4)] == [
        naive_root(leaves(location)[:n]) for n in range(4)
    ]
    [known] = ledger.entries(case="returns", snapshot=then, last=1)
    assert known.data["case"]["answer"] == "30 days"
    with pytest.raises(LedgerError, match="not of this ledger"):
        ledger.entries(snapshot=Snapshot(2, then.root))
    with pytest.raises(InputError, match="no snapshot of 4"):
        ledger.snapshot(4)


def test_a_self_model_is_named_by_its_canonical_json():
    canonical = (
        b'{"checks":{"reference":"1"},"claimed":{},"measured":{},"memory":{"root":"r","size":0},'
        b'"models":{},"parent":null,"policy":{"admit_at":1}}'
    )
    assert MODEL.id == hashlib.sha256(canonical).hexdigest()


def test_calibration_error_is_the_mean_gap():
    model = replace(MODEL, claimed={"a": 1.0, "b": 0.5, "unmeasured": 0.1}, measured={"a": 0.75, "b": 1.0})
    assert (model.calibration_error, MODEL.calibration_error) == (0.375, None)


def test_self_models_are_stored_and_read_back(ledger):
    ledger.record([record()])
    assert ledger.self_model() is None
    child = replace(MODEL, parent=MODEL.id, memory=ledger.snapshot(), models={"nli": "abc"}, claimed={"a": 1e16})
    ledger.append([MODEL.event(), child.event()])
    assert (ledger.self_model(), ledger.self_model().id) == (child, child.id)
    assert ledger.self_model(child.parent) == MODEL
    assert ledger.self_model("unknown") is None
    ledger.append([Event("self_model", {"other": "shape"})])
    with pytest.raises(LedgerError, match="entry 3: it is not a self-model"):
        ledger.self_model()


def test_a_cost_belongs_to_its_entry_but_stays_outside_it(ledger):
    [index] = ledger.record([record()])
    ledger.append([Cost(calls=2, tokens=310, seconds=1.5).event(parent=index)])
    [entry] = ledger.entries(kind="cost", parent=index)
    assert entry.data == {"calls": 2, "tokens": 310, "seconds": 1.5}
