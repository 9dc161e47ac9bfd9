"""SARIF 2.1.0 within the limits of GitHub's code scanning, each result at the line and columns of its fault."""

import gzip
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TextIO
from urllib.parse import quote

from assay.core.data import load_toml
from assay.core.errors import shortened
from assay.core.jsontext import Json, dumps, keys_of, ordered_digest
from assay.core.verdict import Finding
from assay.files.rows import BadRow, FileRegion, Origin, Point
from assay.guard.explaining import faults_of, text_of, why
from assay.reports.blocks import one_line
from assay.reports.items import Item, Judged, LiveRun, Report
from assay.reports.runs import halt_message, repair_message, significant_axes

if TYPE_CHECKING:
    from assay.agents.trace import Trace, TraceStep


Level = Literal["error", "warning", "note"]

BIAS_CAUTION = "A difference is not by itself a harm: read the answers, and judge whether the detail ought to matter."
MOST_RESULTS = 25_000
MOST_GZIPPED_BYTES = 10_000_000
_LONGEST_TEXT = 1_000
_LEVELS: tuple[Level, ...] = ("error", "warning", "note")
_MOST_OF_A_ROW = 100


@dataclass(frozen=True)
class SarifRule:
    id: str
    summary: str
    help: str
    """What a result under it means, and what to do about one."""


@dataclass(frozen=True)
class SarifResult:
    rule: SarifRule
    level: Level
    message: str
    region: FileRegion
    identity: str
    """Tells it from the rule's other results, and stays the same when its row moves to another line."""
    properties: dict[str, Json] = field(default_factory=dict)


def _text(text: str) -> dict[str, str]:
    """In a message, `{0}` would be a placeholder and `[a](b)` a link."""
    text = one_line(shortened(text, 4 * _LONGEST_TEXT)).replace("{", "{{").replace("}", "}}")
    if "](" in text:
        text = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {"text": text.strip() or "No message."}


def _uri(file: str) -> str:
    """From the root of the repository that the command runs in, or else from the working folder."""
    path, here = Path(file).resolve(), Path.cwd()
    root = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    return quote(path.relative_to(root).as_posix(), errors="replace") if path.is_relative_to(root) else path.as_uri()


def _rule_json(rule: SarifRule) -> Json:
    summary, advice = ({"text": one_line(text)[:_LONGEST_TEXT]} for text in (rule.summary, rule.help))
    return {"id": one_line(rule.id), "shortDescription": summary, "fullDescription": advice, "help": advice}


