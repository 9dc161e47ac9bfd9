"""`assay check`: a verdict for each row of some files."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import typer

from assay.cli.options import (
    DEFAULT_LEDGER,
    PLAIN,
    ApiKeyEnvOption,
    BaseUrlOption,
    FastOption,
    Format,
    Formats,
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
    mapping,
    open_output,
    readable,
    spare,
    with_model,
)
from assay.core.case import Case
from assay.core.errors import InputError, counted
from assay.core.verdict import Verdict
from assay.files.cases import read_placed_cases
from assay.files.read import STANDARD_INPUT
from assay.files.rows import CaseColumns
from assay.guard.guard import Guard
from assay.guard.policy import resolve_policy
from assay.reports.items import Judged, Report, Trail
from assay.reports.status import Advice, Tally, complain
from assay.reports.writers import DOCUMENTS, WRITERS, write_document

Checked = Iterator[tuple[Case, Verdict]]


def batch_name(paths: list[str]) -> str:
    return "\0".join(str(Path(path).absolute()) for path in paths)


def resumed(guard: Guard, checked: Checked) -> Checked:
    """Takes the first verdict at once, so that a batch which cannot be resumed leaves its old output alone."""
    from assay.ledger.database import NoLedgerError

    size = 0
    with suppress(NoLedgerError):
        size = guard.ledger.snapshot().size if guard.ledger else 0
    return _announced(chain(list(islice(checked, 1)), checked), size)


def _announced(checked: Checked, size: int) -> Checked:
    held = 0
    for case, verdict in checked:
        if verdict.receipt is None or verdict.receipt >= size:
            checked = chain([(case, verdict)], checked)
            break
        held += 1
        yield case, verdict
    found = f"Resumed after {counted(held, 'recorded case')}."
    print(found if held else "The ledger has none of this batch, so it starts from the first case.", file=sys.stderr)
    yield from checked


_FORMATS = Formats(*PLAIN, Format.CSV, *DOCUMENTS)
# These report a file that cannot be read, since CI would take an older report that was left in place for this run's.
_READ_BY_CI = (Format.SARIF, Format.JUNIT)


class FailOn(StrEnum):
    REFUSED = "refused"
    UNVERIFIED = "unverified"


def _inputs(files: list[str] | None) -> list[str]:
    if not files and sys.stdin.isatty():
        raise InputError("name a file to check, or pipe one in")
    return files or [STANDARD_INPUT]


def check(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE...", help="JSON Lines, JSON, CSV, TSV, XLSX or Parquet; - for standard input."),
    ] = None,
    only: OnlyOption = None,
    policy: PolicyOption = None,
    mapped: MapOption = None,
    fast: FastOption = False,
    repair: Annotated[bool, typer.Option("--repair", help="Repair what is refused, and check it again.")] = False,
    judge: JudgeOption = False,
    model: ModelOption = None,
    base_url: BaseUrlOption = None,
    api_key_env: ApiKeyEnvOption = None,
    workers: WorkersOption = 1,
    cluster: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Check on this Dask cluster.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Carry on an interrupted batch from what the ledger holds of it.")
    ] = False,
    ledger: LedgerOption = DEFAULT_LEDGER,
    no_ledger: NoLedgerOption = False,
    fail_on: Annotated[
        FailOn | None, typer.Option(case_sensitive=False, help="Exit with 1 if any verdict is this, or worse.")
    ] = None,
    form: Annotated[Format | None, _FORMATS.option()] = None,
    out: OutOption = None,
) -> None:
    """Admit, repair, refuse or leave unverified each answer in some files, and record the verdicts."""
    paths, columns, tally = _inputs(files), CaseColumns(mapping(mapped, example="answer=Reply")), Tally()
    spare([*paths, policy, None if no_ledger else ledger], out=out)
    names = check_names(only)
    rules = with_model(
        resolve_policy(policy, only=names, fast=fast, repair=repair, judge=judge), model, base_url, api_key_env
    )
    if (model or base_url) and not (rules.repair or rules.judge or rules.panel):
        raise InputError("nothing would use the chat model: add --repair or --judge, or a policy with a [panel] table")
    if resume and no_ledger:
        raise InputError("--resume reads what was done from the ledger, so it cannot go with --no-ledger")
    guard = Guard(policy=rules, ledger=None if no_ledger else ledger)
    form, trail, advice = _FORMATS.chosen(form, out), Trail(tally.reject), Advice()
    rows = chain.from_iterable(read_placed_cases(path, columns) for path in paths)

    with guard, tally.progress(paths):
        cases = trail.cases(rows if form in _READ_BY_CI else readable(rows, paths))
        checked = guard.stream(
            cases,
            workers=workers,
            cluster=cluster,
            batch=batch_name(paths),
            resume=resume,
            on_erased=lambda _: tally.leave_out(trail.leave_out()),
        )
        checked = resumed(guard, checked) if resume else checked
        items = trail.items(tally.count(advice.watch(checked)), rules.breaker)
        with open_output(out) as output:
            if form in DOCUMENTS:
                write_document(Report(", ".join(paths), "check", items, fail_on is FailOn.UNVERIFIED), form, output)
            else:
                WRITERS[form](((item.case, item.verdict) for item in items if isinstance(item, Judged)), output)
    for message in advice.messages():
        complain(message)
    print(tally.summary(), file=sys.stderr)

    if tally.bad_rows or tally.errors or (tally.unrecorded and not no_ledger):
        raise typer.Exit(2)
    if fail_on and (tally.decisions["refused"] or tally.decisions[fail_on]):
        raise typer.Exit(1)
