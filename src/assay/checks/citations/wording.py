"""The exact wording of the sources: where a quotation is in them, or what it most resembles."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from sys import intern

from rapidfuzz import fuzz

from assay.core.verdict import Evidence, Span
from assay.text.citations import CitationTarget, blank_marks
from assay.text.passages import Passage, passages_of
from assay.text.words import fold, read_words

Match = list[Span]
"""For each run of a quotation, the words `[start, end)` of the sources that it is."""

_MAX_OMITTED_WORDS = 200
_COMPARISONS = 2_000
_COMPARISONS_A_WORD = 20
_MAX_LIKENED_WORDS = 100
_SLACK = range(-3, 4)

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(
    rf"(?:(?<![\w-])[-−])?\d+(?:[.,]\d+)*|[{_UNSPACED}$£€¥%<>≤≥]"
    rf"|(?:[^\W\d_{_UNSPACED}][\u0300-\u036f]*)+(?:['’][^\W\d_]{{1,2}}\b)?"
)
_CHANGED_CASE = re.compile(r"\[(\w)\](?=\w)")
_OMISSION = re.compile(r"\.\s?\.\s?\.|…|(?:\b\w+)?\[([^\[\]]*)\]")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")


class TooCommonError(Exception):
    """A quotation's words are in too many places for each to be tried."""


def runs_of(quotation: str) -> list[list[str]]:
    """The runs of words between ellipses and editors' brackets. An inserted negation counts as quoted."""

    def omit(gap: re.Match[str]) -> str:
        return gap[0] if any(word.kind == "negation" for word in read_words(gap[1] or "")) else "…"

    parts = _OMISSION.sub(omit, _CHANGED_CASE.sub(r"\1", quotation)).split("…")
    return [run for part in parts if (run := [_plain(token) for token in _TOKEN.findall(part)])]


def _plain(token: str) -> str:
    if token.isascii() and token.isalpha():
        return intern(token.lower())
    return _THOUSANDS.sub("", fold(token)).replace("−", "-").replace("'", "")


class Wording:
    """The words of all documents in one row. Case, spacing and punctuation are no part of a wording."""

    def __init__(self, documents: Sequence[CitationTarget]) -> None:
        self._words: list[str] = []
        self._starts, self._ends = array("i"), array("i")
        self._places: dict[str, array[int]] = defaultdict(lambda: array("i"))
        self._pieces: list[tuple[CitationTarget, Passage]] = []
        self._firsts: list[int] = []
        self._extents: dict[CitationTarget, Span] = {}
        for document in documents:
            first = len(self._words)
            for passage in _pieces(document):
                self._add(document, passage)
            self._extents[document] = (first, len(self._words))

    def _add(self, document: CitationTarget, passage: Passage) -> None:
        self._pieces.append((document, passage))
        self._firsts.append(len(self._words))
        for token in _TOKEN.finditer(blank_marks(passage.text)):
            word = _plain(token[0])
            self._places[word].append(len(self._words))
            self._words.append(word)
            self._starts.append(token.start())
            self._ends.append(token.end())

    def matches(self, runs: list[list[str]], within: CitationTarget | None = None) -> Iterator[Match]:
        """Each place where the runs stand in order, and near each other, in one document."""
        budget = iter(range(1, _COMPARISONS + _COMPARISONS_A_WORD * sum(map(len, runs))))
        for start in self._occurrences(runs[0], self._extents[within] if within else (0, len(self._words)), budget):
            match = [(start, start + len(runs[0]))]
            limit = self._extents[self.document(match)][1]
            for run in runs[1:]:
                end = match[-1][1]
                reach = (end, min(limit, end + _MAX_OMITTED_WORDS + len(run)))
                found = next(self._occurrences(run, reach, budget), None)
                if found is None:
                    break
                match.append((found, found + len(run)))
            if len(match) == len(runs) and match[-1][1] <= limit:
                yield match

    def _occurrences(self, run: list[str], extent: Span, budget: Iterator[int]) -> Iterator[int]:
        offset = min(range(len(run)), key=lambda index: len(self._places.get(run[index], ())))
        places = self._places.get(run[offset], ())
        tried = range(bisect_left(places, extent[0] + offset), bisect_right(places, extent[1] - len(run) + offset))
        for start in (places[index] - offset for index in tried):
            for index, word in enumerate(run):
                if not next(budget, 0):
                    raise TooCommonError
                if self._words[start + index] != word:
                    break
            else:
                yield start

    def likest(self, runs: list[list[str]], least: int) -> Match | None:
        """The words of which the quotation seems to be an altered copy: at least `least` per cent alike."""
        words = [word for run in runs for word in run]
        if len(words) > _MAX_LIKENED_WORDS:
            return None
        rarest = sorted((len(self._places[word]), index) for index, word in enumerate(words) if word in self._places)
        anchors = {(place, index) for _, index in rarest[:3] for place in self._places[words[index]][:3]}
        spans = set()
        for (place, index), early, late in product(anchors, _SLACK, _SLACK):
            piece = self._piece(place)
            last = self._firsts[piece + 1] if piece + 1 < len(self._firsts) else len(self._words)
            spans.add((max(self._firsts[piece], place - index + early), min(last, place - index + len(words) + late)))
        rated = [
            (fuzz.ratio(" ".join(words), " ".join(self._words[start:end])), start, end)
            for start, end in spans
            if start < end and 2 * len(set(words) & set(self._words[start:end])) >= len(set(words))
        ]
        likeness, start, end = max(rated, default=(0, 0, 0))
        return [(start, end)] if likeness >= least else None

    def omits_negation(self, match: Match) -> bool:
        """Whether an ellipsis hides a negation that reaches the words after it."""
        for (_, end), (start, _) in pairwise(match):
            if end < start and any(word.negated for word in read_words(self.text([(end, start + 1)]))[-1:]):
                return True
        return False

    def follows_negation(self, match: Match) -> bool:
        """Whether the quotation starts just after a negation of its first words."""
        start = match[0][0]
        words = read_words(self.text([(max(self._firsts[self._piece(start)], start - 2), start + 1)]))
        return bool(words) and words[-1].negated

    def document(self, match: Match) -> CitationTarget:
        return self._pieces[self._piece(match[0][0])][0]

    def text(self, match: Match) -> str:
        """What the source says from the first word of the match to the last."""
        start, last = match[0][0], match[-1][1] - 1
        first_piece, last_piece = self._piece(start), self._piece(last)
        if first_piece == last_piece:
            return self._pieces[first_piece][1].text[self._starts[start] : self._ends[last]]
        texts = [passage.text for _, passage in self._pieces[first_piece : last_piece + 1]]
        return " ".join([texts[0][self._starts[start] :], *texts[1:-1], texts[-1][: self._ends[last]]])

    def evidence(self, match: Match) -> Evidence:
        passage = self._pieces[self._piece(match[0][0])][1]
        return passage.evidence((self._starts[match[0][0]], self._ends[match[-1][1] - 1]))

    def _piece(self, place: int) -> int:
        return bisect_right(self._firsts, place) - 1


def _pieces(document: CitationTarget) -> Iterator[Passage]:
    if isinstance(document.content, str):
        yield Passage(document.source, document.content, start=document.start, path=document.path or None)
        return
    for passage in passages_of(document.content, document.source):
        yield Passage(document.source, passage.text, path=f"{document.path}{passage.path}")
