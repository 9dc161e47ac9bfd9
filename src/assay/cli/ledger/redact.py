"""`assay ledger redact`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from assay.cli.ledger.reading import Indexes
from assay.cli.options import (
    DEFAULT_LEDGER,
    FormatOption,
    LedgerOption,
    OutOption,
    TagOption,
    chosen,
    open_ledger,
    open_output,
    write_result,
)
from assay.core.errors import InputError

if TYPE_CHECKING:
    from assay.ledger import Ledger


def _is_confirmed(log: "Ledger", entries: list[int], *, yes: bool) -> bool:
    from assay.reports.ledger import count_entries, write_erasure_preview

    write_erasure_preview(map(log.entry, entries), sys.stderr)
    question = f"Erase {count_entries(len(entries))} for good?"
    return yes or (sys.stdin.isatty() and typer.confirm(question, err=True))


def redact(
    why: Annotated[str, typer.Option(metavar="TEXT", help="The reason, which is logged.")],
    indexes: Indexes = None,
    tag: TagOption = None,
    text: Annotated[
        str | None, typer.Option("--text", metavar="TEXT", help="Every entry that holds this text, in a source too.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Erase what --tag or --text finds without asking.")] = False,
    ledger: LedgerOption = DEFAULT_LEDGER,
    form: FormatOption = None,
    out: OutOption = None,
) -> None:
    """Erase entries for good, by number, tag or text, with all that belongs to them. All proofs stay valid."""
    from assay.reports.ledger import describe_erasure

    if sum(map(bool, (indexes, tag, text and text.strip()))) != 1:
        raise InputError("say what to erase in one way: entry numbers, --tag or --text")
    if text and text.casefold() in why.casefold():
        raise InputError("the reason is logged, so it must not hold the text that is erased")
    # The output is opened first, so that a path which cannot be written stops the command before it erases.
    with open_output(out) as file, open_ledger(ledger) as log:
        plan = log.plan_erasure(indexes or (), tags=tag or (), text=text)
        if not (named := indexes or plan.entries):
            raise InputError(f"no entry {'has that tag' if tag else 'holds that text'}, so nothing was erased")
        if not (indexes or _is_confirmed(log, plan.entries, yes=yes)):
            raise InputError("nothing was erased; add --yes to erase the entries above")
        erased = log.redact(named, why=why)
        redaction = log.entry(erased[0] if erased else named[0]).erased_by
        result = {"erased": erased, "redaction": redaction, "same_text": plan.copies}
        write_result(result, describe_erasure(named[0], erased, redaction, plan.copies), chosen(form, out), file)
