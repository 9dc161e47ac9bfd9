"""JSON values as a model writes them: read strictly, walked, and quoted in messages."""

import json
import math
from collections.abc import Hashable, Iterator

from assay.core.jsontext import Json, dumps, loads, plain

Path = tuple[str | int, ...]

_MAX_SHOWN_CHARS = 80


def _finite(written: str) -> float:
    if not math.isfinite(number := float(written)):
        raise ValueError(f"{written[:_MAX_SHOWN_CHARS]} is not a finite number")
    return number


def read_json(text: str) -> Json:
    """Raises `ValueError` for whatever two parsers might read differently: NaN, a raw line break, a key given twice."""
    value = plain(loads(text))
    json.loads(text, parse_float=_finite, parse_constant=_finite)
    return value


def leaves(value: Json, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    """Each value that holds no other, with its place."""
    if value and isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value


def hashable(value: Json) -> Hashable:
    """Equal for values that JSON holds equal: 1 is 1.0, and is not true."""
    if isinstance(value, dict):
        return frozenset((key, hashable(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(hashable, value))
    return (bool, value) if isinstance(value, bool) else value


def show(value: Json) -> str:
    """A value as JSON, short enough for a message."""
    text = dumps(value)
    return text if len(text) <= _MAX_SHOWN_CHARS else f"{text[:_MAX_SHOWN_CHARS]}…"
