"""What follows a verdict that does not admit: the panel, then repair. Only the same checks can admit a new text."""

from collections.abc import Callable, Sequence

from assay.core.case import Case
from assay.core.check import Check
from assay.core.jsontext import Json
from assay.core.verdict import Finding, Verdict
from assay.guard.decide import Examined
from assay.guard.policy import Policy
from assay.models.calls import Calls
from assay.repair.editing import by_edits
from assay.repair.rewriting import by_model, entry_of, outcome_of
from assay.repair.settings import Panel, RepairSettings
from assay.repair.settling import put_to_panel
from assay.repair.trial import ADMITTED, Checked, Mended, Trial


def mend(
    case: Case,
    first: Examined,
    examine: Callable[[Case], Examined],
    policy: Policy,
    calls: Calls,
    checks: Sequence[Check],
) -> Verdict:
    trial = Trial(case, _checked(first), lambda new: _checked(examine(new)), checks)
    verdict, mended = first.verdict, None
    if policy.panel and verdict.decision == "unverified":
        verdict, mended = _by_panel(policy.panel, trial, calls, may_admit=_only_support_is_doubted(case, first, policy))
    if policy.repair and not mended and _is_worth_repair(verdict, trial, policy.repair):
        mended = _by_repair(policy.repair, trial, calls)
    repairs = [entry | {"kept": bool(mended and entry["attempt"] in mended.attempts)} for entry in trial.repairs]
    changes: dict[str, Json] = {"repairs": repairs, "panel": verdict.panel}
    if mended:
        verdict, changes = mended.verdict, changes | {"decision": "repaired", "original": first.verdict}
    return verdict.model_copy(update=changes)


def _checked(examined: Examined) -> Checked:
    return Checked(examined.verdict, [fault for result in examined.results for fault in result.faults])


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


def _by_panel(panel: Panel, trial: Trial, calls: Calls, *, may_admit: bool) -> tuple[Verdict, Mended | None]:
    verdict = trial.first.verdict
    heard = put_to_panel(panel, calls, trial, may_admit=may_admit)
    if heard is None:
        return verdict, None
    review, findings = heard
    changes: dict[str, Json] = {"panel": review.to_dict(), "findings": [*verdict.findings, *findings]}
    if all(finding.status == "pass" for finding in findings):
        changes |= {"decision": "admitted", "reason": "panel"}
    elif review.stance == "reject":
        changes |= {"decision": "refused", "reason": "panel"}
    mended = None
    if proposal := review.proposal:
        outcome = outcome_of(trial, proposal)
        quoted = [passage for vote in review.winners for passage in vote.passages]
        trial.log("panel", outcome, [entry_of("proposal", trial.answer, proposal, list(dict.fromkeys(quoted)))])
        mended = Mended(trial.verdict(proposal), range(1, 2)) if outcome == ADMITTED else None
    return verdict.model_copy(update=changes), mended


def _is_worth_repair(verdict: Verdict, trial: Trial, settings: RepairSettings) -> bool:
    """No new answer can mend a step, a tool call or a check that crashed."""
    faults = trial.first.faults
    if verdict.errors or any(fault.step is not None or trial.fix_for(fault) == "none" for fault in faults):
        return False
    is_faulted = settings.unverified or any(fault.status == "fail" for fault in faults)
    return verdict.decision == "refused" or (verdict.decision == "unverified" and is_faulted)


def _by_repair(settings: RepairSettings, trial: Trial, calls: Calls) -> Mended | None:
    """Edits cost nothing, so they come first. Where they drop something, a model may do better."""
    edited = by_edits(trial) if settings.edits else None
    if (edited and edited.is_whole) or not (settings.rewrites and calls.has("model")):
        return edited
    return by_model(trial, settings, calls) or edited
