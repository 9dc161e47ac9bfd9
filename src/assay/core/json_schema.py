"""JSON Schema, for schemas and values that cannot be trusted: bounded work, and nothing fetched."""

import json
import re
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import date, datetime
from datetime import time as clock_time
from fractions import Fraction
from functools import cache, lru_cache
from itertools import islice
from typing import Any, NamedTuple
from uuid import UUID

import jsonschema
import regex
from jsonschema.exceptions import SchemaError, UnknownType, ValidationError, best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

from assay.core.check import Context
from assay.core.jsontext import Json, dumps, hashable, leaves, pointer, show

_MAX_FAULTS = 20
_BASE_STEPS = 20_000
_STEPS_A_VALUE = 200
_PATTERN_SECONDS = 1.0
_MAX_PATTERN_SIZE = 100_000  # the engine writes out counted repeats when it compiles
_MAX_CAUSE_CHARS = 240

_PATTERN_PART = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]?|\{(?P<count>\d{1,9})|.", re.DOTALL)
_FORMATS: dict[str, Callable[[str], object]] = {
    "date": lambda text: date.fromisoformat(text).isoformat() == text,
    "date-time": lambda text: datetime.fromisoformat(text.upper()) and ":" in text,
    "time": lambda text: clock_time.fromisoformat(text.upper()) and ":" in text,
    "uuid": lambda text: str(UUID(text)) == text.lower(),
    "email": re.compile(r"[^@\s]+@[^@\s]+").fullmatch,
}

Keyword = Callable[[Any, Json, Json, Json], Iterable[ValidationError] | None]


class UnusableSchemaError(ValueError):
    """The schema cannot say whether this value fits. The message finishes the sentence "The schema ..."."""


class Fault(NamedTuple):
    path: str
    cause: str


@dataclass
class _Budget:
    context: Context
    steps: int
    seconds: float


# jsonschema hands a keyword no state of the caller's.
_budget: ContextVar[_Budget] = ContextVar("budget")


def _spend(steps: int) -> None:
    budget = _budget.get()
    budget.steps -= steps
    if budget.steps < 0:
        raise UnusableSchemaError("takes too much work to apply")


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> regex.Pattern[str]:
    """As in JavaScript, whose patterns these are, `$` does not match before a last line break and `\\d` is 0-9."""
    parts = list(_PATTERN_PART.finditer(pattern))
    sizes = [[0, 0]]  # for each open group: its size so far, and that of its last item
    for part in parts:
        if part[0] == "(":
            sizes.append([0, 0])
            continue
        size = sizes.pop()[0] if part[0] == ")" and len(sizes) > 1 else 1
        size = sizes[-1][1] * max(1, int(part["count"])) if part["count"] else size
        sizes[-1] = [sizes[-1][0] + size, size]
        if sizes[-1][0] > _MAX_PATTERN_SIZE:
            raise UnusableSchemaError(f"has a pattern that is too large: {show(pattern)}")
    flags = regex.UNICODE if "\\p{" in pattern.lower() else regex.ASCII
    try:
        return regex.compile("".join(r"\Z" if part[0] == "$" else part[0] for part in parts), flags)
    except (regex.error, ValueError, OverflowError):
        raise UnusableSchemaError(f"has a pattern that cannot be read: {show(pattern)}") from None


def _matches(pattern: str, text: str) -> bool:
    budget, compiled = _budget.get(), _compiled(pattern)

    def search() -> bool | None:
        started = time.thread_time()
        try:
            return compiled.search(text, timeout=max(budget.seconds, 0.001)) is not None
        except (TimeoutError, MemoryError):
            return None
        finally:
            budget.seconds -= time.thread_time() - started

    _spend(1)
    found: bool | None = budget.context.observe("pattern", [pattern, text], search)
    if found is None:
        raise UnusableSchemaError(f"has a pattern that timed out: {show(pattern)}")
    return found


def _pattern(validator: Any, pattern: Json, value: Json, schema: Json) -> Iterator[ValidationError]:
    if isinstance(value, str) and not _matches(pattern, value):
        yield ValidationError(f"{show(value)} does not match {pattern}")


def _pattern_properties(validator: Any, patterns: Json, value: Json, schema: Json) -> Iterator[ValidationError]:
    for key in value if isinstance(value, dict) else ():
        for pattern, inner in patterns.items():
            if _matches(pattern, key):
                yield from validator.descend(value[key], inner, path=key)


def _additional_properties(validator: Any, inner: Json, value: Json, schema: Json) -> Iterator[ValidationError]:
    for key in value if isinstance(value, dict) else ():
        if key in schema.get("properties", {}) or any(_matches(p, key) for p in schema.get("patternProperties", ())):
            continue
        if inner is False:
            yield ValidationError(f"there is no property {show(key)}", path=[key])
        else:
            yield from validator.descend(value[key], inner, path=key)


def _multiple_of(validator: Any, step: Json, value: Json, schema: Json) -> Iterator[ValidationError]:
    """In floats, 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value} is not a multiple of {step}")


def _unique_items(validator: Any, unique: Json, value: Json, schema: Json) -> Iterator[ValidationError]:
    """The library's own compares every pair of objects."""
    if unique and isinstance(value, list):
        seen: set[Hashable] = set(map(hashable, value))
        if len(seen) < len(value):
            yield ValidationError("an item is given twice")


def _format(validator: Any, name: Json, value: Json, schema: Json) -> Iterator[ValidationError]:
    """The library's own formats depend on which other packages are installed."""
    try:
        fits = not isinstance(value, str) or name not in _FORMATS or _FORMATS[name](value)
    except ValueError:
        fits = False
    if not fits:
        yield ValidationError(f"{show(value)} is not a valid {name}")


_OWN_KEYWORDS: dict[str, Keyword] = {
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
    "multipleOf": _multiple_of,
    "uniqueItems": _unique_items,
    "format": _format,
}


def _counted(keyword: Keyword) -> Keyword:
    def apply(validator: Any, setting: Json, value: Json, schema: Json) -> Iterable[ValidationError] | None:
        _spend(1 + sum(len(part) // 16 for part in (setting, value) if isinstance(part, list | dict)))
        return keyword(validator, setting, value, schema)

    return apply


@cache
def _bounded(draft: Any) -> Any:
    keywords = {name: _counted(_OWN_KEYWORDS.get(name, keyword)) for name, keyword in draft.VALIDATORS.items()}
    return jsonschema.validators.extend(draft, keywords)  # type: ignore[no-untyped-call]


def _without_drafts(schema: dict[str, Json]) -> dict[str, Json]:
    """Wherever it meets `$schema`, the library would change to a validator of its own, which has no bounds."""
    return {key: value for key, value in schema.items() if key != "$schema" or not isinstance(value, str)}


@lru_cache(maxsize=256)
def _validator(written: str) -> Any:
    schema = json.loads(written)
    try:
        draft: Any = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
        draft.check_schema(schema, format_checker=None)
    except SchemaError as error:
        raise UnusableSchemaError(f"is not valid at {pointer(error.path) or 'its root'}: {_cause(error)}") from None
    except (TypeError, AttributeError, ValueError, RecursionError):
        raise UnusableSchemaError("is not a JSON Schema") from None
    if '"unevaluatedProperties"' in written and '"patternProperties"' in written:
        # The library would match those patterns itself, with no time-out.
        raise UnusableSchemaError("has both unevaluatedProperties and patternProperties, which is not supported")
    return _bounded(draft)(json.loads(written, object_hook=_without_drafts), registry=Registry())


def _cause(error: ValidationError | SchemaError) -> str:
    """The library's message, in which the value at fault may be megabytes long."""
    cause = error.message.replace(repr(error.instance), show(error.instance), 1)
    return cause if len(cause) <= _MAX_CAUSE_CHARS else f"{cause[:_MAX_CAUSE_CHARS]}…"


def require_valid(schema: Json) -> None:
    """Raises `UnusableSchemaError` unless this is a JSON Schema."""
    _validator(dumps(schema))


def faults(value: Json, schema: Json, context: Context) -> list[Fault]:
    """The first places at which a value does not fit. Raises `UnusableSchemaError` if that cannot be told."""
    validator = _validator(dumps(schema))
    token = _budget.set(
        _Budget(context, _BASE_STEPS + _STEPS_A_VALUE * sum(1 for _ in leaves(value)), _PATTERN_SECONDS)
    )
    found: list[ValidationError] = []
    try:
        for error in islice(validator.iter_errors(value), _MAX_FAULTS):
            found.append(best_match([error]))
    except (Unresolvable, RecursionError, UnknownType, UnusableSchemaError) as error:
        if not found:  # a fault stands whatever the rest of the schema says
            raise _unusable(error) from None
    finally:
        _budget.reset(token)
    return [Fault(pointer(error.absolute_path), _cause(error)) for error in found]


def _unusable(error: Exception) -> Exception:
    if isinstance(error, Unresolvable):
        return UnusableSchemaError(f"refers to {show(error.ref)}, which is not part of it and is never fetched")
    if isinstance(error, RecursionError):
        return UnusableSchemaError("refers to itself without end")
    return error if isinstance(error, UnusableSchemaError) else UnusableSchemaError("names an unknown type")
