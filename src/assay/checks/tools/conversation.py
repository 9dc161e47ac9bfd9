"""What was known when a call was made: every fact, who gave it, and the record that it belongs to."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Literal, NamedTuple, Self

from assay.checks.tools.words import ends_as, listed, marks, normal, pattern, says, table
from assay.core.verdict import Evidence
from assay.text.facts import Fact, Identifier, Quantity
from assay.text.facts.numbers import FOREIGN, decimal_mark
from assay.text.facts.reader import read_facts
from assay.text.facts.units import read_unit
from assay.text.lexicon import WORDS
from assay.text.passages import Passage
from assay.text.words import Word, read_words, senses_of

Origin = Literal["user", "result", "system", "agreed", "echo"]
"""An echo is the model's own words, or a result that only repeats them. It is no evidence until it is agreed."""

_PLAIN_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_CLAUSE_BREAKS = (re.compile(r";| and "), re.compile(r";| and |, "))
_CLAUSE_START = re.compile(r"[,;:—]| - | but ")
_PREFIX = re.compile(r"[A-Za-z]+(?=[-_]|\d)")
_INDEX = re.compile(r"/\d+(?=/)")
_NEAR_CHARS = 48
_CODE_CHARS = range(3, 6)
_MAX_COUNTS = 20
_MAX_FAILURE_PASSAGES = 8


@dataclass(eq=False)
class SourceRecord:
    """An object of a JSON source, or a clause of a text: things said together."""

    parent: "SourceRecord | None" = None
    is_json: bool = False
    texts: list[str] = field(default_factory=list)
    ids: dict[Hashable, set[str]] = field(default_factory=dict)
    """The normal forms of its ids, by their sort."""
    currency: str | None = None
    count: Fraction = Fraction(1)

    @cached_property
    def senses(self) -> frozenset[str]:
        return senses_of(" ".join(self.texts))

    def add_id(self, text: str, passage: Passage) -> None:
        self.ids.setdefault(sort_of_id(text, passage), set()).add(normal(text))
        if self.is_json and passage.path and (column := _INDEX.sub("/", passage.path)) != passage.path:
            # One list's entries are peers, however unlike their ids: flights BA117 and UA901.
            self.ids.setdefault(("column", passage.source, column), set()).add(normal(text))

    def lineage(self) -> Iterator["SourceRecord"]:
        yield self
        yield from self.parent.lineage() if self.parent else ()


@dataclass(frozen=True, eq=False)
class TextFragment:
    passage: Passage
    origin: Origin
    turn: int | None
    """Its place in the conversation; None for a source."""
    starts: list[int]
    records: list[SourceRecord]

    @cached_property
    def plain(self) -> str:
        return normal(self.passage.text)

    def mention(self, fact: Fact) -> "GivenFact":
        return GivenFact(self, fact, self.records[bisect_right(self.starts, fact.span[0]) - 1])


@dataclass(frozen=True, eq=False)
class GivenFact:
    fragment: TextFragment
    fact: Fact
    record: SourceRecord

    @property
    def key(self) -> str:
        """The name of the field or column that it is in."""
        return self.fragment.passage.key

    @property
    def by_user(self) -> bool:
        return self.fragment.origin == "user"

    @cached_property
    def marks(self) -> set[Hashable]:
        return marks(self.fact)

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        return (self.fragment.passage.evidence(self.fact.span),) if self.fragment.turn is None else ()

    @cached_property
    def sort(self) -> Hashable:
        """Shared by values that might be taken for each other, such as two invoice numbers."""
        if isinstance(self.fact, Identifier):
            return sort_of_id(self.fact.text, self.fragment.passage) if self.fact.kind == "code" else self.fact.kind
        return self.key or self.fact.kind

    @cached_property
    def series(self) -> Hashable:
        """Shared by the same entry of several records: a field's name, or how a code is built."""
        if self.key or self.fact.kind != "code":
            return self.key or self.fact.kind
        return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "A", self.fact.text))

    @property
    def may_count(self) -> bool:
        """False for the numbers of "at 8" and "the open one"."""
        return bool(self.noun) or not (self.follows("at") or self.fact.text.lower() == "one")

    @property
    def counts_things(self) -> bool:
        return any(word.text.endswith("s") for word in self.noun[:2])

    def follows(self, name: str) -> bool:
        """Whether the words just before it fit one of the patterns."""
        start = self.fact.span[0]
        return pattern(name).search(self.fragment.passage.text[max(0, start - _NEAR_CHARS) : start]) is not None

    def precedes(self, name: str) -> re.Match[str] | None:
        end = self.fact.span[1]
        return pattern(name).match(self.fragment.passage.text[end : end + _NEAR_CHARS])

    @cached_property
    def lead(self) -> list[Word]:
        """The words just before it in its clause."""
        start = self.fact.span[0]
        return read_words(_CLAUSE_START.split(self.fragment.passage.text[max(0, start - _NEAR_CHARS) : start])[-1])

    @cached_property
    def noun(self) -> list[Word]:
        """The words that a number counts: "wall brackets" of "two wall brackets, please"."""
        end = self.fact.span[1]
        words: list[Word] = []
        for word in read_words(re.split(r"[,.;:]", self.fragment.passage.text[end : end + _NEAR_CHARS])[0]):
            if word.kind != "content" and word.stem != "of" and (words or word.stem != "the"):
                break
            words += [word] if word.kind == "content" else []
        return words


