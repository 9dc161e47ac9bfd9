"""Typed facts, each tied to the words that say what it is a figure of."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from assay.checks.grounding.query import overlaps
from assay.core.verdict import Evidence
from assay.text.compare import comparable
from assay.text.facts import Date, Fact, Quantity, Time
from assay.text.passages import Passage
from assay.text.reader import read_facts
from assay.text.units import read_unit
from assay.text.words import Word, sense_list, senses_of, stem

_PART = re.compile(r"[,;，；(]\s|[，；()]|\s(?:and|but|while|whereas|or|und|y|et|with|then)\s")
_OWN, _SHARED, _OTHERS = 1.0, 0.7, 0.15
_LINKS = frozenset({"from", "to", "by", "until"})
_WEEK = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_RANGE = re.compile(r"\s*(?:to|through|thru|until|till|[-–—])\s*")
_DAY_GROUPS = {"weekday": _WEEK[:5], "weekend": _WEEK[5:]}
_MONEY_KEYS = "price cost total amount fee balance rate tax subtotal due paid refund charge discount shipping deposit"


@dataclass(frozen=True, eq=False)
class Mention:
    fact: Fact
    about: Mapping[str, float]
    """How closely each sense is tied to the fact, from 0 to 1."""
    noun: str = ""
    """What a bare number counts."""
    passage: Passage | None = None

    def evidence(self) -> list[Evidence]:
        return [self.passage.evidence(self.fact.span)] if self.passage else []

    def affinity(self, other: "Mention") -> float:
        """How far both are figures of one thing."""
        return sum(tie * other.about.get(sense, 0.0) for sense, tie in self.about.items())


def mentions(text: str, words: Sequence[Word], facts: Sequence[Fact], context: Mapping[str, float]) -> list[Mention]:
    """A word belongs to the facts in its part of the sentence. Where that part has none, it belongs to them all."""
    cuts = [cut.start() for cut in _PART.finditer(text) if not any(overlaps(cut.span(), fact.span) for fact in facts)]
    placed = [(word, bisect_right(cuts, word.span[0]), word.sense) for word in words if word.counts]
    placed += [(word, bisect_right(cuts, word.span[0]), day) for word, day in _implied_days(text, words)]
    found = []
    for fact in facts:
        alike = [other for other in facts if other is not fact and comparable(fact, other)]
        part, taken = bisect_right(cuts, fact.span[0]), {bisect_right(cuts, other.span[0]) for other in alike}
        about = dict(context)
        for word, place, sense in placed:
            if not any(overlaps(word.span, other.span) for other in (fact, *alike)):
                tie = _OWN if place == part else _OTHERS if place in taken else _SHARED
                about[sense] = max(about.get(sense, 0.0), tie * (0.5 if sense in sense_list("light") else 1.0))
        before = [word.stem for word in words if word.span[1] <= fact.span[0]][-1:]
        about.update({f"<{link}": _SHARED for link in before if link in _LINKS})
        after = [word.sense for word in words if 0 <= word.span[0] - fact.span[1] <= 1 and word.kind == "content"]
        found.append(Mention(fact, about, after[0] if after else ""))
    return found


def _implied_days(text: str, words: Sequence[Word]) -> list[tuple[Word, str]]:
    """The days that "Monday to Friday" and "weekends" stand for."""
    implied = [(word, day) for word in words for day in _DAY_GROUPS.get(word.stem, ())]
    days = [word for word in words if word.stem in _WEEK]
    for first, last in pairwise(days):
        if _DAY_RANGE.fullmatch(text, first.span[1], last.span[0]):
            start = _WEEK.index(first.stem)
            implied += [(first, _WEEK[(start + step) % 7]) for step in range((_WEEK.index(last.stem) - start) % 7)]
    return implied


def source_mentions(passage: Passage, words: Sequence[Word]) -> list[Mention]:
    if passage.form in ("true", "false", "null", "question"):
        return []
    facts = [_with_unit(fact, passage) for fact in read_facts(passage.text)]
    context = dict.fromkeys(senses_of(f"{passage.label} {passage.key}"), _OWN) if facts else {}
    found = mentions(passage.text, words, facts, context)
    if passage.form == "field" and len(facts) == 2 and all(isinstance(fact, Time) for fact in facts):
        found = [
            replace(one, about={**one.about, link: _SHARED}) for one, link in zip(found, ("<from", "<to"), strict=True)
        ]
    return [replace(mention, passage=passage) for mention in found]


def _with_unit(fact: Fact, passage: Passage) -> Fact:
    """A field's bare number takes the unit that its key names (`weight_kg`), or its record's currency."""
    if passage.form != "field" or not isinstance(fact, Quantity) or fact.unit or fact.text != passage.text:
        return fact
    key = [word.strip("()") for word in passage.key.split()]
    if "cents" in key:
        return replace(fact, value=fact.value / 100, step=fact.step / 100, unit=read_unit(passage.currency.upper()))
    names = [" ".join(key[-2:]), *(key[-1:] if key[-2:-1] != ["per"] else []), *(word.upper() for word in key[-1:])]
    if passage.currency and {stem(word) for word in key} & set(map(stem, _MONEY_KEYS.split())):
        names.append(passage.currency.upper())
    unit = next((unit for name in names if len(name) > 1 and (unit := read_unit(name))), None)
    return fact if unit is None else replace(fact, unit=unit, text=f"{fact.text} {unit.name}")


def names_weekday(fact: Fact, senses: frozenset[str]) -> bool:
    return isinstance(fact, Date) and fact.month is None and _WEEK[fact.weekday or 0] in senses
