"""A guard's measurements and promises as a person reads them."""

from assay.core.jsontext import Json
from assay.reports.blocks import paragraph, table
from assay.reports.text import sections_text
from assay.stats.calibration import Bound


def describe_bound(bound: Bound) -> str:
    return (
        f"With 95% confidence, at most {bound.max_error * 100:g}% of what is admitted is wrong. That rests on "
        f"{bound.rows:,} independent rows: {bound.admitted:,} admitted, {bound.wrong:,} of them wrong."
    )


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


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
    gap = f"Calibration: the mean gap between claimed and measured is {report['calibration_error']:.3f}"
    sections = [
        paragraph(f"{report['rows']:,} labelled rows, which count as {report['independent_rows']:,} independent ones."),
        table(("", "right", "wrong"), list(confusion), title=f"Decisions at admit_at = {report['admit_at']:g}"),
        paragraph(f"AUROC: {auroc}"),
        table(("chance right", "rows", "claimed", "measured"), list(bins), title=gap),
        table(("admit_at", "admitted", "share", "wrong", "95% bound"), [*trade], title="Error against share admitted"),
        paragraph("Each bound is for its own line. To pick a line and keep a promise, use --max-error."),
    ]
    return sections_text(sections)
