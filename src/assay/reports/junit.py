"""JUnit XML, which most CI servers show as a table of tests."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby, islice
from tempfile import TemporaryFile
from typing import Literal, TextIO
from xml.etree.ElementTree import Element, SubElement, tostring
from xml.sax.saxutils import quoteattr

from assay.files.rows import Region
from assay.reports.escape import printable

Outcome = Literal["passed", "failure", "error", "skipped"]

_NOT_XML = re.compile("[\ufffe\uffff]")


@dataclass(frozen=True)
class Trial:
    """One `testcase`."""

    suite: str
    name: str
    outcome: Outcome = "passed"
    message: str = ""
    detail: str = ""
    region: Region | None = None


def _clean(text: str) -> str:
    return _NOT_XML.sub("\ufffd", printable(text.replace("\r\n", "\n")))


def _line(trial: Trial) -> str:
    case = Element("testcase", classname=_clean(trial.suite), name=_clean(trial.name))
    if trial.region:
        case.attrib |= {"file": _clean(trial.region.file), "line": str(trial.region.start.line)}
    if trial.outcome != "passed":
        SubElement(case, trial.outcome, message=_clean(trial.message)).text = _clean(trial.detail)
    elif trial.detail:
        SubElement(case, "system-out").text = _clean(trial.detail)
    return "    " + tostring(case, encoding="unicode").replace("\n", "&#10;") + "\n"


def _totals(counts: Counter[Outcome]) -> str:
    faults = f'failures="{counts["failure"]}" errors="{counts["error"]}" skipped="{counts["skipped"]}"'
    return f'tests="{counts.total()}" {faults}'


def write_junit(trials: Iterable[Trial], out: TextIO) -> None:
    """Neighbours of one `suite` make a suite. The totals come first, so the trials wait on disk, one a line."""
    suites: list[tuple[str, Counter[Outcome]]] = []
    with TemporaryFile("w+", encoding="utf-8", newline="\n") as waiting:
        for name, members in groupby(trials, lambda trial: trial.suite):
            suites.append((name, Counter()))
            for trial in members:
                suites[-1][1][trial.outcome] += 1
                waiting.write(_line(trial))
        waiting.seek(0)
        totals = _totals(sum((counts for _, counts in suites), Counter()))
        out.write(f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="assay" {totals}>\n')
        for name, counts in suites:
            out.write(f"  <testsuite name={quoteattr(_clean(name))} {_totals(counts)}>\n")
            out.writelines(islice(waiting, counts.total()))
            out.write("  </testsuite>\n")
        out.write("</testsuites>\n")
