"""A ledger's entries as the items of a report."""

from collections.abc import Iterable, Iterator

from pydantic import ValidationError

from assay.agents.trace import RESET, Trace
from assay.core.case import Case
from assay.core.errors import InputError
from assay.core.verdict import Verdict
from assay.files.rows import BadRow, Origin, Point
from assay.ledger import Entry, Ledger
from assay.ledger.erasure import erased_run_tag
from assay.ledger.events import REDACTION, STEP, VERDICT
from assay.reports.items import Item, Judged, LiveRun
from assay.settings import BreakerSettings


def _of_runs(log: Ledger, entries: Iterable[Entry]) -> Iterator[Entry]:
    """Each step comes after the verdict that holds its sources, and the redactions of each run's steps come last."""
    runs: dict[str, None] = {}
    for entry in entries:
        if entry.kind in (STEP, RESET) and not entry.fault:
            if entry.parent is not None and not (parent := log.entry(entry.parent)).fault:
                yield parent
            yield entry
            runs[str((entry.data or {}).get("run"))] = None
    for run in runs:
        yield from (entry for entry in log.entries(kind=REDACTION, tags=[erased_run_tag(run)]) if not entry.fault)


def _texts(trace: Trace) -> Iterator[str | None]:
    for step in trace.steps:
        rewrites = (rewrite for repair in step.repairs for rewrite in repair.rewrites)
        yield from (said.text for said in (step, step.released, *step.rollbacks, *rewrites) if said)


def _item(entry: Entry, name: str) -> Item:
    origin, place = Origin(name, Point(entry.index + 1)), f"entry {entry.index}"
    if entry.data is None:
        return BadRow(place, f"tampered with: {entry.fault}", origin.region)
    try:
        verdict = Verdict.model_validate(entry.data["verdict"] | {"receipt": entry.index})
        breaker = BreakerSettings.model_validate(entry.data["policy"].get("breaker", {}))
        return Judged(Case(**entry.data["case"]), verdict, origin, place, breaker)
    except (ValidationError, InputError, KeyError):
        return BadRow(place, "a later version of Assay wrote it; --format json shows its fields", origin.region)


def items_of(log: Ledger, entries: Iterable[Entry], again: Iterable[Entry], name: str) -> Iterator[Item]:
    """The live runs among the entries, then, from a second pass, the verdicts that are no part of one.

    Entry N counts as line N + 1 of the file `name`.
    """
    traces = Trace.of_entries(_of_runs(log, entries))
    yield from (LiveRun(trace, name) for trace in traces)
    drawn = {(trace.tag, text) for trace in traces for text in _texts(trace) if text is not None}
    steps = {step.receipt for trace in traces for step in trace.steps} - {None}
    for entry in again:
        if entry.fault or (entry.kind == VERDICT and entry.data and entry.parent not in steps):
            item = _item(entry, name)
            if not (isinstance(item, Judged) and any((tag, item.case.answer) in drawn for tag in entry.tags)):
                yield item
