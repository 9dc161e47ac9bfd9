"""Cases from rows, in the shapes that spreadsheets, evaluation tools and logs give them."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress

from assay.core.case import Case
from assay.core.errors import InputError
from assay.core.jsontext import Json, loads
from assay.core.limits import MAX_LINE_CHARS
from assay.core.messages import split_calls
from assay.core.parts import has_parts
from assay.files.exports import export_of, nested_text, reply_in
from assay.files.read import read_as
from assay.files.rows import BadRow, CaseColumns, Origin, fold

_LIST_FIELDS = (
    "sources",
    "open_sources",
    "typed_sources",
    "history",
    "steps",
    "tool_calls",
    "tools",
    "tags",
    "messages",
)
_OBJECT_FIELDS = ("tool_calls", "tools")
_OF_A_TURN = {"content", "type", "tool_calls", "parts"}
_OPENS_LIST = re.compile(r"""\s*\[\s*["'{]""")
_OPENS_CALLS = re.compile(r"""\s*\[\s*\{\s*["']""")
_CALL_COLUMNS = ("referencetoolcalls", "expectedtools")
_STRING = re.compile(r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\"""")
_STRINGS = re.compile(rf"\s*\[\s*(?:(?:{_STRING.pattern})[\s,]*+)++\]\s*")
_MOST_PYTHON_CHARS = MAX_LINE_CHARS // 64


def _python_literal(cell: str) -> Json:
    """A list as pandas writes it into a CSV file."""
    with warnings.catch_warnings(action="ignore"):
        if _STRINGS.fullmatch(cell):  # a NumPy array has no commas, and Python would join its texts into one
            return [ast.literal_eval(text) for text in _STRING.findall(cell)]
        if len(cell) > _MOST_PYTHON_CHARS:
            raise ValueError("too long")
        return ast.literal_eval(cell.strip())


def _structure(cell: str, column: str) -> Json:
    """The list or object in a cell. Text that only begins with a bracket, such as `[1] Returns`, stays text."""
    try:
        return loads(cell)
    except InputError:
        raise
    except ValueError:
        if not _OPENS_LIST.match(cell):
            return cell
    try:
        return _python_literal(cell)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        raise InputError(f"`{column}` begins like a list but is not valid JSON; was the cell cut short?") from None


def _value(field: str, column: str, value: Json) -> Json:
    if isinstance(value, str) and field == "question" and _OPENS_CALLS.match(value):
        with suppress(InputError):
            value = turns if _is_conversation(turns := _structure(value, column)) else value
    elif isinstance(value, str):
        opening = value.lstrip()[:1]
        listed = opening == "[" and (field in _LIST_FIELDS or (field == "reference" and _STRINGS.fullmatch(value)))
        calls = (opening == "{" and field in _OBJECT_FIELDS) or (field == "reference" and _OPENS_CALLS.match(value))
        value = _structure(value, column) if listed or calls else value
    return value


def _is_conversation(value: Json) -> bool:
    if not (isinstance(value, list) and all(isinstance(turn, dict) for turn in value)):
        return False
    is_spoken = any("content" in turn or has_parts(turn) for turn in value)
    return is_spoken and all(turn.keys() & _OF_A_TURN for turn in value)


def _unwrap_exchange(fields: dict[str, Json], column: str) -> None:
    """A prompt logged as messages, and a reply logged as the whole response."""
    if _is_conversation(fields.get("question")):
        fields.setdefault("messages", fields.pop("question"))
    if reply := reply_in(fields.get("answer"), column):
        fields["answer"] = reply.pop("answer")
        fields |= {name: value for name, value in reply.items() if value is not None and name not in fields}


def _is_empty(value: Json) -> bool:
    return value is None or (isinstance(value, str) and not value.strip()) or value != value  # the last is NaN


def _is_none(value: Json) -> bool:
    return value in ([], "[]")


def _references(filled: list[str], values: Mapping[str, Json], matches: Mapping[str, list[str]]) -> list[str]:
    """A row may expect both a text and calls. Where no call was made, a right text must not hide that."""
    made = [values[name] for name in matches.get("tool_calls", ()) if not _is_empty(values[name])]
    calls = [name for name in filled if fold(name) in _CALL_COLUMNS]
    texts = [name for name in filled if name not in calls]
    if made and not _is_none(made[0]):
        return texts + calls
    wanted = [name for name in calls if not _is_none(values[name])]
    return wanted + texts if made else texts + wanted


def _gather_calls(fields: dict[str, Json]) -> None:
    """Ragas expects calls of the whole conversation, and not of its last turn."""
    if isinstance(fields.get("reference"), list) and _is_conversation(fields["messages"]):
        fields["messages"], calls = split_calls(fields["messages"])
        fields["tool_calls"] = fields.get("tool_calls") or calls


def _plain_columns(values: Mapping[str, Json], columns: CaseColumns) -> Mapping[str, Json]:
    """The row itself, or what another tool's row stands for. The columns that `--map` names are kept."""
    if (export := export_of(values)) is None:
        return values
    mapped = {field: name for field, column in columns.mapped.items() for name in values if fold(name) == fold(column)}
    if export.no_answer and "answer" not in mapped:
        raise InputError(export.no_answer)
    own = {name: value for name, value in export.columns.items() if name not in mapped}
    return own | {name: values[name] for name in mapped.values()}


def case_of_row(values: Mapping[str, Json], columns: CaseColumns) -> Case:
    values = _plain_columns(values, columns)
    matches = columns.match(values)
    fields: dict[str, Json] = {}
    used, read_from = set(), {}
    for field, names in matches.items():
        filled = [name for name in names if not _is_empty(values[name])]
        if field == "reference":
            filled = _references(filled, values, matches)
        used |= set(names) - set(filled[1:])
        if filled:
            fields[field] = _value(field, filled[0], values[filled[0]])
            read_from[field] = filled[0]
    if not _is_conversation(fields.get("question")):
        columns.require(list(values))
    _unwrap_exchange(fields, read_from.get("answer", "answer"))
    if isinstance(text := nested_text(fields.get("reference")), str):
        fields["reference"] = text
    if "messages" in fields and any(fold(name) in _CALL_COLUMNS for name in used):
        _gather_calls(fields)
    if "answer" in matches and not fields.keys() & {"answer", "steps", "tool_calls", "messages"}:
        fields["answer"] = ""  # the model said nothing, which is a verdict and not a fault of the file
    extra = {
        name: value for name, value in values.items() if name not in used or name == read_from.get("finish_reason")
    }
    return Case(**fields, extra=extra)


def read_cases(path: str, columns: CaseColumns) -> Iterator[Case | BadRow]:
    return read_as(path, columns, lambda row: case_of_row(row.values, columns))


def read_placed_cases(path: str, columns: CaseColumns) -> Iterator[tuple[Case, Origin, str] | BadRow]:
    """Each case with its row's origin and place."""
    return read_as(path, columns, lambda row: (case_of_row(row.values, columns), row.origin or Origin(path), row.place))
