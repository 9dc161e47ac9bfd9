"""The chooser on CLINC150's test rows and, uncalibrated, on small support bots; and the cost of a ranking."""

import json
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from assay.choice import Chooser, Region, Vocabulary, sphere
from assay.reports.blocks import share
from benchmarks.choice_data import CachedEmbedding, clinc

Rows = list[tuple[str, str | None]]
Outcomes = list[tuple[str | None, str | None]]

BOTS = json.loads((Path(__file__).parent / "cases" / "support_bots.json").read_text("utf-8"))


def outcomes(chooser: Chooser, rows: Rows) -> Outcomes:
    """The right label and the chosen one, for each row."""
    choices = chooser.choose_many(text for text, _ in rows)
    return [(label, choice.label) for (_, label), choice in zip(rows, choices, strict=True)]


def counts(pairs: Outcomes) -> dict[str, tuple[int, int]]:
    flags = {
        "right": [chosen == label for label, chosen in pairs if label],
        "refused": [chosen is None for label, chosen in pairs if not label],
        "wrong": [chosen != label for label, chosen in pairs if chosen],
    }
    return {name: (sum(values), len(values)) for name, values in flags.items()}


def on_clinc() -> dict[str, Outcomes]:
    options: dict[str, list[str]] = {}
    for text, label in clinc("examples"):
        options.setdefault(str(label), []).append(text)
    with patch("assay.choice.space.load_embedding", return_value=CachedEmbedding()):
        chooser = Chooser(options)
        results = {"CLINC150, not calibrated": outcomes(chooser, clinc("test"))}
        for max_error in (0.05, 0.02):
            chooser.calibrate(clinc("calibration"), max_error=max_error)
            results[f"CLINC150, max_error {max_error}"] = outcomes(chooser, clinc("test"))
    return results


def on_bots(given: str) -> Outcomes:
    """Each option is `given` its "examples" or its "description"."""
    pairs: Outcomes = []
    for bot in BOTS["bots"].values():
        rows: Rows = [(text, label) for label, option in bot.items() for text in option["texts"]]
        chooser = Chooser({label: option[given] for label, option in bot.items()})
        pairs += outcomes(chooser, rows + [(text, None) for text in BOTS["off_topic"]])
    return pairs


def _ranking_costs(precision: type) -> str:
    """Medians of CPU time, with the three taken in turn so that they share whatever load there is."""
    matrix = np.random.default_rng(0).standard_normal((100_000, 384), np.float32).astype(precision)
    vocabulary, query = Vocabulary.from_embeddings(map(str, range(len(matrix))), matrix), matrix[7].copy()
    works = [
        lambda: matrix @ query,
        lambda: vocabulary.rank(Region(blade=sphere(query, radius=1)))[:2],
        lambda: vocabulary.rank(Region(blade=sphere(query, radius=1)))[-1],
    ]
    times = []
    for work in works * 21:
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    bare, winner, whole = np.median(np.reshape(times, (-1, 3)), axis=0)
    return f"| {precision.__name__} | {bare * 1000:.1f} ms | {winner / bare:.2f} | {whole / bare:.2f} |"


def main() -> None:
    results = on_clinc()
    results |= {f"Support bots, {given}": on_bots(given) for given in ("examples", "description")}
    print("| | In scope, answered rightly | Out of scope, refused | Wrong among answered |\n|---|---|---|---|")
    for name, pairs in results.items():
        print(f"| {name} | {' | '.join(share(*count) for count in counts(pairs).values())} |")
    print("\n| 100,000 × 384 | Bare product | Winner and margin, × bare | All sorted, × bare |\n|---|---|---|---|")
    print(*map(_ranking_costs, (np.float32, np.float64)), sep="\n")


if __name__ == "__main__":
    main()
