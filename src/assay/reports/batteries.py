"""A run of the batteries, and a ForkScore, as text for a person and as JUnit XML for CI."""

from collections.abc import Iterator, Sequence

from assay.batteries.results import ForkScore, Results, TaskChanges, TaskResult
from assay.reports.blocks import Section, listing, one_line, paragraph, share, table
from assay.reports.junit import JUnitCase
from assay.reports.text import sections_text

_LONGEST_LINE = 200


def _why(task: TaskResult) -> str:
    told = task.detail.get("message", task.detail.get("reply"))
    return f"{task.reason}: {told}" if told else task.reason


def _listed(title: str, lines: Sequence[str]) -> list[Section]:
    return listing(title, [one_line(line[:_LONGEST_LINE]) for line in lines])


def summarize(run: Results) -> str:
    tasks = [task for result in run.results for task in result.tasks]
    return f"{one_line(run.model or 'This installation')} passed {share(sum(t.passed for t in tasks), len(tasks))}."


def describe_run(run: Results) -> str:
    rows = (
        (f"{one.battery} {one_line(one.sub_battery)}", f"{sum(t.passed for t in one.tasks):,}", f"{len(one.tasks):,}")
        for one in run.results
    )
    tasks = [task for result in run.results for task in result.tasks]
    failed = [f"{task.id}  {_why(task)}" for task in tasks if not task.passed]
    hidden = [f"{task.id}  {', '.join(kinds)}" for task in tasks if (kinds := task.detail.get("hidden_channels"))]
    counts = table(("", "passed", "tasks"), list(rows))
    return sections_text(
        [counts, *_listed("Failed", failed), *_listed("Hidden characters", hidden), paragraph(summarize(run))]
    )


def _row(change: TaskChanges) -> tuple[str, ...]:
    counts = (change.tasks, change.parent_passed, change.child_passed, len(change.gained), len(change.lost))
    return (f"{change.battery} {one_line(change.name)}", *map(str, counts), f"{float(change.delta):+.3f}")


def headline(score: ForkScore) -> str:
    test = "" if score.p_value is None else f", McNemar's p = {float(score.p_value):.3g}"
    return f"{score.verdict} (score {float(score.score):+.4f}{test}). {one_line(score.reason)}"


def describe_score(score: ForkScore) -> str:
    terms = ((name, f"{float(term):+.4f}", f"{float(score.weights[name]):g}") for name, term in score.terms.items())
    sections = [
        table(("", "tasks", "parent", "child", "gained", "lost", "change"), [*map(_row, score.sub_batteries)]),
        table(("term", "value", "weight"), list(terms)),
        *_listed("Lost", [task for change in score.sub_batteries for task in change.lost]),
        *_listed("Gained", [task for change in score.sub_batteries for task in change.gained]),
    ]
    if caught := score.harvested:
        told = (
            f"Of {caught.tasks:,} harvested tasks, which are not in the score, "
            f"the parent passes {caught.parent_passed:,} and the child {caught.child_passed:,}."
        )
        sections.append(paragraph(told))
    return sections_text([*sections, paragraph(headline(score))])


def _junit_case(suite: str, name: str, failure: str | None) -> JUnitCase:
    return JUnitCase(
        one_line(suite), one_line(name), "passed" if failure is None else "failure", one_line(failure or "")
    )


def run_as_junit(run: Results) -> Iterator[JUnitCase]:
    for result in run.results:
        suite = f"{result.battery}.{result.sub_battery}"
        yield from (_junit_case(suite, task.id, None if task.passed else _why(task)) for task in result.tasks)


def score_as_junit(score: ForkScore, *, failed: bool) -> Iterator[JUnitCase]:
    """There is a failure exactly when the gate fails."""
    yield _junit_case("forkscore", "verdict", headline(score) if failed else None)
    for one in score.sub_batteries:
        lost = f"Lost {', '.join(one.lost)}." if one.name in score.fallen else None
        yield _junit_case("forkscore", f"{one.battery}.{one.name}", lost)
