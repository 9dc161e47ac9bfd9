"""Verdicts in a terminal. All text goes in as `Text`, so nothing in it is read as markup or an escape code."""

from itertools import groupby

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from assay.core.case import Case
from assay.core.errors import counted
from assay.core.jsontext import Json
from assay.core.verdict import Evidence, Finding, Span, Verdict
from assay.guard.explaining import why
from assay.guard.locate import among_neighbours, as_text, field_at, text_of
from assay.reports.escape import one_line, shortened

DECISION_STYLES = {"admitted": "green", "repaired": "cyan", "refused": "red", "unverified": "yellow"}


def _shortened(text: str) -> str:
    return one_line(shortened(text))


def _marked(text: str, span: Span, style: str) -> Text:
    """The span among its neighbouring words, between marks that show without colour too."""
    before, inside, after = among_neighbours(text, span)
    mark = (f"»{_shortened(inside)}«", f"bold {style}")
    return Text.assemble(one_line(before).lstrip(), mark, one_line(after).rstrip())


def _passage(evidence: Evidence, sources: list[Json]) -> Text:
    source = sources[evidence.source]
    if evidence.path is not None:
        return Text(_shortened(field_at(source, evidence.path)))
    text = as_text(source)
    return _marked(text, evidence.span, "green") if evidence.span else Text(_shortened(text))


def _add_finding(table: Table, finding: Finding, verdict: Verdict, case: Case | None) -> None:
    style = {"fail": "red", "undecided": "yellow", "pass": "green"}[finding.status]
    table.add_row(Text(one_line(finding.check), style), Text(one_line(finding.message)))
    if finding.span and (text := text_of(case, verdict, finding.step)):
        place = "answer" if finding.step is None else f"step {finding.step}"
        table.add_row(Text(place, "dim"), _marked(text, finding.span, style))
    elif finding.step is not None:
        table.add_row(Text(f"step {finding.step}", "dim"), Text(one_line(finding.path or "")))
    sources = case.all_sources() if case else []
    for evidence in finding.evidence:
        if 0 <= evidence.source < len(sources):
            table.add_row(Text(f"source {evidence.source}", "dim"), _passage(evidence, sources))


def _add_votes(table: Table, panel: dict[str, Json]) -> None:
    for vote in panel["votes"]:
        said = Text(one_line(vote["role"]) + ": ", "bold")
        if vote["stance"] is None:
            said.append(f"no vote; {_shortened(vote['fault'])}", "dim")
        else:
            weighed = f"pruned for {vote['pruned']}" if vote["pruned"] else f"weight {vote['weight']:.3g}"
            quoting = ", with evidence" if vote["evidence"] else ""
            said.append(Text(f"{vote['stance']}{quoting}, {weighed}. {_shortened(vote['critique'])}".rstrip()))
        table.add_row(Text("vote", "dim"), said)


def _change(repair: dict[str, Json]) -> Text:
    old, new = (_shortened((repair[side] or "").strip()) for side in ("old", "new"))
    if repair["by"] != "edit":
        return Text(new or _shortened(repair.get("error") or ""))
    cause = (f"  {one_line(repair['code'])}", "dim")
    return Text.assemble("dropped " * (not new), (f"»{old}«", "red"), " → " * bool(new), (new, "green"), cause)


def _add_repairs(table: Table, verdict: Verdict) -> None:
    """What made the new answer, or else each attempt and how it ended."""
    shown = [repair for repair in verdict.repairs if repair["kept"] or verdict.decision != "repaired"]
    for _, same_attempt in groupby(shown, lambda repair: repair["attempt"]):
        for repair in (repairs := list(same_attempt)):
            label = repair["by"] if repair["kept"] else f"tried {repair['by']}"
            if repair["by"] == "edit" or repair["outcome"] != "admitted":
                table.add_row(Text(label, "cyan"), _change(repair))
        if not repairs[-1]["kept"]:
            table.add_row("", Text(f"not released: {repairs[-1]['outcome']}", "dim"))
    if verdict.decision == "repaired":
        label = {"edit": "now", "model": "rewritten", "panel": "revised"}[shown[-1]["by"]]
        table.add_row(Text(label, "cyan"), Text(_shortened(verdict.answer or ""), "bold"))


def render_verdict(verdict: Verdict, case: Case | None = None) -> RenderableType:
    """A heading, then each fault or doubt marked in its text, beside the passage that it was held against."""
    facts = [one_line(verdict.reason), f"score {max(-0.99, min(0.99, verdict.score)):+.2f}"]
    facts += [counted(calls, "model call")] if (calls := (verdict.cost or {}).get("calls")) else []
    facts += [] if verdict.receipt is None else [f"receipt {verdict.receipt}"]
    heading = Text.assemble(
        (f"{verdict.decision.upper():<12}", f"bold {DECISION_STYLES[verdict.decision]}"),
        (f"{_shortened(verdict.id)}  " if verdict.id else "", "bold"),
        (", ".join(facts), "dim"),
    )
    if verdict.decision == "admitted" and not (verdict.panel or verdict.judge):
        return heading
    table = Table.grid(padding=(0, 1))
    table.add_column(min_width=11, justify="right", no_wrap=True)
    table.add_column(overflow="fold")
    faulted = verdict.first
    for finding in faulted.findings:
        if finding.status != "pass" or finding.check in ("judge", "panel"):
            _add_finding(table, finding, faulted, case)
    if verdict.panel:
        _add_votes(table, verdict.panel)
    _add_repairs(table, verdict)
    if verdict.reason == "insufficient_evidence" and not table.rows:
        table.add_row("", Text(why(verdict)))
    return Group(heading, table) if table.rows else heading
