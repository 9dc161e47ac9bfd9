"""Questions of arithmetic and logic, whose answer is one number, a yes or no, or one of two numbers."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from assay.canon.symbolic import kernel, rational
from assay.checks.witness.problem import Problem, SolverInput, formula, from_words
from assay.checks.witness.questions import Asked, Rounding
from assay.maths import Node, UnreadableError, Value, evaluate, parse, symbols, walk
from assay.maths.logic import truth_table
from assay.maths.tokens import fraction_text
from assay.maths.tree import Number, Symbol, bare, is_apply
from assay.text.facts import Quantity
from assay.text.facts.numbers import decimal_places, write_number
from assay.text.facts.reader import read_fact
from assay.text.facts.units import convert, read_unit

ARITHMETIC = "arithmetic@v1"

_COUNTS = ("factorial", "double_factorial", "binomial", "permutations")
_MODULAR_POWER = re.compile(r"\(?(\d{1,99}) ?\^ ?[({]?(\d{1,99})[)}]?\)? (?:\\b?)?mod ([1-9]\d{0,99})")
_TIGHT = re.compile(r"\d+(?:(?:-\d+)+|(?:/\d+)+|x\d)")
_KNOWN_DIGITS = 36


def _places(value: Fraction, rounding: Rounding) -> int:
    if not rounding.significant or not value:
        return rounding.digits
    size = math.floor(math.log10(abs(value.numerator)) - math.log10(value.denominator))
    size += (abs(value) >= Fraction(10) ** (size + 1)) - (abs(value) < Fraction(10) ** size)
    return rounding.digits - 1 - size


def _rounded(value: Fraction, rounding: Rounding) -> list[str]:
    """Half away from zero first, and half to even where that differs."""
    places = _places(value, rounding)
    step = Fraction(10) ** -places
    away = math.floor(abs(value) / step + Fraction(1, 2)) * step * (1 if value > 0 else -1)
    return [write_number(one, places=max(places, 0)) for one in dict.fromkeys((away, round(value / step) * step))]


def as_number(problem: Problem, value: Value, asked: Asked, *, decimal: bool = False) -> Problem | None:
    """The problem with its answer written as was asked. Unless rounded, an irrational one keeps its form."""
    number, notation, others = value.real, asked.notation, []
    if notation == "percent":
        if problem.unit not in ("", "%"):
            return None
        number, problem = number * (1 if problem.unit else 100), replace(problem, unit="%")
    places = decimal_places(number) if value.exact else None
    if asked.rounding:
        if not value.exact and _places(number, asked.rounding) > _KNOWN_DIGITS:
            return None
        text, *others = _rounded(number, asked.rounding)
    elif not value.exact:
        text = problem.answer
    elif places is not None and (notation in ("decimal", "percent") or (decimal and not notation)):
        text = write_number(number, places=places)
    else:
        text = fraction_text(number)
    subject = (*problem.subject, f"{asked.rounding} {notation} {decimal}")
    problem = replace(problem, value=replace(value, real=number), rounded=bool(asked.rounding), notation=notation)
    return replace(problem, subject=subject, answer=text, others=tuple(others), shape="number")


def _is_a_name(text: str, value: Value) -> bool:
    """24/7, 9/11, 7-11, 2023-2024 and 4x4 are not sums to be done."""
    if not _TIGHT.fullmatch(text):
        return False
    if "/" in text:
        return value.real.denominator > 1 or value.real == 1
    return value.real <= 0 or text.count("-") > 1 or ("x" in text and len(text) == 3)


def arithmetic(request: SolverInput) -> Problem | None:
    typed, asked = request.parts["of"], request.asked
    text = from_words(typed)
    node, power = formula(text), _MODULAR_POWER.fullmatch(text)
    rewritten = bool(asked.rounding or asked.notation)
    # The mark that ends "What is 3 + 4!" may only be a cry.
    if symbols(node) or (_is_a_value(node) and not rewritten) or (typed.endswith("!") and _is_cry(typed)):
        return None
    value = Value(Fraction(pow(*map(int, power.groups())))) if power else evaluate(node)
    if _is_a_name(typed, value) and not (rewritten or request.parts.keys() & {"ordered", "equals"}):
        return None
    form = "combinatorics@v1" if any(is_apply(part, *_COUNTS) for part in walk(node)) else ARITHMETIC
    problem = Problem(form, (node,), "", given=node)
    if not value.exact and not asked.rounding:
        if value.imag and Symbol("i") not in walk(node):
            return None
        closed = request.run({"do": "expand", "of": text})
        problem = replace(problem, form="algebra-symbolic@v1", answer=closed, shape="expanded")
    if value.imag:
        return None if rewritten else problem
    decimal = any(is_apply(part, "percent") or (isinstance(part, Number) and part.places) for part in walk(node))
    return as_number(problem, value, asked, decimal=decimal or "divided" in typed)


def _is_a_value(node: Node) -> bool:
    node = bare(node)
    if is_apply(node, "neg", "pos", "percent", "degree"):
        return _is_a_value(node.args[0])
    return isinstance(node, Number | Symbol) or is_apply(node, "mixed", "base") or not _has_number(node)


def _has_number(node: Node) -> bool:
    return any(isinstance(part, Number) or is_apply(part, "pow", "ln", "sin", "cos") for part in walk(node))


def _is_cry(typed: str) -> bool:
    return typed.count("!") == 1 and not typed[:-1].isdecimal()


def _computed(form: str, text: str, request: SolverInput, unit: str = "") -> Problem | None:
    node = parse(text)
    problem = Problem(form, (node, unit), "", unit=unit, given=node)
    return as_number(problem, evaluate(node), request.asked, decimal=True)


def divisors(request: SolverInput) -> Problem | None:
    numbers = [rational(item) for item in re.split(r",? and |, ", request.parts["of"])]
    if len(numbers) < 2:
        return None
    listed = ", ".join(map(fraction_text, sorted(numbers)))
    return _computed(ARITHMETIC, f"{'gcd' if 'gcd' in request.parts else 'lcm'}({listed})", request)


def share(request: SolverInput) -> Problem | None:
    return _computed(ARITHMETIC, "100 * ({part}) / ({whole})".format_map(request.parts), request, "%")


def counting(request: SolverInput) -> Problem | None:
    written = "C({n}, {k})" if "k" in request.parts else "{n}!"
    return _computed("combinatorics@v1", written.format_map(request.parts), request)


def conversion(request: SolverInput) -> Problem | None:
    given = read_fact(re.sub("^an? ", "1 ", request.parts["of"]))
    unit = read_unit(request.parts["unit"])
    if not isinstance(given, Quantity) or not given.unit or not unit or given.high or given.bound != "exactly":
        return None
    # A gallon and a kilobyte each have two sizes, while pounds that become kilograms are no money.
    pair = (given.unit, unit)
    if any(one.currencies or any(other.dimension == one.dimension for other in one.others) for one in pair):
        return None
    value = convert(given.value, *pair)
    if value is None or request.asked.notation == "percent":
        return None
    subject = (fraction_text(given.value), given.unit.name, unit.name)
    problem = Problem(ARITHMETIC, subject, "", unit=request.parts["unit"])
    return as_number(problem, Value(value), request.asked, decimal=True)


LOGIC = "logic-kernel@v1"

# With these bases, the Miller-Rabin test is a proof for every number below the limit.
_BASES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)
_PROVEN_BELOW = 2**64
_MAX_SPLITS = 8
_IF_THEN = re.compile(r"^(\(?)if (.+?),? then ", re.IGNORECASE)


def _truth(form: str, subject: tuple[str, ...], holds: bool, quality: str) -> Problem:
    return Problem(form, (*subject, quality), "yes" if holds else "no", "truth", words=(quality,))


def _is_prime(number: int) -> bool:
    if number < 2 or any(number % base == 0 for base in _BASES):
        return number in _BASES
    twos = ((number - 1) & (1 - number)).bit_length() - 1
    odd = (number - 1) >> twos
    return all(
        pow(base, odd, number) == 1 or any(pow(base, odd << step, number) == number - 1 for step in range(twos))
        for base in _BASES
    )


def prime(request: SolverInput) -> Problem | None:
    value, quality = rational(request.parts["of"]), request.parts["property"].lower()
    number = value.numerator
    if value != number or not 0 <= number < _PROVEN_BELOW:
        return None
    holds = {
        "prime": _is_prime(number),
        "composite": number > 1 and not _is_prime(number),
        "perfect square": math.isqrt(number) ** 2 == number,
    }
    return _truth(ARITHMETIC, (str(number),), holds[quality], quality)


def divisible(request: SolverInput) -> Problem | None:
    number, divisor = rational(request.parts["of"]), rational(request.parts["by"])
    if not divisor or number.denominator > 1 or divisor.denominator > 1:
        return None
    quality = f"{request.parts['property'].lower().removeprefix('a ')} {request.parts['by']}"
    return _truth(ARITHMETIC, (fraction_text(number),), number % divisor == 0, quality)


def comparison(request: SolverInput) -> Problem | None:
    smaller, larger = sorted((request.parts["one"], request.parts["other"]), key=rational)
    if rational(smaller) == rational(larger):
        return None
    answer, subject = larger if "larger" in request.parts else smaller, (smaller, larger)
    return Problem(ARITHMETIC, (*subject, answer), answer, "choice", words=subject)


def inequality(request: SolverInput) -> Problem | None:
    one, other = request.parts["one"], request.parts["other"]
    smaller, larger = (other, one) if "larger" in request.parts else (one, other)
    return _truth(ARITHMETIC, (smaller, larger), rational(smaller) < rational(larger), "")


def _meaning(text: str) -> str:
    """The canonical form of a formula in single letters. Longer names may be words, and T and F may be values."""
    text = _IF_THEN.sub(r"\1(\2) -> ", text.strip(" ,").strip("\"'“”")).replace(" v ", " | ")
    names = truth_table(text).names
    if any(len(name.rstrip("_0123456789")) > 1 or name in "TF" for name in names):
        raise UnreadableError("its variables are not letters")
    if len(set(map(str.lower, names))) < len(names):
        raise UnreadableError("a letter is in both cases")
    return kernel(text)[0]


def equivalence(request: SolverInput) -> Problem | None:
    """The "and" between two formulas may be any of those in the question, so it must be the only one that can be."""
    parts = request.parts
    splits = [(parts["one"], parts["other"])] if "one" in parts else _splits(parts["both"])
    readings = []
    for sides in splits[:_MAX_SPLITS]:
        with suppress(UnreadableError):
            readings.append(sorted(map(_meaning, sides)))
    if len(readings) != 1 or len(splits) > _MAX_SPLITS or all(side.strip().isalnum() for side in splits[0]):
        return None
    one, other = readings[0]
    return _truth(LOGIC, (one, other), one == other, "equivalent")


def _splits(text: str) -> list[tuple[str, str]]:
    return [(text[: found.start()], text[found.end() :]) for found in re.finditer(" and ", text)]


def tautology(request: SolverInput) -> Problem | None:
    text, quality = request.parts["of"], request.parts["property"].lower().removeprefix("a ")
    meaning = _meaning(text)
    holds = {"tautology": meaning == "true", "contradiction": meaning == "false", "satisfiable": meaning != "false"}
    return None if text.isalnum() else _truth(LOGIC, (meaning,), holds[quality], quality)
