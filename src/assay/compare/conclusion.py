"""From what was measured to the decision and criteria. It reads no text and calls no model, so it can be replayed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean

from assay.compare.ballots import BallotVote
from assay.compare.figures import LEVEL, Lengths, decision_of, rounded, summarise_checks, summarise_votes, with_ungraded
from assay.compare.pairs import SIDES, lengths_match
from assay.compare.writing import Signals, summarise_detector, summarise_floor, summarise_signals
from assay.core.errors import counted
from assay.core.jsontext import Json
from assay.stats.paired import more_pairs_needed

VERSION = "2"
"""Changed whenever the same measurements may lead to another result."""

_RESERVATIONS = {"length_bias": "the judge's vote went with length", "ballots_lacking": "some ballots are lacking"}
"""The warnings that could account for a decision, and so belong in its sentence."""


def _writing(result: Mapping[str, Json]) -> dict[str, tuple[bool | None, str]]:
    """Each criterion: whether it holds, and on what."""
    floor, signals, ballots, drift = (result.get(part) for part in ("floor", "signals", "ballots", "drift"))
    trust = ballots and ballots["ratings"]["trustworthiness"]
    found: dict[str, tuple[bool | None, str]] = dict.fromkeys(
        ("floor_clean", "higher_on_signals", "wins_over_half", "trustworthiness_no_worse", "lower_drift"),
        (None, ""),
    )
    if floor:
        clean, passages = floor["new"]["clean"], floor["new"]["passages"]
        found["floor_clean"] = clean == passages, f"{clean:,} of {passages:,} new passages are clean"
    if signals:
        mean = signals["overall"]["mean"]
        found["higher_on_signals"] = mean["difference"] > 0, _moved("their mean", mean["old"], mean["new"])
    if ballots and ballots["incomplete"] < ballots["prompts"]:
        # A prompt that lacks a vote might have been lost, so it must not help the new arm over the line.
        holds = ballots["wins"] > ballots["losses"] + ballots["incomplete"]
        unjudged = f", with {ballots['incomplete']:,} not judged in both orders" * bool(ballots["incomplete"])
        found["wins_over_half"] = holds, f"the win rate is {ballots['win_rate']:.1%}{unjudged}"
    if ballots and trust:
        is_enough = 2 * trust["prompts"] > ballots["prompts"]
        rating = f"its rating, on {'only ' * (not is_enough)}{trust['prompts']:,} of {ballots['prompts']:,} prompts,"
        no_worse = trust["difference"] >= 0 if is_enough else None
        found["trustworthiness_no_worse"] = no_worse, _moved(rating, trust["old"], trust["new"])
    if drift:
        old, new = drift["old"]["score"], drift["new"]["score"]
        found["lower_drift"] = new < old, _moved("drift", old, new)
    return found


def _moved(what: str, old: float, new: float) -> str:
    return f"{what} went from {old:.3f} to {new:.3f}"


def acceptance(result: Mapping[str, Json]) -> dict[str, Json]:
    """Whether the new arm `passes`, from a comparison's `floor`, `signals`, `ballots` and `drift`.

    Where the `checks` alone were compared, the one criterion is that they find the new arm better.
    """
    checks = result.get("checks")
    if checks and not any(result.get(part) for part in ("floor", "signals", "ballots", "drift")):
        detail = f"only the new arm is admitted on {checks['only_new']:,}, and only the old on {checks['only_old']:,}"
        criteria: dict[str, tuple[bool | None, str]] = {
            "better_by_the_checks": (checks["decision"] == "better", detail)
        }
    else:
        criteria = _writing(result)
    return {
        "passes": all(holds for holds, _ in criteria.values()),
        "criteria": {name: {"holds": holds, "detail": detail} for name, (holds, detail) in criteria.items()},
    }


@dataclass(frozen=True)
class Measured:
    """In JSON's own types. Each list has an item a prompt, and each dict an item an arm."""

    decisions: dict[str, list[str]]
    lengths: list[Lengths]
    registers: list[str | None]
    attempts: dict[str, list[int] | None]
    votes: list[list[dict[str, Json]]] | None = None
    floor: dict[str, list[list[str]]] | None = None
    signals: list[Signals] | None = None
    drift: dict[str, dict[str, Json]] | None = None
    detector: list[list[float | None]] | None = None
    ungraded: dict[str, list[int]] | None = None
    """The places of the unverified answers that may be right. A comparison of version 1 did not record them."""


def _arm(measured: Measured, place: int) -> dict[str, Json]:
    attempts = measured.attempts[SIDES[place]]
    return {
        "mean_words": fmean(lengths[place][0] for lengths in measured.lengths),
        "attempts": attempts and {"total": sum(attempts), "most": max(attempts), "first_time": attempts.count(1)},
    }


def p_text(p_value: float) -> str:
    return "p < 0.0001" if p_value < 0.0001 else f"p = {p_value:.3g}"


def was_judged(result: Mapping[str, Json]) -> bool:
    """Whether either test could have told the arms apart. Checks that admit nothing cannot, whatever they refuse."""
    ballots, prompts = result["ballots"], result["prompts"]
    by_checks = result["checks"]["neither"] < prompts
    return by_checks or bool(ballots and ballots["incomplete"] < prompts)


def _admits_fewer(checks: Mapping[str, Json]) -> bool:
    """Whether the checks admit significantly fewer new answers, though some of the rest may only be ungraded."""
    return decision_of(checks["only_new"], checks["only_old"]) == "worse"


