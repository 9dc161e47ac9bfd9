"""Bounded scores for steps and paths, and the gate that telemetry puts on them.

The arithmetic runs in decimal, since the C library's tanh differs between platforms.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from itertools import islice
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from assay.core.errors import InputError, PolicyError

__all__ = ["Gate", "Path", "Scoring", "StepScore", "band", "score_step"]


LIMIT = 0.999999
"""No score is further from 0 than this, 1 - eps_a."""

_PRECISION = 40
_SATURATED = 100  # tanh is 1 to every digit kept, and exp would overflow long after


def finite(name: str, value: float, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"`{name}` must be a finite number, not {value}")
    if not low <= value <= high:
        raise InputError(f"`{name}` must be from {low} to {high}, not {value}")
    return value


def clamp(score: float) -> float:
    return max(-LIMIT, min(LIMIT, score))


def rounded(score: float) -> float:
    """A score as it is reported: to 6 decimals, strictly inside (-1, 1), and never -0."""
    return round(clamp(finite("score", score)), 6) + 0.0


def tanh(value: float | Fraction) -> float:
    """Clamped, so that the result is a score."""
    context = Context(prec=_PRECISION)
    grown = context.exp(Decimal.from_float(2 * float(max(-_SATURATED, min(_SATURATED, value)))))
    return clamp(float(context.divide(context.subtract(grown, 1), context.add(grown, 1))))


def atanh(score: float) -> float:
    context, exact = Context(prec=_PRECISION), Decimal.from_float(clamp(score))
    return float(context.ln(context.divide(context.add(1, exact), context.subtract(1, exact)))) / 2


def power(base: float, exponent: float) -> float:
    if exponent == 0:
        return 1.0
    return float(Context(prec=_PRECISION, traps=[]).power(Decimal.from_float(base), Decimal.from_float(exponent)))


def band(score: float) -> str:
    """The band of a score, from `A++` down to `A--`."""
    score = rounded(score)
    if score >= 0.6:
        return "A++" if score >= 0.9 else "A+"
    if score <= -0.6:
        return "A--" if score <= -0.9 else "A-"
    return "A0"


_SMALLEST_WEIGHT = Fraction(1, 10**12)
_STRONGEST = atanh(1)

WeightedEvidence = tuple[float, float] | tuple[float, float, float]
"""Evidence against, evidence for, and a weight; without one, the step's own weight."""


class Scoring(BaseModel):
    """A policy's `[scoring]` table: how steps are weighed, gated and rolled back. It changes no step's decision."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    weights: Literal["m", "uniform"] = "m"
    """A step that has an `m` weighs |m|^gamma, or every step weighs 1."""
    gamma: float = Field(default=1.0, ge=0)
    beta: float = Field(default=0.0, ge=0)
    """The strength of a step's prior `b`."""
    gate_mode: Literal["mul", "u_scale"] = "mul"
    """The gate gives g·rsi, or tanh(g·atanh(rsi))."""
    routine: Literal["monotone", "published"] = "monotone"
    """By the method's published routine, evidence against a step raises its score."""
    rho: float = Field(default=0.2, ge=0, le=1)
    """How far each reading moves the gate towards one minus the lanes' weighted mean."""
    g_min: float = Field(default=0.0, ge=0, le=1)
    """The gate's floor."""
    rollback_drop: float = Field(default=0.25, gt=0)
    """A step that lowers the path by this much is rolled back, up to `max_rollbacks` times."""
    max_rollbacks: int = Field(default=3, ge=0)


def latency_lane(seconds: float, *, p50: float, p95: float) -> float:
    """0 for a step no slower than the median, up to 1 at the 95th percentile."""
    if finite("p95", p95) <= finite("p50", p50):
        raise InputError(f"`p95` ({p95}) must be above `p50` ({p50})")
    return max(0.0, min(1.0, (finite("seconds", seconds) - p50) / (p95 - p50)))


class Gate:
    """A moving average of health, from 1. It depends on order, so record `g` with each step."""

    def __init__(self, *, settings: Scoring | None = None) -> None:
        self._settings = settings or Scoring()
        self.g = 1.0

    def update(self, lanes: Mapping[str, float | None], *, weights: Mapping[str, float] | None = None) -> float:
        """Take a reading of lanes in [0, 1], higher being worse, and return `g`. With no lane, `g` stands."""
        strain = total = Fraction(0)
        for name, level in lanes.items():
            if level is not None:
                weight = Fraction(finite(f"weight of {name}", (weights or {}).get(name, 1), low=0))
                strain += weight * Fraction(finite(name, level, 0, 1))
                total += weight
        if total:
            rho = Fraction(self._settings.rho)
            self.g = max(self._settings.g_min, float((1 - rho) * Fraction(self.g) + rho * (1 - strain / total)))
        return self.g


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
    evidence: Iterable[WeightedEvidence],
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


class Path:
    """Its sums are exact, so order and sharding cannot change the score, and undoing leaves no trace."""

    def __init__(self, *, settings: Scoring | None = None) -> None:
        self._settings = settings or Scoring()
        self._steps: list[tuple[StepScore, bool]] = []
        self._weighted_u = self._weight = Fraction(0)

    @property
    def steps(self) -> list[StepScore]:
        return [step for step, _ in self._steps]

    @property
    def score(self) -> float:
        return rounded(tanh(self._weighted_u / self._weight)) if self._weight else 0.0

    @property
    def band(self) -> str:
        return band(self.score)

    @property
    def first_refused(self) -> int | None:
        """A mean can hide one fatal step, so a path is refused if any step is, whatever its score."""
        return next((index for index, (_, refused) in enumerate(self._steps) if refused), None)

    def push(self, step: StepScore, *, refused: bool = False) -> None:
        self._steps.append((step, refused))
        self._add(step, 1)

    def undo(self) -> StepScore:
        """Take the last step off, and return it."""
        if not self._steps:
            raise InputError("the path has no step to undo")
        step, _ = self._steps.pop()
        self._add(step, -1)
        return step

    def merge(self, shard: "Path") -> None:
        """Add the steps of a shard that was scored under the same settings."""
        if shard._settings != self._settings:
            raise PolicyError("paths that were scored under different settings cannot be merged")
        for step, refused in list(shard._steps):
            self.push(step, refused=refused)

    def push_best(self, attempts: Iterable[tuple[StepScore, bool]]) -> int:
        """Push one of `(step, refused)` attempts at the next step, and return its index.

        An attempt that is refused, or lowers the path by `rollback_drop` or more, is rolled back and the next is
        drawn, up to `max_rollbacks` times. The best of those tried is kept.
        """
        before = self.score
        tried = []
        for step, refused in islice(attempts, self._settings.max_rollbacks + 1):
            self.push(step)
            after = self.score
            self.undo()
            tried.append((step, refused, after))
            if not refused and round(before - after, 6) < self._settings.rollback_drop:
                break
        if not tried:
            raise InputError("there is no attempt to push")
        best = max(range(len(tried)), key=lambda index: (not tried[index][1], tried[index][2]))
        self.push(tried[best][0], refused=tried[best][1])
        return best

    def _add(self, step: StepScore, sign: int) -> None:
        weight = sign * Fraction(step.weight)
        self._weighted_u += weight * Fraction(step.u)
        self._weight += weight
