"""Putting what the checks leave in doubt to the judge, and what its verified rulings change."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from assay.core.case import Case
from assay.core.check import Check, Context, Outcome
from assay.core.jsontext import Json, digest
from assay.core.verdict import Finding, Status, Verdict
from assay.guard.decide import CheckResult, decide
from assay.guard.policy import Policy
from assay.guard.steps.views import steps_of
from assay.judge.first_fault import first_fault, material_of
from assay.judge.markers import MarkedClaim, marked_claim
from assay.judge.request import Item, JudgeRequest, call_item, claims_at
from assay.judge.rulings import ItemRuling, consult
from assay.judge.settings import JudgeSettings
from assay.models.calls import Calls
from assay.models.replies import quoted

_JUDGED = 0.95
"""The chance that a verified ruling is right."""
_MOST_ITEMS = 200
_PASSAGE_CHARS = 200
_TOO_LONG = ItemRuling(fault="too_long", reason="the answer is too long to put to it")
_CLAIMS: dict[str | None, tuple[Status, str, str]] = {
    "supported": ("pass", "judge_supported", "The judge quotes a source that supports this."),
    "no_claim": ("pass", "judge_no_claim", "The judge finds that this claims nothing."),
    "contradicted": ("fail", "judge_contradicted", "The judge quotes a source that contradicts this."),
    "unsupported": ("fail", "judge_unsupported", "The judge finds no source for this."),
}

Asked = dict[int, list[Item]]
"""The items for each finding of a result that is put to the judge, by the finding's place.

