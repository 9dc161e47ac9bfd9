"""Which of a file's columns stands for which field."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from assay.core.data import load_toml
from assay.core.errors import InputError

_WRITTEN_BY_THE_MODEL = ("answer", "steps", "tool_calls", "messages")
_LONGEST_NAME = 200
_SHAPES_KEPT = 32


def fold(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:_LONGEST_NAME]).casefold()


def columns_found(names: Iterable[str]) -> str:
    return f"The columns found are: {', '.join(name[:_LONGEST_NAME] for name in names) or 'none'}"


class NamedColumns:
    """The usual names of each field of a `thing`, with the user's own (`--map FIELD=COLUMN`) in their place.

    With `fall_back`, a usual name still serves in a file that lacks the user's.
    """

    def __init__(
        self, thing: str, usual: Mapping[str, list[str]], mapped: Mapping[str, str], *, fall_back: bool = False
    ) -> None:
        self._mapped = {field.strip().lower(): column.strip() for field, column in mapped.items()}
        if unknown := [field for field in self._mapped if field not in usual]:
            raise InputError(f"a {thing} has no field `{unknown[0]}`. Its fields are: {', '.join(usual)}")
        taken = set(map(fold, self._mapped.values()))
        self._spellings = {field: [fold(n) for n in names if fold(n) not in taken] for field, names in usual.items()}
        for field, column in self._mapped.items():
            self._spellings[field] = [fold(column), *(self._spellings[field] if fall_back else ())]
        self._known = {spelling for spellings in self._spellings.values() for spelling in spellings}
        self._matched = lru_cache(_SHAPES_KEPT)(self._match)  # most files repeat one set of columns on every row

    @property
    def mapped(self) -> Mapping[str, str]:
        return self._mapped

    def knows(self, name: str) -> bool:
        return fold(name) in self._known

    def match(self, names: Iterable[str]) -> dict[str, list[str]]:
        """For each field, the columns that may hold it, best first."""
        return self._matched(tuple(names))

    def _match(self, names: tuple[str, ...]) -> dict[str, list[str]]:
        by_spelling: dict[str, list[str]] = {}
        for name in names:
            by_spelling.setdefault(fold(name), []).append(name)
        matches = {
            field: [name for spelling in spellings for name in by_spelling.get(spelling, ())]
            for field, spellings in self._spellings.items()
        }
        matches |= {field: [column] for field, column in self._mapped.items() if column in matches[field]}
        return {field: found for field, found in matches.items() if found}


def case_columns() -> Mapping[str, list[str]]:
    """The usual names of each field of a case."""
    return load_toml(__file__, "case_columns.toml")


class CaseColumns(NamedColumns):
    def __init__(self, mapped: Mapping[str, str] | None = None) -> None:
        super().__init__("case", case_columns(), mapped or {})

    def require(self, names: list[str]) -> None:
        matches, found = self.match(names), columns_found(names)
        for field, column in self._mapped.items():
            if field not in matches:
                raise InputError(f"there is no column `{column}` to read the {field} from. {found}")
        if not any(field in matches for field in _WRITTEN_BY_THE_MODEL):
            raise InputError(f"there is no answer column. {found}. Name it with --map answer=COLUMN")
        # Many data sets keep the right answer under `answer`, and the model's under another name.
        first, *others = matches.get("answer", [""])
        if others and not ("reference" in matches and fold(first) == "answer" != fold(others[0])):
            raise InputError(
                f"both `{first}` and `{others[0]}` could be the model's answer. Say which with --map answer=COLUMN,"
                " and with --map reference=COLUMN if the other is the right answer"
            )
