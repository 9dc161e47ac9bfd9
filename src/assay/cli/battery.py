"""`assay battery`: run the batteries, pin a parent, and score a child against it."""

import sys
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from assay.cli.options import (
    DEFAULT_LEDGER,
    PLAIN,
    ApiKeyEnvOption,
    BaseUrlOption,
    Format,
    Formats,
    ModelOption,
    OutOption,
    PolicyOption,
    endpoint_of,
    group,
    listed,
    open_output,
    readable,
    spare,
    with_model,
    write_json,
)
from assay.core.errors import InputError, counted
from assay.files.rows import BadRow
from assay.guard.policy import Policy, resolve_policy
from assay.models.endpoint import Endpoint
from assay.reports.status import complain, progress

if TYPE_CHECKING:
    from assay.batteries import Results

PARENT = Path("assay-parent.json")

app = group(help="Test this installation or a model; gate on it.", example="assay battery run")


class FailOn(StrEnum):
    REJECT = "reject"
    MARGINAL = "marginal"


_FORMATS = Formats(*PLAIN, Format.JUNIT, in_a_file=Format.JSON)
FormatOption = Annotated[Format | None, _FORMATS.option("By default text; with --out, JSON, or JUnit for .xml.")]
OnlyOption = Annotated[
    list[str] | None,
    typer.Option("--only", metavar="NAME,...", help="Families, sub-batteries, forms, `own` or `harvested`."),
]
FixturesOption = Annotated[list[str] | None, typer.Option("--fixtures", metavar="FILE", help="Add these tasks.")]
FastOption = Annotated[bool, typer.Option("--fast", help="Check the cases of --fixtures with no model.")]
SampleOption = Annotated[int | None, typer.Option("--sample", min=1, metavar="N", help="N tasks, the same each time.")]
TokensOption = Annotated[int | None, typer.Option("--max-tokens", min=1, metavar="N", help="The longest reply.")]
LedgerOption = Annotated[
    str | None, typer.Option("--ledger", metavar="PATH_OR_URL", help="Measure its calibration and audit completeness.")
]


def _subject(policy: Policy, name: str | None, url: str | None, key: str | None, tokens: int | None) -> Endpoint | None:
    """Only the options make a model the subject. A policy's own `[model]` then fills in its settings."""
    if name is None and url is None:
        if key or tokens:
            raise InputError("--api-key-env and --max-tokens are for a model; give --model NAME and --base-url URL")
        return None
    policy = with_model(policy, name, url, key)
    if tokens and policy.model:
        policy = Policy(**dict(policy) | {"model": dict(policy.model) | {"max_tokens": tokens}})
    return endpoint_of(policy)


def _run(
    only: list[str] | None,
    fixtures: list[str],
    policy: Policy,
    model: Endpoint | None,
    sample: int | None,
    ledger: str | None,
) -> tuple["Results", bool]:
    """The results, and whether every fixture was read and every task could run."""
    from assay.batteries.catalogue import choose, read_fixtures, shipped
    from assay.batteries.running import run_tasks

    built_in = shipped()
    rows = list(readable(read_fixtures(fixtures, beside=built_in), fixtures)) if fixtures else []
    own = [row for row in rows if not isinstance(row, BadRow)]
    for row in rows:
        if isinstance(row, BadRow):
            complain(str(row))
    with ExitStack() as stack:
        results = run_tasks(
            choose(built_in, own, listed(only)),
            policy=policy,
            model=model,
            sample=sample,
            ledger=ledger,
            resume_in=Path(DEFAULT_LEDGER).parent,
            progress=lambda total: stack.enter_context(progress("Running", total)),
        )
    tasks = (task for result in results.results for task in result.tasks)
    if lost := [task.detail.get("message") for task in tasks if task.reason == "cannot_run"]:
        complain(f"{counted(len(lost), 'task')} could not run: {lost[0]}")
    return results, len(own) == len(rows) and not lost


