"""Which words of an answer are given as a quotation, and whether they are in the cited source, word for word."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, pairwise, product
from sys import intern

from rapidfuzz import fuzz

from assay.checks.citations.scope import Citation, fault, finding, misplaced
from assay.core.case import Case
from assay.core.data import load_toml
from assay.core.digits import ungrouped
from assay.core.verdict import Evidence, Finding, Span
from assay.text.citations import Catalogue, CitationTarget, blank_marks
from assay.text.markup import blank, blank_code, blank_matches
from assay.text.passages import Passage, passages_of
from assay.text.sentences import sentence_ends, trim
from assay.text.stance import is_denial, negations
from assay.text.words import NUMBER, UNSPACED, fold, language_of, read_words

_REACH = 120
_NEAR_WORDS = 5
_SHORT_WORDS = 2
_COPY_WORDS = 4
_SENTENCE_WORDS = 6

_QUOTED = re.compile(
    "|".join(
        [
            r'(?<![\w"])["“”„](?=\S)((?:[^\n"“”„]|\n(?!\n))+)["”“]',
            r"«([^«»]+)»",
            r"「([^「」]+)」",
            r"(?<![^\s(:*—])['‘](?=[^\W\d])((?:[^\n'‘’]|(?<=\w)['’](?=\w))+)(?<!\s)['’](?!\w)",
        ]
    )
)
_BLOCK = re.compile(r"(?:^ {0,3}>[^\n]*\n?)+", re.MULTILINE)
_BLOCK_FRAME = re.compile(r"^ {0,3}>[ \t]*(?:(?:—|–|--)[^\n]*)?|(?<=[.!?] )(?:—|–|--) ?[A-Z][^\n]{0,80}$", re.MULTILINE)
_LINE_END = re.compile(r"(?<![:\n])\n")
_WORD = re.compile(r"\w+(?:['’.-]\w+)*")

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


@dataclass(frozen=True)
class Quotation:
    span: Span
    text: str
    citations: list[Citation]
    """Those that stand close enough to name its source."""
    certain: bool
    """Whether it is surely given as a source's words. If not, it is at fault only as an altered copy of them."""
    attributed: bool = True
    """Whether the words round it say who said it."""
    negated: bool = False
    """Whether the words round it deny it, as in: you must not "exceed the dose"."""


@cache
def _words(name: str) -> frozenset[str]:
    return frozenset(load_toml(__file__, "quotations.toml")[name].split())


def quotations(text: str, cited: Sequence[Citation]) -> list[Quotation]:
    """The quotations of a text whose marks have been blanked, in order."""
    prose = blank_code(text)
    blocks = [block.span() for block in _BLOCK.finditer(prose) if not _QUOTED.match(block[0].lstrip("> *_"))]
    inline = [match.span(match.lastindex or 0) for match in _QUOTED.finditer(blank(prose, blocks))]
    # What is said inside one quotation does not introduce the next.
    frame = blank(prose, [*inline, *blocks], fill="_")
    found = [_block(text, frame, span, cited) for span in blocks] + [
        _inline(text, frame, span, cited) for span in inline
    ]
    return sorted(filter(None, found), key=lambda quotation: quotation.span)


def _block(text: str, frame: str, span: Span, cited: Sequence[Citation]) -> Quotation | None:
    start, end = span
    inside = blank_matches(_BLOCK_FRAME, text[start:end])
    words, first = trim(inside, (0, len(inside))), _WORD.search(inside)
    if not words or not first or fold(first[0]) in _words("call_out"):
        return None
    before = _before(frame, start)
    marks = _between(cited, start + words[1], end + 2) or _between(cited, start - len(before), start)
    signed = any(part.strip("> \t") for part in _BLOCK_FRAME.findall(text[start:end]))
    certain = bool(marks) or signed or _speaks(before)
    return Quotation((start + words[0], start + words[1]), inside[words[0] : words[1]], marks, certain)