def _senses_of_unit(fact: Quantity) -> frozenset[str]:
    return senses_of(fact.text[fact.number_span[1] - fact.span[0] :])


def sort_of_id(text: str, passage: Passage) -> Hashable:
    prefix = _PREFIX.match(text)
    if prefix:
        return ("prefix", prefix[0].casefold())
    return ("field", passage.key, passage.source if passage.key == "id" else None)


class ReadText(NamedTuple):
    """One turn or source."""

    fragments: list[TextFragment]
    mentions: list[GivenFact]
    asked: list[Word]


@dataclass(frozen=True)
class Conversation:
    fragments: list[TextFragment]
    mentions: list[GivenFact]
    asked: list[Word]
    """All that the user said, which shows what a value is for even where it may not supply the value."""
    last_turn: int
    used: frozenset[Hashable] = frozenset()
    """The marks of every value that some call has taken."""

    @classmethod
    def joined(cls, texts: Sequence[ReadText], last_turn: int, used: frozenset[Hashable]) -> Self:
        fragments = [fragment for text in texts for fragment in text.fragments]
        mentions = [mention for text in texts for mention in text.mentions]
        return cls(fragments, mentions, [word for text in texts for word in text.asked], last_turn, used)

    def of(self, *origins: Origin) -> "Conversation":
        fragments = [fragment for fragment in self.fragments if fragment.origin in origins]
        mentions = [mention for mention in self.mentions if mention.fragment.origin in origins]
        return Conversation(fragments, mentions, self.asked, self.last_turn, self.used)

    @cached_property
    def said(self) -> str:
        return " ".join(fragment.passage.text for fragment in self.fragments if fragment.origin == "user")

    @cached_property
    def wanted(self) -> frozenset[str]:
        """The senses of what the user named and did not rule out."""
        return frozenset(word.sense for word in self.asked if word.counts and not word.negated)

    @cached_property
    def senses(self) -> frozenset[str]:
        return senses_of(" ".join(fragment.passage.text for fragment in self.fragments))

    @cached_property
    def _stems(self) -> frozenset[str]:
        return frozenset(word.stem for word in self.asked)

    def hints(self, cue: str) -> bool:
        return not self._stems.isdisjoint(listed("cues", cue))

    @cached_property
    def spare(self) -> list[GivenFact]:
        """What the user gave and no call has taken."""
        given = (mention for mention in self.mentions if mention.by_user)
        return [m for m in given if self.used.isdisjoint(m.marks) and not m.follows("disowned")]

    @cached_property
    def spare_codes(self) -> list[str]:
        """Words in capitals, such as AAPL or JFK, that the user wrote and no call has taken."""
        words = (word.text for word in self.asked if word.text.isupper() and word.text.isalpha() and word.counts)
        codes = (text for text in dict.fromkeys(words) if len(text) in _CODE_CHARS and normal(text) not in self.used)
        return [text for text in codes if text.lower() not in table("cues")["capitals"].split() and not read_unit(text)]

    @cached_property
    def counts(self) -> list[tuple[Fraction, frozenset[str]]]:
        """How many the user spoke of, each with the senses of what is counted."""
        found = [
            (fact.value, frozenset(word.sense for word in mention.noun) or _senses_of_unit(fact))
            for mention in self.mentions
            if mention.by_user and isinstance(fact := mention.fact, Quantity)
            if fact.kind in ("number", "measure") and fact.value >= 1 and mention.may_count
        ]
        known = table("counts") | {w: n for n, words in WORDS["numbers"]["foreign"].items() for w in words.split()}
        words = (word for word in self.asked if word.text.lower() in known)
        return [*found, *((Fraction(known[word.text.lower()]), frozenset()) for word in words)][:_MAX_COUNTS]

    @cached_property
    def currencies(self) -> frozenset[str]:
        """Those of the sums of money and of the records, and those that the user named."""
        units = [mention.fact.unit for mention in self.mentions if isinstance(mention.fact, Quantity)]
        names = {record.currency for record in self.records if record.currency} | {word.text for word in self.asked}
        units += [read_unit(spelling) for name in names for spelling in (name, name.upper())]
        return frozenset(code for unit in units if unit for one in (unit, *unit.others) for code in one.currencies)

    @cached_property
    def records(self) -> list[SourceRecord]:
        return list(dict.fromkeys(record for fragment in self.fragments for record in fragment.records))

    @cached_property
    def given_ids(self) -> frozenset[str]:
        return frozenset(normal(m.fact.text) for m in self.mentions if m.by_user and isinstance(m.fact, Identifier))

    @cached_property
    def by_mark(self) -> dict[Hashable, GivenFact]:
        return {mark: mention for mention in self.mentions for mark in mention.marks}

    @cached_property
    def ids(self) -> dict[Hashable, set[str]]:
        found: dict[Hashable, set[str]] = defaultdict(set)
        for record in self.records:
            for sort, names in record.ids.items():
                found[sort] |= names
        return found


