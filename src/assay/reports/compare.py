"""The report of a comparison, for a terminal, a pull request or a browser, and the arms and ballots beside it."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TextIO

from assay.compare.ballots import FIELDS, ballot_key, cell, read_ballots
from assay.compare.conclusion import p_text
from assay.compare.pairs import SIDES, Pair, Side
from assay.core.errors import InputError, counted
from assay.core.jsontext import Json, dumps
from assay.files.rows import Row, fold
from assay.reports.blocks import (
    Contrast,
    Contrasts,
    Estimate,
    Paragraph,
    Plot,
    Section,
    ShownAnswer,
    Table,
    one_line,
    paragraph,
)
from assay.reports.markdown import as_markdown, code, code_lines, inert
from assay.reports.text import write_sections
from assay.reports.writers import csv_cell

Result = Mapping[str, Json]

_MOST_REGISTERS = 12
_HOLDS = {True: "holds", False: "fails", None: "not measured"}
_TONES = {"better": "good", "worse": "bad", "inconclusive": "warn"}


def words(name: str) -> str:
    return name.replace("_", " ")


def _estimate(label: str, value: float, interval: Sequence[float], *, zero: float = 0, scale: float = 1) -> Estimate:
    low, high = interval
    tone = "good" if low > zero else "bad" if high < zero else "plain"
    return Estimate(label, value * scale, low * scale, high * scale, tone)


def _shares(title: str, tests: Mapping[str, Result], *, is_bias: bool = False) -> list[Plot]:
    rows = [
        _estimate(f"{label} ({test['wins']:,} of {decided:,})", test["share"], test["interval"], zero=0.5, scale=100)
        for label, test in tests.items()
        if (decided := test["wins"] + test["losses"])
    ]
    rows = [row._replace(tone="warn") if is_bias and row.tone != "plain" else row for row in rows]
    return [Plot(title, rows, 50, "%.0f%%")] if rows else []


def _means(title: str, means: Mapping[str, Result | None], *, most: float, register: str | None = None) -> list[Plot]:
    """No difference can be past `most`. A single prompt has no interval, and gets that whole range."""
    rows = []
    for name, mean in means.items():
        if mean:
            low, high = mean["interval"] or (-most, most)
            rows.append(_estimate(words(name), mean["difference"], (max(low, -most), min(high, most))))
    return [Plot(title, rows, format="%+.3f" if most == 1 else "%+.2f", register=register)] if rows else []


def _ballots(ballots: Result) -> Section:
    note = (
        f"The win rate is {ballots['win_rate']:.1%}, where a prompt that is not decided scores a half"
        f" (sign test, {p_text(ballots['p_value'])}). Of {2 * ballots['prompts']:,} ballots, {ballots['cast']:,} were"
        f" cast, {ballots['unreadable']:,} unreadable and {ballots['missing']:,} missing."
    )
    tests = {"keep": ballots, "keep, matched in length": ballots["matched"], "want next": ballots["want_next"]}
    counts = {
        "won": "wins",
        "lost": "losses",
        "flipped by order": "flips",
        "tied": "ties",
        "lacking a vote": "incomplete",
    }
    row = ["prompts", *(f"{ballots[key]:,}" for key in counts.values())]
    return Section(
        "Blind ballots, which decide",
        note,
        [
            *_shares("Share of decided prompts that the new arm won, with 95% intervals", tests),
            *_means("Ratings from 1 to 5, new minus old", ballots["ratings"], most=4),
            Table(["The new arm", *(f"#{name}" for name in counts)], [row]),
        ],
    )


def _checks(result: Result) -> Section:
    checks = result["checks"]
    title = "The checks, which decide" if result["decided_by"] == "checks" else f"The checks: {checks['decision']}"
    if all(checks[side]["unverified"] == result["prompts"] for side in SIDES):
        advice = (
            "" if result["ballots"] else " Add a reference or sources to the rows, or use --judge or --export-ballots."
        )
        return Section("The checks", f"No check could say whether these answers are right.{advice}")
    note = (
        f"Only the new arm is admitted on {checks['only_new']:,}, only the old on {checks['only_old']:,}, both on"
        f" {checks['both']:,} and neither on {checks['neither']:,} (exact McNemar test, {p_text(checks['p_value'])})."
    )
    if any(checks[side]["unverified"] for side in SIDES):
        old, new = (checks[side]["unverified"] / result["prompts"] for side in SIDES)
        note += f" {old:.1%} of the old answers are unverified, and {new:.1%} of the new."
    estimate = _estimate("new minus old", checks["difference"], checks["interval"], scale=100)
    names = [name for name in checks["old"] if name != "repaired" or checks["old"][name] or checks["new"][name]]
    rows = [[side, *(f"{checks[side][name]:,}" for name in names)] for side in SIDES]
    plot = Plot("Share of answers admitted, in points, with its 95% interval", [estimate], format="%+.1f")
    return Section(title, note, [plot, Table(["Arm", *(f"#{name}" for name in names)], rows)])


def _acceptance(result: Result) -> Section:
    rows = [
        [words(name), _HOLDS[criterion["holds"]], criterion["detail"]] for name, criterion in result["criteria"].items()
    ]
    title = f"Acceptance: the new arm {'passes' if result['passes'] else 'does not pass'}"
    note = "These are thresholds and not tests: an arm that is merely as good can meet them." * (len(rows) > 1)
    return Section(title, note, [Table(["Criterion", "Outcome", "Measured"], rows)])


def _contrast(row: Result) -> Contrast:
    """A rationale speaks of A and B, so each is shown with the arm that was A."""
    answers = [
        ShownAnswer(side, shown["answer"], shown.get("faults", ()), *map(shown.get, ("decision", "reason", "receipt")))
        for side, shown in ((side, row[side]) for side in SIDES)
    ]
    given = row.get("rationales", {})
    said = [(f"The judge, with the {side} arm as A", text) for side in SIDES if (text := given.get(f"{side}_first"))]
    return Contrast(row["id"], row["question"], answers, said)


def _regressions(result: Result) -> Iterator[Section]:
    if result["ballots"] and (rows := result["ballots"]["regressions"]):
        note = "The judge kept the old passage in both orders."
        yield Section(f"Regressions on the ballots: {len(rows):,}", note, [Contrasts([*map(_contrast, rows)])])
    if rows := result["checks"]["regressions"]:
        note = "The old answer is admitted and the new one is not."
        yield Section(f"Regressions by the checks: {len(rows):,}", note, [Contrasts([*map(_contrast, rows)])])


def _signals(signals: Result) -> Section:
    plots = _means("All prompts", signals["overall"], most=1)
    registers = sorted(signals["by_register"].items(), key=lambda item: -item[1]["mean"]["prompts"])
    for name, means in registers[:_MOST_REGISTERS]:
        plots += _means(
            f"The {counted(means['mean']['prompts'], 'prompt')} of the register", means, most=1, register=name
        )
    note = "New minus old, with 95% intervals. They are advisory, and of so many a few will exclude 0 by chance."
    return Section("Signals", note + " The JSON has the smaller registers." * (len(registers) > _MOST_REGISTERS), plots)


def _by_arm(label: str, parts: Result, *keys: str, form: str = ",") -> list[str]:
    """A row with each arm's value under these keys; a dash for an arm that has none."""
    cells = []
    for side in SIDES:
        value = parts[side]
        for key in keys:
            value = value and value[key]
        cells.append("–" if value is None else format(value, form))
    return [label, *cells]


