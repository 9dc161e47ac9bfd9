"""The test by the checks: on which prompts is only one arm admitted?"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from assay.compare.figures import decision_of
from assay.compare.pairs import SIDES, Pair, Side
from assay.core.case import Case
from assay.core.jsontext import Json
from assay.core.verdict import Verdict
from assay.guard.guard import Guard
from assay.models.replies import cut_short
from assay.stats.paired import difference_interval, mcnemar

Verdicts = Mapping[Side, Sequence[Verdict]]


def check_arms(
    pairs: Sequence[Pair], guard: Guard, *, workers: int = 1, advance: Callable[[], None] = lambda: None
) -> Verdicts:
    """Each verdict is tagged with its arm in the ledger."""
    cases = (
        case.model_copy(update={"tags": [*case.tags, f"arm={side}"]})
        for side in SIDES
        for case in (pair.case(side) for pair in pairs)
    )
    verdicts = []
    for _, verdict in guard.stream(cases, workers=workers):
        verdicts.append(_never_admitted(verdict) if _was_unfinished(verdict.extra) else verdict)
        advance()
    return {"old": verdicts[: len(pairs)], "new": verdicts[len(pairs) :]}


def is_unfinished(case: Case) -> bool:
    return _was_unfinished(case.extra) or cut_short(case.finish_reason) is not None


def _was_unfinished(extra: Mapping[str, Json]) -> bool:
    return extra.get("reply_status") in ("empty", "cut_off", "refused")


def _never_admitted(verdict: Verdict) -> Verdict:
    """Half an answer may be true as far as it goes, so it never counts as admitted."""
    update = {"decision": "unverified", "reason": f"reply_{verdict.extra['reply_status']}"}
    return verdict.model_copy(update=update) if verdict.decision == "admitted" else verdict


def decisions_of(verdicts: Verdicts) -> dict[str, list[str]]:
    return {side: [verdict.decision for verdict in verdicts[side]] for side in SIDES}


def ungraded_of(pairs: Sequence[Pair], verdicts: Verdicts) -> dict[str, list[int]]:
    """The places of the unverified answers that may be right, and so could tell the arms apart.

    A reply that is unfinished or gives no answer is not one, nor is a text that both arms wrote.
    """

    def may_be_right(pair: Pair, side: Side, verdict: Verdict) -> bool:
        is_answer = verdict.reason != "no_answer" and not is_unfinished(pair.case(side))
        return verdict.decision == "unverified" and is_answer and pair.text("old") != pair.text("new")

    return {
        side: [at for at, pair in enumerate(pairs) if may_be_right(pair, side, verdicts[side][at])] for side in SIDES
    }


def _if_right(decisions: Mapping[str, Sequence[str]], side: Side, places: Sequence[int]) -> str:
    """The decision if these answers of one arm were all right."""
    right = {one: {at for at, decision in enumerate(decisions[one]) if decision == "admitted"} for one in SIDES}
    right[side].update(places)
    return decision_of(len(right["new"] - right["old"]), len(right["old"] - right["new"]))


def with_ungraded(
    checks: dict[str, Json], decisions: Mapping[str, Sequence[str]], ungraded: Mapping[str, Sequence[int]]
) -> dict[str, Json]:
    """A decision stands only if it would hold however the answers that could not be graded fell."""
    extremes = {side: _if_right(decisions, side, ungraded[side]) for side in SIDES}
    is_open = any(decision != checks["decision"] for decision in extremes.values())
    return checks | {
        "decision": "inconclusive" if is_open else checks["decision"],
        "unverified_share": {side: checks[side]["unverified"] / len(decisions[side]) for side in SIDES},
        "ungraded": {side: {"answers": len(ungraded[side]), "decision_if_right": extremes[side]} for side in SIDES},
        "rests_on_ungraded": is_open,
    }


def summarise_checks(decisions: Mapping[str, Sequence[str]]) -> dict[str, Json]:
    """A repaired answer is not the arm's own, so it does not count as admitted."""
    admitted = Counter(
        (old == "admitted", new == "admitted") for old, new in zip(decisions["old"], decisions["new"], strict=True)
    )
    only_old, only_new, prompts = admitted[True, False], admitted[False, True], admitted.total()
    counts = {side: Counter(decisions[side]) for side in SIDES}
    return {
        "decision": decision_of(only_new, only_old),
        "only_old": only_old,
        "only_new": only_new,
        "both": admitted[True, True],
        "neither": admitted[False, False],
        "p_value": float(mcnemar(only_old, only_new)),
        "difference": (only_new - only_old) / prompts,
        "interval": [round(limit, 6) for limit in difference_interval(only_new, only_old, prompts)],
        **{
            side: {name: counts[side][name] for name in ("admitted", "repaired", "refused", "unverified")}
            for side in SIDES
        },
    }


def _shown(pair: Pair, side: Side, verdict: Verdict) -> dict[str, Json]:
    own = verdict.first
    failed = [finding for finding in own.findings if finding.status == "fail"]
    faults = failed or [finding for finding in own.findings if finding.status == "undecided"]
    return {
        "answer": pair.text(side),
        "decision": verdict.decision,
        "reason": verdict.reason,
        "faults": [] if verdict.decision == "admitted" else [finding.message for finding in faults],
        "receipt": verdict.receipt,
    }


def regressions_of(pairs: Sequence[Pair], verdicts: Verdicts) -> list[dict[str, Json]]:
    return [
        {"id": pair.id, "question": pair.question, "old": _shown(pair, "old", old), "new": _shown(pair, "new", new)}
        for pair, old, new in zip(pairs, verdicts["old"], verdicts["new"], strict=True)
        if old.decision == "admitted" != new.decision
    ]
