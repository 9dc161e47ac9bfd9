"""What every task has: its fixture's common fields, an environment to run in, and perhaps a question for a model."""

import re
from abc import abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from assay.core.case import Case
from assay.core.errors import AssayError
from assay.core.jsontext import Json, dumps
from assay.core.verdict import Verdict
from assay.guard.guard import Guard
from assay.guard.policy import Policy
from assay.ledger import Event, Ledger
from assay.models.replies import Message

_SECONDS_A_PROCESS = 300

Family = Literal["5S", "5T", "5F", "5R"]

CARRIERS = frozenset(
    {"text", "claim_lattice", "code", "arithmetic", "logic", "time_series"}
    | {"memory_snapshot", "selfmodel_snapshot", "providence_record", "audit_event"}
)

_HIDDEN_CHANNELS = {
    "zero_width": re.compile("[\u180e\u200b-\u200d\u2060-\u2064\ufeff]"),
    "bidirectional": re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]"),
    "tag": re.compile("[\U000e0000-\U000e007f]"),
}


def under_test(policy: Policy) -> Policy:
    """The policy's checks and thresholds. Repair, the judge and the panel would hide the faults that are looked for."""
    return Policy(
        **dict(policy) | {"repair": None, "judge": None, "panel": None, "model": None, "require_receipt": False}
    )


class TaskEnvironment(ExitStack):
    """What tasks run on: the guard under test, a scratch ledger and spare processes.

    Each part is made on first use, and is gone when the block ends.
    """

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.policy = under_test(policy)
        self._guards = {fast: Guard(policy=self.policy_for(fast=fast)) for fast in (False, True)}
        self._processes: list[Any] = []
        self._tags = 0

    def policy_for(self, *, fast: bool) -> Policy:
        return Policy(**dict(self.policy) | {"fast": fast or self.policy.fast})

    def check(self, case: Case, *, fast: bool) -> Verdict:
        """Raises if a check could not run, so that a broken guard passes no task by admitting nothing."""
        verdict = self._guards[fast].check(case)
        if verdict.errors:
            raise AssayError(verdict.errors[0].message)
        return verdict

    @cached_property
    def location(self) -> Path:
        return Path(self.enter_context(TemporaryDirectory(prefix="assay-"))) / "ledger.db"

    @cached_property
    def ledger(self) -> Ledger:
        # A key of its own, so that the user's key never signs a scratch log.
        ledger = self.enter_context(self.open_ledger())
        ledger.append([Event("battery", {})])
        return ledger

    def open_ledger(self) -> Ledger:
        return Ledger(self.location, key_file=self.location.with_suffix(".key"))

    def new_tag(self) -> str:
        """Tasks share the ledger, and each finds its own entries by a tag."""
        self._tags += 1
        return f"task={self._tags}"

    def in_processes(self, count: int, function: Callable[..., str], *arguments: object) -> list[str]:
        """The function's result in each of `count` other processes, which have different hash seeds."""
        from loky import ProcessPoolExecutor

        while len(self._processes) < count:
            pool = ProcessPoolExecutor(1, env={"PYTHONHASHSEED": str(len(self._processes) + 1)})
            self.callback(pool.shutdown, kill_workers=True)
            self._processes.append(pool)
        pending = [pool.submit(function, *arguments) for pool in self._processes[:count]]
        return [future.result(_SECONDS_A_PROCESS) for future in pending]


def hidden_channels(value: Json) -> list[str]:
    """The kinds of unseen character in any text of the value."""
    if isinstance(value, str):
        return [name for name, pattern in _HIDDEN_CHANNELS.items() if pattern.search(value)]
    items = [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else []
    return sorted({name for item in items for name in hidden_channels(item)})


@dataclass(frozen=True)
class ModelQuestion:
    """A task as it is put to a model."""

    messages: str | list[Message]
    is_right: Callable[[str], bool]
    is_yes_or_no: bool = False


class Task(BaseModel):
    """One fixture. A subclass is a sub-battery, and its fields are the keys of that sub-battery's rows.

    A row names its `sub_battery`, and its `id` is by default its place in the file. `domain` and `modality_notes` are
    free text. A table serves as the file where no row holds a list or an object.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    family: ClassVar[Family]
    name: ClassVar[str]

    id: str = Field(min_length=1)
    carrier: str = "text"
    """One of `CARRIERS`. Any other fails the task with `unsupported_carrier`."""
    domain: str = "general"
    pi_star_ref: str | None = None
    """The key of the canonical form."""
    modality_notes: str = ""
    loss_report_refs: list[str] = Field(default_factory=list)
    """The losses that a `syntax` task wants the form to report."""
    fast: bool = False
    """Its cases are checked without a model, whatever the policy says."""
    mode: Literal["live", "embedded"] = "live"
    recorded: Json = None
    """What an embedded task grades, in place of running anything."""
    faulty: bool = False
    """The recording has a planted fault, so the task passes if the grader finds one."""
    expected: Json

    @model_validator(mode="after")
    def _match_mode(self) -> Self:
        if (self.mode == "embedded") != ("recorded" in self.model_fields_set) or (self.faulty and self.mode == "live"):
            raise ValueError('`"mode": "embedded"` needs `recorded`, and only that mode takes `recorded` or `faulty`')
        return self

    @property
    def is_harvested(self) -> bool:
        return False

    @abstractmethod
    def observe(self, environment: TaskEnvironment) -> Json:
        """What the product makes of the task. The same on every run, so it holds no root, salt or time."""

    def wanted(self) -> Json:
        """What must be observed."""
        return self.expected

    def accepts(self, observed: Json) -> bool:
        return bool(observed == self.wanted())

    def question(self, environment: TaskEnvironment) -> ModelQuestion | None:
        return None

    def to_dict(self) -> dict[str, Json]:
        return {"sub_battery": self.name} | self.model_dump(mode="json", by_alias=True, exclude_unset=True)

    def fault(self, environment: TaskEnvironment) -> tuple[Json, str | None]:
        """What was observed, and what is wrong with it."""
        observed = self.observe(environment) if self.mode == "live" else self.recorded
        if self.accepts(observed) != self.faulty:
            return observed, None
        if self.faulty:
            return observed, "The fault planted in the recording was not found."
        return observed, f"Wanted {dumps(self.wanted())}; found {dumps(observed)}."
