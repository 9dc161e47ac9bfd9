"""The study's path on PandaLM's human votes, and the graduation gate by simulation.

python -m benchmarks.study pandalm
python -m benchmarks.study simulate [STUDIES]
"""

import csv
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from assay.checks.style import SIGNALS
from assay.compare.study import Study, StudyPair, build_study
from assay.compare.study.analysis import Rated, analyse, graduate
from assay.reports.study import describe_study
from benchmarks.common import SHARED, read_rows, table_head, table_row

# A signal's correlation with merit, and the change in trust that goes with it.
SIMULATED = {
    "is noise": (0, 0),
    "is weak": (0.35, 0),
    "is strong": (0.7, 0),
    "is strong, but its texts are trusted half a point less": (0.7, -0.5),
}


def rated_study(rows: list[dict[str, Any]], folder: Path) -> Study:
    """A study whose old arm is `a` and new arm is `b`, with the three raters' votes returned on their sheets."""
    study = build_study(folder, (StudyPair(row["id"], row["question"], str(row["a"]), str(row["b"])) for row in rows))
    votes = {row["id"]: row["raters"] for row in rows}
    with (folder / "sheets" / "returned.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["ballot", "better"])
        for one in study.key.ballots:
            vote = votes[one.pair][int(one.rater.removeprefix("rater-")) - 1]
            writer.writerow([one.ballot, vote if vote == "tie" or one.a == "old" else {"a": "b", "b": "a"}[vote]])
    return study


def kappa_by_statsmodels(rows: list[dict[str, Any]]) -> float:
    from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

    return float(fleiss_kappa(aggregate_raters([row["raters"] for row in rows])[0]))


def pandalm() -> None:
    rows = read_rows(SHARED / "data" / "judging" / "pandalm.jsonl")
    with tempfile.TemporaryDirectory() as folder:
        found = analyse(rated_study(rows, Path(folder)))
    print(describe_study(found))
    table_head("Pairs", "Fleiss' kappa", "By statsmodels", "Strongest signal's Spearman", "Signals that graduate")
    strongest = max(one.spearman or 0 for one in found.signals)
    kappas = (f"{kappa:.12f}" for kappa in (found.kappa, kappa_by_statsmodels(rows)))
    graduated = f"{sum(one.graduates for one in found.signals)} of {len(SIGNALS)}"
    table_row(len(rows), *kappas, f"{strongest:+.2f}", graduated)


def _simulated(random: np.random.Generator, link: float, trust_link: float, pairs: int) -> list[Rated]:
    """Three raters see a pair's merit through noise. `link` is the correlation of merit with the signal's gain."""
    gain = random.normal(size=pairs)
    merit = link * gain + (1 - link**2) ** 0.5 * random.normal(size=pairs)
    preference = np.sign(merit[:, None] + random.normal(scale=0.5, size=(pairs, 3))).mean(axis=1)
    trust = np.round(trust_link * np.sign(gain)[:, None] + random.normal(size=(pairs, 3))).mean(axis=1)
    return [
        Rated(0.5, 0.5 + 0.1 * one, vote, rating) for one, vote, rating in zip(gain, preference, trust, strict=True)
    ]


def simulate(studies: int, pairs: int = 50) -> None:
    random = np.random.default_rng(0)
    table_head("The signal", "Mean Spearman", "Graduates")
    for name, links in SIMULATED.items():
        found = [graduate("cadence", _simulated(random, *links, pairs)) for _ in range(studies)]
        correlation = np.mean([one.spearman for one in found])
        table_row(name, f"{correlation:+.2f}", f"{sum(one.graduates for one in found)} of {studies}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["simulate"]:
        simulate(*map(int, sys.argv[2:] or [300]))
    else:
        pandalm()
