"""A run of the batteries, and a ForkScore, as text for a person and as JUnit XML for CI."""

import re
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from assay.batteries.results import Results, TaskResult
from assay.batteries.score import Change, ForkScore
from assay.reports.calibration import share, table
from assay.reports.escape import one_line

_MOST_LISTED = 20
_LONGEST_LINE = 200
_NOT_XML = re.compile("[\ufffe\uffff]")


def _why(task: TaskResult) -> str:
    told = task.detail.get("message", task.detail.get("reply"))
    return f"{task.reason}: {told}" if told else task.reason


def _listed(title: str, lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield f"\n{title}"
        yield from (f"  {one_line(line[:_LONGEST_LINE])}" for line in lines[:_MOST_LISTED])
    if len(lines) > _MOST_LISTED:
        yield f"  and {len(lines) - _MOST_LISTED:,} more, which --format json lists"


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
    lines = [*table(("", "passed", "tasks"), *rows), *_listed("Failed", failed), *_listed("Hidden characters", hidden)]
    return "\n".join([*lines, f"\n{summarize(run)}"])


def _row(change: Change) -> tuple[str, ...]:
    counts = (change.tasks, change.parent_passed, change.child_passed, len(change.gained), len(change.lost))
    return (f"{change.battery} {one_line(change.name)}", *map(str, counts), f"{float(change.delta):+.3f}")


def headline(score: ForkScore) -> str:
    test = "" if score.p_value is None else f", McNemar's p = {float(score.p_value):.3g}"
    return f"{score.verdict} (score {float(score.score):+.4f}{test}). {one_line(score.reason)}"


def describe_score(score: ForkScore) -> str:
    terms = ((name, f"{float(term):+.4f}", f"{float(score.weights[name]):g}") for name, term in score.terms.items())
    lines = [
        *table(("", "tasks", "parent", "child", "gained", "lost", "change"), *map(_row, score.sub_batteries)),
        "",
        *table(("term", "value", "weight"), *terms),
        *_listed("Lost", [task for change in score.sub_batteries for task in change.lost]),
        *_listed("Gained", [task for change in score.sub_batteries for task in change.gained]),
    ]
    if caught := score.harvested:
        lines.append(
            f"\nOf {caught.tasks:,} harvested tasks, which are not in the score, "
            f"the parent passes {caught.parent_passed:,} and the child {caught.child_passed:,}."
        )
    return "\n".join([*lines, f"\n{headline(score)}"])


def _junit(suites: dict[str, list[tuple[str, str | None]]]) -> str:
    """Each suite's tests, each with its failure if it has one."""

    def clean(text: str) -> str:
        return _NOT_XML.sub("\ufffd", one_line(text))

    root = Element("testsuites", name="assay")
    for name, tests in suites.items():
        failures = sum(failure is not None for _, failure in tests)
        suite = SubElement(root, "testsuite", name=clean(name), tests=str(len(tests)), failures=str(failures))
        for test, failure in tests:
            case = SubElement(suite, "testcase", classname=clean(name), name=clean(test))
            if failure is not None:
                SubElement(case, "failure", message=clean(failure))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}'


def run_as_junit(run: Results) -> str:
    return _junit(
        {
            f"{result.battery}.{result.sub_battery}": [(t.id, None if t.passed else _why(t)) for t in result.tasks]
            for result in run.results
        }
    )


def score_as_junit(score: ForkScore, *, failed: bool) -> str:
    """It has a failure exactly when the gate fails."""
    falls = [
        (f"{one.battery}.{one.name}", f"Lost {', '.join(one.lost)}." if one.name in score.fallen else None)
        for one in score.sub_batteries
    ]
    return _junit({"forkscore": [("verdict", headline(score) if failed else None), *falls]})
