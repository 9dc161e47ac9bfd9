"""Running a policy's checks on one case. It has no side effects, so it serves workers and replay alike."""

import logging
from collections.abc import Iterator, Sequence

from assay.core.case import Case
from assay.core.check import Check, Context, NotRecordedError, Outcome
from assay.core.jsontext import Json
from assay.core.record import Record
from assay.core.verdict import Finding, Verdict
from assay.guard.decide import Result, decide
from assay.guard.policy import Policy
from assay.guard.registry import load_checks
from assay.scoring import band

_log = logging.getLogger("assay")


def _held_back(check: str, code: str, message: str, step: int | None = None) -> Result:
    finding = Finding(check=check, status="undecided", code=code, message=message, step=step)
    return Result(Outcome([finding]), decisive=True)


def _run(check: Check, case: Case, context: Context) -> Result | None:
    try:
        outcome = check.run(case, context)
        if outcome is None:
            return None
        if not all(isinstance(finding, Finding) for finding in outcome.findings):
            raise TypeError("its findings must be instances of assay.Finding")
        if outcome.score is not None and not -1 <= outcome.score <= 1:
            raise ValueError(f"its score must be from -1 to 1, not {outcome.score}")
    except NotRecordedError:
        raise
    except Exception as error:  # noqa: BLE001  a crash of any kind is a finding
        _log.debug("the %s check crashed", check.name, exc_info=True)
        return _held_back(check.name, "check_crashed", f"The check crashed: {type(error).__name__}: {error}")
    return Result(outcome, decisive=check.can_admit)


def _unchecked(case: Case) -> Iterator[Result]:
    """A right answer says nothing for the parts of a case that no check has read."""
    if case.tool_calls:
        yield _held_back("guard", "unchecked_tool_calls", "No check has read the tool calls.")
    for index, step in enumerate(case.steps):
        if step.tool_calls or step.sources is not None or step.reference is not None:
            message = "No check has read this step's own sources, reference or tool calls."
            yield _held_back("guard", "unchecked_step", message, index)


class Judge:
    def __init__(self, policy: Policy, checks: Sequence[Check] = ()) -> None:
        self.policy = policy
        self._checks = load_checks(policy, checks)
        self.versions = {check.name: check.version for check in self._checks}
        # Written out in full, so that a later change of a default cannot change a replay.
        settings = {check.name: check.model_dump(mode="json") for check in self._checks}
        self._stored_policy = policy.model_dump(mode="json") | {"only": list(self.versions), "checks": settings}

    def judge(self, case: Case, recorded: dict[str, Json] | None = None) -> Record:
        """With `recorded` observations no model runs, and one that is missing raises `NotRecordedError`."""
        policy = self.policy
        context = Context(policy.fast, policy.admit_at, policy.refuse_at, dict(recorded or {}), recorded is not None)
        by_check = {check.name: _run(check, case, context) for check in self._checks}
        results = [*filter(None, by_check.values()), *_unchecked(case)]
        findings = [finding for result in results for finding in result.outcome.findings]
        failed_steps = [found.step for found in findings if found.status == "fail" and found.step is not None]
        ruling = decide(results, policy)
        verdict = Verdict(
            id=case.id,
            decision=ruling.decision,
            reason=ruling.reason,
            score=ruling.score,
            band=band(ruling.score),
            answer=case.answer,
            findings=findings,
            skipped=[name for name, result in by_check.items() if result is None],
            first_failed_step=min(failed_steps, default=None),
            extra=case.extra,
        )
        return Record(case, verdict, self._stored_policy, self.versions, context.observations)
