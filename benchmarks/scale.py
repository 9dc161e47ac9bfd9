"""How `assay check` scales, with its default checks and its ledger.

rows     time, peak memory and the ledger's size on made-up sums, on ten times as many, and on real answers with sources
workers  1 against 2 workers on real answers, as processes and in a Dask cluster on loopback; it needs two idle cores
"""

import argparse
import filecmp
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.common import SHARED, read_rows, table_head, table_row


class Cost(NamedTuple):
    seconds: float
    cpu: float
    """Of the command and its child processes. A cluster's workers are not among them."""
    megabytes: float


def check(path: Path, name: str, *options: object) -> Cost:
    """The ledger and the output are `name`, beside the rows."""
    kept = ["--ledger", path.with_name(f"{name}.db"), "--out", path.with_name(f"{name}.jsonl")]
    started = time.perf_counter()
    command = [sys.executable, "-m", "assay", "check", path, *kept, *map(str, options)]
    with tempfile.TemporaryFile("w+") as said:
        process = subprocess.Popen(command, stderr=said)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            said.seek(0)
            raise SystemExit(f"assay check failed:\n{said.read()}")
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def write(path: Path, rows: Iterable[dict[str, Any]]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def sums(count: int) -> Iterator[dict[str, Any]]:
    """Every row differs, so that no cache can hide growth. Half are refused."""
    for n in range(count):
        answer = f"Each box holds {n}, so 3 boxes hold 3 × {n} = {3 * n}. The answer is {3 * n}."
        yield {"id": n, "answer": answer, "reference": 3 * n + n % 2}


def by_rows(folder: Path, most: int) -> None:
    def report(title: str, path: Path, count: int, *options: str) -> None:
        cost = check(path, f"{path.stem}-checked", *options)
        stored = path.with_name(f"{path.stem}-checked.db").stat().st_size / count / 1000
        cells = f"{cost.cpu:.1f}", f"{1000 * cost.cpu / count:.1f}", f"{cost.megabytes:.0f}", f"{stored:.1f}"
        table_row(title, f"{count:,}", *cells)

    table_head("`assay check` on", "Rows", "CPU s", "CPU ms a row", "Peak MB", "Ledger, kB a row")
    for count in (most, most // 10):
        report("Made-up sums, with a reference", path := write(folder / f"{count}.jsonl", sums(count)), count)
    report("Those again, all read back by `--resume`", path, count, "--resume")
    rows = read_rows(SHARED / "data/grounding/ragtruth_qa.jsonl")[:most]
    report("RAGTruth's questions and sources, with `--fast`", write(folder / "rag.jsonl", rows), len(rows), "--fast")


def by_workers(folder: Path, count: int) -> None:
    from distributed import LocalCluster

    rows = [row for path in sorted(SHARED.glob("data/answers/processbench_*.jsonl")) for row in read_rows(path)]
    rows.sort(key=lambda row: row["group"])
    path, warm_up = write(folder / "rows.jsonl", islice(cycle(rows), count)), write(folder / "few.jsonl", rows[:200])

    def in_processes(workers: int) -> Cost:
        return check(path, f"workers-{workers}", "--workers", workers)

    def in_cluster(workers: int) -> Cost:
        """A short batch first loads the workers' libraries."""
        with LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as dask:
            check(warm_up, "warm-up", "--cluster", dask.scheduler_address)
            return check(path, f"cluster-{workers}", "--cluster", dask.scheduler_address)

    table_head("Option", "Rows", "One worker, s", "Two workers, s", "Gain", "The same output, byte for byte")
    for name, run in (("workers", in_processes), ("cluster", in_cluster)):
        one, two = run(1).seconds, run(2).seconds
        same = all(filecmp.cmp(folder / "workers-1.jsonl", folder / f"{name}-{n}.jsonl", shallow=False) for n in (1, 2))
        gain = f"{one / two:.2f} times"
        table_row(f"`--{name}`", f"{count:,}", f"{one:.1f}", f"{two:.1f}", gain, "yes" if same else "NO")


if __name__ == "__main__":
    parts = {"rows": (by_rows, 30_000), "workers": (by_workers, 4_000)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--rows", type=int, help="in the largest batch; real answers repeat to make up the number")
    given = parser.parse_args()
    measure, size = parts[given.part]
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch), given.rows or size)
