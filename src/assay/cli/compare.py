"""`assay compare`: is the new prompt or model better than the old, or worse?"""

import sys
from collections.abc import Mapping
from enum import StrEnum
from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer
from typer.core import TyperCommand

from assay.cli.options import (
    DEFAULT_LEDGER,
    PLAIN,
    ApiKeyEnvOption,
    BaseUrlOption,
    FastOption,
    Format,
    Formats,
    LedgerOption,
    MapOption,
    ModelOption,
    NoLedgerOption,
    OnlyOption,
    OutOption,
    PolicyOption,
    WorkersOption,
    check_names,
    json_text,
    mapping,
    open_output,
    spare,
    with_model,
)
from assay.core.data import private_file
from assay.core.errors import InputError
from assay.core.jsontext import Json, digest
from assay.guard.guard import Guard
from assay.guard.policy import resolve_policy
from assay.reports.blocks import one_line
from assay.reports.status import progress

if TYPE_CHECKING:
    from assay.compare.arms import Arm
    from assay.compare.pairs import Pair, Rows, Side
    from assay.compare.writing import Detector

SHIPPED = "shipped"
EXAMPLES = """\b
Example: assay compare examples/old.jsonl examples/new.jsonl --fail-on worse
Example: assay compare old.txt new.txt --prompts shipped --model NAME --base-url URL --judge NAME --out report.html"""

_ARM = "A file of answers. With --prompts, also a system prompt (.txt, .md), an arm's .toml, or model:NAME."


class FailOn(StrEnum):
    WORSE = "worse"
    NOT_PASSED = "not-passed"


_FORMATS = Formats(*PLAIN, Format.MARKDOWN, Format.HTML)


def _say(message: str) -> None:
    print(one_line(message), file=sys.stderr)


def _detector(name: str) -> "Detector":
    sys.path.append(str(Path.cwd()))
    try:
        found = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"--detector {name} cannot be loaded: {error}. Name it as module:function") from None
    if not callable(found):
        raise InputError(f"--detector {name} is not a function. Name it as module:function")
    return cast("Detector", found)


def _arms(names: "Mapping[Side, str]", prompts: str | None, model: Mapping[str, Json]) -> "dict[Side, Arm | Rows]":
    from assay.compare.arms import is_recipe, read_recipe

    if prompts is None:
        return dict(names)
    if not any(map(is_recipe, names.values())):
        raise InputError("--prompts is for an arm that is to be generated: a .txt, .md or .toml file, or model:NAME")
    return {side: read_recipe(name, model) if is_recipe(name) else name for side, name in names.items()}


def _answered(names: "Mapping[Side, str]", columns: Mapping[str, str]) -> "list[Pair]":
    from assay.compare.arms import is_recipe
    from assay.compare.pairs import read_pairs

    try:
        return read_pairs(names["old"], names["new"], columns=columns)
    except InputError as error:
        if any(map(is_recipe, names.values())):  # a .txt may be a table too, so it is tried as one first
            raise InputError(f"{error}. To generate answers, add --prompts FILE or --prompts {SHIPPED}") from None
        raise


def _save(folder: Path, pairs: "list[Pair]", arms: "Mapping[Side, Arm | Rows]") -> None:
    """Named by their content, so that a later run overwrites no answers that ballots were made of."""
    from assay.compare.arms import Arm
    from assay.reports.compare import write_arm

    for side in (side for side, arm in arms.items() if isinstance(arm, Arm)):
        path = folder / f"{side}-{digest([pair.case(side).to_dict() for pair in pairs])[:8]}.jsonl"
        write_arm(private_file(path), pairs, side)
        _say(f"The {side} arm's answers are in {path}.")


def _write(result: Mapping[str, Json], form: Format | None, out: Path | None) -> None:
    from assay.reports.compare import write_html, write_markdown, write_text

    form = _FORMATS.chosen(form, out)
    with open_output(out) as file:
        if form in (Format.JSON, Format.JSONL):
            print(json_text(result, file), file=file)
        else:
            {Format.TEXT: write_text, Format.MARKDOWN: write_markdown, Format.HTML: write_html}[form](result, file)
    if out or form is not Format.TEXT:
        _say(result["summary"])
        for warning in result["warnings"]:
            _say(f"Warning: {warning['message']}")


def _gate(result: Mapping[str, Json], fail_on: FailOn) -> None:
    """Ballots that are in favour do not excuse an arm that the checks find worse."""
    from assay.compare.conclusion import was_judged

    is_worse = "worse" in (result["decision"], result["checks"]["decision"])
    if is_worse or (fail_on is FailOn.NOT_PASSED and not result["passes"]):
        raise typer.Exit(1)
    if not was_judged(result):
        raise InputError("--fail-on has nothing to go by: the checks admit no answer, and no ballots were cast")


