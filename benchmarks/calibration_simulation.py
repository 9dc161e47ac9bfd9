"""How often a calibrated threshold breaks its promise, in worlds where the true error of each threshold is known."""

import numpy as np

from assay.choice.chooser import tighten
from assay.stats.calibration import CalibrationError, loosest_threshold
from benchmarks.common import table_head, table_row

# The chance that a row is wrong, by its level from 0 to 1, as a multiple of the error that is promised.
WORLDS = {
    "falls as the score rises": lambda level: 8 * (1 - level) ** 2,
    "just over the promise everywhere": lambda level: np.full_like(level, 1.01),
    "a bad patch among high scores": lambda level: np.where(abs(level - 0.75) < 0.03, 6, 0.4) + 4 * (level < 0.3),
}
_GRID = np.linspace(0, 1, 20_001)


def _guard_draw(random: np.random.Generator, world: str, rows: int, max_error: float) -> float:
    """The true error of what one calibration admits."""
    levels = random.random(rows)
    wrong = random.random(rows) < max_error * WORLDS[world](levels)
    threshold, _ = loosest_threshold(levels.tolist(), wrong.tolist(), max_error)
    return max_error * WORLDS[world](_GRID[threshold <= _GRID]).mean()


def _chooser_draw(random: np.random.Generator, world: str, rows: int, max_error: float) -> float:
    """Here the level is the mean of a top score and a margin, and the path is set by the rows' own quantiles."""
    tops, margins = random.random((2, rows))
    wrong = random.random(rows) < max_error * WORLDS[world]((tops + margins) / 2)
    top, delta, _ = tighten(tops, margins, wrong.tolist(), max_error)
    admitted = np.add.outer(np.linspace(top, 1, 200), np.linspace(delta, 1, 200)) / 2
    return max_error * WORLDS[world](admitted).mean()


DRAWS = {"admit_at": _guard_draw, "radius and delta": _chooser_draw}


def simulate(kind: str, world: str, *, rows: int, draws: int, max_error: float = 0.05) -> tuple[float, float]:
    """The shares of draws in which a promise was made, and in which one was made and broken."""
    random, errors = np.random.default_rng(0), []
    for _ in range(draws):
        try:
            errors.append(DRAWS[kind](random, world, rows, max_error))
        except CalibrationError:
            continue
    return len(errors) / draws, sum(error > max_error for error in errors) / draws


def main() -> None:
    table_head("Setting", "True error", "Rows", "A promise was made", "It was broken")
    for kind in DRAWS:
        for world in WORLDS:
            for rows in (300, 2000):
                made, broken = simulate(kind, world, rows=rows, draws=2000)
                table_row(kind, world, f"{rows:,}", f"{made:.1%}", f"{broken:.1%}")


if __name__ == "__main__":
    main()
