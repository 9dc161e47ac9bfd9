"""The options that several commands share."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TextIO

import typer

from assay.core.errors import InputError

DEFAULT_LEDGER = ".assay/ledger.db"

LedgerOption = Annotated[
    str,
    typer.Option("--ledger", metavar="PATH_OR_URL", envvar="ASSAY_LEDGER", help="An SQLite file or a PostgreSQL URL."),
]
OutOption = Annotated[Path | None, typer.Option("--out", metavar="FILE", help="Write here, not to standard output.")]


@contextmanager
def open_output(out: Path | None) -> Iterator[TextIO]:
    """A file or standard output, in UTF-8 whatever the locale."""
    if out is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
        yield sys.stdout
        return
    try:
        file = out.open("w", encoding="utf-8", errors="backslashreplace", newline="")
    except OSError as error:
        raise InputError(f"{out}: cannot write there: {error.strerror}") from None
    with file:
        yield file
