"""CPU time an answer and peak memory: Assay, against its English checkpoint run through transformers on every sentence.

Each contender runs in a process of its own, on one thread, over the same rows. Needs torch and transformers.
"""

import argparse
import os
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

import assay
from assay.models.store import ModelFiles
from assay.support.trained import ENGLISH
from assay.text.sentences import sentences
from benchmarks.common import SHARED, held_out, read_rows, table_head, table_row

Row = dict[str, Any]
Contender = Callable[[Row], object]

WARM_UP = {"answer": "A refund reaches you in about a week.", "sources": ["Refunds are paid within 5 working days."]}


def through_transformers() -> Contender:
    """Each sentence against the sources, cut to fit 512 tokens. Reading all of them would cost more still."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    folder = ModelFiles(ENGLISH).get("model.safetensors").parent
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32)

    @torch.inference_mode()
    def judge(row: Row) -> None:
        for start, end in sentences(row["answer"]):
            pair = "\n".join(row["sources"]), row["answer"][start:end]
            model(**tokenizer(*pair, truncation="only_first", max_length=512, return_tensors="pt"))

    return judge


def through_assay(*, fast: bool) -> Contender:
    return lambda row: assay.check(row["answer"], question=row.get("question"), sources=row["sources"], fast=fast)


CONTENDERS: dict[str, Callable[[], Contender]] = {
    "transformers, every sentence": through_transformers,
    "Assay": partial(through_assay, fast=False),
    "Assay, `--fast`": partial(through_assay, fast=True),
}


def measure(name: str, rows: list[Row]) -> tuple[float, float, float]:
    """CPU seconds to the first verdict, CPU seconds an answer after it, and peak megabytes."""
    judge = CONTENDERS[name]()
    judge(WARM_UP)
    ready = time.process_time()
    for row in rows:
        judge(row)
    return ready, (time.process_time() - ready) / len(rows), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def sample(per_set: int) -> list[Row]:
    """Evenly spaced held-out rows of each data set."""
    sets = [list(filter(held_out, read_rows(path))) for path in sorted((SHARED / "data/grounding").glob("*.jsonl"))]
    return [rows[index * len(rows) // per_set] for rows in sets for index in range(per_set)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2, help="rows from each data set")
    rows = sample(parser.parse_args().rows)
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
    print(f"{len(rows)} answers")
    with ProcessPoolExecutor(1, get_context("spawn")) as process:  # the first use of new weights builds their graph
        process.submit(measure, "Assay", [WARM_UP]).result()
    table_head("Method", "Start-up, CPU s", "CPU s an answer", "Share of the baseline", "Peak MB")
    baseline = None
    for name in CONTENDERS:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            start_up, each, peak = process.submit(measure, name, rows).result()
        table_row(name, f"{start_up:.1f}", f"{each:.3f}", f"{each / baseline:.1%}" if baseline else "", f"{peak:,.0f}")
        baseline = baseline or each


if __name__ == "__main__":
    main()
