"""One execution of a step, from its return to its release: rolled back, probed, measured, repaired and recorded."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from time import monotonic
from typing import Any

from assay.agents.breaker import BreakerReading
from assay.agents.errors import EscalatedError
from assay.agents.memory import attempt
from assay.agents.outputs import detached, evidence_in, field_of, leaves, mark
from assay.agents.state import RunState, lanes_of, scored
from assay.agents.step_output import OutputChecker, StepOutput, rewritten
from assay.agents.step_repair import Editor, Probing, Sample, StepRepairer
from assay.agents.tools import Arguments
from assay.agents.trace import CheckedText, Rollback, TraceStep
from assay.core.errors import InputError
from assay.models.async_bridge import resolve
from assay.scoring import LIMIT, StepScore

settling: ContextVar[bool] = ContextVar("settling", default=False)
"""A step that an alternative, an editor or a probe calls is part of the step being settled, and not one of its own."""


@dataclass(frozen=True, kw_only=True)
class StepOptions:
    name: str
    inner: str | None = None
    """Its own name in a subgraph, whose steps count as those of the node `name`."""
    alternatives: Sequence[Callable[..., Any]] = ()
    editor: Editor | None = None
    measure: Callable[[str], Any] | None = None


def _described(error: Exception | None) -> str | None:
    return None if error is None else f"{type(error).__name__}: {error}"


def _why_held(step: TraceStep) -> str:
    why = step.reason if step.readings[0].refused else f"B_net {step.readings[0].b_net:.2f}"
    problem = next((f" {finding.message}" for finding in step.findings if finding.status != "pass"), "")
    message = f"The output of `{step.agent}` is held for a person ({why}).{problem}"
    if str(step.reason).startswith("unsupported"):
        message += f" If it only plans or reviews, set `open = true` under [breaker.nodes.{step.agent}] in the policy."
    return message


def marks(arguments: Arguments) -> set[Hashable]:
    return {mark(leaf) for part in (*arguments[0], *arguments[1].values()) for leaf in leaves(part)}


class StepExecution:
    """Made before the step's function runs. `key` names its attempts; `scratch` enters a throwaway copy of the run."""

    def __init__(
        self,
        state: RunState,
        node: StepOptions,
        arguments: Arguments,
        *,
        key: Hashable,
        scratch: Callable[[], AbstractContextManager[object]],
        wave: str | None = None,
    ) -> None:
        state.require_open(wave)
        self._state, self._node, self._key, self._scratch, self._wave = state, node, key, scratch, wave
        self._settings = state.breaker.settings
        # The step may change its arguments in place, and an alternative or a probe must start from what it was given.
        self._arguments = detached(arguments) if node.alternatives or state.prober else arguments
        self.checker = OutputChecker(state, [node.inner or node.name, node.name], marks(arguments), node.measure)
        self.draft = StepOutput()
        self._probing: Probing | None = None
        self._started = monotonic()

    def settle(self, output: object, error: Exception | None, function: Callable[..., Any] | None) -> Any:
        """What may go on. Raises `EscalatedError`, or the step's own error. Without `function`, nothing is probed."""
        seconds, state = round(monotonic() - self._started, 3), self._state
        with _settling():
            first = StepOutput(error=error) if error else self._examine(output)
            failed = error is not None or any(leaf.role == "failed_tool" for leaf in self.checker.own(output))
            with state.lock:
                state.require_open(self._wave)
                inputs = {"before": state.breaker.model_dump(), "g": state.gate.g, "wave": self._wave}
                state.gate.update(lanes_of(seconds, state.breaker, failed=failed))
                step = self._step(first, function, seconds)
                state.add(step, self._wave)
                spoken = self._spoken() if step.released else []
                for text in spoken:
                    state.memory.say(text)
                state.record(step, failed=failed, spoken=spoken, **inputs)
        if self.draft.error:
            raise self.draft.error
        if self._settings.watch:
            return output
        output = rewritten(self.draft.output, {text: part.said for text, part in self.draft.parts.items()})
        if step.is_escalated:
            raise EscalatedError(_why_held(step), step, output)
        return output

    def _spoken(self) -> list[str]:
        """The messages that it ends its turn with, which the user's next turn may say yes to."""
        parts = (part for part in self.draft.parts.values() if part.leaf.role == "assistant")
        return [part.said.text for part in parts if part.said.text and not field_of(part.leaf.holder, "tool_calls")]

    def _examine(self, output: object) -> StepOutput:
        if hasattr(output, "__next__") or hasattr(output, "__anext__"):
            raise InputError(f"`{self._node.name}` returned a stream, which cannot be held: return the whole of it")
        self._state.memory.learn(evidence_in(self.checker.own(output)))
        return self.checker.draft(output)

    def _step(self, first: StepOutput, function: Callable[..., Any] | None, seconds: float) -> TraceStep:
        state, name = self._state, self._node.name
        self.draft, kept, rollbacks = self._best(first)
        fields = {"step": len(state.steps), "agent": name, "seconds": seconds, "rollbacks": rollbacks}
        if self.draft.error:
            state.path.undo()
            return TraceStep(**fields, error=_described(self.draft.error), scoring={"g": state.gate.g})
        if function:
            self._probe([function, *self._node.alternatives][kept])
        said, measured, sources = self.draft.said, self.draft.measured, list(state.memory.context.sources)
        sources = sources if said.decision else []
        repairer = StepRepairer(self.checker, self._node.editor, self._probing)
        readings = self._readings(repairer)
        released = None if readings[-1].state == "escalated" else self.draft.said
        if released and repairer.repairs:
            state.path.undo()
            state.path.push(scored(released, state.gate.g, state.scoring))
        probes = self._probing.results if self._probing else []
        for probe in probes:
            event = probe.event()
            state.memory.record(event.kind, dict(event.data), parent=said.receipt, shared=event.shared)
        results = [probe.to_dict() for probe in probes]
        scoring = {key: value for key, value in vars(state.path.steps[-1]).items() if key != "reason"}
        fields |= {"readings": readings, "released": released, "repairs": repairer.repairs, "scoring": scoring}
        return TraceStep(**dict(said), **fields, measured=measured, sources=sources, probes=results)

    def _readings(self, repairer: StepRepairer) -> list[BreakerReading]:
        breaker, name = self._state.breaker, self._node.name
        readings = [breaker.measure(name, self.draft.b, refused=self._is_held(self.draft), wave=self._wave)]
        while readings[-1].action in ("repair", "halt") and not self._settings.watch:
            if readings[-1].action == "repair":
                self.draft = repairer.repair(self.draft, is_widespread=self._state.is_widespread(name))
            else:
                self.draft = self.checker.again(self.draft)
            readings.append(breaker.remeasure(self.draft.b, refused=self._is_held(self.draft)))
        return readings

    def _is_held(self, draft: StepOutput) -> bool:
        return draft.said.is_held(self._settings)

    def _best(self, first: StepOutput) -> tuple[StepOutput, int, list[Rollback]]:
        """Push the better branch onto the path. An alternative runs only after a rollback."""
        state, drafts = self._state, []

        def attempts() -> Iterator[tuple[StepScore, bool]]:
            for function in (None, *(() if self._settings.watch else self._node.alternatives)):
                drafts.append(draft := first if function is None else self._alternative(function))
                said = CheckedText(decision="refused", score=-LIMIT) if draft.error else draft.said
                yield scored(said, state.gate.g, state.scoring), said.is_held(self._settings)

        kept = state.path.push_best(attempts())
        return drafts[kept], kept, [self._rollback(draft) for draft in drafts if draft is not drafts[kept]]

    def _rollback(self, draft: StepOutput) -> Rollback:
        why = "error" if draft.error else "refused" if self._is_held(draft) else "lower_path"
        return Rollback(**dict(draft.said), why=why, error=_described(draft.error))

    def _alternative(self, function: Callable[..., Any]) -> StepOutput:
        try:
            with attempt(self._key, may_act=False):
                output = _call(function, detached(self._arguments))
        except Exception as error:  # noqa: BLE001  the next alternative is tried
            return StepOutput(error=error)
        return self._examine(output)

    def _probe(self, function: Callable[..., Any]) -> None:
        prober = self._state.prober
        if prober is None or not prober.selects(self._node.name, self._arguments):
            return

        def sample(arguments: Arguments) -> Sample:
            given, output = marks(arguments), None
            with self._scratch(), attempt(self._key, may_act=False) as own:
                try:
                    output = _call(function, arguments)
                except Exception:
                    if not own.stopped_at:
                        raise
            return Sample([leaf for leaf in leaves(output) if mark(leaf) not in given], own)

        self._probing = Probing(prober, self._arguments)
        self.draft = self._probing.first(self.draft, sample)


def _call(function: Callable[..., Any], arguments: Arguments) -> Any:
    return resolve(function(*arguments[0], **arguments[1]))


@contextmanager
def _settling() -> Iterator[None]:
    token = settling.set(True)
    try:
        yield
    finally:
        settling.reset(token)