def _floor(result: Result) -> Section:
    floor, arms = result["floor"], result["arms"]
    rows = [_by_arm("mean words", arms, "mean_words", form=",.0f")]
    if any(arms[side]["attempts"] for side in SIDES):
        rows.append(_by_arm("attempts in all", arms, "attempts", "total"))
        rows.append(_by_arm("written once only", arms, "attempts", "first_time"))
    if floor:
        rows.append(_by_arm("clean passages", floor, "clean"))
        for rule in sorted(floor["old"]["rules"] | floor["new"]["rules"]):
            rows.append([f"with {words(rule)}", *(f"{floor[side]['rules'].get(rule, 0):,}" for side in SIDES)])
    note = f"{result['matched_in_length']:,} of {result['prompts']:,} pairs are matched in length, within 15%."
    return Section("Floor and length" if floor else "Length", note, [Table(["Passages", "#old", "#new"], rows)])


def _drift(drift: Result) -> Section:
    labels = {
        "openings": "likeness of first sentences",
        "closings": "likeness of last sentences",
        "analogy_reuse": "reuse of one analogy",
        "score": "drift, their mean",
    }
    rows = [_by_arm(label, drift, key, form=".3f") for key, label in labels.items()]
    if any(drift[side]["analogy"] for side in SIDES):
        rows.append(_by_arm("the analogy", drift, "analogy", form=""))
    note = "How far an arm's passages follow one formula, from 0 to 1. Lower is more varied."
    return Section("Drift", note, [Table(["Measure", "#old", "#new"], rows)])


def _judge(ballots: Result) -> Section:
    order = ballots["order"]
    tests = {
        "flips that kept the first passage": order["first"],
        "prompts won by the longer passage": ballots["longer"],
    }
    rate = order["flip_rate"]
    note = f"Order flipped the vote on {rate:.0%} of the prompts that have both votes." if rate is not None else ""
    rows = [[words(name), *(f"{count:,}" for count in counts.values())] for name, counts in order["kept"].items()]
    return Section(
        "The judge: order and length",
        note,
        [
            *_shares("A judge that heeds neither is near 50%", tests, is_bias=True),
            Table(["Order shown", "#kept old", "#kept new", "#tie"], rows),
        ],
    )