def _inline(text: str, frame: str, span: Span, cited: Sequence[Citation]) -> Quotation | None:
    start, end = span
    inside, before = text[start:end], _before(frame, start - 1)
    after = _after(frame, end + 1, closed=inside.rstrip().endswith((".", "!", "?")))
    words, lead, rest = _WORD.findall(inside), _folded(before), _folded(after)
    if not words or _is_title(words) or _is_named(lead) or _is_unsaid(before):
        return None
    attributed = _speaks(before) or _speaks(" ".join(["it", *rest[:_NEAR_WORDS]]))
    ahead = [
        one
        for one in _between(cited, start + len(inside.rstrip(" .,!?")), end + len(after) + 2)[:1]
        if _near(frame[end : one.span[0]])
    ]
    behind = [one for one in _between(cited, start - len(before) - 1, start)[-1:] if _near(frame[one.span[1] : start])]
    adjoins = bool(ahead) and not _folded(frame[end : ahead[0].span[0]])
    if len(words) <= _SHORT_WORDS:
        given = attributed and (inside[-1] in ".,!" or adjoins or not after.strip()[:1].isalnum())
    else:
        stands_alone = len(words) >= _SENTENCE_WORDS and not lead and not rest
        given = attributed or stands_alone or adjoins or (bool(ahead or behind) and len(words) >= _SENTENCE_WORDS)
    if not given and len(words) < _COPY_WORDS:
        return None
    marks = (ahead if adjoins else behind + ahead) if given else []
    return Quotation(span, inside, marks, given, attributed, _denies(f"{before} {after}"))


def _before(frame: str, end: int) -> str:
    """The start of the sentence, or the line that leads in to it."""
    line = _LINE_END.split(frame[max(0, end - _REACH) : end])[-1]
    return line[max((place for place in sentence_ends(f"{line}Some") if place <= len(line)), default=0) :]


def _after(frame: str, start: int, *, closed: bool) -> str:
    line = _LINE_END.split(frame[start : start + _REACH])[0]
    rest = line[: sentence_ends(f"Some{line}")[0] - len("Some")].rstrip().rstrip(".!?")
    return rest[: len(rest) - len(rest.lstrip())] if closed and not rest.lstrip()[:1].islower() else rest


def _folded(text: str) -> list[str]:
    return [fold(word) for word in _WORD.findall(text)]


def _between(cited: Sequence[Citation], start: int, end: int) -> list[Citation]:
    first, last = (bisect_left(cited, edge, key=lambda citation: citation.span[0]) for edge in (start, end))
    return list(cited[first:last])


def _near(gap: str) -> bool:
    return len(_WORD.findall(gap)) <= _NEAR_WORDS


def _speaks(text: str) -> bool:
    """Whether the text has a word of speech whose speaker may be a source. One that opens it is an order."""
    words = _folded(text)
    return any(
        word in _words("speech") and (words[place - 1] not in _words("not_a_source") if place else word == "according")
        for place, word in enumerate(words)
    )


def _is_unsaid(before: str) -> bool:
    """As in: the policy does not say "..."."""
    return any(word.negated and fold(word.text) in _words("speech") | {"mention"} for word in read_words(before))


def _is_named(lead: list[str]) -> bool:
    """A thing is `called "x"` or `known as "x"`; a source `calls it "x"` or `describes the book as "x"`."""
    return any(" ".join(lead[-count:]).replace(" ", "_") in _words("naming") for count in (1, 2))


def _is_title(words: list[str]) -> bool:
    long = [word for word in words if len(word) > 4] or words[-1:]
    return not any(word[0].islower() for word in (words[0], words[-1], *long)) and any(
        map(str.istitle, words[-1:] + long)
    )


def _denies(text: str) -> bool:
    return any(is_denial(word.text) for word in read_words(text))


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
_SPACE_IN_DIGITS = re.compile(r"(?<=\d) (?=[1-9]\d\d)")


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
        if self._is_found_with_numbers_apart(quotation):
            message = "The quotation is in a source only if digits with a space between them are two numbers."
            return finding("undecided", "quote_unchecked", message, span)
        if like := sources.likest(runs, _ALIKE if quotation.certain else _NEARLY_THE_SAME):
            message = f'The quotation is not word for word: the source says "{sources.text(like)}".'
            return fault("quote_altered", message, span, [sources.evidence(like)], sources.text(like))
        return self._absent(quotation) if quotation.certain else None

    @cached_property
    def _numbers_apart(self) -> SourceWords:
        texts = (_SPACE_IN_DIGITS.subn("\t", str(target.content)) for target in self._targets)
        return SourceWords([CitationTarget(index, text) for index, (text, spaces) in enumerate(texts) if spaces])

    def _is_found_with_numbers_apart(self, quotation: Quotation) -> bool:
        """The "150 people" of "room 2 150 people"."""
        return any(self._numbers_apart.matches(runs_of(_SPACE_IN_DIGITS.sub("\t", quotation.text))))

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
