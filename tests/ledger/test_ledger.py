import base64
import copy
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pytest

from assay import Case, InputError, LedgerError
from assay.ledger import Event, Ledger, verify_receipt
from tests.ledger.support import leaves, naive_root, record, sql


def _found(ledger, **filters):
    return [entry.index for entry in ledger.entries(**filters)]


def test_batches_are_numbered_from_zero_and_make_the_naive_tree(ledger, location):
    numbers = [n for size in (1, 2, 0, 5, 70) for n in ledger.record([record()] * size)]
    assert numbers == list(range(78)) == _found(ledger)
    _, size, root, *_ = ledger.checkpoint().split("\n")
    assert (size, base64.b64decode(root)) == ("78", naive_root(leaves(location)))


def test_a_record_comes_back_whole(ledger):
    tools = [{"name": "refund", "parameters": {}}]
    steps = ["First.", {"answer": "Second.", "sources": ["Inner."], "tags": ["inner"]}]
    kept = record(id="a", sources=["Text.", {"z": 1, "a": [2]}], tools=tools, steps=steps, observations={"k": [0.25]})
    before = copy.deepcopy(kept)
    entry = ledger.entry(*ledger.record([kept]))
    assert kept == before
    assert Case(**entry.data["case"]) == kept.case
    assert list(entry.data["case"]["sources"][1]) == ["z", "a"]
    assert entry.data["verdict"] == kept.verdict.to_dict()
    assert [entry.data[name] for name in ("policy", "checks", "observations")] == [
        {"admit_at": 0.4},
        {"reference": "1"},
        {"k": [0.25]},
    ]
    assert (entry.kind, entry.tags) == ("verdict", ["inner"])


@pytest.mark.parametrize(
    "text", ["a\ud800b\udfff", "nul\x00", "'; DROP TABLE x; -- %s ?", "\u2028😀", "x" * 50_000], ids=range(5)
)
def test_awkward_text_is_recorded_whole_and_found(ledger, text):
    [index] = ledger.record([record(text, id=text, tags=[text], sources=[text, {text: 2**200}])])
    [proved] = verify_receipt(ledger.receipt(index), key=ledger.key()).entries
    assert proved == ledger.entry(index)
    assert proved.data["case"] == {"id": text, "answer": text, "sources": [text, {text: 2**200}], "tags": [text]}
    assert _found(ledger, case=text, tags=[text]) == [index]
    assert _found(ledger, kind=text) == []
    assert ledger.verify()


def test_what_json_cannot_hold_is_kept_as_its_text(ledger):
    [index] = ledger.append([Event("call", {"huge": 10**5000, "nan": float("nan"), "price": Decimal("1.10")})])
    assert ledger.entry(index).data == {"huge": "1" + "0" * 5000, "nan": "nan", "price": "1.10"}


def test_shared_values_are_stored_once(ledger, location):
    ledger.record([record(str(n), sources=["Long source."]) for n in range(3)])
    data = {"a/b": ["x", {"text": "Long source."}]}
    [index] = ledger.append([Event("call", data, shared=["/a~1b/1/text", "/a~1b"])])
    assert ledger.entry(index).data == data == {"a/b": ["x", {"text": "Long source."}]}
    stored = sql(location, "SELECT body FROM assay_parts UNION ALL SELECT content FROM assay_entries")
    assert [sum(text in body for (body,) in stored) for text in (b"Long source.", b"admit_at")] == [1, 1]


def test_filters(ledger):
    ledger.record(
        [
            record(id=f"r{n % 50}", decision=("admitted", "refused")[n % 2], check=f"c{n % 3}", tags={"run": n // 10})
            for n in range(100)
        ]
    )
    ledger.append([Event("call", {}, parent=4, tags=["run=0", "slow"])])
    assert _found(ledger, decision="refused") == list(range(1, 100, 2))
    assert _found(ledger, decision="refused", check="c0") == list(range(3, 100, 6))
    assert _found(ledger, case="r7") == [7, 57]
    assert _found(ledger, tags=["run=0"]) == [*range(10), 100]
    assert _found(ledger, tags=["run=0", "slow"]) == _found(ledger, kind="call") == _found(ledger, parent=4) == [100]
    assert _found(ledger, decision="admitted", last=40) == list(range(20, 100, 2))
    assert _found(ledger, last=10**30) == list(range(101))
    assert _found(ledger, tags=["r7"]) == _found(ledger, last=0) == []


def test_a_repaired_verdict_is_found_by_the_check_that_failed_first(ledger):
    first, mended = record(decision="refused", check="arithmetic"), record(decision="repaired", check="reference")
    ledger.record([replace(mended, verdict=mended.verdict.model_copy(update={"original": first.verdict}))])
    assert _found(ledger, check="arithmetic") == _found(ledger, check="reference") == [0]


def test_filters_by_time_in_any_zone(ledger):
    ledger.record([record()] * 2)
    between = datetime.now(UTC)
    ledger.record([record()])
    for moment in (between, between.astimezone(timezone(timedelta(hours=-7))), between.replace(tzinfo=None)):
        assert (_found(ledger, until=moment), _found(ledger, since=moment)) == ([0, 1], [2])
    assert _found(ledger, since=between + timedelta(days=1)) == []


@pytest.mark.parametrize(
    ("event", "message"),
    [
        (lambda: Event("Alice Smith", {}), "kind"),
        (lambda: Event("verdict", {}), "only the ledger"),
        (lambda: Event("redaction", {}), "only the ledger"),
        (lambda: Event("call", {}, parent=1), "parent"),
        (lambda: Event("call", {}, parent=-1), "parent"),
        (lambda: Event("call", {}, parent=0.0), "parent"),
        (lambda: Event("call", {}, tags="run"), "list of texts"),
        (lambda: Event("call", {}, shared=["/absent"]), "nothing to share"),
        (lambda: Event("call", ["a"]), "dict"),
    ],
)
def test_a_bad_event_fails_its_whole_batch(ledger, event, message):
    ledger.record([record()])
    with pytest.raises(InputError, match=message):
        ledger.append([Event("fine", {}), event()])
    assert ledger.record([record()]) == [1]


@pytest.mark.parametrize("index", [-1, 8, 10**30])
def test_an_entry_that_is_not_there(filled, index):
    for read in (filled.entry, filled.receipt, lambda index: filled.redact(index, why="Asked.")):
        with pytest.raises(InputError, match="the ledger has 8"):
            read(index)


def test_only_appending_makes_a_ledger(location, tmp_path):
    with Ledger(location) as ledger:
        calls = (ledger.entries, ledger.verify, ledger.key, ledger.checkpoint, lambda: ledger.redact(0, why="Asked."))
        for call in calls:
            with pytest.raises(LedgerError, match="there is no ledger"):
                call()
    assert list(tmp_path.iterdir()) == []


def test_one_may_append_while_reading(ledger):
    ledger.record([record()] * 40)
    for entry in ledger.entries():
        ledger.append([Event("seen", {}, parent=entry.index)])
    assert ledger.verify().size == 80
