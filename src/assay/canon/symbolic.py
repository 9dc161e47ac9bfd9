"""The forms of exact numbers, matrices, algebra, calculus and propositional logic."""

import re
from collections.abc import Callable
from fractions import Fraction

from assay.canon import notation
from assay.canon.registry import RejectedError, Written
from assay.core.jsontext import Json
from assay.core.limits import MAX_EXPRESSION_CHARS
from assay.maths import Node, evaluate, matrices, parse, symbols, walk
from assay.maths.logic import prime_implicates, truth_table
from assay.maths.symbolic import Task, attempt, result_of
from assay.maths.tokens import fraction_text, integer_text, list_text
from assay.maths.tree import Apply, Chain, Number, bare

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


def _narrows(node: Node) -> bool:
    """Whether the node may have no value somewhere, which cancelling it would hide."""
    if isinstance(node, Chain):
        return any(sign == "/" and symbols(part) for sign, part in zip(node.operators, node.operands[1:], strict=True))
    if not isinstance(node, Apply) or not symbols(node):
        return False
    if node.name == "pow":
        exponent = bare(node.args[1])
        return bool(symbols(node.args[0])) and not (isinstance(exponent, Number) and exponent.value.denominator == 1)
    return bool(symbols(node.args[1])) if node.name == "frac" else node.name in ("root", "ln", "log", "lg")


def _result(task: Task) -> str:
    result: str | None = result_of(attempt(task))
    if result is None:
        raise RejectedError("the limits from the left and from the right differ", "undefined")
    return result


def algebra(text: str) -> Written:
    narrowed = any(map(_narrows, walk(parse(text))))
    return _result({"do": "expand", "of": text}), ["domain"] * narrowed


def derivative(text: str) -> Written:
    return _result(notation.derivative(text)), ()


def integral(text: str) -> Written:
    task = notation.integral(text)
    return _result(task), ["constant_of_integration"] * ("bounds" not in task)


def limit(text: str) -> Written:
    return _result(notation.limit(text)), ()


def series(text: str) -> Written:
    return _result(notation.series(text)), ["remainder"]


def kernel(text: str) -> Written:
    table = truth_table(text)
    clauses = prime_implicates(table)
    idle = set(table.names) - {name for clause in clauses for name, _ in clause}
    parts = [" | ".join("~" * (not sign) + name for name, sign in clause) or "false" for clause in clauses]
    written = " & ".join(f"({part})" if "|" in part and len(parts) > 1 else part for part in parts)
    return written or "true", ["idle_variables"] * bool(idle)
