"""What goes into the ledger and what comes back out: events, entries, snapshots, self-models and costs."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from statistics import fmean

import rfc8785

from assay.core.errors import InputError, LedgerError
from assay.core.jsontext import Json
from assay.core.verdict import EVENT_KIND

VERDICT = "verdict"
REDACTION = "redaction"
KEY_ROTATION = "key_rotation"
STEP = "run_step"
TURN = "proxy_turn"
KEPT_FOLDER = "kept_folder"
BATCH, OPENS = "batch", "opens"
"""Labels: of each verdict of a batch, its random id; and of the first, the keys that a resume finds it by."""
COST = "cost"
SELF_MODEL = "self_model"


@dataclass(frozen=True)
class Event:
    """Something to record beside the verdicts, such as a model call or a tool call."""

    kind: str
    """A name in snake_case. It is never erased, so it holds no user's text."""
    data: Mapping[str, Json]
    _: KW_ONLY
    parent: int | None = None
    """The entry that this belongs to, and is erased with."""
    tags: Sequence[str] = ()
    shared: Sequence[str] = ()
    """JSON Pointers to the values in `data` that many entries repeat. Each such value is stored once."""

    def __post_init__(self) -> None:
        if not EVENT_KIND.fullmatch(self.kind):
            raise InputError(f"an event's kind is up to 64 of a-z, 0-9 and _, from a letter; found {self.kind!r}")
        if not isinstance(self.data, Mapping):
            raise InputError(f"an event's `data` must be a dict, not {type(self.data).__name__}")
        if self.parent is not None and type(self.parent) is not int:
            raise InputError(f"an event's `parent` must be an entry's index, not {self.parent!r}")
        if isinstance(self.tags, str) or not all(isinstance(tag, str) for tag in self.tags):
            raise InputError("an event's `tags` must be a list of texts")


@dataclass(frozen=True)
class Entry:
    """A recorded event. `data` is None once it is erased, or if it fails its own hashes."""

    index: int
    time: str
    """The writer's clock, in UTC."""
    kind: str
    parent: int | None = None
    tags: list[str] = field(default_factory=list)
    data: dict[str, Json] | None = None
    erased_by: int | None = None
    """The index of the redaction that erased it."""
    fault: str | None = None
    """How it fails its own hashes. None does not vouch for the log as a whole: `Ledger.verify` does."""

    def to_dict(self) -> dict[str, Json]:
        return dict(vars(self))


def intact_data(entry: Entry) -> dict[str, Json] | None:
    """None if it was erased."""
    if entry.fault:
        raise LedgerError(f"entry {entry.index}: {entry.fault}; run `assay ledger verify`")
    return entry.data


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
