"""What several commands share: their options, reading those, and printing a result."""

import io
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO, TypeVar

import typer
from typer.core import TyperGroup

from assay.core.errors import InputError
from assay.core.jsontext import Json, dumps
from assay.files.read import STANDARD_INPUT, name_of
from assay.files.rows import BadRow
from assay.guard.policy import Policy
from assay.models.endpoint import Endpoint
from assay.reports.status import complain
from assay.reports.writers import Format as Format
from assay.reports.writers import formats_of, is_misleading

if TYPE_CHECKING:
    from assay.ledger import Ledger

DEFAULT_LEDGER = ".assay/ledger.db"
_NEVER_OVERWRITTEN = (b"SQLite format 3\0", b"-----BEGIN PRIVATE KEY")
_PIPE_CLOSED = 141  # as a shell reports it; typer would give 1, the status of a failed gate

LedgerOption = Annotated[
    str,
    typer.Option("--ledger", metavar="PATH_OR_URL", envvar="ASSAY_LEDGER", help="An SQLite file or a PostgreSQL URL."),
]
NoLedgerOption = Annotated[bool, typer.Option("--no-ledger", help="Record nothing.")]
PolicyOption = Annotated[Path | None, typer.Option("--policy", metavar="FILE", help="A policy in TOML.")]
OnlyOption = Annotated[list[str] | None, typer.Option("--only", metavar="CHECK,...", help="Run these checks alone.")]
FastOption = Annotated[bool, typer.Option("--fast", help="Check with no model; admit only what can be shown without.")]
MapOption = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="FIELD=COLUMN", help="Read a field from this column. Repeat it for more."),
]
WorkersOption = Annotated[int, typer.Option("--workers", min=1, metavar="N", help="Check in this many processes.")]


