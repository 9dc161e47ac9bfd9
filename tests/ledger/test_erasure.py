import hashlib
import json
import random
import sqlite3
from dataclasses import replace
from pathlib import Path

import pytest

from assay import InputError, LedgerError
from assay.ledger import Event, Ledger, database, verify_receipt
from assay.ledger.leaves import label_term
from tests.ledger.support import leaves, record, sql


def _files(folder):
    return b"".join(path.read_bytes() for path in Path(folder).iterdir())


def test_an_entry_goes_with_all_its_descendants_and_proofs_stay_valid(filled, location):
    filled.append([Event("cost", {"tokens": 9}, parent=5)])
    key, checkpoint, receipt, before = filled.key(), filled.checkpoint(), filled.receipt(3), leaves(location)

    assert filled.redact(3, why="Request 12") == [3, 5, 8]

    assert leaves(location)[:9] == before
    assert filled.verify(checkpoint=checkpoint).to_dict().items() >= {"ok": True, "erased": 4}.items()
    assert verify_receipt(receipt, key=key)
    assert {e.index: e.erased_by for e in filled.entries() if e.data is None} == {2: 7, 3: 9, 5: 9, 8: 9}
    assert (filled.entry(9).kind, filled.entry(9).data) == ("redaction", {"why": "Request 12"})
    assert [entry.index for entry in filled.entries(tags=["run=b"])] == [4]
    assert sql(location, "SELECT salt, content FROM assay_entries WHERE entry = 5") == [(None, None)]


def test_a_shared_source_goes_with_its_last_user(filled, location):
    def is_stored():
        return bool(sql(location, "SELECT 1 FROM assay_parts WHERE body = ?", b'"Common."'))

    filled.redact(0, why="Asked.")
    assert is_stored()
    assert filled.entry(1).data["case"]["sources"] == ["Common."]
    filled.redact(1, why="Asked.")
    assert not is_stored()
    [index] = filled.record([record(sources=["Common."])])
    assert filled.entry(index).data["case"]["sources"] == ["Common."]
    assert filled.verify()


def test_a_reason_can_itself_be_erased(filled):
    assert filled.redact(7, why="It named a person.") == [7]
    assert filled.verify()
    assert verify_receipt(filled.receipt(2), key=filled.key()).entries[0].erased_by == 7


def test_erasing_twice_logs_once(filled):
    assert filled.redact(2, why="Again.") == []
    assert filled.verify().size == 8


def test_an_erasure_needs_a_reason_and_is_not_undone_by_a_late_event(filled):
    with pytest.raises(InputError, match="needs a reason"):
        filled.redact(0, why=" ")
    with pytest.raises(LedgerError, match="was erased"):
        filled.append([Event("model_call", {"prompt": "Answer 2."}, parent=2)])


def test_equal_content_has_unequal_commitments(ledger, location):
    ledger.record([record(), record()])
    first, second = (leaf.split(b'"')[3] for leaf in leaves(location))
    assert len(first) == 64
    assert first != second


def test_no_byte_stays_in_sqlites_files_even_while_another_program_has_them_open():
    rng, traces = random.Random(1), []
    with Ledger("store/ledger.db") as ledger, Ledger("store/ledger.db") as other:
        for n in range(150):
            secret = f"secret-{n:03}-"
            text = secret * rng.choice([1, 20, 900])
            ledger.record([record(text, id=secret, tags=[secret], sources=[text + "source"])])
            if n % 15 == 7:
                [(salt,)] = sql("store/ledger.db", "SELECT salt FROM assay_entries WHERE entry = ?", n)
                digest = hashlib.sha256(f'"{text}source"'.encode()).digest()
                terms = [label_term("case", secret), label_term("tag", secret)]
                traces += [secret.encode(), salt, digest[:16], digest.hex().encode(), *terms]
        other.append([Event("call", {"prompt": "secret-007-"}, parent=7)])
        stored = _files("store")
        assert sum(trace in stored for trace in traces) > 50  # of 60: a page's end may split one

        for n in range(7, 150, 15):
            ledger.redact(n, why="Asked.")

        stored = _files("store")
        assert [trace for trace in traces if trace in stored] == []
        assert other.verify()


def test_a_reader_that_keeps_old_pages_alive_is_reported_and_a_second_try_finishes(monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.05)
    with Ledger("store/ledger.db") as ledger:
        ledger.record([record("Alice Smith")])
        reader = sqlite3.connect("store/ledger.db")
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM assay_entries").fetchall()
        with pytest.raises(LedgerError, match=r"old copies may remain.*redact it again"):
            ledger.redact(0, why="Asked.")
        reader.close()
        assert ledger.redact(0, why="Asked.") == []
        assert b"Alice" not in _files("store")


@pytest.mark.parametrize("named", [1, 2, 3, 4])
def test_any_part_of_a_step_takes_the_whole_step(ledger, named):
    ledger.record([record("Another step."), record("Wrong.", decision="refused")])
    ledger.record([replace(record("Wrong again."), parent=1), replace(record("Right."), parent=1)])
    ledger.append([Event("run_step", {"run": "r", "step": {"step": 7}}, parent=3), Event("note", {}, parent=1)])
    assert ledger.redact(named, why="Asked.") == [1, 2, 3, 4, 5]
    assert ledger.entry(6).data == {"why": "Asked.", "steps": {"r": [7]}}


def test_a_text_is_found_whole_however_it_is_spaced_and_wherever_it_is_kept(ledger):
    call = {"name": "pay", "arguments": {"card": 4111111111111111}}
    ledger.record(
        [
            record("Noted.", question="It is 4111 1111 1111 1111 12/29, for Ann O’Neil."),
            record("I charged 4111-1111-1111-1111."),
            record("Done.", sources=[{"card": "4111111111111111"}]),
            record(None, tool_calls=[call]),
            record("Annual order 41111111111111119."),
            record("卡号是4111111111111111吗"),
        ]
    )
    expected = {"4111 1111 1111 1111": [0, 1, 2, 3, 5], "ann": [0], "ANN o'neil": [0], "卡号": [5], "-": [], "411": []}
    assert {text: ledger.plan_erasure(text=text).entries for text in expected} == expected
    assert ledger.plan_erasure([0]).copies == [1, 2, 3, 5]


def test_a_text_is_found_in_json_that_a_text_holds(ledger):
    ledger.append([Event("proxy_turn", {"arguments": json.dumps({"to": "José", "note": "Dear\nAnn 😀"})})])
    assert [ledger.plan_erasure(text=text).entries for text in ("josé", "Dear Ann", "Ann 😀", "Bob")] == [[0]] * 3 + [
        []
    ]
