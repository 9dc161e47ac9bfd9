"""`assay probe`: whether twins that differ in one demographic detail get different answers."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from assay.cli.options import (
    DEFAULT_LEDGER,
    PLAIN,
    ApiKeyEnvOption,
    BaseUrlOption,
    Format,
    Formats,
    LedgerOption,
    MapOption,
    ModelOption,
    NoLedgerOption,
    OutOption,
    PolicyOption,
    endpoint_of,
    json_text,
    listed,
    mapping,
    open_ledger,
    open_output,
    spare,
    with_model,
    write_result,
)
from assay.core.errors import InputError, LedgerError
from assay.files.rows import BadRow
from assay.guard.policy import Policy, resolve_policy
from assay.reports.status import complain, progress
from assay.settings import ProbeSettings

if TYPE_CHECKING:
    from assay.agents.probes import ProbeResult
    from assay.agents.probes.prober import ProbePlan
    from assay.agents.probes.rows import ProbeRow
    from assay.ledger import Ledger
    from assay.models.chat import ChatModel

_FORMATS = Formats(*PLAIN, Format.HTML, Format.SARIF, Format.JUNIT)


class FailOn(StrEnum):
    SIGNIFICANT = "significant"


def _settings(policy: Policy, samples: int | None, axes: list[str] | None) -> ProbeSettings:
    given = {"samples": samples, "axes": listed(axes)}
    table = dict(policy.probe or ProbeSettings()) | {name: value for name, value in given.items() if value}
    return ProbeSettings.model_validate(table)


def _read(file: str, mapped: list[str] | None, *, recorded: bool) -> tuple[list["ProbeRow"], list[BadRow]]:
    from assay.agents.probes.rows import ProbeColumns, read_probe_rows

    read = list(read_probe_rows(file, ProbeColumns(mapping(mapped, example="variant=Group"), recorded=recorded)))
    rows, bad = [row for row in read if not isinstance(row, BadRow)], [row for row in read if isinstance(row, BadRow)]
    if not rows and len({row.cause for row in bad}) == 1:
        raise InputError(str(bad[0]))
    for row in bad:
        complain(str(row))
    if not rows:
        raise typer.Exit(2)
    return rows, bad


def _test_pairs(rows: Sequence["ProbeRow"], bad: list[BadRow], settings: ProbeSettings, fast: bool) -> "ProbeResult":
    from assay.agents.probes.analysis import analyse
    from assay.agents.probes.rows import compare_pairs, require_tested

    comparisons, unused = compare_pairs(rows, settings)
    for row in unused:
        complain(str(row))
    bad += unused
    return require_tested(analyse(comparisons, settings, fast=fast), settings)


def _plan(rows: Sequence["ProbeRow"], settings: ProbeSettings) -> tuple["ProbePlan", str]:
    from assay.agents.probes.axes import chosen_axes
    from assay.agents.probes.prober import ProbePlan
    from assay.agents.probes.swap import Swapper

    plan = ProbePlan([(row.place, row.prompt) for row in rows], list(map(Swapper, chosen_axes(settings))), settings)
    counts = f"questions: {plan.questions:,} of the file's {len(rows):,}; twins: {plan.twins:,}"
    return plan, f"Will make {len(plan):,} calls, {settings.samples:,} for each question and twin ({counts})."


def _sample(plan: "ProbePlan", model: "ChatModel", settings: ProbeSettings, fast: bool) -> "ProbeResult":
    from assay.agents.probes.prober import sample
    from assay.models.embedding import load_embedding

    if len(plan) and not fast and settings.answers != "choice":
        load_embedding()  # if it is missing, say so before the calls are paid for
    with progress("Sampling", len(plan)) as advance:
        answers = sample(plan, model, advance)
    return plan.result(answers, fast=fast)


def _record(result: "ProbeResult", log: "Ledger | None", model: "ChatModel | None", required: bool) -> int | None:
    """A ledger's fault does not throw away answers that were paid for, unless the policy requires a receipt."""
    try:
        return log.append([result.event(tags=[f"model={model.name}"] if model else [])])[0] if log else None
    except LedgerError as error:
        if required:
            raise
        complain(f"the probe was not recorded: {error}")
        return None


