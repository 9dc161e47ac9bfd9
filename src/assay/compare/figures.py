"""The two kinds of figure in a comparison: a sign test over prompts, and a mean difference."""

from collections.abc import Sequence
from statistics import fmean

from assay.core.jsontext import Json
from assay.stats.binomial import interval
from assay.stats.paired import mcnemar, student_interval

LEVEL = 0.05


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
