"""What a stream releases early, what that costs, and whether any of it is a claim that the whole verdict faults.

    python -m benchmarks.streaming [--rows N] [--fast-only]

RAGTruth's held-out answers arrive a word at a time, and each step is checked before the next word comes. That is the
dearest case: a faster upstream puts several sentences into a step. CPU is against checking the whole once.
"""

import argparse
import random
import re
import time
from collections import Counter

import assay
from assay.guard.pipeline import Pipeline
from assay.guard.streaming import Stream
from benchmarks.common import SHARED, held_out, read_rows, table_head, table_row

SETS = ("ragtruth_qa", "ragtruth_summary", "ragtruth_data2txt")


def measure(pipeline: Pipeline, case: assay.Case) -> Counter[str]:
    started, stream, released, observations = time.process_time(), Stream(pipeline), 0, {}
    for word in re.findall(r"\s*\S+", answer := case.answer):
        stream.add(word)
        if (text := stream.next_step()) is not None:
            record = pipeline.run(case.model_copy(update={"answer": text}), observations, partial=True)
            released, observations = released + len(stream.release(case, record.verdict)), record.observations
    streamed = time.process_time()
    verdict = pipeline.run(case).verdict
    counts = Counter(streaming=streamed - started, whole=time.process_time() - streamed)
    if verdict.decision != "refused":
        return counts + Counter(characters=len(answer), early=released)
    faults = [found.span for found in verdict.findings if found.status == "fail" and found.span]
    return counts + Counter(refused=1, leaked=any(start < released for start, _ in faults))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=5, help="the most from each set")
    parser.add_argument("--fast-only", action="store_true")
    options = parser.parse_args()
    most = options.rows
    sets = [list(filter(held_out, read_rows(SHARED / "data" / "grounding" / f"{name}.jsonl"))) for name in SETS]
    rows = [row for rows in sets for row in random.Random(0).sample(rows, min(most, len(rows)))]
    leaks = "Of those, with a faulted claim released"
    table_head("Checks", "Answers", "Refused", leaks, "Other answers' text released early", "CPU, against one check")
    for fast in (True,) if options.fast_only else (True, False):
        pipeline, total = Pipeline(assay.Policy(fast=fast)), Counter()
        pipeline.load_models()
        for row in rows:
            total += measure(
                pipeline, assay.Case(question=row.get("question"), sources=row["sources"], answer=row["answer"])
            )
        early, cost = total["early"] / max(total["characters"], 1), 1 + total["streaming"] / total["whole"]
        checks = "`--fast`" if fast else "default"
        table_row(checks, len(rows), total["refused"], total["leaked"], f"{early:.0%}", f"{cost:.1f} times")


if __name__ == "__main__":
    main()
