"""Dates and weekdays. What is not written stays unknown."""

import re
from dataclasses import replace

from assay.text.facts import Date
from assay.text.facts.numbers import ORDINALS, words_at
from assay.text.facts.units import unit_at
from assay.text.lexicon import DASH, END, LETTER, SPACE, WORDS, word_before, word_set


def _numbered(name: str, first: int) -> dict[str, int]:
    return {word: index for index, words in enumerate(WORDS["calendar"][name], first) for word in words.split()}


_SHORT_WEEKDAYS = _numbered("short_weekdays", 0)
_WEEKDAYS = _numbered("weekdays", 0) | _SHORT_WEEKDAYS
_SHORT_MONTHS = _numbered("short_months", 1)
_MONTHS = _numbered("months", 1) | _SHORT_MONTHS
_LONE_MONTHS = frozenset(words.split()[0] for words in WORDS["calendar"]["months"])
STARTS = frozenset({*_MONTHS, *_WEEKDAYS, *ORDINALS, "twenty", "thirty"})

_CENTURY_PIVOT = 69  # as POSIX reads a year of two digits
_DAY = r"(?P<day>[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th|er|º)?"
_YEAR = r"(?P<year>[12]\d{3})(?![.,]?\d)"
_NAME = rf"(?P<name>[{LETTER}]{{3,10}})(?![{LETTER}])"
_TO_DAY = rf"(?:{SPACE}?{DASH}{SPACE}?| to | and )\d\d?(?:st|nd|rd|th)?"
_YEAR_FIRST = re.compile(r"([12]\d{3})(?:([-/.])(\d\d?)\2(\d\d?)(?!\.?\d)|年(\d\d?)月(?:(\d\d?)日)?)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2([12]\d{3}|\d\d)(?![-/.]?\d)")
_MONTH_AND_YEAR = re.compile(r"(?P<month>0[1-9]|1[0-2])/(?P<year>(?:19|20)\d\d)(?![/\d])")
_DAY_FIRST = re.compile(rf"{_DAY}(?P<to>{_TO_DAY})?(?:\.?{SPACE}(?:of |de )?|-|){_NAME}")
_OF_MONTH = re.compile(rf" of {_NAME}")
_WORD = re.compile(_NAME)
_THEN_DAY = re.compile(rf"{SPACE}(?:the )?{_DAY}{END}(?![.,:]\d(?!\d{{3}}))")
_THEN_YEAR = re.compile(rf"(?:,?{SPACE}(?:of |del? )?|[-,]){_YEAR}")
_THEN_LAST_DAY = re.compile(rf"{_TO_DAY}{END}(?![.:]\d)")
_LAST_DAY = re.compile(rf"(?:{SPACE}?{DASH}{SPACE}?| to | and ){_DAY}(?=$|[.,;)](?!\d)|\n)")
_AFTER_WEEKDAY = re.compile(rf"\.?,?{SPACE}(?:the |den |le )?")
_DAY_LIST = re.compile(rf"\.?{SPACE}?(?:{DASH}|[:,/&]|to |\d)")


def _date(text: str, start: int, end: int, year: int | None, month: int, day: int | None) -> Date | None:
    if not 1 <= month <= 12 or (day is not None and not 1 <= day <= 31):
        return None
    return Date((start, end), text[start:end], year, month, day)


def _in_digits(text: str, start: int) -> Date | None:
    if match := _YEAR_FIRST.match(text, start):
        day = match[4] or match[6]
        return _date(text, start, match.end(), int(match[1]), int(match[3] or match[5]), int(day) if day else None)
    if match := _MONTH_AND_YEAR.match(text, start):
        return _date(text, start, match.end(), int(match["year"]), int(match["month"]), None)
    match = _YEAR_LAST.match(text, start)
    if not match or (len(match[4]) == 2 and match[2] != "/" and len(match[1] + match[3]) < 4):
        return None
    first, second, year = int(match[1]), int(match[3]), int(match[4])
    if year < 100:
        year += 1900 if year >= _CENTURY_PIVOT else 2000
    dotted = match[2] == "."  # nobody writes the month first with dots
    month, day = (second, first) if first > 12 or (dotted and second <= 12) else (first, second)
    date = _date(text, start, match.end(), year, month, day)
    return date and replace(date, swappable=not dotted and day <= 12 and day != month)


