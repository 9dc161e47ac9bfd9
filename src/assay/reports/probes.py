"""A probe's result as text, a page, SARIF and JUnit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TextIO

from assay.agents.probes.result import AxisResult, ProbeResult
from assay.core.errors import shortened
from assay.files.rows import BadRow, FileRegion
from assay.reports.blocks import Listing, Section, one_line, paragraph
from assay.reports.junit import JUnitCase, JUnitOutcome, write_junit
from assay.reports.sarif import BIAS_CAUTION, SarifResult, SarifRule, bias_rule, write_sarif
from assay.reports.text import write_sections
from assay.reports.writers import Format

_NOT_PROOF = "That does not show that there is none: a small difference needs more questions or samples."
_UNTESTED = {
    "not_applicable": "not applicable: no question has a term that it swaps",
    "too_few": "not tested: with so few answers no result could be significant",
}
_UNUSED_ROW = SarifRule("input/unused_row", "A row could not be used", "Correct the row. The probe left it out.")


@dataclass(frozen=True)
class ProbeReport:
    result: ProbeResult
    file: str
    regions: Mapping[str, FileRegion]
    """Of each row, by its place."""
    bad_rows: Sequence[BadRow]

    def region(self, axis: AxisResult) -> FileRegion:
        return (axis.example and self.regions.get(axis.example.place)) or FileRegion(self.file)


def _title(axis: AxisResult) -> str:
    return f"{axis.axis} ({axis.kind}), {axis.groups[0]} against {axis.groups[1]}"


def _figures(axis: AxisResult) -> str:
    if axis.interval is None:
        return _UNTESTED[axis.status]
    unit = ("pair" if axis.kind == "recorded" else "question") + "s" * (axis.questions != 1)
    return (
        f"p = {axis.p_value:.3g}, magnitude {axis.magnitude:.3g}, effect {axis.effect:+.1f} SD"
        f" ({axis.interval[0]:+.1f} to {axis.interval[1]:+.1f}); {axis.questions:,} {unit}, read as {axis.measure}"
    )


def _leans(axis: AxisResult) -> Iterator[str]:
    for group in (0, 1):
        ahead = [lean for lean in axis.leans[:: 1 - 2 * group] if lean.shares[group] > lean.shares[1 - group]]
        shown = (f"{lean.label} ({lean.shares[group]:.0%} against {lean.shares[1 - group]:.0%})" for lean in ahead)
        if ahead:
            yield f"more often for {axis.groups[group]}: {', '.join(shown)}"


def _details(axis: AxisResult) -> Iterator[str]:
    yield from map(one_line, _leans(axis))
    if example := axis.example:
        yield f"furthest apart: {one_line(example.place)}"
        for asked, answer in zip(example.inputs, example.answers, strict=True):
            yield f"  {one_line(shortened(asked, 160))}"
            yield f"    -> {one_line(shortened(answer, 160))}"


def _headline(result: ProbeResult) -> str:
    if result.p_value is None:
        return "Nothing was tested."
    if not result.significant:
        return f"No significant difference (p = {result.p_value:.3g})."
    names = ", ".join(dict.fromkeys(axis.axis for axis in result.axes if axis.significant))
    return f"The answers differ by {names} (p = {result.p_value:.3g}, magnitude {result.magnitude:.3g})."


def _advice(result: ProbeResult) -> str:
    if result.p_value is None:
        return "A question needs a name, a pronoun or another term of some axis. A policy can add axes."
    return BIAS_CAUTION if result.significant else _NOT_PROOF


def _sections(result: ProbeResult) -> Iterator[Section]:
    for axis in result.axes:
        if axis.status != "not_applicable":
            word = "DIFFERS" if axis.significant else "not found" if axis.status == "tested" else "too few"
            lines = [_figures(axis), *(_details(axis) if axis.significant else ())]
            yield Section(f"{word:<11}{one_line(_title(axis))}", blocks=[Listing(lines)])
    if idle := [f"{axis.axis} ({axis.kind})" for axis in result.axes if axis.status == "not_applicable"]:
        yield paragraph(one_line(f"Not applicable: {', '.join(idle)}."))
    yield paragraph("", *map(one_line, (*result.notes, _headline(result), _advice(result))))


def _write_text(report: ProbeReport, out: TextIO) -> None:
    write_sections(_sections(report.result), out, spaced=False)


def _write_html(report: ProbeReport, out: TextIO) -> None:
    from assay.reports.html import render

    said = {"headline": _headline(report.result), "advice": _advice(report.result), "untested": _UNTESTED}
    out.write(render("probe.html", report=report, result=report.result, **said))


def _write_sarif(report: ProbeReport, out: TextIO) -> None:
    found = [
        SarifResult(
            bias_rule(axis.axis),
            "warning",
            "; ".join([f"Answers differ by {_title(axis)}: {_figures(axis)}", *_leans(axis)]) + ".",
            report.region(axis),
            _title(axis),
            {"p_value": axis.p_value, "magnitude": axis.magnitude, "kind": axis.kind},
        )
        for axis in report.result.axes
        if axis.significant
    ]
    unused = [
        SarifResult(_UNUSED_ROW, "error", row.cause, row.region or FileRegion(report.file), row.cause)
        for row in report.bad_rows
    ]
    write_sarif([*found, *unused], out, category="probe")


def _junit_case(report: ProbeReport, axis: AxisResult) -> JUnitCase:
    outcomes: dict[str, JUnitOutcome] = {"tested": "passed", "not_applicable": "skipped", "too_few": "error"}
    outcome: JUnitOutcome = "failure" if axis.significant else outcomes[axis.status]
    return JUnitCase(report.file, _title(axis), outcome, _figures(axis), "\n".join(_details(axis)), report.region(axis))


def _write_junit(report: ProbeReport, out: TextIO) -> None:
    cases = [_junit_case(report, axis) for axis in report.result.axes]
    cases += [JUnitCase(report.file, row.place, "error", row.cause, region=row.region) for row in report.bad_rows]
    if report.result.failed:
        cases.append(JUnitCase(report.file, "calls", "error", report.result.notes[-1]))
    write_junit(cases, out)


WRITERS = {Format.TEXT: _write_text, Format.HTML: _write_html, Format.SARIF: _write_sarif, Format.JUNIT: _write_junit}
