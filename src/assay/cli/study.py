"""`assay study`: build a blind study with people, and analyse their votes."""

from pathlib import Path
from typing import Annotated

import typer

from assay.cli.options import (
    FormatOption,
    MapOption,
    OutOption,
    chosen,
    group,
    mapping,
    open_output,
    spare,
    write_result,
)
from assay.core.errors import InputError
from assay.guard.policy import resolve_policy
from assay.reports.blocks import printable
from assay.reports.status import complain

app = group(help="Build and analyse a blind study with people.", example="assay study build old.jsonl new.jsonl")

FolderArgument = Annotated[Path, typer.Argument(metavar="FOLDER", help="The study's folder.", show_default=False)]


@app.command(epilog="Example: assay study build old.jsonl new.jsonl my-study --raters 3")
def build(
    old: Annotated[str, typer.Argument(metavar="OLD", help="The old arm's answers.", show_default=False)],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The new arm's, with the same ids.", show_default=False)],
    folder: FolderArgument = Path("study"),
    raters: Annotated[int, typer.Option(min=0, max=100, metavar="N", help="Sheets to make; 0 for the browser.")] = 3,
    sample: Annotated[int | None, typer.Option(min=1, metavar="N", help="Draw N of the pairs; at least 50.")] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Draws the sample, sides and order.")] = 0,
    mapped: MapOption = None,
    form: FormatOption = None,
    out: OutOption = None,
) -> None:
    """Write a sheet for each rater, the rubric, and a key that raters never see, into FOLDER (by default `study`)."""
    from assay.compare.pairs import read_pairs
    from assay.compare.study import KEY, SHEETS, StudyPair, build_study

    if out and (out.is_dir() or not out.suffix):
        raise InputError(
            f"--out is a file for the summary. For the study's folder, run: assay study build OLD NEW {out}"
        )
    spare([old, new, folder / KEY], folder, out=out)
    joined = read_pairs(old, new, columns=mapping(mapped, example="answer=Reply"))
    pairs = (StudyPair(pair.id, pair.question, pair.text("old"), pair.text("new")) for pair in joined)
    count = len(build_study(folder, pairs, raters=raters, sample=sample, seed=seed).key.pairs)
    sheets = [str(path) for path in sorted((folder / SHEETS).glob("rater-*"))]
    lines = [
        f"Built a study of {count:,} pairs. Keep {folder / KEY} from the raters.",
        *[f"Give each rater a sheet of their own from {folder / SHEETS}, and put the filled ones back there."][:raters],
        f"To take votes in a browser: assay serve --study {folder}",
        f"When the votes are in: assay study analyse {folder}",
    ]
    result = {"folder": str(folder), "key": str(folder / KEY), "pairs": count, "seed": seed, "sheets": sheets}
    with open_output(out) as file:
        write_result(result, printable("\n".join(lines)), chosen(form, out), file)


@app.command(epilog="Example: assay study analyse my-study 'Downloads/ratings (Ana).xlsx'")
def analyse(
    folder: FolderArgument,
    sheets: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[SHEET]...", help="Filled sheets, or folders of them, kept elsewhere."),
    ] = None,
    policy: Annotated[Path | None, typer.Option(metavar="FILE", help="Its style table sets the signals.")] = None,
    form: FormatOption = None,
    out: OutOption = None,
) -> None:
    """Count the votes of the sheets and the browser; report agreement, and which signals graduate to gates."""
    from assay.compare.study import KEY, Study, analysis
    from assay.compare.study.returns import sheet_files
    from assay.reports.study import describe_study

    study = Study(folder)
    spare([folder / KEY, policy, *sheet_files(study, sheets or ())], out=out)
    found = analysis.analyse(study, sheets or (), policy=resolve_policy(policy))
    with open_output(out) as file:
        write_result(found.to_dict(), describe_study(found), chosen(form, out), file)
    if found.bad_rows:
        complain(found.bad_rows[0] + f" (and {len(found.bad_rows) - 1:,} more)" * (len(found.bad_rows) > 1))
        raise typer.Exit(2)
