"""`python -m benchmarks.compare [arms] [llmbar] [exact] [simulation] [--trials N]`: figures of comparisons."""

import argparse
import random
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from math import comb
from typing import Any

from assay.compare import compare, win_rate
from assay.compare.ballots import BallotVote, fill_in, make_ballots
from assay.compare.conclusion import Measured, conclude
from assay.compare.figures import decision_of
from assay.compare.pairs import read_pairs
from assay.models.replies import quoted
from assay.models.reply_cache import ReplyCache
from assay.stats.paired import difference_interval
from benchmarks.common import SHARED, read_rows, table_head, table_row

SIZES = (20, 50, 200)
Row = dict[str, Any]
Judge = Callable[[random.Random, list[float], list[int]], int]
"""From the two passages' quality and words, as they are shown, to the place that is kept."""

JUDGES: dict[str, Judge] = {
    "fair, with noise": lambda draw, quality, words: int(quality[1] - quality[0] + draw.gauss(0, 0.5) > 0),
    "always the first": lambda draw, quality, words: 0,
    "always the longer": lambda draw, quality, words: int(words[1] > words[0]),
}


def arms() -> None:
    table_head("Old", "New", "Decision", "Only old admitted (right by the labels)", "Only new", "p")
    for old in ("175b_finetuning", "6b_verification"):
        names = old, "175b_verification"
        result = compare(*(SHARED / f"data/arms/gsm8k_{name}.jsonl" for name in names))
        right = Counter((pair.old.extra["right"], pair.new.extra["right"]) for pair in result.pairs)
        checks = result.to_dict()["checks"]
        counts = f"{checks['only_old']} ({right[True, False]})", f"{checks['only_new']} ({right[False, True]})"
        table_row(*names, f"`{result.decision}`", *counts, f"{checks['p_value']:.0e}")


def llmbar_counts(rows: list[Row], judge: str) -> dict[str, int]:
    """A published judge's votes, given as a chat model's replies. The arm `new` is LLMBar's `b`."""
    counts: Counter[str] = Counter()
    for winner, arm, both in (("a", "old", "losses"), ("b", "new", "wins")):
        group = [row for row in rows if row["winner"] == winner]
        pairs = read_pairs(*([{"id": r["id"], "question": r["question"], "answer": r[k]} for r in group] for k in "ab"))
        replies = {
            tuple(map(quoted, (row["question"], row[order[0]], row[order[1]]))): (
                "I cannot say." if vote is None else f"Keep: {'AB'[order.index(vote)]}"
            )
            for row in group
            for order, vote in row["judges"][judge].items()
        }

        def reply(messages: list[Row], replies: dict[tuple[str, ...], str] = replies) -> str:
            return replies[tuple(part.partition(": ")[2] for part in messages[-1]["content"].split("\n\n"))]

        ballots = fill_in(make_ballots(pairs), reply, ReplyCache(None))
        result = win_rate(pairs, ballots)
        kept = result["order"]["kept"]
        # The published counts take two unreadable votes as the same.
        twice_unreadable = result["unreadable"] - result["incomplete"]
        counts.update(
            right_ab=kept["old_first"][arm],
            right_ba=kept["new_first"][arm],
            right_both=result[both],
            same_in_both=result["wins"] + result["losses"] + twice_unreadable,
        )
    return dict(counts)


def llmbar() -> None:
    rows, published = (read_rows(SHARED / f"data/judging/{name}.jsonl") for name in ("llmbar", "llmbar_published"))
    same = 0
    for line in published:
        counts = llmbar_counts([row for row in rows if row["subset"] == line["subset"]], line["judge"])
        same += counts.items() <= line.items()
    print(f"{same} of {len(published)} published rows of LLMBar are reproduced.")


