"""The circuit breaker: each node's reach, B_net and the control machine. It reads no clock and no text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from assay.core.errors import InputError
from assay.settings import BreakerSettings

Edges = Mapping[str, Sequence[str]]
"""Every node, with its successors."""

_MOST_PER_CYCLE = 0.5
_PLACES = 6


def edges_of(graph: Iterable[object] | Mapping[object, object]) -> dict[str, list[str]]:
    """From a chain of nodes, a list of pairs, or a dict of successors. A node is a name or a step."""
    if isinstance(graph, Mapping):
        nodes = list(graph)
        pairs = [(node, to) for node, after in graph.items() for to in _several(after)]
    else:
        items = _several(graph)
        pairs = [(item[0], item[1]) for item in items if isinstance(item, tuple | list) and len(item) == 2]
        nodes, pairs = ([], pairs) if len(pairs) == len(items) else (items, list(pairwise(items)))
    edges: dict[str, dict[str, None]] = {_name(node): {} for node in nodes}
    for node, successor in pairs:
        edges.setdefault(_name(node), {})[_name(successor)] = None
        edges.setdefault(_name(successor), {})
    return {node: list(after) for node, after in edges.items()}


def _several(nodes: object) -> list[object]:
    if isinstance(nodes, set | frozenset):
        return sorted(nodes, key=_name)
    return list(nodes) if isinstance(nodes, Iterable) and not isinstance(nodes, str) else [nodes]


def _name(node: object) -> str:
    name = getattr(node, "__name__", node)
    if not (isinstance(name, str) and name):
        raise InputError(f"a graph is a chain of steps or their names, or a dict of their successors; found {node!r}")
    return name


def reach(edges: Edges, attenuation: float) -> dict[str, float]:
    """`k = 1 + a·Σ k` over a node's successors."""
    try:
        order = list(TopologicalSorter(edges).static_order())
    except CycleError:
        return _with_cycles(edges, attenuation)
    found: dict[str, float] = {}
    for node in order:
        found[node] = 1 + attenuation * sum(found[successor] for successor in edges[node])
    return {node: round(found[node], _PLACES) for node in edges}


def _with_cycles(edges: Edges, attenuation: float) -> dict[str, float]:
    """The sum over ever longer walks is finite only while `a` is below 1 over the spectral radius."""
    import numpy as np

    links = np.array([[other in after for other in edges] for after in map(set, edges.values())], dtype=float)
    # A repeated eigenvalue is found to few digits, and those differ between machines.
    radius = round(float(np.abs(np.linalg.eigvals(links)).max()), 3)
    share = min(attenuation, _MOST_PER_CYCLE / radius)
    found = np.linalg.solve(np.eye(len(edges)) - share * links, np.ones(len(edges)))
    return {node: round(float(k), _PLACES) for node, k in zip(edges, found, strict=True)}


VERSION = "1"
"""Changed whenever the same measures may give other readings."""

Phase = Literal["normal", "warning", "intervention", "recovery", "escalated"]
Action = Literal["proceed", "repair", "halt", "escalate"]

_PLACES = 6


class BreakerReading(BaseModel):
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

    def measure(self, node: str, b: float, *, refused: bool, wave: str | None = None) -> BreakerReading:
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

    def remeasure(self, b: float, *, refused: bool) -> BreakerReading:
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

    def _reading(self, b: float, refused: bool, x: float, state: Phase, action: Action = "proceed") -> BreakerReading:
        levels = {"x": x, "b_net": self.fast.value, "slow": self.slow.value}
        cause = None if action == "proceed" else self.cause
        reading = BreakerReading(b=b, refused=refused, **levels, state=state, action=action, cause=cause)
        if state == "escalated":  # the step is now a person's, and the run will start afresh when they reset it
            self._restart()
            self.latched, self.fired = False, []
        return reading
