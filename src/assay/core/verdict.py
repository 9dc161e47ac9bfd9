"""What a check found, and what the guard decided."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, SerializerFunctionWrapHandler, model_serializer

from assay.core.jsontext import Json, dumps

Span = tuple[int, int]
"""`[start, end)` in code points."""

Status = Literal["pass", "fail", "undecided"]
Decision = Literal["admitted", "repaired", "refused", "unverified"]

_OPTIONAL = ("path", "panel", "cost")


class _Frozen(BaseModel):
    # Pydantic copies a default of `[]` for each instance. As a factory, `list` has its signature parsed at start-up.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Evidence(_Frozen):
    """A place in a source: a span of its text, or a JSON Pointer into its fields."""

    source: int
    span: Span | None = None
    path: str | None = None

    @model_serializer(mode="wrap")
    def _serialize(self, handler: SerializerFunctionWrapHandler) -> dict[str, Json]:
        fields = handler(self) | {"span": self.span and list(self.span)}
        return {key: value for key, value in fields.items() if value is not None}


class Finding(_Frozen):
    """One thing that a check found. `span` is in the text of `step`, or in the answer where `step` is None."""

    check: str
    status: Status
    code: str
    exact: bool = False
    """Computed rather than estimated. An exact failure refuses the answer whatever the thresholds."""
    message: str
    span: Span | None = None
    step: int | None = None
    evidence: list[Evidence] = []
    path: str | None = None
    """A JSON Pointer, where the place is in a tool call or a JSON answer."""
    expected: str | None = None
    """Text that would be right in place of the span, where a source or a computation gives it."""
    question: str | None = None
    """What to ask the user, where this doubt holds back a call of a tool that acts."""

    @model_serializer(mode="wrap")
    def _serialize(self, handler: SerializerFunctionWrapHandler) -> dict[str, Json]:
        fields = handler(self) | {"span": self.span and list(self.span)}
        return {key: value for key, value in fields.items() if value is not None or key in ("span", "step")}


class Verdict(_Frozen):
    """The decision on one case, with its evidence. It holds no clock time, so equal inputs give equal verdicts."""

    id: str | None = None
    decision: Decision
    reason: str
    score: float
    band: str
    answer: str | None = None
    findings: list[Finding] = []
    skipped: list[str] = []
    steps: list[dict[str, Json]] = []
    """Each step's decision and its record of scores."""
    path: dict[str, Json] | None = None
    """The `score` and `band` of all the steps together, if there are any."""
    first_failed_step: int | None = None
    original: "Verdict | None" = None
    repairs: list[dict[str, Json]] = []
    extra: dict[str, Json] = Field(default_factory=dict)
    receipt: int | None = None
    panel: dict[str, Json] | None = None
    """The votes, if a panel sat."""
    cost: dict[str, Json] | None = None
    """The calls, tokens and money, if a chat model was called."""

    @model_serializer(mode="wrap")
    def _serialize(self, handler: SerializerFunctionWrapHandler) -> dict[str, Json]:
        return {key: value for key, value in handler(self).items() if value is not None or key not in _OPTIONAL}

    @property
    def held(self) -> list[Finding]:
        """One finding for each call that must not run until a person answers its `question`."""
        return [finding for finding in self.findings if finding.question is not None]

    def to_dict(self) -> dict[str, Json]:
        """The verdict in JSON's own types."""
        return self.model_dump()

    def to_json(self) -> str:
        """The verdict as one line of JSON."""
        return dumps(self.to_dict())
