"""A case's sources as passages: the best ones to show a model, and the ones in which a quotation stands."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import accumulate

from assay.core.jsontext import Json
from assay.core.verdict import Evidence
from assay.models.prompts import quoted
from assay.text.citations import Catalogue, CitationTarget, citation_targets, find_marks, ids_of
from assay.text.passages import Passage, passages_of
from assay.text.words import fold, sense_list, senses_of

_MOST_POSTINGS = 500
_MOST_QUERIES = 50
_FEWEST_QUOTED_WORDS = 3
_WORD = re.compile(r"\d+(?:[.,]\d+)*|[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_\u3040-\u30ff\u3400-\u9fff]+")
_ELLIPSIS = re.compile(r"…|\.\.\.")


def weighty(text: str) -> frozenset[str]:
    """The senses that tell what a text is about."""
    return senses_of(text) - sense_list("light")


def _words(text: str) -> str:
    """The words alone, each with a space after it, so that only whole words can match."""
    return "".join(f"{word} " for word in _WORD.findall(fold(text)))


class _Run:
    """One wording of all the passages, end to end. No match reaches from one source into the next."""

    def __init__(self, passages: Sequence[Passage], texts: Iterable[str]) -> None:
        ends = (
            passage.source != after.source
            for passage, after in zip(passages, [*passages[1:], *passages[-1:]], strict=True)
        )
        parts = [_words(text) + "| " * end for text, end in zip(texts, ends, strict=True)]
        self._text, self._starts = " " + "".join(parts), [0, *accumulate(map(len, parts))]

    def find(self, words: str) -> range:
        start = self._text.find(f" {words}")
        if start < 0:
            return range(0)
        return range(bisect_right(self._starts, start) - 1, bisect_right(self._starts, start + len(words) - 1))


class Shelf:
    def __init__(self, sources: Sequence[Json] | None, open_sources: Collection[int] = ()) -> None:
        self._sources, self._open = sources or [], open_sources

    @cached_property
    def passages(self) -> list[Passage]:
        return [passage for index, source in enumerate(self._sources) for passage in passages_of(source, index)]

    @cached_property
    def _postings(self) -> dict[str, list[int]]:
        postings = defaultdict(list)
        for place, passage in enumerate(self.passages):
            for sense in weighty(passage.reading()):
                postings[sense].append(place)
        return postings

    @cached_property
    def _by_field(self) -> dict[tuple[int, str | None], list[int]]:
        places = defaultdict(list)
        for place, passage in enumerate(self.passages):
            places[passage.source, passage.path].append(place)
        return places

    @cached_property
    def _runs(self) -> tuple[_Run, _Run]:
        """As the sources have it, and as a model is shown it."""
        written = _Run(self.passages, (f"{passage.key} {passage.text}" for passage in self.passages))
        return written, _Run(self.passages, (passage.reading() for passage in self.passages))

    @cached_property
    def documents(self) -> list[CitationTarget]:
        return citation_targets(self._sources, self._open)

    def best(self, queries: Sequence[str], most: int, first: Iterable[Evidence] = ()) -> list[Passage]:
        """Those that `first` points into, then each query's best in turn; in the order of the sources."""
        if len(self.passages) <= most:
            return self.passages
        rankings = [self._ranked(query) for query in queries[:_MOST_QUERIES]]
        in_turn = [ranking[rank] for rank in range(most) for ranking in rankings if rank < len(ranking)]
        pointed = [place for evidence in list(first)[:most] for place in self._holding(evidence)]
        return [self.passages[place] for place in sorted(list(dict.fromkeys([*pointed, *in_turn]))[:most])]

    def has(self, senses: frozenset[str]) -> bool:
        return all(sense in self._postings for sense in senses)

    def _ranked(self, query: str) -> list[int]:
        """A word counts for less the more passages have it."""
        scores: dict[int, float] = defaultdict(float)
        for sense in sorted(weighty(query)):
            holding = self._postings.get(sense, [])
            for place in holding[:_MOST_POSTINGS]:
                scores[place] += len(holding) ** -0.5
        return sorted(scores, key=lambda place: (-scores[place], place))

    def holding(self, evidence: Evidence) -> Passage | None:
        return next((self.passages[place] for place in self._holding(evidence)), None)

    def _holding(self, evidence: Evidence) -> list[int]:
        """The place of the passage in which the evidence begins, if there is one."""
        places = self._by_field.get((evidence.source, evidence.path), [])
        start = evidence.span[0] if evidence.span else 0
        after = max(bisect_right(places, start, key=lambda place: self.passages[place].start), 1)
        return places[after - 1 : after]

    def locate(self, quotation: str) -> list[Passage]:
        """The whole passages in which a quotation stands word for word, so that nothing can be clipped from them."""
        places: list[int] = []
        for words in filter(None, map(_words, _ELLIPSIS.split(quotation))):
            found = next((found for run in self._runs if (found := run.find(words))), range(0))
            is_whole = any(words.endswith(_words(self.passages[place].text)) for place in found)
            if not found or not (is_whole or words.count(" ") >= _FEWEST_QUOTED_WORDS):
                return []
            places += found
        return [self.passages[place] for place in sorted(set(places))]

    def listed(self, passages: Sequence[Passage], answer: str) -> str:
        """The passages for a prompt, each under the label by which `answer` would cite it."""
        catalogue = Catalogue(self.documents, find_marks(answer, ids_of(self.documents)))
        lines = []
        for passage in passages:
            holders = [document for document in self.documents if _holds(document, passage)]
            label = catalogue.label(max(holders, key=lambda document: document.start)) if holders else None
            lines.append(f"{f'[{label}]' if label else '-'} {quoted(passage.reading())}")
        return "\n".join(lines) or "(none)"


def _holds(document: CitationTarget, passage: Passage) -> bool:
    inside = f"{passage.path or ''}/".startswith(f"{document.path}/")
    return document.source == passage.source and document.start <= passage.start and inside
