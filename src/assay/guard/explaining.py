"""A verdict as plain lines, for a test's failure and wherever else there is neither a terminal nor a page."""

from collections.abc import Iterator

from assay.core.case import Case
from assay.core.verdict import Finding, Span, Verdict
from assay.guard.locate import among_neighbours, as_text, field_at, sources_of, text_of

_MOST_FINDINGS = 20
_LONGEST = 600
_WHY = {
    "insufficient_evidence": "No check found anything that shows this answer right or wrong.",
    "low_margin": "The evidence is too weak to admit this answer, and too weak to refuse it.",
}


def faults_of(verdict: Verdict) -> list[Finding]:
    """What was found against the answer as the model gave it, failures before doubts."""
    found = verdict.first.findings
    return sorted((one for one in found if one.status != "pass"), key=lambda one: one.status != "fail")


def why(verdict: Verdict) -> str:
    """Its gravest fault, in a sentence."""
    faults = faults_of(verdict)
    return faults[0].message if faults else _WHY.get(verdict.reason, f"The answer is {verdict.decision}.")


def _line(label: str, text: str) -> str:
    """A text that a terminal would act on is quoted."""
    words = " ".join(text[:_LONGEST].split()) + "…" * (len(text) > _LONGEST)
    return f"{label}: {words if words.isprintable() else repr(words)}"


def _marked(text: str, span: Span | None) -> str:
    return "{}»{}«{}".format(*among_neighbours(text, span)) if span else text


def _lines(verdict: Verdict, case: Case | None) -> Iterator[str]:
    faults, sources = faults_of(verdict), sources_of(case, verdict)
    yield _line(verdict.decision, f"{verdict.reason}, score {max(-0.99, min(0.99, verdict.score)):+.2f}")
    for finding in faults[:_MOST_FINDINGS]:
        yield _line(f"  {finding.check}", finding.message)
        if finding.span and (text := text_of(case, verdict.first, finding.step)):
            yield _line(
                "    answer" if finding.step is None else f"    step {finding.step}", _marked(text, finding.span)
            )
        for at in finding.evidence[:_MOST_FINDINGS]:
            if 0 <= at.source < len(sources):
                source = sources[at.source]
                shown = _marked(as_text(source), at.span) if at.path is None else field_at(source, at.path)
                yield _line(f"    source {at.source}", shown)
    if len(faults) > _MOST_FINDINGS:
        yield f"  and {len(faults) - _MOST_FINDINGS:,} more"
    if not faults and verdict.decision != "admitted":
        yield f"  {why(verdict)}"
    if verdict.decision == "repaired":
        yield _line("  now", verdict.answer or "")


def explain(verdict: Verdict, case: Case | None = None) -> str:
    return "\n".join(_lines(verdict, case))
