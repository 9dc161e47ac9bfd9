"""Times of day."""

import re

from assay.text.facts import Time
from assay.text.facts.numbers import CARDINALS
from assay.text.lexicon import DASH, END, SPACE, any_of, word_set

_HOURS = {word: value for word, value in CARDINALS.items() if 1 <= value <= 12}
_NAMED = {"noon": 12 * 3600, "midday": 12 * 3600, "midnight": 0}
_MINUTES = {"five": 5, "ten": 10, "quarter": 15, "twenty": 20, "twenty-five": 25, "half": 30}
_PAST = {f"{word} {link}": sign * size for word, size in _MINUTES.items() for link, sign in (("past", 1), ("to", -1))}
_SPOKEN = {"ten": 10, "fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "forty-five": 45, "fifty": 50}
STARTS = frozenset({*_HOURS, *_NAMED, *_MINUTES, "a"})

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
_NAME = re.compile(rf"(?:12(?::00)? )?({any_of(_NAMED)}){END}", re.IGNORECASE)
_ZONE = re.compile(
    rf"Z{END}|(?<=T..:..:..)([-+]\d\d:\d\d)|{SPACE}\(?({any_of(word_set('zones'))}(?:[-+]\d\d?(?::\d\d)?)?){END}(?:(?<=\(...)\))?"
)
_END = re.compile(END)
_STAMP = re.compile(r"-\d\d[T ]\Z")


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
    if name := _NAME.match(text, start):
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
