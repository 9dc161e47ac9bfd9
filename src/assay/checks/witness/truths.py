"""Questions that are answered with yes or no, or with one of two numbers."""

import math
import re
from contextlib import suppress

from assay.canon.logic import kernel
from assay.canon.numbers import rational
from assay.checks.witness.numbers import ARITHMETIC
from assay.checks.witness.problem import Problem, Request
from assay.maths import UnreadableError
from assay.maths.logic import truth_table
from assay.maths.writing import fraction_text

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


def prime(request: Request) -> Problem | None:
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


def divisible(request: Request) -> Problem | None:
    number, divisor = rational(request.parts["of"]), rational(request.parts["by"])
    if not divisor or number.denominator > 1 or divisor.denominator > 1:
        return None
    quality = f"{request.parts['property'].lower().removeprefix('a ')} {request.parts['by']}"
    return _truth(ARITHMETIC, (fraction_text(number),), number % divisor == 0, quality)


def comparison(request: Request) -> Problem | None:
    smaller, larger = sorted((request.parts["one"], request.parts["other"]), key=rational)
    if rational(smaller) == rational(larger):
        return None
    answer, subject = larger if "larger" in request.parts else smaller, (smaller, larger)
    return Problem(ARITHMETIC, (*subject, answer), answer, "choice", words=subject)


def inequality(request: Request) -> Problem | None:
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


def equivalence(request: Request) -> Problem | None:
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


def tautology(request: Request) -> Problem | None:
    text, quality = request.parts["of"], request.parts["property"].lower().removeprefix("a ")
    meaning = _meaning(text)
    holds = {"tautology": meaning == "true", "contradiction": meaning == "false", "satisfiable": meaning != "false"}
    return None if text.isalnum() else _truth(LOGIC, (meaning,), holds[quality], quality)
