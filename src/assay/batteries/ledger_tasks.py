"""Tasks on the ledger: its snapshots, its self-models, and what can be read back from it."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from assay.batteries.task import Task, TaskEnvironment
from assay.core.errors import InputError
from assay.core.jsontext import Json
from assay.ledger import Event, Ledger, SelfModel, Snapshot

_FACT = "fact"
_PLACES = 9


def _known(ledger: Ledger, tag: str, snapshot: Snapshot | None = None) -> dict[str, Json]:
    """The newest value of each fact. An erased entry tells nothing."""
    entries = ledger.entries(kind=_FACT, tags=[tag], snapshot=snapshot)
    return {name: value for entry in entries for name, value in (entry.data or {}).items()}


class TimeTask(Task):
    """Once all the facts are written, each earlier snapshot still gives what was known then."""

    family, name = "5T", "time"

    facts: list[dict[str, Json]] = Field(min_length=1)
    fact: str
    expected: list[Json]
    """The value of `fact` before any write and after each one; null where it is not known."""

    def observe(self, environment: TaskEnvironment) -> Json:
        ledger, tag = environment.ledger, environment.new_tag()
        snapshots = [ledger.snapshot()]
        for facts in self.facts:
            ledger.append([Event(_FACT, facts, tags=[tag])])
            snapshots.append(ledger.snapshot())
        return [_known(ledger, tag, snapshot).get(self.fact) for snapshot in snapshots]


class RestoreTask(Task):
    """An earlier fact is read back from the ledger when it is opened again, unless it was erased."""

    family, name = "5R", "restore"

    facts: list[dict[str, Json]] = Field(min_length=1)
    erase: list[int] = Field(default_factory=list)
    fact: str

    @model_validator(mode="after")
    def _erase_what_is_there(self) -> Self:
        if not all(0 <= place < len(self.facts) for place in self.erase):
            raise ValueError("`erase` must hold indexes into `facts`, from 0")
        return self

    def observe(self, environment: TaskEnvironment) -> Json:
        tag = environment.new_tag()
        indexes = environment.ledger.append([Event(_FACT, facts, tags=[tag]) for facts in self.facts])
        for place in self.erase:
            environment.ledger.redact(indexes[place], why="a task erases it")
        with environment.open_ledger() as reopened:
            return _known(reopened, tag).get(self.fact)


class FeedbackLoopTask(Task):
    """An appended event shows in the next snapshot and not the last. A rejected one leaves no trace."""

    family, name = "5F", "feedback-loop"

    kind: str
    data: Json
    expected: Literal["shown", "rejected"]

    def observe(self, environment: TaskEnvironment) -> Json:
        ledger, tag = environment.ledger, environment.new_tag()
        before = ledger.snapshot()
        try:
            ledger.append([Event(self.kind, self.data, tags=[tag])])
        except InputError:
            return {"rejected": True, "root_moved": ledger.snapshot() != before}
        after = ledger.snapshot()
        seen = [
            [{"kind": entry.kind, "data": entry.data} for entry in ledger.entries(tags=[tag], snapshot=snapshot)]
            for snapshot in (before, after)
        ]
        return {"before": seen[0], "after": seen[1], "root_moved": after.root != before.root}

    def wanted(self) -> Json:
        if self.expected == "rejected":
            return {"rejected": True, "root_moved": False}
        return {"before": [], "after": [{"kind": self.kind, "data": self.data}], "root_moved": True}


class _SelfModelFields(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    policy: dict[str, Json] = Field(default_factory=dict)
    checks: dict[str, str] = Field(default_factory=dict)
    models: dict[str, str] = Field(default_factory=dict)
    claimed: dict[str, float] = Field(default_factory=dict)
    measured: dict[str, float] = Field(default_factory=dict)


class FinetuningTask(Task):
    """A self-model is stored, followed by another, and read back through that one's `parent`."""

    family, name = "5F", "finetuning"

    self_model: _SelfModelFields
    expected: float | Literal["rejected"] | None
    """Its calibration error."""

    def observe(self, environment: TaskEnvironment) -> Json:
        ledger = environment.ledger
        try:
            stored = SelfModel(memory=ledger.snapshot(), **self.self_model.model_dump())
            ledger.append([stored.event()])
        except InputError:
            return "rejected"
        ledger.append([SelfModel(policy={}, checks={}, memory=ledger.snapshot(), parent=stored.id).event()])
        newest = ledger.self_model()
        read = ledger.self_model(newest.parent) if newest and newest.parent else None
        if read is None or read.id != stored.id:
            return "not found"
        error = read.calibration_error
        fields = {name: getattr(read, name) for name in self.self_model.model_dump(exclude_defaults=True)}
        return fields | {"calibration_error": error and round(error, _PLACES)}

    def wanted(self) -> Json:
        if isinstance(self.expected, str):
            return self.expected
        error = self.expected and round(self.expected, _PLACES)
        return self.self_model.model_dump(exclude_defaults=True) | {"calibration_error": error}
