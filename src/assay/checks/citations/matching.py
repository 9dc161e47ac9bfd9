"""A quotation must be, word for word, in the source that is cited for it, or in some source if none is."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise, product
from sys import intern

from rapidfuzz import fuzz

from assay.checks.citations.quotations import Quotation
from assay.checks.citations.scope import fault, finding, misplaced
from assay.core.case import Case
from assay.core.digits import ungrouped
from assay.core.verdict import Evidence, Finding, Span
from assay.text.citations import Catalogue, CitationTarget, blank_marks
from assay.text.passages import Passage, passages_of
from assay.text.stance import negations
from assay.text.words import NUMBER, UNSPACED, fold, language_of, read_words

WordRuns = list[Span]
"""For each run of a quotation, the words `[start, end)` of the sources that it is."""

_MAX_OMITTED_WORDS = 200
_COMPARISONS = 2_000
_COMPARISONS_A_WORD = 20
_MAX_LIKENED_WORDS = 100
_SLACK = range(-3, 4)

_TOKEN = re.compile(
    rf"(?:(?<![\w-])[-−])?{NUMBER}|[{UNSPACED}$£€¥%<>≤≥]"
    rf"|(?:[^\W\d_{UNSPACED}][\u0300-\u036f]*)+(?:['’][^\W\d_]{{1,2}}\b)?"
)
_CHANGED_CASE = re.compile(r"\[(\w)\](?=\w)")
_OMISSION = re.compile(r"\.\s?\.\s?\.|…|(?:\b\w+)?\[([^\[\]]*)\]")


class TooCommonError(Exception):
    """A quotation's words are in too many places for each to be tried."""


def runs_of(quotation: str) -> list[list[str]]:
    """The runs of words between ellipses and editors' brackets. An inserted negation counts as quoted."""

    def omit(gap: re.Match[str]) -> str:
        return gap[0] if negations(gap[1] or "") else "…"

    parts = _OMISSION.sub(omit, _CHANGED_CASE.sub(r"\1", quotation)).split("…")
    return [run for part in parts if (run := [_plain(token) for token in _TOKEN.findall(part)])]


def _plain(token: str) -> str:
    if token.isascii() and token.isalpha():
        return intern(token.lower())
    return fold(ungrouped(token)).replace("−", "-").replace("'", "")


class SourceWords:
    """The words of all targets in one row. Case, spacing and punctuation are no part of a wording."""

    def __init__(self, targets: Sequence[CitationTarget]) -> None:
        self._words: list[str] = []
        self._starts, self._ends = array("i"), array("i")
        self._places: dict[str, array[int]] = defaultdict(lambda: array("i"))
        self._pieces: list[tuple[CitationTarget, Passage]] = []
        self._firsts: list[int] = []
        self._extents: dict[CitationTarget, Span] = {}
        for target in targets:
            first = len(self._words)
            for passage in _pieces(target):
                self._add(target, passage)
            self._extents[target] = (first, len(self._words))

    def _add(self, target: CitationTarget, passage: Passage) -> None:
        self._pieces.append((target, passage))
        self._firsts.append(len(self._words))
        for token in _TOKEN.finditer(blank_marks(passage.text)):
            word = _plain(token[0])
            self._places[word].append(len(self._words))
            self._words.append(word)
            self._starts.append(token.start())
            self._ends.append(token.end())

    def matches(self, runs: list[list[str]], within: CitationTarget | None = None) -> Iterator[WordRuns]:
        """Each place where the runs stand in order, and near each other, in one target."""
        budget = iter(range(1, _COMPARISONS + _COMPARISONS_A_WORD * sum(map(len, runs))))
        for start in self._occurrences(runs[0], self._extents[within] if within else (0, len(self._words)), budget):
            match = [(start, start + len(runs[0]))]
            limit = self._extents[self.target(match)][1]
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

    def likest(self, runs: list[list[str]], least: int) -> WordRuns | None:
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

    def omits_negation(self, match: WordRuns) -> bool:
        """Whether an ellipsis hides a negation that reaches the words after it."""
        for (_, end), (start, _) in pairwise(match):
            if end < start and any(word.negated for word in read_words(self.text([(end, start + 1)]))[-1:]):
                return True
        return False

    def follows_negation(self, match: WordRuns) -> bool:
        """Whether the quotation starts just after a negation of its first words."""
        start = match[0][0]
        words = read_words(self.text([(max(self._firsts[self._piece(start)], start - 2), start + 1)]))
        return bool(words) and words[-1].negated

    def target(self, match: WordRuns) -> CitationTarget:
        return self._pieces[self._piece(match[0][0])][0]

    def text(self, match: WordRuns) -> str:
        """What the source says from the first word of the match to the last."""
        start, last = match[0][0], match[-1][1] - 1
        first_piece, last_piece = self._piece(start), self._piece(last)
        if first_piece == last_piece:
            return self._pieces[first_piece][1].text[self._starts[start] : self._ends[last]]
        texts = [passage.text for _, passage in self._pieces[first_piece : last_piece + 1]]
        return " ".join([texts[0][self._starts[start] :], *texts[1:-1], texts[-1][: self._ends[last]]])

    def evidence(self, match: WordRuns) -> Evidence:
        passage = self._pieces[self._piece(match[0][0])][1]
        return passage.evidence((self._starts[match[0][0]], self._ends[match[-1][1] - 1]))

    def _piece(self, place: int) -> int:
        return bisect_right(self._firsts, place) - 1


