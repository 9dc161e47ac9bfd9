"""A prompt set: cases whose answers are still to be written."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from assay.compare.pairs import all_read, by_id, column
from assay.core.case import Case
from assay.core.data import load_toml
from assay.core.errors import InputError
from assay.core.jsontext import Json
from assay.files.cases import case_of_row
from assay.files.columns import CaseColumns, columns_found
from assay.files.read import read_as

PromptRows = str | os.PathLike[str] | Iterable[str | Case | Mapping[str, Any]]

_BLANK = "answer to come"


class _PromptColumns:
    def __init__(self, mapped: Mapping[str, str]) -> None:
        self._columns = CaseColumns({**mapped, "answer": _BLANK})

    def knows(self, name: str) -> bool:
        return self._columns.knows(name)

    def has_question(self, names: Iterable[str]) -> bool:
        return bool(self._columns.match(names).keys() & {"question", "messages"})

    def require(self, names: list[str]) -> None:
        if not self.has_question(names):
            raise InputError(f"there is no question column. {columns_found(names)}. Name it with --map question=COLUMN")

    def prompt(self, values: Mapping[str, Json]) -> Case:
        self.require(list(values))
        return _unanswered(case_of_row({**values, _BLANK: ""}, self._columns))


def _unanswered(case: Case) -> Case:
    """The rows of an answer file serve as prompts, so all that told of their answers is left behind."""
    if not (case.question or "").strip():
        raise InputError("the prompt is empty")
    extra = {"register": register} if (register := column(case, "register")) else {}
    return case.model_copy(update={"answer": "", "steps": [], "tool_calls": None, "extra": extra})


def read_text(path: str | os.PathLike[str]) -> str:
    try:
        return Path(path).read_text(encoding=json.detect_encoding(Path(path).read_bytes()))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: save it as UTF-8") from None


def _has_header(path: str, columns: _PromptColumns) -> bool:
    """A spreadsheet saves a table as `.txt` too, and its header must not be paid for as a prompt."""
    return columns.has_question(read_text(path).lstrip().partition("\n")[0].split("\t"))


def _shipped() -> list[dict[str, str]]:
    return [
        {"id": f"{register}-{number}", "question": question, "register": register}
        for register, questions in load_toml(__file__, "prompts.toml").items()
        for number, question in enumerate(questions, 1)
    ]


def read_prompts(prompts: PromptRows | None = None, *, columns: Mapping[str, str] | None = None) -> list[Case]:
    """The prompts in their given order; by default the 20 that ship. A `.txt` file with no header has one a line."""
    reader, name = _PromptColumns(columns or {}), "the prompt set"
    if isinstance(prompts, str | os.PathLike):
        name = os.fspath(prompts)
        if not name.lower().endswith(".txt") or _has_header(name, reader):
            return list(by_id(all_read(read_as(name, reader, lambda row: reader.prompt(row.values))), name).values())
        prompts = [line.strip() for line in read_text(name).splitlines() if line.strip()]
    rows = ({"question": row} if isinstance(row, str) else row for row in (_shipped() if prompts is None else prompts))
    cases = [_unanswered(row) if isinstance(row, Case) else reader.prompt(row) for row in rows]
    return list(by_id(cases, name).values())
