"""JUnit XML, which most CI servers show as a table of tests. What is unverified is never shown as passed."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from tempfile import TemporaryFile
from typing import Literal, TextIO
from xml.etree.ElementTree import Element, SubElement, tostring
from xml.sax.saxutils import quoteattr

from assay.core.errors import shortened
from assay.files.rows import BadRow, FileRegion
from assay.guard.explaining import explain, why
from assay.reports.blocks import one_line, printable
from assay.reports.items import Judged, LiveRun, Report
from assay.reports.runs import halt_message, repair_message

JUnitOutcome = Literal["passed", "failure", "error", "skipped"]

_NOT_XML = re.compile("[\ufffe\uffff]")


@dataclass(frozen=True)
class JUnitCase:
    """One `testcase`."""

    suite: str
    name: str
    outcome: JUnitOutcome = "passed"
    message: str = ""
    detail: str = ""
    region: FileRegion | None = None


def _clean(text: str) -> str:
    return _NOT_XML.sub("\ufffd", printable(text.replace("\r\n", "\n")))


def _line(one: JUnitCase) -> str:
    case = Element("testcase", classname=_clean(one.suite), name=_clean(one.name))
    if one.region:
        case.attrib |= {"file": _clean(one.region.file), "line": str(one.region.start.line)}
    if one.outcome != "passed":
        SubElement(case, one.outcome, message=_clean(one.message)).text = _clean(one.detail)
    elif one.detail:
        SubElement(case, "system-out").text = _clean(one.detail)
    return "    " + tostring(case, encoding="unicode").replace("\n", "&#10;") + "\n"


def _totals(counts: Counter[JUnitOutcome]) -> str:
    faults = f'failures="{counts["failure"]}" errors="{counts["error"]}" skipped="{counts["skipped"]}"'
    return f'tests="{counts.total()}" {faults}'


def write_junit(cases: Iterable[JUnitCase], out: TextIO) -> None:
    """Neighbours of one `suite` make a suite. The totals come first, so the cases wait on disk, one a line."""
    suites: list[tuple[str, Counter[JUnitOutcome]]] = []
    with TemporaryFile("w+", encoding="utf-8", newline="\n") as waiting:
        for name, members in groupby(cases, lambda one: one.suite):
            suites.append((name, Counter()))
            for one in members:
                suites[-1][1][one.outcome] += 1
                waiting.write(_line(one))
        waiting.seek(0)
        totals = _totals(sum((counts for _, counts in suites), Counter()))
        out.write(f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="assay" {totals}>\n')
        for name, counts in suites:
            out.write(f"  <testsuite name={quoteattr(_clean(name))} {_totals(counts)}>\n")
            out.writelines(islice(waiting, counts.total()))
            out.write("  </testsuite>\n")
        out.write("</testsuites>\n")


def _of_verdict(item: Judged, unverified: JUnitOutcome) -> JUnitCase:
    verdict = item.verdict
    outcomes: dict[str, JUnitOutcome] = {"refused": "failure", "unverified": unverified}
    message = f"{verdict.decision}: {one_line(shortened(why(verdict), 600))}"
    detail = "" if verdict.decision == "admitted" else explain(verdict, item.case)
    outcome = outcomes.get(verdict.decision, "passed")
    return JUnitCase(item.origin.file, shortened(item.name), outcome, message, detail, item.origin.region)


def _of_run(run: LiveRun) -> Iterator[JUnitCase]:
    for step in run.trace.steps:
        suite, name = f"run {run.trace.tag}", f"step {step.step}, {step.agent}"
        told = [halt_message(run.trace, step, step.halt)] if step.halt else []
        told += [repair_message(step, repair) for repair in step.repairs]
        outcome: JUnitOutcome = "passed"
        if step.released is None or (step.halt and run.trace.settings.watch):
            outcome = "error" if step.error else "failure"
        elif step.released.decision not in ("admitted", "repaired"):
            outcome = "skipped"
        yield JUnitCase(suite, name, outcome, step.error or next(iter(told), "unverified"), "\n".join(told))


def _cases(report: Report) -> Iterator[JUnitCase]:
    for item in report.items:
        if isinstance(item, BadRow):
            yield JUnitCase(
                item.region.file if item.region else item.place, item.place, "error", item.cause, "", item.region
            )
        elif isinstance(item, LiveRun):
            yield from _of_run(item)
        else:
            yield _of_verdict(item, "failure" if report.fails_unverified else "skipped")


def write_report(report: Report, out: TextIO) -> None:
    write_junit(_cases(report), out)
