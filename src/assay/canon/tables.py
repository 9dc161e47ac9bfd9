"""The forms of data: a table with declared columns, a series of numbers, and a function sampled into one."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

from assay.canon.registry import RejectedError, Written
from assay.canon.symbolic import rational
from assay.core.jsontext import Json, loads, number_text
from assay.maths import Node, UndefinedError, evaluate, parse, symbols
from assay.maths.tokens import fraction_text, integer_text
from assay.maths.values import Evaluator, bits

Cell = str | bool | Decimal | None

_DECIMAL = re.compile(r"[-+]?(?:\d{1,300}(?:\.\d{0,300})?|\.\d{1,300})(?:[eE][-+]?[0-3]?\d?\d)?", re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)

GAP = "nan"
MAX_POINTS = 10_001

_MAX_BITS = 256
_GRID = {"from": Fraction(-5), "to": Fraction(5), "points": Fraction(101), "step": Fraction(1, 10**6)}
_SEPARATOR = re.compile(r"\s*,\s*|\s+")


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


def _settings(text: str, known: Iterable[str]) -> dict[str, Fraction]:
    pairs = [item.partition("=") for item in "=".join(map(str.strip, text.split("="))).replace(",", " ").split()]
    if {name for name, _, _ in pairs} - set(known) or len({name for name, _, _ in pairs}) < len(pairs):
        raise RejectedError(f"its settings are {', '.join(f'{name}=' for name in known)}, each at most once")
    return {name: rational(value) for name, _, value in pairs}


def _header(settings: Mapping[str, Fraction]) -> str:
    return " ".join(f"{name}={fraction_text(value)}" for name, value in settings.items())


def _in_steps(values: list[Fraction | None], step: Fraction) -> tuple[str, list[str]]:
    """`round` takes a fraction's half to the even side."""
    if step <= 0:
        raise RejectedError("its step must be above zero", "undefined")
    if bits(step) > _MAX_BITS or any(value and abs(value) > step * 2**_MAX_BITS for value in values):
        raise RejectedError(f"its step or a count of steps would have more than {_MAX_BITS} bits", "too_large")
    counts = [None if value is None else value / step for value in values]
    written = ",".join(GAP if count is None else integer_text(round(count)) for count in counts)
    return written, ["precision"] * any(count and count.denominator > 1 for count in counts)


def quantized(text: str) -> Written:
    if text.lstrip().startswith("{"):
        given = json_object(text, "step", "values")
        step, items = Fraction(number_of(given["step"])), given["values"]
    else:
        head, _, body = text.partition(";")
        if not head.lstrip().startswith("step"):
            raise RejectedError("it must start with its step, as in `step=0.5; 1.0, 1.26`")
        step = _settings(head, ["step"])["step"]
        items = _SEPARATOR.split(" ".join(body.strip().removeprefix("[").removesuffix("]").split()))
    if not isinstance(items, list) or items in ([], [""]):
        raise RejectedError("it has no list of values")
    written, losses = _in_steps([Fraction(number_of(item)) for item in items], step)
    return f"{_header({'step': step})}\n{written}", losses


def _sample(node: Node, point: Mapping[str, Fraction], evaluator: Evaluator) -> Fraction | None:
    try:
        value = evaluate(node, point, evaluator=evaluator)
    except UndefinedError:
        return None
    # Rounding noise must not decide a tie, as it would for sin(pi/6) in steps of 1.
    return None if value.imag else value.real if value.exact else round(value.real, 36)


def sampled(text: str) -> Written:
    expression, _, stated = text.partition(";")
    node, grid = parse(expression), _GRID | _settings(stated, _GRID)
    start, end, count = grid["from"], grid["to"], grid["points"]
    if len(names := symbols(node)) > 1:
        raise RejectedError("it has more than one variable")
    if count.denominator > 1 or not 2 <= count <= MAX_POINTS or start >= end:
        raise RejectedError(f"its grid needs `from` below `to`, and 2 to {MAX_POINTS:,} points", "undefined")
    values, evaluator = [], Evaluator()
    for at in range(int(count)):
        evaluator = evaluator if at % 100 else Evaluator()
        values.append(_sample(node, dict.fromkeys(names, start + (end - start) * at / (count - 1)), evaluator))
    if all(value is None for value in values):
        raise RejectedError("it has no real value on the grid", "undefined")
    written, losses = _in_steps(values, grid["step"])
    return f"{_header(grid)}\n{written}", [*losses, "between_samples"]


def read_samples(canonical: str) -> tuple[dict[str, str], list[tuple[float, float]]]:
    """The grid and the points that the bytes of a sampled function stand for."""
    header, _, body = canonical.partition("\n")
    grid, counts = _settings(header, _GRID), body.split(",")
    start, end, step = (Decimal(grid[name].numerator) / grid[name].denominator for name in ("from", "to", "step"))
    places = (start + (end - start) * at / (len(counts) - 1) for at in range(len(counts)))
    points = [(float(x), float(Decimal(count) * step)) for x, count in zip(places, counts, strict=True)]
    return {name: fraction_text(value) for name, value in grid.items()}, points
