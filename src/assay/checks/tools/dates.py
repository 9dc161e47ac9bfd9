"""Tracing dates and times, in whatever spelling. "Tomorrow" is read only where the conversation says what today is."""

import re
from calendar import monthrange
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta

from assay.checks.tools.ambiguity import FREE, absent, doubt, settle, untraced
from assay.checks.tools.arguments import Argument
from assay.checks.tools.calls import CallFinding
from assay.checks.tools.conversation import Conversation, GivenFact
from assay.checks.tools.words import listed, says, table
from assay.text.facts import Date, Quantity, Time
from assay.text.facts.reader import read_facts
from assay.text.facts.relative import full_date, relative_days, shifted
from assay.text.words import read_words

_DAY = 86_400
_DAY_ENDS = (0, _DAY - 60, _DAY - 1)
_USUAL_MEETING = 3_600
_MAX_OPERANDS = 12
_DAY_OR_MONTH = re.compile(r"\d\d?[-/]\d")
_YEAR = timedelta(days=366)
_OFFSETS = [timedelta(minutes=minutes) for minutes in range(-11 * 60, 14 * 60 + 1, 30)]


def trace_date_or_time(arg: Argument, talk: Conversation) -> CallFinding:
    notes = [
        _trace_date(arg, fact, talk) if isinstance(fact, Date) else _trace_time(arg, fact, talk)
        for fact in arg.facts
        if isinstance(fact, Date | Time)
    ]
    note = min(notes, key=lambda note: ("fail", "undecided", "pass").index(note.status))
    if note.status == "undecided" and note.is_absent and _is_open_end(arg, talk):
        return FREE
    return _in_another_zone(arg, note, talk) or note


def _is_open_end(arg: Argument, talk: Conversation) -> bool:
    """Whether it ends a short meeting whose start the call gives too, and whose length the user left open or fits."""
    starts = (
        _moment(value) for key, value in arg.group.values.items() if says(key, "origin") and not says(key, "replaced")
    )
    start, end = next(filter(None, starts), None), _moment(arg.value)
    if not (start and end and says(arg.key, "destination") and start.utcoffset() == end.utcoffset()):
        return False
    length, given = (end - start).total_seconds(), _durations(talk.of("user"))
    return length in given if given else 0 < length <= _USUAL_MEETING


def _moment(value: object) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(str(value))
    return None


def _in_another_zone(arg: Argument, note: CallFinding, talk: Conversation) -> CallFinding | None:
    """For a moment with an offset from UTC, where the user gave a time in a zone that may be another."""
    if (moment := _moment(arg.value)) is None or (offset := moment.utcoffset()) is None:
        return None
    local = moment.replace(tzinfo=None)
    for mention in talk.of("user", "agreed").mentions:
        zone = mention.fact.zone if isinstance(mention.fact, Time) else None
        known = [timedelta(hours=hours) for hours in table("zones").get(zone or "", ())]
        if note.status == "pass":
            if known and offset not in known and _seconds(local) in _clock(mention):
                return doubt(arg, f"but the user gave that time in {zone}")
            continue
        for theirs in (local - offset + one for one in known or _OFFSETS if one != offset):
            day = read_facts(theirs.date().isoformat())[0]
            if (
                _seconds(theirs) in _clock(mention)
                and isinstance(day, Date)
                and _trace_date(arg, day, talk).status == "pass"
            ):
                if len(known) == 1:
                    return settle(arg, [mention], talk, lambda other: False)
                if known or not offset:
                    return doubt(arg, "which may be the user's time in another zone")
    return None


def _seconds(moment: datetime) -> int:
    return moment.hour * 3600 + moment.minute * 60


def is_today(mention: GivenFact) -> bool:
    return isinstance(mention.fact, Date) and (says(mention.key, "present") or mention.follows("today"))


def _fits(own: Date, given: Date, today: date | None) -> bool:
    day = full_date(own, today.year if today else 2000)
    if not own.month:
        return own.weekday == given.day_of_week
    if given.weekday is not None and not given.year and own.day_of_week not in (None, given.weekday):
        return False
    if given.year is None and today and day and abs(day - today) >= _YEAR:
        return False
    if given.year and own.year not in (None, given.year):
        return False
    if given.day is None and day:  # a month stands for its first and last days
        return given.month == day.month and day.day in (1, monthrange(day.year, day.month)[1])
    return any(mine[1:] == theirs[1:] for mine in own.readings for theirs in given.readings)


def _dates(talk: Conversation) -> list[tuple[GivenFact, Date]]:
    """Where a date such as 11/30/2026 shows the order of day and month, it settles 12/2/2026 too."""
    dates = [(mention, mention.fact) for mention in talk.mentions if isinstance(mention.fact, Date)]
    plain = [
        fact for _, fact in dates if not fact.swappable and (fact.day or 0) > 12 and _DAY_OR_MONTH.match(fact.text)
    ]
    orders = {fact.text.startswith(str(fact.day)) for fact in plain}
    if len(orders) != 1:
        return dates
    settled = []
    for mention, fact in dates:
        _, month, day = fact.readings[-1 if True in orders else 0]
        settled.append((mention, replace(fact, month=month, day=day, swappable=False)))
    return settled


