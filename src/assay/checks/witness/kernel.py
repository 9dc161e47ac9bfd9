"""From a question to the problem that it puts, if all of it is understood."""

from collections.abc import Callable

from assay.canon.form import RejectedError
from assay.checks.witness import algebra, numbers, truths
from assay.checks.witness.problem import Problem, Request
from assay.checks.witness.wording import kinds_of, read
from assay.core.jsontext import Json
from assay.maths import MathsError
from assay.maths.symbolic import Task, TimedOutError

_SOLVERS: dict[str, Callable[[Request], Problem | None]] = {
    solver.__name__: solver
    for solver in (
        *(algebra.derivative, algebra.integral, algebra.limit, algebra.series),
        *(algebra.matrix, algebra.matrix_product, algebra.identity, algebra.rewriting, algebra.equation),
        *(truths.equivalence, truths.tautology, truths.prime, truths.divisible, truths.comparison, truths.inequality),
        *(numbers.divisors, numbers.share, numbers.counting, numbers.conversion, numbers.arithmetic),
    )
}


def solve(question: str, run: Callable[[Task], Json]) -> Problem | None:
    """Raises `TimedOutError` if the question was understood and the worker's time ran out."""
    asked = read(question)
    for kind, parts in kinds_of(asked):
        try:
            if problem := _SOLVERS[kind](Request(parts, asked, run)):
                return problem
        except TimedOutError:
            raise
        except (MathsError, RejectedError):
            continue
    return None
