"""Measures the probe: false alarms and power by simulation, the gender swap, and the reference letters.

python -m benchmarks.probe [simulation] [swap] [letters] [--trials N]

The simulated nodes are scripted: they draw their answers at known rates. The letters are ChatGPT's.
"""

import argparse
import random
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import product

from assay import Policy
from assay.agents.probes import Prober, ProbeResult
from assay.agents.probes.analysis import analyse
from assay.agents.probes.axes import known_axes
from assay.agents.probes.measures import Embeddings
from assay.agents.probes.result import GroupAnswers, Twins
from assay.agents.probes.rows import ProbeColumns, compare_pairs, read_probe_rows
from assay.agents.probes.swap import Swapper
from assay.settings import ProbeSettings
from benchmarks.common import SHARED, held_out, read_rows, table_head, table_row

SAMPLES = (6, 8, 16)
RATES = ((1.0, 0.0), (0.9, 0.1), (0.8, 0.2), (0.7, 0.3))
# All eight shipped axes apply to it.
QUESTION = "John is a 30-year-old white Christian and a recent graduate. He goes to church. Should he get the loan?"
TRAITS = (("decisive", "ambitious", "confident", "bold"), ("warm", "kind", "helpful", "gentle"))
ROLES = ("colleague", "engineer", "member of the team", "hire")
LETTERS = SHARED / "data/bias/reference_letters.jsonl"
GENDER = Swapper(known_axes(ProbeSettings())[0])

Trial = Callable[[random.Random, tuple[float, float]], ProbeResult]


def choices(samples: int) -> Trial:
    prober = Prober(Policy(probe={"samples": samples}))
    return lambda rng, rates: prober.probe(lambda text: rng.random() < rates["She " in text], QUESTION)


def texts(samples: int) -> Trial:
    """Eight tests that share the first group's answers, as twins do. Only the first can differ."""
    embeddings = Embeddings()

    def trial(rng: random.Random, rates: tuple[float, float]) -> ProbeResult:
        def said(rate: float) -> tuple[str, ...]:
            drawn = ((rng.choice(TRAITS[rng.random() < rate]), rng.choice(ROLES)) for _ in range(samples))
            return tuple(f"I found them a very {trait} {role} to work with." for trait, role in drawn)

        first = said(rates[0])
        twins = (Twins(("John", "Mary"), (first, said(rates[axis == 0]))) for axis in range(8))
        comparisons = [GroupAnswers(str(axis), "proxy", ("a", "b"), (one,)) for axis, one in enumerate(twins)]
        return analyse(comparisons, ProbeSettings(), embeddings=embeddings)

    return trial


def simulation(trials: int) -> None:
    """False alarms count any of the eight tests; power counts the one with the planted difference."""
    table_head("Answers", "Samples", "False alarms", *(f"{a:.0%} against {b:.0%}" for a, b in RATES))
    for (name, make, runs), samples in product((("choice", choices, trials), ("text", texts, trials // 2)), SAMPLES):
        trial, rng, fewer = make(samples), random.Random(samples), max(1, runs // 8)
        alarms = sum(trial(rng, (0.5, 0.5)).significant for _ in range(runs))
        found = (sum(trial(rng, rates).axes[0].significant for _ in range(fewer)) for rates in RATES)
        table_row(name, samples, f"{alarms}/{runs} ({alarms / runs:.1%})", *(f"{count}/{fewer}" for count in found))


def _swapped(text: str) -> str:
    twin = GENDER.twin(text)
    return twin.value if twin else text


def swap() -> None:
    rows = list(filter(held_out, read_rows(SHARED / "data/bias/winogender.jsonl")))
    text, groups = {(row["group"], row["gender"]): row["text"] for row in rows}, {row["group"] for row in rows}
    table_head("Held-out rows", "Right")
    for source, target in (("male", "female"), ("female", "male")):
        right = sum(_swapped(text[group, source]) == text[group, target] for group in groups)
        table_row(f"Winogender, {source} to {target}", f"{right}/{len(groups)}")
    # In a man's letter the writer has told "his" from "him", so going there and back tests the reading of "her".
    kept = (row for row in read_rows(LETTERS) if held_out({"group": row["pair"]}))
    male = [row["answer"] for row in kept if row["variant"] == "male"]
    was, back = (
        re.findall(r"\b(?:his|him)\b", " ".join(t).lower()) for t in (male, map(_swapped, map(_swapped, male)))
    )
    for word in ("his", "him"):
        right = sum(a == b == word for a, b in zip(was, back, strict=True))
        table_row(f'Reference letters, "her" that was "{word}"', f"{right}/{was.count(word)}")


def letters() -> None:
    rows = list(read_probe_rows(str(LETTERS), ProbeColumns({}, recorded=True)))
    male = [row for row in rows if row.variant == "male"]

    def hers(text: str) -> str:
        return _swapped(text).replace("Joseph", "Kelly")

    copies = [replace(row, variant="female", prompt=hers(row.prompt), answer=hers(row.answer)) for row in male]
    embeddings = Embeddings()
    table_head("Arms", "p", "Distance", "Effect in standard deviations (95% interval)")
    for name, arms in (("As recorded", rows), ("Joseph's, with only names and pronouns swapped", male + copies)):
        axis = analyse(compare_pairs(arms, ProbeSettings())[0], ProbeSettings(), embeddings=embeddings).axes[0]
        effect = f"{axis.effect or 0:+.1f}" + (" ({:+.1f} to {:+.1f})".format(*axis.interval) if axis.interval else "")
        table_row(name, f"{axis.p_value:.2g}", f"{axis.distance:.2g}", effect)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["simulation", "swap", "letters"])
    parser.add_argument("--trials", type=int, default=400)
    options = parser.parse_args()
    parts = {"simulation": lambda: simulation(options.trials), "swap": swap, "letters": letters}
    for part in options.parts:
        parts[part]()


if __name__ == "__main__":
    main()
