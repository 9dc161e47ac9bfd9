"""People's labels on recorded answers, and harvesting a ledger's errors as fixtures.

A label is an event under its verdict, so it is erased with it.
"""

from collections.abc import Iterator
from heapq import merge
from itertools import groupby
from typing import NamedTuple

from assay.core.errors import InputError
from assay.core.jsontext import Json
from assay.ledger import Entry, Event, Ledger
from assay.ledger.browsing import Browser, childless
from assay.ledger.events import VERDICT, intact_data
from assay.ledger.search import NOT_AN_ATTEMPT, Condition, Query

REVIEW, REVIEW_REMOVED = "review", "review_removed"
LABELS = ("right", "wrong")

_VERSION = 1
_NOT_ERASED: Condition = ("e.erased_by IS NULL",)

SCHEMA = "falsification-live-v1"

_COMPUTED = "providence_canonical_witness"
_DIVERGENCES = ("CACHE-DRIFT", "LLM-DIVERGED", "KERNEL-LLM-DIVERGED")
_NOT_OF_THE_TASK = ("id", "tags", "extra")


class Label(NamedTuple):
    value: str
    by: str | None
    """The name on the key that it was given with, if that has one."""


def record_label(ledger: Ledger, receipt: int, label: str | None, *, by: str | None = None) -> None:
    """Say whether the answer, as the model gave it, is right. The newest label counts, and None removes it."""
    if label is not None and label not in LABELS:
        raise InputError(f"a label is `right` or `wrong`, not {label[:40]!r}")
    entry = ledger.entry(receipt)
    if entry.kind != VERDICT or entry.data is None:
        state = "was tampered with" if entry.fault else "was erased" if entry.data is None else "is not a verdict"
        raise InputError(f"entry {receipt} {state}, so it takes no label")
    if label_of(ledger, receipt) != (label and Label(label, by)):
        data = {"version": _VERSION, "label": label, "by": by}
        given = {name: value for name, value in data.items() if value}
        ledger.append([Event(REVIEW if label else REVIEW_REMOVED, given, parent=receipt)])


def _labels(ledger: Ledger, parent: int | None = None) -> Iterator[tuple[Entry, Label | None]]:
    """Each label and each removal of one, oldest first."""
    kinds = (ledger.entries(kind=kind, parent=parent) for kind in (REVIEW, REVIEW_REMOVED))
    for entry in merge(*kinds, key=lambda entry: entry.index):
        if entry.kind == REVIEW_REMOVED or entry.fault:
            yield entry, None
        elif data := entry.data:
            yield entry, Label(data["label"], data.get("by")) if data.get("label") in LABELS else None


def label_of(ledger: Ledger, receipt: int) -> Label | None:
    return [None, *(label for _, label in _labels(ledger, receipt))][-1]


def count_labelled(ledger: Ledger) -> int:
    return Browser(ledger).parents(REVIEW, undone_by=REVIEW_REMOVED)


def next_to_review(ledger: Ledger, *, decision: str | None = None, before: int | None = None) -> Entry | None:
    """The newest verdict with no label."""
    query = Query(
        [("decision", decision)] if decision else [],
        VERDICT,
        also=[_NOT_ERASED, NOT_AN_ATTEMPT, childless(REVIEW, undone_by=REVIEW_REMOVED)],
    )
    while True:
        page = Browser(ledger).page(query, limit=1, before=before)
        if page.entries or (before := page.before) is None:
            return next(iter(page.entries), None)


def labelled_rows(ledger: Ledger) -> Iterator[dict[str, Json]]:
    """Each labelled case in the ledger's order, as `assay calibrate --label label` reads it."""
    labels = {}
    for entry, label in _labels(ledger):
        intact_data(entry)
        labels[entry.parent] = label
    for receipt, label in sorted((parent, label) for parent, label in labels.items() if parent is not None and label):
        entry = ledger.entry(receipt)
        if entry.kind == VERDICT and (data := intact_data(entry)):
            # The case's other columns stay inside `extra`, where none can be taken for a field or for the label.
            group = {name: value for name, value in data["case"].get("extra", {}).items() if name.lower() == "group"}
            named = {"labelled_by": label.by} if label.by else {}
            yield {"receipt": receipt, "label": label.value, **named, **data["case"], **group}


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
