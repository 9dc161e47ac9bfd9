"""What happened in a run, as plain data, and the breaker's thresholds that clean runs suggest."""

import math
from collections.abc import Iterable
from fractions import Fraction
from itertools import groupby
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from assay.agents.breaker import Breaker, BreakerReading, Phase, edges_of, reach
from assay.core.case import Case
from assay.core.errors import InputError
from assay.core.jsontext import Json
from assay.core.verdict import Decision, Finding, Verdict
from assay.guard.steps.views import steps_of
from assay.ledger import Entry
from assay.ledger.events import REDACTION, STEP, VERDICT, intact_data
from assay.repair.loop import THRESHOLD
from assay.settings import BreakerSettings

RESET = "run_reset"
"""The kind of the entry that holds a person's answer to an escalation."""


class _Plain(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class CheckedText(_Plain):
    """A text of a step, with the checks' word on it. With no `decision`, the step said nothing to check."""

    text: str | None = None
    decision: Decision | None = None
    reason: str | None = None
    score: float = 0.0
    findings: list[Finding] = Field(default_factory=list)
    """Their spans are in `text`, and their evidence is in the step's `sources`."""
    receipt: int | None = None

    def is_held(self, settings: BreakerSettings) -> bool:
        return self.decision == "refused" or (self.decision == "unverified" and settings.hold_unverified)

    @property
    def risk(self) -> float:
        return max(0.0, -self.score)


class Rewrite(CheckedText):
    by: Literal["editor", "guard", "panel"]
    b: float


class Repair(_Plain):
    """One intervention. Of its `rewrites`, the one with the least `b` is measured again."""

    route: Literal["rewrite_loop", "panel"]
    rewrites: list[Rewrite] = Field(default_factory=list)
    panel: dict[str, Json] | None = None
    """As in a verdict: the `stance`, its `weights`, and the `votes`, each with why it was `pruned`."""
    error: str | None = None


class Rollback(CheckedText):
    """An output that was put aside for an alternative's."""

    why: Literal["refused", "error", "lower_path"]
    error: str | None = None


class Reset(_Plain):
    """A person's answer to an escalation. If they `approved`, the run went on, with their `text` if they gave one."""

    by: str
    approved: bool = True
    text: str | None = None


class TraceStep(CheckedText):
    """The fields of `CheckedText` are those of the step's output before any repair."""

    step: int
    agent: str
    sources: list[Json] = Field(default_factory=list)
    measured: float = 0.0
    """By the user's own measure of bias."""
    readings: list[BreakerReading] = Field(default_factory=list)
    """The first is of that output, and each later one follows a repair or a round of cool-down."""
    released: CheckedText | None = None
    """What went on to the next node, with its label. None if nothing did."""
    repairs: list[Repair] = Field(default_factory=list)
    probes: list[dict[str, Json]] = Field(default_factory=list)
    """The first is of the node, and each later one of its answers as a repair rewrote them."""
    rollbacks: list[Rollback] = Field(default_factory=list)
    scoring: dict[str, Json] = Field(default_factory=dict)
    """As in a verdict's `steps`: `m`, `rsi`, `g`, `rsi_used`, `b`, `beta`, `u`, `rsi_final` and `weight`."""
    seconds: float | None = None
    error: str | None = None
    reset: Reset | None = None

    @property
    def halt(self) -> BreakerReading | None:
        """The reading that stopped the step; where the run was only watched or recorded, that would have."""
        return next((reading for reading in self.readings if reading.action != "proceed"), None)

    @property
    def is_escalated(self) -> bool:
        """Whether it still waits for a person."""
        went_on = self.reset is not None and self.reset.approved
        return bool(self.readings) and self.readings[-1].state == "escalated" and not went_on


class Trace(_Plain):
    """A run's graph and steps. Where `settings.watch` is set, as for a recorded run, no step was really held."""

    tag: str | None = None
    settings: BreakerSettings
    edges: dict[str, list[str]]
    """Every node, with its successors."""
    reach: dict[str, float]
    steps: list[TraceStep]
    path: dict[str, Json] | None = None
    """The `score` and `band` of the steps together."""
    erased: list[int] = Field(default_factory=list)
    """The numbers of the steps that were erased from the ledger."""

    @property
    def state(self) -> Phase | Literal["erased"]:
        """How the run ended, which is not known once a step is erased: that one may have stopped it."""
        if any(step.is_escalated for step in self.steps):
            return "escalated"
        if self.erased:
            return "erased"
        states = [reading.state for step in self.steps for reading in step.readings]
        return states[-1] if states and states[-1] != "escalated" else "normal"

    @classmethod
    def of_steps(cls, steps: list[TraceStep], edges: dict[str, list[str]], breaker: Breaker, **rest: Json) -> Self:
        """Without a graph, the order of the steps is drawn. A node outside the graph has the greatest reach."""
        order = [agent for agent, _ in groupby(step.agent for step in steps)]
        edges = {agent: [] for agent in order} | edges if edges else edges_of(order)
        most = max(breaker.reach.values(), default=1.0)
        weights = {node: breaker.reach.get(node, most) for node in edges}
        return cls(settings=breaker.settings, edges=edges, reach=weights, steps=steps, **rest)

    @classmethod
    def of_verdict(cls, case: Case, verdict: Verdict, settings: BreakerSettings | None = None) -> Self:
        """A recorded run, as the breaker would have watched it. Its graph is the order of its agents."""
        settings = (settings or BreakerSettings()).model_copy(update={"watch": True})
        names = [record["agent"] or f"step {record['step']}" for record in verdict.steps]
        edges = edges_of([name for name, _ in groupby(names)])
        breaker = Breaker(settings=settings, reach=reach(edges, settings.attenuation))
        found: dict[int, list[Finding]] = {}
        for finding in verdict.findings:
            found.setdefault(len(case.steps) if finding.step is None else finding.step, []).append(finding)
        texts = [step.answer for step in steps_of(case)[: len(case.steps)]] + [verdict.answer]
        sources, steps = case.all_sources(), []
        for name, record in zip(names, verdict.steps, strict=True):
            index, ruling = record["step"], {key: record[key] for key in ("decision", "reason", "score")}
            said = CheckedText(text=texts[index], findings=found.get(index, []), receipt=verdict.receipt, **ruling)
            reading = breaker.measure(name, said.risk, refused=said.is_held(settings))
            scoring = {key: value for key, value in record.items() if key not in ("step", "agent", *ruling)}
            step = TraceStep(**dict(said), step=index, agent=name, readings=[reading], released=said, scoring=scoring)
            steps.append(step.model_copy(update={"sources": sources}))
        return cls.of_steps(steps, edges, breaker, tag=case.id, path=verdict.path)

    @classmethod
    def of_entries(cls, entries: Iterable[Entry]) -> list[Self]:
        """The live runs among a ledger's entries, such as those of one tag. A redaction among them fills `erased`."""
        sources: dict[int | None, list[Json]] = {}
        steps: dict[str, dict[int, TraceStep]] = {}
        latest: dict[str, dict[str, Json]] = {}
        erased: dict[str, list[int]] = {}
        for entry in entries:
            if (data := intact_data(entry)) is None:
                continue
            if entry.kind == VERDICT:
                sources[entry.index] = data["case"].get("sources", [])
            elif entry.kind == STEP:
                step = TraceStep(**data["step"]).model_copy(update={"sources": sources.get(entry.parent, [])})
                steps.setdefault(data["run"], {})[step.step], latest[data["run"]] = step, data
            elif entry.kind == REDACTION:
                for run, numbers in data.get("steps", {}).items():
                    erased[run] = sorted({*erased.get(run, ()), *numbers})
            elif entry.kind == RESET and data["step"] in (own := steps.get(data["run"], {})):
                own[data["step"]] = own[data["step"]].model_copy(update={"reset": Reset(**data["reset"])})
        return [
            cls.of_steps(
                [*steps[run].values()],
                data["edges"],
                Breaker(**data["before"]),
                tag=data["tag"],
                path=data["path"],
                erased=erased.get(run, []),
            )
            for run, data in latest.items()
        ]


_SMALLEST_STEP = 1e-6


def _above(peaks: list[float], allowed: int) -> float:
    """No lower than the risk that the rewrite loop counts as repaired."""
    return max(THRESHOLD, round(sorted(peaks)[-allowed] + _SMALLEST_STEP, 6))


def thresholds(traces: Iterable[Trace], *, false_halts: float = 0.01) -> dict[str, float]:
    """The keys of a `[breaker]` table under which at most that share of runs like these halts, or warns.

    The traces are of watched or recorded runs. A new run's peak is as likely to have any one rank among theirs as
    another, so the k-th highest of n peaks is passed with a probability of at most k / (n + 1).
    """
    if not 0 < false_halts < 1:
        raise InputError(f"`false_halts` must be between 0 and 1, not {false_halts}")
    traces, share = list(traces), Fraction(str(false_halts))
    if not all(trace.settings.watch for trace in traces):
        raise InputError("a repair restarts B_net, so set thresholds from runs with `watch = true`, or recorded ones")
    if not (allowed := math.floor(share * (len(traces) + 1))):
        needed = math.ceil(1 / share) - 1
        raise InputError(f"a rate of {false_halts} needs at least {needed} clean runs; there are {len(traces)}")
    runs = [[reading for step in trace.steps for reading in step.readings] for trace in traces]
    peaks = [max((math.inf if one.refused else one.b_net for one in run), default=0.0) for run in runs]
    if (enter := _above(peaks, allowed)) > 1:
        raise InputError(
            f"{sum(peak >= 1 for peak in peaks)} of the {len(runs)} runs halt at any threshold, as a refused step "
            f"does, and this rate allows {allowed - 1}; repair their steps or the policy first"
        )
    warn = _above([max((one.slow for one in run), default=0.0) for run in runs], allowed)
    return {"tau_enter": enter, "tau_exit": round(enter / 2, 6), "tau_warn": min(1.0, warn)}
