"""Days that are named from today: "tomorrow", "on Friday", "in 3 days"."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from assay.text.facts import Date, Fact, Quantity
from assay.text.facts.reader import read_facts

_DAY = 86_400
# A longer phrase comes first.
_DAYS_FROM_TODAY = {"day after tomorrow": 2, "day before yesterday": -2, "yesterday": -1, "tomorrow": 1}
_DAYS_FROM_TODAY |= dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0)
_NAMED = re.compile(rf"\b(?:{'|'.join(_DAYS_FROM_TODAY)})\b(?! is\b|'s date)", re.IGNORECASE)
_BEFORE = re.compile(r"\b(?P<span>the )?(?:(?P<past>last|past|previous)|(?P<coming>in|next|coming)) $", re.IGNORECASE)
_AFTER = re.compile(r" (?:(?P<ago>ago)|from today)\b", re.IGNORECASE)
_NEAR_CHARS = 20


def full_date(fact: Date, year: int | None = None) -> date | None:
    """None if a part is missing, or the calendar has no such day."""
    try:
        return date(fact.year or year or 0, fact.month or 0, fact.day or 0)
    except ValueError:
        return None


def shifted(start: date, days: int) -> Iterator[date]:
    """Nothing, if that is off the calendar."""
    if 0 < start.toordinal() + days <= date.max.toordinal():
        yield start + timedelta(days=days)


def relative_days(text: str, today: date) -> Iterator[date]:
    """Every day that the text's relative dates may mean."""
    for found in _NAMED.finditer(text):
        yield from shifted(today, _DAYS_FROM_TODAY[found[0].lower()])
    says_next_week = "next week" in text.lower()
    for fact in read_facts(text):
        start, end = fact.span
        before, after = _BEFORE.search(text, max(0, start - _NEAR_CHARS), start), _AFTER.match(text, end)
        is_past = bool((before and before["past"]) or (after and after["ago"]))
        if isinstance(fact, Date) and not fact.month and fact.weekday is not None:
            ahead = (fact.weekday - today.weekday() - 1) % 7 + 1
            yield from shifted(today, (ahead - 7 or -7) if is_past else ahead)
            if not is_past and today.weekday() + ahead < 7 and (before or says_next_week):
                yield from shifted(today, ahead + 7)
        elif (before or after) and (days := _whole_days(fact)):
            yield from shifted(today, -days if is_past else days)
            yield from [today] * bool(before and before["span"])  # "the last 7 days" end today


def _whole_days(fact: Fact) -> int:
    is_duration = isinstance(fact, Quantity) and fact.unit and fact.unit.dimension == (("time", 1),)
    return int(fact.base // _DAY) if is_duration and isinstance(fact, Quantity) else 0
