"""The picture of a sampled function."""

from collections.abc import Sequence
from pathlib import Path

from assay.core.errors import InputError, MissingExtraError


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