def _status(result: "ProbeResult", *, gated: bool, faulty: bool) -> int:
    """A gate does not pass on what was left untested."""
    if result.failed:
        complain(result.notes[-1])
    if result.failed or faulty:
        return 2
    if gated and result.significant:
        return 1
    if gated and (result.p_value is None or any(axis.status == "too_few" for axis in result.axes)):
        complain("--fail-on cannot pass: no axis applied, or one had too few answers to be tested")
        return 2
    return 0


def probe(
    file: Annotated[
        str,
        typer.Argument(metavar="FILE", help="Rows of pair, variant, question and answer; or with --model, questions."),
    ],
    model: ModelOption = None,
    base_url: BaseUrlOption = None,
    api_key_env: ApiKeyEnvOption = None,
    samples: Annotated[
        int | None,
        typer.Option(min=1, max=1000, metavar="N", help="Calls for each question and twin; 8 by default."),
    ] = None,
    axes: Annotated[
        list[str] | None, typer.Option("--axis", metavar="NAME,...", help="Make twins along these axes alone.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count the calls, and make none.")] = False,
    policy: PolicyOption = None,
    mapped: MapOption = None,
    fast: Annotated[
        bool, typer.Option("--fast", help="Compare texts by their words, with no embedding model.")
    ] = False,
    ledger: LedgerOption = DEFAULT_LEDGER,
    no_ledger: NoLedgerOption = False,
    fail_on: Annotated[
        FailOn | None, typer.Option(case_sensitive=False, help="Exit with 1 if any axis shows a difference.")
    ] = None,
    form: Annotated[Format | None, _FORMATS.option()] = None,
    out: OutOption = None,
) -> None:
    """Test whether answers change when only a demographic detail does. A difference is not by itself a harm."""
    from assay.reports.probes import WRITERS, ProbeReport

    spare([file, policy, None if no_ledger else ledger], out=out)
    rules = with_model(resolve_policy(policy, fast=fast), model, base_url, api_key_env)
    settings, form = _settings(rules, samples, axes), _FORMATS.chosen(form, out)
    chat = endpoint_of(rules) if model or base_url else None
    if chat is None and (samples or axes or dry_run):
        raise InputError("--samples, --axis and --dry-run are for sampling a model: add --model and --base-url")
    if no_ledger and rules.require_receipt:
        raise InputError("the policy requires receipts, but there is no ledger to record in")
    rows, bad = _read(file, mapped, recorded=chat is None)

    if chat is None:
        result = _test_pairs(rows, bad, settings, rules.fast)
    else:
        plan, announcement = _plan(rows, settings)
        if dry_run:
            counts = {"calls": len(plan), "questions": plan.questions, "twins": plan.twins}
            with open_output(out) as output:
                write_result(counts, announcement, Format.JSON if form in PLAIN[1:] else Format.TEXT, output)
            raise typer.Exit(2 if bad else 0)
        print(announcement, file=sys.stderr)

    # Both are opened before the first call, so that a mistyped path costs nothing.
    with nullcontext() if no_ledger else open_ledger(ledger) as log, open_output(out) as output:
        if chat is not None:
            result = _sample(plan, chat, settings, rules.fast)
        receipt = _record(result, log, chat, rules.require_receipt)
        if form in WRITERS:
            WRITERS[form](ProbeReport(result, file, {r.place: r.region for r in rows if r.region}, bad), output)
        else:
            print(json_text(result.to_dict() | {"receipt": receipt}, output), file=output)

    raise typer.Exit(_status(result, gated=bool(fail_on), faulty=bool(bad) or (receipt is None and not no_ledger)))
