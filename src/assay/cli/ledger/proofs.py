"""`assay ledger verify`, `receipt`, `checkpoint`, `key` and `rotate-key`."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from assay.cli.ledger.reading import entry_number
from assay.cli.options import (
    DEFAULT_LEDGER,
    PLAIN,
    Format,
    FormatOption,
    Formats,
    LedgerOption,
    OutOption,
    TagOption,
    chosen,
    open_ledger,
    open_output,
    spare,
    write_json,
    write_result,
)
from assay.core.errors import InputError

_RECEIPT = Formats(*PLAIN, in_a_file=Format.JSON)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def _printed(path: Path, field: str) -> str:
    """What `key` or `checkpoint` wrote to a file, in either format. An editor or `$(...)` may have changed its ends."""
    text = _read(path).decode("utf-8-sig", errors="replace")
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        text = str(json.loads(text)[field])
    return text.replace("\r\n", "\n").strip() + "\n"


def _verify_receipt(receipt: Path, key: str, form: Format, out: Path | None) -> bool:
    from assay.ledger import verify_receipt
    from assay.reports.ledger import describe_receipt, write_entries

    result = verify_receipt(_read(receipt), key=key)
    with open_output(out) as file:
        write_result(result.to_dict(), describe_receipt(result), form, file)
        if form is Format.TEXT:
            write_entries(result.entries, file, whole=True)
    return bool(result)


def verify(
    receipt: Annotated[Path | None, typer.Option(metavar="FILE", help="Check this receipt, with no ledger.")] = None,
    key: Annotated[
        str | None,
        typer.Option("--key", metavar="KEY", help="The verifier key that you trust, or a file that holds it."),
    ] = None,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Hold the log against this older checkpoint.")
    ] = None,
    ledger: LedgerOption = DEFAULT_LEDGER,
    form: FormatOption = None,
    out: OutOption = None,
) -> None:
    """Name the first entry that was edited, removed or reordered, or check a receipt. Exit with 1 on a fault."""
    from assay.reports.ledger import describe_verification

    spare([receipt, checkpoint], out=out)
    if key and os.path.isfile(key):  # noqa: PTH113 (pathlib's raises on a long name)
        spare([key], out=out)
        key = _printed(Path(key), "key")
    elif key and "+" not in key:
        raise InputError("--key names no file, and is not a verifier key: give what `assay ledger key` wrote")
    if receipt and (checkpoint or not key):
        raise InputError("--receipt goes with --key alone: give the key that `assay ledger key` printed")
    if receipt and key:
        holds = _verify_receipt(receipt, key, chosen(form, out), out)
    else:
        with open_ledger(ledger) as log:
            result = log.verify(checkpoint=_printed(checkpoint, "note") if checkpoint else None, key=key)
        with open_output(out) as file:
            write_result(result.to_dict(), describe_verification(result), chosen(form, out), file)
        holds = bool(result)
    if not holds:
        raise typer.Exit(1)


def receipt(
    index: Annotated[
        int | None, typer.Argument(metavar="N", parser=entry_number, help="The receipt number of a verdict.")
    ] = None,
    tag: TagOption = None,
    ledger: LedgerOption = DEFAULT_LEDGER,
    form: Annotated[Format | None, _RECEIPT.option("A receipt is always JSON; jsonl is one line.")] = None,
    out: OutOption = None,
) -> None:
    """Write the proof of one entry, or with --tag of everything about one run or order."""
    if (index is None) == (not tag):
        raise InputError("give either an entry's number or --tag")
    with open_ledger(ledger) as log:
        document = log.bundle(tags=tag or ()) if index is None else log.receipt(index)
    with open_output(out) as file:
        write_json(document, _RECEIPT.chosen(form, out), file, indent=2)


def checkpoint(ledger: LedgerOption = DEFAULT_LEDGER, form: FormatOption = None, out: OutOption = None) -> None:
    """Print the signed size and root of the log. Keep it where the ledger's owner cannot change it."""
    with open_ledger(ledger) as log:
        note = log.checkpoint()
    origin, size, root, *_ = note.split("\n")
    with open_output(out) as file:
        fields = {"origin": origin, "size": int(size), "root": root, "note": note}
        write_result(fields, note.removesuffix("\n"), chosen(form, out), file)


def key(ledger: LedgerOption = DEFAULT_LEDGER, form: FormatOption = None, out: OutOption = None) -> None:
    """Print the public key that verifies this ledger's checkpoints and receipts."""
    with open_ledger(ledger) as log:
        verifier = log.key()
    with open_output(out) as file:
        write_result({"key": verifier}, verifier, chosen(form, out), file)


def rotate_key(
    no_vouch: Annotated[
        bool, typer.Option("--no-vouch", help="The old key was lost or stolen, so it does not vouch for the new one.")
    ] = False,
    new_key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use this Ed25519 key in PEM, or make the new key there.")
    ] = None,
    ledger: LedgerOption = DEFAULT_LEDGER,
    form: FormatOption = None,
    out: OutOption = None,
) -> None:
    """Replace the signing key. The old key vouches for the new one, and old receipts still verify."""
    from assay.reports.ledger import describe_rotation

    spare([new_key], out=out)
    with open_output(out) as file, open_ledger(ledger) as log:
        path = log.rotate_key(vouch=not no_vouch, new_key_file=new_key)
        result = {"key": log.key(), "key_file": str(path), "vouched": not no_vouch}
        text = describe_rotation(log.key(), path, vouched=not no_vouch, is_named=new_key is not None)
        write_result(result, text, chosen(form, out), file)
