"""What a study's votes show: agreement, the preferred arm, and which signals graduate to become gates."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from assay.checks.style import SIGNALS
from assay.compare.figures import decision_of
from assay.compare.study import FEWEST_PAIRS, Study
from assay.compare.study.returns import Gap, RaterVote, read_returns
from assay.compare.writing import style_of
from assay.core.jsontext import Json, plain
from assay.guard.policy import Policy
from assay.stats.distributions import interval
from assay.stats.paired import mcnemar
from assay.stats.ratings import fleiss_kappa, mean_interval, spearman, spearman_interval

LEAST_CORRELATION = 0.4
CONFIDENCE = 1 - 0.05 / len(SIGNALS)
"""Bonferroni's correction: all the signals' intervals hold together 95% of the time."""
TRUST_MARGIN = 0.5
"""A loss of this much, on the scale of 1 to 5, must be ruled out."""
FEWEST_TRUST_PAIRS = 10

_GATE_STEPS = 1_000

COUNTS = ("counted", "missing", "unreadable", "conflicting")

_WORTH = {"old": -1, "tie": 0, "new": 1}


class Rated(NamedTuple):
    """One pair: a signal's value for each text, and the raters' means. Above 0 favours the new text."""

    old: float
    new: float
    preference: float
    trust_gain: float | None


@dataclass(frozen=True)
class Trust:
    mean: float
    interval: tuple[float, float]
    pairs: int

    @property
    def is_no_worse(self) -> bool:
        """No loss is shown, and none of half a point is possible. Equal trust has a mean below 0 half the time."""
        return self.interval[1] >= 0 and self.interval[0] > -TRUST_MARGIN


@dataclass(frozen=True)
class SignalGate:
    at_least: float
    passes_preferred: float
    passes_others: float
    """The shares of this study's winning and losing texts that reach it."""


@dataclass(frozen=True)
class Graduation:
    signal: str
    graduates: bool
    unmet: list[str]
    """Any of `pairs`, `correlation`, `interval`, `trust_unrated` and `trust`."""
    spearman: float | None
    """Of new less old with the raters' preference. None where either never varies."""
    interval: tuple[float, float] | None
    trust: Trust | None
    """Of the text that the signal favours, less that of the other."""
    gate: SignalGate | None


def trust_of(gains: Sequence[float], *, seed: int) -> Trust | None:
    if len(gains) < FEWEST_TRUST_PAIRS:
        return None
    return Trust(fmean(gains), mean_interval(gains, seed=seed), len(gains))


def _gate(pairs: Sequence[Rated]) -> SignalGate:
    """The lowest cut that best parts the preferred texts from the others."""
    decided = [
        (pair.new, pair.old) if pair.preference > 0 else (pair.old, pair.new) for pair in pairs if pair.preference
    ]
    won, lost = (sorted(side) for side in zip(*decided, strict=True))
    cuts = sorted({math.floor(value * _GATE_STEPS) / _GATE_STEPS for value in won})
    cut = max(cuts, key=lambda cut: bisect_left(lost, cut) - bisect_left(won, cut))
    return SignalGate(cut, *(1 - bisect_left(side, cut) / len(side) for side in (won, lost)))


def graduate(signal: str, pairs: Sequence[Rated], *, seed: int = 0) -> Graduation:
    gains, preferences = [round(pair.new - pair.old, 9) for pair in pairs], [pair.preference for pair in pairs]
    correlation = spearman(gains, preferences)
    interval = None if correlation is None else spearman_interval(gains, preferences, confidence=CONFIDENCE, seed=seed)
    rated = ((gain, pair.trust_gain) for gain, pair in zip(gains, pairs, strict=True) if gain)
    trust = trust_of([trust if gain > 0 else -trust for gain, trust in rated if trust is not None], seed=seed)
    met = {
        "pairs": len(pairs) >= FEWEST_PAIRS,
        "correlation": correlation is not None and correlation >= LEAST_CORRELATION,
        "interval": interval is not None and (interval[0] > 0 or interval[1] < 0),
        "trust_unrated": trust is not None,
        "trust": trust is None or trust.is_no_worse,
    }
    unmet = [criterion for criterion, holds in met.items() if not holds]
    return Graduation(signal, not unmet, unmet, correlation, interval, trust, None if unmet else _gate(pairs))


