"""The witness's events: how its answer, the model's and the one that the ledger already holds stand to each other."""

from collections.abc import Sequence

from assay.core.record import ComputedAnswer, Record
from assay.ledger import search, tree
from assay.ledger.database import Transaction
from assay.ledger.events import Event
from assay.ledger.leaves import Sealed, seal
from assay.ledger.memory import Cost
from assay.ledger.rows import Reader

WITNESS = "providence_canonical_witness"
DIVERGENCES = frozenset({"CACHE-DRIFT", "LLM-DIVERGED", "KERNEL-LLM-DIVERGED"})


def agreement_label(computed: ComputedAnswer, held: str | None) -> str:
    if held is not None and held != computed.answer:
        return "CACHE-DRIFT"
    if computed.agrees is None:
        return "KERNEL-ONLY"
    if held is not None:
        return "STRICT-WITNESSED" if computed.agrees else "LLM-DIVERGED"
    return "KERNEL-LLM-AGREE" if computed.agrees else "KERNEL-LLM-DIVERGED"


def _held_answer(transaction: Transaction, tag: str) -> str | None:
    """From the newest event on that question. An erased one has no tags, so it is forgotten."""
    query = search.Query([("tag", tag)], WITNESS)
    newest = search.find(transaction, query, range(tree.size(transaction)), 1, newest=True)
    entries = Reader(transaction).entries(newest) if newest else []
    return next((entry.data.get("canonical_answer_text") for entry in entries if entry.data), None)


def _events(transaction: Transaction, record: Record, computed: ComputedAnswer, parent: int) -> list[Event]:
    tag = f"canonical_question={computed.question_key}"
    held, spent = _held_answer(transaction, tag), record.verdict.cost or {}
    data = {
        "pi_star_ref": computed.form,
        "question_text": record.case.question,
        "agreement_label": agreement_label(computed, held),
        "canonical_answer_text": computed.answer,
        "llm_raw_text": computed.text,
        "llm_canonical_bytes": computed.said,
        "cache_status": "miss" if held is None else "hit" if held == computed.answer else "drift",
    }
    tokens = spent.get("input_tokens", 0) + spent.get("output_tokens", 0)
    cost = Cost(calls=spent.get("calls", 0), tokens=tokens, seconds=round(computed.seconds, 6))
    return [Event(WITNESS, data, parent=parent, tags=[tag]), cost.event(parent=parent)]


def append_verdicts(transaction: Transaction, records: Sequence[Record], sealed: Sequence[Sealed]) -> list[int]:
    """A verdict's events follow it at once, so no receipt number depends on how a batch was cut into commits."""
    receipts: list[int] = []
    for end, record in enumerate(records, 1):
        if record.events or end == len(records):
            receipts += tree.append(transaction, sealed[len(receipts) : end])
        for event in record.events:
            if isinstance(event, ComputedAnswer):
                events = _events(transaction, record, event, receipts[-1])
            else:
                events = [Event(event.kind, event.data, parent=receipts[-1], tags=list(event.tags))]
            tree.append(transaction, list(map(seal, events)))
    return receipts
