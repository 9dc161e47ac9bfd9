"""From one case to its record. Whatever rests on a model is recorded, so this serves workers and replay alike."""

import logging
from collections.abc import Container, Iterator, Sequence
from functools import cached_property
from threading import Event
from typing import TYPE_CHECKING

from assay.core.case import Case
from assay.core.check import Check, Context, NotRecordedError, Outcome, Scope
from assay.core.errors import AssayError
from assay.core.jsontext import Json, as_text
from assay.core.verdict import Finding, Record, Verdict
from assay.guard.decide import CheckResult, Examined, decide
from assay.guard.policy import Policy
from assay.guard.registry import load_checks, models_of
from assay.guard.steps.scores import is_run, records_of_working
from assay.judge.settings import VERSION as JUDGE_VERSION
from assay.models.calls import Calls, UserModels, first_reply
from assay.models.errors import ModelError
from assay.models.replies import cut_short
from assay.repair.settings import VERSION
from assay.scoring import band
from assay.text.reasoning import without_reasoning

if TYPE_CHECKING:
    from assay.guard.judging import Judging
    from assay.guard.steps.recorded import RecordedRun
    from assay.text.document import TextCache

_log = logging.getLogger("assay")


def _held_back(check: str, code: str, message: str) -> CheckResult:
    finding = Finding(check=check, status="undecided", code=code, message=message)
    return CheckResult(Outcome([finding]), decisive=True, check=check)


def _crashed(check: str, error: Exception) -> CheckResult:
    return _held_back(check, "check_crashed", f"The check crashed: {type(error).__name__}: {error}")


def _run(check: Check, case: Case, context: Context) -> CheckResult | None:
    context.raise_if_stopped()
    context.case = case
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
        return _crashed(check.name, error)
    return CheckResult(
        outcome,
        decisive=check.admits is not None,
        check=check.name,
        admits=check.admits,
        judges_support=check.judges_support,
    )


def _answers_by_call(case: Case) -> bool:
    """Whether the answer is the arguments of its call, as a structured answer is. Calls are never altered."""
    return any(case.answer == as_text(call.arguments) for call in case.tool_calls or ())


def _claims_of(case: Case, context: Context, checks: Sequence[Check]) -> tuple[Case, list[CheckResult]]:
    """The case as the checks of its text see it, and any crash. Words that only announce a tool call claim nothing."""
    if not case.tool_calls or case.answer is None or _answers_by_call(case):
        return case, []
    from assay.guard.steps.narration import model_of, without_narration

    try:
        return without_narration(case, context, model_of(checks)), []
    except NotRecordedError:
        raise
    except Exception as error:  # noqa: BLE001  a crash of any kind is a finding
        _log.debug("the reading of narration crashed", exc_info=True)
        return case, [_crashed("guard", error)]


def _reads_claims(check: Check) -> bool:
    """Words that only announce a tool call are neither a claim nor a final answer."""
    return check.admits == "text" or (check.admits is None and check.scope == "final_answer")


def _unchecked(case: Case, said: Case, results: Sequence[CheckResult], *, fast: bool) -> Iterator[CheckResult]:
    """A right answer says nothing for the parts of a case that no check has read."""
    read = {result.admits for result in results if result.score is not None}
    if not fast and any(result.judges_support and not result.outcome.findings for result in results):
        read.add("text")  # the model found no claim in it
    if case.tool_calls and "tool_calls" not in read:
        yield _held_back("guard", "unchecked_tool_calls", "No check has read the tool calls.")
    elif case.tool_calls and said.texts() and "text" not in read:
        message = "The text beside the tool calls makes a claim that no check has read."
        yield _held_back("guard", "unchecked_text", message)


def _is_shown_right(results: Sequence[CheckResult]) -> bool:
    """By a check that does not rest on the sources."""
    others = (result for result in results if not result.judges_support)
    return any(result.admits == "text" and not result.faults and result.first("pass") for result in others)


