"""Rows from a table, and cells for one. Cells stay text: `0042` and `None` are not numbers or gaps."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from typing import TextIO

from assay.core.errors import InputError
from assay.core.limits import MAX_LINE_CHARS
from assay.files.rows import BadRow, Columns, Origin, Point, Row, Rows, lines_of, require_whole

_SEPARATORS = ",;\t|"
HEADER_WITHIN = 50
_HEADER_CHARS = 2**18
_FENCE = ["```"]  # closes a table that was copied from a chat
_RULE = re.compile(r":?-{3,}:?")
# A spreadsheet that splits on semicolons or tabs also starts a cell after each of those, and after a line break.
# There a list's bullet is left alone if its line could call nothing.
_FORMULA = re.compile(
    r"""
      \A (?= \s*+ [=+\-@＝＋－＠] | [\t\r] )
    | [;\t\r\n] (?= [ "]*+ (?: [=@＝＋－＠] | [+\-] (?! \  [^(|!\r\n]{0,1000}+ (?:[\r\n]|\Z) ) ) )
    """,
    re.VERBOSE,
)

Cells = tuple[str, list[str], Origin]
"""A place in a file, and the cells and spelling of the row there."""


def _likeness(cells: list[str], columns: Columns) -> tuple[int, int]:
    """How like a header a row is. Where no row names a known column, the widest is the one to tell the user of."""
    known = sum(len(cell) <= _HEADER_CHARS and columns.knows(cell) for cell in cells)
    return known, 0 if known else sum(bool(cell.strip()) for cell in cells)


def _names(header: list[str], columns: Columns) -> list[str]:
    names: list[str] = []
    seen: set[str] = set()
    for number, cell in enumerate(header, 1):
        name = cell.strip()
        if name in seen and columns.knows(name):
            raise InputError(f"two columns are named `{name}`; rename one")
        names.append(f"{name} (column {number})" if name in seen else name or f"column {number}")
        seen.add(names[-1])
    return names


def _row(place: str, cells: list[str], origin: Origin, names: list[str], header: list[str]) -> Row | BadRow:
    if any(cells[len(names) :]):
        cause = (
            f"the row has {len(cells)} cells under a header of {len(names)}; put quotes round a cell with a separator"
        )
        return BadRow(place, cause, origin.region)
    try:
        for cell in cells:
            require_whole(cell)
    except InputError as error:
        return BadRow(place, str(error), origin.region)
    columns = zip_longest(names, header, cells[: len(names)], fillvalue="")
    return Row(place, {name: cell for name, title, cell in columns if title or cell}, origin)


def _trimmed(cells: list[str]) -> list[str]:
    return [cell.strip().lstrip("\ufeff") for cell in cells]


def _is_rule(cells: list[str]) -> bool:
    """The line under the header of a Markdown table."""
    return all(_RULE.fullmatch(cell) for cell in cells if cell) and sum(map(bool, cells)) > 1


def read_table(table: Iterator[Cells | BadRow], columns: Columns, *, is_ragged: bool = False) -> Rows:
    """The header is the row near the top that names the most known columns. What stands above it is a title.

    In a ragged table, as a sheet is, a row may be wider than the header without a separator being to blame.
    """
    filled = (row for row in table if isinstance(row, BadRow) or any(_trimmed(row[1])))
    top = list(islice(filled, HEADER_WITHIN))
    candidates = {index: row[1] for index, row in enumerate(top) if not isinstance(row, BadRow)}
    if not candidates:
        yield from (row for row in top if isinstance(row, BadRow))
        return
    start = max(candidates, key=lambda index: _likeness(candidates[index], columns))
    header = _trimmed(candidates[start])
    names = _names(header, columns)
    columns.require([name for name, title in zip(names, header, strict=True) if title])
    for row in chain(top[start + 1 :], filled):
        if isinstance(row, BadRow):
            yield row
            continue
        place, cells, origin = row[0], _trimmed(row[1]), row[2]
        if is_ragged:
            names += [f"column {number + 1}" for number in range(len(names), len(cells))]
        if cells not in (header, _FENCE) and not _is_rule(cells):  # joined files repeat a header
            yield _row(place, cells, origin, names, header)


def _split(lines: Iterable[str], separator: str, name: str) -> Iterator[Cells | BadRow]:
    written: list[str] = []
    last = 0

    def noted(line: str) -> str:
        nonlocal last
        last += 1
        if len(line) > MAX_LINE_CHARS:  # the parser would hold four bytes for each character
            require_whole(line)
        written.append(line)
        return line

    def origin() -> Origin:
        return Origin(name, Point(first), "".join(written).removesuffix("\n"), separator)

    reader = csv.reader(map(noted, lines), delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        first = last + 1
        written.clear()
        try:
            yield f"{name}, line {first}", next(reader), origin()
        except StopIteration:
            return
        except InputError as error:
            yield BadRow(f"{name}, line {last}", str(error), origin().region)
        except csv.Error as error:
            place = f"line {first}" if last == first else f"lines {first} to {last}"
            yield BadRow(f"{name}, {place}", f"not valid CSV: {error}; check the quotation marks", origin().region)


def read_delimited(text: TextIO, name: str, columns: Columns) -> Rows:
    """The separator is the one that makes the best header, so nothing in the cells can mislead it."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARS))
    lines = lines_of(text)
    top = list(islice(lines, HEADER_WITHIN))

    def best_header(separator: str) -> tuple[int, int]:
        rows = (
            row
            for row in _split((line[:_HEADER_CHARS] for line in top), separator, name)
            if not isinstance(row, BadRow)
        )
        return max((_likeness(cells, columns) for _, cells, _ in rows), default=(0, 0))

    return read_table(_split(chain(top, lines), max(_SEPARATORS, key=best_header), name), columns)


def inert(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    return _FORMULA.sub(r"\g<0>'", text)