class CompareCommand(TyperCommand):
    """`--judge NAME` names the model that fills in ballots. With no name it is `--judge` as on `check`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_bare = (arg == "--judge" and after.startswith("--") for arg, after in pairwise([*args, "--"]))
        return super().parse_args(
            ctx, ["--judge-doubts" if bare else arg for arg, bare in zip(args, is_bare, strict=True)]
        )


def compare(
    old: Annotated[str, typer.Argument(metavar="OLD", help=_ARM)],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The same, for the arm on trial.")],
    prompts: Annotated[
        str | None, typer.Option(metavar="FILE", help=f"Generate answers to these, or to the 20 `{SHIPPED}`.")
    ] = None,
    model: ModelOption = None,
    base_url: BaseUrlOption = None,
    api_key_env: ApiKeyEnvOption = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, metavar="N", help="The longest generated answer.")] = None,
    attempts: Annotated[
        int, typer.Option(min=1, metavar="N", help="Most tries for a passage to clear the floor and match in length.")
    ] = 3,
    judge: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The model that fills in ballots. With no NAME, --model settles what the checks leave in doubt.",
        ),
    ] = None,
    judge_doubts: Annotated[bool, typer.Option("--judge-doubts", hidden=True)] = False,
    judge_base_url: Annotated[str | None, typer.Option(metavar="URL", help="Its server, if not --base-url.")] = None,
    judge_api_key_env: Annotated[str | None, typer.Option(metavar="VARIABLE", help="Its key's variable.")] = None,
    export_ballots: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the ballots (.csv, .jsonl), and their key beside them.")
    ] = None,
    ballots: Annotated[Path | None, typer.Option(metavar="FILE", help="Read ballots that were filled in.")] = None,
    detector: Annotated[
        str | None, typer.Option(metavar="MODULE:FUNCTION", help="Score each text for being machine-made.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="For generating, and for the order of the ballots.")] = 0,
    keep_in: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Where answers and replies are kept, so that a run can resume.")
    ] = Path(".assay/compare"),
    fresh: Annotated[bool, typer.Option("--fresh", help="Discard these models' kept replies; ask again.")] = False,
    only: OnlyOption = None,
    policy: PolicyOption = None,
    mapped: MapOption = None,
    fast: FastOption = False,
    workers: WorkersOption = 1,
    ledger: LedgerOption = DEFAULT_LEDGER,
    no_ledger: NoLedgerOption = False,
    fail_on: Annotated[
        FailOn | None, typer.Option(case_sensitive=False, help="Exit with 1 if the new arm is this.")
    ] = None,
    form: Annotated[Format | None, _FORMATS.option()] = None,
    out: OutOption = None,
) -> None:
    """Say whether a new prompt or model is better than the old, or worse, or that there is not enough data.

    Rows join on `id`. Blind ballots decide where there are any, and otherwise the checks do.
    """
    from assay.compare.arms import endpoint, merged_model_settings, write_arms
    from assay.compare.ballots import fill_in, make_ballots
    from assay.compare.comparison import CHECK_CRASHED, compare_pairs, note_folder
    from assay.compare.pairs import read_prompts
    from assay.models.reply_cache import ReplyCache
    from assay.reports.compare import key_file, require_exportable, write_ballots

    names: dict[Side, str] = {"old": old, "new": new}
    columns = mapping(mapped, example="answer=Reply")
    if export_ballots:
        require_exportable(export_ballots)
    exported = {"export-ballots": export_ballots, "export-ballots' key": export_ballots and key_file(export_ballots)}
    spare([old, new, prompts, ballots, policy, None if no_ledger else ledger], out=out, **exported)
    rules = resolve_policy(policy, only=check_names(only), fast=fast, judge=judge_doubts)
    options = {"name": model, "base_url": base_url, "api_key_env": api_key_env}
    common = merged_model_settings(rules.model.model_dump() if rules.model else {}, options)
    judging = {"name": judge, "base_url": judge_base_url, "api_key_env": judge_api_key_env}
    if guard_asks_model := bool(rules.repair or rules.judge or rules.panel):
        rules = with_model(rules, model, base_url, api_key_env)
    is_judged = any(judging.values()) or (any(options.values()) and not (prompts or guard_asks_model))
    if ballots and (is_judged or export_ballots):
        raise InputError("--ballots reads votes that were cast elsewhere, so it takes no judge and no --export-ballots")
    judge_model = endpoint(common, judging) if is_judged else None
    arms = _arms(names, prompts, merged_model_settings(common, {"max_tokens": max_tokens}))
    detect = _detector(detector) if detector else None
    guard = Guard(policy=rules, ledger=None if no_ledger else ledger)

    with guard, progress("Replies and verdicts") as advance:
        note_folder(guard, folder := keep_in if prompts or judge_model else None)
        replies = ReplyCache(folder, fresh=fresh, advance=advance)
        if prompts is None:
            pairs = _answered(names, columns)
        else:
            asked = read_prompts(None if prompts == SHIPPED else prompts, columns=columns)
            pairs = write_arms(
                arms, asked, policy=rules, attempts=attempts, seed=seed, replies=replies, columns=columns
            )
            _save(keep_in, pairs, arms)
        cast_here = fill_in(make_ballots(pairs, seed=seed), judge_model, replies) if judge_model else None
        if export_ballots:
            write_ballots(export_ballots, cast_here or make_ballots(pairs, seed=seed), pairs)
            _say(f"Wrote {2 * len(pairs):,} ballots to {export_ballots}; their key is {key_file(export_ballots)}.")
        result = compare_pairs(
            pairs,
            names=names,
            guard=guard,
            ballots=cast_here or ballots,
            detector=detect,
            cost=replies.cost,
            workers=workers,
            advance=advance,
        ).to_dict()
    _write(result, form, out)

    is_broken = any(warning["code"] == CHECK_CRASHED for warning in result["warnings"])
    if is_broken or (result["receipt"] is None and not no_ledger):
        raise typer.Exit(2)
    if fail_on:
        _gate(result, fail_on)
