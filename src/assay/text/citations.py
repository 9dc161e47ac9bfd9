"""Citation markers, such as `[1]`, `[1-3]`, `[^1]`, `(passage 2)` or a source's id, and what they can point at."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from assay.core.jsontext import Json, decoded
from assay.core.verdict import Span
from assay.text.lexicon import load_table
from assay.text.markup import blank, blank_code

_WORDS = load_table("marks.toml")
_LOOK_BACK = 60
_LONGEST_RANGE = 50

_BRACKETS = re.compile(
    r"\[\[(?P<double>[^\[\]\n]{1,200})\]\](?!\()|\[(?P<square>[^\[\]\n]{1,200})\](?!\((?:\w+:/|[/#.]|\S{1,200}\.\w))"
    r"|【(?:\d+:)?(?P<lens>[^【】†\n]{1,200})(?:†[^【】\n]{0,200})?】|\((?P<round>[^()\[\]\n]{1,200})\)"
)
_NOUN = re.compile(rf"(?:see\s+)?(?:{'|'.join(_WORDS['nouns'])})s?(?![a-z])(?:[ _]id)?[\s.:#_-]*", re.IGNORECASE)
_PLACE = re.compile(rf"[,:]\s*(?:§|(?:{'|'.join(_WORDS['places'])})\b\.?)\s*\d[\d\s.,–-]*$", re.IGNORECASE)
_SEPARATOR = re.compile(r",\s*and\s|[,;&]|\sand\s")
_LETTER = rf"[{_WORDS['letters']}]?"
_NUMBERS = re.compile(rf"\^?{_LETTER}([0-9]{{1,3}})(?:\s?[-–]\s?{_LETTER}([0-9]{{1,3}}))?")
_IDENTIFIER = re.compile(r"(?:(?<![\w'’])[A-Za-z]|\w_\w+|[a-z]{2}\.[a-z]{2,}|\b[a-z]+[A-Z][a-z]+|\w\(\)|\\\w*)\Z")
_CLAUSE_END = re.compile(r"(?:\[\d{1,3}\]){0,20}[ \t]*(?:[.,;:!?](?!\w)|[)|*\n]|\Z)")


class Mark(NamedTuple):
    """One pair of brackets."""

    span: Span
    labels: tuple[str, ...]
    """A source's id as written, or its number in plain digits. A range is spelled out."""


def find_marks(text: str, ids: Collection[str] = ()) -> list[Mark]:
    """The marks in order. `ids` are the sources' own names; a name of the same shape as one of them is a mark too."""
    prose = blank_code(text)
    shapes = {_shape(name) for name in ids if not name.isdigit()}
    marks: list[Mark] = []
    value_end = -9
    for match in _BRACKETS.finditer(prose):
        inside = match[match.lastgroup or 0].strip()
        labels = _labels(inside, shapes)
        named = bool(_NOUN.match(inside))
        if match["round"] and not named and not (labels and all(_shape(label) in shapes for label in labels)):
            continue
        bare = match.lastgroup in ("square", "double") and inside[:1].isdigit()
        chained = bool(marks) and marks[-1].span[1] == match.start()
        follows_value = match.start() - value_end <= 2 and prose[value_end : match.start()] in ("", ",", ", ")
        if not labels or (bare and not chained and (follows_value or _is_value(match, labels))):
            value_end = match.end() if bare else value_end
        else:
            marks.append(Mark(match.span(), labels))
    return marks


def blank_marks(text: str, ids: Collection[str] = ()) -> str:
    """The text with spaces for its marks, so that spans hold."""
    return blank(text, (mark.span for mark in find_marks(text, ids)))


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name.casefold())


def _labels(inside: str, shapes: Collection[str]) -> tuple[str, ...]:
    """What the brackets point at, or nothing if any part of them is not a pointer."""
    if whole := _item_labels(inside, shapes):  # an id may hold a separator
        return whole
    items = [_item_labels(item.strip(), shapes) for item in _SEPARATOR.split(_PLACE.sub("", inside))]
    return tuple(label for item in items for label in item) if all(items) else ()


def _item_labels(item: str, shapes: Collection[str]) -> tuple[str, ...]:
    rest = item[noun.end() :] if (noun := _NOUN.match(item)) else item
    for name in (item, rest, item.removeprefix("^")):
        if _shape(name) in shapes:
            return (name,)
    if not (numbers := _NUMBERS.fullmatch(rest)):
        return ()
    first, last = int(numbers[1]), int(numbers[2] or numbers[1])
    return tuple(map(str, range(first, last + 1))) if last - first <= _LONGEST_RANGE else ()


def _is_value(match: re.Match[str], labels: tuple[str, ...]) -> bool:
    """Whether plain numbers in brackets are a subscript, a list or an interval."""
    text, (start, end) = match.string, match.span()
    before = text[max(0, start - _LOOK_BACK) : start]
    word = before.split()[-1] if before.strip() and "\n" not in before[len(before.rstrip()) :] else ""
    if len(labels) > 1 and ("0" in labels or len(set(labels)) < len(labels) or match["double"]):
        return True
    if word.endswith(("=", "∈", "×", "[", "→", "->")) or word.lower() in _WORDS["before_value"]:
        return True
    if word and before.endswith(word):
        if _IDENTIFIER.search(word):
            return True
        # "days[1]." closes a clause, as a mark does; "items[1] is" does not.
        return word[-1].isalpha() and word[-1].isascii() and (labels == ("0",) or not _CLAUSE_END.match(text, end))
    return len(labels) > 1 and word.lower() in _WORDS["before_values"]


