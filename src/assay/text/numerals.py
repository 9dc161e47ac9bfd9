"""Typed facts in languages whose number words the reader does not know: they are put into digits first."""

import re
from bisect import bisect_right
from dataclasses import replace

from assay.core.verdict import Span
from assay.text.facts import Fact, Quantity
from assay.text.reader import read_facts
from assay.text.words import language_of, number_words

_HAN_DIGITS = dict(zip("零一二三四五六七八九两", [*range(10), 2], strict=True))
_HAN_SCALES = {"十": 10, "百": 100, "千": 1_000, "万": 10_000}
_WORD = re.compile(
    r"(?<![\d.])[一二三四五六七八九两十][零一二三四五六七八九两十百千万]{0,15}|(?<![\w-])[^\W\d一-鿿]+(?![\w-])"
)


def _han_value(numeral: str) -> int:
    total = group = digit = 0
    for character in numeral:
        if character == "万":
            total, group, digit = total + (group + digit) * 10_000, 0, 0
        elif character in _HAN_SCALES:
            group, digit = group + (digit or 1) * _HAN_SCALES[character], 0
        else:
            digit = digit * 10 + _HAN_DIGITS[character]
    return total + group + digit


def read_any_language(text: str) -> list[Fact]:
    """As `read_facts`, with spans and texts as they are written."""
    language = language_of(text)
    if language in ("en", None):
        return read_facts(text)
    values = number_words().get(language, {})
    digits, done, shifts = "", 0, [(0, 0)]
    for word in _WORD.finditer(text):
        is_han = word[0][0] in _HAN_DIGITS or word[0][0] == "十"
        if (value := _han_value(word[0]) if is_han else values.get(word[0].lower())) is not None:
            digits, done = f"{digits}{text[done : word.start()]}{value}", word.end()
            shifts.append((len(digits), done - len(digits)))
    return [_as_written(fact, text, shifts) for fact in read_facts(digits + text[done:])]


def _as_written(fact: Fact, text: str, shifts: list[tuple[int, int]]) -> Fact:
    """`shifts` says how far the written text is ahead of the one in digits, from each place on."""

    def written(span: Span) -> Span:
        start, end = (place + shifts[bisect_right(shifts, place, key=lambda shift: shift[0]) - 1][1] for place in span)
        return start, end

    span = written(fact.span)
    fact = replace(fact, span=span, text=text[span[0] : span[1]])
    if isinstance(fact, Quantity):
        return replace(fact, number_span=written(fact.number_span), worded=not any(map(str.isdigit, fact.text)))
    return fact
