"""A model's text, parsed lazily and once for all the checks."""

from collections.abc import Collection, Hashable, Sequence
from functools import cached_property
from operator import is_
from typing import Any

from assay.core.jsontext import Json, dumps
from assay.text.citations import Mark, find_marks
from assay.text.claims import Claim, claims
from assay.text.facts import Fact, moved
from assay.text.markup import blank
from assay.text.sources import Source, Sources
from assay.text.statements import Statement, statements

_KEPT_DOCUMENTS = 16
"""A stream makes a document of each prefix, and needs none of them again."""


class Document:
    """An answer, or the text of a step. Every span is a span of `text`. Nobody may change the lists that it gives."""

    def __init__(self, text: str, sources: Sources | None = None) -> None:
        self.text, self._sources = text, sources
        self._claims: dict[str, list[Claim]] = {}

    @cached_property
    def marks(self) -> list[Mark]:
        """Its citation markers."""
        return find_marks(self.text, self._ids)

    @cached_property
    def unmarked(self) -> str:
        """The text with spaces for its citation markers."""
        return blank(self.text, (mark.span for mark in self.marks))

    @cached_property
    def statements(self) -> list[Statement]:
        """Its sentences, list items, headings, table cells and lines of code, without markup or citation markers."""
        return statements(self.unmarked)

    @cached_property
    def facts(self) -> list[Fact]:
        """The numbers, amounts, dates, times and identifiers of its statements, in order."""
        return [moved(fact, one.span[0]) for one in self.statements for fact in one.facts]

    def claims(self, question: str | None = None) -> list[Claim]:
        """What it asserts, by the rules that need no model. A heading that only repeats the question is no claim."""
        if (asked := question or "") not in self._claims:
            self._claims[asked] = claims(self.text, asked, self._ids)
        return self._claims[asked]

    @property
    def _ids(self) -> Collection[str]:
        may_cite = any(sign in self.text for sign in "[(【")
        return self._sources.ids if self._sources is not None and may_cite else ()


class TextCache:
    """What has been parsed for one case. The steps of a run, the prefixes of a stream and repairs all share one."""

    def __init__(self) -> None:
        self._by_value: dict[tuple[int, bool, str], Source] = {}
        self._by_place: dict[int, tuple[Json, Source]] = {}
        self._sources = Sources(())
        self._contents: list[Json] = []
        self.kept: dict[Hashable, Any] = {}
        """What a check has worked out from a text or source, and will need again at the next step."""
        self._documents: dict[tuple[str, Sources | None], Document] = {}

    def sources(self, contents: Sequence[Json], open_sources: Collection[int] = ()) -> Sources:
        """A source that was at the same place before is not parsed again."""
        known = len(self._contents) if all(map(is_, contents, self._contents)) else 0
        parsed = self._sources.each[: min(known, len(contents))]
        parsed += (self._source(index, contents[index]) for index in range(len(parsed), len(contents)))
        self._contents = list(contents)
        if parsed != self._sources.each or frozenset(open_sources) != self._sources.open:
            self._sources = Sources(parsed, open_sources, self._sources)
        return self._sources

    def document(self, text: str, sources: Sources | None = None) -> Document:
        if (text, sources) not in self._documents:
            if len(self._documents) >= _KEPT_DOCUMENTS:
                del self._documents[next(iter(self._documents))]
            self._documents[text, sources] = Document(text, sources)
        return self._documents[text, sources]

    def _source(self, index: int, content: Json) -> Source:
        if index not in self._by_place or self._by_place[index][0] is not content:
            key = (index, True, content) if isinstance(content, str) else (index, False, dumps(content))
            self._by_place[index] = content, self._by_value.setdefault(key, Source(index, content))
        return self._by_place[index][1]
