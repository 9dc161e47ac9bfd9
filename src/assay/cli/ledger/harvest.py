"""`assay ledger harvest`."""

import sys
from typing import Annotated

import typer

from assay.cli.options import DEFAULT_LEDGER, LedgerOption, OutOption, open_output
from assay.cli.results import PLAIN, Format, Formats, open_ledger, write_rows
from assay.core.errors import counted

_FORMATS = Formats(*PLAIN, in_a_file=Format.JSONL)


def harvest(
    refused: Annotated[bool, typer.Option("--refused", help="Take every other refused case too.")] = False,
    ledger: LedgerOption = DEFAULT_LEDGER,
    form: Annotated[Format | None, _FORMATS.option("By default jsonl.")] = None,
    out: OutOption = None,
) -> None:
    """Write the wrong answers that the witness caught as fixtures for the batteries. Erased entries are left out."""
    from assay.audit import harvest as harvesting

    # All is read before the output is opened, so that a fault in the ledger leaves older fixtures as they were.
    with open_ledger(ledger) as log:
        fixtures = list(harvesting.harvest(log, refused=refused))
    with open_output(out) as file:
        write_rows(fixtures, Format.JSON if _FORMATS.chosen(form, out) is Format.JSON else Format.JSONL, file)
    print(f"{counted(len(fixtures), 'fixture')} harvested.", file=sys.stderr)