def _typed(case: Case, results: Sequence[CheckResult]) -> Iterator[CheckResult]:
    has_claims = any(result.judges_support and result.outcome.findings for result in results)
    if case.typed_sources and has_claims and not _is_shown_right(results):
        message = "A user could have typed some of the sources, so their support admits nothing."
        yield _held_back("guard", "typed_source", message)


def _without_silence(case: Case, results: list[CheckResult]) -> list[CheckResult]:
    """Ignores open sources that do not mention an answer which another check has shown to be right.

    If they support a part of the answer, the rest stays in doubt.
    """
    if not (_is_shown_right(results) and case.sources and len(set(case.open_sources)) == len(case.sources)):
        return results

    def is_silent(result: CheckResult) -> bool:
        found = result.outcome.findings
        doubts = (one.status == "undecided" and one.kind not in ("cannot_run", "contradicted") for one in found)
        return result.judges_support and bool(found) and all(doubts)

    return [CheckResult(Outcome(), decisive=False, check=one.check) if is_silent(one) else one for one in results]


def _unfinished(case: Case, context: Context) -> Iterator[CheckResult]:
    """Half an answer may be true as far as it goes, and the opposite of what the whole would have said."""
    reply = cut_short(case.finish_reason) or first_reply(context.observations)
    if reply and not reply.ok:
        yield _held_back("guard", f"reply_{reply.status}", f"There is no whole answer: {reply.fault}.")


def _judged(judging: "Judging", case: Case, results: list[CheckResult], *, is_answer: bool) -> list[CheckResult]:
    try:
        return judging.settle(case, results, is_answer=is_answer)
    except NotRecordedError:
        raise
    except Exception as error:  # noqa: BLE001  a crash of any kind is a finding
        _log.debug("the judge crashed", exc_info=True)
        return [*results, _held_back("judge", "check_crashed", f"The judge crashed: {type(error).__name__}: {error}")]


