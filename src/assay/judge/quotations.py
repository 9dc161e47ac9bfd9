"""Finding a judge's quotations in what it was shown. Case, spacing and punctuation do not count."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple, Self

from assay.core.jsontext import Json, as_text, pointer
from assay.core.verdict import Evidence, Span
from assay.text.passages import Passage
from assay.text.words import fold

_CJK = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"\d+(?:[.,]\d+)*|[{_CJK}]|[^\W\d_{_CJK}]+")
# A quotation may leave out words at an ellipsis, and whole lines or fields.
_GAP = re.compile(r'…|\.\.\.|\n|,\s*(?="[^"]*":)')


class _Word(NamedTuple):
    text: str
    span: Span | None
    path: str | None


def words_of(text: str) -> list[str]:
    return [fold(word) for word in _WORD.findall(text)]


class Quotable:
    """One source, turn or reference, as words that each know their place in it."""

    def __init__(self, source: int, words: Sequence[_Word], text: str = "") -> None:
        self._source, self._words, self._original = source, words, text
        self._text = " " + "".join(f"{word.text} " for word in words)
        self._starts = [0, *accumulate(len(word.text) + 1 for word in words)]

    @classmethod
    def of(cls, content: Json, source: int = 0) -> Self:
        if isinstance(content, str):
            return cls(source, [_Word(fold(one[0]), one.span(), None) for one in _WORD.finditer(content)], content)
        return cls(source, list(_of_record(content, "")))

    @classmethod
    def of_passages(cls, source: int, passages: Sequence[Passage]) -> Self:
        """For a source of which only these were shown."""
        placed = ((word, one.evidence()) for one in passages for word in words_of(one.reading()))
        return cls(source, [_Word(word, place.span, place.path) for word, place in placed])

    def find(self, quotation: str) -> list[Evidence]:
        """Where each of its parts stands. Empty unless all of them do, and in order."""
        evidence, after = [], 0
        for part in filter(words_of, _GAP.split(quotation.replace("\\n", "\n"))):
            wanted = f" {' '.join(words_of(part))} "
            if (start := self._text.find(wanted, after)) < 0:
                return []
            after = start + len(wanted) - 1
            words = self._words[bisect_right(self._starts, start) - 1 : bisect_right(self._starts, after - 1)]
            evidence += self._places(words, part.strip())
        return list(dict.fromkeys(evidence))

    def _places(self, words: Sequence[_Word], written: str) -> list[Evidence]:
        if paths := list(dict.fromkeys(word.path for word in words if word.path is not None)):
            leaves = (path for path in paths if not any(other.startswith(f"{path}/") for other in paths))
            return [Evidence(source=self._source, path=path) for path in leaves]
        spans = [word.span for word in words if word.span]
        start, end = spans[0][0], spans[-1][1]
        # An exact copy keeps the signs and punctuation at its ends.
        if (exact := self._original.find(written, max(end - len(written), 0), start + len(written))) >= 0:
            start, end = exact, exact + len(written)
        return [Evidence(source=self._source, span=(start, end))]


def _of_record(value: Json, path: str) -> Iterator[_Word]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from (_Word(word, None, path + pointer([key])) for word in words_of(key))
            yield from _of_record(item, path + pointer([key]))
    elif isinstance(value, list):
        for place, item in enumerate(value):
            yield from _of_record(item, f"{path}/{place}")
    else:
        yield from (_Word(word, None, path) for word in words_of(as_text(value)))
