"""Finds the few passages that bear on a claim.

Weights come from the words alone, never from how often the sources use them, so that an unrelated passage
changes nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence, Set
from functools import cached_property
from heapq import nsmallest
from itertools import chain, islice, pairwise

from assay.checks.grounding.mentions import Mention, source_mentions
from assay.core.jsontext import Json
from assay.text.passages import Passage, facts_of, name_field, named_by, passages_of
from assay.text.words import Word, read_words, sense_list, senses_in_order, senses_of

MAX_POSTINGS = 1_000
"""How many index entries one claim may read, rarest words first. It bounds the work on a long source."""
MAX_RELATED = 24
MAX_PREMISE_WORDS = 85
_RERANKED = 6
_RECORD_WORDS = 40
_LIGHT = 0.4


def weight(sense: str) -> float:
    return _LIGHT if sense in sense_list("light") else 1.0


def weigh(senses: frozenset[str]) -> float:
    light = len(senses & sense_list("light"))
    return len(senses) - light + _LIGHT * light


class Entry:
    """A passage, with what is worked out about it once and only if a claim needs it."""

    def __init__(self, passage: Passage, position: int) -> None:
        self.passage, self.position = passage, position
        is_flag = passage.form in ("true", "false", "null")
        # A key such as `TakeOut` is one word in prose.
        joined = " ".join(first + second for first, second in pairwise(passage.key.split()))
        self.key_words = senses_of(passage.key) if passage.key else frozenset()
        self.key = self.key_words | senses_of(joined) if joined else self.key_words
        self.own = self.key if is_flag else self.key | senses_of(passage.text)
        self.senses = self.own | senses_of(passage.label) if passage.label else self.own
        self.commonplace: frozenset[str] = frozenset()
        """The senses of a field's key that the keys beside it have too."""

    @cached_property
    def words(self) -> list[Word]:
        return read_words(self.passage.text)

    @cached_property
    def mentions(self) -> list[Mention]:
        facts = facts_of(self.passage)
        return source_mentions(self.passage, self.words, facts) if facts else []

    @cached_property
    def pairs(self) -> frozenset[tuple[str, str]]:
        return frozenset(pairwise(senses_in_order(self.passage.text)))

    @cached_property
    def length(self) -> int:
        return len(self.passage.reading(labelled=False).split())

    def adjoins(self, other: "Entry") -> bool:
        return self.passage.source == other.passage.source and abs(self.position - other.position) == 1


def _read(source: Json, number: int) -> tuple[list[Passage], Passage | None]:
    passages = passages_of(source, number)
    return passages, name_field(passages)


def _entries_of(passages: list[Passage], name: Passage | None, first: int) -> list[Entry]:
    named = named_by(name, passages) if name else passages
    entries = [Entry(passage, position) for position, passage in enumerate(named, first)]
    for place, entry in enumerate(entries):
        if len(entry.key) > 1:
            others = (other.key for other in entries[max(place - 6, 0) : place + 7] if other.key != entry.key)
            entry.commonplace = entry.key & frozenset().union(*others)
    return entries


