"""Holds an answer against a reference, by the quickest way that is safe."""

import re
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from assay.checks.reference.hidden import visible
from assay.checks.reference.result import Grade
from assay.checks.reference.shortcut import plain_result
from assay.maths import Comparison, MathsError, evaluate, parse
from assay.maths.tree import minus

_DECIMAL = re.compile(r"-?(?:0|[1-9]\d{0,99}|[1-9]\d{0,2}(?:,\d{3}){2,9})(?:\.(?:\d\d?|\d{4,20}))?", re.ASCII)
_FRACTION = re.compile(r"(-?)(?:\\[dt]?frac\{(\d{1,99})\}\{([1-9]\d{0,99})\}|(\d{1,99})/([1-9]\d{0,99}))", re.ASCII)
_SURD = re.compile(r"(?:[-+\d(){}^ ]|\\(?:[dt]?frac|sqrt|pi)\b)+", re.ASCII)
_FORMULA = re.compile(r"[-+\d(\\](?!text|math)[^<>]*")
_SPACE = re.compile(r"(?<!\d)\s+|\s+(?!\d)")


def grade(answer: str, reference: str, question: str | None = None) -> Grade:
    text = visible(answer)
    plain = plain_result(text)
    if plain:
        (start, end), after = plain
        wanted = reference[1:-1] if reference.count("$") == 2 and reference[0] == reference[-1] == "$" else reference
        if (equal := _settle(text[start:end], wanted.strip(), after)) is not None:
            return Grade(Comparison(equal), (start, end), text[start:end])

    # The readers of sentences and units take a tenth of a second to load.
    from assay.checks.reference.reading import grade_by_reading

    if plain and not after and _FORMULA.fullmatch(text, start, end):
        result = grade_by_reading(f"\\boxed{{{text[start:end]}}}", reference, question)
        if result.outcome.equal is not None:
            return replace(result, span=(start, end))
    return grade_by_reading(text, reference, question)


def _settle(said: str, wanted: str, after: str) -> bool | None:
    """What can be told without units, rounding or the question; None leaves it to a full reading."""
    if _DECIMAL.fullmatch(wanted) and _DECIMAL.fullmatch(amount := said.removeprefix("\\$").removeprefix("$")):
        equal = Fraction(amount.replace(",", "")) == Fraction(wanted.replace(",", ""))
        return None if _begins_with_unit(after) or (amount != said and not equal) else equal
    if after or not _FORMULA.fullmatch(said):
        return None
    if _SPACE.sub("", said.replace("\\dfrac", "\\frac")) == _SPACE.sub("", wanted.replace("\\dfrac", "\\frac")):
        return True
    # An equal value in another form may only repeat the question, so these settle differences alone.
    values = _rational(said), _rational(wanted)
    if None not in values:
        return None if values[0] == values[1] else False
    if _SURD.fullmatch(said) and _SURD.fullmatch(wanted) and "\\" in said + wanted:
        with suppress(MathsError):
            return False if evaluate(minus(parse(said), parse(wanted))) else None
    return None


def _rational(text: str) -> Fraction | None:
    if parts := _FRACTION.fullmatch(text):
        return Fraction(int(parts[1] + (parts[2] or parts[4])), int(parts[3] or parts[5]))
    return Fraction(text) if _DECIMAL.fullmatch(text) and "." not in text and "," not in text else None


def _begins_with_unit(words: str) -> bool:
    if not words:
        return False
    from assay.text.reader import read_facts

    return read_facts(f"2 {words[:40]}")[0].text != "2"


def same_answer(one: str, other: str, *, question: str | None = None) -> bool | None:
    """Whether two answers, short or with their working, say the same; None if that cannot be told."""
    from assay.checks.reference.reading import stated_value

    outcomes: set[bool | None] = set()
    for answer, reference in ((one, other), (other, one)):
        outcome = grade(answer, reference, question).outcome
        if outcome.code == "free_text_reference" and (value := stated_value(visible(reference), question)):
            outcome = grade(answer, value, question).outcome
        outcomes |= {outcome.equal} - {None}
    return outcomes.pop() if len(outcomes) == 1 else None
