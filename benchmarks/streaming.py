"""What a stream releases early, what that costs, and whether any of it is a claim that the whole verdict faults.

    python -m benchmarks.streaming [--rows N]

RAGTruth's held-out answers arrive a word at a time. CPU is against checking the whole once, and leaves out the
model, whose outputs are cached here and are paid for once in a stream too.
"""

import argparse
import random
import re
import time
from collections import Counter
from unittest.mock import patch

import assay
from assay.guard.relaying import Relay, Said
from assay.guard.streaming import Stream
from benchmarks.common import SHARED, held_out, read_rows
from benchmarks.grounding_data import CachedContext

SETS = ("ragtruth_qa", "ragtruth_summary", "ragtruth_data2txt")


def measure(relay: Relay, prompt: assay.Case, answer: str) -> Counter[str]:
    started, stream, released = time.process_time(), Stream(relay, prompt), 0
    for word in re.findall(r"\s*\S+", answer):
        if stream.add(word):
            released += sum(map(len, iter(stream.release, "")))
    streamed = time.process_time()
    [verdict] = relay.settle(prompt, [Said(answer)])
    counts = Counter(streaming=streamed - started, whole=time.process_time() - streamed)
    if verdict.decision != "refused":
        return counts + Counter(characters=len(answer), early=released)
    faults = [found.span for found in verdict.findings if found.status == "fail" and found.span]
    return counts + Counter(refused=1, leaked=any(start < released for start, _ in faults))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=50, help="the most from each set")
    most = parser.parse_args().rows
    sets = [list(filter(held_out, read_rows(SHARED / "data" / "grounding" / f"{name}.jsonl"))) for name in SETS]
    rows = [row for rows in sets for row in random.Random(0).sample(rows, min(most, len(rows)))]
    print(
        "| Checks | Sources | Answers | Refused | With a faulted claim released | Passing text released early | CPU |"
    )
    print("|---" * 7 + "|")
    for checks, sources in (("default", "closed"), ("default", "open"), ("--fast", "closed")):
        relay, total = Relay(assay.Guard(policy=assay.Policy(fast=checks == "--fast"))), Counter()
        with patch("assay.guard.pipeline.Context", CachedContext):
            for row in rows:
                are_open = list(range(len(row["sources"]))) * (sources == "open")
                prompt = assay.Case(
                    question=row.get("question"), sources=row["sources"], open_sources=are_open, answer=""
                )
                total += measure(relay, prompt, row["answer"])
        early, cost = total["early"] / max(total["characters"], 1), 1 + total["streaming"] / total["whole"]
        cells = [checks, sources, len(rows), total["refused"], total["leaked"], f"{early:.0%}", f"{cost:.1f} times"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
