"""Rows from JSON Lines, a JSON document, or the archive of JSON samples that is Inspect's `.eval` log."""

import json
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import BinaryIO, TextIO

from assay.core.errors import InputError
from assay.core.jsontext import Json, load_at, loads
from assay.core.limits import MAX_LINE_CHARS
from assay.files.exports import is_promptfoo
from assay.files.rows import TOO_LONG, BadRow, Columns, Origin, Point, Row, Rows, lines_of, require_whole

_BETWEEN_VALUES = re.compile(r"[\s,\[\]\ufeff]*")
# An array, or an object that is laid out over several lines.
_OPENS_DOCUMENT = re.compile(r"\s*((\[\s*)+($|\{|\])|\{\s*$|\{.*[\[{]\s*$)")
_BLOCK = 2**20


def _cause(error: ValueError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
    return str(error)


def _is_records(value: Json) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _is_enough(key: str, columns: Columns) -> bool:
    try:
        columns.require([key])
    except InputError:
        return False
    return True


def _unwrapped(value: dict[str, Json], columns: Columns, whole_file: bool) -> tuple[str, list[dict[str, Json]]] | None:
    """The records of an object that holds many: under one key, or as a list or data frame for each column.

    They come with the key whose items give their places in the file.
    """
    known = [key for key in value if columns.knows(key)]
    if not known:
        lists = [(key, item) for key, item in value.items() if _is_records(item) and any(map(columns.knows, item[0]))]
        return lists[0] if len(lists) == 1 else None
    if len(known) < 2 or not whole_file:  # on a line of its own, it is a row whose answer is a list
        return None
    series = {
        key: list(item.values()) if isinstance(item, dict) and all(map(str.isdigit, item)) else item
        for key, item in value.items()
    }
    if not all(isinstance(item, list) and not _is_records(item) for item in series.values()):
        return None
    if len({len(item) for item in series.values()}) > 1 or "steps" in series:
        return None
    records = [dict(zip(series, cells, strict=True)) for cells in zip(*series.values(), strict=True)]
    return next((key for key in known if _is_enough(key, columns)), known[0]), records


def _tool_results(value: dict[str, Json]) -> tuple[list[str], Json] | None:
    """The keys that lead to the records of promptfoo's output or of Inspect's JSON log, and those records."""
    if "eval" in value and _is_records(value.get("samples")):
        return ["samples"], value["samples"]
    records: Json = value["results"].get("results") if isinstance(value.get("results"), dict) else None
    return (["results", "results"], records) if _is_records(records) and is_promptfoo(records[0]) else None


def _records(place: str, records: list[dict[str, Json]], items: Iterable[tuple[str | None, Origin]]) -> Rows:
    for number, (record, (_, item)) in enumerate(zip(records, items, strict=False), 1):
        yield Row(f"{place}, record {number}", record, item)


def _rows_of(value: Json, origin: Origin, columns: Columns, *, opens_array: bool = False) -> Rows:
    name, line = origin.file, origin.start.line
    place = f"{name}, line {line}"
    if not isinstance(value, dict):
        yield BadRow(place, "a row must be a JSON object, with a key for each column", origin.region)
    elif results := _tool_results(value):
        keys, records = results
        yield from _records(place, records, origin.within(keys).members())
    elif (many := _unwrapped(value, columns, line == 1 and name.lower().endswith(".json"))) is None:
        yield Row(place, value, origin, opens_array)
    else:
        key, records = many
        yield from _records(place, records, dict(origin.members())[key].members())


def _read_lines(lines: Iterable[tuple[int, str]], name: str, columns: Columns) -> Rows:
    for number, line in lines:
        if text := line.strip().lstrip("\ufeff").removesuffix(","):
            origin = Origin(name, Point(number, line.index(text[0]) + 1), text)
            try:
                require_whole(line)
                value = loads(text)
            except ValueError as error:
                yield BadRow(f"{name}, line {number}", _cause(error), origin.region)
            else:
                yield from _rows_of(value, origin, columns)


def _values(text: str, more: TextIO, point: Point) -> Iterator[tuple[Json, Point, str, bool]]:
    """Each value of an array, or of objects in a row, one at a time: with its spelling, and if it opens an array."""
    at, depth, opens = 0, 0, False
    while True:
        gap = _BETWEEN_VALUES.match(text, at)
        assert gap is not None
        point, at = point.after(gap[0]), gap.end()
        depth += gap[0].count("[") - gap[0].count("]")
        opens |= "[" in gap[0]
        try:
            value, end = load_at(text, at)
            require_whole(text[at:end])
        except json.JSONDecodeError as error:
            held = len(text) - at
            if held > MAX_LINE_CHARS and (error.msg.startswith("Unterminated") or len(text) - error.pos < _BLOCK):
                raise InputError(f"line {point.line}: {TOO_LONG}; nothing after that was read") from None
            if held <= MAX_LINE_CHARS and (block := more.read(min(max(_BLOCK, 3 * held), MAX_LINE_CHARS + 1 - held))):
                text, at = text[at:] + block, 0
                continue
            if at == len(text) and not depth:
                return
            line = point.line + text.count("\n", at, error.pos)
            raise InputError(f"line {line}: {_cause(error)}; nothing after that was read") from None
        except InputError as error:
            raise InputError(f"line {point.line}: {error}; nothing after that was read") from None
        yield value, point, text[at:end], opens
        point, at, opens = point.after(text[at:end]), end, False


def read_json(text: TextIO, name: str, columns: Columns) -> Rows:
    """The first line tells the two apart. In JSON Lines a bad row costs no other."""
    number, first = 1, text.readline(_BLOCK)
    while first.isspace():
        number, first = number + 1, text.readline(_BLOCK)
    if _OPENS_DOCUMENT.match(first):
        for value, start, written, opens in _values(first, text, Point(number)):
            yield from _rows_of(value, Origin(name, start, written), columns, opens_array=opens)
    else:
        lines = lines_of(text)
        first += "" if first.endswith("\n") else next(lines, "")
        yield from _read_lines(enumerate(chain([first], lines), number), name, columns)


def read_eval_log(file: BinaryIO, name: str) -> Rows:
    """Each sample, in the order of the ids. One that was run again is in the archive twice, and the last counts."""
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    try:
        with zipfile.ZipFile(file) as log:
            samples = {part for part in log.namelist() if part.startswith("samples/") and part.endswith(".json")}
            for number, part in enumerate(sorted(samples, key=lambda part: (len(part), part)), 1):
                place, origin = f"{name}, {part}", Origin(name, Point(number))
                try:
                    if log.getinfo(part).file_size > MAX_LINE_CHARS:
                        raise InputError(TOO_LONG)
                    sample = loads(log.read(part).decode())
                except ValueError as error:
                    yield BadRow(place, _cause(error), origin.region)
                else:
                    yield Row(place, sample if isinstance(sample, dict) else {}, origin)
    except (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"not an Inspect log that can be read: {error}") from None
