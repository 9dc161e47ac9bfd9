"""The sources of a case, parsed lazily and once: their passages and facts, the search index, and excerpts."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence, Set
from functools import cache, cached_property
from heapq import nsmallest
from itertools import chain, islice, pairwise
from typing import Self

from assay.core.jsontext import Json
from assay.core.verdict import Evidence
from assay.text.citations import Catalogue, CitationTarget, find_marks, ids_of, numbered, targets_in
from assay.text.facts import Fact
from assay.text.passages import Passage, facts_of, name_field, named_by, passages_of
from assay.text.words import sense_list, senses_in_order, senses_of

MAX_POSTINGS = 1_000
"""How many index entries one search may read, rarest words first. It bounds the work on a long source."""
_RERANKED = 6
_LIGHT = 0.4
_TIE = 0.3
_HEADING_PENALTY = 0.4

_MOST_QUERIES = 50


def weigh(senses: Set[str]) -> float:
    """How much these words say. Words that any paraphrase may add or drop count for less."""
    light = len(senses & sense_list("light"))
    return len(senses) - light + _LIGHT * light


class ParsedPassage:
    """A passage with its senses and facts, which are read only if something asks for them."""

    def __init__(self, passage: Passage, position: int) -> None:
        self.passage = passage
        self.position = position
        """Its place among the passages of its source."""

    @cached_property
    def own_senses(self) -> frozenset[str]:
        """Those of its text and of its key. A key such as `TakeOut` is also one word."""
        key = self.passage.key
        joined = " ".join(first + second for first, second in pairwise(key.split()))
        is_flag = self.passage.form in ("true", "false", "null")
        return senses_of(f"{key} {joined} {'' if is_flag else self.passage.text}")

    @cached_property
    def senses(self) -> frozenset[str]:
        """With those of its label."""
        return self.own_senses | senses_of(self.passage.label) if self.passage.label else self.own_senses

    @cached_property
    def pairs(self) -> frozenset[tuple[str, str]]:
        return frozenset(pairwise(senses_in_order(self.passage.text)))

    @cached_property
    def facts(self) -> list[Fact]:
        """Their spans are in the passage's text; `passage.evidence(span)` gives the place in the source."""
        return facts_of(self.passage)


class Source:
    """One text or JSON record."""

    def __init__(self, index: int, content: Json) -> None:
        self.index, self.content = index, content
        self._targets: dict[bool, list[CitationTarget]] = {}

    @cached_property
    def passages(self) -> list[Passage]:
        return passages_of(self.content, self.index)

    @cached_property
    def name(self) -> Passage | None:
        """The field that tells this record from others like it."""
        return name_field(self.passages)

    @cached_property
    def parsed(self) -> list[ParsedPassage]:
        return [ParsedPassage(passage, position) for position, passage in enumerate(self.passages)]

    @cached_property
    def parsed_with_name(self) -> list[ParsedPassage]:
        """As they are read beside records of the same shape: each field is labelled with the record's name."""
        named = named_by(self.name, self.passages) if self.name else self.passages
        return [ParsedPassage(passage, position) for position, passage in enumerate(named)]

    def targets(self, *, is_open: bool) -> list[CitationTarget]:
        if is_open not in self._targets:
            self._targets[is_open] = targets_in(self.index, self.content, is_open=is_open)
        return self._targets[is_open]


class Sources:
    """All the sources of a case or step. Nobody may change the lists that it gives."""

    def __init__(
        self, each: Iterable[Source], open_sources: Collection[int] = (), earlier: "Sources | None" = None
    ) -> None:
        """The index of `earlier` sources is taken over if these only add to them, as at the next step of a run."""
        self.each, self.open = list(each), frozenset(open_sources)
        self._indexed: Sources | None = earlier if earlier is None or "index" in vars(earlier) else earlier._indexed

    @classmethod
    def of(cls, contents: Sequence[Json], open_sources: Collection[int] = ()) -> Self:
        """For use outside a check. A check takes `context.sources`."""
        return cls((Source(index, content) for index, content in enumerate(contents)), open_sources)

    def __len__(self) -> int:
        return len(self.each)

    @cached_property
    def parsed(self) -> list[ParsedPassage]:
        """Every passage, in order."""
        # Parallel calls give a source each, and only a record's name says whose figures it holds.
        alike = Counter(path for path, _ in {(one.name.path, one.name.text) for one in self.each if one.name})
        lists = (one.parsed_with_name if one.name and alike[one.name.path] > 1 else one.parsed for one in self.each)
        return list(chain.from_iterable(lists))

    @cached_property
    def passages(self) -> list[Passage]:
        return [one.passage for one in self.parsed]

    @cached_property
    def facts(self) -> list[tuple[Passage, Fact]]:
        return [(one.passage, fact) for one in self.parsed for fact in one.facts]

    @cached_property
    def targets(self) -> list[CitationTarget]:
        """What a citation marker can point at."""
        return numbered([one.targets(is_open=one.index in self.open) for one in self.each], self.open)

    @cached_property
    def ids(self) -> set[str]:
        """The names by which an answer may cite them."""
        return ids_of(self.targets)

    @cached_property
    def index(self) -> "SearchIndex":
        earlier, self._indexed = self._indexed, None
        if earlier is None or self.parsed[: len(earlier.parsed)] != earlier.parsed:
            return SearchIndex(self.parsed)
        index = earlier.index
        del earlier.index  # it builds another if it is asked again
        index.extend(self.parsed)
        return index

    def search(self, text: str, limit: int = 24, *, hint: str = "") -> list[ParsedPassage]:
        """The passages that share most words with the text, best first. The words of `hint` break ties."""
        return self.index.search(text, limit, hint=hint)

    def coverage(self, senses: Set[str]) -> float:
        """The share of these words, by weight, that any passage has."""
        return weigh({sense for sense in senses if sense in self.index}) / (weigh(senses) or 1)


