"""`assay calibrate`: how the guard does on labelled rows, and a policy that holds a promised error."""

import sys
from collections.abc import Iterator
from dataclasses import asdict
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from assay.audit.calibration import Labelled, read_labelled
from assay.cli.options import (
    DEFAULT_LEDGER,
    ApiKeyEnvOption,
    BaseUrlOption,
    FastOption,
    FormatOption,
    JudgeOption,
    LedgerOption,
    MapOption,
    ModelOption,
    NoLedgerOption,
    OnlyOption,
    OutOption,
    PolicyOption,
    WorkersOption,
    check_names,
    chosen,
    mapping,
    open_ledger,
    open_output,
    readable,
    spare,
    with_model,
    write_result,
)
from assay.core.errors import AssayError, InputError
from assay.core.jsontext import Json
from assay.files.rows import BadRow, CaseColumns
from assay.guard.guard import Guard
from assay.guard.policy import Policy, resolve_policy
from assay.reports.status import Tally, complain

if TYPE_CHECKING:
    from assay.audit.calibration import ScoredRow
    from assay.stats.calibration import Bound

# An odd row that a check fails on is unverified in use too. Many mean that this is not the guard that will be used.
_FAILURES_BORNE = 0.02


def _rows(files: list[str], columns: CaseColumns, label: str, group: str | None, tally: Tally) -> Iterator[Labelled]:
    unlabelled = 0
    for row in readable((row for path in files for row in read_labelled(path, columns, label, group)), files):
        if isinstance(row, BadRow):
            tally.reject(str(row))
        elif row is None:
            unlabelled += 1
        else:
            yield row
    if unlabelled:
        complain(f"rows left out because `{label}` is empty: {unlabelled:,}")


def _score(rows: Iterator[Labelled], policy: Policy, workers: int, tally: Tally) -> list["ScoredRow"]:
    from assay.audit.calibration import ScoredRow, loosened

    labels, cases = tee(rows)
    checked = tally.count(Guard(policy=loosened(policy)).stream((row.case for row in cases), workers=workers))
    judged = [ScoredRow.of(row, verdict) for (_, verdict), row in zip(checked, labels, strict=True)]
    if not judged:
        raise InputError("there are no labelled rows to measure")
    if policy.judge:
        print(tally.summary(), file=sys.stderr)
    if faults := [row.failure for row in judged if row.failure]:
        message = f"a check could not run on {len(faults):,} of {len(judged):,} rows. {faults[0]}"
        if len(faults) > _FAILURES_BORNE * len(judged):
            raise AssayError(message)
        complain(message)
    return judged


def _keep(policy: Policy, rows: list["ScoredRow"], bound: "Bound", out: Path, ledger: str | None) -> dict[str, Json]:
    """Write the policy, and then its self-model."""
    from assay.audit.calibration import policy_text, record_self_model

    with open_output(out) as file:
        file.write(policy_text(policy, bound))
    print(f"Wrote the policy to {out}. Use it with: assay check --policy {out}", file=sys.stderr)
    if policy.repair or policy.panel:
        complain("the bound covers neither repaired answers nor those that the panel admits")
    if ledger is None:
        return {}
    with open_ledger(ledger) as log:
        self_model, receipt = record_self_model(log, policy, rows, bound)
    print(f"Recorded its self-model as entry {receipt}.", file=sys.stderr)
    return {"self_model": self_model, "receipt": receipt}


def _promise(rows: list["ScoredRow"], max_error: float) -> "tuple[float, Bound] | None":
    from assay.audit.calibration import admit_at_for
    from assay.stats.calibration import CalibrationError

    try:
        return admit_at_for(rows, max_error)
    except CalibrationError as error:
        complain(f"{error}. Rows that share their sources count once, unless --group says otherwise")
        return None


def calibrate(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Cases as for `assay check`, with a label.")],
    label: Annotated[str, typer.Option(metavar="COLUMN", help="Whether the answer is right: true/false, yes/no, 1/0.")],
    max_error: Annotated[
        float | None, typer.Option(metavar="E", help="Find the admit_at that holds this error; --out takes the policy.")
    ] = None,
    group: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Rows with one value here count once, and no others do.")
    ] = None,
    picture: Annotated[Path | None, typer.Option("--plot", metavar="FILE", help="Draw it as PNG, SVG or PDF.")] = None,
    only: OnlyOption = None,
    policy: PolicyOption = None,
    mapped: MapOption = None,
    fast: FastOption = False,
    judge: JudgeOption = False,
    model: ModelOption = None,
    base_url: BaseUrlOption = None,
    api_key_env: ApiKeyEnvOption = None,
    workers: WorkersOption = 1,
    ledger: LedgerOption = DEFAULT_LEDGER,
    no_ledger: NoLedgerOption = False,
    form: FormatOption = None,
    out: OutOption = None,
) -> None:
    """Measure the guard on labelled rows. With --max-error, exit with 1 if the rows cannot support that error."""
    from assay.audit.calibration import measure
    from assay.reports.calibration import describe_bound, describe_measures
    from assay.reports.plots import plot, require_plotting
    from assay.stats.calibration import fewest_rows

    # A policy may be calibrated in place.
    spare([*files, policy if max_error is None else None], out=out, plot=picture)
    if max_error is not None:
        fewest_rows(max_error)
    if picture:
        require_plotting(picture)
    names, tally = check_names(only), Tally()
    rules = with_model(resolve_policy(policy, only=names, fast=fast, judge=judge), model, base_url, api_key_env)
    if (model or base_url) and not rules.judge:
        raise InputError("nothing would use the chat model: add --judge")
    columns = CaseColumns(mapping(mapped, example="answer=Reply"))
    with tally.progress(files):
        rows = _score(_rows(files, columns, label, group, tally), rules, workers, tally)

    promise = None if max_error is None else _promise(rows, max_error)
    report = measure(rows, rules, *(promise or ())[:1]) | {"bound": None}
    text = describe_measures(report)
    if promise:
        admit_at, bound = promise
        report["bound"] = {"admit_at": admit_at, **asdict(bound), "upper": bound.upper}
        text += f"\n\nCalibrated: admit_at = {admit_at:g}. {describe_bound(bound)}"
        if out:
            calibrated = Policy(**dict(rules) | {"admit_at": admit_at})
            report |= _keep(calibrated, rows, bound, out, None if no_ledger else ledger)
    report_file = out if max_error is None else None
    with open_output(report_file) as file:
        write_result(report, text, chosen(form, report_file), file)
    if picture:
        plot(picture, rows, report)
    if tally.bad_rows or tally.errors:
        raise typer.Exit(2)
    if max_error is not None and not promise:
        raise typer.Exit(1)
