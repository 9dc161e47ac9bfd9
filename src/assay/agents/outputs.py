"""Finding the texts, figures and evidence in whatever a step returns, and putting new texts in their places."""

import copy
import dataclasses
from collections import deque
from collections.abc import Callable, Hashable, Mapping
from decimal import Decimal
from enum import Enum
from functools import singledispatch
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from assay.core.errors import InputError
from assay.core.jsontext import Json
from assay.core.limits import MAX_JSON_DEPTH
from assay.core.messages import Speaker, role_of

Role = Speaker | Literal["failed_tool", "document"]

_SEQUENCES = (list, tuple, deque, set, frozenset)
# Where a client's response has both keys, the second holds all that the model wrote.
_ENVELOPES = (("usage", "choices"), ("finish_reason", "message"), ("parallel_tool_calls", "output"))


class OutputValue(NamedTuple):
    value: str | int | float | Decimal | Enum
    keys: tuple[str, ...]
    """The keys on the way to it, but for those inside a message."""
    role: Role | None = None
    holder: object = None
    """The message or document that it is the text of."""

    @property
    def key(self) -> str:
        return self.keys[-1] if self.keys else ""

    @property
    def is_evidence(self) -> bool:
        return self.role in ("tool", "document")

    @property
    def is_choice(self) -> bool:
        """No source can support it, but a probe must see it."""
        return isinstance(self.value, bool | Enum)

    @property
    def shown(self) -> str:
        return str(self.value.value if isinstance(self.value, Enum) else self.value)


Visit = Callable[[OutputValue], object]
Stamp = Callable[[Any, list[OutputValue]], object]


def field_of(value: object, name: str) -> Any:
    return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)


@singledispatch
def parts_of(value: object) -> Mapping[Any, object]:
    """What a container holds, by key or index. An integration registers its own types."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, BaseModel):
        return {**vars(value), **(value.model_extra or {})}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    if isinstance(value, _SEQUENCES):
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return dict(zip(getattr(value, "_fields", range(len(value))), items, strict=True))
    return vars(value) if isinstance(value, SimpleNamespace) else {}


def changed(value: Any, changes: Mapping[Any, object]) -> Any:
    """A copy of a container, with those parts in place of its own."""
    if isinstance(value, BaseModel):
        return value.model_copy(update=changes)
    if isinstance(value, _SEQUENCES):
        items = [changes.get(key, item) for key, item in parts_of(value).items()]
        if isinstance(value, deque):
            return deque(items, value.maxlen)
        return value._make(items) if hasattr(value, "_make") else type(value)(items)
    if isinstance(value, Mapping) and not isinstance(value, dict):
        return {**value, **changes}
    other = copy.copy(value)
    if isinstance(other, dict):
        other.update(changes)
        return other
    for name, part in changes.items():
        object.__setattr__(other, name, part)
    return other


def detached(
    value: Any, change: Callable[[Any, str], Any] | None = None, key: str = "", above: tuple[int, ...] = ()
) -> Any:
    """A copy of every container, so that what a step changes in place is changed for it alone.

    `change` is given each value that is no container, with the key that it is under.
    """
    parts, above = _open(value, above), (*above, id(value))
    if not parts and not isinstance(value, list | dict | deque | set):
        return change(value, key) if change else value
    inner = {name: detached(part, change, name if type(name) is str else key, above) for name, part in parts.items()}
    return changed(value, inner)


def _open(value: object, above: tuple[int, ...]) -> Mapping[Any, object]:
    """A chat model or a tool may be kept in a state, and is a record too, but it holds no step's words."""
    if len(above) > MAX_JSON_DEPTH:
        raise InputError(f"a step's input or output is nested more than {MAX_JSON_DEPTH} deep, which is past the limit")
    return {} if id(value) in above or callable(value) or hasattr(type(value), "invoke") else parts_of(value)


def _speaker(value: object, parts: Mapping[Any, object], keys: tuple[str, ...]) -> tuple[Role | None, object]:
    """Whose words a message or a document holds, and the key of those words."""
    if isinstance(parts.get("page_content"), str):
        return "document", "page_content"
    if isinstance(value, tuple) and keys[-1:] == ("messages",) and len(value) == 2 and isinstance(value[0], str):
        return role_of(value[0]), 1
    name = parts.get("role") or parts.get("type")
    role = role_of(name) if isinstance(name, str) and "content" in parts else None
    if role != "tool" and isinstance(parts.get("content"), Mapping):  # a record of its own, to be read as any other
        return None, None
    if "role" not in parts and name in ("agent", "bot", "customer", "client", "observation"):  # a record's own `type`
        return None, None
    if role == "tool" and parts.keys().isdisjoint(("role", "tool_call_id")):  # a record of a hammer is no evidence
        return None, None
    return "failed_tool" if role == "tool" and field_of(value, "status") == "error" else role, "content"


def _rebuilt(value: Any, parts: Mapping[Any, object], new: Callable[[Any, object], object]) -> Any:
    changes = {key: made for key, part in parts.items() if (made := new(key, part)) is not part}
    return changed(value, changes) if changes else value


def _content(content: Any, place: OutputValue, visit: Visit) -> object:
    """A message's content is a text, or a list of texts and blocks."""
    if isinstance(content, str):
        return visit(place._replace(value=content))
    parts = parts_of(content)
    if not isinstance(content, list | tuple):
        parts = {"text": parts["text"]} if "text" in parts else {}
    return _rebuilt(content, parts, lambda _, part: _content(part, place, visit))


def walk(
    value: Any, visit: Visit, stamp: Stamp | None = None, keys: tuple[str, ...] = (), above: tuple[int, ...] = ()
) -> Any:
    """The value with what `visit` makes of each leaf, and `stamp` of each message. Only what changes is copied."""
    if isinstance(value, str | int | float | Decimal | Enum):
        return visit(OutputValue(value, keys))
    parts, above = _open(value, above), (*above, id(value))
    role, name = _speaker(value, parts, keys)
    if role:
        place = OutputValue("", keys, role, value)
        if parts.get("tool_calls") and not isinstance(parts[name], str):
            visit(place)  # calls with no text beside them are found by this leaf
        message = _rebuilt(value, {name: parts[name]}, lambda _, content: _content(content, place, visit))
        return stamp(message, leaves(value)) if stamp else message
    if inner := next((inner for mark, inner in _ENVELOPES if mark in parts and inner in parts), None):
        parts = {inner: parts[inner]}
    return _rebuilt(
        value, parts, lambda key, part: walk(part, visit, stamp, (*keys, key) if type(key) is str else keys, above)
    )


def leaves(value: object) -> list[OutputValue]:
    found: list[OutputValue] = []

    def collect(leaf: OutputValue) -> object:
        found.append(leaf)
        return leaf.value

    walk(value, collect)
    return found


def mark(leaf: OutputValue) -> Hashable:
    """The same for a leaf of a step's input, and that leaf passed on as it was. A new message is never the same."""
    return (leaf.role, leaf.key, leaf.value, str(field_of(leaf.holder, "id")))


def evidence_in(found: list[OutputValue]) -> list[Json]:
    return [leaf.value for leaf in found if leaf.is_evidence and leaf.value]
