"""Rows from an XLSX workbook, a row at a time, so that a stray cell far down a sheet costs no memory."""

import re
import warnings
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from itertools import chain, islice
from typing import IO, Any, BinaryIO
from xml.parsers import expat

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries

from assay.core.errors import InputError, InputWarning
from assay.files.rows import BadRow, Columns, Origin, Point, Rows
from assay.files.table_rows import HEADER_WITHIN, Cells, read_table

_MAX_ROWS = 2**20
_MAX_UNPACKED_BYTES = 2**29
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')  # the parts of a number format that are only shown
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f])_")  # how a workbook spells a control character

Merges = dict[int, list[tuple[int, int]]]
"""By the first row of each merged range: its first column, from 0, and its last row."""


def _number_text(number: float, form: str) -> str:
    """A spreadsheet keeps 15 digits, and has no integers. A percentage and leading zeros are part of the value."""
    form = _LITERAL.sub("", form).partition(";")[0]
    if "%" in form:
        return f"{number * 100:.15g}%"
    if number != int(number) or abs(number) >= 2**53:
        return f"{number:.15g}"
    return str(int(number)).zfill(0 if form.strip("0") else len(form))


def _cell_text(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, bool):
        return "" if value is None else str(value).lower()
    if isinstance(value, int | float):
        return _number_text(value, cell.number_format)
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if isinstance(value, datetime | time) and not value.second and not value.microsecond:
        return str(value)[: -len(":00")]
    if isinstance(value, timedelta) and value >= timedelta():  # a duration's hours run past 24
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + f":{seconds:02}" * bool(seconds)
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), str(value)).replace("\r\n", "\n")


def _merges(sheet_xml: IO[bytes]) -> Merges:
    """They stand after the rows, and openpyxl reads them only if it holds the whole sheet."""
    merges: Merges = {}

    def note(tag: str, attributes: dict[str, str]) -> None:
        if tag.endswith("mergeCell"):
            column, top, _, bottom = range_boundaries(attributes["ref"])
            merges.setdefault(top or 1, []).append(((column or 1) - 1, bottom or _MAX_ROWS))

    parser = expat.ParserCreate()
    parser.StartElementHandler = note
    with sheet_xml:
        parser.ParseFile(sheet_xml)
    return merges


def _cells(sheet: Any, merges: Merges, name: str) -> Iterator[Cells]:
    """A merged cell serves each of its rows that has anything else in it."""
    merged: dict[int, tuple[int, str]] = {}
    sheet.reset_dimensions()  # the size that a sheet states may be wrong
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > _MAX_ROWS:
            raise InputError(f"it has a row past the {_MAX_ROWS:,} that a sheet can hold")
        texts = {column: _cell_text(cell) for column, cell in enumerate(row) if cell.value is not None}
        for column, last in merges.get(number, ()):
            merged[column] = last, texts.get(column, "")
        if any(text.strip() for text in texts.values()):
            texts |= {column: text for column, (last, text) in merged.items() if number <= last}
            cells = [texts.get(column, "") for column in range(max(texts) + 1)]
            yield f"{name}, sheet {sheet.title}, row {number}", cells, Origin(name, Point(number))


def _sheet_rows(place: str, top: list[Cells], rest: Iterator[Cells], columns: Columns) -> Rows:
    try:
        yield from read_table(chain(top, rest), columns, is_ragged=True)
    except InputError as error:
        yield BadRow(place, str(error))


def _book_rows(file: BinaryIO, name: str, columns: Columns) -> Rows:
    reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
    if sum(part.file_size for part in reader.archive.infolist()) > _MAX_UNPACKED_BYTES:
        raise InputError(f"the workbook is past the limit of {_MAX_UNPACKED_BYTES >> 20} MB unpacked; save it as CSV")
    warnings.filterwarnings("ignore", module="openpyxl")  # of styles and drawings that it would not write back
    reader.read()
    parts = {sheet.name: part.target for sheet, part in reader.parser.find_sheets()}
    is_read, others = False, []
    for sheet in (sheet for sheet in reader.wb.worksheets if sheet.sheet_state == "visible"):
        rest = _cells(sheet, _merges(reader.archive.open(parts[sheet.title])), name)
        top, place = list(islice(rest, HEADER_WITHIN)), f"{name}, sheet {sheet.title}"
        if any(columns.knows(cell) for _, cells, _ in top for cell in cells if cell):
            is_read = True
            yield from _sheet_rows(place, top, rest, columns)
        else:
            others.append((place, top, rest))
    for place, top, rest in others:
        if not is_read:
            yield from _sheet_rows(place, top, rest, columns)
        elif sum(len(cells) > 1 for _, cells, _ in top) > 1:
            message = f"{place} was not read, since it names no known column. Rename its headers, or hide it"
            warnings.warn(message, InputWarning, stacklevel=2)


def read_workbook(file: BinaryIO, name: str, columns: Columns) -> Rows:
    """Every visible sheet that names a known column. Another sheet that holds a table is named in a warning."""
    try:
        yield from _book_rows(file, name, columns)
    except (InputError, InputWarning, MemoryError):
        raise
    except Exception as error:  # a damaged workbook fails in zipfile, the XML parser or openpyxl, with no common base
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"not a workbook that can be read: {cause}. Save it as XLSX or CSV") from error
