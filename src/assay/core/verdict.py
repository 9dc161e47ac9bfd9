"""What a check found, what the guard decided, and the record of it that the ledger keeps."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from assay.core.case import Case
from assay.core.errors import InputError
from assay.core.jsontext import Json, dumps, plain

Span = tuple[int, int]
"""`[start, end)` in code points."""

Status = Literal["pass", "fail", "undecided"]
Decision = Literal["admitted", "repaired", "refused", "unverified"]
Kind = Literal["contradicted", "unsupported", "citation", "quotation", "cannot_run"]
"""What a finding is about, for code that acts on the findings of any check."""

_CODES: dict[Kind, str] = {
    "contradicted": """contradicted_claim opposite_word bound_mismatch date_mismatch field_mismatch identifier_mismatch
        name_mismatch negation_mismatch quantity_mismatch text_mismatch time_mismatch unit_mismatch word_mismatch
        judge_contradicted""",
    "unsupported": "unsupported_claim unsupported_figure judge_unsupported",
    "citation": "mark_supported mark_unchecked unknown_source unsupported_mark wrong_source",
    "quotation": "quote_altered quote_drops_negation quote_found quote_not_found quote_unchecked",
    "cannot_run": "check_crashed model_unavailable repair_crashed",
}
KINDS: dict[str, Kind] = {code: kind for kind, codes in _CODES.items() for code in codes.split()}
"""The kind of each built-in code that has one. A finding with another code gives its own `kind`."""

_OPTIONAL = ("path", "judge", "panel", "cost")

EVENT_KIND = re.compile("[a-z][a-z0-9_]{0,63}")

NewestEvent = Callable[[str, str], dict[str, Json] | None]
"""Takes a kind and a tag, and gives the data of the ledger's newest such event."""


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
    probability: float | None = Field(default=None, ge=0, le=1)
    """That the claim is right, where a model estimated it."""
    kind: Kind | None = None
    """By default that of its code. JSON holds it only where it is another."""

    @property
    def is_in_tool_call(self) -> bool:
        return self.span is None and (self.path or "").startswith("/tool_calls/")

    @model_validator(mode="before")
    @classmethod
    def _default_kind(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and fields.get("kind") is None:
            return fields | {"kind": KINDS.get(str(fields.get("code")))}
        return fields

    @model_serializer(mode="wrap")
    def _serialize(self, handler: SerializerFunctionWrapHandler) -> dict[str, Json]:
        fields = handler(self) | {"span": self.span and list(self.span)}
        if self.kind == KINDS.get(self.code):
            fields.pop("kind", None)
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
    judge: dict[str, Json] | None = None
    """What the judge was asked and what came of it, if it was called."""
    panel: dict[str, Json] | None = None
    """The votes, if a panel sat."""
    cost: dict[str, Json] | None = None
    """The calls, tokens and money, if a chat model was called."""

    @model_serializer(mode="wrap")
    def _serialize(self, handler: SerializerFunctionWrapHandler) -> dict[str, Json]:
        return {key: value for key, value in handler(self).items() if value is not None or key not in _OPTIONAL}

    @property
    def calls_may_run(self) -> bool:
        """Whether its tool calls were checked and none is refused or held, whatever became of the text beside them."""
        own = [found for found in self.findings if found.step is None]
        # A fault with no span is not known to lie in the text, and a reply that was cut off may lack further calls.
        stops = (
            one.question or (one.status == "fail" and not one.span) or one.code.startswith("reply_") for one in own
        )
        return any((one.path or "").startswith("/tool_calls/") for one in own) and not any(stops) and not self.errors

    @property
    def held(self) -> list[Finding]:
        """One finding for each call that must not run until a person answers its `question`."""
        return [finding for finding in self.findings if finding.question is not None]

    def __bool__(self) -> bool:
        """True only for an answer that may be used: one that was admitted or repaired."""
        return self.decision in ("admitted", "repaired")

    @property
    def first(self) -> "Verdict":
        """The verdict on the answer as the model gave it, before any repair."""
        return self if self.original is None else self.original

    @property
    def errors(self) -> list[Finding]:
        """The findings of checks that crashed or lost their model. A verdict that has any is never admitted."""
        return [finding for finding in self.findings if finding.kind == "cannot_run"]

    def to_dict(self) -> dict[str, Json]:
        """The verdict in JSON's own types."""
        return self.model_dump()

    def to_json(self) -> str:
        """The verdict as one line of JSON."""
        return dumps(self.to_dict())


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
