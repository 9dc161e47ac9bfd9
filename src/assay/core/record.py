"""All that the ledger keeps of one decision: enough to reach it again."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from assay.core.case import Case
from assay.core.errors import InputError
from assay.core.jsontext import Json, plain
from assay.core.verdict import Verdict

EVENT_KIND = re.compile("[a-z][a-z0-9_]{0,63}")

NewestEvent = Callable[[str, str], dict[str, Json] | None]
"""Takes a kind and a tag, and gives the data of the ledger's newest such event."""


@dataclass(frozen=True)
class CheckEvent:
    """Something that a check leaves for the ledger, which stores it under the verdict. No verdict rests on it."""

    kind: str
    data: dict[str, Json] = field(default_factory=dict)
    tags: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not EVENT_KIND.fullmatch(self.kind) or self.kind in ("verdict", "redaction"):
            raise InputError(f"an event's kind is a snake_case name that the ledger does not use; found {self.kind!r}")
        object.__setattr__(self, "data", plain(dict(self.data)))

    def to_store(self, record: "Record", newest: NewestEvent) -> "list[CheckEvent]":
        """What the ledger stores for it. A subclass may compare itself with earlier events here."""
        return [self]


@dataclass(frozen=True)
class Record:
    case: Case
    verdict: Verdict
    """With `receipt` None: the entry's index is not known until it is written."""
    policy: dict[str, Json]
    """In full, with the checks that ran under `only` and every default written out."""
    checks: dict[str, str]
    """The version of each check, by name."""
    observations: dict[str, Json]
    """Model outputs and time-outs, from `Context.observe`."""
    events: Sequence[CheckEvent] = ()
    """On the answer as the model gave it, before any repair."""
    parent: int | None = None
    """The entry that it belongs to, such as the verdict on the step that it tries to repair."""
