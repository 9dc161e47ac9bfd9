"""A live run's entries in the ledger: replaying a step, and taking over a run that another process began."""

from collections.abc import Hashable, Iterable
from concurrent.futures import Future
from typing import Any, NamedTuple

from pydantic import ValidationError

from assay.agents.breaker import VERSION, Breaker, BreakerReading
from assay.agents.memory import CALL, RESULT, RunMemory
from assay.agents.state import RunState, lanes_of, scored
from assay.agents.tools import call_key, restore_outcome
from assay.agents.trace import RESET, Reset, TraceStep
from assay.audit.replay import Replayer, Rerun
from assay.core.case import ToolCall
from assay.core.errors import AssayError, InputError, LedgerError, describe
from assay.core.jsontext import Json
from assay.ledger import Entry
from assay.ledger.events import STEP
from assay.scoring import Gate, Scoring, StepScore


def read_again(breaker: Breaker, step: TraceStep, wave: str | None) -> list[BreakerReading]:
    """The readings of the step's measures, after which the breaker is as the step left it."""
    if not step.readings:
        return []
    b = max(step.risk, step.measured, *(probe["magnitude"] for probe in step.probes[:1]))
    first = breaker.measure(step.agent, b, refused=step.is_held(breaker.settings), wave=wave)
    later = [(reading.b, reading.refused) for reading in step.readings[1:]]
    if later and step.released:  # the last reading must answer for the text that went on
        later[-1] = max(later[-1][0], step.released.risk), step.released.is_held(breaker.settings)
    return [first, *(breaker.remeasure(b, refused=refused) for b, refused in later)]


def _replay_step(data: dict[str, Json]) -> Rerun:
    try:
        step, breaker, scoring = TraceStep(**data["step"]), Breaker(**data["before"]), Scoring(**data["scoring"])
    except ValidationError as error:
        raise InputError(describe(error)) from None
    gate = Gate(settings=scoring)
    gate.g = data["g"]
    g = gate.update(lanes_of(step.seconds or 0, breaker, failed=data["failed"]))
    figures = vars(scored(step.released or step, g, scoring))
    replayed = {
        "readings": [reading.model_dump() for reading in read_again(breaker, step, data["wave"])],
        "scoring": {name: figures[name] for name in step.scoring},
    }
    recorded = {name: data["step"][name] for name in replayed}
    return Rerun(recorded, replayed, {"breaker": data["version"]}, {"breaker": VERSION})


def step_replayers() -> dict[str, Replayer]:
    return {STEP: _replay_step}


INPUT = "run_input"


def record_input(memory: RunMemory) -> None:
    """All that the run knows now, which no step's entry holds."""
    context = memory.context
    data = {"version": VERSION, "run": memory.id, "turns": memory.user_turns, "sources": context.sources}
    shared = [f"/sources/{index}" for index in range(len(context.sources))]
    memory.record(INPUT, data | {"open_sources": context.open_sources}, shared=shared)


def restore(state: RunState, entries: Iterable[Entry]) -> None:
    """Bring a new run to where those entries, all of one run, left it."""
    memory = state.memory
    running: dict[int | None, _Started] = {}
    for entry in entries:
        if entry.fault or (data := entry.data) is None:
            cause = entry.fault or "it was erased"
            raise LedgerError(f"entry {entry.index}: {cause}, so its run cannot go on; start a new thread")
        memory.latest = entry.index
        if entry.kind == INPUT:
            for text in data["turns"][len(memory.user_turns) :]:
                memory.tell(text)
            for index, source in enumerate(data["sources"]):
                memory.learn([source], is_open=index in data["open_sources"])
        elif entry.kind == STEP:
            _restore_step(state, data)
        elif entry.kind == RESET:
            state.apply(Reset(**data["reset"]), data["step"])
        elif entry.kind == CALL:
            running[entry.index] = _restore_call(memory, data)
        elif entry.kind == RESULT:
            place, call, outcome, key = running.pop(entry.parent)
            if data.get("paused"):
                memory.withdraw_call(place)
                memory.outcomes.pop(key, None)
            else:
                restore_outcome(memory, place, call, data, outcome)
    for _, call, outcome, _ in running.values():
        outcome.set_exception(AssayError(f"`{call.name}` was started and may have acted, so it was not run again"))


def _restore_step(state: RunState, data: dict[str, Json]) -> None:
    step, breaker = TraceStep(**data["step"]), Breaker(**data["before"])
    read_again(breaker, step, data["wave"])
    state.breaker = breaker.model_copy(update={"settings": state.breaker.settings, "reach": state.breaker.reach})
    state.gate.g = step.scoring["g"]
    if step.readings:
        state.path.push(StepScore(**step.scoring), refused=step.released is None)
    state.add(step, data["wave"])
    for text in data.get("spoken", ()):
        state.memory.say(text)


class _Started(NamedTuple):
    place: int
    call: ToolCall
    outcome: Future[Any]
    key: Hashable


def _restore_call(memory: RunMemory, data: dict[str, Json]) -> _Started:
    call = ToolCall(name=data["name"], arguments=data["arguments"], id=data["id"])
    outcome: Future[Any] = Future()
    key = data["attempt"] and (data["attempt"][0], call_key(call.name, call.arguments), data["attempt"][1])
    if key:
        memory.outcomes[key] = outcome
    return _Started(memory.add_call(call), call, outcome, key)
