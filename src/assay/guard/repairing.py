"""What follows a verdict that does not admit: the panel, then repair. Only the same checks can admit a new text."""

from collections.abc import Callable, Sequence

from assay.core.case import Case
from assay.core.check import Check
from assay.core.jsontext import Json
from assay.core.verdict import Finding, Status, Verdict
from assay.guard.decide import Examined
from assay.guard.policy import Policy
from assay.judge.panel import Review, all_claims, convene
from assay.judge.request import Item, claims_at
from assay.models.calls import Calls
from assay.repair.edits import by_edits
from assay.repair.rechecking import ADMITTED, Recheck, Rechecker, Repaired, rewrite_outcome
from assay.repair.rewrite import by_model, log_entry
from assay.repair.settings import Panel, RepairSettings
from assay.text.document import TextCache

_RESULTS: dict[str | None, tuple[Status, str, str]] = {
    None: ("undecided", "no_votes", "No vote counts, so the panel has no result."),
    "reject": ("fail", "panel_rejects", "The panel rejects the answer."),
    "revise": ("undecided", "panel_revises", "The panel would revise the answer."),
    "beyond_panel": ("undecided", "beyond_panel", "The panel lets it stand, but no quotation can settle this doubt."),
    "unquoted": ("undecided", "no_quotation", "The panel lets this stand, but quotes nothing that supports it."),
    "quoted": ("pass", "quoted", "The panel quotes a passage that supports this."),
}


def review_and_repair(
    case: Case,
    first: Examined,
    examine: Callable[[Case], Examined],
    *,
    policy: Policy,
    checks: Sequence[Check],
    calls: Calls,
    parsed: TextCache,
) -> Verdict:
    rechecker = Rechecker(case, _checked(first, checks), lambda new: _checked(examine(new), checks), parsed)
    verdict, repaired = first.verdict, None
    if policy.panel and verdict.decision == "unverified":
        may_admit = _only_support_is_doubted(case, first, policy)
        verdict, repaired = _by_panel(policy.panel, rechecker, calls, may_admit=may_admit)
    if policy.repair and not repaired and _is_worth_repair(verdict, rechecker, policy.repair):
        repaired = by_edits(rechecker) if policy.repair.edits else None
        if not repaired and policy.repair.rewrites and calls.has("model"):
            repaired = by_model(rechecker, policy.repair, calls)
    kept = repaired.attempts if repaired else ()
    repairs = [entry | {"kept": entry["attempt"] in kept} for entry in rechecker.repairs]
    changes: dict[str, Json] = {"repairs": repairs, "panel": verdict.panel}
    if repaired:
        verdict, changes = repaired.verdict, changes | {"decision": "repaired", "original": first.verdict}
    return verdict.model_copy(update=changes)


def _checked(examined: Examined, checks: Sequence[Check]) -> Recheck:
    """A ruling of the judge speaks for the check whose doubt it settled."""
    named = {check.name: check for check in checks}
    results = [(named.get(result.check), result) for result in examined.results]
    faults = [(check, fault) for check, result in results for fault in result.faults]
    passes = [(check, one) for check, result in results for one in result.outcome.findings if one.status == "pass"]
    return Recheck(examined.verdict, faults, passes)


def _is_worth_repair(verdict: Verdict, rechecker: Rechecker, settings: RepairSettings) -> bool:
    """No new answer can repair a step, a tool call or a check that crashed."""
    faults = rechecker.first.faults
    if verdict.errors or any(fault.step is not None or not check or check.fix == "none" for check, fault in faults):
        return False
    is_faulted = settings.unverified or any(fault.status == "fail" for _, fault in faults)
    return verdict.decision == "refused" or (verdict.decision == "unverified" and is_faulted)


def _only_support_is_doubted(case: Case, first: Examined, policy: Policy) -> bool:
    """A crash, a tool call, a step or a reference is beyond the panel, which sees only the answer and the sources."""
    for result in first.results:
        if not result.judges_support:
            if result.faults or (result.score is not None and result.score < policy.admit_at):
                return False
        elif not all(map(_is_mere_doubt, result.faults)):
            return False
    return not case.steps or any(result.judges_support for result in first.results)


def _is_mere_doubt(fault: Finding) -> bool:
    is_clash = fault.status == "fail" or fault.kind in ("contradicted", "cannot_run")
    return fault.span is not None and fault.step is None and not is_clash


def _by_panel(panel: Panel, rechecker: Rechecker, calls: Calls, *, may_admit: bool) -> tuple[Verdict, Repaired | None]:
    verdict, answer = rechecker.first.verdict, rechecker.read(rechecker.answer)
    if not (claims := all_claims(answer, rechecker.case.question)):
        return verdict, None
    touched = [claims_at(answer, fault.span or (0, 0)) for _, fault in rechecker.first.faults]
    doubts = [*dict.fromkeys(item for items in touched for item in items)] if touched and all(touched) else claims
    review = convene(panel, calls, rechecker.case, doubts)
    if review.stance == "stands" and may_admit:
        findings = [_on_claim(claim, review) for claim in doubts]
    else:
        findings = [_finding("beyond_panel" if review.stance == "stands" else review.stance)]
    changes: dict[str, Json] = {"panel": review.to_dict(), "findings": [*verdict.findings, *findings]}
    if all(finding.status == "pass" for finding in findings):
        changes |= {"decision": "admitted", "reason": "panel"}
    elif review.stance == "reject":
        changes |= {"decision": "refused", "reason": "panel"}
    repaired = None
    if proposal := review.proposal:
        outcome = rewrite_outcome(rechecker, proposal)
        quoted = [*dict.fromkeys(place for vote in review.winners for place in vote.evidence)]
        rechecker.log("panel", outcome, [log_entry("proposal", rechecker.answer, proposal, quoted)])
        repaired = Repaired(rechecker.checked(proposal).verdict, range(1, 2)) if outcome == ADMITTED else None
    return verdict.model_copy(update=changes), repaired


def _on_claim(claim: Item, review: Review) -> Finding:
    """Votes alone admit nothing: one of the winners must have a verified quotation for the claim."""
    rulings = (vote.rulings[claim] for vote in review.winners)
    evidence = next((ruling.evidence for ruling in rulings if ruling.verdict == "supported"), [])
    return _finding("quoted" if evidence else "unquoted").model_copy(update={"span": claim.span, "evidence": evidence})


def _finding(result: str | None) -> Finding:
    status, code, message = _RESULTS[result]
    return Finding(check="panel", status=status, code=code, message=message)
