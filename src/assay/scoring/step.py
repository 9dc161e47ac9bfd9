"""The score of one step, from its evidence, the gate and a prior."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from assay.scoring.numbers import atanh, band, finite, power, rounded, tanh
from assay.scoring.settings import Scoring

_SMALLEST_WEIGHT = Fraction(1, 10**12)
_STRONGEST = atanh(1)

Piece = tuple[float, float] | tuple[float, float, float]
"""Evidence against, evidence for, and a weight; without one, the step's own weight."""


@dataclass(frozen=True)
class StepScore:
    """A step's record. `m` is the host's own number, which travels beside the score and is never changed."""

    m: float | None
    rsi: float
    g: float
    rsi_used: float
    b: float
    beta: float
    u: float
    rsi_final: float
    weight: float
    reason: str | None = None

    @property
    def score(self) -> float:
        return rounded(self.rsi_final)

    @property
    def band(self) -> str:
        return band(self.rsi_final)


def _strength(name: str, evidence: float) -> Fraction:
    """atanh(clamp(tanh(x))), which is x held within the clamp's bounds."""
    return Fraction(max(-_STRONGEST, min(_STRONGEST, finite(name, evidence))))


def _weight(m: float | None, settings: Scoring) -> float:
    if m is None:
        return 1.0
    size = abs(finite("m", m))
    return 1.0 if settings.weights == "uniform" else finite("|m|^gamma", power(size, settings.gamma))


def score_step(
    evidence: Iterable[Piece],
    *,
    m: float | None = None,
    g: float = 1.0,
    b: float = 0.0,
    settings: Scoring | None = None,
) -> StepScore:
    """Score a step from pieces of evidence, under the gate `g` in [0, 1] and the prior `b` in [-1, 1]."""
    settings = settings or Scoring()
    finite("g", g, 0, 1)
    finite("b", b, -1, 1)
    weight = _weight(m, settings)
    sign = 1 if settings.routine == "published" else -1

    # Exact sums, so that the order of the evidence cannot show in the result.
    balance = total = Fraction(0)
    for against, support, *own in evidence:
        share = Fraction(finite("weight", own[0] if own else weight, low=0))
        balance += share * (_strength("for", support) + sign * _strength("against", against))
        total += share
    if total == 0:
        return StepScore(m, 0.0, g, 0.0, b, settings.beta, 0.0, 0.0, weight, "insufficient_evidence")

    rsi = tanh(balance / max(total, _SMALLEST_WEIGHT))
    used = g * rsi if settings.gate_mode == "mul" else tanh(g * atanh(rsi))
    prior = settings.beta * b
    u = atanh(used) + prior
    return StepScore(m, rsi, g, used, b, settings.beta, u, tanh(u) if prior else used, weight)
