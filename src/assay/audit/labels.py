"""People's labels on recorded answers. A label is an event under its verdict, so it is erased with it."""

from collections.abc import Iterator

from assay.core.errors import InputError
from assay.core.jsontext import Json
from assay.ledger import Entry, Event, Ledger
from assay.ledger.browsing import Browser, childless
from assay.ledger.events import VERDICT, intact_data
from assay.ledger.search import NOT_AN_ATTEMPT, Condition, Query

REVIEW = "review"
LABELS = ("right", "wrong")

_VERSION = 1
_NOT_ERASED: Condition = ("e.erased_by IS NULL",)


def record_label(ledger: Ledger, receipt: int, label: str) -> None:
    """Say whether the answer, as the model gave it, is right. The newest label on a verdict is the one that counts."""
    if label not in LABELS:
        raise InputError(f"a label is `right` or `wrong`, not {label[:40]!r}")
    entry = ledger.entry(receipt)
    if entry.kind != VERDICT or entry.data is None:
        state = "was tampered with" if entry.fault else "was erased" if entry.data is None else "is not a verdict"
        raise InputError(f"entry {receipt} {state}, so it takes no label")
    if label_of(ledger, receipt) != label:
        ledger.append([Event(REVIEW, {"version": _VERSION, "label": label}, parent=receipt)])


def label_of(ledger: Ledger, receipt: int) -> str | None:
    labels = [entry.data.get("label") for entry in ledger.entries(kind=REVIEW, parent=receipt) if entry.data]
    return labels[-1] if labels else None


def next_to_review(ledger: Ledger, *, decision: str | None = None, before: int | None = None) -> Entry | None:
    """The newest verdict with no label."""
    query = Query(
        [("decision", decision)] if decision else [], VERDICT, also=[_NOT_ERASED, NOT_AN_ATTEMPT, childless(REVIEW)]
    )
    while True:
        page = Browser(ledger).page(query, limit=1, before=before)
        if page.entries or (before := page.before) is None:
            return next(iter(page.entries), None)


def labelled_rows(ledger: Ledger) -> Iterator[dict[str, Json]]:
    """Each labelled case in the ledger's order, as `assay calibrate --label label` reads it."""
    reviews = ((entry.parent, intact_data(entry)) for entry in ledger.entries(kind=REVIEW))
    labels = {parent: data.get("label") for parent, data in reviews if parent is not None and data}
    for receipt in sorted(labels):
        entry = ledger.entry(receipt)
        if labels[receipt] in LABELS and entry.kind == VERDICT and (data := intact_data(entry)):
            # The case's other columns stay inside `extra`, where none can be taken for a field or for the label.
            group = {name: value for name, value in data["case"].get("extra", {}).items() if name.lower() == "group"}
            yield {"receipt": receipt, "label": labels[receipt], **data["case"], **group}
