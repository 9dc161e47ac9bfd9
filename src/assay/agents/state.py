"""The state of a live run: its breaker, gate and path, the steps so far, and the record of each."""

import threading
from collections import defaultdict
from collections.abc import Collection, Hashable

from assay.agents.breaker import VERSION, Breaker, Edges, reach
from assay.agents.errors import EscalatedError
from assay.agents.memory import RunMemory
from assay.agents.probes import Prober
from assay.agents.trace import RESET, CheckedText, Reset, Trace, TraceStep
from assay.core.jsontext import Json
from assay.guard.steps.scores import step_score
from assay.ledger.events import STEP
from assay.scoring import Gate, Path, Scoring, StepScore, latency_lane

_SHARED = ("/edges", "/scoring", "/before/settings", "/before/reach")


def scored(said: CheckedText, g: float, settings: Scoring) -> StepScore:
    return step_score(said.decision and (said.reason or said.decision), said.score, settings, g=g)


def lanes_of(seconds: float, breaker: Breaker, *, failed: bool) -> dict[str, float | None]:
    latency = latency_lane(seconds, p50=breaker.settings.p50_seconds, p95=breaker.settings.p95_seconds)
    return {"latency": latency, "errors": float(failed)}


def _superstep(wave: str | None) -> str | None:
    return wave and wave.partition("|")[0]


class RunState:
    """`lock` is held while a step is settled, so the machine sees one step at a time."""

    def __init__(self, memory: RunMemory) -> None:
        policy = memory.guard.policy
        self.memory, self.lock = memory, threading.Lock()
        self.breaker, self.scoring = Breaker(settings=policy.breaker), policy.scoring
        self.gate, self.path = Gate(settings=policy.scoring), Path(settings=policy.scoring)
        self.prober = Prober(policy) if policy.probe else None
        self.edges: dict[str, list[str]] = {}
        self.ends: Collection[str] = ()
        self.steps: list[TraceStep] = []
        self.unfinished: dict[Hashable, list[Hashable]] = defaultdict(list)
        """By node and arguments, the attempts that ended in nothing. A retry takes one up, so no tool acts again."""
        self._escalated: dict[int, str | None] = {}
        self._affected: dict[str, bool] = {}

    def lay_out(self, edges: Edges, ends: Collection[str] = ()) -> None:
        """`ends` may give the run's answer although they have successors."""
        self.edges, self.ends = {node: list(after) for node, after in edges.items()}, ends
        self.breaker.reach = reach(edges, self.breaker.settings.attenuation)

    def is_widespread(self, node: str) -> bool:
        """Whether half the nodes or more were at fault when they last fired, counting this one."""
        affected = self._affected | {node: True}
        return 2 * sum(affected.values()) >= len(self.edges.keys() | affected.keys())

    @property
    def trace(self) -> Trace:
        path = {"score": self.path.score, "band": self.path.band}
        return Trace.of_steps(list(self.steps), self.edges, self.breaker, tag=self.memory.tags[0], path=path)

    def require_open(self, wave: str | None) -> None:
        """A step that fired beside an escalated one goes on its own merits: their graph waits for both."""
        for index, at in list(self._escalated.items()):
            if wave is None or _superstep(wave) != _superstep(at):
                cause = self.steps[index]
                raise EscalatedError(f"The run is halted at `{cause.agent}` until a person resets it.", cause)

    def add(self, step: TraceStep, wave: str | None) -> None:
        self.steps.append(step)
        if step.readings:
            first = step.readings[0]
            self._affected[step.agent] = first.refused or first.b >= self.breaker.settings.tau_exit
        for said in (step, *step.rollbacks, *filter(None, [step.released])):
            if said.text and said.decision != "admitted":
                self.memory.doubt(said.text)
        if step.is_escalated:
            self._escalated[step.step], self.memory.is_escalated = wave, True

    def record(self, step: TraceStep, **inputs: Json) -> None:
        """With the machine as it was before, so that each entry can be replayed alone."""
        data = {
            "version": VERSION,
            "run": self.memory.id,
            "tag": self.memory.tags[0],
            "step": step.model_dump(exclude={"sources"}),
            "path": {"score": self.path.score, "band": self.path.band},
            "edges": self.edges,
            "scoring": self.scoring.model_dump(),
            **inputs,
        }
        self.memory.record(STEP, data, parent=step.receipt, shared=_SHARED, needed=self._needs_receipts)

    def answer(self, reset: Reset, index: int | None = None) -> None:
        """A person's answer to one escalation, or to all."""
        with self.lock:
            for at in [at for at in self._escalated if index in (None, at)]:
                data = {"version": VERSION, "run": self.memory.id, "step": at, "reset": reset.model_dump()}
                self.memory.record(RESET, data, parent=self.steps[at].receipt, needed=reset.approved)
                self.apply(reset, at)

    def apply(self, reset: Reset, index: int) -> None:
        self.steps[index] = self.steps[index].model_copy(update={"reset": reset})
        if reset.approved:
            self._escalated.pop(index, None)
            self.memory.is_escalated = bool(self._escalated)

    @property
    def _needs_receipts(self) -> bool:
        return self.memory.guard.policy.require_receipt
