"""A case: what a model said or did, and what there is to check it against."""

import json
import math
from bisect import bisect_right
from collections.abc import Mapping
from decimal import Decimal
from itertools import accumulate
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from assay.core.errors import InputError, describe
from assay.core.jsontext import Json, dumps, number_text, plain
from assay.core.limits import MAX_ANSWER_BYTES, MAX_SOURCES_BYTES, MAX_STEPS
from assay.core.messages import fields_of_messages, text_of_content
from assay.core.parts import without_parts
from assay.core.traces import fields_of_step

_ARGUMENTS = ("arguments", "args", "input", "input_parameters", "inputParameters", "parameters", "params", "kwargs")
_OUTCOME = ("result_sources", "unfinished")
_NAMING = frozenset(("name", "id", "type"))
# What logs keep beside a call. Any other key may hold its arguments, which must not go unread.
_ABOUT_A_CALL = _NAMING.union(
    _ARGUMENTS,
    ("function", "call_id", "index", "status", "description", "reasoning", "output", "result"),
    _OUTCOME,
)
_TOO_MANY_SOURCES = f"the sources are past the limit of {MAX_SOURCES_BYTES >> 20} MB"
_BETWEEN_STEPS = "\n\n"
_NO_CALLS = object()
_MEASURE = json.JSONEncoder(ensure_ascii=False).encode


def _text(value: object) -> str | None:
    """Numbers keep every digit, and a structured answer is its JSON."""
    if isinstance(value, float) and math.isnan(value):  # a data frame's empty cell
        return None
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return number_text(value)
    value = plain(value)
    return value if value is None or isinstance(value, str) else dumps(value)


def _list(value: object) -> list[Json] | None:
    """A lone item stands for a list of one."""
    if value is None:
        return None
    items = plain(value)
    return items if isinstance(items, list) else [items]


def _least_size(value: object) -> int:
    """Found without a copy, so that sources far past the limit are turned away at once."""
    try:
        items = value if isinstance(value, list) else [value]
        return sum(len(item if isinstance(item, str) else _MEASURE(item)) for item in items if item is not None)
    except (TypeError, ValueError, RecursionError):  # not plain JSON; it is measured once it has been made so
        return 0


def _sources(value: object) -> list[Json] | None:
    if _least_size(value) > MAX_SOURCES_BYTES:
        raise InputError(_TOO_MANY_SOURCES)
    items = _list(value)
    if items is None:
        return None
    return [item if isinstance(item, dict | list) else _text(item) or "" for item in items]


def _tags(value: object) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{key}={_text(item)}" for key, item in value.items()]
    return [text for item in _list(value) or () if (text := _text(item))]


def _size(value: Json) -> int:
    return len((value if isinstance(value, str) else dumps(value)).encode("utf-8", "surrogatepass"))


Text = Annotated[str | None, BeforeValidator(_text)]


class _FrozenInput(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class ToolCall(_FrozenInput):
    """One call of a tool. `arguments` stays as it was given: an object, or text that may not be JSON."""

    name: str
    arguments: Json = Field(default_factory=dict)
    id: Text = None
    result_sources: list[int] = []
    """For a call in `history`: the indexes in `sources` of what it returned."""
    unfinished: bool = False
    """For a call in `history`: it raised an error, or is still running."""

    @model_validator(mode="before")
    @classmethod
    def _flatten(cls, call: Json) -> Json:
        if not isinstance(call, dict):
            return call
        inner = next((call[key] for key in ("function", "custom") if isinstance(call.get(key), dict)), call)
        given = (part[key] for part in (inner, call) for key in _ARGUMENTS if part.get(key) is not None)
        if (arguments := next(given, None)) is None:
            if unread := [key for key in inner if key not in _ABOUT_A_CALL and inner[key] is not None]:
                raise InputError(f"the call has `{unread[0]}` and no `arguments`; put its arguments under that key")
            arguments = {}
        named = {"name": inner.get("name", call.get("function")), "id": call.get("call_id") or call.get("id")}
        return named | {"arguments": arguments} | {key: call[key] for key in _OUTCOME if key in call}


class Turn(_FrozenInput):
    """An earlier turn of the conversation. It says what an answer refers to, and is never evidence."""

    role: str = "user"
    content: Annotated[str, BeforeValidator(text_of_content)] = ""
    tool_calls: Annotated[list[ToolCall] | None, BeforeValidator(_list)] = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, turn: Json) -> Json:
        return {"content": turn} if isinstance(turn, str) else turn


