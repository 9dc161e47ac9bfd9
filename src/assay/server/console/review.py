"""The queue of answers for a person to label, and the file of labels."""

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from assay.audit.labels import REVIEW, label_of, labelled_rows, next_to_review, record_label
from assay.core.jsontext import dumps
from assay.ledger.browsing import Browser
from assay.server.access import Role
from assay.server.console.listing import Index, OneDecision
from assay.server.console.shown import shown
from assay.server.console.templating import url
from assay.server.console.visit import Form, Visiting, only

router = APIRouter(dependencies=[only(Role.READ)])


@router.get("/review")
def queue(visit: Visiting, decision: OneDecision = "", before: Index | None = None) -> Response:
    ledger = visit.ledger
    entry = next_to_review(ledger, decision=decision, before=before)
    return visit.page(
        "review.html",
        one=entry and shown(ledger, entry),
        decision=decision,
        before=before,
        last_label=None if before is None else label_of(ledger, before),
        labelled=Browser(ledger).parents(REVIEW),
    )


@router.post("/review/{index}")
def label_in_queue(visit: Visiting, form: Form, index: int, decision: OneDecision = "") -> Response:
    record_label(visit.ledger, index, form.get("label", ""))
    return visit.redirect(url("review", decision=decision, before=index))


@router.post("/entries/{index}/label")
def label_on_page(visit: Visiting, form: Form, index: int) -> Response:
    record_label(visit.ledger, index, form.get("label", ""))
    return visit.redirect(url(f"entries/{index}"))


@router.get("/labels.jsonl")
def export(visit: Visiting) -> Response:
    # It is read twice, so that a fault in the ledger gives a page that says so, and not a file that is cut short.
    for _ in labelled_rows(visit.ledger):
        pass
    lines = (dumps(row) + "\n" for row in labelled_rows(visit.ledger))
    headers = {"content-disposition": 'attachment; filename="labels.jsonl"'}
    return StreamingResponse(lines, headers=headers, media_type="application/jsonl")
