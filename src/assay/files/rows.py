"""What every reader of a file gives: rows with their places, the rows that it could not read, and their columns."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Protocol, TextIO

from assay.core.data import load_toml
from assay.core.errors import InputError
from assay.core.jsontext import Json, load_at, loads
from assay.core.limits import MAX_LINE_CHARS
from assay.core.verdict import Span

_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"', re.DOTALL)
_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.", re.DOTALL)
_BETWEEN = re.compile(r"[\s,:]*")

_WRITTEN_BY_THE_MODEL = ("answer", "steps", "tool_calls", "messages")
_LONGEST_NAME = 200
_SHAPES_KEPT = 32


class Point(NamedTuple):
    """Both count from 1, and columns are code points."""

    line: int = 1
    column: int = 1

    def after(self, text: str) -> "Point":
        breaks = text.count("\n")
        return Point(self.line + breaks, len(text) - text.rfind("\n") if breaks else self.column + len(text))


START = Point()


@dataclass(frozen=True, slots=True)
class FileRegion:
    file: str
    start: Point = START
    end: Point = START
    """One past the last character."""


@dataclass(frozen=True, slots=True)
class Origin:
    """A row as its file spells it. A file that is not text has no spelling, and its rows count as its lines."""

    file: str
    start: Point = START
    written: str = ""
    separator: str | None = None
    """Of a table's cells. With none, the row is JSON."""

    @property
    def region(self) -> FileRegion:
        return FileRegion(self.file, self.start, self.start.after(self.written))

    def region_of(self, text: str | None, span: Span | None = None) -> FileRegion:
        """Of a span of one of the row's texts; or of the whole row, if no one field spells that text."""
        found = text and (self._in_cell if self.separator else self._in_string)(text, span or (0, len(text)))
        if not found:
            return self.region
        start = self.start.after(self.written[: found[0]])
        return FileRegion(self.file, start, start.after(self.written[found[0] : found[1]]))

    def _in_string(self, text: str, span: Span) -> Span | None:
        """The last that holds the text: in a log, the answer comes after whatever it repeats."""
        for string in reversed([found for found in _STRING.finditer(self.written) if len(found[0]) > len(text)]):
            if loads(string[0]) == text:
                start, end = (string.start() + _past_escapes(string[0], edge + 1) for edge in span)
                return start, end
        return None

    def _in_cell(self, text: str, span: Span) -> Span | None:
        gap = re.escape(self.separator or "")
        for cell in reversed([*re.finditer(rf' *"((?:[^"]|"")*+)"|([^{gap}]+)', self.written)]):
            inside = 1 if cell[1] is not None else 2
            spelled = cell[inside].strip()
            if spelled == (text.replace('"', '""') if inside == 1 else text):
                first = cell.start(inside) + cell[inside].index(spelled)
                start, end = (first + edge + text.count('"', 0, edge) * (inside == 1) for edge in span)
                return start, end
        return None

    def within(self, keys: Sequence[str]) -> "Origin":
        """The JSON value that the keys lead to, or the last that they reach. A call's `function` is looked through."""
        if not keys or self.separator or not self.written.startswith(("{", "[")):
            return self
        members = {str(index) if key is None else key: value for index, (key, value) in enumerate(self.members())}
        if keys[0] in members:
            return members[keys[0]].within(keys[1:])
        return members["function"].within(keys) if "function" in members else self

    def members(self) -> Iterator[tuple[str | None, "Origin"]]:
        """Each value of a JSON object with its key, or of an array with none."""
        text, at, point, seen = self.written, 1, self.start, 0
        while (at := _skipped(text, at)) < len(text) - 1:
            key = None
            if text[0] == "{":
                key, at = load_at(text, at)
                at = _skipped(text, at)
            _, end = load_at(text, at)
            point, seen = point.after(text[seen:at]), at
            yield key, Origin(self.file, point, text[at:end])
            at = end


def _skipped(text: str, at: int) -> int:
    gap = _BETWEEN.match(text, at)
    return gap.end() if gap else at


def _past_escapes(string: str, offset: int) -> int:
    """Where in a JSON string's spelling the character at `offset` of its value is."""
    for escape in _ESCAPE.finditer(string):
        if escape.start() >= offset:
            break
        offset += len(escape[0]) - 1
    return offset


TOO_LONG = f"the row is past the limit of {MAX_LINE_CHARS >> 20} MB"
_SKIPPED_AT_ONCE = 2**16
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Row:
    place: str
    values: dict[str, Json]
    origin: Origin | None = dataclasses.field(default=None, compare=False, repr=False)
    opens_array: bool = dataclasses.field(default=False, compare=False, repr=False)
    """Whether it is the first item of a JSON array. A file may hold several."""


