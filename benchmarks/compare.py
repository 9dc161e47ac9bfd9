"""`python -m benchmarks.compare [arms] [llmbar] [exact] [simulation] [real] [--trials N]`: figures of comparisons."""

import argparse
import json
import random
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import cache
from math import comb
from pathlib import Path
from typing import Any

from assay.compare import compare, win_rate
from assay.compare.ballots import BallotVote, fill_in, make_ballots
from assay.compare.conclusion import Measured, conclude
from assay.compare.figures import decision_of
from assay.compare.pairs import read_pairs
from assay.models.replies import quoted
from assay.models.reply_cache import ReplyCache
from assay.stats.paired import difference_interval
from benchmarks.common import CACHE, SHARED, read_rows

SIZES = (20, 50, 200)
Row = dict[str, Any]
Judge = Callable[[random.Random, list[float], list[int]], int]
"""From the two passages' quality and words, as they are shown, to the place that is kept."""

JUDGES: dict[str, Judge] = {
    "fair, with noise": lambda draw, quality, words: int(quality[1] - quality[0] + draw.gauss(0, 0.5) > 0),
    "always the first": lambda draw, quality, words: 0,
    "always the longer": lambda draw, quality, words: int(words[1] > words[0]),
}


SYSTEMS = {
    "old.txt": "You are a helpful assistant. Answer in two sentences.",
    "new.txt": "You are a columnist. Open on something concrete, and use plain verbs. Answer in two sentences.",
}
# The server writes one reply at a time.
REAL_POLICY = '[model]\nname = "{}"\nbase_url = "{}"\nconcurrency = 1\ntimeout = 900\ntemperature = 0\n'


def arms() -> Iterator[str]:
    yield "| Old | New | Decision | Only old (labels) | Only new (labels) | p |"
    tuned, verified = "175b_finetuning", "175b_verification"
    for names in ((tuned, verified), (verified, tuned), (verified, verified), ("6b_verification", verified)):
        result = compare(*(SHARED / f"data/arms/gsm8k_{name}.jsonl" for name in names))
        right = Counter((pair.old.extra["right"], pair.new.extra["right"]) for pair in result.pairs)
        checks = result.to_dict()["checks"]
        counts = f"{checks['only_old']} ({right[True, False]}) | {checks['only_new']} ({right[False, True]})"
        yield f"| {' | '.join(names)} | {result.decision} | {counts} | {checks['p_value']:.2g} |"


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


def llmbar() -> Iterator[str]:
    rows, published = (read_rows(SHARED / f"data/judging/{name}.jsonl") for name in ("llmbar", "llmbar_published"))
    same = 0
    for line in published:
        counts = llmbar_counts([row for row in rows if row["subset"] == line["subset"]], line["judge"])
        same += counts.items() <= line.items()
    yield f"{same} of {len(published)} published rows of LLMBar are reproduced."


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


def _line(name: str, *columns: list[float]) -> str:
    return f"| {name} | " + " | ".join(" / ".join(f"{share:.1%}" for share in column) for column in columns) + " |"


def _share(trials: list[list[Any]], holds: Callable[[Any], object]) -> list[float]:
    return [sum(bool(holds(trial)) for trial in size) / len(size) for size in trials]


def _by_ballots(trials: int) -> Iterator[str]:
    def run(judge: Judge, lead: float) -> list[list[Row]]:
        draw = random.Random(0)
        return [[ballot_trial(draw, judge, size, lead) for _ in range(trials)] for size in SIZES]

    yield "| Equal arms; the judge | Called different | Interval covers | Warned |"
    for name, judge in JUDGES.items():
        results = run(judge, 0)
        different = _share(results, lambda result: result["decision"] != "inconclusive")
        covers = _share(results, lambda r: r["ballots"]["interval"][0] <= 0.5 <= r["ballots"]["interval"][1])
        yield _line(name, different, covers, _share(results, lambda result: result["warnings"]))
    yield "| A better arm; its mean win rate | Called better |"
    for lead in (0.4, 0.8):
        results = run(JUDGES["fair, with noise"], lead)
        rate = sum(result["ballots"]["win_rate"] for result in results[-1]) / trials
        yield _line(f"{rate:.0%}", _share(results, lambda result: result["decision"] == "better"))


