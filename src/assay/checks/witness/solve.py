"""From a question to the problem that it puts, with the solvers of algebra, calculus and matrices."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from assay.canon import notation
from assay.canon.registry import RejectedError
from assay.canon.symbolic import on_matrix, rows_text
from assay.checks.witness import numbers
from assay.checks.witness.numbers import arithmetic, as_number
from assay.checks.witness.problem import Problem, Shape, SolverInput, formula, from_words
from assay.checks.witness.questions import count_of, kinds_of, read_question
from assay.core.jsontext import Json
from assay.maths import MathsError, Node, equivalent, evaluate, matrices, parse, symbols
from assay.maths.symbolic import Task, TimedOutError
from assay.maths.tree import bare, is_chain

ALGEBRA = "algebra-symbolic@v1"

_ENDLESS: dict[Json, str] = {"+inf": "∞", "-inf": "-∞", None: "does not exist"}
_NO_SOLUTION = "no real solutions"
_ON_MATRIX = {"invert": "inverse", "reduced": "rref"}
_REWRITINGS: dict[str, tuple[str, Shape]] = {
    "expa": ("expand", "expanded"),
    "mult": ("expand", "expanded"),
    "fact": ("factor", "factored"),
    "simp": ("simplify", "simplified"),
    "redu": ("simplify", "simplified"),
}


def _written(problem: Problem, request: SolverInput) -> Problem | None:
    """A result that is a real number is judged as one. Nothing else can be rounded."""
    with suppress(MathsError):
        if not (value := evaluate(parse(problem.answer))).imag:
            return as_number(problem, value, request.asked)
    return None if request.asked.rounding or request.asked.notation not in (None, "lowest") else problem


def _worked(form: str, task: Task, request: SolverInput, shape: Shape = "any") -> Problem | None:
    given = formula(task["of"])
    subject = (given, *(f"{name}={value}" for name, value in sorted(task.items()) if name != "of"))
    result = request.run(task)
    problem = Problem(form, subject, _ENDLESS.get(result) or result, shape, given=given, words=(task.get("by", ""),))
    return _written(problem, request) if shape == "any" or not request.asked.rounding else problem


def _spoken(text: str) -> str:
    return re.sub(r" cubed\b", "^3", re.sub(r" squared\b", "^2", text))


def derivative(request: SolverInput) -> Problem | None:
    parts = request.parts
    task = notation.derivative(
        _spoken(parts["of"]) + parts.get("respect", "") + (f" at x = {parts['at']}" if "at" in parts else "")
    )
    order = 3 if "third" in parts else 2 if "second" in parts else 1
    return _worked("calculus-derivative@v1", task | {"order": order}, request)


def integral(request: SolverInput) -> Problem | None:
    task = notation.integral(_spoken(request.parts["of"]))
    return _worked("calculus-integral@v1", task, request, "any" if "bounds" in task else "antiderivative")


def limit(request: SolverInput) -> Problem | None:
    return _worked("calculus-limit@v1", notation.limit(_spoken(request.parts["of"])), request)


def series(request: SolverInput) -> Problem | None:
    parts = request.parts
    terms = count_of(parts.get("terms", "0"))
    degree = 2 * terms + 2 if terms else count_of(parts.get("degree") or parts.get("degree_after") or "0")
    task = notation.series(parts["of"] + f" to degree {degree}" * bool(degree))
    if "maclaurin" in parts and task["at"] != "0":
        return None
    return _worked("calculus-series@v1", task | {"terms": terms}, request, "series")


def rewriting(request: SolverInput) -> Problem | None:
    operation, shape = _REWRITINGS[request.parts["operation"].lower()[:4]]
    text = from_words(request.parts["of"])
    if symbols(node := formula(text)):
        is_letter = text.isalnum()
        return None if is_letter else _worked(ALGEBRA, {"do": operation, "of": text}, request, shape)
    if operation == "factor":
        return None
    exact = evaluate(node).exact
    asked = replace(request.asked, notation=request.asked.notation or ("lowest" if exact and "/" in text else None))
    problem = arithmetic(SolverInput({"of": text, "ordered": operation}, asked, request.run))
    return problem if exact or not problem or asked.rounding else replace(problem, shape="simplified")


def matrix(request: SolverInput) -> Problem | None:
    word, given = request.parts["operation"].lower().split()[0], formula(request.parts["of"])
    operation = _ON_MATRIX.get(word, word.removesuffix("erminant"))
    answer = on_matrix(operation, matrices.rows_of(given), request.run)
    problem = Problem("linear-algebra@v1", (operation, bare(given)), answer)
    if operation == "eigenvalues":
        values = answer[1:-1].split(", ")
        problem = replace(problem, answer=", ".join(values), others=(", ".join(dict.fromkeys(values)),))
    return _written(problem, request)


def matrix_product(request: SolverInput) -> Problem | None:
    if " and " in request.asked.text and not re.search("(?i)product|multiply", request.asked.text):
        return None
    one, other = formula(request.parts["one"]), formula(request.parts["other"])
    answer = rows_text(matrices.product(matrices.rows_of(one), matrices.rows_of(other)))
    return _written(Problem("linear-algebra@v1", ("product", one, other), answer), request)


def identity(request: SolverInput) -> Problem | None:
    sides = formula(request.parts["one"]), formula(request.parts["other"])
    operators = all(re.search(r"[-+*^(²]", side) and "=" not in side for side in request.parts.values())
    if not operators or not symbols(sides[0]) & symbols(sides[1]) or (equal := equivalent(*sides).equal) is None:
        return None
    return Problem(ALGEBRA, ("identity", *sides), "yes" if equal else "no", "truth", words=("equivalent",))


def _zeros(text: str, node: Node) -> list[str] | None:
    """For each equation, the expression that it sets to zero."""
    equations = node.operands if is_chain(node, "list") and "or" not in node.operators else (node,)
    sides = [one.operands for one in equations if is_chain(one, "relation") and one.operators == ("=",)]
    if len(sides) < len(equations):
        return None
    return [f"({text[slice(*left.span)]}) - ({text[slice(*right.span)]})" for left, right in sides]


def equation(request: SolverInput) -> Problem | None:
    text = _spoken(request.parts["of"])
    text += " = 0" * ("=" not in text)
    node = formula(text)
    zeros, names = _zeros(text, node), sorted(symbols(node))
    wanted = sorted(request.parts["by"].split(" and ")) if "by" in request.parts else names
    if not zeros or len(zeros) != len(names) or wanted != names:
        return None
    problem = Problem(ALGEBRA, ("solve", node), "", given=node)
    if len(names) > 1:
        values = request.run({"do": "linear_system", "of": zeros, "by": names})
        return _written(replace(problem, answer=", ".join(map(" = ".join, zip(names, values, strict=True)))), request)
    found = request.run({"do": "roots", "of": zeros[0], "by": names[0]})
    real, every = (", ".join(found[kind]) or _NO_SOLUTION for kind in ("real", "all"))
    others = (every,) * (every != real and "real" not in request.parts)
    problem = replace(problem, answer=real, others=others, given=None)
    if others:
        return None if request.asked.rounding else problem
    return _written(problem, request)


_SOLVERS: dict[str, Callable[[SolverInput], Problem | None]] = {
    solver.__name__: solver
    for solver in (
        *(derivative, integral, limit, series),
        *(matrix, matrix_product, identity, rewriting, equation),
        *(
            numbers.equivalence,
            numbers.tautology,
            numbers.prime,
            numbers.divisible,
            numbers.comparison,
            numbers.inequality,
        ),
        *(numbers.divisors, numbers.share, numbers.counting, numbers.conversion, numbers.arithmetic),
    )
}


def solve(question: str, run: Callable[[Task], Json]) -> Problem | None:
    """Raises `TimedOutError` if the question was understood and the worker's time ran out."""
    asked = read_question(question)
    for kind, parts in kinds_of(asked):
        try:
            if problem := _SOLVERS[kind](SolverInput(parts, asked, run)):
                return problem
        except TimedOutError:
            raise
        except (MathsError, RejectedError):
            continue
    return None
