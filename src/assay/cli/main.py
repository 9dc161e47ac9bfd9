"""The `assay` command."""

import gc
import os
import sys
from typing import Annotated

import typer

from assay.cli import battery, calibrate, canon, check, choose, compare, ledger, mcp, models, probe, serve, study
from assay.cli.options import group
from assay.core.errors import AssayError
from assay.reports.status import complain, warnings_as_complaints

_ABOUT = """Check what a language model says before anyone acts on it.

Exit status: 0 it ran; 1 a gate that was asked for failed; 2 bad input or set-up."""

app = group(help=_ABOUT, example="assay check answers.csv")
app.command("check", epilog="Example: assay check answers.csv --map answer=Reply --fail-on refused")(check.check)
app.command(
    "calibrate", epilog="Example: assay calibrate labelled.csv --label right --max-error 0.05 --out assay.toml"
)(calibrate.calibrate)
app.command("choose", epilog="Example: assay choose examples/requests.csv --examples examples/routes.csv")(
    choose.choose
)
app.command(
    "canon", epilog="Example: assay canon arithmetic@v1 '0.1 + 0.2'", context_settings={"ignore_unknown_options": True}
)(canon.canon)
app.command("probe", epilog="Example: assay probe examples/references.csv --out probe.html")(probe.probe)
app.command("compare", cls=compare.CompareCommand, epilog=compare.EXAMPLES)(compare.compare)
app.command("serve", epilog="Example: assay serve --upstream http://localhost:11434/v1")(serve.serve)
app.command("mcp", epilog="Example: assay mcp --policy assay.toml -- python server.py")(mcp.mcp)
app.add_typer(ledger.app, name="ledger")
app.add_typer(battery.app, name="battery")
app.add_typer(study.app, name="study")
app.add_typer(models.app, name="models")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"assay {version('assay')}")
        raise typer.Exit


@app.callback()
def _root(
    context: typer.Context,
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    context.with_resource(warnings_as_complaints())


def main() -> None:
    if sys.argv[1:2] == ["check"]:  # the modules stay to the end, and a batch makes many objects but few cycles
        gc.freeze()
        gc.set_threshold(20_000)
    try:
        app(prog_name="assay")
    except (AssayError, OSError, MemoryError) as error:
        if os.environ.get("ASSAY_TRACEBACK"):
            raise
        complain("there is not enough memory; try a smaller input" if isinstance(error, MemoryError) else str(error))
        sys.exit(2)
