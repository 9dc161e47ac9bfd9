"""`assay choose`: a label or a refusal for each row of a file."""

import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from assay.cli.options import (
    DEFAULT_LEDGER,
    PLAIN,
    Format,
    Formats,
    LedgerOption,
    NoLedgerOption,
    OutOption,
    listed,
    mapping,
    open_ledger,
    open_output,
    readable,
    spare,
)
from assay.core.errors import InputError
from assay.files.rows import BadRow
from assay.reports.status import Tally, complain

if TYPE_CHECKING:
    from assay.choice import Choice, Chooser
    from assay.choice.rows import TextRow

_Read = Callable[[str], Iterator["TextRow"]]

_ROWS_A_COMMIT = 128
_FORMATS = Formats(*PLAIN, Format.CSV)


def _reader(mapped: list[str] | None, tally: Tally) -> _Read:
    from assay.choice.rows import TextColumns, read_texts

    columns = TextColumns(mapping(mapped, example="text=Message"))

    def sound(rows: Iterator["TextRow | BadRow"]) -> Iterator["TextRow"]:
        for row in rows:
            if isinstance(row, BadRow):
                tally.reject(str(row))
            else:
                yield row

    return lambda path: sound(readable(read_texts(path, columns), [path]))


def _calibrate(chooser: "Chooser", path: str, read: _Read, max_error: float) -> None:
    from assay.choice import CalibrationError
    from assay.choice.rows import with_option_spellings

    rows = list(with_option_spellings(chooser.labels, read(path)))
    if odd := next((row for row in rows if not row.is_labelled or row.label not in (None, *chooser.labels)), None):
        found = f"the label {odd.label!r} is no option" if odd.is_labelled else "there is no label column"
        raise InputError(f"{odd.place}: {found}; a row that no option fits has an empty or null label")
    try:
        chooser.calibrate([(row.text, row.label) for row in rows], max_error=max_error)
    except CalibrationError as error:
        complain(f"{path}: {error}")
        raise typer.Exit(1) from None


def _chooser(examples: str | None, saved: Path | None, read: _Read, **given: Any) -> "Chooser":
    from assay.choice import Chooser
    from assay.choice.rows import options_of

    settings = {name: value for name, value in given.items() if value is not None}
    if examples and not saved:
        rows = list(read(examples))
        if unlabelled := sum(row.label is None for row in rows):
            complain(f"{examples}: examples left out for want of a label: {unlabelled:,}")
        if unlabelled == len(rows):
            raise InputError(f"{examples}: there are no examples with a label. Name the column with --map label=COLUMN")
        return Chooser(options_of(rows), **settings)
    if not saved or examples:
        raise InputError("give the options with --examples FILE, or a saved chooser with --chooser FILE")
    if settings.keys() & {"radius", "delta"}:
        raise InputError("a saved chooser has its own radius and delta")
    return Chooser.load(saved, **settings)


def _chosen(
    chooser: "Chooser", rows: Iterator["TextRow"], allowed: list[str] | None
) -> Iterator[tuple["TextRow", "Choice"]]:
    from assay.choice.rows import with_option_spellings

    rows = with_option_spellings(chooser.labels, rows)
    while group := list(islice(rows, _ROWS_A_COMMIT)):
        yield from zip(group, chooser.choose_many([row.text for row in group], allowed=allowed), strict=True)


def choose(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="Rows of id, text and perhaps label; - for standard input.")
    ],
    examples: Annotated[
        str | None, typer.Option(metavar="FILE", help="Rows of label and text, or of label and description.")
    ] = None,
    calibration: Annotated[
        str | None, typer.Option(metavar="FILE", help="Other labelled rows; an empty label is off-topic.")
    ] = None,
    max_error: Annotated[
        float | None, typer.Option(metavar="E", help="The largest share of answers that may be wrong, such as 0.05.")
    ] = None,
    allow: Annotated[list[str] | None, typer.Option(metavar="LABEL,...", help="Choose among these alone.")] = None,
    radius: Annotated[
        float | None, typer.Option(metavar="R", help="Of each option's sphere; wider admits more.")
    ] = None,
    delta: Annotated[float | None, typer.Option(metavar="D", help="The least lead over the next option.")] = None,
    embedding: Annotated[
        str | None, typer.Option(metavar="NAME", help="An ONNX embedding model on the hub, or its folder.")
    ] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the fitted chooser here.")] = None,
    saved: Annotated[Path | None, typer.Option("--chooser", metavar="FILE", help="Use a saved chooser.")] = None,
    mapped: Annotated[
        list[str] | None, typer.Option("--map", metavar="FIELD=COLUMN", help="Read id, text or label from this column.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How much of each ranking to write.")] = 5,
    ledger: LedgerOption = DEFAULT_LEDGER,
    no_ledger: NoLedgerOption = False,
    form: Annotated[Format | None, _FORMATS.option()] = None,
    out: OutOption = None,
) -> None:
    """Pick a label for each text, or refuse. Exit with 1 if the calibration rows cannot support --max-error."""
    from assay.reports.calibration import describe_bound
    from assay.reports.choices import ChoiceTally, write_choices
    from assay.stats.calibration import fewest_rows

    spare([file, examples, calibration, saved, None if no_ledger else ledger], out=out, save=save)
    form = _FORMATS.chosen(form, out)
    if (calibration is None) != (max_error is None):
        raise InputError("--calibration and --max-error go together")
    if max_error is not None:
        fewest_rows(max_error)
    faults, tally = Tally(), ChoiceTally()
    read = _reader(mapped, faults)
    rows = read(file)

    with nullcontext() if no_ledger else open_ledger(ledger) as log:
        chooser = _chooser(examples, saved, read, model=embedding, radius=radius, delta=delta, ledger=log)
        if calibration and max_error:
            _calibrate(chooser, calibration, read, max_error)
        if save:
            chooser.save(save)
        chooser.choose_many([], allowed=listed(allow))  # an unknown label is found before --out is emptied
        promise = describe_bound(chooser.bound) if chooser.bound and not allow else "No error is promised."
        print(f"Radius {chooser.radius:.4g}, delta {chooser.delta:.4g}. {promise}", file=sys.stderr)
        with open_output(out) as output:
            write_choices(tally.count(_chosen(chooser, rows, listed(allow))), form, output, top=top)
    print(tally.summary(), file=sys.stderr)
    if faults.bad_rows or (tally.unrecorded and not no_ledger):
        raise typer.Exit(2)