@app.command(epilog="Example: assay battery run --only 5S,truthtables --out child.json")
def run(
    only: OnlyOption = None,
    fixtures: FixturesOption = None,
    policy: PolicyOption = None,
    fast: FastOption = False,
    model: ModelOption = None,
    base_url: BaseUrlOption = None,
    api_key_env: ApiKeyEnvOption = None,
    max_tokens: TokensOption = None,
    sample: SampleOption = None,
    ledger: LedgerOption = None,
    form: FormatOption = None,
    out: OutOption = None,
) -> None:
    """Run the batteries on this installation and policy, or with --model on that model. A stopped run resumes."""
    from assay.reports.batteries import describe_run, run_as_junit, summarize
    from assay.reports.junit import write_junit

    spare([*(fixtures or ()), policy], out=out)
    rules = resolve_policy(policy, fast=fast)
    subject = _subject(rules, model, base_url, api_key_env, max_tokens)
    results, is_whole = _run(only, fixtures or [], rules, subject, sample, ledger)
    form = _FORMATS.chosen(form, out)
    with open_output(out) as file:
        if form in (Format.JSON, Format.JSONL):
            write_json(results.to_dict(), form, file, indent=1)
        elif form is Format.JUNIT:
            write_junit(run_as_junit(results), file)
        else:
            print(describe_run(results), file=file)
    if out or form is not Format.TEXT:
        print(summarize(results), file=sys.stderr)
    if not is_whole:
        raise typer.Exit(2)


@app.command(epilog="Example: assay battery pin --model small --base-url http://localhost:8000/v1")
def pin(
    earlier: Annotated[Path | None, typer.Argument(metavar="[RESULTS]", help="Pin this run, and make none.")] = None,
    only: OnlyOption = None,
    fixtures: FixturesOption = None,
    policy: PolicyOption = None,
    fast: FastOption = False,
    model: ModelOption = None,
    base_url: BaseUrlOption = None,
    api_key_env: ApiKeyEnvOption = None,
    max_tokens: TokensOption = None,
    sample: SampleOption = None,
    ledger: LedgerOption = None,
    out: OutOption = None,
) -> None:
    """Keep a run as the parent that `score` compares with: in assay-parent.json, or in --out."""
    from assay.batteries import Results
    from assay.reports.batteries import summarize

    out = out or PARENT
    spare([*(fixtures or ()), policy], out=out)
    if earlier is None:
        rules = resolve_policy(policy, fast=fast)
        subject = _subject(rules, model, base_url, api_key_env, max_tokens)
        results, is_whole = _run(only, fixtures or [], rules, subject, sample, ledger)
        if not is_whole:
            raise InputError("nothing was pinned, since some fixtures could not be read or run")
    elif any((only, fixtures, policy, fast, model, base_url, api_key_env, max_tokens, sample, ledger)):
        raise InputError("give either a file of results to pin, or the options of a new run")
    else:
        results = Results.load(earlier)
    with open_output(out) as file:
        print(results.to_json(), file=file)
    print(f"{summarize(results)} Pinned in {out}.", file=sys.stderr)


@app.command(epilog="Example: assay battery score --parent parent.json --child child.json --out score.xml")
def score(
    child: Annotated[Path, typer.Option(metavar="FILE", help="The results of the new run.")],
    parent: Annotated[Path, typer.Option(metavar="FILE", help="The results to compare them with.")] = PARENT,
    weight: Annotated[
        list[str] | None, typer.Option(metavar="TERM=N", help="Weigh 5S, 5T, 5F, calibration, audit, drop or cost.")
    ] = None,
    fail_on: Annotated[FailOn, typer.Option(case_sensitive=False, help="The best verdict that fails.")] = FailOn.REJECT,
    form: FormatOption = None,
    out: OutOption = None,
) -> None:
    """Say ACCEPT, MARGINAL or REJECT of a child against its parent. Exit with 1 on REJECT."""
    from assay.batteries import fork_score
    from assay.reports.batteries import describe_score, headline, score_as_junit
    from assay.reports.junit import write_junit

    spare([parent, child], out=out)
    pairs = (pair.partition("=") for pair in listed(weight) or ())
    result = fork_score(parent, child, weights={name.strip(): value for name, _, value in pairs})
    failed = result.verdict.lower() in (FailOn.REJECT, fail_on)
    form = _FORMATS.chosen(form, out)
    with open_output(out) as file:
        if form in (Format.JSON, Format.JSONL):
            write_json(result.to_dict(), form, file, indent=1)
        elif form is Format.JUNIT:
            write_junit(score_as_junit(result, failed=failed), file)
        else:
            print(describe_score(result), file=file)
    if out or form is not Format.TEXT:
        print(headline(result), file=sys.stderr)
    if failed:
        raise typer.Exit(1)