def _detector(detector: Result) -> Section:
    note = "It never gates." + f" It gave no score for {detector['failed']:,} of the pairs." * bool(detector["failed"])
    if not (score := detector["score"]):
        return Section("Detector of machine text", note)
    interval = "{:+.3g} to {:+.3g}".format(*score["interval"]) if score["interval"] else "–"
    row = ["mean", f"{score['old']:.3g}", f"{score['new']:.3g}", f"{score['difference']:+.3g}", interval]
    table = Table(["Score", "#old", "#new", "#new minus old", "#95% interval"], [row])
    return Section("Detector of machine text", note, [table])


def sections(result: Result) -> Iterator[Section]:
    if ballots := result["ballots"]:
        yield _ballots(ballots)
    yield _checks(result)
    yield _acceptance(result)
    yield from _regressions(result)
    if result["signals"]:
        yield _signals(result["signals"])
    if result["drift"]:
        yield _drift(result["drift"])
    if ballots:
        yield _judge(ballots)
    if ballots or result["floor"]:
        yield _floor(result)
    if result["detector"]:
        yield _detector(result["detector"])


def footer(result: Result) -> str:
    parts = []
    if (cost := result["cost"]) and cost["calls"]:
        price = "" if cost["cost"] is None else f", at a cost of {cost['cost']:g}"
        parts.append(
            f"Model calls: {cost['calls']:,}, with {cost['input_tokens'] + cost['output_tokens']:,} tokens{price}."
        )
    if result["receipt"] is not None:
        parts.append(f"Recorded as entry {result['receipt']} of the ledger.")
    return " ".join(parts)


def write_text(result: Result, out: TextIO) -> None:
    head = [
        Paragraph(result["summary"], _TONES[result["decision"]]),
        *(Paragraph(f"{side}: {one_line(result['arms'][side]['name'])}", "muted") for side in SIDES),
        *(Paragraph(f"Warning: {one_line(warning['message'])}", "warn") for warning in result["warnings"]),
    ]
    ending = [paragraph(text, tone="muted")] if (text := footer(result)) else []
    write_sections([Section("", blocks=head), *sections(result), *ending], out)


def _markdown_warning(warning: Result) -> str:
    message = one_line(warning["message"])
    quotes_the_judge = warning["code"] == "ballots_unread"
    return f"> **Warning:** {code_lines(message) if quotes_the_judge else inert(message)}"


def write_markdown(result: Result, out: TextIO) -> None:
    parts = [
        f"**{result['summary']}**",
        " · ".join(f"{side}: {code(result['arms'][side]['name'])}" for side in SIDES),
        *map(_markdown_warning, result["warnings"]),
        as_markdown(sections(result)),
        footer(result),
    ]
    print("\n\n".join(filter(None, parts)), file=out)


def write_html(result: Result, out: TextIO) -> None:
    from assay.reports.html import render

    out.write(render("compare.html", result=result, sections=list(sections(result)), ending=footer(result)))


def _write_rows(path: Path, rows: Sequence[Mapping[str, Json]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() != ".csv":
        path.write_text("".join(dumps(row) + "\n" for row in rows), encoding="utf-8")
        return
    # Without the byte order mark, Excel reads the file in the local code page.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        csv.writer(file).writerows([list(rows[0]), *([csv_cell(value, str) for value in row.values()] for row in rows)])


def write_arm(path: Path, pairs: Sequence[Pair], side: Side) -> None:
    cases = (pair.case(side) for pair in pairs)
    _write_rows(
        path, [{key: value for key, value in case.to_dict().items() if key != "extra"} | case.extra for case in cases]
    )


def key_file(ballots: Path) -> Path:
    return ballots.with_suffix(".key.json")


def require_exportable(path: Path) -> None:
    """Someone's votes, or a file of another kind, must not be lost to a slip of --export-ballots for --ballots."""
    if path.suffix.lower() not in (".csv", ".jsonl"):
        raise InputError(f"{path}: ballots are exported as .csv or .jsonl")
    if not path.exists() or not path.stat().st_size:
        return
    fields = set(map(fold, FIELDS))
    try:
        is_unfilled = all(
            isinstance(row, Row) and {fold(name) for name, value in row.values.items() if not cell(value)} >= fields
            for row in read_ballots(path)
        )
    except InputError:
        is_unfilled = False
    if not is_unfilled:
        raise InputError(f"{path} holds more than blank ballots, so it is not overwritten. --ballots reads one back")


def write_ballots(path: Path, ballots: Sequence[Mapping[str, Json]], pairs: Sequence[Pair]) -> None:
    _write_rows(path, ballots)
    key_file(path).write_text(dumps(ballot_key(pairs), indent=1) + "\n", encoding="utf-8")
