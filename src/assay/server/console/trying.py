"""The box in which to try a check."""

import asyncio
import re
from typing import NamedTuple

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from assay.core.case import Case
from assay.core.errors import AssayError, InputError
from assay.core.jsontext import digest
from assay.core.verdict import Verdict
from assay.server.access import Role
from assay.server.console.request import Form, PageRequest, Visiting, only
from assay.server.console.templating import url
from assay.server.errors import HttpError

router = APIRouter(dependencies=[only(Role.CALL)])

_RESULTS_KEPT = 32
_BETWEEN_SOURCES = re.compile(r"^[ \t]*---+[ \t]*$", re.M)
_EXAMPLE = {
    "question": "How long do I have to return a jacket?",
    "answer": "You have 90 days to return it. Refunds go to the original payment method.",
    "sources": "Unused items can be returned within 30 days.\n---\nRefunds go to the original payment method.",
}


class _Tried(NamedTuple):
    cookie: str
    form: dict[str, str]
    verdict: asyncio.Future[Verdict]


def _case(form: dict[str, str]) -> Case:
    typed = {name: form.get(name, "").strip() or None for name in ("question", "answer", "reference")}
    if typed["answer"] is None:
        raise InputError("there is no answer to check: type or paste what the model said")
    sources = [text for part in _BETWEEN_SOURCES.split(form.get("sources", "")) if (text := part.strip())]
    return Case(**typed, sources=sources or None, tags=["via=console"])


def _tried(visit: PageRequest) -> dict[str, _Tried]:
    tried: dict[str, _Tried] = visit.request.app.state.tried
    return tried


def _is_erased(visit: PageRequest, verdict: Verdict) -> bool:
    return verdict.receipt is not None and visit.ledger.entry(verdict.receipt).erased_by is not None


@router.get("/try")
def box(visit: Visiting, example: bool = False, result: str = "") -> Response:
    tried = _tried(visit).get(result)
    if tried and tried.cookie == visit.cookie and tried.verdict.done() and not tried.verdict.exception():
        if not _is_erased(visit, verdict := tried.verdict.result()):
            return visit.page("try.html", form=tried.form, case=_case(tried.form), verdict=verdict)
        _tried(visit).pop(result, None)
    if result:
        return visit.page("try.html", 404, form={}, fault="That result is no longer kept on this page.")
    return visit.page("try.html", form=_EXAMPLE if example else {})


@router.post("/try")
async def check(visit: Visiting, _form: Form) -> Response:
    """The result has an address of its own, and a form that is sent twice is checked once."""
    form = visit.unsaved
    tried, name = _tried(visit), digest([visit.token, form])[:32]
    try:
        if name not in tried:
            tried[name] = _Tried(visit.cookie, form, asyncio.ensure_future(visit.service.check(_case(form))))
        verdict = tried[name].verdict
        for oldest in list(tried)[:-_RESULTS_KEPT]:
            tried.pop(oldest, None)
        await asyncio.shield(verdict)
    except (AssayError, HttpError) as error:  # the form comes back, so that nothing typed is lost
        tried.pop(name, None)
        status = error.status if isinstance(error, HttpError) else 400 if isinstance(error, InputError) else 503
        return await run_in_threadpool(visit.page, "try.html", status, form=form, fault=str(error))
    return visit.redirect(url("try", result=name))
