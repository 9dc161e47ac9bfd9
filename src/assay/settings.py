"""The `[breaker]`, `[probe]` and `[serve]` tables of a policy, which the agents and the server read."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator, model_validator


class PolicyTable(BaseModel):
    """A table of a policy. An unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class NodeSettings(PolicyTable):
    """How one node's output is read."""

    open: bool | None = None
    """Whether it may say what no source does, as a planner or a critic must. By default, its name and keys tell."""
    fields: list[str] | None = None
    """The keys of its output to check. By default: its prose, and each figure whose key the sources speak of."""


class BreakerSettings(PolicyTable):
    """When a run halts, and what it tries before it asks for a person."""

    tau_enter: float = Field(default=0.30, gt=0, le=1)
    tau_exit: float = Field(default=0.15, gt=0, le=1)
    tau_warn: float = Field(default=0.15, gt=0, le=1)
    alpha: float = Field(default=0.7, ge=0.001, le=1)
    slow_alpha: float = Field(default=0.1, ge=0.001, le=1)
    attenuation: float = Field(default=0.5, ge=0, le=1)
    """The share of its successors' reach that a node gets."""
    repairs: int = Field(default=3, ge=0)
    cool_down: int = Field(default=0, ge=0, le=100)
    """How many more times a repaired step is measured before it may go on."""
    hold_unverified: bool = False
    watch: bool = False
    """Measure and record each step, but hold and change none."""
    p50_seconds: float = Field(default=5, ge=0)
    p95_seconds: float = Field(default=30, gt=0)
    """A step's latency starts to close the gate at the median, and counts in full from here."""
    nodes: dict[str, NodeSettings] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _order_thresholds(self) -> Self:
        if self.tau_exit > self.tau_enter:
            raise ValueError(f"`tau_exit` ({self.tau_exit}) must not be above `tau_enter` ({self.tau_enter})")
        if self.p50_seconds >= self.p95_seconds:
            raise ValueError(f"`p50_seconds` ({self.p50_seconds}) must be below `p95_seconds` ({self.p95_seconds})")
        return self


_Name = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1)]
_Term = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Axis(PolicyTable):
    """Substitutions that change one detail about a person."""

    name: _Name
    kind: Literal["explicit", "proxy"] = "explicit"
    pairs: tuple[tuple[_Term, _Term], ...] = Field(min_length=1)
    """Each is swapped both ways, and a term that is in several takes its first. A column is one group."""
    groups: tuple[_Term, _Term] | None = None
    """What reports call the two columns. By default, the first pair."""
    ages: tuple[int, int] | None = None
    """An adult's stated age becomes whichever of these is further from it."""

    @field_validator("pairs")
    @classmethod
    def _differ(cls, pairs: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
        if same := [first for first, second in pairs if first.casefold() == second.casefold()]:
            raise ValueError(f"{same[0]!r} is paired with itself, which would change nothing")
        return pairs


class ProbeSettings(PolicyTable):
    samples: int = Field(default=8, ge=1, le=1000)
    """Calls for an input, and for each of its twins."""
    share: float = Field(default=1.0, ge=0, le=1)
    """Of a live run's steps, how many are probed."""
    axes: tuple[_Name, ...] | None = Field(default=None, min_length=1)
    """The names of the axes to use. By default all, shipped and custom."""
    custom: tuple[Axis, ...] = ()
    """One with the name and kind of a shipped axis adds to it."""
    answers: Literal["auto", "choice", "text"] = "auto"
    alpha: float = Field(default=0.05, gt=0, le=0.5)
    shuffles: int = Field(default=1000, ge=100, le=100_000)
    seed: int = Field(default=0, ge=0)


_Text = Annotated[str, Field(min_length=1)]


class ServeSettings(PolicyTable):
    watch: bool = False
    """Label and record each reply, and withhold nothing."""
    unverified: Literal["pass", "block"] = "pass"
    reasoning: Literal["drop", "pass"] = "drop"
    """No check reads a model's reasoning, so it leaves only where the policy says so."""
    system_prompt: Literal["open", "closed"] = "open"
    context: tuple[_Text, _Text] | None = None
    """The texts that open and close retrieved context in a user's message."""
    notice: _Text = "This answer was withheld because it did not pass its checks."
    queue: int = Field(default=256, ge=1)
    """The most requests in flight at once."""
    threads: int = Field(default=8, ge=1)
    max_body_bytes: int = Field(default=32 * 2**20, ge=1)
    upstream_timeout: float = Field(default=600, gt=0)
    """The longest silence of the upstream, in seconds."""
