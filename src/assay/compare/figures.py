"""A comparison's figures: which arm the checks admit, and the win rate. The unit is the prompt, never the ballot."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

from assay.compare.ballots import SCALES, BallotRows, Votes, read_ballots, unblind
from assay.compare.pairs import SIDES, Pair, Side, count_words, lengths_match
from assay.core.case import Case
from assay.core.errors import InputError
from assay.core.jsontext import Json
from assay.core.verdict import Verdict
from assay.guard.guard import Guard
from assay.models.replies import cut_short
from assay.stats.distributions import interval
from assay.stats.paired import difference_interval, mcnemar, student_interval

LEVEL = 0.05

Verdicts = Mapping[Side, Sequence[Verdict]]

Lengths = list[list[int]]
"""Of the old passage and of the new: its words, then its characters."""


def rounded(value: Json) -> Json:
    """To ten digits, so that another machine gives the same record."""
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [rounded(item) for item in value]
    return float(f"{value:.10g}") + 0.0 if isinstance(value, float) else value


def decision_of(gains: int, losses: int) -> str:
    if mcnemar(gains, losses) > LEVEL:
        return "inconclusive"
    return "better" if gains > losses else "worse"


def sign_test(wins: int, losses: int) -> dict[str, Json]:
    """The `share` of the decided prompts that were won, with its exact interval and two-sided p-value."""
    decided = wins + losses
    return {
        "wins": wins,
        "losses": losses,
        "share": wins / decided if decided else None,
        "interval": list(interval(wins, decided)),
        "p_value": float(mcnemar(wins, losses)),
    }


def mean_difference(values: Sequence[tuple[float, float]]) -> dict[str, Json] | None:
    """New minus old, from each prompt's old and new value."""
    if not values:
        return None
    differences = [new - old for old, new in values]
    return {
        "prompts": len(values),
        "old": fmean(old for old, _ in values),
        "new": fmean(new for _, new in values),
        "difference": round(fmean(differences), 12),
        "interval": student_interval(differences),
    }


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


def lengths_of(pair: Pair) -> Lengths:
    return [[count_words(text), len(text)] for text in map(pair.text, SIDES)]


def outcome_of(one: str | None, other: str | None) -> str:
    """From a prompt's two choices. Only `win` and `loss` decide it."""
    if one is None or other is None:
        return "incomplete"
    if "tie" in (one, other):
        return "tie"
    return "flip" if one != other else "win" if one == "new" else "loss"


def _tested(outcomes: Sequence[str]) -> dict[str, Json]:
    """`win_rate` is the mean score, where a prompt that is not decided scores a half."""
    wins, losses, prompts = outcomes.count("win"), outcomes.count("loss"), len(outcomes)
    win_rate = (prompts + wins - losses) / (2 * prompts) if prompts else None
    return {"prompts": prompts, "win_rate": win_rate, **sign_test(wins, losses)}


def _order(votes: Sequence[Votes], outcomes: Sequence[str]) -> dict[str, Json]:
    """A flip is a prompt on which the judge kept the same place, and so another arm, in both orders."""
    flips = [old_first.keep for (old_first, _), outcome in zip(votes, outcomes, strict=True) if outcome == "flip"]
    complete = len(outcomes) - outcomes.count("incomplete")
    kept = {f"{first}_first": Counter(both[place].keep for both in votes) for place, first in enumerate(SIDES)}
    return {
        "flip_rate": len(flips) / complete if complete else None,
        "first": sign_test(flips.count("old"), flips.count("new")),
        "kept": {order: {arm: counts[arm] for arm in (*SIDES, "tie")} for order, counts in kept.items()},
    }


def _longer(outcomes: Sequence[str], lengths: Sequence[Lengths]) -> dict[str, Json]:
    longer_won = [
        (outcome == "win") == (new > old)
        for outcome, (old, new) in zip(outcomes, lengths, strict=True)
        if outcome in ("win", "loss") and old != new
    ]
    return sign_test(sum(longer_won), len(longer_won) - sum(longer_won))


def _rated(votes: Sequence[Votes], scale: str) -> dict[str, Json] | None:
    """Only where both orders were rated, so that a liking for the first passage cancels."""
    rated = [[vote.ratings[scale] for vote in both] for both in votes if all(scale in vote.ratings for vote in both)]
    return mean_difference([(fmean(m["old"] for m in marks), fmean(m["new"] for m in marks)) for marks in rated])


def _decision(wins: int, losses: int, could_be_lost: int) -> str:
    """Votes may be lacking just where the new arm did badly, so it must lead even if they all go against it."""
    decision = decision_of(wins, losses)
    return "inconclusive" if decision == "better" and wins <= losses + could_be_lost else decision


def summarise_votes(votes: Sequence[Votes], lengths: Sequence[Lengths]) -> dict[str, Json]:
    outcomes = [outcome_of(one.keep, other.keep) for one, other in votes]
    states = Counter(vote.state for both in votes for vote in both)
    matched = [one for one, (old, new) in zip(outcomes, lengths, strict=True) if lengths_match(old[0], new[0])]
    could_be_lost = sum({one.keep, other.keep} in ({None}, {None, "old"}) for one, other in votes)
    return {
        "decision": _decision(outcomes.count("win"), outcomes.count("loss"), could_be_lost),
        **_tested(outcomes),
        "flips": outcomes.count("flip"),
        "ties": outcomes.count("tie"),
        "incomplete": outcomes.count("incomplete"),
        "cast": states["cast"],
        "unreadable": states["unreadable"],
        "missing": states["missing"],
        "matched": _tested(matched),
        "want_next": _tested([outcome_of(one.want_next, other.want_next) for one, other in votes]),
        "ratings": {scale: _rated(votes, scale) for scale in SCALES},
        "order": _order(votes, outcomes),
        "longer": _longer(outcomes, lengths),
    }


def win_rate(pairs: Sequence[Pair], ballots: BallotRows) -> dict[str, Json]:
    """The `ballots` part of a comparison, from filled-in ballots or their file."""
    if not pairs:
        raise InputError("there are no pairs to count")
    votes, _ = unblind(pairs, read_ballots(ballots))
    return dict(rounded(summarise_votes(votes, [lengths_of(pair) for pair in pairs])))
