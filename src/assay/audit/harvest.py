"""Turning the errors in a ledger into fixtures."""

from collections.abc import Iterator
from heapq import merge
from itertools import groupby

from assay.core.jsontext import Json
from assay.ledger import Ledger
from assay.ledger.events import VERDICT, intact_data

SCHEMA = "falsification-live-v1"

_COMPUTED = "providence_canonical_witness"
_DIVERGENCES = ("CACHE-DRIFT", "LLM-DIVERGED", "KERNEL-LLM-DIVERGED")
_NOT_OF_THE_TASK = ("id", "tags", "extra")


def _divergences(ledger: Ledger) -> Iterator[tuple[int, dict[str, Json]]]:
    for entry in ledger.entries(kind=_COMPUTED):
        if (data := intact_data(entry)) and entry.parent is not None and data.get("agreement_label") in _DIVERGENCES:
            yield entry.parent, data


def _refusals(ledger: Ledger) -> Iterator[tuple[int, dict[str, Json]]]:
    """A repaired answer counts by what was first made of it, and a step's later attempts do not count."""
    for entry in ledger.entries(kind=VERDICT):
        if (data := intact_data(entry)) and entry.parent is None and _first(data["verdict"])["decision"] == "refused":
            yield entry.index, {}


def _first(verdict: dict[str, Json]) -> Json:
    return verdict.get("original") or verdict


def _fixture(receipt: int, record: dict[str, Json], event: dict[str, Json]) -> dict[str, Json]:
    verdict = _first(record["verdict"])
    failed = (finding["check"] for finding in verdict["findings"] if finding["status"] == "fail")
    return {
        "schema": SCHEMA,
        "id": f"live-{receipt}",
        "battery": "5F",
        "sub_battery": "falsification",
        "mode": "live",
        "carrier": "providence_record",
        "domain": "witness" if event else next(failed, "guard"),
        "pi_star_ref": event.get("pi_star_ref"),
        "modality_notes": "A case as the ledger recorded it.",
        "receipt": receipt,
        "agreement_label": event.get("agreement_label"),
        "case": {name: value for name, value in record["case"].items() if name not in _NOT_OF_THE_TASK},
        "canonical_answer_text": event.get("canonical_answer_text"),
        "expected": {"decision": verdict["decision"], "reason": verdict["reason"]},
    }


def harvest(ledger: Ledger, *, refused: bool = False) -> Iterator[dict[str, Json]]:
    """The witness's divergences in ledger order, and with `refused` every other refused case among them."""
    found = merge(_divergences(ledger), _refusals(ledger) if refused else (), key=lambda pair: pair[0])
    for receipt, same in groupby(found, key=lambda pair: pair[0]):
        entry = ledger.entry(receipt)
        if entry.kind == VERDICT and (record := intact_data(entry)):
            yield _fixture(receipt, record, next(same)[1])
