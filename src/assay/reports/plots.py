"""The pictures of a calibration and of a sampled function."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from assay.audit.calibration import ScoredRow
from assay.core.errors import InputError, MissingExtraError
from assay.core.jsontext import Json
from assay.stats.calibration import NEVER
from assay.stats.distributions import interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_SUFFIXES = (".png", ".svg", ".pdf")
_BLUE, _ORANGE, _GREY = "#0072b2", "#d55e00", "#666666"


def require_plotting(path: Path) -> None:
    """Asked before the rows are checked, which may take long."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"--plot writes a file that ends in {', '.join(_SUFFIXES)}; found {path}")
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise MissingExtraError("plot", "--plot") from None


def _draw_trade(axes: "Axes", rows: Sequence[ScoredRow], report: dict[str, Json]) -> None:
    admitted = wrong = 0
    shares, errors = [], []
    ranked = sorted((row for row in rows if row.level > NEVER), key=lambda row: -row.level)
    for _, tied in groupby(ranked, key=lambda row: row.level):
        faults = [not row.right for row in tied]
        admitted, wrong = admitted + len(faults), wrong + sum(faults)
        shares.append(admitted / len(rows))
        errors.append(wrong / admitted)
    axes.plot(shares, errors, color=_BLUE, label="as admit_at falls")
    marks = {report["admit_at"]: ("the policy", "o", _BLUE)}
    if bound := report.get("bound"):
        axes.axhline(bound["max_error"], color=_ORANGE, linestyle="--", linewidth=1, label="largest error")
        marks[bound["admit_at"]] = ("calibrated", "D", _ORANGE)
    for line in report["trade"]:
        if line["admit_at"] in marks and line["admitted"]:
            name, marker, colour = marks[line["admit_at"]]
            label = f"{name}: admit_at {line['admit_at']:g}"
            axes.plot(line["share"], line["error"], marker, color=colour, label=label, clip_on=False)
    axes.set(title="Error against share admitted", xlabel="Rows admitted", ylabel="Wrong among admitted")
    axes.set(xlim=(0, None), ylim=(0, None))


def _draw_calibration(axes: "Axes", report: dict[str, Json]) -> None:
    bins = report["calibration"]
    claimed = [one["claimed"] for one in bins]
    lows, highs = zip(*(interval(one["right"], one["rows"]) for one in bins), strict=True)
    axes.plot([0, 1], [0, 1], color=_GREY, linestyle=":", label="as claimed")
    axes.vlines(claimed, lows, highs, color=_BLUE, alpha=0.4, label="95% interval, were rows independent")
    axes.plot(claimed, [one["measured"] for one in bins], "o", color=_BLUE, clip_on=False)
    axes.set(title="Calibration", xlabel="Claimed chance of being right", ylabel="Measured share right")
    axes.set(xlim=(0, 1), ylim=(0, 1))


def plot(path: Path, rows: Sequence[ScoredRow], report: dict[str, Json]) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(10, 4.4), dpi=130, layout="constrained")
    trade, calibration = figure.subplots(1, 2)
    _draw_trade(trade, rows, report)
    _draw_calibration(calibration, report)
    for axes in (trade, calibration):
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.2)
        axes.legend(frameon=False, fontsize="small")
    try:
        figure.savefig(path)
    except OSError as error:
        raise InputError(f"{path}: cannot write there: {error.strerror}") from None


def draw(points: Sequence[tuple[float, float]], path: Path) -> None:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise MissingExtraError("plot", "--png") from None

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(*zip(*points, strict=True), color="#0072b2", marker=".", markersize=3)
    axes.grid(alpha=0.3)
    try:
        figure.savefig(path, format="png", dpi=120)
    except OSError as error:
        raise InputError(f"{path}: cannot write there: {error.strerror}") from None
