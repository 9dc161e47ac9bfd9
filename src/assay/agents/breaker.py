"""B_net and the control machine. It reads no clock and no text, so the same measures give the same readings."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from assay.settings import BreakerSettings

VERSION = "1"
"""Changed whenever the same measures may give other readings."""

Phase = Literal["normal", "warning", "intervention", "recovery", "escalated"]
Action = Literal["proceed", "repair", "halt", "escalate"]

_PLACES = 6


class Reading(BaseModel):
    """One measure of a step, and what the machine made of it."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    b: float
    refused: bool
    """Or unverified, where the policy holds that too."""
    x: float
    b_net: float
    slow: float
    state: Phase
    action: Action
    cause: str | None = None
    """The node that caused a halt."""


@dataclass(frozen=True)
class Average:
    """A moving average, corrected for its start."""

    raw: float = 0.0
    mass: float = 0.0
    """`1 - (1 - alpha)^t`, built up by products, which unlike powers are the same on every platform."""

    def after(self, x: float, alpha: float) -> "Average":
        return Average((1 - alpha) * self.raw + alpha * x, (1 - alpha) * self.mass + alpha)

    @property
    def value(self) -> float:
        return round(self.raw / self.mass, _PLACES) if self.mass else 0.0


class Breaker(BaseModel):
    """The fields are all of its state. `measure` opens a step, and `remeasure` follows until it may go on."""

    model_config = ConfigDict(defer_build=True)

    settings: BreakerSettings = Field(default_factory=BreakerSettings)
    reach: dict[str, float] = Field(default_factory=dict)
    fast: Average = Average()
    slow: Average = Average()
    latched: bool = False
    wave: str | None = None
    fired: list[tuple[str, float]] = Field(default_factory=list)
    """The nodes of the present wave, each with its weighted risk."""
    before_wave: tuple[Average, Average] = (Average(), Average())
    cause: str | None = None
    tried: int = 0
    cooling: int = 0

    def measure(self, node: str, b: float, *, refused: bool, wave: str | None = None) -> Reading:
        """Nodes that share a `wave` fired at once, so their risks add up to one value of x."""
        if wave is None or wave != self.wave:
            self.wave, self.fired, self.before_wave = wave, [], (self.fast, self.slow)
        self.fired = [*self.fired, (node, self._weighted(node, b))]
        self.fast, self.slow = self.before_wave
        x = self._follow(sum(risk for _, risk in self.fired), refused)
        self.cause = node if refused else max(reversed(self.fired), key=lambda pair: pair[1])[0]
        self.tried = self.cooling = 0
        if not self.latched:
            return self._reading(b, refused, x, "warning" if self.slow.value >= self.settings.tau_warn else "normal")
        if not self.settings.watch:
            return self._reading(b, refused, x, *self._intervene())
        # Nothing is repaired, so the latch outlasts its cause. The steps that it covers are not at fault.
        if refused or (x and self.fast.value >= self.settings.tau_enter):
            return self._reading(b, refused, x, "intervention", "halt")
        return self._reading(b, refused, x, "recovery")

    def remeasure(self, b: float, *, refused: bool) -> Reading:
        """The held step again, after a repair or a round of cool-down."""
        node = self.fired[-1][0]
        self._restart()
        self.fired = [(node, self._weighted(node, b))]
        x = self._follow(self.fired[0][1], refused)
        if self.cooling:
            self.cooling -= 1
            return self._reading(b, refused, x, "recovery", "halt")
        return self._reading(b, refused, x, *(self._intervene() if self.latched else ("normal", "proceed")))

    def _restart(self) -> None:
        self.fast, self.before_wave = Average(), (Average(), self.slow)

    def _weighted(self, node: str, b: float) -> float:
        """A node that is not in the graph may feed any other, so it counts in full."""
        return b * self.reach[node] / max(self.reach.values()) if node in self.reach else b

    def _follow(self, risk: float, refused: bool) -> float:
        settings, x = self.settings, min(1.0, risk)
        self.fast, self.slow = self.fast.after(x, settings.alpha), self.slow.after(x, settings.slow_alpha)
        self.latched = refused or self.fast.value >= (settings.tau_exit if self.latched else settings.tau_enter)
        return round(x, _PLACES)

    def _intervene(self) -> tuple[Phase, Action]:
        if self.tried == self.settings.repairs:
            return "escalated", "escalate"
        self.tried, self.cooling = self.tried + 1, self.settings.cool_down
        return "intervention", "repair"

    def _reading(self, b: float, refused: bool, x: float, state: Phase, action: Action = "proceed") -> Reading:
        levels = {"x": x, "b_net": self.fast.value, "slow": self.slow.value}
        cause = None if action == "proceed" else self.cause
        reading = Reading(b=b, refused=refused, **levels, state=state, action=action, cause=cause)
        if state == "escalated":  # the step is now a person's, and the run will start afresh when they reset it
            self._restart()
            self.latched, self.fired = False, []
        return reading