def _is_precious(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(64).startswith(_NEVER_OVERWRITTEN)
    return False


def _spare_the_ledger(out: Path | None) -> Path | None:
    """Typing `--out` for `--ledger` would otherwise destroy the log, its newest entries or its key."""
    if out and (_is_precious(out) or _is_precious(Path(re.sub(r"-(?:wal|shm)$", "", str(out))))):
        raise InputError(f"{out} is a database or a private key; --out will not overwrite it")
    return out


OutOption = Annotated[
    Path | None,
    typer.Option("--out", metavar="FILE", callback=_spare_the_ledger, help="Write here, not to standard output."),
]


@contextmanager
def open_output(out: Path | None) -> Iterator[TextIO]:
    """A file or standard output, in UTF-8 whatever the locale."""
    if out is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
        try:
            yield sys.stdout
            sys.stdout.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more on exit
            raise typer.Exit(_PIPE_CLOSED) from None
        return
    try:
        file = out.open("w", encoding="utf-8", errors="backslashreplace", newline="")
    except OSError as error:
        raise InputError(f"{out}: cannot write there: {error.strerror}") from None
    with file:
        yield file


class _Group(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Each command's whole first sentence, wrapped. By default it is cut off at the edge of the screen."""
        rows = [(name, command.get_short_help_str(limit=200)) for name, command in self.commands.items()]
        with formatter.section("Commands"):
            formatter.write_dl(rows)


def group(*, help: str, example: str) -> typer.Typer:
    return typer.Typer(
        cls=_Group,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        help=help,
        epilog=f"Example: {example}",
    )


T = TypeVar("T")


def mapping(pairs: list[str] | None, *, example: str) -> dict[str, str]:
    """The column for each field, from `--map`."""
    split = [pair.partition("=") for pair in pairs or ()]
    for field, sign, column in split:
        if not column.strip():
            raise InputError(f"--map takes FIELD=COLUMN, such as {example}, not `{field}{sign}{column}`")
    return {field.strip().lower(): column.strip() for field, _, column in split}


def listed(options: list[str] | None) -> list[str] | None:
    """The names in an option that may be repeated, or hold several with commas."""
    return [name.strip() for option in options for name in option.split(",") if name.strip()] if options else None


def check_names(only: list[str] | None) -> list[str] | None:
    """The checks that `--only` names, in any letter case."""
    return listed([names.lower() for names in only or ()])


def readable(rows: Iterable[T | BadRow], paths: list[str]) -> Iterator[T | BadRow]:
    """The rows, unless no file gives any. Then the command ends before a mistyped name can empty the last `--out`."""
    rows, names, unread = iter(rows), set(map(name_of, paths)), list[BadRow]()
    for row in rows:
        if not (isinstance(row, BadRow) and row.place in names):
            return chain(unread, [row], rows)
        unread.append(row)
    for fault in unread:
        complain(str(fault))
    if unread:
        raise typer.Exit(2)
    return rows


def spare(read: Iterable[str | Path | None], to_be_made: Path | None = None, /, **written: Path | None) -> None:
    """Before work that may be long and paid for: each file to write needs a folder, and must have no other use."""
    taken = {Path(path).resolve(): "being read" for path in read if path not in (None, STANDARD_INPUT) and path}
    for option, path in written.items():
        if path is None:
            continue
        if path.is_dir():
            raise InputError(f"{path}: cannot write there: it is a folder, and --{option} takes a file")
        if not (path.parent.is_dir() or path.parent == to_be_made):
            raise InputError(f"{path}: cannot write there: there is no folder {path.parent}")
        if use := taken.get(path.resolve()):
            raise InputError(f"--{option} {path} would overwrite a file that is {use}")
        taken[path.resolve()] = f"written by --{option}"


JudgeOption = Annotated[
    bool, typer.Option("--judge", help="Have the chat model settle what the checks leave in doubt. It costs calls.")
]
ModelOption = Annotated[str | None, typer.Option("--model", metavar="NAME", help="A chat model, with --base-url.")]
BaseUrlOption = Annotated[
    str | None, typer.Option("--base-url", metavar="URL", help="Its OpenAI-compatible server. There is no default.")
]
ApiKeyEnvOption = Annotated[
    str | None,
    typer.Option("--api-key-env", metavar="VARIABLE", help="The environment variable that holds its key, if any."),
]


def endpoint_of(policy: Policy) -> Endpoint | None:
    return None if policy.model is None else Endpoint(**dict(policy.model))


def with_model(policy: Policy, name: str | None, base_url: str | None, api_key_env: str | None) -> Policy:
    """The policy, with the options laid over its `[model]` table."""
    options = {"name": name, "base_url": base_url, "api_key_env": api_key_env}
    given = {key: value for key, value in options.items() if value is not None}
    if not given:
        return policy
    table = policy.model.model_dump() if policy.model else {}
    if base_url not in (None, table.get("base_url")):
        table.pop("api_key_env", None)  # that key is for another server
    if not {"name", "base_url"} <= (table | given).keys():
        raise InputError("a chat model needs both --model NAME and --base-url URL; there is no default endpoint")
    return Policy(**dict(policy) | {"model": table | given})


class Formats:
    """Those that one command writes. `--format` decides, or else the suffix of `--out`, or else `in_a_file`."""

    def __init__(self, *offered: Format, in_a_file: Format = Format.TEXT) -> None:
        self._offered, self._in_a_file = offered, in_a_file

    def option(self, help: str = "By default the suffix of --out, or text.") -> Any:
        names = [str(form) for form in self._offered]

        def read(name: str) -> Format:
            if name.lower() not in names:
                raise typer.BadParameter(f"{name!r} is not one of {', '.join(names)}.")
            return Format(name.lower())

        return typer.Option(
            "--format", metavar=f"[{'|'.join(names)}]", parser=read, autocompletion=lambda: names, help=help
        )

    def chosen(self, form: Format | None, out: Path | None) -> Format:
        if form or out is None:
            return form or Format.TEXT
        form = next((named for named in formats_of(out) if named in self._offered), None)
        if form is None and is_misleading(out, self._in_a_file):
            offered = ", ".join(self._offered)
            complain(f"{out} will hold {self._in_a_file}, whatever its suffix says. The formats here are: {offered}")
        return form or self._in_a_file


PLAIN = (Format.TEXT, Format.JSON, Format.JSONL)
FormatOption = Annotated[Format | None, Formats(*PLAIN).option()]
chosen = Formats(*PLAIN).chosen
TagOption = Annotated[list[str] | None, typer.Option("--tag", metavar="TAG", help="Repeat it to require several.")]


def open_ledger(location: str) -> "Ledger":
    from assay.ledger import Ledger

    return Ledger(location)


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


def write_json(result: Json, form: Format, file: TextIO, *, indent: int) -> None:
    print(json_text(result, file, indent=None if form is Format.JSONL else indent), file=file)


def write_result(result: Json, text: str, form: Format, file: TextIO) -> None:
    print(text if form is Format.TEXT else json_text(result, file), file=file)