def _reference(value: object) -> str | tuple[str, ...] | list[ToolCall] | None:
    """Expected tool calls are objects that name a tool, and texts or numbers are alternatives. The rest is text."""
    items = _list(value) or []
    if value is _NO_CALLS:
        return []
    if isinstance(plain(value), list) and items and all(type(item) in (str, int, float, Decimal) for item in items):
        texts = tuple(text for item in items if (text := _text(item)) is not None)
        return texts if texts[1:] else next(iter(texts), None)
    is_record = isinstance(value, Mapping) and value.keys() <= _NAMING  # as an extraction task's `{"name": "Ada"}` is
    if items and not is_record and all(isinstance(item, dict) and _names_a_call(item) for item in items):
        return [ToolCall.model_validate(item) for item in items]
    return _text(value)


def _names_a_call(item: dict[str, Json]) -> bool:
    if isinstance(function := item.get("function"), dict):
        return "name" in function
    has_arguments = not item.keys().isdisjoint(_ARGUMENTS)
    return bool(item.get("name", function)) and item.keys() <= (_ABOUT_A_CALL if has_arguments else _NAMING)


class _Fields(_FrozenInput):
    """What a case and each of its steps have in common."""

    id: Text = None
    question: Text = None
    answer: Text = None
    reference: Annotated[str | tuple[str, ...] | list[ToolCall] | None, BeforeValidator(_reference)] = None
    """The right answer, a tuple of answers of which any one is right, or a list of the calls that are expected."""
    sources: Annotated[list[Json] | None, BeforeValidator(_sources)] = None
    """Texts or JSON records. None means that there are none to check against; `[]`, that none was found."""
    open_sources: list[int] = []
    """Indexes of the sources that are open, as a system prompt is. The others are closed."""
    unseen: bool = False
    """The model was also shown something that the case does not hold, such as an image or earlier turns."""
    history: Annotated[list[Turn], BeforeValidator(lambda turns: list(without_parts(_list(turns) or [])))] = []
    question_at: int | None = Field(default=None, ge=0)
    """How many turns of `history` came before the question, where some came after it."""
    tool_calls: Annotated[list[ToolCall] | None, BeforeValidator(_list)] = None
    tools: Annotated[list[dict[str, Json]] | None, BeforeValidator(_list)] = None
    tags: Annotated[list[str], BeforeValidator(_tags)] = []
    extra: Annotated[dict[str, Json], BeforeValidator(plain)] = Field(default_factory=dict)
    """Other columns. They come back in the verdict, and no check reads them."""

    @model_validator(mode="before")
    @classmethod
    def _sort_columns(cls, row: Json) -> Json:
        if isinstance(row, str):
            return {"answer": row}
        if not isinstance(row, Mapping):
            return row
        given = {key: value for key, value in row.items() if value is not None or key not in cls.model_fields}
        if given.get("messages") is not None:
            given = fields_of_messages(_list(given.pop("messages")) or [], given)
        if given.get("steps") and "steps" not in cls.model_fields:
            raise InputError("a step cannot hold a run of its own; list its steps among those of the case")
        is_empty = isinstance(reference := given.get("reference"), str | list) and reference in ([], "[]")
        if is_empty and given.keys() & {"tools", "tool_calls", "steps"}:  # elsewhere it is an empty JSON array
            given["reference"] = _NO_CALLS
        fields = {key: value for key, value in given.items() if key in cls.model_fields and key != "extra"}
        others = {key: value for key, value in given.items() if key not in fields}
        if isinstance(others.get("extra"), Mapping):
            others = {**others.pop("extra"), **others}
        return {**fields, "extra": others}

    def to_dict(self) -> dict[str, Json]:
        """The fields that were given, as JSON from which an equal case can be made."""
        fields = self.model_dump(exclude_defaults=True)
        return fields | {"reference": list(self.reference)} if isinstance(self.reference, tuple) else fields


