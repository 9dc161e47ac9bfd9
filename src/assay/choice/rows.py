"""Rows of `id`, `text` and `label`, from any file that Assay reads."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import mode

from assay.choice.space import require_text
from assay.core.errors import InputError
from assay.core.jsontext import Json, number_text
from assay.files.read import read_as
from assay.files.rows import BadRow, NamedColumns, columns_found, fold

_USUAL = {
    "id": ["id"],
    "text": ["text", "query", "question", "utterance", "message", "input", "description"],
    "label": ["label", "intent", "route", "category", "option"],
}


@dataclass(frozen=True)
class TextRow:
    place: str
    id: str | None
    text: str
    label: str | None
    """None where no option is right."""
    is_labelled: bool
    """Whether the row has a label column at all."""
    is_description: bool


class TextColumns(NamedColumns):
    def __init__(self, mapped: Mapping[str, str]) -> None:
        super().__init__("row", _USUAL, mapped, fall_back=True)  # the files of one run need not name theirs alike

    def require(self, names: list[str]) -> None:
        if "text" not in self.match(names):
            raise InputError(f"there is no text column. {columns_found(names)}. Name it with --map text=COLUMN")


def _cell(field: str, value: Json) -> str | None:
    if isinstance(value, dict | list):
        raise InputError(f"the {field} must be text, not a list or an object")
    if value is None or value != value:  # the last is NaN, a data frame's empty cell
        return None
    return (value if isinstance(value, str) else str(value) if isinstance(value, bool) else number_text(value)).strip()


def _text_row(place: str, values: dict[str, Json], columns: TextColumns) -> TextRow:
    columns.require(list(values))
    names = {field: found[0] for field, found in columns.match(values).items()}
    cells = {field: _cell(field, values[name]) or None for field, name in names.items()}
    text = require_text("the text", cells["text"] or "")
    described = fold(names["text"]) == "description"
    return TextRow(place, cells.get("id"), text, cells.get("label"), "label" in cells, described)


def read_texts(path: str, columns: TextColumns) -> Iterator[TextRow | BadRow]:
    return read_as(path, columns, lambda row: _text_row(row.place, row.values, columns))


def _key(label: str) -> str:
    """`Billing` and `billing` in a spreadsheet are one option, and not two that no text can tell apart."""
    return unicodedata.normalize("NFKC", label).casefold()


def options_of(rows: Iterable[TextRow]) -> dict[str, str | list[str]]:
    """The examples of each label, or its description. The order of the rows changes nothing."""
    by_key: dict[str, list[TextRow]] = {}
    for row in rows:
        if row.label is not None:
            by_key.setdefault(_key(row.label), []).append(row)
    options: dict[str, str | list[str]] = {}
    for _, given in sorted(by_key.items()):
        label = mode(sorted(str(row.label) for row in given))
        options[label] = given[0].text if len(given) == 1 and given[0].is_description else [row.text for row in given]
    return options


def with_option_spellings(labels: Sequence[str], rows: Iterable[TextRow]) -> Iterator[TextRow]:
    """The rows, with each label in the spelling that its option has."""
    spellings = {_key(label): label for label in labels} | {label: label for label in labels}
    for row in rows:
        label = row.label and spellings.get(row.label, spellings.get(_key(row.label), row.label))
        yield replace(row, label=label)