class Index:
    def __init__(self, sources: Sequence[Json]) -> None:
        self.entries: list[Entry] = []
        read = [_read(source, number) for number, source in enumerate(sources)]
        # Parallel calls give a source each, and only a record's name says whose figures it holds.
        alike = Counter(path for path, _ in {(name.path, name.text) for _, name in read if name})
        for passages, name in read:
            self.entries += _entries_of(passages, name if name and alike[name.path] > 1 else None, len(self.entries))
        self._postings: dict[str, list[Entry]] = defaultdict(list)
        self._sets: dict[str, frozenset[int]] = {}
        self._sources: dict[str, set[int]] = {}
        for entry in self.entries:
            for sense in entry.senses:
                self._postings[sense].append(entry)

    def sources_of(self, sense: str) -> Set[int]:
        if sense not in self._sources:
            self._sources[sense] = {entry.passage.source for entry in self.holding(sense)}
        return self._sources[sense]

    def holding(self, sense: str) -> Sequence[Entry]:
        return self._postings.get(sense, ())

    def related(self, words: Sequence[Word], context: frozenset[str]) -> list[Entry]:
        """The passages that share most with the words, best first. `context` breaks ties."""
        senses = frozenset(word.sense for word in words if word.counts)
        pairs = frozenset(pairwise(word.sense for word in words if word.counts))
        ties, light = context - senses, sense_list("light")

        def overlap(entry: Entry) -> float:
            shared = senses & entry.senses
            score = len(shared) - (1 - _LIGHT) * len(shared & light)
            if entry.passage.label:
                score -= 0.3 * weigh(shared - entry.own)
            is_heading = entry.passage.form == "heading"  # what stands under it has its words too, and says more
            return score + (0.3 * weigh(ties & entry.senses) if ties else 0.0) - 0.4 * is_heading

        scores = {entry: round(overlap(entry), 3) for entry in self._candidates(senses, context)}
        best = nsmallest(MAX_RELATED, scores, key=lambda entry: (-scores[entry], len(entry.senses), entry.passage.text))
        leaders = sorted(best[:_RERANKED], key=lambda entry: -scores[entry] - 0.3 * len(pairs & entry.pairs))
        return leaders + best[_RERANKED:]

    def _candidates(self, senses: frozenset[str], context: frozenset[str]) -> list[Entry]:
        """The passages with the rarest words. Where even those are common, the passages with most of them at once."""
        ranked = sorted(senses | context, key=lambda sense: (sense not in senses, len(self.holding(sense)), sense))
        postings = [entries for sense in ranked if (entries := self.holding(sense))]
        if postings and len(postings[0]) > MAX_POSTINGS:
            common = self._as_set(next(sense for sense in ranked if self.holding(sense)))
            for sense in ranked:
                common = common & self._as_set(sense) or common
            postings.insert(0, [self.entries[position] for position in nsmallest(MAX_RELATED, common)])
        return list(dict.fromkeys(islice(chain.from_iterable(postings), MAX_POSTINGS)))

    def _as_set(self, sense: str) -> frozenset[int]:
        if sense not in self._sets:
            self._sets[sense] = frozenset(entry.position for entry in self.holding(sense))
        return self._sets[sense]

    def beside(self, entry: Entry, reach: int) -> list[Entry]:
        """The passages of the same source within `reach` places, nearest first."""
        nearby = self.entries[max(entry.position - reach, 0) : entry.position + reach + 1]
        same = (other for other in nearby if other is not entry and other.passage.source == entry.passage.source)
        return sorted(same, key=lambda other: abs(other.position - entry.position))

    def cover(self, senses: frozenset[str], related: Sequence[Entry]) -> list[Entry]:
        """The best passage, and then those that add most of what it leaves out, within a budget of words."""
        if not related:
            return []
        chosen, missing = [related[0]], senses - related[0].senses
        candidates = [*related[1:], *self.beside(related[0], 1)]
        while missing:
            room = MAX_PREMISE_WORDS - sum(entry.length for entry in chosen)
            useful = (entry for entry in candidates if not missing.isdisjoint(entry.senses))
            gains = [(_gain(entry, senses, missing, chosen), entry) for entry in useful if entry.length <= room]
            gain, best = max(gains, key=lambda pair: pair[0], default=(0.0, related[0]))
            if gain < 1:
                break
            chosen.append(best)
            missing -= best.senses
        return chosen + self._rest_of_record(chosen) if missing else chosen

    def _rest_of_record(self, chosen: list[Entry]) -> list[Entry]:
        """A changed value shares no word with its field, so a small record is read whole."""
        first = chosen[0].passage
        room, rest = _RECORD_WORDS - sum(entry.length for entry in chosen), []
        for entry in self.beside(chosen[0], 12) if first.key and first.path is not None else ():
            is_value = entry.passage.form == "field" and entry.passage.record in (first.record, "")
            if is_value and entry not in chosen and entry.length <= room:
                rest.append(entry)
                room -= entry.length
        return rest


def _gain(entry: Entry, senses: frozenset[str], missing: frozenset[str], chosen: list[Entry]) -> float:
    """One shared word is chance, unless the passage is a field or stands next to one that was chosen."""
    gain, shared = weigh(missing & entry.senses), weigh(senses & entry.senses)
    is_near = any(entry.adjoins(other) for other in chosen)
    is_field = bool(entry.passage.key) and bool(missing & entry.own)
    if gain < 1 or not (is_near or is_field or shared >= 2):
        return 0.0
    return gain + 0.1 * shared + 0.3 * is_near + 0.5 * is_field


def premise(chosen: Sequence[Entry], senses: frozenset[str]) -> str:
    """The passages as one text. Each source's stand in their own order, and the best source's come first."""
    rank = {entry.passage.source: -place for place, entry in enumerate(reversed(chosen))}
    readings, label = [], ""
    for entry in sorted(chosen, key=lambda entry: (rank[entry.passage.source], entry.position)):
        is_wanted = bool(senses & (entry.senses - entry.own)) or entry.passage.key.isdigit()
        is_wanted |= entry.passage.is_one_of_many
        needed = is_wanted and (entry.passage.key or entry.passage.label != label)
        readings.append(entry.passage.reading(labelled=bool(needed)))
        label = entry.passage.label if needed else label
    return " ".join(readings)