class Known(_FrozenInput):
    """How many of a log's sources and turns of history came before one of its steps."""

    sources: int = Field(ge=0)
    turns: int = Field(ge=0)
    closed_from: int | None = Field(default=None, ge=0)
    """The sources from this index on were fetched for the step's own turn, so they were closed at that time."""


class Step(_Fields):
    """One step of a solution or run. A step given as text has that text as its `answer`."""

    agent: Text = None
    results: Annotated[list[Json] | None, BeforeValidator(_sources)] = None
    """What its tool calls returned: evidence for its own text and for later steps, but not for those calls."""
    known: Known | None = None
    m: float | None = Field(default=None, allow_inf_nan=False)
    b: float | None = Field(default=None, ge=-1, le=1)


def _steps(value: object) -> list[Json]:
    if isinstance(value, list | tuple) and len(value) > MAX_STEPS:
        raise InputError(f"{len(value):,} steps are past the limit of {MAX_STEPS:,}")
    return [fields_of_step(step) if isinstance(step, dict) else _text(step) or "" for step in _list(value) or ()]


class Case(_Fields):
    """One thing to check. It needs an `answer`, `steps` or `tool_calls`, or OpenAI `messages` that hold them."""

    steps: Annotated[list[Step], BeforeValidator(_steps)] = []
    finish_reason: Text = None
    """The server's word for why the reply ended. One that was cut off, as by `length`, is never admitted."""
    typed_sources: list[int] = []
    """Indexes of the sources that a user could have typed. With any, support by the sources admits nothing."""

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise InputError(describe(error)) from None

    @model_validator(mode="after")
    def _hold_limits(self) -> Self:
        if self.answer is None and not self.steps and self.tool_calls is None:
            raise InputError("a case needs an `answer`, `steps` or `tool_calls`")
        parts: list[_Fields] = [self, *self.steps]
        if sum(_size(part.answer or "") for part in parts) > MAX_ANSWER_BYTES:
            raise InputError(f"the answer is past the limit of {MAX_ANSWER_BYTES >> 20} MB")
        if sum(map(_size, self.all_sources())) > MAX_SOURCES_BYTES:
            raise InputError(_TOO_MANY_SOURCES)
        if any(not 0 <= index < len(part.sources or ()) for part in parts for index in part.open_sources):
            raise InputError("`open_sources` must hold indexes into `sources`, from 0")
        if any(not 0 <= index < len(self.sources or ()) for index in self.typed_sources):
            raise InputError("`typed_sources` must hold indexes into `sources`, from 0")
        return self

    def all_sources(self) -> list[Json]:
        """What the indexes in evidence count: its own sources, then the sources and results of each step."""
        of_steps = (source for step in self.steps for source in (*(step.sources or ()), *(step.results or ())))
        return [*(self.sources or ()), *of_steps]

    def texts(self) -> list[tuple[int | None, str]]:
        """Each text that the model wrote, in order, with its step; the answer's step is None."""
        steps: list[tuple[int | None, str]] = [(i, step.answer) for i, step in enumerate(self.steps) if step.answer]
        return steps if self.answer is None else [*steps, (None, self.answer)]


def join_texts(texts: list[tuple[int | None, str]]) -> str:
    """The texts of a case's steps as one answer."""
    return _BETWEEN_STEPS.join(text for _, text in texts)


def place_in_texts(
    span: tuple[int, int] | None, texts: list[tuple[int | None, str]]
) -> tuple[int | None, tuple[int, int] | None]:
    """The step that a span of the joined texts lies in, and the span within that step."""
    if span is None:
        return None, None
    if len(texts) == 1:
        return texts[0][0], span
    starts = [0, *accumulate(len(text) + len(_BETWEEN_STEPS) for _, text in texts[:-1])]
    index = bisect_right(starts, max(span[1] - 1, 0)) - 1
    step, text = texts[index]
    return step, (max(span[0] - starts[index], 0), min(span[1] - starts[index], len(text)))
