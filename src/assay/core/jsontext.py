"""JSON that loses nothing (lone surrogates, NULs, integers of any size), and walking and quoting its values."""

import hashlib
import json
import math
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from typing import Any, TypeAlias

from assay.core.errors import InputError
from assay.core.limits import MAX_JSON_DEPTH

Json: TypeAlias = Any
"""None, a bool, int, finite float or str, or a list or str-keyed dict of these."""

# Python refuses to convert longer integers to or from text, so they travel as strings of digits.
_MAX_INT_DIGITS = 4_000
_LARGEST_INT = 10**_MAX_INT_DIGITS
# Lone surrogates have no UTF-8, and a terminal or a reader of lines would act on the rest.
_ESCAPED = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_TOO_DEEP = f"JSON is nested more than {MAX_JSON_DEPTH} deep, which is past the limit"

Path = tuple[str | int, ...]

_MAX_SHOWN_CHARS = 80


class _WrittenFloat(float):
    """A float that remembers its spelling, for the fields in which every digit counts."""

    written: str


def _read_float(written: str) -> float:
    number = _WrittenFloat(written)
    number.written = written
    return number


def _read_int(written: str) -> int | str:
    return int(written) if len(written) <= _MAX_INT_DIGITS else written


def _read_object(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    record: dict[str, Json] = {}
    for key, value in pairs:
        if key in record and record[key] != value:
            raise InputError(f"the key {key!r} is given twice, with different values")
        record[key] = value
    return record


_DECODER = json.JSONDecoder(parse_float=_read_float, parse_int=_read_int, object_pairs_hook=_read_object, strict=False)


def loads(text: str) -> Json:
    """Read JSON. Raises `json.JSONDecodeError` or `InputError`, both of which are a `ValueError`."""
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None


def load_at(text: str, start: int) -> tuple[Json, int]:
    """The JSON value that begins at `start`, and where it ends. Raises as `loads` does."""
    try:
        return _DECODER.raw_decode(text, start)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None


def dumps(value: Json, *, indent: int | None = None) -> str:
    """Write JSON that always encodes as UTF-8."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent)
    return text if text.isascii() else _ESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def as_text(value: Json) -> str:
    """A text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else dumps(value)


def decoded(value: Json) -> Json:
    """A text that is itself JSON, as a tool's result often is, read as such. Anything else stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return plain(loads(value))
    return value


def digest(value: Json) -> str:
    """SHA-256 in hex, whatever the order of the keys. Not for proofs. Stored observations are found by it."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def ordered_digest(value: Json) -> str:
    """SHA-256 in hex of the JSON as `dumps` writes it. Stored batch keys and SARIF fingerprints depend on it."""
    return hashlib.sha256(dumps(value).encode()).hexdigest()


def pointer(path: Iterable[str | int]) -> str:
    """The JSON Pointer (RFC 6901) of some keys and indexes."""
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in path)


def keys_of(pointer: str) -> list[str]:
    """The keys and indexes of a JSON Pointer."""
    return [part.replace("~1", "/").replace("~0", "~") for part in pointer.split("/")[1:]]


def number_text(number: float | Decimal) -> str:
    """A number's digits, as its file spelled them where that is known."""
    if isinstance(number, _WrittenFloat):
        return number.written
    return str(Decimal(number)) if isinstance(number, int) else str(number)


def plain(value: object, depth: int = 0) -> Json:
    """A copy made of JSON's own types. What JSON cannot hold becomes its text."""
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int):
        return int(value) if abs(value) < _LARGEST_INT else number_text(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else number_text(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if depth >= MAX_JSON_DEPTH:
        raise InputError(_TOO_DEEP)
    if isinstance(value, Mapping):
        return {str(key): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    for method in ("model_dump", "tolist"):  # a client library's records; NumPy's arrays and numbers
        if hasattr(value, method):
            return plain(getattr(value, method)(), depth + 1)
    return str(value)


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
