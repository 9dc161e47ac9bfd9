"""One entry, and its receipt."""

from fastapi import APIRouter, Response

from assay.audit.labels import label_of
from assay.core.errors import InputError
from assay.core.jsontext import dumps
from assay.core.limits import MAX_STEPS
from assay.ledger import Entry, Ledger
from assay.ledger.browsing import SEARCHED_AT_ONCE, Browser
from assay.ledger.events import STEP
from assay.ledger.search import Query
from assay.reports.entries import items_of
from assay.reports.items import LiveRun
from assay.server.access import Role
from assay.server.console.shown import shown
from assay.server.console.visit import Visiting, only
from assay.server.errors import HttpError

router = APIRouter(dependencies=[only(Role.READ)])

_CHILDREN = 10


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
    one = shown(ledger, _found(ledger, index))
    children = Browser(ledger).page(Query(parent=index), limit=_CHILDREN)
    return visit.page(
        "entry.html",
        one=one,
        label=label_of(ledger, index),
        children=[shown(ledger, child) for child in children.entries],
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
    spoilt = [shown(ledger, entry) for entry in page.entries if entry.fault]
    return visit.page("live_run.html", tag=tag, traces=traces, spoilt=spoilt)


@router.get("/entries/{index}/receipt")
def receipt(visit: Visiting, index: int) -> Response:
    proof = visit.ledger.receipt(_found(visit.ledger, index).index)
    headers = {"content-disposition": f'attachment; filename="receipt-{index}.json"'}
    return Response(dumps(proof, indent=2) + "\n", headers=headers, media_type="application/json")
