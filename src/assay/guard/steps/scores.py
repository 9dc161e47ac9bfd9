"""Each step's record, and the score of the path that they make."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from assay.core.case import Case, Step
from assay.core.check import Outcome
from assay.core.jsontext import Json
from assay.core.verdict import Finding
from assay.guard.decide import CheckResult, Ruling, decide
from assay.guard.policy import Policy
from assay.scoring import Path, Scoring, StepScore, atanh, score_step

_OF_A_RUN = ("agent", "question", "reference", "sources", "tool_calls", "results", "known")
_DECIMALS = 6
_ONLY_VALID = "valid_call"
"""A valid call shows no progress. If it counted, more calls would raise a path's score and hide a fault."""


def is_run(case: Case) -> bool:
    """A run's steps are checked one by one. The lines of one solution are read together."""
    has_own = any(getattr(step, name) is not None for step in case.steps for name in _OF_A_RUN)
    return has_own or bool(case.steps and case.sources is not None)


@lru_cache(maxsize=256)
def step_score(
    reason: str | None, score: float, settings: Scoring, *, m: float | None = None, b: float = 0.0, g: float = 1.0
) -> StepScore:
    """From a verdict's reason and score. A step with no reason said nothing to check."""
    evidence = [] if reason in (None, "insufficient_evidence") else [(0.0, atanh(score), 1.0)]
    return score_step(evidence, m=m, b=b, g=g, settings=settings)


def records(ruled: Iterable[tuple[int, Step, Ruling]], settings: Scoring) -> dict[str, Json]:
    """The `steps` and `path` of a verdict. A recorded run has no telemetry, so its gate stands open."""
    path, steps = Path(settings=settings), []
    for index, step, ruling in ruled:
        scored = step_score(ruling.reason, ruling.score, settings, m=step.m, b=step.b or 0.0)
        if ruling.reason != _ONLY_VALID:
            path.push(scored)
        figures = {name: round(value, _DECIMALS) + 0.0 for name, value in vars(scored).items() if type(value) is float}
        steps.append({"step": index, "agent": step.agent, **ruling._asdict(), **figures, "m": step.m})
    return {"steps": steps, "path": {"score": path.score, "band": path.band}}


def records_of_working(case: Case, results: Sequence[CheckResult], policy: Policy) -> dict[str, Json]:
    """Each line is ruled on by the findings that lie in it."""
    by_step: dict[int | None, list[CheckResult]] = defaultdict(list)
    for result in results:
        found: dict[int | None, list[Finding]] = defaultdict(list)
        for finding in result.outcome.findings:
            found[finding.step].append(finding)
        for index, findings in found.items():
            by_step[index].append(replace(result, outcome=Outcome(findings, result.outcome.score)))
    return records(((i, step, decide(by_step[i], policy)) for i, step in enumerate(case.steps)), policy.scoring)
