"""A text as the rules and signals see it: paragraphs of tagged sentences, lists, and which nouns are concrete."""

import math
import re
from bisect import bisect_right
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.resources import files
from typing import NamedTuple

from assay.checks.style.tagging import NOUNS, TaggedWord, find_phrases, tagged, words
from assay.core.errors import InputError
from assay.core.verdict import Span
from assay.files.read import read_as
from assay.files.rows import BadRow, NamedColumns, Row, columns_found
from assay.text.document import Document
from assay.text.markup import blank_code
from assay.text.statements import Statement, statements
from assay.text.words import senses_of

_QUOTATION = re.compile(r'“[^“”\n]{1,600}”|(?<![\w"])"(?=\S)[^"\n]{1,600}"')
_WRAPPED_WIDTH = range(50, 121)

_PLURALS = (("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe"), ("men", "man"))
_FEWEST_THINGS = 2
_VEHICLE_REACH = 6


class StyleFault(NamedTuple):
    span: Span
    message: str


@dataclass
class TaggedSentence:
    span: Span
    tokens: list[TaggedWord]
    text: str
    is_cited: bool

    @cached_property
    def words(self) -> list[TaggedWord]:
        return [token for token in self.tokens if token.is_word]

    @cached_property
    def senses(self) -> frozenset[str]:
        """Its content words, without their endings."""
        return senses_of(self.text)

    @property
    def is_question(self) -> bool:
        return any(token.word == "?" for token in self.tokens[-2:])

    @property
    def is_quoted(self) -> bool:
        return all(token.quoted for token in self.words)

    def places(self, name: str) -> Iterator[tuple[int, int]]:
        """The first and past-the-last token of each phrase of a list in `words.toml`."""
        return find_phrases(name, [token.word for token in self.tokens])

    def has(self, name: str) -> bool:
        return next(self.places(name), None) is not None

    def own(self, name: str) -> Iterator[Span]:
        """The span of each such phrase that is the writer's own, and not in a quotation."""
        found = (self.tokens[start:end] for start, end in self.places(name))
        return (span_of(tokens) for tokens in found if not tokens[0].quoted)


@dataclass
class Prose:
    text: str
    sentences: list[TaggedSentence] = field(default_factory=list)
    """All of them in order: those of paragraphs, list items and lead-ins. Titles, tables and code are not prose."""
    paragraphs: list[list[TaggedSentence]] = field(default_factory=list)
    lists: list[list[TaggedSentence]] = field(default_factory=list)
    """For each list, the first sentence of each of its items."""
    titles: list[TaggedSentence] = field(default_factory=list)

    @property
    def running(self) -> list[TaggedSentence]:
        """The sentences of the paragraphs. A list is meant to be even, so rhythm is judged on these."""
        return [sentence for paragraph in self.paragraphs for sentence in paragraph]

    def quote(self, span: Span) -> str:
        return f"“{' '.join(self.text[span[0] : span[1]].split())}”"


def span_of(parts: Sequence[TaggedWord] | Sequence[TaggedSentence]) -> Span:
    return parts[0].span[0], parts[-1].span[1]


def _unwrapped(text: str) -> str:
    """The text with spaces for the line breaks that only wrap a paragraph, so that spans hold."""
    lines = text.replace("\r", " ").split("\n")
    if max(map(len, lines)) not in _WRAPPED_WIDTH:
        return "\n".join(lines)
    parts = []
    for line, below in zip(lines, [*lines[1:], ""], strict=True):
        goes_on = below.lstrip().lstrip('"“(')[:1].isalpha() and not re.match(r"\s*[a-z]\) ", below)
        is_full = len(line) in _WRAPPED_WIDTH and not line.lstrip().startswith(("#", "|", "```", "~~~"))
        parts += [line, " " if is_full and goes_on else "\n"]
    return "".join(parts[:-1])


class _ProseReader:
    def __init__(self, document: Document) -> None:
        self.prose = Prose(document.text)
        self.marks = [mark.span for mark in document.marks]
        plain = document.unmarked
        self.without_code = blank_code(plain)
        self.text = _unwrapped(plain)
        self.quotations = [found.span() for found in _QUOTATION.finditer(self.text)]
        self.open_lists: dict[int, list[TaggedSentence]] = {}

    def sentence(self, statement: Statement) -> TaggedSentence:
        start, end = statement.span
        tokens = tagged(statement.text, start)
        for token in tokens:
            place = token.span[0]
            nearest = bisect_right(self.quotations, (place, len(self.text)))
            token.quoted = nearest > 0 and place < self.quotations[nearest - 1][1]
            if token.is_word and self.without_code[place] == "_":
                token.tag, token.quoted = "NNP", True
        nearest = bisect_right(self.marks, (start, 0))
        is_cited = nearest < len(self.marks) and self.marks[nearest][0] <= end + 1
        return TaggedSentence(statement.span, tokens, statement.text, is_cited)

    def add_item(self, sentence: TaggedSentence, line: str) -> None:
        """Items of one list stand at one depth, so a nested list is judged apart."""
        depth = len(line) - len(line.lstrip())
        self.open_lists = {other: items for other, items in self.open_lists.items() if other <= depth}
        if depth not in self.open_lists:
            self.prose.lists.append(self.open_lists.setdefault(depth, []))
        self.open_lists[depth].append(sentence)

    def read(self) -> Prose:
        prose, done, in_item = self.prose, 0, False
        for statement in statements(self.text):
            _, breaks, line = self.text[done : statement.span[0]].rpartition("\n")
            opens_line, done = bool(breaks) or not done, statement.span[1]
            if statement.role in ("code", "cell") or not (sentence := self.sentence(statement)).words:
                continue
            if opens_line:
                in_item = statement.role == "item" or _is_marker(line)
            if not in_item and _is_title(statement):
                prose.titles.append(sentence)
                self.open_lists = {}
                continue
            prose.sentences.append(sentence)
            if in_item and opens_line:
                self.add_item(sentence, line)
            elif not in_item:
                self.open_lists = {}
                if opens_line or not prose.paragraphs:
                    prose.paragraphs.append([])
                prose.paragraphs[-1].append(sentence)
        return prose


