"""The one wording of a verdict, with the text that each span stands for. Terminals, pages and CI files lay it out."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from assay.core.case import Case
from assay.core.errors import counted, shortened
from assay.core.jsontext import Json, as_text, dumps, keys_of, loads
from assay.core.verdict import Finding, Span, Verdict

_AROUND = 60

_MOST_LINES = 80
_LONGEST = 600
_LONGEST_QUOTED = 240
_TONES = {"fail": "bad", "undecided": "warn", "pass": "good"}
_WHY = {
    "insufficient_evidence": "No check found anything that shows this answer right or wrong.",
    "low_margin": "The evidence is too weak to admit this answer, and too weak to refuse it.",
}


def parsed(value: Json) -> Json:
    """A text that is itself JSON, as a tool's arguments and results often are, read as such."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return loads(value)
    return value


def field_at(source: Json, pointer: str) -> str:
    """The pointer and its value, or the pointer alone if it leads nowhere."""
    value = source
    try:
        for key in keys_of(pointer):
            value = parsed(value)
            value = value[int(key) if isinstance(value, list) else key]
        return f"{pointer} = {dumps(value)}"
    except (ValueError, LookupError, TypeError):
        return pointer


def sources_of(case: Case | None, verdict: Verdict) -> list[Json]:
    """What the `source` of a piece of evidence counts in: the case's sources, then those that a repair retrieved."""
    retrieved = [source for repair in verdict.repairs for source in repair.get("sources", ())]
    return [*(case.all_sources() if case else ()), *retrieved]


def text_of(case: Case | None, verdict: Verdict, step: int | None) -> str | None:
    """What the span of a finding at this step is in."""
    if step is None:
        return verdict.answer
    return case.steps[step].answer if case and 0 <= step < len(case.steps) else None


def among_neighbours(text: str, span: Span) -> tuple[str, str, str]:
    """The words before a span, the span, and the words after it."""
    start, end = span
    before, after = text[max(0, start - _AROUND) : start], text[end : end + _AROUND]
    if start > _AROUND:
        before = "…" + before.split(" ", 1)[-1]
    if end + _AROUND < len(text):
        after = after.rsplit(" ", 1)[0] + "…"
    return before, text[start:end], after


class Line(NamedTuple):
    label: str
    text: str
    tone: str = "muted"
    marked: str | None = None
    """Words to draw the eye to, which stand between `text` and `after`."""
    after: str = ""
    is_detail: bool = False
    """Whether it shows where the finding above it lies."""


def faults_of(verdict: Verdict) -> list[Finding]:
    """What was found against the answer as the model gave it, failures before doubts."""
    found = verdict.first.findings
    return sorted((one for one in found if one.status != "pass"), key=lambda one: one.status != "fail")


def why(verdict: Verdict) -> str:
    """Its gravest fault, in a sentence."""
    faults = faults_of(verdict)
    return faults[0].message if faults else _WHY.get(verdict.reason, f"The answer is {verdict.decision}.")


def score_text(score: float) -> str:
    """No score is certain, so none is rounded to 1."""
    return f"{max(-0.99, min(0.99, score)):+.2f}"


def facts_of(verdict: Verdict) -> list[str]:
    facts = [verdict.reason, f"score {score_text(verdict.score)}"]
    facts += [counted(calls, "model call")] if (calls := (verdict.cost or {}).get("calls")) else []
    return facts + ([] if verdict.receipt is None else [f"receipt {verdict.receipt}"])


def _short(text: str) -> str:
    return shortened(text, _LONGEST_QUOTED)


def _place(label: str, text: str, span: Span | None, tone: str) -> Line:
    if span is None:
        return Line(label, _short(text), is_detail=True)
    before, inside, after = among_neighbours(text, span)
    return Line(label, before, tone, inside, after, is_detail=True)


