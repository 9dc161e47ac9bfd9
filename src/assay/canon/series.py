"""Series of numbers, and functions sampled into them."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction

from assay.canon.form import RejectedError, Written
from assay.canon.numbers import rational
from assay.canon.tables import json_object, number_of
from assay.maths import Node, UndefinedError, evaluate, parse, symbols
from assay.maths.evaluator import Evaluator, bits
from assay.maths.numerals import fraction_text, integer_text

GAP = "nan"
MAX_POINTS = 10_001

_MAX_BITS = 256
_GRID = {"from": Fraction(-5), "to": Fraction(5), "points": Fraction(101), "step": Fraction(1, 10**6)}
_SEPARATOR = re.compile(r"\s*,\s*|\s+")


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
