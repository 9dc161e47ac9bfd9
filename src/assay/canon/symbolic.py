"""The forms of algebra, calculus and propositional logic."""

from assay.canon import notation
from assay.canon.form import RejectedError, Written
from assay.maths import Node, parse, symbols, walk
from assay.maths.logic import prime_implicates, truth_table
from assay.maths.symbolic import Task, attempt, result_of
from assay.maths.tree import Apply, Chain, Number, bare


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
