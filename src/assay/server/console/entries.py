"""The searchable list of entries, and each entry with its run and its receipt."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, get_args

import fastapi
from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from assay.audit.labels import label_of
from assay.core.errors import InputError
from assay.core.jsontext import dumps
from assay.core.limits import MAX_STEPS
from assay.core.verdict import EVENT_KIND, Decision
from assay.ledger import Entry, Ledger
from assay.ledger.browsing import SEARCHED_AT_ONCE, Browser, Page, words_of
from assay.ledger.events import STEP, VERDICT
from assay.ledger.search import NOT_AN_ATTEMPT, Query
from assay.reports.entries import items_of
from assay.reports.items import LiveRun
from assay.server.access import Role
from assay.server.console.request import Visiting, only
from assay.server.console.templating import url, view_of
from assay.server.errors import HttpError

router = APIRouter(dependencies=[only(Role.READ)])

ANY_KIND = "*"
_PAGE = 25
_CHILDREN = 10
_MOST_WORDS = 20
_ENTRY_NUMBER = re.compile("#([0-9]{1,15})")

Index = Annotated[int, Field(ge=0, lt=2**53)]
OneDecision = Annotated[str, Field(pattern=f"^(|{'|'.join(get_args(Decision))})$")]
"""Empty for any."""


class Filters(BaseModel):
    q: str = ""
    tag: str = ""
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


def _labelled(browser: Browser, text: str) -> list[tuple[str, str]]:
    """The id or the tag that the text is, if an entry has it."""
    return [label for label in (("case", text), ("tag", text)) if browser.page(Query([label]), limit=1).entries]


def _search(browser: Browser, query: Query, text: str, before: int | None) -> Page:
    """Ids and tags have an index, so they are found however old they are. `name=value` is only a tag, if it is one."""
    named = [replace(query, labels=[label, *query.labels]) for label in (_labelled(browser, text) if text else ())]
    if len(named) == 1 and "=" in text:
        return browser.page(named[0], limit=_PAGE, before=before)
    if len(words := words_of(text)) > _MOST_WORDS:
        raise InputError(f"a search takes up to {_MOST_WORDS} words; put a longer passage in quotation marks")
    page = browser.page(query, limit=_PAGE, before=before, words=words)
    if named and page.before is not None and (room := _PAGE - len(page.entries)):
        return replace(page, entries=page.entries + browser.page(named[0], limit=room, before=page.before).entries)
    return page


@router.get("/entries")
def entries(visit: Visiting, filters: Annotated[Filters, fastapi.Query()]) -> Response:
    if number := _ENTRY_NUMBER.fullmatch(text := filters.q.strip()):
        return visit.redirect(url(f"entries/{number[1]}"))
    browser = Browser(visit.ledger)
    kinds = browser.kinds()
    kind = filters.kind or (VERDICT if VERDICT in kinds else ANY_KIND)
    query = Query(
        [label for label in (("tag", filters.tag), ("decision", filters.decision)) if label[1]],
        None if kind == ANY_KIND else kind,
        filters.parent,
        _moment(filters.since),
        _moment(filters.until),
        # A search shows attempts too, since a text may be in one alone.
        [NOT_AN_ATTEMPT] if kind == VERDICT and filters.parent is None and not text else [],
    )
    page = _search(browser, query, text, filters.before)
    return visit.page(
        "entries.html",
        filters=filters,
        given=filters.model_dump(exclude={"before"}, exclude_defaults=True),
        kind=kind,
        kinds=kinds,
        rows=[view_of(visit.ledger, entry) for entry in page.entries],
        before=page.before,
        is_cut_short=page.before is not None and len(page.entries) < _PAGE,
    )


def _found(ledger: Ledger, index: int) -> Entry:
    try:
        return ledger.entry(index)
    except InputError as error:
        raise HttpError(404, "no_entry", str(error)) from None


def _step_of(ledger: Ledger, entry: Entry) -> Entry | None:
    """The step of a live run that an entry is, or is the verdict on."""
    steps = [entry] if entry.kind == STEP else ledger.entries(kind=STEP, parent=entry.index)
    return next((step for step in steps if step.data and {"run", "tag"} <= step.data.keys()), None)


@router.get("/entries/{index}")
def entry(visit: Visiting, index: int) -> Response:
    ledger = visit.ledger
    one = view_of(ledger, _found(ledger, index))
    children = Browser(ledger).page(Query(parent=index), limit=_CHILDREN)
    return visit.page(
        "entry.html",
        one=one,
        label=label_of(ledger, index),
        children=[view_of(ledger, child) for child in children.entries],
        has_more=children.before is not None,
        step=_step_of(ledger, one.entry),
    )


@router.get("/entries/{index}/run")
def run(visit: Visiting, index: int) -> Response:
    ledger = visit.ledger
    if (step := _step_of(ledger, _found(ledger, index))) is None or step.data is None:
        raise HttpError(404, "no_run", f"Entry {index} is no step of a run.")
    # Many runs may share a tag, so this one's id is looked for on both sides of the step.
    tag, name, before = step.data["tag"], step.data["run"], index + SEARCHED_AT_ONCE // 2
    page = Browser(ledger).page(Query([("tag", tag)]), limit=2 * MAX_STEPS, before=before, words=[name])
    own = [entry for entry in reversed(page.entries) if entry.data and entry.data.get("run") == name]
    traces = [item.trace for item in items_of(ledger, own, (), "") if isinstance(item, LiveRun)]
    spoilt = [view_of(ledger, entry) for entry in page.entries if entry.fault]
    return visit.page("live_run.html", tag=tag, traces=traces, spoilt=spoilt)


@router.get("/entries/{index}/receipt")
def receipt(visit: Visiting, index: int) -> Response:
    proof = visit.ledger.receipt(_found(visit.ledger, index).index)
    headers = {"content-disposition": f'attachment; filename="receipt-{index}.json"'}
    return Response(dumps(proof, indent=2) + "\n", headers=headers, media_type="application/json")
