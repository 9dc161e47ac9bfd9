"""A recorded run: each step is checked alone, and the run is as good as its worst step."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from dataclasses import replace

from assay.core.case import Case, ToolCall
from assay.core.check import Outcome, Scope
from assay.core.verdict import Finding, Verdict
from assay.guard.decide import CheckResult, Examined, Ruling, decide
from assay.guard.policy import Policy
from assay.guard.steps.context import skipped_scopes
from assay.guard.steps.scores import records
from assay.guard.steps.views import (
    StepView,
    claims_something,
    only_closes,
    steps_of,
    views_of,
    was_rejected,
    without_asides,
)
from assay.scoring import band

Examine = Callable[[Case, Container[Scope]], Examined]
"""Takes a case, and the scopes of the checks to leave out."""

_UNCHECKED_CALLS = ("unchecked_call", "unchecked_tool_calls")
_UNCHECKED_TEXT = Finding(
    check="guard", status="undecided", code="unchecked_text", message="The step makes a claim that no check has read."
)
_OF_EXPECTED_CALLS = ("unexpected_call", "missing_call", "wrong_argument", "other_wording")
_RETRIED = "retried_call"
_SEVERITY = ("refused", "unverified")


class RecordedRun:
    """Examines all but the last step. The pipeline takes `last` down the usual path, and `verdict` joins the two."""

    def __init__(self, case: Case, policy: Policy, examine: Examine) -> None:
        self._case, self._policy, self._steps = case, policy, steps_of(case)
        self._results: dict[int, list[CheckResult]] = defaultdict(list)
        self._skipped: list[list[str]] = []
        views = list(views_of(case))
        self._is_closed = self._drop_closing_words(views, examine)
        self._end = views[-1].place if views else len(self._steps) - 1
        self.last = views[-1].case if views else Case(id=case.id, answer="", extra=case.extra)
        # A right answer speaks for the working that led to it. A valid call speaks for nothing but itself.
        self._ends_in_calls = bool(self.last.tool_calls) and not claims_something(self.last)
        self._excused = (*_UNCHECKED_CALLS, _RETRIED) + (() if self._ends_in_calls else (_UNCHECKED_TEXT.code,))
        for view in views[:-1]:
            self._add(view, examine)
        if isinstance(case.reference, list) and self._is_of_the_whole_run(case.reference):
            self._compare_calls(examine)
        elif case.reference is not None:
            if self.last.reference not in (None, case.reference):
                self._add(views[-1], examine)
            self.last = self.last.model_copy(update={"reference": case.reference})
        self._excuse_retries(views)
        self._rulings = {place: decide(results, policy) for place, results in self._results.items()}

    @property
    def is_held(self) -> bool:
        """An earlier step stands in the way, or the answer only closes the run, so no new answer would help."""
        return self._is_closed or any(self._holding())

    def verdict(self, last: Verdict) -> Verdict:
        """The verdict on the run, given that on its last step."""
        own = Ruling(last.decision, last.reason, last.score)
        held = [*self._holding(), (self._end, own)]
        _, ruling = _worst(held)
        earlier = [one.score for one in self._rulings.values() if one.decision == "admitted"]
        score = min([*earlier, *(one.score for _, one in held)])
        rulings = self._rulings | {self._end: _worst([pair for pair in held if pair[0] == self._end])[1]}
        unread = decide([], self._policy)
        ruled = ((place, step, rulings.get(place, unread)) for place, step in enumerate(self._steps))
        findings = [*self._findings(), *(self._placed(finding, self._end) for finding in last.findings)]
        failed = [place for place, one in rulings.items() if one.decision == "refused"]
        failed += [found.step for found in findings if found.status == "fail" and found.step is not None]
        changes = {
            "decision": ruling.decision,
            "reason": ruling.reason,
            "score": score,
            "band": band(score),
            "answer": self._case.answer if self._case.answer is None or self._is_closed else last.answer,
            "findings": findings,
            "skipped": [name for name in last.skipped if all(name in skipped for skipped in self._skipped)],
            "first_failed_step": min(failed, default=None),
            "original": None if last.original is None else self.verdict(last.original),
        }
        return last.model_copy(update=changes | records(ruled, self._policy.scoring))

    def _drop_closing_words(self, views: list[StepView], examine: Examine) -> bool:
        """The step that they follow is then the last."""
        if len(views) < 2 or views[-2].case.tool_calls:
            return False
        is_answer = views[-1].place == len(self._case.steps)
        if not only_closes(views[-1], is_answer=is_answer) or not claims_something(without_asides(views[-2])):
            return False
        if is_answer and (self._case.reference is not None or _has_faults(examine(views[-1].case, ("claim",)))):
            return False
        views.pop()
        return True

    def _add(self, view: StepView, examine: Examine) -> None:
        replies = view.step.question is not None and not view.step.tool_calls
        said = without_asides(view)
        examined = examine(said, skipped_scopes(is_last=False, replies=replies))
        self._results[view.place] += examined.results
        self._skipped.append(examined.verdict.skipped)
        is_read = any(
            result.judges_support or (result.admits == "text" and result.score is not None)
            for result in examined.results
        )
        if self._ends_in_calls and not (is_read or said.tool_calls) and claims_something(said):
            self._results[view.place].append(CheckResult(Outcome([_UNCHECKED_TEXT]), decisive=True, check="guard"))

    def _excuse_retries(self, views: list[StepView]) -> None:
        """A call that its tool rejected did no harm, if the agent went on to call that tool without a fault."""
        made_rightly: set[str] = set()
        for view in reversed(views):
            results, calls = self._results.get(view.place, []), view.case.tool_calls or []
            faults = [fault for result in results if result.admits == "tool_calls" for fault in result.faults]
            names = {call.name for call in calls}
            if not (faults and was_rejected(self._case, view)):
                made_rightly |= set() if any(fault.status == "fail" for fault in faults) else names
            elif names <= made_rightly:
                retried = [_as_retried(fault) for fault in faults]
                others = [result for result in results if result.admits != "tool_calls"]
                self._results[view.place] = [
                    *others,
                    CheckResult(Outcome(retried), decisive=True, check=faults[0].check),
                ]

    def _is_of_the_whole_run(self, expected: list[ToolCall]) -> bool:
        """Where the run ends in calls of its own, they may be all that the reference speaks of."""
        if self._case.tool_calls is None:
            return True
        earlier = {call.name for step in self._case.steps for call in step.tool_calls or ()}
        return len(expected) > len(self._case.tool_calls) and bool(earlier & {call.name for call in expected})

    def _compare_calls(self, examine: Examine) -> None:
        """Calls that the case expects are held against all that its steps made."""
        made = [
            (place, i, call) for place, step in enumerate(self._steps) for i, call in enumerate(step.tool_calls or ())
        ]
        fields = {"answer": None, "tool_calls": [call for *_, call in made], "reference": self._case.reference}
        for result in examine(self.last.model_copy(update=fields | {"history": []}), ()).results:
            for fault in (fault for fault in result.faults if fault.code in _OF_EXPECTED_CALLS):
                place = self._end
                if fault.path:
                    _, field, number, *rest = fault.path.split("/")
                    place, own, _ = made[int(number)]
                    fault = fault.model_copy(update={"path": "/".join(["", field, str(own), *rest])})
                self._results[place].append(replace(result, outcome=Outcome([fault])))
        if self.last.tool_calls and self.last.reference is None and not self._results.get(self._end):
            self.last = self.last.model_copy(update={"reference": self.last.tool_calls})  # they were expected

    def _holding(self) -> Iterator[tuple[int, Ruling]]:
        """A fault or a doubt holds the run back. A step with nothing to check it by does not, as in a solution."""
        for place, results in sorted(self._results.items()):
            ruling = self._rulings[place]
            if ruling.decision == "unverified":
                read = [one for one in results if not one.faults or self._has_doubt(one)]
                ruling = decide(read, self._policy)
                if ruling.reason == "insufficient_evidence" and not any(map(self._has_doubt, read)):
                    continue
            if ruling.decision in _SEVERITY:
                yield place, ruling

    def _has_doubt(self, result: CheckResult) -> bool:
        return any(fault.code not in self._excused for fault in result.faults)

    def _findings(self) -> Iterator[Finding]:
        for place, results in sorted(self._results.items()):
            yield from (self._placed(finding, place) for result in results for finding in result.outcome.findings)

    def _placed(self, finding: Finding, place: int) -> Finding:
        """A finding in the run's own answer or calls has no step, as in any case."""
        return finding.model_copy(update={"step": place if place < len(self._case.steps) else None})


def _as_retried(fault: Finding) -> Finding:
    message = f"{fault.message} The tool rejected the call, and the agent made it again."
    changes = {"status": "undecided", "code": _RETRIED, "exact": False, "message": message, "question": None}
    return fault.model_copy(update=changes)


def _has_faults(examined: Examined) -> bool:
    return any(result.faults for result in examined.results)


def _worst(rulings: list[tuple[int, Ruling]]) -> tuple[int, Ruling]:
    """The first refusal, else the first doubt, else the last."""
    return next((pair for bad in _SEVERITY for pair in rulings if pair[1].decision == bad), rulings[-1])
