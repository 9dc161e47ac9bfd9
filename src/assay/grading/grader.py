"""Holds an answer against a reference, by the quickest way that is safe."""

import re
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate

from assay.core.comparison import Comparison
from assay.core.limits import MAX_EXPRESSION_CHARS
from assay.grading.hidden import visible
from assay.grading.result import Grade
from assay.grading.shortcut import SHORT_QUESTION, is_spelled_alike, plain_result

_DECIMAL = re.compile(r"-?(?:0|[1-9]\d{0,99}|[1-9]\d{0,2}(?:,\d{3}){2,9})(?:\.(?:\d\d?|\d{4,20}))?", re.ASCII)
_FRACTION = re.compile(r"(-?)(?:\\[dt]?frac\{(\d{1,99})\}\{([1-9]\d{0,99})\}|(\d{1,99})/([1-9]\d{0,99}))", re.ASCII)
# These letters are no units. The x of "5 x 10^3" is a sign, and two together may be a word.
_CLOSED = re.compile(r"(?:[-+\d(){}^ ]|[nxyz](?![a-z]| ?\d)|\\(?:[dt]?frac|sqrt|pi)\b)+", re.ASCII)
_TYPESET = re.compile(r"[\\^]")
_FORMULA = re.compile(r"[-+\d(\\](?!text|math)[^<>]*")
_PARTS_EXPRESSIONS = re.compile(r"[=,;:\n]|(?<![\\a-zA-Z])[^\W\d]{3}|\d \d")
_DEPTHS = {"{": 1, "}": -1}
_TOO_LARGE = Comparison(None, f"it is an expression of more than {MAX_EXPRESSION_CHARS:,} characters", "too_large")


def grade(answer: str, reference: str, question: str | None = None) -> Grade:
    text = visible(answer)
    if len(text) > MAX_EXPRESSION_CHARS and _is_past_the_limit(text):
        return Grade(_TOO_LARGE)
    plain = plain_result(text)
    if plain:
        (start, end), after = plain
        wanted = reference[1:-1] if reference.count("$") == 2 and reference[0] == reference[-1] == "$" else reference
        if (equal := _settle(text[start:end], wanted.strip(), after, question)) is not None:
            return Grade(Comparison(equal), (start, end), text[start:end])

    # The readers of sentences and units take a tenth of a second to load.
    from assay.grading.reading import grade_by_reading

    if plain and not after and _FORMULA.fullmatch(text, start, end):
        result = grade_by_reading(f"\\boxed{{{text[start:end]}}}", reference, question)
        if result.outcome.equal is not None:
            return replace(result, span=(start, end))
    return grade_by_reading(text, reference, question)


def _is_past_the_limit(text: str) -> bool:
    """Whether the last box, or else the whole answer, is one expression that is too long to read."""
    _, box, said = text.rpartition("\\boxed{")
    depths = accumulate(_DEPTHS.get(sign, 0) for sign in said[: MAX_EXPRESSION_CHARS + 1])
    is_open = not box or min(depths, default=0) >= 0
    return is_open and len(said) > MAX_EXPRESSION_CHARS + 1 and not _PARTS_EXPRESSIONS.search(said.strip())


def _settle(said: str, wanted: str, after: str, question: str | None) -> bool | None:
    """What can be told without units or rounding; None leaves it to a full reading."""
    if _DECIMAL.fullmatch(wanted) and _DECIMAL.fullmatch(amount := said.removeprefix("\\$").removeprefix("$")):
        same = amount == wanted or Fraction(amount.replace(",", "")) == Fraction(wanted.replace(",", ""))
        return None if _begins_with_unit(after) or (amount != said and not same) else same
    if _begins_with_unit(after) or not _FORMULA.fullmatch(said):
        return None
    if is_spelled_alike(said, wanted):
        return True
    equal = _compare_closed(said, wanted)
    # An equal value in another form may only repeat a short question.
    return None if equal and question and len(question) <= SHORT_QUESTION else equal


def _compare_closed(said: str, wanted: str) -> bool | None:
    """Fractions, surds and polynomials. Without LaTeX, 3-5 may be a range."""
    one, other = _rational(said), _rational(wanted)
    if one is not None and other is not None:
        return one == other
    if not (_CLOSED.fullmatch(said) and _CLOSED.fullmatch(wanted)) or not _TYPESET.search(said + wanted):
        return None
    from assay.maths import MathsError, equivalent, parse

    try:
        return equivalent(parse(said), parse(wanted)).equal
    except MathsError:
        return None


def _rational(text: str) -> Fraction | None:
    if parts := _FRACTION.fullmatch(text):
        return Fraction(int(parts[1] + (parts[2] or parts[4])), int(parts[3] or parts[5]))
    return Fraction(text) if _DECIMAL.fullmatch(text) and "." not in text and "," not in text else None


def _begins_with_unit(words: str) -> bool:
    if not words:
        return False
    from assay.text.facts.reader import read_facts

    return read_facts(f"2 {words[:40]}")[0].text != "2"


def same_answer(one: str, other: str, *, question: str | None = None) -> bool | None:
    """Whether two answers, short or with their working, say the same; None if that cannot be told."""
    from assay.grading.reading import stated_value

    outcomes: set[bool | None] = set()
    for answer, reference in ((one, other), (other, one)):
        outcome = grade(answer, reference, question).outcome
        if outcome.code == "free_text_reference" and (value := stated_value(visible(reference), question)):
            outcome = grade(answer, value, question).outcome
        outcomes |= {outcome.equal} - {None}
    return outcomes.pop() if len(outcomes) == 1 else None