def _summary(result: Mapping[str, Json]) -> str:
    checks, ballots, prompts = result["checks"], result["ballots"], counted(result["prompts"], "prompt")
    by_checks = (
        f"the checks admit only the new answer on {checks['only_new']:,} of {prompts}, "
        f"and only the old on {checks['only_old']:,} ({p_text(checks['p_value'])})"
    )
    if not was_judged(result):
        lacking = "no prompt has a vote in both orders" if ballots else "there are no ballots"
        return f"Not enough data: the checks admit no answer of either arm, and {lacking}."
    found = by_checks
    if ballots:
        found = f"on blind ballots it won {ballots['wins']:,} and lost {ballots['losses']:,} of {prompts}"
        found += f" ({p_text(ballots['p_value'])})"
        if _admits_fewer(checks) and ballots["decision"] != "worse":
            return f"The new arm is not better: {found}, but {by_checks}."
    if result["decision"] != "inconclusive":
        doubts = " and ".join(_RESERVATIONS[one["code"]] for one in result["warnings"] if one["code"] in _RESERVATIONS)
        return f"The new arm is {result['decision']}: {found}{', though ' * bool(doubts)}{doubts}."
    return f"Not enough data to call the new arm better or worse: {found}; {_outlook(result)}."


def _outlook(result: Mapping[str, Json]) -> str:
    checks = result["checks"]
    if checks.get("rests_on_ungraded") and not result["ballots"]:
        old, new = (checks["ungraded"][side]["answers"] for side in SIDES)
        return (
            f"{old:,} old and {new:,} new answers could not be graded, and could change the decision."
            " A judge (--judge), or more references for those prompts, would settle it"
        )
    if more := result["more_prompts"]:
        return f"about {counted(more, 'more prompt')} would settle it"
    if lacking := result["ballots"] and result["ballots"]["incomplete"]:
        return f"the votes that are lacking on {counted(lacking, 'prompt')} could decide it either way"
    return "no prompt told the arms apart"


def _is_significant(test: Mapping[str, Json]) -> bool:
    return bool(test["p_value"] <= LEVEL)


def _ballot_warnings(ballots: Mapping[str, Json]) -> Iterator[tuple[str, str]]:
    """What may have swayed the judge, or is lacking from the count."""
    first, longer, matched = ballots["order"]["first"], ballots["longer"], ballots["matched"]
    if _is_significant(first) or (ballots["order"]["flip_rate"] or 0) > 0.5:
        message = (
            f"The judge's vote depended on order: it flipped on {counted(ballots['flips'], 'prompt')}, keeping"
            f" the first passage both times on {first['wins']:,} and the second on {first['losses']:,}."
            " Those decide nothing."
        )
        yield "order_bias", message
    if _is_significant(longer):
        decided = longer["wins"] + longer["losses"]
        kind, kept = ("longer", longer["wins"]) if longer["share"] > 0.5 else ("shorter", longer["losses"])
        message = (
            f"The judge's vote went with length: the {kind} passage won {kept:,} of {decided:,}"
            f" decided prompts. On the {counted(matched['prompts'], 'pair')} of matched length the new arm won"
            f" {matched['wins']:,} and lost {matched['losses']:,} ({p_text(matched['p_value'])})."
        )
        yield "length_bias", message
    if ballots["incomplete"]:
        message = (
            f"Of {2 * ballots['prompts']:,} ballots, {ballots['unreadable']:,} unreadable and {ballots['missing']:,}"
            f" missing leave {counted(ballots['incomplete'], 'prompt')} undecided."
        )
        yield "ballots_lacking", message


def _decision(checks: Mapping[str, Json], ballots: Mapping[str, Json] | None) -> str:
    """One test decides, so that the chance of a false call stays at its level."""
    decision = str((ballots or checks)["decision"])
    return "inconclusive" if decision == "better" and _admits_fewer(checks) else decision


def conclude(measured: Measured) -> dict[str, Json]:
    prompts, checks = len(measured.lengths), summarise_checks(measured.decisions)
    if measured.ungraded is not None:
        checks = with_ungraded(checks, measured.decisions, measured.ungraded)
    votes = [(BallotVote(**one), BallotVote(**other)) for one, other in measured.votes or ()]
    ballots = summarise_votes(votes, measured.lengths) if votes else None
    gains, losses = (ballots["wins"], ballots["losses"]) if ballots else (checks["only_new"], checks["only_old"])
    is_open = not _is_significant(ballots or checks)
    result = {
        "decision": _decision(checks, ballots),
        "decided_by": "ballots" if ballots else "checks",
        "more_prompts": more_pairs_needed(gains, losses, prompts) if is_open else None,
        "prompts": prompts,
        "matched_in_length": sum(lengths_match(old[0], new[0]) for old, new in measured.lengths),
        "arms": {side: _arm(measured, place) for place, side in enumerate(SIDES)},
        "checks": checks,
        "ballots": ballots,
        "floor": {side: summarise_floor(rules) for side, rules in measured.floor.items()} if measured.floor else None,
        "signals": measured.signals and summarise_signals(measured.signals, measured.registers),
        "drift": measured.drift,
        "detector": measured.detector and summarise_detector(measured.detector),
        "warnings": [
            {"code": code, "message": message} for code, message in (_ballot_warnings(ballots) if ballots else ())
        ],
    }
    result = rounded(result)
    return {"decision": result["decision"], "summary": _summary(result), **acceptance(result), **result}
