"""Blind ballots. A page is given the ballot and the rubric alone, neither of which names an arm."""

from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Query, Response

from assay.core.errors import InputError
from assay.server.access import Role
from assay.server.console.request import Form, PageRequest, Visiting, only
from assay.server.console.templating import url
from assay.server.errors import HttpError

if TYPE_CHECKING:
    from assay.compare.study import Study

router = APIRouter(dependencies=[only(Role.RATE)])


def _rater(visit: PageRequest, typed: str) -> str:
    """A person's own key says who they are, and no one else may vote under that name."""
    typed = " ".join(typed.split())
    if own := visit.roles[Role.RATE]:
        return own
    if typed.casefold() in map(str.casefold, visit.service.keys.names(Role.RATE)):
        raise InputError(f"{typed} has a key of their own; sign in with it, or give another name")
    return typed


@router.get("/ballots")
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


@router.post("/ballots")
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
