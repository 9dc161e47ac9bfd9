import json
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from assay import Guard
from assay.audit.labels import harvest
from assay.audit.replay import replay, replayers
from assay.checks.witness import numbers
from assay.cli.main import app

KIND = "providence_canonical_witness"


@pytest.fixture
def guard():
    with Guard(ledger="log.db") as made:
        yield made


def ask(guard, question, answer):
    verdict = guard.check({"question": question, "answer": answer})
    [event] = guard.ledger.entries(kind=KIND, parent=verdict.receipt)
    return verdict, event.data


def test_five_labels_and_the_verdict_owes_nothing_to_them(guard):
    rounds = [
        ("What is 17 * 23?", "391", "admitted", "KERNEL-LLM-AGREE", "miss"),
        ("Calculate 17 times 23.", "391", "admitted", "STRICT-WITNESSED", "hit"),
        ("17 × 23 = ?", "381", "refused", "LLM-DIVERGED", "hit"),
        ("What is 17 * 23?", "17 * 23", "unverified", "KERNEL-ONLY", "hit"),
        ("What is 17 + 23?", "41", "refused", "KERNEL-LLM-DIVERGED", "miss"),
    ]
    for question, answer, *wanted in rounds:
        verdict, event = ask(guard, question, answer)
        assert [verdict.decision, event["agreement_label"], event["cache_status"]] == wanted
    assert event == {
        "pi_star_ref": "arithmetic@v1",
        "question_text": "What is 17 + 23?",
        "agreement_label": "KERNEL-LLM-DIVERGED",
        "canonical_answer_text": "40",
        "llm_raw_text": "41",
        "llm_canonical_bytes": "41",
        "cache_status": "miss",
    }
    [cost] = guard.ledger.entries(kind="cost", parent=verdict.receipt)
    assert (cost.data["calls"], cost.data["tokens"]) == (0, 0)
    assert cost.data["seconds"] > 0
    assert [row["receipt"] for row in harvest(guard.ledger)] == [6, 12]


def test_a_kernel_that_once_answered_otherwise_is_drift(guard, monkeypatch):
    with monkeypatch.context() as patch:
        evaluate = numbers.evaluate
        patch.setattr(numbers, "evaluate", lambda node: replace(evaluate(node), real=evaluate(node).real + 1))
        ask(guard, "What is 6 * 7?", "43")
    verdict, event = ask(guard, "What is 6 * 7?", "42")
    assert (verdict.decision, event["agreement_label"]) == ("admitted", "CACHE-DRIFT")
    assert [(row["agreement_label"], row["expected"]["decision"]) for row in harvest(guard.ledger)] == [
        ("CACHE-DRIFT", "admitted")
    ]


def test_a_repaired_answer_is_recorded_and_harvested_as_the_model_gave_it(guard):
    verdict = guard.ask(lambda prompt: "It is 43.", "What is 6 * 7?")
    [row] = harvest(guard.ledger)
    [cost] = guard.ledger.entries(kind="cost")
    assert (verdict.decision, row["case"]["answer"], row["expected"]["decision"]) == (
        "repaired",
        "It is 43.",
        "refused",
    )
    assert cost.data["calls"] == 1


def test_redaction_erases_the_events_and_the_rest_replays(guard):
    erased, _ = ask(guard, "What is 4242 * 1717?", "987654321")
    ask(guard, "Differentiate x^3.", "3x")
    assert guard.ledger.redact(erased.receipt, why="asked for") == [0, 1, 2]
    assert [row["case"]["answer"] for row in harvest(guard.ledger, refused=True)] == ["3x"]
    statuses = [one.status for one in replay(guard.ledger, guard.ledger.entries(), replayers())]
    assert statuses == ["erased"] * 3 + ["same"] + ["skipped"] * 3
    assert guard.ledger.verify()
    assert not any(b"987654321" in path.read_bytes() for path in Path().glob("log.db*"))
    assert ask(guard, "What is 4242 * 1717?", "7283514")[1]["cache_status"] == "miss"


def test_workers_change_no_byte_of_a_verdict_and_no_label():
    cases = [{"question": f"What is {n % 7} + 30?", "answer": "33"} for n in range(20)]
    cases += [{"answer": "Hello."}, {"question": "Differentiate x^2.", "answer": "2x"}]
    results = []
    for workers in (1, 2):
        with Guard(ledger=f"{workers}.db") as guard:
            verdicts = [verdict.to_json() for verdict in guard.check_many(cases, workers=workers)]
            results.append((verdicts, [entry.data for entry in guard.ledger.entries(kind=KIND)]))
    assert results[0] == results[1]
    assert json.loads(results[0][0][-1])["decision"] == "admitted"


def test_harvest_writes_the_same_bytes_twice_and_other_refusals_on_request(guard):
    guard.check({"answer": "1914", "reference": "1918", "id": "c1", "customer": "Ann"})
    ask(guard, "What is 6 * 7?", "43")

    def run(*options):
        result = CliRunner().invoke(app, ["ledger", "harvest", "--ledger", "log.db", "--out", "f.jsonl", *options])
        assert result.exit_code == 0
        return Path("f.jsonl").read_bytes()

    assert run() == run()
    assert [json.loads(line)["canonical_answer_text"] for line in run().splitlines()] == ["42"]
    rows = [json.loads(line) for line in run("--refused").splitlines()]
    assert [(row["schema"], row["domain"]) for row in rows] == [
        ("falsification-live-v1", "reference"),
        ("falsification-live-v1", "witness"),
    ]
    assert rows[0]["case"] == {"answer": "1914", "reference": "1918"}
    assert [Guard().check(row["case"]).decision for row in rows] == ["refused", "refused"]
