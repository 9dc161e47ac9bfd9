"""`assay canon`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from assay.cli.options import Format, FormatOption, OutOption, chosen, open_output, spare, write_result, write_rows
from assay.core.errors import InputError, MissingExtraError
from assay.core.jsontext import Json, as_text
from assay.core.limits import MAX_ANSWER_BYTES
from assay.reports.blocks import printable
from assay.reports.status import complain

if TYPE_CHECKING:
    from assay.canon import Canonical

_SAMPLED = "function-sampled@v1"
_PREVIEW_CHARS = 200


def _list(form: Format, out: Path | None) -> None:
    from assay.canon import forms

    rows = [{"key": one.key, "summary": one.summary, "example": one.example} for one in forms().values()]
    with open_output(out) as file:
        if form is Format.TEXT:
            file.writelines(printable(f"{row['key']:<26}{row['summary']}\n{'':<28}{row['example']}\n") for row in rows)
        else:
            write_rows(rows, form, file)


def _piped() -> str:
    """Up to four bytes past the limit are read, so that a longer input is rejected and never cut short."""
    data = sys.stdin.buffer.read(MAX_ANSWER_BYTES + 4)
    try:
        return data.decode("utf-8-sig", "replace" if len(data) > MAX_ANSWER_BYTES + 3 else "strict")
    except UnicodeDecodeError as error:
        raise InputError(f"standard input is not UTF-8, at byte {error.start}") from None


def _sampled(canonical: "Canonical", png: Path | None) -> dict[str, Json]:
    from assay.canon.tables import read_samples
    from assay.reports.plots import draw

    grid, points = read_samples(canonical.text)
    try:
        if png:
            draw(points, png)
    except MissingExtraError as error:
        complain(f"no picture was drawn: {error}")
        png = None
    return {"grid": grid, "png_path": png and str(png)}


def canon(
    key: Annotated[str | None, typer.Argument(metavar="[FORM]", help="Leave it out to list the forms.")] = None,
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="The input; - reads standard input.")] = None,
    png: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw a sampled function.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Show all the bytes, not the first 200 characters.")] = False,
    form: FormatOption = None,
    out: OutOption = None,
) -> None:
    """Print the canonical bytes of a text and their SHA-256, or list the forms."""
    from assay.canon import RejectedError, canonicalize

    if png and key != _SAMPLED:
        raise InputError(f"--png draws only {_SAMPLED}")
    spare([], out=out, png=png)
    if key is None:
        _list(chosen(form, out), out)
        return
    if text is None:
        raise InputError("give the text after the form, or - to read standard input; `assay canon` lists the forms")
    try:
        canonical = canonicalize(key, _piped() if text == "-" else text)
    except RejectedError as error:
        raise InputError(f"{key} rejects the input ({error.code}): {error}") from None

    result: dict[str, Json] = {
        "pi_star_ref": key,
        "canonical_bytes_sha256": canonical.sha256,
        "canonical_bytes_preview": canonical.text[: None if full else _PREVIEW_CHARS],
        "canonical_bytes_total_chars": len(canonical.text),
        "losses": list(canonical.losses),
    }
    result |= _sampled(canonical, png) if key == _SAMPLED else {}
    lines = (f"{name}: {as_text(value)}" for name, value in result.items())
    with open_output(out) as file:
        write_result(
            result, printable("\n".join(line.replace("\n", "\n  ") for line in lines)), chosen(form, out), file
        )
