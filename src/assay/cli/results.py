"""What the commands that print a result or open a ledger share."""

import json
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from assay.core.jsontext import Json, dumps

if TYPE_CHECKING:
    from assay.ledger import Ledger


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    JSONL = "jsonl"


FormatOption = Annotated[
    Format | None, typer.Option("--format", case_sensitive=False, help="By default the suffix of --out, or text.")
]
TagOption = Annotated[list[str] | None, typer.Option("--tag", metavar="TAG", help="Repeat it to require several.")]


def open_ledger(location: str) -> "Ledger":
    from assay.ledger import Ledger

    return Ledger(location)


def chosen(form: Format | None, out: Path | None) -> Format:
    return form or next((form for form in Format if out and out.suffix.lower() == f".{form}"), Format.TEXT)


def json_text(value: Json, file: TextIO, *, indent: int | None = None) -> str:
    """A terminal gets ASCII, since JSON leaves some characters that it would act on unescaped."""
    return json.dumps(value, indent=indent) if file.isatty() else dumps(value, indent=indent)


def write_rows(rows: Iterable[Json], form: Format, file: TextIO) -> None:
    if form is Format.JSONL:
        file.writelines(json_text(row, file) + "\n" for row in rows)
        return
    file.write("[")
    file.writelines(f"{',' * bool(number)}\n{json_text(row, file)}" for number, row in enumerate(rows))
    file.write("\n]\n")


def write_result(result: Json, text: str, form: Format, file: TextIO) -> None:
    print(text if form is Format.TEXT else json_text(result, file), file=file)
