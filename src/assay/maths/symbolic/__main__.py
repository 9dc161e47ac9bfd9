"""The worker process: one task a line in, one reply a line out. Each operation takes and gives text in our grammar."""

import faulthandler
import json
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress

import sympy
from sympy.functions.elementary.hyperbolic import InverseHyperbolicFunction

from assay.core.jsontext import Json
from assay.core.limits import MAX_EXPRESSION_CHARS
from assay.maths.errors import MathsError, TooLargeError, UndefinedError
from assay.maths.symbolic import Task, UnevaluatedError
from assay.maths.symbolic.conversion import Expression, read, variable, write

_MAX_TERMS = MAX_EXPRESSION_CHARS
_DIGITS = 30
_MAX_MEMORY = 2 << 30


def _expanded(expression: Expression) -> str:
    """The denominator of each term is expanded apart from its number, so that 1/(2x + 2) is half of 1/(x + 1)."""
    expression = expression.replace(lambda part: isinstance(part, InverseHyperbolicFunction), _as_logarithm)
    expression = expression.replace(sympy.sign, lambda x: x / sympy.Abs(x))
    terms = sympy.Add.make_args(sympy.expand(expression, power_exp=False))
    if len(terms) > _MAX_TERMS:
        raise TooLargeError(f"it would have more than {_MAX_TERMS:,} terms")
    return write(sympy.Add(*map(_with_plain_divisor, terms)))


def _as_logarithm(function: Expression) -> Expression:
    return function.rewrite(sympy.log)


def _with_plain_divisor(term: Expression) -> Expression:
    factors = []
    for factor in sympy.Mul.make_args(term):
        base, exponent = factor.as_base_exp()
        if base.is_Add and exponent == -1:
            content, base = base.primitive()
            sign = -1 if write(base).startswith("-") else 1
            factors += [sign / content, 1 / (sign * base)]
        else:
            factors.append(factor)
    return sympy.Mul(*factors)


def expand(of: str) -> str:
    return _expanded(read(of))


def factor(of: str) -> str:
    return write(sympy.factor(read(of)))


def simplify(of: str) -> str:
    simplest = sympy.simplify(read(of))
    return _expanded(simplest) if simplest.is_polynomial() else write(simplest)


def derivative(of: str, by: str, order: int = 1, at: str | None = None) -> str:
    expression, x = read(of), variable(by)
    result = sympy.diff(expression, x, order)
    if at is None:
        return _expanded(result)
    point = read(at)
    if any(part.args[0].subs(x, point) == 0 for part in expression.atoms(sympy.Abs)):
        raise UnevaluatedError("the function may have a corner there")
    return _real(result.subs(x, point), expression.subs(x, point))


def _real(result: Expression, *others: Expression) -> str:
    """sympy takes the complex root or logarithm of a negative number, which real calculus does not mean."""
    if any(value.is_number and value.is_extended_real is False for value in (result, *others)):
        raise UndefinedError("it has no real value")
    return _expanded(result)


def integral(of: str, by: str, bounds: list[str] | None = None) -> str:
    expression, x = read(of), variable(by)
    if bounds is None:
        return _expanded(sympy.integrate(expression, x))
    span = (x, *map(read, bounds))
    result = sympy.integrate(expression, span)
    text = _real(result)
    if result.is_number and result.is_finite and not expression.is_polynomial(x):
        # sympy can miss a pole or a branch cut between the bounds, so quadrature must confirm it.
        estimate = sympy.Integral(expression, span).evalf(8)
        if not estimate.is_Number or abs(estimate - result.evalf()) > 1e-4 * (1 + abs(result.evalf())):
            raise UnevaluatedError("its closed form could not be confirmed")
    return text


def limit(of: str, by: str, to: str, side: str = "") -> Json:
    """None where the two sides differ."""
    expression, x, point = read(of), variable(by), read(to)
    if point.is_infinite:
        return _real(sympy.limit(expression, x, point))
    near = sympy.Rational(1, 10**9)
    sides = [sign for sign in side or "+-" if _may_be_real(expression.subs(x, point + near * int(sign + "1")))]
    if not sides or (len(sides) < len(side or "+-") and _has_odd_root(expression)):
        raise UndefinedError("it has no real value near that point")
    values = {_real(sympy.limit(expression, x, point, sign)) for sign in sides}
    return values.pop() if len(values) == 1 else None


