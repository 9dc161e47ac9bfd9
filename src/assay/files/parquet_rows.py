"""Rows from Parquet, a few at a time. Lists, structs and maps come as JSON's lists and objects."""

import math
from collections.abc import Iterator
from typing import Any, BinaryIO

from assay.core.errors import InputError, MissingExtraError
from assay.core.jsontext import Json, plain
from assay.files.rows import BadRow, Columns, Origin, Point, Row, Rows

try:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile
except ModuleNotFoundError:
    raise MissingExtraError("parquet", "reading Parquet") from None

_ROWS_A_READ = 64
_BUFFER_BYTES = 2**20
_PANDAS_INDEX = "__index_level_"


def _json(value: Any, kind: Any) -> Json:
    """Bytes that are not UTF-8, such as an image's, are shown as escapes."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float) and math.isnan(value):  # a data frame's empty cell
        return None
    if isinstance(value, float) and pa.types.is_float32(kind):  # 0.1, and not 0.10000000149011612
        return float(pa.scalar(value, kind).cast(pa.string()).as_py())
    if isinstance(value, list) and pa.types.is_map(kind):
        return {str(_json(key, kind.key_type)): _json(item, kind.item_type) for key, item in value}
    if isinstance(value, list) and hasattr(kind, "value_type"):
        return [_json(item, kind.value_type) for item in value]
    if isinstance(value, dict) and pa.types.is_struct(kind):
        # A struct has the keys of every row's object, with null for those that this one lacked.
        return {key: _json(item, kind.field(key).type) for key, item in value.items() if item is not None}
    return value


def _row(origin: Origin, cells: list[Any], kinds: dict[str, Any]) -> Row | BadRow:
    place = f"{origin.file}, row {origin.start.line}"
    try:
        pairs = zip(kinds.items(), cells, strict=True)
        return Row(place, {name: plain(_json(cell.as_py(), kind)) for (name, kind), cell in pairs}, origin)
    except (ValueError, OverflowError) as error:
        return BadRow(place, f"a cell cannot be read: {error}", origin.region)


def _in_microseconds(column: Any) -> Any:
    """Python has no finer time."""
    is_finer = pa.types.is_timestamp(column.type) and column.type.unit == "ns"
    return column.cast(pa.timestamp("us", column.type.tz), safe=False) if is_finer else column


def _cells(table: ParquetFile, names: list[str]) -> Iterator[list[Any]]:
    for batch in table.iter_batches(_ROWS_A_READ, use_threads=False):
        yield from map(list, zip(*(_in_microseconds(batch.column(name)) for name in names), strict=True))


def read_parquet(file: BinaryIO, name: str, columns: Columns) -> Rows:
    """The index is at a Parquet file's end, so a pipe is read whole first."""
    number = 0
    try:
        source = file if file.seekable() else pa.BufferReader(file.read())
        table = ParquetFile(source, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        fields = [field for field in table.schema_arrow if not field.name.startswith(_PANDAS_INDEX)]
        kinds = {field.name: field.type for field in fields}
        if len(kinds) < len(fields):
            raise InputError("two columns have the same name; rename one")
        columns.require(list(kinds))
        for number, cells in enumerate(_cells(table, list(kinds)), 1):
            if any(cell.is_valid for cell in cells):
                yield _row(Origin(name, Point(number)), cells, kinds)
    except (pa.ArrowException, OSError) as error:
        after = f" after row {number:,}" if number else ""
        raise InputError(f"not Parquet that can be read{after}: {' '.join(str(error).split())}") from None
