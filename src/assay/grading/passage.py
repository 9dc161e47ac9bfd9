"""An answer as sentences."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from assay.grading.cues import NOTHING, Token, may_have, plain_tokens, tagged
from assay.text.facts.reader import read_facts
from assay.text.plain import BOLD, BOX, MATH, PlainText
from assay.text.sentences import sentences

_LINE = re.compile(r"[^\n]*\S")
_MAY_END = re.compile(r"[.!?]['\")”]? |。.")
_ENDED = re.compile(r"[.!?。]['\")”]?\Z")
_AFTER_UNIT = re.compile(r"\d ?(?:[a-z]{1,3}|[A-Z]|°[CF])\. (?=[A-Z][a-z]|I )")
_DAY = re.compile(r"(?<!\d)\d\d?\.\Z")
# After "7!", a thing counted or a word of calculation shows a factorial. Any other word follows an exclamation.
COUNTED = r" (?:(?!thanks|cheers|congrats)[a-z]+s|possible|different|distinct|unique|total|in|or|and|over|divided)\b"
_FACTORIAL = re.compile(rf"\d!{COUNTED}")
_STYLED = {style: bytes(bool(code & style) for code in range(256)) for style in (MATH, BOX, BOLD)}
_STRETCH = re.compile(b"\1+")


@dataclass
class Sentence:
    flat: PlainText
    start: int
    end: int
    opens_paragraph: bool = False

    @cached_property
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

    @cached_property
    def opener(self) -> Token:
        return next((token for token in self.tokens if token.text[0].isalnum()), NOTHING)

    def says(self, tags: frozenset[str]) -> bool:
        return ("tokens" in self.__dict__ or may_have(self.text, tags)) and not tags.isdisjoint(self.tags)

    def has(self, style: int) -> bool:
        return 1 in self.flat.styles[self.start : self.end].translate(_STYLED[style])


def read_sentences(flat: PlainText) -> list[Sentence]:
    """A line that ends by announcing something, as with a colon, runs on into the next."""
    found: list[Sentence] = []
    last_line = Sentence(flat, 0, 0)
    for line in _LINE.finditer(flat.text):
        spans = _split(flat, *line.span())
        if found and _announces(last_line):
            found[-1] = replace(found[-1], end=spans[0][1])
            found += [Sentence(flat, *span) for span in spans[1:]]
        else:
            after_gap = not found or flat.text.count("\n", found[-1].end, line.start()) > 1
            found += [Sentence(flat, *span, after_gap and not index) for index, span in enumerate(spans)]
        last_line = Sentence(flat, max(spans[-1][0], spans[-1][1] - 24), spans[-1][1])
    return found


def _announces(ending: Sentence) -> bool:
    if ending.text[-1] in ".)}" or ending.text[-1].isdigit():
        return False
    return bool(ending.tokens[-1].tags & {"copula", "answer", "alternative", "and"})


def _split(flat: PlainText, start: int, end: int) -> list[tuple[int, int]]:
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
    cuts = [0, *(found.end() for found in _AFTER_UNIT.finditer(masked)), len(masked)]
    for cut, next_cut in pairwise(cuts):
        for first, last in sentences(masked[cut:next_cut]):
            runs_on = spans and first and not _ends(masked, spans[-1][1] - start)
            spans.append((spans.pop()[0] if runs_on else start + cut + first, start + cut + last))
    return spans


def _ends(line: str, at: int) -> bool:
    """The splitter also cuts where a sentence is merely long, in "7! ways" and in "3. März"."""
    if _FACTORIAL.match(line, max(at - 2, 0)):
        return False
    day = _DAY.search(line, max(at - 4, 0), at)
    if (
        day
        and line[at + 1 : at + 2].isalpha()
        and (facts := read_facts(line[day.start() : at + 20]))
        and facts[0].span[1] > len(day[0])
    ):
        return False
    return bool(_ENDED.search(line, max(at - 2, 0), at))
