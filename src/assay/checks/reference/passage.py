"""An answer as sentences."""

import re
from dataclasses import dataclass
from functools import cached_property

from assay.checks.reference.cues import NOTHING, Token, plain_tokens, tagged
from assay.checks.reference.markup import BOLD, BOX, MATH, Flat
from assay.text.sentences import sentences

_LINE = re.compile(r"[^\n]*\S")
_MAY_END = re.compile(r"[.!?]['\")”]? |。.")
_ENDED = re.compile(r"[.!?。]['\")”]?\Z")
_STYLED = {style: bytes(bool(code & style) for code in range(256)) for style in (MATH, BOX, BOLD)}
_STRETCH = re.compile(b"\1+")


@dataclass
class Sentence:
    flat: Flat
    start: int
    end: int
    opens_paragraph: bool = False

    @property
    def text(self) -> str:
        return self.flat.text[self.start : self.end]

    @cached_property
    def words(self) -> list[Token]:
        return plain_tokens(self.flat.text, self.start, self.end)

    @cached_property
    def tokens(self) -> list[Token]:
        return list(tagged(self.words))

    @cached_property
    def tags(self) -> frozenset[str]:
        return frozenset().union(*(token.tags for token in self.tokens))

    @property
    def opener(self) -> Token:
        return next((token for token in self.tokens if token.text[0].isalnum()), NOTHING)

    def has(self, style: int) -> bool:
        return 1 in self.flat.styles[self.start : self.end].translate(_STYLED[style])


def read_sentences(flat: Flat) -> list[Sentence]:
    """A line that ends by announcing something, as with a colon, runs on into the next."""
    found: list[Sentence] = []
    last_line = Sentence(flat, 0, 0)
    for line in _LINE.finditer(flat.text):
        spans = _split(flat, *line.span())
        if found and _announces(last_line):
            found[-1].end = spans[0][1]
            found += [Sentence(flat, *span) for span in spans[1:]]
        else:
            after_gap = not found or flat.text.count("\n", found[-1].end, line.start()) > 1
            found += [Sentence(flat, *span, after_gap and not index) for index, span in enumerate(spans)]
        last_line = Sentence(flat, max(spans[-1][0], spans[-1][1] - 24), spans[-1][1])
    return found


def _announces(ending: Sentence) -> bool:
    return not ending.text.endswith(".") and bool(ending.tokens[-1].tags & {"copula", "answer", "alternative", "and"})


def _split(flat: Flat, start: int, end: int) -> list[tuple[int, int]]:
    line = flat.text[start:end]
    if not _MAY_END.search(line):
        return [(start, end)]
    # The splitter sees a formula as one word, with the full stop that may close it.
    letters = list(line)
    for stretch in _STRETCH.finditer(flat.styles[start:end].translate(_STYLED[MATH])):
        formula = line[stretch.start() : stretch.end()].rstrip(". ")
        letters[stretch.start() : stretch.start() + len(formula)] = "0" * len(formula)
    masked = "".join(letters)
    spans: list[tuple[int, int]] = []
    for first, last in sentences(masked):
        if spans and not _ENDED.search(masked, max(spans[-1][1] - start - 2, 0), spans[-1][1] - start):
            first = spans.pop()[0] - start
        spans.append((start + first, start + last))
    return spans
