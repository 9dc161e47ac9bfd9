"""The decision table: from what the checks found to one decision, with its reason and score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from assay.core.check import Outcome, Part
from assay.core.verdict import Decision, Finding, Status, Verdict
from assay.guard.policy import Policy
from assay.scoring import LIMIT, rounded


@dataclass(frozen=True)
class CheckResult:
    """One check's outcome, with what the table needs to know about the check."""

    outcome: Outcome
    decisive: bool
    """The check can admit, or it crashed: either way its doubt holds the answer back."""
    check: str = ""
    admits: Part | None = None
    judges_support: bool = False

    @property
    def faults(self) -> list[Finding]:
        """The findings that hold the answer back."""
        holding = ("fail", "undecided") if self.decisive else ("fail",)
        return [found for found in self.outcome.findings if found.status in holding or found.kind == "cannot_run"]

    def first(self, status: Status) -> Finding | None:
        found = [finding for finding in self.outcome.findings if finding.status == status]
        return next((finding for finding in found if finding.exact), found[0] if found else None)

    @property
    def failed_exactly(self) -> bool:
        return (fault := self.first("fail")) is not None and fault.exact

    @property
    def doubt(self) -> Finding | None:
        """A check that could not run holds the answer back, even if it cannot admit."""
        error = next((found for found in self.outcome.findings if found.kind == "cannot_run"), None)
        return (self.first("undecided") if self.decisive else None) or error

    @property
    def score(self) -> float | None:
        """None where the check found nothing to judge, or passed but cannot admit."""
        estimate, failed = self.outcome.score, self.first("fail") is not None
        if self.failed_exactly or (failed and estimate is None):
            return -LIMIT
        if estimate is not None:
            return rounded(estimate) if self.decisive or failed or estimate < 0 else None
        if self.doubt:
            return 0.0
        return LIMIT if self.decisive and self.outcome.findings else None

    def reason(self, *statuses: Status, otherwise: str) -> str:
        return next((found.code for status in statuses if (found := self.first(status))), otherwise)


class Examined(NamedTuple):
    """The checks' verdict, before any panel or repair."""

    verdict: Verdict
    results: Sequence[CheckResult]


class Ruling(NamedTuple):
    decision: Decision
    reason: str
    score: float


def decide(results: Sequence[CheckResult], policy: Policy) -> Ruling:
    """The score is that of the weakest check, so good evidence cannot average a fault away."""
    scored = [(score, result) for result in results if (score := result.score) is not None]
    if not scored:
        return Ruling("unverified", "insufficient_evidence", 0.0)
    score, weakest = min(scored, key=lambda pair: (pair[0], not pair[1].failed_exactly))

    if weakest.failed_exactly or score <= policy.refuse_at:
        return Ruling("refused", weakest.reason("fail", otherwise="low_score"), score)
    if doubt := next((result.doubt for result in results if result.doubt), None):
        return Ruling("unverified", doubt.code, score)
    if score < policy.admit_at or any(result.first("fail") for result in results):
        doubts = (
            found.code for found in weakest.outcome.findings if found.status == "undecided" and not weakest.decisive
        )
        return Ruling("unverified", next(doubts, "low_margin"), score)
    admitting = next((result for _, result in scored if result.decisive), None)
    if admitting is None:
        return Ruling("unverified", "insufficient_evidence", score)
    return Ruling("admitted", admitting.reason("pass", otherwise="high_score"), score)