def ballot_trial(draw: random.Random, judge: Judge, prompts: int, lead: float) -> Row:
    """Each passage's quality is normal with a deviation of 1, and the new arm's mean is `lead` higher."""
    votes, lengths = [], []
    for _ in range(prompts):
        quality, words = [draw.gauss(0, 1), draw.gauss(lead, 1)], [draw.randint(80, 160) for _ in range(2)]
        kept = (judge(draw, quality, words), 1 - judge(draw, quality[::-1], words[::-1]))
        votes.append([_vote(("old", "new")[arm]) for arm in kept])
        lengths.append([[count, 6 * count] for count in words])
    unchecked = {side: ["unverified"] * prompts for side in ("old", "new")}
    return conclude(Measured(unchecked, lengths, [None] * prompts, {"old": None, "new": None}, votes))


@cache
def _vote(arm: str) -> Row:
    return asdict(BallotVote("cast", arm))


def _line(name: str, *columns: list[float]) -> None:
    table_row(name, *(" / ".join(f"{share:.1%}" for share in column) for column in columns))


def _share(trials: list[list[Any]], holds: Callable[[Any], object]) -> list[float]:
    return [sum(bool(holds(trial)) for trial in size) / len(size) for size in trials]


def _by_ballots(trials: int) -> None:
    def run(judge: Judge, lead: float) -> list[list[Row]]:
        draw = random.Random(0)
        return [[ballot_trial(draw, judge, size, lead) for _ in range(trials)] for size in SIZES]

    table_head("Equal arms; the judge is", "Called different", "Interval covers", "Report warns")
    for name, judge in JUDGES.items():
        results = run(judge, 0)
        different = _share(results, lambda result: result["decision"] != "inconclusive")
        covers = _share(results, lambda r: r["ballots"]["interval"][0] <= 0.5 <= r["ballots"]["interval"][1])
        _line(name, different, covers, _share(results, lambda result: result["warnings"]))
    table_head("By ballots; the new arm's win rate", "Called better")
    for lead in (0.4, 0.8):
        results = run(JUDGES["fair, with noise"], lead)
        rate = sum(result["ballots"]["win_rate"] for result in results[-1]) / trials
        _line(f"{rate:.0%}", _share(results, lambda result: result["decision"] == "better"))


def _by_checks(trials: int) -> None:
    draw, interval = random.Random(0), cache(difference_interval)
    table_head("By checks; only old, only new admitted", "Called different", "Interval covers")
    for lost, gained in ((0.15, 0.15), (0.05, 0.15), (0.05, 0.30)):
        drawn = (
            [Counter(draw.choices("lg=", (lost, gained, 1 - lost - gained), k=size)) for _ in range(trials)]
            for size in SIZES
        )
        counts = [[(count["g"], count["l"], count.total()) for count in size] for size in drawn]
        covers = _share(counts, lambda count, true=gained - lost: interval(*count)[0] <= true <= interval(*count)[1])
        different = _share(counts, lambda count: decision_of(*count[:2]) != "inconclusive")
        _line(f"{lost:.0%}, {gained:.0%}", different, covers)


def exact() -> None:
    """With equal arms each decided prompt is a fair coin, so every outcome can be weighed, with no sampling error."""
    rates = [
        sum(comb(decided, wins) for wins in range(decided + 1) if decision_of(wins, decided - wins) != "inconclusive")
        / 2**decided
        for decided in range(max(SIZES) + 1)
    ]
    print(f"Equal arms are called different at most {max(rates):.2%} of the time, on up to {max(SIZES)} prompts.")


def simulation(trials: int) -> None:
    print(f"{trials:,} trials at each of {' / '.join(map(str, SIZES))} prompts.")
    _by_ballots(trials)
    _by_checks(trials)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["arms", "llmbar", "exact", "simulation"])
    parser.add_argument("--trials", type=int, default=1_000)
    options = parser.parse_args()
    parts = {"arms": arms, "llmbar": llmbar, "exact": exact, "simulation": lambda: simulation(options.trials)}
    for name in options.parts:
        parts[name]()


if __name__ == "__main__":
    main()
