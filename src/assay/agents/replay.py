"""Running a recorded step through the breaker and the gate again. Its verdicts are entries of their own."""

from pydantic import ValidationError

from assay.agents.breaker import VERSION, Breaker, Reading
from assay.agents.course import lanes_of, scored
from assay.agents.trace import STEP, TraceStep
from assay.audit.replay import Replayer, Rerun
from assay.core.errors import InputError, describe
from assay.core.jsontext import Json
from assay.scoring import Gate, Scoring


def read_again(breaker: Breaker, step: TraceStep, wave: str | None) -> list[Reading]:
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
