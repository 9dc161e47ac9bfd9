"""Opening a file or standard input, and handing it to the reader of its format."""

import io
import json
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from assay.core.errors import InputError
from assay.core.jsontext import Json
from assay.files.agent_logs import is_span_header, rows_of_runs
from assay.files.exports import decoded, is_export_column, is_export_header, once_per_document
from assay.files.json_rows import read_eval_log, read_json
from assay.files.rows import BadRow, CaseColumns, Columns, NamedColumns, Row, Rows
from assay.files.table_rows import read_delimited

STANDARD_INPUT = "-"

T = TypeVar("T")

_HEAD = 2**18
_ARCHIVE_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET_MARK = b"PAR1\x15"
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
# An object or an array of them, past any byte-order mark and the zero bytes of UTF-16.
_OPENS_JSON = re.compile(rb"[\s\0\xef\xbb\xbf\xfe\xff]*(?:\{|(?:\[\0*){1,2}[{\n\r \]])")
# What spreadsheets save tables in. With every encoding to choose from, a short table is too often misread.
_TABLE_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "mac-roman", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp874", "cp932", "gb18030", "cp949"),
]
_NO_MEMORY = "a row is too large for the memory that there is; nothing after it was read"
_ABSENT = object()


def _at(value: Json, path: str) -> Json:
    """What a dotted path leads to, through keys, indexes and JSON in a cell. A key may itself hold dots."""
    value, step = decoded(value), path.partition(".")[0]
    if isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", step) and -len(value) <= int(step) < len(value):
        value = {step: value[int(step)]}
    if not isinstance(value, dict):
        return _ABSENT
    if path in value:
        return value[path]
    key = next((str(key) for key in value if path.startswith(f"{key}.")), None)
    return _ABSENT if key is None else _at(value.get(key), path[len(key) + 1 :])


class _Nested:
    """The columns wanted, where some lie inside others: under a dotted path from `--map`, or in a tool's export."""

    def __init__(self, columns: Columns) -> None:
        mapped = columns.mapped.values() if isinstance(columns, NamedColumns) else ()
        self._columns, self._paths = columns, [column for column in mapped if "." in column]
        self._reads_exports = isinstance(columns, CaseColumns)

    def _inside(self, name: str) -> list[str]:
        return [path for path in self._paths if path.startswith(f"{name}.")]

    def knows(self, name: str) -> bool:
        return self._columns.knows(name) or bool(self._inside(name)) or (self._reads_exports and is_export_column(name))

    def require(self, names: list[str]) -> None:
        if not (self._reads_exports and (is_export_header(names) or is_span_header(names))):
            self._columns.require([*names, *(path for name in names for path in self._inside(name))])

    def expand(self, row: Row | BadRow) -> Row | BadRow:
        """The row, with a column for each path that leads somewhere in it."""
        if isinstance(row, BadRow) or not self._paths:
            return row
        found = {path: value for path in self._paths if (value := _at(row.values, path)) is not _ABSENT}
        return replace(row, values=row.values | found)


def _table_encoding(head: bytes) -> str:
    import chardet

    found = chardet.detect(head, max_bytes=_HEAD, include_encodings=_TABLE_ENCODINGS)["encoding"]
    return "utf-8" if found is None or found == "ascii" else found  # what follows the head may go beyond ASCII


def _read(file: "io.BufferedReader[io.FileIO]", name: str, columns: Columns) -> Rows:
    head, suffix = file.peek(_HEAD), Path(name).suffix.lower()
    if head.startswith(_ARCHIVE_MARKS):
        archive = file if file.seekable() else io.BytesIO(file.read())
        if suffix == ".eval":
            yield from read_eval_log(archive, name)
        else:
            from assay.files.workbook_rows import read_workbook

            yield from read_workbook(archive, name, columns)
        return
    if head.startswith(_PARQUET_MARK) or suffix == ".parquet":
        from assay.files.parquet_rows import read_parquet

        yield from read_parquet(file, name, columns)
        return
    is_json = suffix in _JSON_SUFFIXES or bool(_OPENS_JSON.match(head))
    with io.TextIOWrapper(
        file, json.detect_encoding(head) if is_json else _table_encoding(head), "surrogateescape"
    ) as text:
        yield from (read_json if is_json else read_delimited)(text, name, columns)


def name_of(path: str) -> str:
    """The place of a fault that is the whole file's."""
    return "standard input" if path == STANDARD_INPUT else path


def read_rows(path: str, columns: Columns) -> Rows:
    """Every row in order. What cannot be read, a row or the whole file, is a `BadRow` and never an exception."""
    piped, name = path == STANDARD_INPUT, name_of(path)
    nested, empty = _Nested(columns), True
    try:
        with io.BufferedReader(io.FileIO(sys.stdin.fileno() if piped else path, closefd=not piped), _HEAD) as file:
            for row in rows_of_runs(once_per_document(_read(file, name, nested))):
                empty = False
                yield nested.expand(row)
    except OSError as error:
        yield BadRow(name, f"cannot be read: {error.strerror or error}")
    except (InputError, UnicodeError) as error:
        yield BadRow(name, str(error))
    except MemoryError:
        yield BadRow(name, _NO_MEMORY)
    else:
        if empty:
            yield BadRow(name, "there are no rows to check")


def read_as(path: str, columns: Columns, convert: Callable[[Row], T]) -> Iterator[T | BadRow]:
    """What `convert` makes of each row. One for which it raises `InputError` is a `BadRow`."""
    for row in read_rows(path, columns):
        if isinstance(row, BadRow):
            yield row
            continue
        try:
            yield convert(row)
        except (InputError, MemoryError) as error:
            yield BadRow(
                row.place,
                str(error) or "the row is too large for the memory that there is",
                row.origin.region if row.origin else None,
            )
