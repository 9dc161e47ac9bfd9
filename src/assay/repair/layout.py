"""An answer as sentences in lines, lists and tables, and how to take some out and leave the rest in order."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from assay.core.verdict import Evidence, Span
from assay.repair.draft import Edit
from assay.text.citations import blank_marks
from assay.text.statements import Role, statements

Why = tuple[str, Sequence[Evidence]]
"""The code of a drop, and its evidence."""

_NUMBERED = re.compile(r"([ \t>]*(?:\*\*)?(?:step )?)(\d{1,2})[.):](?:\*\*)? ", re.IGNORECASE)
_LABEL = re.compile(r"(?:[\w'’-]+ +){0,3}[\w'’-]+ *:\s")
_LINE_END = re.compile(r"\r?\n")
_BLANK_LINES = re.compile(r"(?:[ \t\r]*\n)*")


@dataclass(frozen=True)
class Sentence:
    span: Span
    text: str
    """With markup and citation marks blanked out, so that offsets still hold."""
    role: Role
    line: Span


class Layout:
    def __init__(self, text: str, ids: Collection[str] = ()) -> None:
        self.text = text
        breaks = [found.span() for found in _LINE_END.finditer(text)]
        starts, ends = [0, *(end for _, end in breaks)], [*(start for start, _ in breaks), len(text)]
        self.sentences: list[Sentence] = []
        for found in statements(blank_marks(text, ids)):
            line = starts[bisect_right(starts, found.span[0]) - 1], ends[bisect_left(ends, found.span[1])]
            self.sentences.append(Sentence(found.span, found.text, found.role, line))

    def at(self, span: Span) -> range:
        """The sentences that a span touches. One that lies between two, as a mark may, belongs to the first."""
        first = bisect_right(self.sentences, span[0], key=lambda sentence: sentence.span[1])
        last = bisect_left(self.sentences, span[1], key=lambda sentence: sentence.span[0])
        return range(first, last) if first < last else range(max(first - 1, 0), first)

    def governed(self, place: int) -> range:
        """What a sentence introduces: the rest of a line that it labels, or a heading's list or section."""
        own, end = self.sentences[place], place + 1
        if own.role != "heading":
            opens_line = place == 0 or self.sentences[place - 1].line != own.line
            return range(end, self.at(own.line).stop if opens_line and _LABEL.match(own.text) else end)
        if end < len(self.sentences) and self.sentences[end].role == "cell":  # the name of a row
            return range(end, self.at(own.line).stop)
        is_list = end < len(self.sentences) and self.sentences[end].role == "item" and own.text.endswith(":")
        while end < len(self.sentences) and self.sentences[end].role != "heading":
            if is_list and self.sentences[end].role != "item":
                break
            end += 1
        return range(place + 1, end)

    def is_fixed(self, place: int) -> bool:
        """Code does not survive the loss of a line, nor a table that of its header."""
        own = self.sentences[place]
        is_header = own.role == "heading" and self.sentences[self.at(own.line)[-1]].role != "cell"
        return own.role == "code" or (is_header and "|" in self.text[slice(*own.line)])

    def removals(self, dropped: Mapping[int, Why]) -> list[Edit]:
        """Edits that take the sentences out, with their marks, bullets and line ends."""
        lines = self._lines()
        gone = {line for line, places in lines if self._is_gone(places, dropped)}
        last_kept = max((line[1] for line, _ in lines if line not in gone), default=0)
        edits = list(self._renumbered([line for line, _ in lines], gone))
        for line, places in lines:
            if line not in gone:
                edits += self._from_line(line, places, dropped)
                continue
            code, evidence = next(dropped[place] for place in places if place in dropped)
            span = (self._before(line), line[1]) if line[0] >= last_kept else (line[0], self._after(line))
            edits.append(Edit(span, "", code, evidence))
        return edits

    def _lines(self) -> list[tuple[Span, list[int]]]:
        """Lines that a wrapped sentence joins are one."""
        lines: list[tuple[Span, list[int]]] = []
        for place, sentence in enumerate(self.sentences):
            if lines and sentence.line[0] < lines[-1][0][1]:
                line, places = lines.pop()
                places.append(place)
                lines.append(((line[0], sentence.line[1]), places))
            else:
                lines.append((sentence.line, [place]))
        return lines

    def _is_gone(self, places: Sequence[int], dropped: Mapping[int, Why]) -> bool:
        is_row = any(self.sentences[place].role == "cell" for place in places)
        return (any if is_row else all)(place in dropped for place in places)

    def _before(self, line: Span) -> int:
        """A line at the end takes the line ends above it along."""
        start = line[0]
        while start and self.text[start - 1] in "\r\n":
            start -= 1
        return start

    def _after(self, line: Span) -> int:
        """A paragraph of its own takes the empty lines below it along."""
        is_paragraph = line[0] == 0 or self.text.endswith(("\n\n", "\n\r\n"), 0, line[0])
        gap = (_BLANK_LINES if is_paragraph else _LINE_END).match(self.text, line[1])
        return gap.end() if gap else line[1]

    def _from_line(self, line: Span, places: Sequence[int], dropped: Mapping[int, Why]) -> Iterator[Edit]:
        starts = [*(self._start(place) for place in places), line[0] + len(self.text[slice(*line)].rstrip())]
        last_kept = max(number for number, place in enumerate(places) if place not in dropped)
        for number, place in enumerate(places):
            if place in dropped:
                start, end = starts[number], starts[number + 1]
                if number == last_kept + 1:
                    start = starts[last_kept] + len(self.text[starts[last_kept] : start].rstrip())
                yield Edit((start, end), "", *dropped[place])

    def _start(self, place: int) -> int:
        start = self.sentences[place].span[0]
        while start and self.text[start - 1] in "*_`":
            start -= 1
        return start

    def _renumbered(self, lines: Sequence[Span], gone: set[Span]) -> Iterator[Edit]:
        found = [(line, marker) for line in lines if (marker := _NUMBERED.match(self.text, line[0]))]
        for _, same_depth in groupby(
            sorted(found, key=lambda pair: pair[1][1].lower()), lambda pair: pair[1][1].lower()
        ):
            missing = previous = 0
            for line, marker in same_depth:
                missing, previous = missing if int(marker[2]) == previous + 1 else 0, int(marker[2])
                if line in gone:
                    missing += 1
                elif missing:
                    yield Edit(marker.span(2), str(previous - missing), "renumbered")
