"""Where the marks of a chart go, and the nodes and edges of a run's graph.

Each place in a chart is a percentage, so that it fits any width and its text keeps its size.
"""

import math
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from assay.agents.trace import Trace, TraceStep

_MOST_LABELS = 6
_TICKS = 4

MOST_NODES = 40
_WIDTH, _HEIGHT = 148, 44
_ACROSS, _DOWN = _WIDTH + 16, _HEIGHT + 36
_LANE = 10
_MARGIN = 18
_TONES = dict.fromkeys(("escalated", "halted", "would halt"), "bad")
_TONES |= {"repaired": "info", "unverified": "warn", "passed": "good"}
"""The gravest first."""
_EVENTS = {"repair": ("halted for repair", "bad"), "halt": ("halted", "bad"), "escalate": ("escalated", "bad")}


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: Sequence[float]

    def __call__(self, value: float) -> float:
        """How far along the value is, from 0 to 100."""
        return round(100 * (min(self.high, max(self.low, value)) - self.low) / (self.high - self.low), 2)

    def down(self, value: float) -> float:
        return round(100 - self(value), 2)


def scale(values: Sequence[float | None], low: float | None = None, high: float | None = None) -> Scale:
    """Round ticks that take in the values, and the ends if they are given."""
    known = [value for value in (*values, low, high) if value is not None and math.isfinite(value)] or [0]
    least, most = min(known), max(known)
    if most - least < 1e-9 * max(1, abs(most)):
        most = least + max(1, abs(least))
    rough = (most - least) / _TICKS
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * size for size in (1, 2, 2.5, 5, 10) if unit * size >= rough * (1 - 1e-9))
    first, last = math.floor(least / step + 1e-9), math.ceil(most / step - 1e-9)
    return Scale(first * step, last * step, [round(index * step, 12) for index in range(first, last + 1)])


def across(index: int, count: int) -> float:
    """The middle of one of `count` equal columns."""
    return round(100 * (index + 0.5) / count, 2)


def labelled(count: int) -> range:
    """The columns whose labels there is room for."""
    return range(0, count, max(1, math.ceil(count / _MOST_LABELS)))


def path(values: Sequence[float | None], heights: Scale) -> str:
    """A line through the values, broken at each None."""
    moves, pen = [], "M"
    for index, value in enumerate(values):
        if value is not None:
            moves.append(f"{pen}{across(index, len(values)):g} {heights.down(value):g}")
        pen = "M" if value is None else "L"
    return "".join(moves)


def stack(counts: Mapping[str, float], total: float) -> list[tuple[str, float, float]]:
    """The name, start and width of each part that is not empty."""
    parts, start = [], 0.0
    for name, count in counts.items():
        if count > 0:
            parts.append((name, round(100 * start / total, 3), round(100 * count / total, 3)))
            start += count
    return parts


@dataclass(frozen=True)
class RunNode:
    name: str
    x: int
    y: int
    status: str
    tone: str


@dataclass(frozen=True)
class RunGraph:
    width: int
    height: int
    nodes: list[RunNode]
    edges: list[str]
    """SVG paths, each with its arrowhead."""
    box: tuple[int, int] = (_WIDTH, _HEIGHT)


def _status(step: "TraceStep", *, watched: bool) -> str | None:
    if step.halt and watched:
        return "would halt"
    if step.is_escalated:
        return "escalated"
    if step.halt:
        return "repaired" if step.repairs and step.released and not step.reset else "halted"
    return {"admitted": "passed", "repaired": "repaired", "unverified": "unverified"}.get(step.decision or "")


def _layers(edges: dict[str, list[str]]) -> dict[str, int]:
    """Each node lies below all that lead to it. A cycle is entered at its node that is named first."""
    waiting = Counter(end for start, ends in edges.items() for end in ends if end != start)
    ready = deque(node for node in edges if not waiting[node])
    depths: dict[str, int] = {}
    layers: dict[str, int] = {}
    while len(layers) < len(edges):
        left = [node for node in edges if node not in layers]
        node = ready.popleft() if ready else next((node for node in left if node in depths), left[0])
        layers[node] = depths.get(node, 0)
        for end in edges[node]:
            if end not in layers:
                depths[end] = max(depths.get(end, 0), layers[node] + 1)
                waiting[end] -= 1
                ready += [end] * (not waiting[end])
    return layers


