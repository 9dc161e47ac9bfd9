"""The chooser on CLINC150's test rows. The tests also try it, uncalibrated, on small support bots."""

import json
from pathlib import Path
from unittest.mock import patch

from assay.choice import Chooser
from assay.reports.blocks import share
from benchmarks.choice_data import CachedEmbedding, clinc
from benchmarks.common import table_head, table_row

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


def main() -> None:
    table_head("", "In scope, answered rightly", "Out of scope, refused", "Wrong among answered")
    for name, pairs in on_clinc().items():
        table_row(name, *(share(*count) for count in counts(pairs).values()))


if __name__ == "__main__":
    main()