def _finding_lines(finding: Finding, verdict: Verdict, case: Case | None, sources: list[Json]) -> Iterator[Line]:
    tone, place = _TONES[finding.status], "answer" if finding.step is None else f"step {finding.step}"
    yield Line(finding.check, finding.message, tone)
    if finding.span and (text := text_of(case, verdict.first, finding.step)):
        yield _place(place, text, finding.span, tone)
    elif finding.step is not None:
        yield Line(place, finding.path or "", is_detail=True)
    for at in finding.evidence:
        if 0 <= at.source < len(sources):
            source = sources[at.source]
            text, span = (as_text(source), at.span) if at.path is None else (field_at(source, at.path), None)
            yield _place(f"source {at.source}", text, span, "good")


def _vote_line(vote: dict[str, Json]) -> Line:
    if vote["stance"] is None:
        return Line("vote", f"{vote['role']}: no vote; {_short(vote['fault'])}")
    weighed = f"pruned for {vote['pruned']}" if vote["pruned"] else f"weight {vote['weight']:.3g}"
    quoting = ", with evidence" if vote["evidence"] else ""
    return Line("vote", f"{vote['role']}: {vote['stance']}{quoting}, {weighed}. {_short(vote['critique'])}".rstrip())


def _change_line(repair: dict[str, Json]) -> Line:
    label = repair["by"] if repair["kept"] else f"tried {repair['by']}"
    old, new = (_short((repair[side] or "").strip()) for side in ("old", "new"))
    if repair["by"] != "edit":
        return Line(label, new or _short(repair.get("error") or ""), "info")
    return Line(label, "dropped " * (not new), "info", old, f"{' → ' * bool(new)}{new} ({repair['code']})")


def _repair_lines(verdict: Verdict) -> Iterator[Line]:
    """What made the new answer, or else each attempt and how it ended."""
    shown = [repair for repair in verdict.repairs if repair["kept"] or verdict.decision != "repaired"]
    for _, same_attempt in groupby(shown, lambda repair: repair["attempt"]):
        repairs = list(same_attempt)
        yield from (_change_line(one) for one in repairs if one["by"] == "edit" or one["outcome"] != "admitted")
        if not repairs[-1]["kept"]:
            yield Line("", f"not released: {repairs[-1]['outcome']}")
    if verdict.decision == "repaired":
        label = {"model": "rewritten", "panel": "revised"}.get(shown[-1]["by"] if shown else "", "now")
        yield Line(label, _short(verdict.answer or ""), "info")


def lines_of(verdict: Verdict, case: Case | None = None) -> Iterator[Line]:
    """Each fault or doubt marked in its text beside the passage that it was held against, then votes and repairs."""
    if verdict.decision == "admitted" and not (verdict.panel or verdict.judge):
        return
    ruled = [one for one in verdict.first.findings if one.status == "pass" and one.check in ("judge", "panel")]
    sources = sources_of(case, verdict)
    for finding in [*(faults := faults_of(verdict)), *ruled]:
        yield from _finding_lines(finding, verdict, case, sources)
    if not faults and verdict.decision != "admitted":
        yield Line("", why(verdict), "plain")
    yield from map(_vote_line, verdict.panel["votes"] if verdict.panel else ())
    yield from _repair_lines(verdict)


def _plain(line: Line) -> str:
    """A text that a terminal would act on is quoted."""
    text = line.text if line.marked is None else f"{line.text}»{line.marked}«{line.after}"
    words = " ".join(text[:_LONGEST].split()) + "…" * (len(text) > _LONGEST)
    return f"{line.label}{': ' * bool(line.label)}{words if words.isprintable() else repr(words)}"


def explain(verdict: Verdict, case: Case | None = None) -> str:
    """The verdict as plain lines."""
    lines = ["  " * (1 + line.is_detail) + _plain(line) for line in lines_of(verdict, case)]
    more = [f"  and {len(lines) - _MOST_LINES:,} more lines"] * (len(lines) > _MOST_LINES)
    return "\n".join([_plain(Line(verdict.decision, ", ".join(facts_of(verdict)))), *lines[:_MOST_LINES], *more])
