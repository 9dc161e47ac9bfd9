"""The rewrite loop: score, and while the risk is too high, diagnose, retrieve, rewrite and score again."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from assay.core.errors import InputError

THRESHOLD = 0.1
REWRITES = 3

Payload = TypeVar("Payload")


@dataclass(frozen=True)
class Attempt(Generic[Payload]):
    """A payload with its risk, and the diagnosis and evidence from which it was written."""

    payload: Payload
    risk: float
    diagnosis: Any = None
    evidence: Any = None


@dataclass(frozen=True)
class Rewritten(Generic[Payload]):
    trail: list[Attempt[Payload]]
    """The original, then each rewrite."""
    converged: bool

    @property
    def best(self) -> Attempt[Payload]:
        """The attempt with the least risk; of equals, the earliest."""
        return min(self.trail, key=lambda attempt: attempt.risk)

    @property
    def rewrites(self) -> int:
        return len(self.trail) - 1


def _risk(score: Callable[[Payload], float], payload: Payload) -> float:
    risk = float(score(payload))
    if math.isnan(risk):
        raise InputError("`score` gave NaN, which is neither above nor below the threshold")
    return risk


def rewrite_loop(
    payload: Payload,
    *,
    score: Callable[[Payload], float],
    rewrite: Callable[[Payload, Any, Any], Payload | None],
    diagnose: Callable[[Payload], Any] | None = None,
    retrieve: Callable[[Payload, Any], Any] | None = None,
    threshold: float = THRESHOLD,
    rewrites: int = REWRITES,
) -> Rewritten[Payload]:
    """Rewrite until `score(payload)` is below the threshold, the rewrites are spent, or `rewrite` returns None.

    Each round calls `diagnose(payload)`, `retrieve(payload, diagnosis)` and `rewrite(payload, diagnosis, evidence)`
    on the latest attempt.
    """
    if rewrites < 0 or not math.isfinite(threshold):
        raise InputError("`rewrites` cannot be negative, and `threshold` must be a finite number")
    trail = [Attempt(payload, _risk(score, payload))]
    while trail[-1].risk >= threshold and len(trail) <= rewrites:
        latest = trail[-1].payload
        diagnosis = diagnose(latest) if diagnose else None
        evidence = retrieve(latest, diagnosis) if retrieve else None
        written = rewrite(latest, diagnosis, evidence)
        if written is None:
            break
        trail.append(Attempt(written, _risk(score, written), diagnosis, evidence))
    return Rewritten(trail, trail[-1].risk < threshold)