_ID_KEYS = ("id", "_id", "doc_id", "source_id", "chunk_id", "ref", "source", "filename", "file", "url", "title", "name")
_LIST_KEYS = ("results", "documents", "docs", "sources", "passages", "chunks", "hits", "matches")
_LONGEST_ID = 200
_LABEL = re.compile(
    r"^[ \t#*-]{0,8}(?:\[(?P<bracket>[^\[\]\n]{1,80})\](?!\()|(?P<colon>[A-Za-z]{1,9} ?\d{1,3})\**:)"
    r"|<\w{1,20} (?:id|index)=[\"']?(?P<tag>[\w.-]{1,80})",
    re.MULTILINE,
)
_MAY_LABEL = re.compile(r"\[|<|:(?<=[\d*]:)")


@dataclass(frozen=True, eq=False)
class CitationTarget:
    """A source, or the part of one that begins at `start` in its text or lies under `path` in its JSON."""

    source: int
    content: Json
    ids: tuple[str, ...] = ()
    start: int = 0
    path: str = ""
    number: int | None = None
    """Its place, from 1, where marks may count it."""


def citation_targets(sources: Sequence[Json], open_sources: Collection[int] = ()) -> list[CitationTarget]:
    """For use outside a check. A check takes `context.sources.targets`."""
    parts = [targets_in(index, source, is_open=index in open_sources) for index, source in enumerate(sources)]
    return numbered(parts, open_sources)


def numbered(sources: Sequence[Sequence[CitationTarget]], open_sources: Collection[int]) -> list[CitationTarget]:
    """Marks count the closed sources, or the results in a lone one. A system prompt has no number."""
    closed = len(sources) - len(set(open_sources))
    found: list[CitationTarget] = []
    number = 0
    for index, source in enumerate(sources):
        is_open = index in open_sources
        for position, part in enumerate(source):
            number += not is_open and (position == 0 or closed == 1)
            found.append(part if is_open else replace(part, number=number))
    return found


def ids_of(found: Sequence[CitationTarget]) -> set[str]:
    return {name for target in found for name in target.ids}


class Catalogue:
    """What the labels of one text point at. Its numbers are ids if all of them can be, and otherwise places first."""

    def __init__(self, found: Sequence[CitationTarget], marks: Sequence[Mark]) -> None:
        named: dict[str, list[CitationTarget]] = defaultdict(list)
        by_number: dict[str, list[CitationTarget]] = defaultdict(list)
        for target in found:
            by_number[str(target.number or "")].append(target)
            for name in dict.fromkeys(map(str.casefold, target.ids)):
                named[name].append(target)
        self._by_id = all(label in named for mark in marks for label in mark.labels if label.isdigit())
        self._targets = by_number | named if self._by_id else named | by_number
        self.cited = frozenset(self.find(*(label for mark in marks for label in mark.labels)))

    def find(self, *labels: str) -> list[CitationTarget]:
        return list(dict.fromkeys(one for label in labels for one in self._targets.get(label.casefold(), ())))

    def label(self, target: CitationTarget) -> str | None:
        """A label that points at the target, of the sort that the text uses."""
        number = [str(target.number)] if target.number else []
        choices = [*target.ids, *number] if self._by_id else [*number, *target.ids]
        return next((label for label in choices if target in self.find(label)), None)


def targets_in(index: int, source: Json, *, is_open: bool) -> list[CitationTarget]:
    if isinstance(source := decoded(source), str):
        return list(_labelled_parts(index, source, is_open=is_open)) or [CitationTarget(index, source)]
    items, path = source, ""
    if isinstance(source, dict):
        key = next((key for key in _LIST_KEYS if isinstance(source.get(key), list)), None)
        items, path = source[key] if key and not _ids(source) else [], f"/{key}"
    parts = [CitationTarget(index, item, _ids(item), path=f"{path}/{place}") for place, item in enumerate(items)]
    return parts or [CitationTarget(index, source, _ids(source))]


def _ids(record: Json) -> tuple[str, ...]:
    if not isinstance(record, dict):
        return ()
    holders = [record, record["metadata"]] if isinstance(record.get("metadata"), dict) else [record]
    names = (holder.get(key) for key in _ID_KEYS for holder in holders)
    texts = (str(name).strip() for name in names if isinstance(name, str | int) and not isinstance(name, bool))
    return tuple(text for text in texts if 0 < len(text) <= _LONGEST_ID)


def _labelled_parts(index: int, text: str, *, is_open: bool) -> Iterator[CitationTarget]:
    """The parts of a text that lists its passages: "[1] ...", "Source 2: ...", `<doc id="3">`."""
    found = _LABEL.finditer(text) if _MAY_LABEL.search(text) else ()
    labels = [(match.start(), name) for match in found if (name := _label(match))]
    # Labels that begin late in a source are its own list of references.
    if not labels or not (is_open or labels[0][0] * 2 < len(text)):
        return
    starts = [0 if len(labels) == 1 else start for start, _ in labels]
    for (_, name), start, end in zip(labels, starts, [*starts[1:], len(text)], strict=True):
        yield CitationTarget(index, text[start:end], (name,), start)
    if text[: starts[0]].strip():
        yield CitationTarget(index, text[: starts[0]])


def _label(match: re.Match[str]) -> str | None:
    written = match[match.lastgroup or 0]
    if marks := find_marks(f"[{written}]"):
        return marks[0].labels[0]
    is_id = match["tag"] or (match["bracket"] and re.fullmatch(r"[A-Za-z][\w./-]*[\d._-][\w./-]*", written))
    return written if is_id else None
