"""Opening a file or standard input, and handing it to the reader of its format."""

import io
import json
import sys
from pathlib import Path

from assay.core.errors import InputError
from assay.files.json_rows import read_json
from assay.files.rows import BadRow, Columns, Rows
from assay.files.table_rows import read_delimited, read_workbook

STANDARD_INPUT = "-"

_HEAD = 2**18
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TABLE_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def _table_encoding(head: bytes) -> str:
    from charset_normalizer import from_bytes

    end = len(head)
    while len(head) >= _HEAD and end and not head[end - 4 : end].isascii():  # do not cut a character in two
        end -= 4
    best = from_bytes(head[:end], cp_isolation=_TABLE_ENCODINGS, preemptive_behaviour=False).best()
    if best is None:
        raise InputError("not text in an encoding that Assay reads; save it as UTF-8 CSV, JSON Lines or XLSX")
    return "utf_8_sig" if best.encoding == "utf_8" else best.encoding


def _read(file: io.BufferedReader, name: str, columns: Columns) -> Rows:
    head, suffix = file.peek(_HEAD), Path(name).suffix.lower()
    if head.startswith(_WORKBOOK_MARKS):
        yield from read_workbook(io.BytesIO(file.read()), name, columns)
        return
    unicode = json.detect_encoding(head)
    opens_json = head.decode(unicode, "ignore").lstrip().startswith(("{", "[{", "[\n", "[\r", "[ ", "[]"))
    is_json = opens_json or suffix in _JSON_SUFFIXES
    with io.TextIOWrapper(file, unicode if is_json else _table_encoding(head), "surrogateescape") as text:
        yield from (read_json if is_json else read_delimited)(text, name, columns)


def read_rows(path: str, columns: Columns) -> Rows:
    """Every row in order. What cannot be read, a row or the whole file, is a `BadRow` and never an exception."""
    piped = path == STANDARD_INPUT
    name = "standard input" if piped else path
    empty = True
    try:
        with io.BufferedReader(io.FileIO(sys.stdin.fileno() if piped else path, closefd=not piped), _HEAD) as file:
            for row in _read(file, name, columns):
                empty = False
                yield row
    except OSError as error:
        yield BadRow(name, f"cannot be read: {error.strerror or error}")
    except (InputError, UnicodeError) as error:
        yield BadRow(name, str(error))
    else:
        if empty:
            yield BadRow(name, "there are no rows to check")
