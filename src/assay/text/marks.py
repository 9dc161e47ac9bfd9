"""Citation marks: `[1]`, `[E1]`, `[1, 3]`, `[1-3]`, `[^1]`, `[Source 2]`, `(passage 2)`, and the ids of sources."""

import re
import tomllib
from collections.abc import Collection, Iterable
from importlib.resources import files
from typing import NamedTuple

from assay.core.verdict import Span

_WORDS = tomllib.loads(files(__package__).joinpath("marks.toml").read_text(encoding="utf-8"))
_LOOK_BACK = 60
_LONGEST_RANGE = 50

_CODE = re.compile(
    r"^[ \t]*(?P<fence>```|~~~)(?![^\n]*```)(?s:.*?)(?:^[ \t]*(?P=fence)|\Z)"
    r"|(?<!`)(?P<ticks>`{1,3})[^`\n]+(?P=ticks)"
    r"|\$\$[^$]+\$\$|\$(?=[^\s\d$])[^$\n]*[^\s$]\$|\\\((?:[^\\\n]|\\[^()\n])*\\\)",
    re.MULTILINE,
)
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


def blank_code(text: str) -> str:
    """The text with underscores for its Markdown code and its LaTeX, so that spans hold."""
    return blank(text, (match.span() for match in _CODE.finditer(text)), fill="_")


def blank(text: str, spans: Iterable[Span], fill: str = " ") -> str:
    """The text with `fill` over the spans, which are in order and do not overlap."""
    parts, done = [], 0
    for start, end in spans:
        parts += [text[done:start], fill * (end - start)]
        done = end
    return "".join([*parts, text[done:]])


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