def _may_be_real(value: Expression) -> bool:
    return not value.is_number or value.is_extended_real is not False


def _has_odd_root(expression: Expression) -> bool:
    return any(part.exp.is_Rational and part.exp.q > 1 and part.exp.q % 2 for part in expression.atoms(sympy.Pow))


def series(of: str, by: str, at: str, degree: int, terms: int = 0) -> str:
    """Up to the degree; or the first `terms` that are not zero, if they come by then."""
    x, point = variable(by), read(at)
    if not point.is_finite:
        raise UnevaluatedError("a series needs a finite point")
    shifted = sympy.series(read(of).subs(x, x + point), x, 0, degree + 1).removeO()
    powers = [term.as_coeff_exponent(x) for term in sympy.Add.make_args(sympy.expand(shifted))]
    if read(of).has(sympy.Abs) or any(size.has(x) or not power.is_Integer for size, power in powers):
        raise UnevaluatedError("it has no series in whole powers there")
    kept = sorted({power for _, power in powers})[: terms or None]
    if len(kept) < terms:
        raise UnevaluatedError("too few of its terms were found")
    return _expanded(sum(size * (x - point) ** power for size, power in powers if power in kept))


def _ascending(values: Iterable[Expression]) -> list[str]:
    def place(value: Expression) -> tuple[Expression, ...]:
        return tuple(sympy.floor(part * 10**_DIGITS) for part in value.evalf(2 * _DIGITS).as_real_imag())

    return [_expanded(value) for value in sorted(values, key=place)]


def eigenvalues(rows: list[list[str]]) -> list[str]:
    matrix = sympy.Matrix([list(map(read, row)) for row in rows])
    roots = sympy.roots(matrix.charpoly(), multiple=True, cubics=False, quartics=False)
    if len(roots) < len(rows):
        raise UnevaluatedError("its eigenvalues have no plain closed form")
    return _ascending(roots)


def roots(of: str, by: str) -> dict[str, list[str]]:
    """Where an expression is zero: the `real` places, and `all` where it is a polynomial."""
    expression, x = read(of), variable(by)
    if expression.is_polynomial(x) and expression.has(x):
        polynomial = sympy.Poly(expression, x)
        found = sympy.roots(polynomial, cubics=False, quartics=False)
        if polynomial.degree() < 1 or sum(found.values()) < polynomial.degree():
            raise UnevaluatedError("its roots have no plain closed form")
        real = [root for root in found if abs(sympy.im(root.evalf(2 * _DIGITS))) < 10**-_DIGITS]
        return {"real": _ascending(real), "all": _ascending(found)}
    solved = sympy.solveset(expression, x, sympy.S.Reals)
    if not isinstance(solved, sympy.FiniteSet) or _has_odd_root(expression):
        raise UnevaluatedError("its solutions could not be listed")
    return {"real": _ascending(solved), "all": _ascending(solved)}


def linear_system(of: list[str], by: list[str]) -> list[str]:
    solved = list(sympy.linsolve([sympy.expand(read(zero)) for zero in of], list(map(variable, by))))
    if not solved or any(value.free_symbols for value in solved[0]):
        raise UnevaluatedError("it has no single solution")
    return list(map(_expanded, solved[0]))


_ALL = (expand, factor, simplify, derivative, integral, limit, series, eigenvalues, roots, linear_system)
OPERATIONS: dict[str, Callable[..., Json]] = {operation.__name__: operation for operation in _ALL}


def _reply(task: Task) -> dict[str, Json]:
    try:
        return {"result": OPERATIONS[task.pop("do")](**task)}
    except MathsError as error:
        return {"error": error.code, "why": str(error)}
    except (MemoryError, RecursionError):
        return {"error": TooLargeError.code, "why": "it would take too much work to compute"}
    except Exception:  # noqa: BLE001  sympy gives up with errors of every kind
        return {"error": UnevaluatedError.code, "why": "no method is known for it"}


def main() -> None:
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY, _MAX_MEMORY))
    print("ready", flush=True)
    for line in sys.stdin:
        task, seconds = json.loads(line)
        # This watchdog needs no GIL, and ends the process even if the one that started it is gone.
        faulthandler.dump_traceback_later(seconds, exit=True)
        reply = json.dumps(_reply(task))
        faulthandler.cancel_dump_traceback_later()
        print(reply, flush=True)


if __name__ == "__main__":
    main()
