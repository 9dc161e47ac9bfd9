"""A text cut into pieces at the edges of its marks, which may overlap."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from assay.core.errors import shortened
from assay.core.jsontext import Json, dumps
from assay.core.verdict import Span
from assay.guard.explaining import parsed

_WORST_FIRST = ("bad", "warn", "info", "good")
_LONGEST_MARK = 1_200
_DEEPEST = 12


@dataclass(frozen=True)
class Highlight:
    span: Span
    tone: str
    number: int | None = None
    """That of the finding which explains it."""


@dataclass(frozen=True)
class Piece:
    text: str
    tone: str | None = None
    """That of the worst mark over it."""
    ending: Sequence[Highlight] = ()
    """The numbered marks that end where it does."""
    is_gap: bool = False
    """It stands for text that is left out."""


def pieces(text: str, marks: Sequence[Highlight]) -> list[Piece]:
    """Joined, they give the text back."""
    opening: defaultdict[int, list[Highlight]] = defaultdict(list)
    closing: defaultdict[int, list[Highlight]] = defaultdict(list)
    for mark in marks:
        start, end = max(0, mark.span[0]), min(len(text), mark.span[1])
        if start < end:
            opening[start].append(mark)
            closing[end].append(mark)
    over: Counter[str] = Counter()
    cut = []
    for start, end in pairwise(sorted({0, len(text), *opening, *closing})):
        over.subtract(mark.tone for mark in closing[start])
        over.update(mark.tone for mark in opening[start])
        tone = next((tone for tone in _WORST_FIRST if over[tone]), None)
        cut.append(Piece(text[start:end], tone, [mark for mark in closing[end] if mark.number]))
    return cut


def excerpt(text: str, marks: Sequence[Highlight], *, around: int) -> list[Piece]:
    """The marks, each with at most `around` characters on either side."""
    cut = pieces(text, marks)
    kept: list[Piece] = []
    for index, piece in enumerate(cut):
        if piece.tone:
            kept.append(replace(piece, text=shortened(piece.text, max(around, _LONGEST_MARK))))
        else:
            head, tail = index > 0 or len(cut) == 1, index < len(cut) - 1
            kept += _ends(piece.text, around * head, around * tail)
    return kept


def _ends(text: str, head: int, tail: int) -> list[Piece]:
    if len(text) <= head + tail:
        return [Piece(text)]
    before, after = text[:head].rsplit(" ", 1)[0], text[len(text) - tail :].split(" ", 1)[-1]
    return [Piece(before), Piece("…", is_gap=True), Piece(after)]


def laid_out(value: Json) -> tuple[str, dict[str, Span]]:
    """JSON as indented text, and where the value of each pointer is in it."""
    parts: list[str] = []
    spans: dict[str, Span] = {}
    starts: dict[str, int] = {}
    length = 0
    for pointer, part in _parts(parsed(value), "", 0):
        if pointer is not None:
            spans[pointer] = (starts.setdefault(pointer, length), length + len(part))
        parts.append(part)
        length += len(part)
    return "".join(parts), spans


def _parts(value: Json, pointer: str, depth: int) -> Iterator[tuple[str | None, str]]:
    if not (isinstance(value, dict | list) and value and depth < _DEEPEST):
        yield pointer, value if isinstance(value, str) and not depth else _flat(value)
        return
    is_record = isinstance(value, dict)
    yield pointer, "{" if is_record else "["
    for index, (key, item) in enumerate(value.items() if isinstance(value, dict) else enumerate(value)):
        yield None, f"{',' * bool(index)}\n{'  ' * (depth + 1)}{f'{dumps(key)}: ' if is_record else ''}"
        yield from _parts(item, f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}", depth + 1)
    yield pointer, f"\n{'  ' * depth}{'}' if is_record else ']'}"


def _flat(value: Json) -> str:
    try:
        return dumps(value)
    except ValueError:  # a model may write NaN
        return repr(value)


def nearest(spans: dict[str, Span], pointer: str) -> Span:
    """Where a pointer leads; for a field that is missing, where it is missing from."""
    while pointer not in spans:
        pointer = pointer.rpartition("/")[0]
    return spans[pointer]