def _by_checks(trials: int) -> Iterator[str]:
    draw, interval = random.Random(0), cache(difference_interval)
    yield "| Only old, only new admitted | Called different | Interval covers |"
    for lost, gained in ((0.15, 0.15), (0.05, 0.15), (0.05, 0.30)):
        drawn = (
            [Counter(draw.choices("lg=", (lost, gained, 1 - lost - gained), k=size)) for _ in range(trials)]
            for size in SIZES
        )
        counts = [[(count["g"], count["l"], count.total()) for count in size] for size in drawn]
        covers = _share(counts, lambda count, true=gained - lost: interval(*count)[0] <= true <= interval(*count)[1])
        different = _share(counts, lambda count: decision_of(*count[:2]) != "inconclusive")
        yield _line(f"{lost:.0%}, {gained:.0%}", different, covers)


def exact() -> Iterator[str]:
    """With equal arms each decided prompt is a fair coin, so every outcome can be weighed, with no sampling error."""
    rates = [
        sum(comb(decided, wins) for wins in range(decided + 1) if decision_of(wins, decided - wins) != "inconclusive")
        / 2**decided
        for decided in range(max(SIZES) + 1)
    ]
    yield f"Equal arms are called different at most {max(rates):.2%} of the time, on up to {max(SIZES)} prompts."


def simulation(trials: int) -> Iterator[str]:
    yield f"{trials:,} trials at each of {' / '.join(map(str, SIZES))} prompts."
    yield from _by_ballots(trials)
    yield from _by_checks(trials)


def real(tokens: int) -> Iterator[str]:
    """The command itself, on the shipped prompts. The model is too small to judge, so the ballots are exported."""
    from tests.real_model import serve

    CACHE.mkdir(parents=True, exist_ok=True)
    folder, started = Path(tempfile.mkdtemp(prefix="compare-", dir=CACHE)), time.monotonic()
    with serve() as served:
        for name, text in (SYSTEMS | {"assay.toml": REAL_POLICY.format(*served)}).items():
            (folder / name).write_text(text)
        command = [Path(sys.executable).with_name("assay"), "compare", *SYSTEMS, "--policy", "assay.toml"]
        command += ["--prompts", "shipped", "--attempts", "1", "--max-tokens", str(tokens)]
        for options in (["--out", "first.json", "--export-ballots", "ballots.jsonl"], ["--out", "again.json"]):
            subprocess.run([*command, *options], cwd=folder, check=True)
    result, again = (json.loads((folder / name).read_bytes()) for name in ("first.json", "again.json"))
    cost, floor = result["cost"], result["floor"]
    yield f"{served.name}, passages of up to {tokens} tokens: {result['summary']}"
    yield f"{cost['calls']} calls and {cost['output_tokens']:,} tokens written; a rerun made {again['cost']['calls']}."
    yield f"Clean passages: {floor['old']['clean']} old, {floor['new']['clean']} new."
    yield f"Pairs matched in length: {result['matched_in_length']}."
    yield from (f"Warning: {warning['message']}" for warning in result["warnings"])
    yield f"It took {(time.monotonic() - started) / 60:.0f} minutes. Fill in the ballots in {folder}, and run there:"
    yield shlex.join([*map(str, command), "--ballots", "ballots.jsonl"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["arms", "llmbar", "exact", "simulation"])
    parser.add_argument("--trials", type=int, default=2_000)
    parser.add_argument("--tokens", type=int, default=60, help="the longest passage that the real model writes")
    options = parser.parse_args()
    parts = {"arms": arms(), "llmbar": llmbar(), "exact": exact(), "simulation": simulation(options.trials)}
    parts["real"] = real(options.tokens)
    for name in options.parts:
        for line in parts[name]:
            print(line, flush=True)


if __name__ == "__main__":
    main()
