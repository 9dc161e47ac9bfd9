"""`assay models`: the local models, fetched ahead of their first use."""

from pathlib import Path
from typing import Annotated

import typer

from assay.cli.options import (
    Format,
    FormatOption,
    OutOption,
    PolicyOption,
    chosen,
    group,
    open_output,
    spare,
    write_result,
    write_rows,
)
from assay.guard.policy import resolve_policy
from assay.guard.registry import load_checks, models_of
from assay.reports.blocks import one_line

app = group(help="Fetch the local models ahead of time.", example="assay models fetch")

_CACHED = "Assay now needs no network here. For a machine that has none, run this with --to FOLDER and copy the folder."
_COPIED = "Copy {folder} to the other machine, and there set ASSAY_MODELS to its path."


@app.command(epilog="Example: assay models fetch --to assay-models")
def fetch(
    policy: PolicyOption = None,
    to: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Also copy them here, to carry to a machine with no network.")
    ] = None,
    form: FormatOption = None,
    out: OutOption = None,
) -> None:
    """Download the models of `assay check` and `assay choose`, load each once, and say where it is."""
    from assay.models.fetch import fetch_models

    spare([policy], to, out=out)
    rules = resolve_policy(policy)
    models = fetch_models(models_of(load_checks(rules)), to=to)
    stored = [model for model in models if model["folder"]]
    lines = [one_line(f"{model['model']} ({model['bytes'] / 1e6:,.0f} MB) is in {model['folder']}") for model in stored]
    text = "\n".join([*lines, one_line(_COPIED.format(folder=to)) if to else _CACHED])
    with open_output(out) as file:
        if (form := chosen(form, out)) is Format.TEXT:
            write_result(models, text, form, file)
        else:
            write_rows(models, form, file)
