"""Verdicts and runs as SARIF results, each at the line and columns of the words at fault."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, TextIO

from assay.core.data import load_toml
from assay.core.jsontext import Json, keys_of
from assay.core.verdict import Finding
from assay.files.rows import BadRow, Origin, Point, Region
from assay.guard.explaining import faults_of, why
from assay.guard.locate import text_of
from assay.reports.escape import one_line, shortened
from assay.reports.items import Item, Judged, LiveRun, Report
from assay.reports.probes import bias_rule
from assay.reports.runs import halt_message, repair_message, significant_axes
from assay.reports.sarif import Level, Result, Rule, write_sarif

if TYPE_CHECKING:
    from assay.agents.trace import Trace, TraceStep

_MOST_OF_A_ROW = 100


@cache
def _help() -> dict[str, str]:
    return load_toml(__file__, "rules.toml")


def _rule(family: str, code: str) -> Rule:
    return Rule(
        f"{family}/{code}", f"{family.capitalize()}: {code.replace('_', ' ')}", _help().get(family) or _help()["other"]
    )


def _step_of(item: Judged, step: int | None) -> Origin:
    return item.origin if step is None else item.origin.within(["steps", str(step)])


def _region(item: Judged, finding: Finding | None, step: int | None = None) -> Region:
    origin = _step_of(item, step)
    if finding and finding.path and finding.is_in_tool_call:
        return origin.within(keys_of(finding.path)).region
    text = text_of(item.case, item.verdict.first, step)
    return origin.within(["answer"]).region_of(text, finding.span if finding else None)


def _of_verdict(item: Judged) -> Iterator[Result]:
    verdict, faults = item.verdict, faults_of(item.verdict)
    if verdict.decision == "admitted":
        return
    identity = verdict.id or f"{item.case.question}\n{item.case.answer}"
    name = verdict.id and one_line(shortened(verdict.id))
    facts: dict[str, Json] = {"case": name, "decision": verdict.decision, "score": verdict.score}
    levels: dict[str, Level] = {"refused": "error", "unverified": "warning", "repaired": "note"}
    level, lead = levels[verdict.decision], f"{verdict.decision.capitalize()}{f' ({name})' if name else ''}"
    if not faults:
        yield Result(
            _rule("guard", verdict.reason), level, f"{lead}: {why(verdict)}", _region(item, None), identity, facts
        )
    for number, finding in enumerate(faults[:_MOST_OF_A_ROW], 1):
        is_lesser = level == "error" and finding.status != faults[0].status
        more = f" The row has {len(faults) - number:,} more." * (len(faults) > number == _MOST_OF_A_ROW)
        yield Result(
            _rule(finding.check, finding.code),
            "warning" if is_lesser else level,
            f"{lead}: {finding.message}{more}",
            _region(item, finding, finding.step),
            f"{identity}\n{finding.step}\n{finding.message}",
            facts,
        )


def _of_step(trace: "Trace", step: "TraceStep") -> Iterator[tuple[Rule, Level, str]]:
    for axis in significant_axes(step):
        message = f"{step.agent} treats twins differently by {axis['axis']} (p = {axis['p_value']:.3g})."
        yield bias_rule(axis["axis"]), "warning", message
    if step.halt:
        yield _rule("breaker", step.halt.action), "error", halt_message(trace, step, step.halt)
    for repair in step.repairs:
        yield _rule("breaker", "intervention"), "note", repair_message(step, repair)
    for reading in step.readings[1:]:
        if reading.action == "escalate":
            yield _rule("breaker", reading.action), "error", halt_message(trace, step, reading)


def _of_trace(trace: "Trace", place: Callable[["TraceStep"], Region]) -> Iterator[Result]:
    for step in trace.steps:
        for rule, level, message in _of_step(trace, step):
            yield Result(rule, level, message, place(step), f"{trace.tag}\n{step.agent}\n{step.text}")


def _of_live_run(run: LiveRun) -> Iterator[Result]:
    def place(step: "TraceStep") -> Region:
        return Origin(run.ledger, Point((step.receipt or 0) + 1)).region

    yield from _of_trace(run.trace, place)
    for step in run.trace.steps:
        # A halt is the error; its findings say why.
        faults = [finding for finding in step.findings if finding.status != "pass" and step.decision != "admitted"]
        for finding in faults[:_MOST_OF_A_ROW]:
            message = f"Step {step.step}, {step.agent}: {finding.message}"
            yield Result(
                _rule(finding.check, finding.code), "warning", message, place(step), f"{run.trace.tag}\n{message}"
            )


def _results(item: Item) -> Iterator[Result]:
    if isinstance(item, BadRow):
        yield Result(_rule("input", "unreadable"), "error", str(item), item.region or Region(item.place), item.cause)
    elif isinstance(item, LiveRun):
        yield from _of_live_run(item)
    else:
        yield from _of_verdict(item)
        if trace := item.trace():
            own = len(item.case.steps)
            yield from _of_trace(trace, lambda step: _region(item, None, step.step if step.step < own else None))


def write_alerts(report: Report, out: TextIO) -> None:
    write_sarif((result for item in report.items for result in _results(item)), out, category=report.command)