@dataclass(frozen=True)
class Preference:
    """Pairs by which arm got more of their votes, with the exact sign test and the new arm's share of those decided."""

    decision: str
    new: int
    old: int
    tied: int
    interval: tuple[float, float]
    p_value: float


@dataclass(frozen=True)
class Analysis:
    pairs: int
    pairs_with_votes: int
    votes: dict[str, int]
    raters: dict[str, dict[str, int]]
    sides: dict[str, int]
    """The votes for A, for B and for a tie. The sides are drawn, so a lean to one is the raters' own."""
    kappa: float | None
    preference: Preference
    trust: Trust | None
    """Of the new text, less that of the old."""
    signals: list[Graduation]
    policy: str | None
    """The lines that make the graduated signals gates."""
    comments: list[dict[str, str]]
    gaps: list[Gap]
    bad_rows: list[str]

    def to_dict(self) -> dict[str, Json]:
        graduated = [one.signal for one in self.signals if one.graduates]
        added = {"graduated": graduated, "gaps": [gap._asdict() for gap in self.gaps]}
        return {key: plain(value) for key, value in ({"version": 1} | asdict(self) | added).items()}


def _preference(means: Sequence[float]) -> Preference:
    new, old = sum(mean > 0 for mean in means), sum(mean < 0 for mean in means)
    tied, share = len(means) - new - old, interval(new, new + old)
    return Preference(decision_of(new, old), new, old, tied, share, float(mcnemar(new, old)))


def _counts(votes: Iterable[RaterVote], gaps: Iterable[Gap]) -> dict[str, dict[str, int]]:
    raters: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(COUNTS, 0))
    for rater, kind in [*((vote.rater, "counted") for vote in votes), *((gap.rater, gap.kind) for gap in gaps)]:
        if kind in COUNTS:
            raters[rater][kind] += 1
    return dict(sorted(raters.items()))


def _policy_lines(signals: Sequence[Graduation], policy: Policy) -> str | None:
    """A policy that had no style table does not get the floor's rules along with its gates."""
    gates = [f"{one.signal} = {one.gate.at_least}" for one in signals if one.gate]
    table = [] if "style" in policy.checks else ["[checks.style]", "floor = false", ""]
    return "\n".join([*table, "[checks.style.gates]", *gates, ""]) if gates else None


def _mean(values: Iterable[float | None]) -> float | None:
    given = [value for value in values if value is not None]
    return fmean(given) if given else None


def analyse(study: Study, sheets: Iterable[Path] = (), *, policy: Policy | None = None) -> Analysis:
    """The unit of every test is the pair. `policy` gives the signals' settings, such as a file of norms."""
    policy, seed = policy or Policy(), study.key.seed % 2**32
    style = style_of(policy)
    returns = read_returns(study, sheets)
    by_pair: dict[str, list[RaterVote]] = defaultdict(list)
    for vote in returns.votes:
        by_pair[vote.pair].append(vote)
    means = {pair: fmean(_WORTH[vote.arm] for vote in votes) for pair, votes in by_pair.items()}
    trust = {pair: _mean(vote.trust_gain for vote in votes) for pair, votes in by_pair.items()}
    measured = {p.id: (style.signals(p.old), style.signals(p.new)) for p in study.key.pairs if p.id in by_pair}
    signals = [
        graduate(
            name, [Rated(old[name], new[name], means[id], trust[id]) for id, (old, new) in measured.items()], seed=seed
        )
        for name in SIGNALS
    ]
    raters, sides = _counts(returns.votes, returns.gaps), Counter(vote.side for vote in returns.votes)
    return Analysis(
        pairs=len(study.key.pairs),
        pairs_with_votes=len(by_pair),
        votes={kind: sum(counts[kind] for counts in raters.values()) for kind in COUNTS},
        raters=raters,
        sides={side: sides[side] for side in ("a", "b", "tie")},
        kappa=fleiss_kappa([[sum(vote.arm == arm for vote in votes) for arm in _WORTH] for votes in by_pair.values()]),
        preference=_preference(list(means.values())),
        trust=trust_of([gain for gain in trust.values() if gain is not None], seed=seed),
        signals=signals,
        policy=_policy_lines(signals, policy),
        comments=returns.comments,
        gaps=returns.gaps,
        bad_rows=[str(row) for row in returns.bad_rows],
    )
