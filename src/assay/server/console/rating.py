"""The pages on which people label answers and vote on blind ballots.

A ballot's page is given the ballot and the rubric alone, neither of which names an arm.
"""

from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from assay.audit.labels import count_labelled, label_of, labelled_rows, next_to_review, record_label
from assay.core.errors import InputError
from assay.core.jsontext import dumps
from assay.server.access import Role
from assay.server.console.entries import Index, OneDecision
from assay.server.console.request import Form, PageRequest, Visiting, only
from assay.server.console.templating import url, view_of
from assay.server.errors import HttpError

if TYPE_CHECKING:
    from assay.compare.study import Study

review_router = APIRouter(dependencies=[only(Role.READ)])

ballot_router = APIRouter(dependencies=[only(Role.RATE)])


@review_router.get("/review")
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


@review_router.post("/review/{index}")
def label_in_queue(
    visit: Visiting, form: Form, index: int, decision: OneDecision = "", before: Index | None = None
) -> Response:
    if visit.is_double_click:
        return visit.redirect(url("review", decision=decision, before=before, double_click=1))
    _label(visit, index)
    return visit.redirect(url("review", decision=decision, before=index + 1 if "remove" in form else index))


@review_router.post("/entries/{index}/label")
def label_on_page(visit: Visiting, _form: Form, index: int) -> Response:
    _label(visit, index)
    return visit.redirect(url(f"entries/{index}"))


@review_router.get("/labels.jsonl")
def export(visit: Visiting) -> Response:
    # It is read twice, so that a fault in the ledger gives a page that says so, and not a file that is cut short.
    for _ in labelled_rows(visit.ledger):
        pass
    lines = (dumps(row) + "\n" for row in labelled_rows(visit.ledger))
    headers = {"content-disposition": 'attachment; filename="labels.jsonl"'}
    return StreamingResponse(lines, headers=headers, media_type="application/jsonl")


def _rater(visit: PageRequest, typed: str) -> str:
    """A person's own key says who they are, and no one else may vote under that name."""
    typed = " ".join(typed.split())
    if own := visit.roles[Role.RATE]:
        return own
    if typed.casefold() in map(str.casefold, visit.service.keys.names(Role.RATE)):
        raise InputError(f"{typed} has a key of their own; sign in with it, or give another name")
    return typed


@ballot_router.get("/ballots")
def ballot(visit: Visiting, rater: Annotated[str, Query(max_length=80)] = "", number: int | None = None) -> Response:
    study: Study | None = visit.request.app.state.study
    rater, shown, vote = _rater(visit, rater), None, None
    if study and rater:
        shown, vote = (study.next_ballot(rater), None) if number is None else study.ballot(rater, number)
    total = len(study.key.pairs) if study else 0
    return visit.page("ballots.html", rubric=study and study.rubric, rater=rater, ballot=shown, vote=vote, total=total)


def _trust(form: dict[str, str], name: str) -> int | None:
    try:
        return int(form[name]) if name in form else None
    except ValueError:
        raise InputError(f"`{name}` must be a whole number") from None


@ballot_router.post("/ballots")
def vote(visit: Visiting, form: Form, rater: str) -> Response:
    study: Study | None = visit.request.app.state.study
    if study is None:
        raise HttpError(404, "no_study", "No study is open on this server.")
    rater, ballot, comment = _rater(visit, rater), form.get("ballot", ""), form.get("comment", "")
    if "pass" in form:
        if not visit.is_double_click:
            study.vote(rater, ballot, preference=None, comment=comment)
    else:
        trust = {name: _trust(form, name) for name in ("trust_a", "trust_b")}
        study.vote(rater, ballot, preference=form.get("preference", ""), comment=comment, **trust)
    return visit.redirect(url("ballots", rater=rater))
