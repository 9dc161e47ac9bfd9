"""Dates and times of day."""

import re
from dataclasses import replace

from assay.text.facts import Date, Time
from assay.text.facts.numbers import CARDINALS, ORDINALS, words_at
from assay.text.facts.units import unit_at
from assay.text.lexicon import DASH, END, LETTER, SPACE, WORDS, any_of, word_before, word_set

_HOURS = {word: value for word, value in CARDINALS.items() if 1 <= value <= 12}
_NAMED = {"noon": 12 * 3600, "midday": 12 * 3600, "midnight": 0}
_MINUTES = {"five": 5, "ten": 10, "quarter": 15, "twenty": 20, "twenty-five": 25, "half": 30}
_PAST = {f"{word} {link}": sign * size for word, size in _MINUTES.items() for link, sign in (("past", 1), ("to", -1))}
_SPOKEN = {"ten": 10, "fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "forty-five": 45, "fifty": 50}
TIME_STARTS = frozenset({*_HOURS, *_NAMED, *_MINUTES, "a"})

_HALF = (
    rf"{SPACE}?(?:(?P<half>[ap])(?:\.{SPACE}?m\.|\.?m{END})|(?:in the|at) (?P<part>morning|afternoon|evening|night))"
)
_CLOCK = re.compile(
    rf"""(?:(?:a\ )?(?P<past>{any_of(_PAST)})\ )?
    (?P<hour>2[0-4]|[01]?\d|{any_of(_HOURS)})
    (?:(?P<mark>[:.h])(?P<minute>[0-5]\d|(?<=:)0)(?::(?P<second>[0-5]\d)(?:\.\d{{1,9}})?)?)?(?![:.,]?\d)
    (?:(?<!\d)[\ -](?P<spoken>{any_of(_SPOKEN)})(?![-\w]))?
    (?P<word>\ (?:o['’]clock|Uhr){END})?""",
    re.VERBOSE | re.IGNORECASE,
)
_THEN_HALF = re.compile(_HALF, re.IGNORECASE)
_THEN_LAST = re.compile(rf"(?:{SPACE}?{DASH}{SPACE}?| to | and )(?P<hour>1[0-2]|[1-9])(?::[0-5]\d)?{_HALF}", re.I)
_NAMED_TIME = re.compile(rf"(?:12(?::00)? )?({any_of(_NAMED)}){END}", re.IGNORECASE)
_ZONE = re.compile(
    rf"Z{END}|(?<=T..:..:..)([-+]\d\d:\d\d)|{SPACE}\(?({any_of(word_set('zones'))}(?:[-+]\d\d?(?::\d\d)?)?){END}(?:(?<=\(...)\))?"
)
_END = re.compile(END)
_STAMP = re.compile(r"-\d\d[T ]\Z")


def _numbered(name: str, first: int) -> dict[str, int]:
    return {word: index for index, words in enumerate(WORDS["calendar"][name], first) for word in words.split()}


_SHORT_WEEKDAYS = _numbered("short_weekdays", 0)
_WEEKDAYS = _numbered("weekdays", 0) | _SHORT_WEEKDAYS
_SHORT_MONTHS = _numbered("short_months", 1)
_MONTHS = _numbered("months", 1) | _SHORT_MONTHS
_LONE_MONTHS = frozenset(words.split()[0] for words in WORDS["calendar"]["months"])
DATE_STARTS = frozenset({*_MONTHS, *_WEEKDAYS, *ORDINALS, "twenty", "thirty"})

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


def _time(text: str, start: int, end: int, seconds: int, *, either_half: bool = False) -> Time:
    zone = _ZONE.match(text, end)
    end = zone.end() if zone else end
    return Time(
        (start, end), text[start:end], seconds % 86_400, either_half, (zone[1] or zone[2] or "UTC") if zone else None
    )


def _is_afternoon(half: re.Match[str], hour: int) -> bool:
    part = (half["part"] or "").lower()
    return 5 < hour < 12 if part == "night" else (half["half"] or "").lower() == "p" or part in ("afternoon", "evening")


def _is_spoken_time(clock: re.Match[str], hour: int, *, after_at: bool) -> bool:
    """ "Five to ten" is as likely a range, and "won ten to six" a score."""
    first, _, link = (clock["past"] or "").lower().partition(" ")
    if link == "past" or first == "quarter":
        return True
    return after_at and bool(clock["spoken"] or (link and _MINUTES.get(first, 0) > hour))


def time_at(text: str, start: int) -> Time | None:
    """The time of day that starts at `start`."""
    if name := _NAMED_TIME.match(text, start):
        return _time(text, start, name.end(), _NAMED.get(name[1].lower(), 0))
    clock = _CLOCK.match(text, start)
    if not clock or not (clock["hour"].isdecimal() or clock["hour"].lower() in _HOURS):
        return None
    hour = _HOURS.get(clock["hour"].lower()) or int(clock["hour"])
    minutes = int(clock["minute"] or 0) + _PAST.get((clock["past"] or "").lower(), 0)
    minutes += _SPOKEN.get((clock["spoken"] or "").lower(), 0)
    seconds = minutes * 60 + int(clock["second"] or 0)
    after_at = text[max(0, start - 4) : start].lower() in ("at ", " at ")
    shaped = clock["mark"] == ":" or clock["word"] or _is_spoken_time(clock, hour, after_at=after_at)
    if (clock["past"] or "").lower() == "five to" and hour > 5:  # "five to seven pm" is two times
        return None
    half = _THEN_HALF.match(text, clock.end())
    # "12 in the morning" may count anything, unless it is "at 12".
    if half and (half["half"] or shaped or after_at):
        hour = hour if hour > 12 else hour % 12 + 12 * _is_afternoon(half, hour)
        return _time(text, start, half.end(), hour * 3600 + seconds)
    if 1 <= hour <= 12 and not clock["past"] and (last := _THEN_LAST.match(text, clock.end())) and last["half"]:
        afternoon = _is_afternoon(last, hour) == (hour % 12 <= int(last["hour"]) % 12)  # "9-11 am", "9-5 pm"
        return _time(text, start, clock.end(), (hour % 12 + 12 * afternoon) * 3600 + seconds)
    zoned = clock["mark"] and _ZONE.match(text, clock.end())
    if not zoned and not ((shaped or clock["mark"] == "h") and _END.match(text, clock.end())):
        return None
    stamped = clock["second"] and _STAMP.search(text, max(0, start - 4), start)
    all_day = (
        stamped or clock["hour"][0] == "0" or clock["minute"] == "0" or clock["mark"] == "h" or clock["word"] == " Uhr"
    )
    return _time(text, start, clock.end(), hour * 3600 + seconds, either_half=1 <= hour <= 12 and not all_day)