class _SarifRun:
    """It keeps the gravest results that fit, in the order in which they came."""

    def __init__(self, category: str) -> None:
        self._category = category
        self._kept: dict[Level, list[tuple[int, SarifRule, Json]]] = {level: [] for level in _LEVELS}
        self._uris: dict[str, str] = {}
        self._seen = 0

    def add(self, result: SarifResult) -> None:
        self._seen += 1
        if len(kept := self._kept[result.level]) < MOST_RESULTS:
            kept.append((self._seen, result.rule, self._result(result)))

    def _result(self, result: SarifResult) -> Json:
        file, start, end = result.region.file, result.region.start, result.region.end
        uri = self._uris.get(file) or self._uris.setdefault(file, _uri(file))
        region = {"startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column}
        digest = ordered_digest([result.rule.id, uri, result.identity])
        return {
            "ruleId": one_line(result.rule.id),
            "level": result.level,
            "message": _text(result.message),
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
            "partialFingerprints": digest[:16],
            "properties": result.properties,
        }

    def document(self, most: int) -> str:
        kept = sorted([one for level in _LEVELS for one in self._kept[level]][:most], key=lambda one: one[0])
        repeats: Counter[str] = Counter()
        results = []
        for _, _, result in kept:
            repeats[digest := result["partialFingerprints"]] += 1
            results.append(result | {"partialFingerprints": {"primaryLocationLineHash": f"{digest}:{repeats[digest]}"}})
        rules = {rule.id: rule for _, rule, _ in kept}
        driver = {
            "name": "Assay",
            "version": version("assay"),
            "rules": [_rule_json(rules[id]) for id in sorted(rules)],
        }
        run = {"tool": {"driver": driver}, "automationDetails": {"id": f"assay/{self._category}/"}}
        run |= {"columnKind": "unicodeCodePoints", "results": results} | self._left_out(len(kept))
        return dumps({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})

    def _left_out(self, kept: int) -> dict[str, Json]:
        if kept == self._seen:
            return {}
        told = f"This holds the gravest {kept:,} of {self._seen:,} results, which is all that GitHub takes."
        notes = [{"level": "warning", "message": {"text": told}}]
        return {"invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}]}


def write_sarif(results: Iterable[SarifResult], out: TextIO, *, category: str) -> None:
    """`category` names the command, so that one command's upload does not close the alerts of another."""
    run, most = _SarifRun(category), MOST_RESULTS
    for result in results:
        run.add(result)
    while len(gzip.compress((document := run.document(most)).encode(), 1)) > MOST_GZIPPED_BYTES:
        most //= 2
    print(document, file=out)


@cache
def _help() -> dict[str, str]:
    return load_toml(__file__, "rules.toml")


def _rule(family: str, code: str) -> SarifRule:
    return SarifRule(
        f"{family}/{code}", f"{family.capitalize()}: {code.replace('_', ' ')}", _help().get(family) or _help()["other"]
    )


def bias_rule(axis: str) -> SarifRule:
    return SarifRule(f"bias/{axis}", f"Answers differ by {axis}", BIAS_CAUTION)


def _step_of(item: Judged, step: int | None) -> Origin:
    return item.origin if step is None else item.origin.within(["steps", str(step)])


def _region(item: Judged, finding: Finding | None, step: int | None = None) -> FileRegion:
    origin = _step_of(item, step)
    if finding and finding.path and finding.is_in_tool_call:
        return origin.within(keys_of(finding.path)).region
    text = text_of(item.case, item.verdict.first, step)
    return origin.within(["answer"]).region_of(text, finding.span if finding else None)


def _of_verdict(item: Judged) -> Iterator[SarifResult]:
    verdict, faults = item.verdict, faults_of(item.verdict)
    if verdict.decision == "admitted":
        return
    identity = verdict.id or f"{item.case.question}\n{item.case.answer}"
    name = verdict.id and one_line(shortened(verdict.id))
    facts: dict[str, Json] = {"case": name, "decision": verdict.decision, "score": verdict.score}
    levels: dict[str, Level] = {"refused": "error", "unverified": "warning", "repaired": "note"}
    level, lead = levels[verdict.decision], f"{verdict.decision.capitalize()}{f' ({name})' if name else ''}"
    if not faults:
        yield SarifResult(
            _rule("guard", verdict.reason), level, f"{lead}: {why(verdict)}", _region(item, None), identity, facts
        )
    for number, finding in enumerate(faults[:_MOST_OF_A_ROW], 1):
        is_lesser = level == "error" and finding.status != faults[0].status
        more = f" The row has {len(faults) - number:,} more." * (len(faults) > number == _MOST_OF_A_ROW)
        yield SarifResult(
            _rule(finding.check, finding.code),
            "warning" if is_lesser else level,
            f"{lead}: {finding.message}{more}",
            _region(item, finding, finding.step),
            f"{identity}\n{finding.step}\n{finding.message}",
            facts,
        )


def _of_step(trace: "Trace", step: "TraceStep") -> Iterator[tuple[SarifRule, Level, str]]:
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


def _of_trace(trace: "Trace", place: Callable[["TraceStep"], FileRegion]) -> Iterator[SarifResult]:
    for step in trace.steps:
        for rule, level, message in _of_step(trace, step):
            yield SarifResult(rule, level, message, place(step), f"{trace.tag}\n{step.agent}\n{step.text}")


def _of_live_run(run: LiveRun) -> Iterator[SarifResult]:
    def place(step: "TraceStep") -> FileRegion:
        return Origin(run.ledger, Point((step.receipt or 0) + 1)).region

    yield from _of_trace(run.trace, place)
    for step in run.trace.steps:
        # A halt is the error; its findings say why.
        faults = [finding for finding in step.findings if finding.status != "pass" and step.decision != "admitted"]
        for finding in faults[:_MOST_OF_A_ROW]:
            message = f"Step {step.step}, {step.agent}: {finding.message}"
            yield SarifResult(
                _rule(finding.check, finding.code), "warning", message, place(step), f"{run.trace.tag}\n{message}"
            )


def _results(item: Item) -> Iterator[SarifResult]:
    if isinstance(item, BadRow):
        yield SarifResult(
            _rule("input", "unreadable"), "error", str(item), item.region or FileRegion(item.place), item.cause
        )
    elif isinstance(item, LiveRun):
        yield from _of_live_run(item)
    else:
        yield from _of_verdict(item)
        if trace := item.trace():
            own = len(item.case.steps)
            yield from _of_trace(trace, lambda step: _region(item, None, step.step if step.step < own else None))


def write_report(report: Report, out: TextIO) -> None:
    write_sarif((result for item in report.items for result in _results(item)), out, category=report.command)