A sentence with no finding has a place past the last.
"""
Rulings = Mapping[Item, ItemRuling]


class Judging:
    """The judge's part in one case: its steps, its answer and any repair of that."""

    def __init__(
        self, settings: JudgeSettings, policy: Policy, checks: Sequence[Check], calls: Calls, context: Context
    ) -> None:
        self._settings, self._policy, self._calls, self._context = settings, policy, calls, context
        self._checks = {check.name: check for check in checks}
        self._heard: dict[str, Rulings] = {}
        self._answer: dict[str, Json] = {"local": None, "sampled": False, "agrees": None}

    @property
    def summary(self) -> dict[str, Json] | None:
        """What a verdict holds under `judge`."""
        if not self._heard:
            return None
        heard = [[*rulings.values()] for rulings in self._heard.values()]
        faults = Counter(fault for rulings in heard for fault in {one.fault for one in rulings} if fault)
        counts = {"calls": sum(_TOO_LONG not in rulings for rulings in heard), "asked": sum(map(len, heard))}
        return counts | {"faults": dict(sorted(faults.items()))} | self._answer

    def settle(self, case: Case, results: list[CheckResult], *, is_answer: bool) -> list[CheckResult]:
        """The results with the judge's rulings in them. `is_answer` is false of an earlier step and of a repair."""
        local = decide(results, self._policy).decision
        if is_answer:
            self._answer["local"] = local
        if any(map(_cannot_run, results)):
            return results
        is_exact = any(result.failed_exactly for result in results)
        asked = [{} if is_exact else self._doubts(case, result) for result in results]
        if is_final := is_exact or any(map(self._is_refusal_final, results, asked)):
            asked = [{} for _ in results]
        # Calls go out beside a refused text, so only a fault that lies outside the text spares them the judge.
        is_stopped = is_final and any(
            one.status == "fail" and not one.span for result in results for one in result.faults
        )
        acting = [{} if is_stopped else self._acting_calls(case, result) for result in results]
        if any(asked + acting):
            rulings = self._ask(case, results, asked, [item for calls in acting for item in calls])
            settled = [self._settled(case, *pair, rulings) for pair in zip(results, asked, strict=True)]
            held = [_with_objections(result, calls, rulings) for result, calls in zip(settled, acting, strict=True)]
            return [*held, *_faults_of(rulings)]
        if is_answer and not is_exact and local != "unverified" and _share_of(case) < self._settings.sample:
            self._compare(case, results, local)
        return results

    def with_first_fault(self, case: Case, verdict: Verdict) -> Verdict:
        """A run that is not admitted, with the step where the judge finds that it went wrong. No decision changes."""
        steps = steps_of(case)
        if verdict or verdict.errors or len(steps) < 2:
            return verdict
        run = Item("claim", material := material_of(case, steps))
        if len(material) > self._settings.source_chars:
            self._heard["run"] = {run: _TOO_LONG}
            return verdict
        found, fault = first_fault(material, steps, self._calls)
        self._heard["run"] = {run: ItemRuling(fault=fault)}
        if found is None or found.step is None:
            return verdict
        certain = (one.step for one in verdict.findings if one.status == "fail" and one.exact and one.step is not None)
        first = min([found.step, *certain])
        found = found.model_copy(update={"step": found.step if found.step < len(case.steps) else None})
        return verdict.model_copy(update={"first_failed_step": first, "findings": [*verdict.findings, found]})

    def _compare(self, case: Case, results: list[CheckResult], local: str) -> None:
        """Asks about every claim of a decided answer, and changes nothing."""
        asked = [self._claims(case, result, _estimates(result)) if result.judges_support else {} for result in results]
        if any(asked):
            rulings = self._ask(case, results, asked, [])
            settled = [self._settled(case, *pair, rulings) for pair in zip(results, asked, strict=True)]
            judged = decide(settled, self._policy).decision
            is_clear = judged != "unverified" and not any(ruling.fault for ruling in rulings.values())
            self._answer |= {"sampled": True, "agrees": judged == local if is_clear else None}

    def _doubts(self, case: Case, result: CheckResult) -> Asked:
        if result.judges_support:
            return self._claims(case, result, self._unsettled(result)) if case.sources else {}
        if markers := self._faulted_markers(case, result):
            return {place: [marked.claim] for place, marked in markers.items()}
        check = self._checks.get(result.check)
        if not (check and check.compares_reference and case.answer and case.reference):
            return {}
        is_sure = not result.faults and _chance(result) >= self._settings.confidence
        found = enumerate(() if is_sure else result.outcome.findings)
        return {place: [Item("reference", case.answer)] for place, one in found if not one.exact}

    def _faulted_markers(self, case: Case, result: CheckResult) -> dict[int, MarkedClaim]:
        """The citation markers that an estimate refuses, by place. None, unless a judge could clear every failure."""
        self._context.case = case
        failed = {at: one for at, one in enumerate(result.outcome.findings) if one.status == "fail"}
        if len(failed) > _MOST_ITEMS or not failed.keys() <= set(_estimates(result)):
            return {}
        markers = {
            at: marked
            for at, one in failed.items()
            if one.kind == "citation"
            if (marked := marked_claim(self._context.answer, self._context.sources, one.span or (0, 0)))
        }
        return markers if len(markers) == len(failed) else {}

    def _unsettled(self, result: CheckResult) -> list[int]:
        """The places of the claims to ask about. The surest are left out while they are, together, sure enough."""
        findings, places, confidence = result.outcome.findings, _estimates(result), self._settings.confidence
        if not result.faults and _chance(result) >= confidence:
            return []
        chance, asked = 1.0, []
        for place in sorted(places, key=lambda place: -_probability(findings[place])):
            chance *= _probability(findings[place])
            asked += [place] * (chance < confidence or findings[place].status != "pass")
        return asked or places

    def _claims(self, case: Case, result: CheckResult, places: Sequence[int]) -> Asked:
        """A call also takes the sentences that the check took for no claim, since that too is an estimate."""
        self._context.case = case
        answer, findings = self._context.answer, result.outcome.findings
        asked = {at: items for at in sorted(places) if (items := claims_at(answer, findings[at].span or (0, 0)))}
        if not asked or len(answer.statements) > _MOST_ITEMS:
            return asked
        read = {
            item for found in findings if found.span and found.step is None for item in claims_at(answer, found.span)
        }
        unread = (item for item in claims_at(answer, (0, len(answer.text))) if item not in read)
        return asked | {len(findings) + at: [item] for at, item in enumerate(unread)}

    def _acting_calls(self, case: Case, result: CheckResult) -> dict[Item, str]:
        """Each call that would otherwise run, with the question that holds it. Expected calls need no judge."""
        if result.admits != "tool_calls" or isinstance(case.reference, list) or result.check not in self._checks:
            return {}
        doubted = {_call_of(fault) for fault in result.faults}
        questions, calls = self._checks[result.check].holding_questions(case), case.tool_calls or []
        return {call_item(at, calls[at]): question for at, question in questions.items() if str(at) not in doubted}

    def _is_refusal_final(self, result: CheckResult, asked: Asked) -> bool:
        """Whether it refuses the answer whatever the judge might say, or with no doubt worth a call."""
        if result.score is None or result.score > self._policy.refuse_at:
            return False
        failed = (
            found for found in result.outcome.findings if found.status == "fail" and found.probability is not None
        )
        return not asked or any(_probability(found) <= 1 - self._settings.confidence for found in failed)

    def _ask(self, case: Case, results: list[CheckResult], asked: list[Asked], calls: list[Item]) -> Rulings:
        said = dict.fromkeys(item for some in asked for group in some.values() for item in group)
        items = [*sorted(said, key=lambda item: (item.kind, item.span or (0, 0))), *calls]
        key, most = digest(case.to_dict()), self._settings.source_chars
        if len(items) > _MOST_ITEMS or len(case.answer or "") > most:
            return self._heard.setdefault(key, dict.fromkeys(items, _TOO_LONG))
        self._context.case = case
        pairs = zip(results, asked, strict=True)
        doubted = (found for result, some in pairs for at, found in enumerate(result.outcome.findings) if at in some)
        request = JudgeRequest(
            case,
            self._context.sources,
            items,
            most_passages=most // _PASSAGE_CHARS if len(quoted(case.sources)) > most else None,
            pointed=[place for found in doubted for place in found.evidence],
        )
        (opinion,) = consult(request, self._calls)
        self._heard[key] = opinion.rulings
        return opinion.rulings

    def _settled(self, case: Case, result: CheckResult, asked: Asked, rulings: Rulings) -> CheckResult:
        """A finding gives way only to verified rulings on all that it covers."""
        if asked and not result.judges_support and (markers := self._faulted_markers(case, result)):
            return _with_cleared_markers(result, markers, rulings)
        local = result.outcome.findings

        def counts(place: int, ruling: ItemRuling) -> bool:
            """`no_claim` needs no quotation, so it cannot lift what a source was found to contradict."""
            is_needed = place < len(local) and (local[place].status, local[place].kind) != ("fail", "contradicted")
            return not ruling.fault and (ruling.verdict != "no_claim" or is_needed)

        verified = {at: items for at, items in asked.items() if all(counts(at, rulings[item]) for item in items)}
        if not verified:
            return result
        check = self._checks[result.check]
        is_open = check.takes_sources_as_open or len({*case.open_sources}) == len(case.sources or ())
        # A check may know that a claim needs a source where others do not, as a report of an action does.
        refused = (at for at, one in enumerate(local) if (one.status, one.kind) == ("fail", "unsupported"))
        need_source = {item for at in refused for item in verified.get(at, ())}
        judged = [
            _finding_of(
                item, rulings[item], needs_source=item in need_source or not (is_open or rulings[item].is_partial)
            )
            for item in dict.fromkeys(item for items in verified.values() for item in items)
        ]
        kept = [found for place, found in enumerate(local) if place not in verified]
        findings = sorted([*kept, *judged], key=lambda found: found.span or (0, 0))
        if not case.tool_calls and all(found.code == "judge_no_claim" for found in findings):
            findings = [found.model_copy(update={"status": "undecided"}) for found in findings]
        chance = max(_chance(result), min(_JUDGED, math.prod(map(_probability, kept))))
        limits = {"fail": 1 - _JUDGED, "undecided": 0.5}
        chance = min([chance, *(limits.get(found.status, 1) for found in findings if found.check == "judge")])
        return replace(result, outcome=replace(result.outcome, findings=findings, score=2 * chance - 1))