def _month(text: str, match: re.Match[str]) -> tuple[int, int] | None:
    """The month that a match names, and where it ends. "may" and "mar" are verbs."""
    name, end = match["name"], match.end()
    word = name.lower()
    if word not in _MONTHS or (name in ("may", "march", "mar") and not _THEN_YEAR.match(text, end)):
        return None
    dot = word in _SHORT_MONTHS and text[end : end + 2] == ". " and text[end + 2 : end + 3].isdecimal()
    return _MONTHS[word], end + dot


def _year(text: str, end: int) -> tuple[int | None, int]:
    match = _THEN_YEAR.match(text, end)
    if not match or (text[match.end() : match.end() + 1] == " " and unit_at(text, match.end() + 1)):
        return None, end
    return int(match["year"]), match.end()


def _day_first(text: str, start: int) -> Date | None:
    if match := _DAY_FIRST.match(text, start):
        day = int(match["day"])
    elif (number := words_at(text, start)) and number.ordinal and (match := _OF_MONTH.match(text, number.end)):
        day = int(number.value)
    else:
        return None
    month = _month(text, match)
    if not month:
        return None
    year, end = _year(text, month[1])
    # Of "12-15 July" this is the 12th; the 15th is read next.
    return _date(text, start, match.start("to") if match.groupdict().get("to") else end, year, month[0], day)


def _month_first(text: str, word: re.Match[str]) -> Date | None:
    found = _month(text, word)
    if not found:
        return None
    start, (month, end) = word.start(), found
    day = _THEN_DAY.match(text, end)
    if day and not (
        unit_at(text, day.end()) or (text[day.end() : day.end() + 1] == " " and unit_at(text, day.end() + 1))
    ):
        last = _THEN_LAST_DAY.match(text, day.end())
        year, end = _year(text, (last or day).end())
        return _date(text, start, day.end() if last else end, year, month, int(day["day"]))
    year, end = _year(text, end)
    name = word["name"].lower()
    if year is None and (name not in _LONE_MONTHS or word["name"].islower()):
        return None
    doubtful = year is None and name in word_set("doubtful_months") and len(text) > len(name) + 1
    if doubtful and word_before(text, start) not in word_set("before_month"):
        return None
    return _date(text, start, end, year, month, None)


def _calendar_date(text: str, start: int) -> Date | None:
    word = _WORD.match(text, start)
    if word is None:
        return _in_digits(text, start) or _day_first(text, start)
    return _month_first(text, word) if word["name"].lower() in _MONTHS else _day_first(text, start)


def date_at(text: str, start: int) -> Date | None:
    """The date or weekday that starts at `start`."""
    word = _WORD.match(text, start)
    name = word["name"].lower() if word else ""
    if not word or name not in _WEEKDAYS:
        return _calendar_date(text, start)
    gap = _AFTER_WEEKDAY.match(text, word.end())
    if gap and (date := _calendar_date(text, gap.end())) and date.day:
        return replace(date, span=(start, date.span[1]), text=text[start : date.span[1]], weekday=_WEEKDAYS[name])
    if name in _SHORT_WEEKDAYS:
        listed = _DAY_LIST.match(text, word.end()) or word_before(text, start) in ("-", "–", "to", "/", "&")
        if not word["name"].istitle() or (name in ("sun", "sat", "wed") and not listed):
            return None
    return Date(word.span(), word["name"], weekday=_WEEKDAYS[name])


def last_day_after(text: str, first: Date) -> Date | None:
    """The 5th of "May 2-5"."""
    match = _LAST_DAY.match(text, first.span[1]) if first.day and first.text[0].isalpha() else None
    if not match or not first.month or int(match["day"]) <= (first.day or 0):
        return None
    year, end = _year(text, match.end())
    return _date(text, match.start("day"), end, year, first.month, int(match["day"]))
