"""A comparison's input: a set of prompts, or two arms of answers joined on `id`."""

import json
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import regex

from assay.core.case import Case
from assay.core.data import load_toml
from assay.core.errors import InputError
from assay.core.jsontext import Json, dumps
from assay.files.cases import case_of_row, read_cases
from assay.files.read import read_as
from assay.files.rows import BadRow, CaseColumns, columns_found, fold
from assay.grading import grade

Side = Literal["old", "new"]
Rows = str | os.PathLike[str] | Iterable[Case | Mapping[str, Any]]
"""A file, or its rows."""

SIDES: tuple[Side, Side] = ("old", "new")
LENGTH_TOLERANCE = 0.15

# In scripts that put no space between words, each character counts as one.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_WORD = regex.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")

PromptRows = str | os.PathLike[str] | Iterable[str | Case | Mapping[str, Any]]

_BLANK = "answer to come"


@dataclass(frozen=True)
class Pair:
    """What each arm gave for one prompt."""

    id: str
    old: Case
    new: Case

    @property
    def question(self) -> str:
        return self.old.question or ""

    @property
    def register(self) -> str | None:
        """The kind of writing, from a `register` column."""
        given = column(self.old, "register") or column(self.new, "register")
        return _plainly(str(given or "")) or None

    def case(self, side: Side) -> Case:
        return self.old if side == "old" else self.new

    def text(self, side: Side) -> str:
        """All that the arm wrote, with its tool calls."""
        case = self.case(side)
        calls = (f"{call.name}({dumps(call.arguments)})" for call in case.tool_calls or ())
        return "\n\n".join([*(text for _, text in case.texts()), *calls])


def column(case: Case, name: str) -> Json:
    """The value in one of the columns that no check reads, however its name is spelled."""
    return next((value for key, value in case.extra.items() if fold(key) == fold(name)), None)


def _plainly(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def count_words(text: str) -> int:
    return sum(1 for _ in _WORD.finditer(text))


def lengths_match(one: int, other: int) -> bool:
    return abs(one - other) <= LENGTH_TOLERANCE * max(one, other)


def some(names: Sequence[str], *, between: str = ", ", most: int = 10) -> str:
    rest = len(names) - most
    return between.join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def name_of(rows: Rows, otherwise: str) -> str:
    return os.fspath(rows) if isinstance(rows, str | os.PathLike) else otherwise


def all_read(rows: Iterable[Case | BadRow]) -> list[Case]:
    """A comparison that left out the rows it could not read would be of other prompts than were asked for."""
    rows = list(rows)
    if faults := [str(row) for row in rows if isinstance(row, BadRow)]:
        raise InputError(some(faults, between="; "))
    return [row for row in rows if isinstance(row, Case)]


def by_id(cases: Sequence[Case], name: str) -> dict[str, Case]:
    """In a file with no ids at all, each question stands for its id."""
    if not cases:
        raise InputError(f"{name} has no rows")
    has_ids = any(case.id is not None for case in cases)
    ids = [((case.id if has_ids else case.question) or "").strip() for case in cases]
    if lacking := [str(place) for place, id in enumerate(ids, 1) if not id]:
        raise InputError(
            f"{name}: no `id` in row {some(lacking)}. Arms join on it; name its column with --map id=COLUMN"
        )
    if repeated := [f"`{id}`" for id, count in Counter(ids).items() if count > 1]:
        raise InputError(f"{name}: more than one row for {some(repeated)}. Give each prompt an `id` of its own")
    return {id: case.model_copy(update={"id": id}) for id, case in zip(ids, cases, strict=True)}


def read_arm(rows: Rows, side: Side, columns: Mapping[str, str] | None = None) -> dict[str, Case]:
    if isinstance(rows, str | os.PathLike):
        cases = all_read(read_cases(os.fspath(rows), CaseColumns(columns)))
    else:
        cases = [row if isinstance(row, Case) else Case(**row) for row in rows]
    return by_id(cases, name_of(rows, f"the {side} arm"))


def require_same_ids(*named: tuple[str, Iterable[str]]) -> None:
    held = [(name, set(ids)) for name, ids in named]
    every = set().union(*(ids for _, ids in held))
    lacking = [(name, [f"`{id}`" for id in sorted(every - ids, key=_in_counting_order)]) for name, ids in held]
    if faults := [f"{name} has no row for {some(ids)}" for name, ids in lacking if ids]:
        raise InputError(f"{'; '.join(faults)}. Both arms must answer the same prompts")


def _in_counting_order(id: str) -> tuple[str, str]:
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), id), id


def _completed(case: Case, other: Case) -> Case:
    """What an answer is checked against may stand in one file alone. The other arm would else lose for want of it."""
    lent = {key: getattr(other, key) for key in ("question", "reference", "tools") if getattr(case, key) is None}
    if case.sources is None and not case.all_sources():
        lent |= {"sources": other.sources, "open_sources": other.open_sources}
    return case.model_copy(update=lent | {"history": case.history or other.history})


def asked(case: Case) -> str:
    return _plainly(case.question or "")


def _expect_the_same(one: Case, other: Case) -> bool:
    """A spreadsheet saves 0.50 as 0.5, and a log gives each call an id of its own."""
    if isinstance(one.reference, str) and isinstance(other.reference, str):
        return one.reference == other.reference or bool(grade(other.reference, one.reference).outcome.equal)
    if isinstance(one.reference, list) and isinstance(other.reference, list):
        return [(c.name, c.arguments) for c in one.reference] == [(c.name, c.arguments) for c in other.reference]
    if isinstance(one.reference, tuple) and isinstance(other.reference, tuple):
        return set(one.reference) == set(other.reference)
    return one.reference == other.reference


def _require_same_prompts(pairs: Sequence[Pair]) -> None:
    """Each arm held to a reference of its own could win with the very same answers."""
    id_of = {asked(pair.old): pair.id for pair in pairs}
    for pair in pairs:
        if asked(pair.new) != asked(pair.old) and asked(pair.new) in id_of:
            other = id_of[asked(pair.new)]
            raise InputError(
                f"the ids do not line up: the question of `{pair.id}` in one arm is that of `{other}` in the other."
                " Number both alike, or remove the ids to join on the question"
            )
    if ids := [f"`{pair.id}`" for pair in pairs if not _expect_the_same(pair.old, pair.new)]:
        raise InputError(
            f"there are two different references for {some(ids)}. Both arms must be held to the same one:"
            " correct it, or leave it out of one file"
        )


def join(old: Mapping[str, Case], new: Mapping[str, Case]) -> list[Pair]:
    ids = sorted(old, key=_in_counting_order)
    pairs = [Pair(id, _completed(old[id], new[id]), _completed(new[id], old[id])) for id in ids]
    _require_same_prompts(pairs)
    return [replace(pair, new=pair.new.model_copy(update={"reference": pair.old.reference})) for pair in pairs]


def read_pairs(old: Rows, new: Rows, *, columns: Mapping[str, str] | None = None) -> list[Pair]:
    """Both arms' answers to each prompt, in the order of the ids. `columns` is what `--map` gives.

    A row that is unreadable, repeated, in one arm only, or given two references is an error that names it.
    """
    before, after = read_arm(old, "old", columns), read_arm(new, "new", columns)
    require_same_ids((name_of(old, "the old arm"), before), (name_of(new, "the new arm"), after))
    return join(before, after)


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