def _finding_of(item: Item, ruling: ItemRuling, *, needs_source: bool) -> Finding:
    """That of a verified ruling. One on a reference gives no reason, since that could tell a repair the answer."""
    if item.kind == "reference":
        matches = ruling.verdict == "supported"
        status: Status = "pass" if matches else "fail"
        code = "judge_matches_reference" if matches else "judge_wrong_answer"
        message = f"The judge finds that the answer {'matches' if matches else 'does not match'} the reference."
        return Finding(check="judge", status=status, code=code, message=message, span=ruling.span)
    status, code, message = _CLAIMS[ruling.verdict]
    if ruling.verdict == "unsupported" and not needs_source:
        status = "undecided"
    message = f"{message} {ruling.reason}".rstrip()
    return Finding(check="judge", status=status, code=code, message=message, span=item.span, evidence=ruling.evidence)


def _with_cleared_markers(result: CheckResult, markers: Mapping[int, MarkedClaim], rulings: Rulings) -> CheckResult:
    """A marker passes if the judge supports its claim from the cited sources, and from no other."""
    findings = list(result.outcome.findings)
    for place, marked in markers.items():
        ruling = rulings[marked.claim]
        if ruling.verdict == "supported" and marked.is_cited_for(ruling.evidence):
            code, message = "judge_marker_supported", "The judge quotes the cited source for the claim."
            span, evidence = findings[place].span, ruling.evidence
            findings[place] = Finding(
                check="judge", status="pass", code=code, message=message, span=span, evidence=evidence
            )
    score = result.outcome.score if any(one.status == "fail" for one in findings) else None
    return replace(result, outcome=replace(result.outcome, findings=findings, score=score))


