"""A guard's measurements and promises as a person reads them."""

from collections.abc import Sequence

from assay.core.jsontext import Json
from assay.stats.threshold import Bound


def share(count: int, total: int) -> str:
    return f"{count:,} of {total:,}" + (f" ({count / total:.1%})" if total else "")


def describe_bound(bound: Bound) -> str:
    return (
        f"With 95% confidence, at most {bound.max_error * 100:g}% of what is admitted is wrong. That rests on "
        f"{bound.rows:,} independent rows: {bound.admitted:,} admitted, {bound.wrong:,} of them wrong."
    )


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def table(*rows: Sequence[str]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]


def describe_measures(report: dict[str, Json]) -> str:
    confusion = ((name, f"{of['right']:,}", f"{of['wrong']:,}") for name, of in report["confusion"].items())
    bins = (
        (
            f"{one['low']:.1f} to {one['high']:.1f}",
            f"{one['rows']:,}",
            *map(_percent, (one["claimed"], one["measured"])),
        )
        for one in report["calibration"]
    )
    trade = (
        (f"{one['admit_at']:g}", f"{one['admitted']:,}", *(_percent(one[key]) for key in ("share", "error", "upper")))
        for one in report["trade"]
    )
    auroc = "none, since the rows are all right or all wrong" if report["auroc"] is None else f"{report['auroc']:.3f}"
    lines = [
        f"{report['rows']:,} labelled rows, which count as {report['independent_rows']:,} independent ones.",
        f"\nDecisions at admit_at = {report['admit_at']:g}",
        *table(("", "right", "wrong"), *confusion),
        f"\nAUROC: {auroc}",
        f"\nCalibration: the mean gap between claimed and measured is {report['calibration_error']:.3f}",
        *table(("chance right", "rows", "claimed", "measured"), *bins),
        "\nError against share admitted",
        *table(("admit_at", "admitted", "share", "wrong", "95% bound"), *trade),
        "Each bound is for its own line. To pick a line and keep a promise, use --max-error.",
    ]
    return "\n".join(lines)
