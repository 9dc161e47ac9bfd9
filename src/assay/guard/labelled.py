"""Cases with a label that says whether the answer is right."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from assay.core.case import Case
from assay.core.errors import InputError
from assay.core.jsontext import Json, dumps
from assay.files.cases import case_of_row
from assay.files.columns import CaseColumns, columns_found, fold
from assay.files.read import read_rows
from assay.files.rows import BadRow

_RIGHT = ("true", "yes", "1", "right", "correct", "pass", "1.0", "y")
_WRONG = ("false", "no", "0", "wrong", "incorrect", "fail", "0.0", "n")
_USUAL_GROUP = "group"


@dataclass(frozen=True)
class Labelled:
    case: Case
    right: bool
    origins: frozenset[bytes]
    """What it may have in common with other rows, which then count as one."""


def digest(value: Json) -> bytes:
    return hashlib.sha256(dumps(value).encode()).digest()


def _cell(values: Mapping[str, Json], column: str) -> str | None:
    """None if there is no such column."""
    name = column if column in values else next((name for name in values if fold(name) == fold(column)), None)
    return None if name is None else "" if values[name] is None else str(values[name]).strip()


def _required(values: Mapping[str, Json], column: str) -> str:
    if (cell := _cell(values, column)) is None:
        raise InputError(f"there is no column `{column}`. {columns_found(values)}")
    return cell


def origins_of(case: Case, group: str | None = None) -> frozenset[bytes]:
    """A case's sources, or without any its question, or else itself; and its group. A system prompt is no source."""
    closed = sorted(dumps(source) for n, source in enumerate(case.sources or ()) if n not in case.open_sources)
    shared = closed or case.question or case.model_dump(include={"answer", "reference", "steps", "tool_calls"})
    return frozenset([digest(shared), *([digest({"group": group})] if group else [])])


def _labelled(values: dict[str, Json], columns: CaseColumns, label: str, group: str | None) -> Labelled | None:
    if not (word := _required(values, label).lower()):
        return None
    if word not in _RIGHT + _WRONG:
        spellings = ", ".join(f"{right}/{wrong}" for right, wrong in zip(_RIGHT[:6], _WRONG, strict=False))
        raise InputError(f"`{label}` must say whether the answer is right ({spellings}); found {word[:40]!r}")
    # No check may read the label, even from a column with a name such as `target`.
    case = case_of_row({name: value for name, value in values.items() if fold(name) != fold(label)}, columns)
    if group is None:
        return Labelled(case, word in _RIGHT, origins_of(case, _cell(values, _USUAL_GROUP)))
    return Labelled(case, word in _RIGHT, frozenset([digest(_required(values, group))]))


def read_labelled(path: str, columns: CaseColumns, label: str, group: str | None) -> Iterator[Labelled | BadRow | None]:
    """None stands for a row whose label is empty. With a `group` column, it alone says which rows belong together."""
    is_first = True
    for row in read_rows(path, columns):
        if isinstance(row, BadRow):
            yield row
            continue
        try:
            yield _labelled(row.values, columns, label, group)
        except InputError as error:
            yield BadRow(row.place, str(error))
            if is_first and any(_cell(row.values, name) is None for name in (label, group or label)):
                return  # a misspelt column is one fault, and not one for each row
        is_first = False
