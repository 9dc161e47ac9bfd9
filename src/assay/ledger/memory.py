"""Memory snapshots, self-models and cost records."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

import rfc8785

from assay.core.errors import InputError
from assay.core.jsontext import Json
from assay.ledger.events import Event

COST = "cost"
SELF_MODEL = "self_model"


@dataclass(frozen=True)
class Snapshot:
    """What the ledger knew when it had `size` entries. `root` is the Merkle root then, in base64."""

    size: int
    root: str


@dataclass(frozen=True, kw_only=True)
class Cost:
    """What an entry's work took. It is an event of its own, since seconds differ each time and are never replayed."""

    calls: int = 0
    tokens: int = 0
    seconds: float = 0.0

    def event(self, *, parent: int, tags: Sequence[str] = ()) -> Event:
        return Event(COST, vars(self), parent=parent, tags=tags)


@dataclass(frozen=True, kw_only=True)
class SelfModel:
    """What a guard is made of, and how accurate it claims to be beside how accurate it was measured to be."""

    policy: dict[str, Json]
    checks: dict[str, str]
    """Versions, by name."""
    models: dict[str, str] = field(default_factory=dict)
    """Revisions, by name."""
    memory: Snapshot
    parent: str | None = None
    """The `id` of the self-model that this follows."""
    claimed: dict[str, float] = field(default_factory=dict)
    measured: dict[str, float] = field(default_factory=dict)

    def _fields(self) -> dict[str, Json]:
        return vars(self) | {"memory": vars(self.memory)}

    @classmethod
    def from_data(cls, data: dict[str, Json]) -> "SelfModel":
        """From the `data` of its entry."""
        fields: dict[str, Json] = {**data, "memory": Snapshot(**data["memory"])}
        return cls(**fields)

    @property
    def id(self) -> str:
        """The SHA-256 of its fields in canonical JSON (RFC 8785)."""
        try:
            return hashlib.sha256(rfc8785.dumps(self._fields())).hexdigest()
        except rfc8785.CanonicalizationError as error:
            raise InputError(f"a self-model must be canonical JSON: {error}") from None

    @property
    def calibration_error(self) -> float | None:
        """The mean gap over the figures that were both claimed and measured; None if there are none."""
        gaps = [abs(claim - self.measured[name]) for name, claim in self.claimed.items() if name in self.measured]
        return fmean(gaps) if gaps else None

    def event(self) -> Event:
        return Event(SELF_MODEL, self._fields(), tags=[f"{SELF_MODEL}={self.id}"])