def _arrow(x: int, y: int) -> str:
    return f"M{x - 4} {y - 6}L{x} {y - 1}L{x + 4} {y - 6}"


def _straight(start: RunNode, end: RunNode) -> str:
    x, y, to = start.x + _WIDTH // 2, start.y + _HEIGHT, end.x + _WIDTH // 2
    return f"M{x} {y}C{x} {y + 18} {to} {end.y - 24} {to} {end.y - 6}V{end.y - 1}{_arrow(to, end.y)}"


def _around(start: RunNode, end: RunNode, lane: int, number: int) -> str:
    """By the gaps between layers and a lane at the side, so that it crosses no node."""
    offset, gap = (_WIDTH - 24 if end.y > start.y else 24), 3 * (number % 3)
    x, to = start.x + offset, end.x + offset
    return f"M{x} {start.y + _HEIGHT}v{6 + gap}H{lane}V{end.y - 10 - gap}H{to}V{end.y - 1}{_arrow(to, end.y)}"


def graph_of(trace: "Trace") -> RunGraph | None:
    """None if it has too many nodes to read."""
    names = [*trace.edges, *(end for ends in trace.edges.values() for end in ends)]
    edges = {name: list(dict.fromkeys(trace.edges.get(name, ()))) for name in names}
    if not 0 < len(edges) <= MOST_NODES:
        return None
    layers, seen = _layers(edges), {(step.agent, _status(step, watched=trace.settings.watch)) for step in trace.steps}
    pairs = [(start, end) for start, ends in edges.items() for end in ends]
    back = [(start, end) for start, end in pairs if layers[end] <= layers[start]]
    skips = [(start, end) for start, end in pairs if layers[end] > layers[start] + 1]
    sizes, placed = Counter(layers.values()), Counter[int]()
    left, inner = 2 + _LANE * len(back), _ACROSS * max(sizes.values())
    nodes = {}
    for name, layer in layers.items():
        x = left + (inner - _ACROSS * sizes[layer] + _ACROSS - _WIDTH) // 2 + _ACROSS * placed[layer]
        placed[layer] += 1
        idle = "ran" if (name, None) in seen else "not known" if trace.erased else "did not run"
        status = next((status for status in _TONES if (name, status) in seen), idle)
        nodes[name] = RunNode(name, x, _MARGIN + _DOWN * layer, status, _TONES.get(status, "plain"))
    paths = [_straight(nodes[start], nodes[end]) for start, end in pairs if layers[end] == layers[start] + 1]
    paths += [_around(nodes[start], nodes[end], left - _LANE * (n + 1), n) for n, (start, end) in enumerate(back)]
    paths += [_around(nodes[start], nodes[end], left + inner + _LANE * n, n) for n, (start, end) in enumerate(skips)]
    height = 2 * _MARGIN + _DOWN * max(layers.values()) + _HEIGHT
    return RunGraph(left + inner + _LANE * len(skips), height, list(nodes.values()), paths)


def chart_of(trace: "Trace") -> dict[str, object]:
    """The arguments of the `lines` macro. A step has a point for each time that it was measured."""
    points = [(step, number, reading) for step in trace.steps for number, reading in enumerate(step.readings)]
    events = []
    for column, (_, number, reading) in enumerate(points):
        if reading.action != "proceed":
            events.append((column, *(("would halt", "bad") if trace.settings.watch else _EVENTS[reading.action])))
        elif number:
            events.append((column, "released after repair", "info"))
    settings = trace.settings
    return {
        "series": {"B_net": [one.b_net for *_, one in points], "slow average": [one.slow for *_, one in points]},
        "labels": [f"{step.step}{'′' * min(number, 3)}" for step, number, _ in points],
        "thresholds": {"enter": settings.tau_enter, "exit": settings.tau_exit, "warn": settings.tau_warn},
        "events": events,
        "high": 1,
    }