def read_text(passages: list[Passage], origin: Origin, turn: int | None) -> ReadText:
    if origin == "result" and is_failure(passages):
        origin = "echo"
    fragments: list[TextFragment] = []
    mentions: list[GivenFact] = []
    records: dict[str, SourceRecord] = {}
    for passage in passages:
        # A note that a person typed into a record is their word, though a tool returned it.
        is_note = origin == "result" and ends_as(passage.key or passage.label * bool(passage.path), "written")
        fragment, facts = _read(passage, "system" if is_note else origin, turn, records)
        fragments.append(fragment)
        mentions += map(fragment.mention, facts)
    asked = [word for passage in passages for word in read_words(passage.text)] if origin == "user" else []
    return ReadText(fragments, mentions, asked)


def is_failure(passages: list[Passage]) -> bool:
    if len(passages) > _MAX_FAILURE_PASSAGES:
        return False
    return any(
        (passage.form not in ("null", "false") and (passage.path or "").lower().startswith("/error"))
        or (pattern("failure").search(passage.text) and not ends_as(passage.key, "written"))
        for passage in passages
    )


def _read(
    passage: Passage, origin: Origin, turn: int | None, records: dict[str, SourceRecord]
) -> tuple[TextFragment, list[Fact]]:
    text = passage.text
    is_value = passage.form == "field" and passage.path is not None
    facts = read_facts(text, decimal="." if is_value and _PLAIN_NUMBER.fullmatch(text) else decimal_mark(text))
    if origin == "user":  # "cinco euros" may be the end of "cuarenta y cinco euros", so `languages` reads such sums
        facts = [fact for fact in facts if fact.kind != "money" or fact.text.split()[0].lower() not in FOREIGN]
    if passage.record is None or passage.form == "prose":
        parent = None if passage.record is None else _record_at(passage.record, records)
        return TextFragment(passage, origin, turn, *_clauses(passage, facts, parent)), facts
    record = _record_at(passage.record, records)
    only = facts[0] if len(facts) == 1 and facts[0].text == text else None
    if says(passage.key, "currency"):
        record.currency = text.upper()
    elif ends_as(passage.key, "id") or (isinstance(only, Identifier) and only.kind == "code"):
        record.add_id(text, passage)
        if only is None and passage.form == "field" and " " not in text:  # the reader knows only ids with digits
            facts = [Identifier((0, len(text)), text, "code", normal(text).upper())]
    elif isinstance(only, Quantity) and passage.key in ("quantity", "qty"):
        record.count = only.value
    elif passage.form != "null" and (only is None or only.kind == "time"):
        record.texts.append(text if passage.form == "field" else passage.key * (passage.form == "true"))
    return TextFragment(passage, origin, turn, [0], [record]), facts


def _record_at(path: str, records: dict[str, SourceRecord]) -> SourceRecord:
    if path not in records:
        records[path] = SourceRecord(_record_at(path.rpartition("/")[0], records) if path else None, is_json=True)
    return records[path]


def _clauses(passage: Passage, facts: list[Fact], parent: SourceRecord | None) -> tuple[list[int], list[SourceRecord]]:
    """A sentence is cut only as far as it takes to keep two ids or two prices apart."""
    text = passage.text
    sorts = [
        (fact.span[0], sort_of_id(fact.text, passage) if isinstance(fact, Identifier) else "money")
        for fact in facts
        if fact.kind in ("code", "money")
    ]
    starts = [0]
    for breaks in _CLAUSE_BREAKS:
        if len({(bisect_right(starts, start), sort) for start, sort in sorts}) < len(sorts):
            starts = [0, *(found.end() for found in breaks.finditer(text))]
    row = passage.label if passage.key else ""  # a table's cell belongs to its row
    records = [
        SourceRecord(parent, texts=[row, text[start:end]])
        for start, end in zip(starts, [*starts[1:], None], strict=True)
    ]
    for fact in (*facts, *read_facts(row)):
        if fact.kind == "code":
            records[bisect_right(starts, fact.span[0]) - 1].add_id(fact.text, passage)
    return starts, records