@dataclass(frozen=True)
class BadRow:
    place: str
    cause: str
    region: FileRegion | None = dataclasses.field(default=None, compare=False, repr=False)
    """None where the fault is the whole file's."""

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


Rows = Iterator[Row | BadRow]


class Columns(Protocol):
    """What a reader must know of the columns wanted, to find a header under a title or records in a wrapper."""

    def knows(self, name: str) -> bool: ...

    def require(self, names: list[str]) -> None:
        """Raise `InputError` if no row can be made of these columns."""


def lines_of(text: TextIO) -> Iterator[str]:
    """Each line, holding no more than the limit in memory. A longer one is cut there, for `require_whole` to find."""
    while line := text.readline(MAX_LINE_CHARS + 1):
        rest = line
        while len(line) > MAX_LINE_CHARS and rest and not rest.endswith("\n"):
            rest = text.readline(_SKIPPED_AT_ONCE)
        yield line


def require_whole(text: str) -> None:
    if len(text) > MAX_LINE_CHARS:
        raise InputError(TOO_LONG)
    if not text.isascii() and _UNDECODED.search(text):
        raise InputError("the row has bytes that are not UTF-8; save the file as UTF-8")


def fold(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:_LONGEST_NAME]).casefold()


def columns_found(names: Iterable[str]) -> str:
    return f"The columns found are: {', '.join(name[:_LONGEST_NAME] for name in names) or 'none'}"


class NamedColumns:
    """The usual names of each field of a `thing`, with the user's own (`--map FIELD=COLUMN`) in their place.

    With `fall_back`, a usual name still serves in a file that lacks the user's.
    """

    def __init__(
        self, thing: str, usual: Mapping[str, list[str]], mapped: Mapping[str, str], *, fall_back: bool = False
    ) -> None:
        self._mapped = {field.strip().lower(): column.strip() for field, column in mapped.items()}
        if unknown := [field for field in self._mapped if field not in usual]:
            raise InputError(f"a {thing} has no field `{unknown[0]}`. Its fields are: {', '.join(usual)}")
        taken = set(map(fold, self._mapped.values()))
        self._spellings = {field: [fold(n) for n in names if fold(n) not in taken] for field, names in usual.items()}
        for field, column in self._mapped.items():
            self._spellings[field] = [fold(column), *(self._spellings[field] if fall_back else ())]
        self._known = {spelling for spellings in self._spellings.values() for spelling in spellings}
        self._matched = lru_cache(_SHAPES_KEPT)(self._match)  # most files repeat one set of columns on every row

    @property
    def mapped(self) -> Mapping[str, str]:
        return self._mapped

    def knows(self, name: str) -> bool:
        return fold(name) in self._known

    def match(self, names: Iterable[str]) -> dict[str, list[str]]:
        """For each field, the columns that may hold it, best first."""
        return self._matched(tuple(names))

    def _match(self, names: tuple[str, ...]) -> dict[str, list[str]]:
        by_spelling: dict[str, list[str]] = {}
        for name in names:
            by_spelling.setdefault(fold(name), []).append(name)
        matches = {
            field: [name for spelling in spellings for name in by_spelling.get(spelling, ())]
            for field, spellings in self._spellings.items()
        }
        matches |= {field: [column] for field, column in self._mapped.items() if column in matches[field]}
        return {field: found for field, found in matches.items() if found}


def case_columns() -> Mapping[str, list[str]]:
    """The usual names of each field of a case."""
    return load_toml(__file__, "case_columns.toml")


class CaseColumns(NamedColumns):
    def __init__(self, mapped: Mapping[str, str] | None = None) -> None:
        super().__init__("case", case_columns(), mapped or {})

    def require(self, names: list[str]) -> None:
        matches, found = self.match(names), columns_found(names)
        for field, column in self._mapped.items():
            if field not in matches:
                raise InputError(f"there is no column `{column}` to read the {field} from. {found}")
        if not any(field in matches for field in _WRITTEN_BY_THE_MODEL):
            raise InputError(f"there is no answer column. {found}. Name it with --map answer=COLUMN")
        # Many data sets keep the right answer under `answer`, and the model's under another name.
        first, *others = matches.get("answer", [""])
        if others and not ("reference" in matches and fold(first) == "answer" != fold(others[0])):
            raise InputError(
                f"both `{first}` and `{others[0]}` could be the model's answer. Say which with --map answer=COLUMN,"
                " and with --map reference=COLUMN if the other is the right answer"
            )
