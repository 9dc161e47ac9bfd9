"""The gate: how far a host's telemetry lets a step's score count."""

from collections.abc import Mapping
from fractions import Fraction

from assay.core.errors import InputError
from assay.scoring.numbers import finite
from assay.scoring.settings import Scoring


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
