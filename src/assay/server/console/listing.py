"""The searchable list of entries."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, get_args

import fastapi
from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from assay.core.errors import InputError
from assay.core.record import EVENT_KIND
from assay.core.verdict import Decision
from assay.ledger.browsing import Browser, words_of
from assay.ledger.events import VERDICT
from assay.ledger.search import Query
from assay.server.access import Role
from assay.server.console.shown import shown
from assay.server.console.templating import url
from assay.server.console.visit import Visiting, only

router = APIRouter(dependencies=[only(Role.READ)])

ANY_KIND = "*"
_PAGE = 25
_MOST_WORDS = 20
_ENTRY_NUMBER = re.compile("#([0-9]{1,15})")

Index = Annotated[int, Field(ge=0, lt=2**53)]
OneDecision = Annotated[str, Field(pattern=f"^(|{'|'.join(get_args(Decision))})$")]
"""Empty for any."""


class Filters(BaseModel):
    q: str = ""
    decision: OneDecision = ""
    kind: str = Field(default="", pattern=f"^(|[{ANY_KIND}]|{EVENT_KIND.pattern})$")
    since: str = ""
    until: str = ""
    parent: Index | None = None
    before: Index | None = None


def _moment(text: str) -> datetime | None:
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        raise InputError(f"{text[:40]!r} is not a time; write it as 2026-03-01T09:30") from None


def _label_named(survey: Browser, text: str) -> tuple[str, str] | None:
    """Ids and tags have an index, so they are found at once however old they are."""
    labels = (("case", text), ("tag", text))
    return next((label for label in labels if survey.page(Query([label]), limit=1).entries), None)


@router.get("/entries")
def entries(visit: Visiting, filters: Annotated[Filters, fastapi.Query()]) -> Response:
    if number := _ENTRY_NUMBER.fullmatch(text := filters.q.strip()):
        return visit.redirect(url(f"entries/{number[1]}"))
    survey = Browser(visit.ledger)
    kinds = survey.kinds()
    kind = filters.kind or (VERDICT if VERDICT in kinds else ANY_KIND)
    query = Query(
        [("decision", filters.decision)] if filters.decision else [],
        None if kind == ANY_KIND else kind,
        filters.parent,
        _moment(filters.since),
        _moment(filters.until),
    )
    if label := _label_named(survey, text) if text else None:
        query = replace(query, labels=[label, *query.labels])
    if len(words := [] if label else words_of(text)) > _MOST_WORDS:
        raise InputError(f"a search takes up to {_MOST_WORDS} words; put a longer passage in quotation marks")
    page = survey.page(query, limit=_PAGE, before=filters.before, words=words)
    return visit.page(
        "entries.html",
        filters=filters,
        given=filters.model_dump(exclude={"before"}, exclude_defaults=True),
        kind=kind,
        kinds=kinds,
        label=label,
        rows=[shown(visit.ledger, entry) for entry in page.entries],
        before=page.before,
        is_cut_short=page.before is not None and len(page.entries) < _PAGE,
    )