class Pipeline:
    def __init__(self, policy: Policy, checks: Sequence[Check] = (), help: UserModels | None = None) -> None:
        self.policy, self.help = policy, help or UserModels()
        self.own_checks = checks
        self.checks = load_checks(policy, checks)
        self.versions = {check.name: check.version for check in self.checks}
        # Written out in full, so that a later change of a default cannot change a replay.
        settings = {check.name: check.model_dump(mode="json") for check in self.checks}
        self.stored_policy = policy.model_dump(mode="json", exclude={"checks"}) | {
            "only": list(self.versions),
            "checks": settings,
        }
        if policy.repair or policy.panel:
            self.versions["repair"] = VERSION
        if policy.judge or policy.panel:
            self.versions["judge"] = JUDGE_VERSION

    def __reduce__(self) -> tuple[type["Pipeline"], tuple[Policy, list[Check], UserModels]]:
        """A worker builds its own, from the checks that are installed there."""
        return Pipeline, (self.policy, list(self.own_checks), self.help)

    @cached_property
    def local(self) -> "Pipeline":
        """The checks alone, with no judge, panel or repair. It is this pipeline if the policy has none of those."""
        return self._without("judge", "panel", "repair")

    @cached_property
    def without_judge(self) -> "Pipeline":
        """For a case that no chat model can be asked about. Repair still makes its edits."""
        return self._without("judge", "panel")

    def _without(self, *tables: str) -> "Pipeline":
        policy = self.policy.model_copy(update=dict.fromkeys(tables))
        return self if policy == self.policy else Pipeline(policy, self.own_checks)

    def load_models(self) -> None:
        for model in () if self.policy.fast else models_of(self.checks):
            try:
                model.loader(model.name, model.provider)
            except Exception as error:  # a loader may be an outsider's, with errors of any kind
                cause = (
                    error if isinstance(error, AssayError) else f"the model {model.name} could not be loaded: {error}"
                )
                raise ModelError(f"{str(cause).rstrip('.')}. To check with no model, use --fast") from error

    def run(
        self,
        case: Case,
        recorded: dict[str, Json] | None = None,
        *,
        partial: bool = False,
        help: UserModels | None = None,
        parsed: "TextCache | None" = None,
        stop: Event | None = None,
    ) -> Record:
        """`recorded` observations are not made again. Unless they are `partial`, one that is missing is an error."""
        policy, replaying = self.policy, recorded is not None and not partial
        context = Context(
            policy.fast, policy.admit_at, policy.refuse_at, dict(recorded or {}), replaying, parsed=parsed, stop=stop
        )
        calls = Calls(help or self.help, context)
        judging = self._judging(calls, context)
        seen = without_reasoning(case)
        run = self._follow(seen, context, judging) if is_run(seen) else None
        last = run.last.model_copy(update={"finish_reason": case.finish_reason}) if run else seen
        first = self._examine(last, context, judging=judging, is_answer=True)
        verdict = first.verdict
        events = [event for result in first.results for event in result.outcome.events]
        is_whole = bool(seen.answer) and not (run and run.is_held) and not any(_unfinished(case, context))
        if (
            (policy.repair or policy.panel)
            and verdict.decision != "admitted"
            and is_whole
            and not _answers_by_call(seen)
        ):
            verdict = self._repair(last, first, context, calls, judging)
        if run:
            verdict = run.verdict(verdict)
            verdict = judging.with_first_fault(seen, verdict) if judging else verdict
        if calls.cost or judging:
            verdict = verdict.model_copy(update={"cost": calls.cost, "judge": judging.summary if judging else None})
        return Record(case, verdict, self.stored_policy, self.versions, context.observations, events)

    @property
    def cases_at_once(self) -> int:
        """How many cases of a batch to check at once, so that one's wait for the judge does not hold up the rest."""
        return self.help.model.settings.concurrency if self.policy.judge and self.help.model else 1

    def _judging(self, calls: Calls, context: Context) -> "Judging | None":
        if self.policy.judge is None:
            return None
        from assay.guard.judging import Judging

        return Judging(self.policy.judge, self.policy, self.checks, calls, context)

    def _follow(self, case: Case, context: Context, judging: "Judging | None") -> "RecordedRun":
        from assay.guard.steps.recorded import RecordedRun

        return RecordedRun(case, self.policy, lambda step, skip: self._examine(step, context, skip, judging))

    def _repair(
        self, case: Case, first: Examined, context: Context, calls: Calls, judging: "Judging | None"
    ) -> Verdict:
        from assay.guard.repairing import review_and_repair

        try:
            return review_and_repair(
                case,
                first,
                lambda new: self._examine(new, context, judging=judging),
                policy=self.policy,
                checks=self.checks,
                calls=calls,
                parsed=context.text_cache(),
            )
        except NotRecordedError:
            raise
        except Exception as error:  # noqa: BLE001  the first decision stands, and the batch goes on
            _log.debug("repair crashed", exc_info=True)
            message = f"Repair or the panel crashed: {type(error).__name__}: {error}"
            crash = Finding(check="repair", status="undecided", code="repair_crashed", message=message)
            return first.verdict.model_copy(update={"findings": [*first.verdict.findings, crash]})

    def _examine(
        self,
        case: Case,
        context: Context,
        skip: Container[Scope] = (),
        judging: "Judging | None" = None,
        *,
        is_answer: bool = False,
    ) -> Examined:
        said, crashes = _claims_of(case, context, self.checks)
        by_check = {
            check.name: None if check.scope in skip else _run(check, said if _reads_claims(check) else case, context)
            for check in self.checks
        }
        ran = _without_silence(case, [*filter(None, by_check.values())])
        results = [*crashes, *_unfinished(case, context), *ran, *_unchecked(case, said, ran, fast=context.fast)]
        if judging:
            results = _judged(judging, said, results, is_answer=is_answer)
        results += _typed(case, ran)
        findings = [finding for result in results for finding in result.outcome.findings]
        failed_steps = [found.step for found in findings if found.status == "fail" and found.step is not None]
        ruling = decide(results, self.policy)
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
            **(records_of_working(case, results, self.policy) if case.steps else {}),
        )
        return Examined(verdict, results)
