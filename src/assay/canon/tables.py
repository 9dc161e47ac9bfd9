"""The form of a table whose columns, types and key are declared."""

import json
import re
import unicodedata
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from itertools import pairwise

from assay.canon.form import RejectedError, Written
from assay.core.jsontext import Json, loads, number_text

Cell = str | bool | Decimal | None

_DECIMAL = re.compile(r"[-+]?(?:\d{1,300}(?:\.\d{0,300})?|\.\d{1,300})(?:[eE][-+]?[0-3]?\d?\d)?", re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)


def json_text(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def json_object(text: str, *keys: str) -> dict[str, Json]:
    try:
        given = loads(text)
    except ValueError as error:
        raise RejectedError(f"it is not JSON: {error}") from None
    if not isinstance(given, dict) or given.keys() != set(keys):
        raise RejectedError(f"it must be a JSON object with just these keys: {', '.join(keys)}")
    return given


def _unfit(value: Json, kind: str) -> RejectedError:
    return RejectedError(f"{str(value)[:40]!r} is not {kind}")


def number_of(value: Json) -> Decimal:
    """A JSON number or a numeral, with every digit that was written."""
    written = number_text(value) if type(value) is int or isinstance(value, float) else value
    if not isinstance(written, str) or not _DECIMAL.fullmatch(written.strip()):
        raise _unfit(value, "a number")
    return Decimal(written)


def _integer(value: Json) -> Decimal:
    number = number_of(value)
    if number != int(number):
        raise _unfit(value, "an integer")
    return number


def _text(value: Json) -> str:
    if not isinstance(value, str):
        raise _unfit(value, "text")
    return unicodedata.normalize("NFC", value)


def _boolean(value: Json) -> bool:
    if str(value).lower() not in ("true", "false"):
        raise _unfit(value, "true or false")
    return str(value).lower() == "true"


def _date(value: Json) -> str:
    try:
        return date.fromisoformat(value if _DATE.fullmatch(str(value)) else "").isoformat()
    except ValueError:
        raise _unfit(value, "a date such as 2024-03-01") from None


_TYPES: dict[str, Callable[[Json], Cell]] = {
    "integer": _integer,
    "number": number_of,
    "text": _text,
    "boolean": _boolean,
    "date": _date,
}


def _written(cell: Cell) -> str:
    if not isinstance(cell, Decimal):
        return json_text(cell)
    digits = format(cell, "f") if cell else "0"
    return digits.rstrip("0").removesuffix(".") if "." in digits else digits


def _cells(row: Json, number: int, columns: dict[str, str], key: list[str]) -> dict[str, Cell]:
    if isinstance(row, list) and len(row) == len(columns):
        row = dict(zip(columns, row, strict=True))
    if not isinstance(row, dict) or row.keys() != columns.keys():
        raise RejectedError(f"row {number} does not have just the declared columns")
    if any(row[name] is None for name in key):
        raise RejectedError(f"row {number} has null in its key")
    try:
        return {name: None if row[name] is None else _TYPES[kind](row[name]) for name, kind in columns.items()}
    except RejectedError as error:
        raise RejectedError(f"row {number}: {error}") from None


def pinned(text: str) -> Written:
    given = json_object(text, "columns", "key", "rows")
    columns, key = given["columns"], [given["key"]] if isinstance(given["key"], str) else given["key"]
    if not isinstance(columns, dict) or not all(isinstance(kind, str) and kind in _TYPES for kind in columns.values()):
        raise RejectedError(f"`columns` must give each name a type: {', '.join(_TYPES)}")
    if not isinstance(key, list) or not key or not all(isinstance(name, str) and name in columns for name in key):
        raise RejectedError("`key` must list declared columns")
    if not isinstance(given["rows"], list):
        raise RejectedError("`rows` must be a list")

    rows = [_cells(row, number, columns, key) for number, row in enumerate(given["rows"])]
    ordered = sorted(rows, key=lambda row: [row[name] for name in key])
    if any(all(one[name] == other[name] for name in key) for one, other in pairwise(ordered)):
        raise RejectedError("two rows have the same key", "undefined")
    names = sorted(columns)
    header = json_text({"columns": {name: columns[name] for name in names}, "key": key})
    lines = [f"[{','.join(_written(row[name]) for name in names)}]" for row in ordered]
    return "\n".join([header, *lines]), ["row_order"] * (rows != ordered) + ["column_order"] * (names != list(columns))
