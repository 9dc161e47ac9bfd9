"""From the support of each statement to an answer's findings and its score."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from assay.checks.grounding.explain import Explanation, fault_of, whole
from assay.core.case import Case
from assay.core.check import Context, Outcome
from assay.core.verdict import Finding, Status
from assay.support import Model
from assay.support.scorer import Support, chance_of, score, unjudged
from assay.support.windows import Reading, turns_of
from assay.text.claims import pattern

_UNKNOWN = 0.5
_OPEN_ODDS = 3
"""Most of what is said beside open sources is about something else, so a contradiction of them must be surer."""
_PLACES = 4
_NO_SOURCES = ("insufficient_evidence", "There are no sources to check this against.")
_AN_ORDER = ("low_margin", "This differs from an order in the system prompt, which need not make it wrong.")


class _ScoredClaim(NamedTuple):
    step: int | None
    reading: Reading
    support: Support
    is_open: bool

    @property
    def chance(self) -> float:
        """Open sources need not say everything, so only a contradiction takes the chance below one half."""
        chance = chance_of([self.support])
        if self.is_open and chance < _UNKNOWN:
            clear = chance_of([self.support], contradictions_only=True)
            return min(_UNKNOWN, _OPEN_ODDS * clear / (_OPEN_ODDS * clear + 1 - clear))
        return chance


def judge(case: Case, context: Context, model: Model, *, is_open: bool) -> Outcome:
    claims = list(_claims(case, context, model, is_open=is_open))
    if not claims:
        return Outcome()
    chances = [claim.chance for claim in claims]
    chance = chance_of([claim.support for claim in claims])
    if is_open and chance < _UNKNOWN:
        chance = min(_UNKNOWN, *chances)
    # Doubts add up over an answer. The weakest claim takes the answer's status, so the findings explain the score.
    weakest = min(range(len(claims)), key=lambda place: (chances[place], -claims[place].support.fault))
    chances[weakest] = chance
    return Outcome([_finding(*pair, context) for pair in zip(claims, chances, strict=True)], _score(chance))


def _claims(case: Case, context: Context, model: Model, *, is_open: bool) -> Iterator[_ScoredClaim]:
    for step, text in case.texts():
        reading = Reading(context.read(text), context.sources, turns_of(case))
        for support in score(reading, context, model):
            # An agent that has tools needs a result to show what it says that it has done.
            needs_result = bool(case.tools) and support.action > _UNKNOWN
            is_judged = bool(context.sources.parsed) or support.is_broken
            if support.is_claim:
                kept = support if is_judged else unjudged(support.statement, _NO_SOURCES)
                kept = unjudged(support.statement, _AN_ORDER) if _differs_from_order(kept, case) else kept
                yield _ScoredClaim(step, reading, kept, is_open and not needs_result)


def _differs_from_order(support: Support, case: Case) -> bool:
    """A system prompt that says "Use Python 3.11" tells the model how to reply, and states no fact."""
    if support.contradicted <= _UNKNOWN or not support.passages:
        return False
    passage, calls = support.passages[0], (call for turn in case.history for call in turn.tool_calls or ())
    is_result = any(passage.source in call.result_sources for call in calls)
    is_all_open = len(set(case.open_sources)) == len(case.sources or ())
    return is_all_open and not is_result and pattern("instruction").match(passage.text) is not None


def _finding(claim: _ScoredClaim, chance: float, context: Context) -> Finding:
    support, status = claim.support, _status(claim.support, _score(chance), context)
    is_exact = status == "fail" and support.basis == "copy" and support.copy is not None and support.copy.is_exact
    probability = None if support.doubt else round(chance, _PLACES)
    explanation = vars(_explanation(claim, status))
    return Finding(
        check="grounding", status=status, step=claim.step, exact=is_exact, probability=probability, **explanation
    )


def _status(support: Support, score: float, context: Context) -> Status:
    if support.doubt or context.refuse_at < score < context.admit_at:
        return "undecided"
    return "pass" if score >= context.admit_at else "fail"


def _explanation(claim: _ScoredClaim, status: Status) -> Explanation:
    support = claim.support
    if support.doubt:
        return whole(support, *support.doubt)
    if status == "pass":
        return whole(support, "supported", "The sources support this.")
    if status == "undecided" and support.fault < _UNKNOWN:
        return whole(support, "low_margin", "The sources may not support this.")
    if claim.is_open and status == "fail":
        support = replace(support, unsupported=0.0, contradicted=support.fault)
    return fault_of(support, claim.reading)


def _score(chance: float) -> float:
    return round(2 * chance - 1, _PLACES)
