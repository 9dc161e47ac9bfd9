"""The queue of answers for a person to label, and the file of labels."""

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from assay.audit.labels import count_labelled, label_of, labelled_rows, next_to_review, record_label
from assay.core.jsontext import dumps
from assay.server.access import Role
from assay.server.console.entries import Index, OneDecision
from assay.server.console.request import Form, PageRequest, Visiting, only
from assay.server.console.templating import url, view_of

router = APIRouter(dependencies=[only(Role.READ)])


@router.get("/review")
def queue(
    visit: Visiting, decision: OneDecision = "", before: Index | None = None, double_click: bool = False
) -> Response:
    ledger = visit.ledger
    entry = next_to_review(ledger, decision=decision, before=before)
    return visit.page(
        "review.html",
        one=entry and view_of(ledger, entry),
        decision=decision,
        before=before,
        last_label=None if before is None else label_of(ledger, before),
        labelled=count_labelled(ledger),
        double_click=double_click,
    )


def _label(visit: PageRequest, index: int) -> None:
    label = None if "remove" in visit.fields else visit.fields.get("label", "")
    record_label(visit.ledger, index, label, by=visit.roles[Role.READ] or None)


@router.post("/review/{index}")
def label_in_queue(
    visit: Visiting, form: Form, index: int, decision: OneDecision = "", before: Index | None = None
) -> Response:
    if visit.is_double_click:
        return visit.redirect(url("review", decision=decision, before=before, double_click=1))
    _label(visit, index)
    return visit.redirect(url("review", decision=decision, before=index + 1 if "remove" in form else index))


@router.post("/entries/{index}/label")
def label_on_page(visit: Visiting, _form: Form, index: int) -> Response:
    _label(visit, index)
    return visit.redirect(url(f"entries/{index}"))


@router.get("/labels.jsonl")
def export(visit: Visiting) -> Response:
    # It is read twice, so that a fault in the ledger gives a page that says so, and not a file that is cut short.
    for _ in labelled_rows(visit.ledger):
        pass
    lines = (dumps(row) + "\n" for row in labelled_rows(visit.ledger))
    headers = {"content-disposition": 'attachment; filename="labels.jsonl"'}
    return StreamingResponse(lines, headers=headers, media_type="application/jsonl")
