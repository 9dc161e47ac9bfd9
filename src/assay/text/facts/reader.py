"""The one reader of typed facts. At each word or number it tries the most specific reading first."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace

from assay.core.verdict import Span
from assay.text.facts import Date, Fact, Quantity, dates, identifiers, numbers
from assay.text.facts.numbers import VULGAR, DecimalMark
from assay.text.facts.quantities import quantity_at
from assay.text.lexicon import LETTER
from assay.text.words import foreign_number_words, language_of

_START = re.compile(
    rf"""(?P<word>[{LETTER}]++)(?P<coded>(?=(?:[-_][A-Z]{{1,8}}){{0,3}}[-_]?\d))?
       | (?P<digit>\d++)
       | [{VULGAR}$＄€£¥￥₹₩₽] | [(+](?=\d\d|1) | (?<![\w.)\]])\.(?=\d)""",
    re.VERBOSE,
)
_STARTS = dates.DATE_STARTS | dates.TIME_STARTS | numbers.STARTS
_RUNS_ON = re.compile(rf"(?![x×](?![{LETTER}]))[{LETTER}]")
_BEFORE_MONEY = re.compile(r"\$|\.? ?\d")


def _at_digit(text: str, start: int, decimal: DecimalMark | None, floor: int) -> Fact | None:
    if fact := dates.date_at(text, start) or dates.time_at(text, start) or identifiers.identifier_at(text, start):
        return fact
    quantity = quantity_at(text, start, decimal, floor)
    if quantity and not (text[quantity.span[1] - 1].isalnum() and _RUNS_ON.match(text, quantity.span[1])):
        return quantity
    return identifiers.code_at(text, start)


def _at_word(text: str, match: re.Match[str], decimal: DecimalMark | None, floor: int) -> Fact | None:
    start, word = match.start(), match[0]
    lower, fact = word.lower(), None
    if len(word) <= 3 and not word.islower() and _BEFORE_MONEY.match(text, match.end()):
        money = quantity_at(text, start, decimal, floor)
        fact = money if money and money.kind == "money" else None
    if not fact and match["coded"] is not None:
        # The "x" of "3x4" and the "T" of a time stamp join two facts.
        joins = start == floor > 0 and word in ("x", "T")
        return None if joins else identifiers.named_code_at(text, start, word)
    return (
        fact
        or (dates.date_at(text, start) if lower in dates.DATE_STARTS else None)
        or (dates.time_at(text, start) if lower in dates.TIME_STARTS else None)
        or (quantity_at(text, start, decimal, floor) if lower in numbers.STARTS else None)
    )


def _facts(text: str, decimal: DecimalMark | None) -> Iterator[Fact]:
    floor = 0
    for match in _START.finditer(text):
        word, start = match["word"], match.start()
        is_plain = word and (len(word) > 3 or word.islower()) and match["coded"] is None
        if start < floor or (is_plain and word.lower() not in _STARTS):
            continue
        if word:
            fact = _at_word(text, match, decimal, floor)
        elif match["digit"]:
            fact = _at_digit(text, start, decimal, floor)
        elif match[0] in "(+":
            fact = identifiers.identifier_at(text, start)
        else:
            fact = quantity_at(text, start, decimal, floor)
        while fact:
            yield fact
            floor = fact.span[1]
            fact = dates.last_day_after(text, fact) if isinstance(fact, Date) else None


def read_facts(text: str, *, decimal: DecimalMark | None = None) -> list[Fact]:
    """The facts of a plain text, in order and without overlap. `decimal` settles "1.234" and "1,234"."""
    found: list[Fact] = []
    pieces, end = [], 0
    for address in sorted(identifiers.addresses(text), key=lambda address: address.span):
        if address.span[0] >= end:
            found.append(address)
            pieces += [text[end : address.span[0]], "\0" * len(address.text)]
            end = address.span[1]
    found += _facts("".join([*pieces, text[end:]]), decimal)
    return sorted(found, key=lambda fact: fact.span) if pieces else found


def read_fact(text: str, *, decimal: DecimalMark | None = None) -> Fact | None:
    """The fact that is the whole of a text, but for spaces, a plus sign and a full stop."""
    facts = read_facts(text, decimal=decimal)
    if len(facts) != 1:
        return None
    start, end = facts[0].span
    return facts[0] if text[:start].strip() in ("", "+") and text[end:].strip() in ("", ".") else None


_HAN_DIGITS = dict(zip("零一二三四五六七八九两", [*range(10), 2], strict=True))
_HAN_SCALES = {"十": 10, "百": 100, "千": 1_000, "万": 10_000}
_NUMBER_WORD = re.compile(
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
    """As `read_facts`, but number words of other languages are put into digits first. Spans stay as written."""
    language = language_of(text)
    if language in ("en", None):
        return read_facts(text)
    values = foreign_number_words().get(language, {})
    digits, done, shifts = "", 0, [(0, 0)]
    for word in _NUMBER_WORD.finditer(text):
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