def _is_marker(before: str) -> bool:
    """Whether what stands before a statement on its line is a bullet or a number, and not a heading's marks."""
    return bool(before.replace("**", "").strip(" \t#|>_`"))


def _is_title(statement: Statement) -> bool:
    """A line that leads into a list is read as a heading too, but is a sentence of the text."""
    return statement.role == "heading" and not statement.text.endswith(":")


def read_prose(text: str | Document) -> Prose:
    return _ProseReader(Document(text) if isinstance(text, str) else text).read()


@cache
def own_nouns() -> frozenset[str]:
    lines = files(__package__).joinpath("concrete.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


def listed_as(word: str, nouns: Container[str]) -> str | None:
    """The list's entry for a noun or its singular. A stemmer would take "organization" for "organ"."""
    singulars = (word.removesuffix(plural) + singular for plural, singular in _PLURALS if word.endswith(plural))
    return next((form for form in (*singulars, word) if form in nouns), None)


def things(tokens: list[TaggedWord], nouns: Container[str]) -> list[str]:
    return [noun for token in tokens if token.tag in NOUNS and (noun := listed_as(token.word, nouns))]


def has_particulars(sentence: TaggedSentence, nouns: Container[str] | None = None) -> bool:
    """Whether it has a name, a number, a quotation, or things to picture."""
    if any(t.quoted or t.tag.startswith("NNP") or (t.tag == "CD" and t.word != "one") for t in sentence.words):
        return True
    return len(things(sentence.tokens, own_nouns() if nouns is None else nouns)) >= _FEWEST_THINGS


def likened_to(sentence: TaggedSentence) -> Iterator[list[TaggedWord]]:
    """The words that follow each cue of comparison: "a leaking bucket" in "memory is like a leaking bucket"."""
    tokens = sentence.tokens
    for start, end in sentence.places("comparisons"):
        before = tokens[start - 1] if start else None
        if tokens[start].word == "like" and before and (before.word in words("likers") or before.tag == "MD"):
            continue
        if tokens[start].word == "think":  # "think of X as Y"
            end = next((index for index in range(end, len(tokens)) if tokens[index].word in ("as", "like")), end)
        yield tokens[end : end + _VEHICLE_REACH]


CONCRETE_FROM = 0.75
"""How far up the file's own scale a concrete word stands: 4 on a scale of 1 to 5, or 550 on one of 100 to 700."""

_USUAL = {
    "word": ["word", "noun", "lemma", "term"],
    "rating": ["concreteness", "Conc.M", "conc", "cnc", "rating", "score", "mean"],
}


class _NormColumns(NamedColumns):
    def require(self, names: list[str]) -> None:
        found = self.match(names)
        if "word" not in found or ("rating" not in found and len(names) > 1):
            raise InputError(
                f"norms have the columns `word` and `concreteness`, or `word` alone. {columns_found(names)}"
            )


def read_norms(path: str) -> list[str]:
    """The concrete words of a file, in order. A word with an empty rating was not rated."""
    columns = _NormColumns("norm", _USUAL, {})

    def entry(row: Row) -> tuple[str, float | None]:
        columns.require(list(row.values))
        cells = {field: str(row.values[names[0]]).strip() for field, names in columns.match(row.values).items()}
        try:
            rating = float(written.replace(",", ".")) if (written := cells.get("rating", "1")) else None
        except ValueError:
            rating = math.nan
        if rating is not None and not math.isfinite(rating):
            raise InputError(f"the rating `{written}` is not a number")
        return cells["word"].lower(), rating

    rated = []
    for row in read_as(path, columns, entry):
        if isinstance(row, BadRow):
            raise InputError(str(row))
        if row[0] and row[1] is not None:
            rated.append((row[0], row[1]))
    if not rated:
        raise InputError(f"{path}: no word has a rating")
    low, high = min(rating for _, rating in rated), max(rating for _, rating in rated)
    return sorted({word for word, rating in rated if rating >= low + CONCRETE_FROM * (high - low)})
