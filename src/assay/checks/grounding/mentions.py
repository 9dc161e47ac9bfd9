"""Typed facts, each tied to the words that say what it is a figure of."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from assay.checks.grounding.query import overlaps
from assay.core.verdict import Evidence, Span
from assay.text.facts import Fact, Time
from assay.text.facts.match import comparable
from assay.text.passages import Passage
from assay.text.words import Word, read_words, sense_list, senses_of, word_list

_PART = re.compile(r"[,;，；(]\s|[，；()]|\s(?:and|but|while|whereas|or|und|y|et|with|then)\s")
_OWN, _SHARED, _OTHERS = 1.0, 0.7, 0.15
_REACH = 8
_LINKS = frozenset({"from", "to", "by", "until"})
WEEK = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_RANGE = re.compile(r"\s*(?:to|through|thru|until|till|[-–—])\s*")
_DAY_HINT = re.compile(r"day|daily|weekend|\b(?:mon|tue|wed|thu|fri|sat|sun)", re.IGNORECASE)
_SHORT_DAYS = re.compile("(mon|tue|wed|thu|fri|sat|sun)(?: (mon|tue|wed|thu|fri|sat|sun))?")
_DAY_GROUPS = {"weekday": WEEK[:5], "weekend": WEEK[5:]}
_EVERY_DAY = re.compile(r"\b(?:daily|every ?day|(?:seven|7) days a week)\b", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Mention:
    fact: Fact
    about: Mapping[str, float]
    """How closely each sense is tied to the fact, from 0 to 1."""
    noun: str = ""
    """What a bare number counts."""
    negated: bool = False
    is_past: bool = False
    """Whether its sentence gives it as what used to hold."""
    passage: Passage | None = None

    def evidence(self) -> list[Evidence]:
        return [self.passage.evidence(self.fact.span)] if self.passage else []

    def affinity(self, other: "Mention") -> float:
        """How far both are figures of one thing."""
        return sum(tie * other.about.get(sense, 0.0) for sense, tie in self.about.items())


def mentions(text: str, words: Sequence[Word], facts: Sequence[Fact], context: Mapping[str, float]) -> list[Mention]:
    """A word belongs to the facts in its part of the sentence. Where that part has none, it belongs to them all."""
    inside = {position for fact in facts for position in range(*fact.span)}
    cuts = [cut.start() for cut in _PART.finditer(text) if cut.start() not in inside]
    senses = [
        (word, word.sense) for word in words if word.counts and (word.span[0] not in inside or word.kind != "number")
    ]
    senses += _implied_days(text, words) if any(isinstance(fact, Time) for fact in facts) else []
    placed = [_Placed(word.span, sense, bisect_right(cuts, word.span[0])) for word, sense in senses]
    # A number after a capital is part of a name ("Locker 12"), and says what the other figures are of.
    named = [word for name, word in pairwise(words) if word.kind == "number" and name.text.istitle() and name.counts]
    starts, negations = [word.span[0] for word in words], [word for word in words if word.kind == "negation"]
    is_past, light, found = _is_past({word.text.lower() for word in words}), sense_list("light"), []
    for place, fact in enumerate(facts):
        around = facts[max(place - _REACH, 0) : place + _REACH + 1]
        alike = [other.span for other in around if other is not fact and comparable(fact, other)]
        about = dict(context) | {word.sense: _OWN for word in named if not overlaps(word.span, fact.span)}
        for sense, tie in _ties(fact.span, alike, placed, cuts):
            about[sense] = max(about.get(sense, 0.0), tie * (0.5 if sense in light else 1.0))
        first, last = bisect_left(starts, fact.span[0]), bisect_left(starts, fact.span[1])
        before = words[max(first - 3, 0) : first]
        about.update({f"<{word.stem}": _SHARED for word in before[-1:] if word.stem in _LINKS})
        after = [
            word.sense for word in words[last : last + 1] if word.span[0] - fact.span[1] <= 1 and word.kind == "content"
        ]
        # The "no" of "no more than 5" is part of a bound, which the reader has taken in.
        found.append(Mention(fact, about, "".join(after), any(word not in before for word in negations), is_past))
    return found


def _is_past(words: set[str]) -> bool:
    has_ended = bool(words & {"was", "were", "cost", "used"} and words & {"until", "before", "prior", "till"})
    return (has_ended or bool(words & word_list("former"))) and not words & {"now", "is", "are"}


class _Placed(NamedTuple):
    span: Span
    sense: str
    part: int


def _ties(
    fact: Span, alike: Sequence[Span], placed: Sequence[_Placed], cuts: Sequence[int]
) -> Iterator[tuple[str, float]]:
    part, taken = bisect_right(cuts, fact[0]), {bisect_right(cuts, other[0]) for other in alike}
    words = placed
    for start, end in (fact, *alike):
        words = [word for word in words if word.span[1] <= start or end <= word.span[0]]
    # In "the desk opens at 9 and closes at 5", the second part has no subject of its own, and takes the first's.
    earliest = min([fact, *alike])[0]
    opening = [word for word in words if word.span[0] < earliest]
    own_opening = sum(word.part == part and word.span[0] < fact[0] for word in words)
    subject = set(opening[: len(opening) - own_opening] if own_opening <= 1 else ())
    for word in words:
        is_own = word.part == part or word in subject
        yield word.sense, _OWN if is_own else _OTHERS if word.part in taken else _SHARED


def _implied_days(text: str, words: Sequence[Word]) -> list[tuple[Word, str]]:
    """The days that "Monday to Friday" and "weekends" stand for."""
    implied = [(word, day) for word in words for day in _DAY_GROUPS.get(word.stem, ())]
    if every := _EVERY_DAY.search(text):
        implied += [(word, day) for word in words if word.span[1] == every.end() for day in WEEK]
    days = [word for word in words if word.stem in WEEK]
    for first, last in pairwise(days):
        if _DAY_RANGE.fullmatch(text, first.span[1], last.span[0]):
            start = WEEK.index(first.stem)
            implied += [(first, WEEK[(start + step) % 7]) for step in range((WEEK.index(last.stem) - start) % 7)]
    return implied


def source_mentions(passage: Passage, words: Sequence[Word], facts: Sequence[Fact]) -> list[Mention]:
    context = dict.fromkeys(senses_of(f"{passage.label} {passage.key}") | days_in(passage.key), _OWN)
    found = mentions(passage.text, words, facts, context)
    if passage.form == "field" and len(facts) == 2 and all(isinstance(fact, Time) for fact in facts):
        found = [
            replace(one, about={**one.about, link: _SHARED}) for one, link in zip(found, ("<from", "<to"), strict=True)
        ]
    counted = [word.sense for word in read_words(passage.key) if word.counts and word.stem not in ("count", "number")]
    return [replace(one, passage=passage, noun=one.noun or "".join(counted[-1:])) for one in found]


def days_in(text: str) -> frozenset[str]:
    """The days of the week that a text names or implies. In a key, `mon_fri` is a range."""
    if not _DAY_HINT.search(text):
        return frozenset()
    if short := _SHORT_DAYS.fullmatch(text):
        text = " to ".join(day for part in short.groups() if part for day in WEEK if day.startswith(part))
    words = read_words(text)
    return frozenset(day for _, day in _implied_days(text, words)) | {word.stem for word in words if word.stem in WEEK}
