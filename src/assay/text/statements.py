"""Plain text or Markdown as statements: sentences, list items, headings, table cells and lines of code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from assay.core.verdict import Span
from assay.text.facts import Fact
from assay.text.facts.reader import read_any_language
from assay.text.markup import blank_emphasis, fences, squeeze
from assay.text.sentences import sentences, trim

Role = Literal["sentence", "item", "heading", "cell", "code"]

MAX_LABEL_CHARS = 160
_MAX_FENCE_DEPTH = 3

_LINE = re.compile(r"[^\n]+")
_HEADING = re.compile(r" {0,3}#{1,6} +|(?=\*\*[^*]{1,80}\*\*:?\s*$)")
_BULLET = re.compile(r"[ \t>]*(?:[-*+•–] +|•|(?:(?i:step) )?\d{1,2}[.):] +(?=\D|\d)|[a-z]\) +)")
_RULE = re.compile(r"[\s|:=*_-]*$")


@dataclass(frozen=True)
class Statement:
    span: Span
    text: str
    """The text of the span with markup blanked out, so that offsets still hold."""
    role: Role
    label: str = ""
    """What it is about: its heading and lead-in, or its row and column."""

    @cached_property
    def facts(self) -> list[Fact]:
        """Its numbers, amounts, dates, times and identifiers, with spans in `text`."""
        return read_any_language(self.text)


def statements(text: str) -> list[Statement]:
    """Every letter and digit of the text is in one, but for list markers and the name of a fence's language."""
    return list(_StatementReader(text).read((0, len(text))))


def _lines(text: str, span: Span) -> list[Span]:
    """Lines, with those that were wrapped in mid-sentence joined again."""
    lines: list[Span] = []
    for line in _LINE.finditer(text, *span):
        if lines and lines[-1][1] + 1 == line.start() and _continues(text[lines[-1][0] : lines[-1][0] + 40], line):
            lines[-1] = (lines[-1][0], line.end())
        else:
            lines.append(line.span())
    return lines


def _continues(opening: str, line: re.Match[str]) -> bool:
    before = line.string[max(line.start() - 3, 0) : line.start()].rstrip()[-1:]
    is_prose = len(opening) == 40 and "\n" not in opening and not opening.startswith(("#", "|", "`"))
    is_field = ":" in line[0][:25]
    starts_low = line[0].lstrip()[:1].islower() and not _BULLET.match(line[0]) and not is_field
    return is_prose and (before.isalnum() or before == ",") and starts_low


class _StatementReader:
    """Reads lines in order, and remembers the heading, lead-in and table header that govern the next."""

    def __init__(self, text: str) -> None:
        self.raw, self.text = text, blank_emphasis(text)
        self.heading = self.lead_in = self.parent = ""
        self.columns: list[str] | None = None
        self.introduced = False

    def read(self, span: Span, depth: int = 0) -> Iterator[Statement]:
        start, done = span[0], span[0]
        for fence in fences(self.raw[start : span[1]]) if depth < _MAX_FENCE_DEPTH else ():
            yield from self._read_lines((done, start + fence.span[0]))
            body, done = (start + fence.body[0], start + fence.body[1]), start + fence.span[1]
            if fence.is_prose:
                yield from self.read(body, depth + 1)
            else:
                for line in _LINE.finditer(self.raw, *body):
                    yield from self._sentences(line.span(), "code", "")
        yield from self._read_lines((done, span[1]))

    def _read_lines(self, span: Span) -> Iterator[Statement]:
        for line in _lines(self.raw, span):
            yield from self._read_line(line)

    def _read_line(self, span: Span) -> Iterator[Statement]:
        line = self.raw[span[0] : span[1]]
        if _RULE.match(line):
            return
        if line.count("|") >= 2 or ("|" in line and (self.columns or self._is_header(span))):
            yield from self._row(span)
        else:
            self.columns = None
            yield from self._prose(span, line)

    def _prose(self, span: Span, line: str) -> Iterator[Statement]:
        if marker := _HEADING.match(line):
            inner = (span[0] + marker.end(), span[1])
            self.heading, self.lead_in, self.parent = self._label(inner), "", ""
            yield from self._sentences(inner, "heading", "")
            return
        marker = _BULLET.match(line)
        if not marker or not line[0].isspace():
            self.parent = self.parent if marker and not marker[0].strip()[-1].isalnum() else ""
        label = _join(self.heading, self.lead_in, self.parent) if marker else _join(self.heading, self._title())
        found = list(
            self._sentences(
                (span[0] + (marker.end() if marker else 0), span[1]), "item" if marker else "sentence", label
            )
        )
        introduces = bool(found) and found[-1].text.endswith((":", "："))
        if introduces:
            found[-1] = Statement(found[-1].span, found[-1].text, "heading", self.heading)
        if marker and introduces:
            self.parent = self._label(found[-1].span)
        elif found and not marker:
            is_title = len(found) == 1 and found[0].text[-1].isalnum() and len(found[0].text) < 40
            self.lead_in = self._label(found[-1].span) if introduces or is_title else ""
            self.introduced = introduces
        yield from found

    def _title(self) -> str:
        return self.lead_in if self.introduced else ""

    def _row(self, span: Span) -> Iterator[Statement]:
        start, end = trim(self.text, span) or span
        start += self.text[start] == "|"
        cells = []
        for part in self.text[start:end].removesuffix("|").split("|"):
            cells.append((start, start + len(part)))
            start += len(part) + 1
        if self.columns is None and self._is_header(span):
            self.columns = [self._label(cell) for cell in cells]
            for cell in cells:
                yield from self._sentences(cell, "heading", "")
            return
        if self.columns is None:
            yield from self._sentences(span, "sentence", self.heading)
            return
        name = self._label(cells[0])
        for index, cell in enumerate(cells):
            column = self.columns[index] if index < len(self.columns) else ""
            row = f"{name} {self.columns[0].lower()}" if len(self.columns) > 2 and len(name.split()) == 1 else name
            yield from self._sentences(cell, "cell" if index else "heading", _join(row, column) if index else column)

    def _is_header(self, span: Span) -> bool:
        below = _LINE.match(self.raw, span[1] + 1)
        return below is not None and "-" in below[0] and _RULE.match(below[0]) is not None

    def _label(self, span: Span) -> str:
        return squeeze(self.text[span[0] : span[1]]).strip(" :：")[-MAX_LABEL_CHARS:]

    def _sentences(self, span: Span, role: Role, label: str) -> Iterator[Statement]:
        for start, end in sentences(self.text[span[0] : span[1]]):
            start, end = span[0] + start, span[0] + end
            yield Statement((start, end), self.text[start:end], role, label)


def _join(*labels: str) -> str:
    return ", ".join(label for label in labels if label)