def _with_objections(result: CheckResult, calls: Mapping[Item, str], rulings: Rulings) -> CheckResult:
    """A call runs only if the judge has shown that it may. An objection holds it, and does not refuse."""
    findings = list(result.outcome.findings)
    for item, question in calls.items():
        ruling, path = rulings[item], f"/tool_calls/{item.call}"
        place = {"check": "judge", "path": path, "evidence": ruling.evidence}
        if ruling.verdict == "supported":
            message = f"The judge finds that the call is allowed. {ruling.reason}".rstrip()
            findings.append(Finding(status="pass", code="judge_allows", message=message, **place))
            continue
        code, message = "judge_objects", f"The judge objects to the call. {ruling.reason}".rstrip()
        if ruling.fault:
            code, message = "judge_failed", f"The judge did not clear the call: {ruling.reason.rstrip('.')}."
        findings = [found for found in findings if _call_of(found) != str(item.call)]
        findings.append(Finding(status="undecided", code=code, message=message, question=question, **place))
    return replace(result, outcome=replace(result.outcome, findings=findings)) if calls else result


def _faults_of(rulings: Rulings) -> Iterator[CheckResult]:
    """These report, and hold nothing back: what the checks found stands."""
    faulty = {
        ruling.reason: item for item, ruling in reversed([*rulings.items()]) if ruling.fault and item.call is None
    }
    messages = {f"The judge's ruling does not count: {why.rstrip('.')}.": item.span for why, item in faulty.items()}
    if findings := [
        Finding(check="judge", status="undecided", code="judge_failed", message=message, span=span)
        for message, span in messages.items()
    ]:
        yield CheckResult(Outcome(findings), decisive=False, check="judge")


def _estimates(result: CheckResult) -> list[int]:
    found = enumerate(result.outcome.findings)
    return [place for place, one in found if not one.exact and one.span is not None and one.step is None]


def _chance(result: CheckResult) -> float:
    return 1.0 if result.score is None else (1 + result.score) / 2


def _probability(finding: Finding) -> float:
    if finding.probability is not None:
        return finding.probability
    return {"pass": 1.0, "undecided": 0.5, "fail": 1 - _JUDGED}[finding.status]


def _cannot_run(result: CheckResult) -> bool:
    """A broken check, or half an answer, holds the answer back whatever the judge says."""
    return any(found.kind == "cannot_run" or found.code.startswith("reply_") for found in result.outcome.findings)


def _call_of(finding: Finding) -> str | None:
    return (finding.path or "").split("/")[2] if finding.is_in_tool_call else None


def _share_of(case: Case) -> float:
    """From 0 to 1, and the same for the same answer in any batch."""
    return int(digest([case.question, case.answer])[:8], 16) / 16**8
