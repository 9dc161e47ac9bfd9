"""The forms whose value is an exact number, or a matrix of them."""

import re
from collections.abc import Callable
from fractions import Fraction

from assay.canon.form import RejectedError, Written
from assay.core.jsontext import Json
from assay.core.limits import MAX_EXPRESSION_CHARS
from assay.maths import evaluate, matrices, parse
from assay.maths.numerals import fraction_text, integer_text, list_text
from assay.maths.symbolic import Task, attempt, result_of

_CHOOSE = re.compile(r"(?<![\w.,^])(?:(\d+) ?(?:choose|([CP])) ?(\d+)|n([CP])r(?=\())", re.ASCII)
_ON_MATRIX = re.compile(r"\s*\\?([A-Za-z]+)[\s:]*+(.+)", re.DOTALL)
_SHORT_NAMES = {"determinant": "det", "inv": "inverse", "eig": "eigenvalues", "eigenvals": "eigenvalues"}


def rational(text: str) -> Fraction:
    value = evaluate(parse(text))
    if value.imag or not value.exact:
        raise RejectedError("its value is not known to be a rational number", "undefined")
    return value.real


def arithmetic(text: str) -> Written:
    value = rational(text)
    return f"{integer_text(value.numerator)}/{integer_text(value.denominator)}", ()


def with_counts(text: str) -> str:
    """`52 choose 5`, `10P3` and `nCr(5, 2)` as the grammar writes them."""
    if len(text) > MAX_EXPRESSION_CHARS:
        return text
    return _CHOOSE.sub(lambda found: found[4] or f"({found[2] or 'C'}({found[1]}, {found[3]}))", text)


def combinatorics(text: str) -> Written:
    value = rational(with_counts(text))
    if value.denominator > 1:
        raise RejectedError("its value is not an integer", "undefined")
    return integer_text(value.numerator), ()


def rows_text(rows: matrices.Rows) -> str:
    return list_text(list_text(map(fraction_text, row)) for row in rows)


def on_matrix(operation: str, rows: matrices.Rows, run: Callable[[Task], Json]) -> str:
    match _SHORT_NAMES.get(operation, operation):
        case "det":
            return fraction_text(matrices.determinant(rows))
        case "rank":
            return str(matrices.reduce(rows).rank)
        case "rref":
            return rows_text(matrices.reduce(rows).rows)
        case "inverse":
            return rows_text(matrices.inverse(rows))
        case "eigenvalues":
            matrices.order_of(rows)
            return list_text(run({"do": "eigenvalues", "rows": [list(map(fraction_text, row)) for row in rows]}))
    raise RejectedError("it must start with rref, det, inverse, rank or eigenvalues")


def linear_algebra(text: str) -> Written:
    found = _ON_MATRIX.fullmatch(text)
    if not found or found[1] == "begin":
        raise RejectedError("it must be rref, det, inverse, rank or eigenvalues, and then a matrix")
    return on_matrix(found[1].lower(), matrices.rows_of(parse(found[2])), lambda task: result_of(attempt(task))), ()