def _pieces(target: CitationTarget) -> Iterator[Passage]:
    if isinstance(target.content, str):
        yield Passage(target.source, target.content, start=target.start, path=target.path or None)
        return
    for passage in passages_of(target.content, target.source):
        yield Passage(target.source, passage.text, path=f"{target.path}{passage.path}")


_ALIKE = 60
_NEARLY_THE_SAME = 88
_LANGUAGE_SAMPLE = 2_000


class QuotationJudge:
    """Judges the quotations of one case."""

    def __init__(self, case: Case, targets: Sequence[CitationTarget], catalogue: Catalogue) -> None:
        self._case, self._targets, self._catalogue = case, targets, catalogue

    @cached_property
    def _sources(self) -> SourceWords:
        return SourceWords(self._targets)

    @cached_property
    def _conversation(self) -> SourceWords:
        turns = [self._case.question or "", *(turn.content for turn in self._case.history)]
        return SourceWords([CitationTarget(index, turn) for index, turn in enumerate(turns)])

    def judge(self, quotation: Quotation) -> Finding | None:
        runs = runs_of(quotation.text)
        try:
            return self._judge(quotation, runs) if runs else None
        except TooCommonError:
            message = "The words of this quotation are in too many places of the sources to try each."
            return finding("undecided", "quote_unchecked", message, quotation.span)

    def _judge(self, quotation: Quotation, runs: list[list[str]]) -> Finding | None:
        sources, span = self._sources, quotation.span
        targets = self._catalogue.find(*(label for citation in quotation.citations for label in citation.labels))
        in_targets = chain.from_iterable(sources.matches(runs, target) for target in targets)
        honest = self._honest(quotation, in_targets if targets else sources.matches(runs))
        if honest:
            message = "The quotation is in the source."
            return finding("pass", "quote_found", message, span, [sources.evidence(honest)], exact=True)
        if elsewhere := self._honest(quotation, sources.matches(runs)):
            label = self._catalogue.label(sources.target(elsewhere))
            return misplaced(
                quotation.citations[-1], [label] if label else [], [sources.evidence(elsewhere)], exact=True
            )
        if twisted := next(sources.matches(runs), None):
            whole = sources.text(twisted) if sources.omits_negation(twisted) else None
            message = "The quotation leaves out a negation that is in the source."
            return fault("quote_drops_negation", message, span, [sources.evidence(twisted)], whole)
        if not (quotation.attributed and targets) and any(self._conversation.matches(runs)):
            return None
        if like := sources.likest(runs, _ALIKE if quotation.certain else _NEARLY_THE_SAME):
            message = f'The quotation is not word for word: the source says "{sources.text(like)}".'
            return fault("quote_altered", message, span, [sources.evidence(like)], sources.text(like))
        return self._absent(quotation) if quotation.certain else None

    def _honest(self, quotation: Quotation, matches: Iterable[WordRuns]) -> WordRuns | None:
        for match in matches:
            if not self._sources.omits_negation(match) and (
                quotation.negated or not self._sources.follows_negation(match)
            ):
                return match
        return None

    def _absent(self, quotation: Quotation) -> Finding:
        if self._case.open_sources and len(self._case.open_sources) == len(self._case.sources or ()):
            return finding(
                "undecided", "quote_unchecked", "The quotation is in no source, but they are open.", quotation.span
            )
        if (language := language_of(quotation.text)) and self._languages and language not in self._languages:
            return finding("undecided", "quote_unchecked", "The quotation may be a translation.", quotation.span)
        return fault("quote_not_found", "The quotation is in no source.", quotation.span)

    @cached_property
    def _languages(self) -> set[str]:
        return {language_of(str(target.content)[:_LANGUAGE_SAMPLE]) or "en" for target in self._targets}
