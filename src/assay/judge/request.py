"""One request to a judge: the items to rule on, the prompt, and the material that it is shown and may quote.

In a quotation, case, spacing and punctuation do not count.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby
from string import Template
from typing import Literal, NamedTuple, Self

from assay.core.case import Case, ToolCall, Turn
from assay.core.data import load_toml
from assay.core.jsontext import Json, as_text, decoded, digest, pointer
from assay.core.verdict import Evidence, Span
from assay.models.replies import Message, fill_prompt, quoted
from assay.text.document import Document
from assay.text.markup import squeeze
from assay.text.passages import Passage
from assay.text.sources import Sources, best_passages
from assay.text.words import fold

_CJK = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"\d+(?:[.,]\d+)*|[{_CJK}]|[^\W\d_{_CJK}]+")
# A quotation may leave out words at an ellipsis, and whole lines or fields.
_GAP = re.compile(r'…|\.\.\.|\n|,\s*(?="[^"]*":)')

ItemKind = Literal["claim", "reference", "call"]

VERDICTS = ("supported", "contradicted", "unsupported", "no_claim")
STANCES = ("reject", "revise", "stands")
"""In the order in which they win a tie."""

_TITLES = {"claim": "Claim", "reference": "Candidate", "call": "Call"}
_MOST_TURNS = 60
_CONTROL_CHARS = 200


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


@dataclass(frozen=True)
class Item:
    kind: ItemKind
    text: str
    span: Span | None = None
    """Of a claim, in the answer."""
    label: str = ""
    """The row and column of a claim in a table."""
    call: int | None = None
    """The index of a call."""


def claims_at(answer: Document, span: Span) -> list[Item]:
    """The statements that a span touches."""
    touched = (one for one in answer.statements if one.span[0] < span[1] and span[0] < one.span[1])
    return [Item("claim", squeeze(one.text), one.span, one.label if one.role == "cell" else "") for one in touched]


def call_item(index: int, call: ToolCall) -> Item:
    return Item("call", _written(call), call=index)


def _written(call: ToolCall) -> str:
    return f"{quoted(call.name)} {quoted(decoded(call.arguments))}"


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def reply_schema(*, with_stance: bool) -> Json:
    text, texts = {"type": "string"}, {"type": "array", "items": {"type": "string"}}
    verdict = text | {"enum": list(VERDICTS)}
    ruling = _object(id={"type": "integer"}, quotes=texts, sums=texts, reason=text, verdict=verdict)
    vote = {"critique": text, "quotations": texts, "stance": text | {"enum": list(STANCES)}}
    numbers = {"confidence": {"type": "number"}, "proposal": {"type": ["string", "null"]}}
    return _object(rulings={"type": "array", "items": ruling}, **(vote | numbers if with_stance else {}))


class JudgeRequest:
    """With `most_passages`, sources that have more are shown as their best ones, and `pointed` comes first."""

    def __init__(
        self,
        case: Case,
        sources: Sources,
        items: Sequence[Item],
        *,
        most_passages: int | None = None,
        pointed: Sequence[Evidence] = (),
        problems: Sequence[str] = (),
    ) -> None:
        self.case, self.sources, self.items, self._problems = case, sources, items, problems
        self._kinds = list(dict.fromkeys(item.kind for item in items)) or ["claim"]
        self._excerpts: list[Passage] | None = None
        if most_passages is not None and len(sources.passages) > most_passages:
            queries = [*(f"{item.label} {item.text}" for item in items), case.question or ""]
            self._excerpts = best_passages(sources, queries, most_passages, pointed)
        seed = int(digest([case.question, case.answer, [item.text for item in items]])[:12], 16)
        self.control = self._control(seed)
        place = seed % (len(items) + 1)
        self.numbered = dict(enumerate([*items[:place], self.control, *items[place:]], 1))

    @property
    def is_whole(self) -> bool:
        """Whether the judge sees all that the assistant saw."""
        return self._excerpts is None and not self.case.unseen and len(self.case.history) <= _MOST_TURNS

    @cached_property
    def turns(self) -> list[Turn]:
        asked = [Turn(content=self.case.question)] if self.case.question else []
        return [*self.case.history[-_MOST_TURNS:], *asked]

    @cached_property
    def references(self) -> list[str]:
        given: Json = self.case.reference if "reference" in self._kinds else None
        return [given] if isinstance(given, str) else [one for one in given or () if isinstance(one, str)]

    @cached_property
    def shown_sources(self) -> list[Quotable]:
        if self._excerpts is None:
            return [Quotable.of(decoded(one.content), one.index) for one in self.sources.each]
        return [Quotable.of_passages(index, passages) for index, passages in self._by_source()]

    def messages(self, brief: str | None = None) -> list[Message]:
        """`brief` is that of a role on a panel, which also gives a stance."""
        prompts = load_toml(__file__, "prompts.toml")
        return fill_prompt(
            prompts,
            rules="\n\n".join(prompts["rules"][kind] for kind in self._kinds),
            shape="" if brief is None else prompts["panel"]["shape"],
            panel="" if brief is None else Template(prompts["panel"]["text"]).substitute(brief=brief),
            material="\n\n".join("\n".join([f"{title}:", *lines]) for title, lines in self._material() if lines),
            items="\n".join(f"{number}. {_line(item)}" for number, item in self.numbered.items()),
        )

    def _material(self) -> Iterator[tuple[str, list[str]]]:
        if self._kinds != ["reference"]:
            yield "Sources", list(self._source_lines()) or ["(none)"]
        if "call" in self._kinds:
            called = {call.name for call in self.case.tool_calls or ()}
            named = ((tool, tool.get("function", tool)) for tool in self.case.tools or ())
            yield "Tools", [quoted(tool) for tool, own in named if isinstance(own, dict) and own.get("name") in called]
        yield "Conversation", [line for turn in self.turns for line in _turn_lines(turn)]
        yield "Reference", [quoted(reference) for reference in self.references]
        if self._kinds != ["reference"] and self.case.answer:
            yield "The assistant's answer", [quoted(self.case.answer)]
        yield "Problems already found", [quoted(problem) for problem in self._problems]

    def _source_lines(self) -> Iterator[str]:
        if self._excerpts is None:
            yield from (f"S{one.index + 1}: {quoted(decoded(one.content))}" for one in self.sources.each)
        for index, passages in self._by_source():
            yield f"S{index + 1} (excerpts): {quoted([passage.reading() for passage in passages])}"

    def _by_source(self) -> Iterator[tuple[int, list[Passage]]]:
        return ((index, list(some)) for index, some in groupby(self._excerpts or (), lambda one: one.source))

    def _control(self, seed: int) -> Item:
        """A claim that is added to one of the answer's own is passed by a judge that only skims."""
        table, kind = load_toml(__file__, "prompts.toml")["control"], self._kinds[0]
        own = self.items[seed % len(self.items)] if self.items else None
        text = own.text if own and own.kind == "claim" and len(own.text) <= _CONTROL_CHARS else ""
        parts = {"name": table["names"][seed % len(table["names"])], "number": 1000 + seed % 8999, "text": text}
        return Item(kind, Template(table[kind]).substitute(parts).strip())


def _line(item: Item) -> str:
    text = item.text if item.kind == "call" else quoted(item.text)
    return f"{_TITLES[item.kind]}: {text}" + (f" (in a table, under {quoted(item.label)})" if item.label else "")


def _turn_lines(turn: Turn) -> Iterator[str]:
    who = "user" if turn.role == "user" else "assistant"
    if turn.content:
        yield f"{who}: {quoted(turn.content)}"
    yield from (f"{who} called: {_written(call)}" for call in turn.tool_calls or ())