class SearchIndex:
    """Finds passages by their words.

    Weights come from the words alone, never from how often the sources use them, so another passage changes nothing.
    """

    def __init__(self, passages: Sequence[ParsedPassage]) -> None:
        self.passages: Sequence[ParsedPassage] = ()
        self._postings: dict[str, list[int]] = defaultdict(list)
        self.extend(passages)

    def extend(self, passages: Sequence[ParsedPassage]) -> None:
        """`passages` begin with those that it has."""
        for place in range(len(self.passages), len(passages)):
            for sense in passages[place].senses:
                self._postings[sense].append(place)
        self.passages = passages
        self._sets: dict[str, frozenset[int]] = {}

    def __contains__(self, sense: str) -> bool:
        return sense in self._postings

    def search(self, text: str, limit: int = 24, *, hint: str = "") -> list[ParsedPassage]:
        in_order = list(senses_in_order(text))
        senses, pairs = frozenset(in_order), frozenset(pairwise(in_order))
        ties = senses_of(hint) - senses

        wanted = senses | ties

        @cache
        def weighed(held: frozenset[str], own: frozenset[str], form: str) -> float:
            shared = senses & held
            score = weigh(shared) - _TIE * weigh(shared - own) + _TIE * weigh(ties & held)
            # What stands under a heading has the heading's words too, and says more.
            return round(score - _HEADING_PENALTY * (form == "heading"), 3)

        found, count = self._candidates(senses, ties, limit), max(limit, _RERANKED)
        scores = {one: weighed(wanted & one.senses, senses & one.own_senses, one.passage.form) for one in found}
        least = min(sorted(scores.values())[-count:], default=0)
        near = [one for one, score in scores.items() if score >= least]
        best = sorted(near, key=lambda one: (-scores[one], len(one.senses), one.passage.text))[:count]
        leaders = sorted(best[:_RERANKED], key=lambda one: -scores[one] - _TIE * len(pairs & one.pairs))
        return (leaders + best[_RERANKED:])[:limit]

    def _candidates(self, senses: frozenset[str], ties: frozenset[str], limit: int) -> list[ParsedPassage]:
        """The passages with the rarest words. Where even those are common, the passages with most of them at once."""
        known = (sense for sense in senses | ties if sense in self)
        ranked = sorted(known, key=lambda sense: (sense not in senses, len(self._postings[sense]), sense))
        postings = [self._postings[sense] for sense in ranked]
        if postings and len(postings[0]) > MAX_POSTINGS:
            common = self._as_set(ranked[0])
            for sense in ranked:
                common = common & self._as_set(sense) or common
            postings.insert(0, nsmallest(limit, common))
        return [self.passages[place] for place in dict.fromkeys(islice(chain.from_iterable(postings), MAX_POSTINGS))]

    def _as_set(self, sense: str) -> frozenset[int]:
        if sense not in self._sets:
            self._sets[sense] = frozenset(self._postings[sense])
        return self._sets[sense]


def passage_at(sources: Sources, evidence: Evidence) -> Passage | None:
    """The passage in which the evidence begins."""
    if not 0 <= evidence.source < len(sources):
        return None
    passages = [one for one in sources.each[evidence.source].passages if one.path == evidence.path]
    after = bisect_right(passages, evidence.span[0] if evidence.span else 0, key=lambda passage: passage.start)
    return passages[max(after - 1, 0)] if passages else None


def best_passages(sources: Sources, queries: Sequence[str], most: int, first: Iterable[Evidence] = ()) -> list[Passage]:
    """Those that `first` points into, then each query's best in turn; in the order of the sources."""
    if len(sources.passages) <= most:
        return sources.passages
    rankings = [sources.search(query, most) for query in queries[:_MOST_QUERIES]]
    in_turn = [ranking[rank].passage for rank in range(most) for ranking in rankings if rank < len(ranking)]
    pointed = [passage for evidence in list(first)[:most] if (passage := passage_at(sources, evidence))]
    chosen = list(dict.fromkeys([*pointed, *in_turn]))[:most]
    return sorted(chosen, key=lambda passage: (passage.source, passage.start, passage.path or ""))


def citation_labels(sources: Sources, passages: Sequence[Passage], answer: str) -> list[str | None]:
    """For each passage, the label by which the answer would cite it."""
    catalogue = Catalogue(sources.targets, find_marks(answer, sources.ids))
    holders = ([target for target in sources.targets if _holds(target, passage)] for passage in passages)
    return [catalogue.label(max(some, key=lambda target: target.start)) if some else None for some in holders]


def _holds(target: CitationTarget, passage: Passage) -> bool:
    is_inside = f"{passage.path or ''}/".startswith(f"{target.path}/")
    return target.source == passage.source and target.start <= passage.start and is_inside