def _trace_date(arg: Argument, own: Date, talk: Conversation) -> CallFinding:
    dates = _dates(talk)
    present = {mention: day for mention, fact in dates if (day := full_date(fact)) and is_today(mention)}
    today = next(reversed(present.values()), None)
    day = full_date(own)
    if own.year and own.day and not day:
        return CallFinding("fail", "untraced_date", f"{arg.label}, and the calendar has no such day.")
    relative = set(relative_days(talk.said, today)) if today else set()
    if day in relative:
        return FREE
    matches = [(mention, fact) for mention, fact in dates if mention not in present and _fits(own, fact, today)]
    if matches and all(fact.swappable and fact.text != own.text for _, fact in matches):
        return doubt(arg, f'and "{matches[0][1].text}" can be read in two ways')
    if matches:
        return settle(arg, [mention for mention, _ in matches], talk, _is_day)
    if day and (day in _reached(talk, relative, day.year) or _bounds_year(day, talk) or _is_nth(day, talk)):
        return FREE

    rivals = [mention for mention in talk.spare if _is_day(mention) and mention not in present]
    rivals += [
        mention
        for mention, fact in dates
        if mention.by_user and mention not in present and (fact.month, fact.day) == (own.month, own.day)
    ]
    meant = [one for one in relative if ("day", one.month, one.day) not in talk.used]
    weekdays = {fact.weekday for mention, fact in dates if mention.by_user and not fact.month}
    if not rivals and (not meant or len(meant) < len(relative)):
        if day == today and day and not weekdays and not talk.hints("relative"):
            return FREE
        if own.day_of_week in weekdays or (talk.hints("relative") and (not weekdays or talk.hints("period"))):
            return doubt(arg, "and the conversation does not say which day is meant")
    return untraced(arg, "date", rivals)


def _is_day(mention: GivenFact) -> bool:
    return isinstance(mention.fact, Date) and mention.fact.day is not None


def _durations(talk: Conversation) -> list[int]:
    """In seconds. Nights are days."""
    found = []
    for mention in talk.mentions:
        fact = mention.fact
        if isinstance(fact, Quantity) and fact.unit and fact.unit.dimension == (("time", 1),):
            found.append(int(fact.base))
        elif isinstance(fact, Quantity) and mention.by_user and any(word.stem == "night" for word in mention.noun):
            found.append(int(fact.value) * _DAY)
    return found[:_MAX_OPERANDS]


def _reached(talk: Conversation, relative: set[date], year: int) -> set[date]:
    """Where a stay or a delay ends, counted from a day that was given."""
    given = [full_date(m.fact, year) for m in talk.mentions if isinstance(m.fact, Date) and not is_today(m)]
    starts = {day for day in given[:_MAX_OPERANDS] if day} | relative
    lengths = {
        seconds // _DAY * sign for seconds in _durations(talk.of("user")) if seconds >= _DAY for sign in _signs(talk)
    }
    return {end for start in starts for length in lengths for end in shifted(start, length)}


def _signs(talk: Conversation) -> tuple[int, ...]:
    return (1, -1) if talk.hints("earlier") else (1,)


def _bounds_year(day: date, talk: Conversation) -> bool:
    years = (mention.fact for mention in talk.mentions if mention.by_user and mention.fact.kind == "number")
    return (day.month, day.day) in ((1, 1), (12, 31)) and any(fact.text == str(day.year) for fact in years)


def _is_nth(day: date, talk: Conversation) -> bool:
    """ "The 14th" is in the month of another date that was given, or, if that date is later, in the next."""
    facts = [mention.fact for mention in talk.mentions if mention.by_user or is_today(mention)]
    months = {
        fact.month % 12 + 1 if (fact.day or 0) > day.day else fact.month
        for fact in facts
        if isinstance(fact, Date) and fact.month and fact.year in (None, day.year, day.year - (day.month == 1))
    }
    return day.month in months and any(isinstance(f, Quantity) and f.ordinal and f.value == day.day for f in facts)


def _clock(mention: GivenFact) -> list[int]:
    """The times of day that a mention may mean, among them the 7 of "at 7"."""
    fact = mention.fact
    if isinstance(fact, Quantity) and fact.kind == "number" and fact.value in range(1, 24) and mention.follows("at"):
        readings = [int(fact.value) * 3600, int(fact.value + 12 * (fact.value < 12)) * 3600]
    elif isinstance(fact, Time):
        readings = fact.readings
    else:
        return []
    stems = {word.stem for word in read_words(mention.fragment.passage.text)}
    early, late = (not stems.isdisjoint(listed("cues", half)) for half in ("morning", "evening"))
    return readings if early == late else [min(readings) if early else max(readings)]


def _trace_time(arg: Argument, own: Time, talk: Conversation) -> CallFinding:
    times = [mention for mention in talk.mentions if _clock(mention)]
    matches = [mention for mention in times if own.seconds in _clock(mention)]
    zones = {mention.fact.zone for mention in times if isinstance(mention.fact, Time)} - {None, "UTC", "GMT"}
    in_utc = arg.value.endswith(("Z", "+00:00"))
    if (zones and (in_utc or not matches)) or (in_utc and not matches and talk.hints("zone")):
        return doubt(arg, "and times are not converted between zones")
    if matches:
        return settle(arg, matches, talk, lambda mention: isinstance(mention.fact, Time))
    starts = {seconds for mention in times[:_MAX_OPERANDS] for seconds in _clock(mention)}
    lengths = {length * sign for length in _durations(talk) if length < _DAY for sign in _signs(talk)}
    rivals = [mention for mention in talk.spare if _clock(mention) and ("time", _clock(mention)[-1]) not in talk.used]
    if any((own.seconds - length) % _DAY in starts for length in lengths) and (not rivals or talk.hints("shift")):
        return FREE
    if len(arg.facts) > 1 and own.seconds in _DAY_ENDS and not rivals:
        return FREE
    in_words = any(isinstance(one.fact, Quantity) and one.fact.worded for one in rivals)  # "at ten to six"
    if (in_words or not rivals) and (times or talk.hints("daytime") or len(arg.facts) > 1):
        return absent(arg, "and nobody gave that time")
    return untraced(arg, "time", rivals)
