"""What recording costs, and how the ledger's costs grow with its size.

python -m benchmarks.ledger overhead [FILE...]      `assay check --only reference`, with and without a ledger
python -m benchmarks.ledger scale [SIZE...]         a throwaway ledger, measured as it grows to each size
python -m benchmarks.ledger own PATH_OR_URL         your own ledger, which is appended to only with --append

A time in brackets is by the clock, and the others are CPU times.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from assay import AssayError, Case, Finding, Policy, Verdict
from assay.core.verdict import Record
from assay.ledger import Event, Ledger
from benchmarks.common import SHARED, table_head, table_row

BATCH = 256
SAMPLES = 300
POLICY = Policy().model_dump(mode="json")
# Linux carries a parent's peak memory over into a child's `ru_maxrss`, so the command is started from a small one.
MEASURED = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10))
sys.exit(status)
"""


def run_assay(*arguments: str, ledger: str) -> tuple[float, float]:
    """A whole command's CPU seconds and peak memory in MB."""
    command = [sys.executable, "-c", MEASURED, sys.executable, "-c", "from assay.cli.main import main; main()"]
    environment = os.environ | {"ASSAY_LEDGER": ledger}
    done = subprocess.run([*command, *arguments], env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"assay {' '.join(arguments[:2])} ended with status {done.returncode}\n{done.stderr}")
    seconds, megabytes = map(float, done.stdout.split())
    return seconds, megabytes


def overhead(files: list[Path], repeats: int) -> None:
    arguments = ("check", *map(str, files), "--only", "reference", "--format", "jsonl")
    without, recording = [], []
    for _ in range(repeats):  # in turns, so that a busy machine slows both alike
        with tempfile.TemporaryDirectory() as folder:
            without.append(run_assay(*arguments, "--no-ledger", ledger=f"{folder}/ledger.db")[0])
            recording.append(run_assay(*arguments, ledger=f"{folder}/ledger.db")[0])
    plain, recorded = statistics.median(without), statistics.median(recording)
    table_head("No ledger, CPU s", "Recording in a new ledger, CPU s", "Added")
    table_row(f"{plain:.1f}", f"{recorded:.1f}", f"{recorded / plain - 1:.0%}")


def made_up_record(number: int) -> Record:
    """Its own id, one tag in a hundred, and one of a thousand sources."""
    answer = f"Order {number} can be returned within {number % 90} days, if it is unused and in its box."
    source = f"Rule {number % 1000}. " + "Unused items can be returned within 30 days. " * 10
    case = Case(id=f"case-{number}", answer=answer, sources=[source], tags=[f"run={number // 100}"])
    finding = Finding(check="grounding", status="fail", code="quantity_mismatch", message="The source says 30 days.")
    verdict = Verdict(
        id=case.id, decision="refused", reason=finding.code, score=-0.96, band="A--", answer=answer, findings=[finding]
    )
    return Record(case, verdict, POLICY, {"grounding": "1"}, {})


def timed(call: Callable[[], object]) -> str:
    """Medians. CPU time leaves out the wait for the disk, and a database server's work."""
    cpu, wall = [], []
    for _ in range(SAMPLES):
        cpu_start, wall_start = time.process_time(), time.perf_counter()
        call()
        cpu.append(time.process_time() - cpu_start)
        wall.append(time.perf_counter() - wall_start)
    return f"{1000 * statistics.median(cpu):.1f} ({1000 * statistics.median(wall):.1f})"


def measure(location: str, append: Callable[[Ledger], object] | None) -> None:
    rng = random.Random(0)
    with Ledger(location) as ledger:
        entries, signed = ledger.snapshot().size, int(ledger.checkpoint().split("\n")[1])
        receipt = timed(lambda: ledger.receipt(rng.randrange(signed)))
        appended = timed(lambda: append(ledger)) if append else ""
    seconds, megabytes = run_assay("ledger", "verify", ledger=location)
    table_row(f"{entries:,}", appended, receipt, f"{seconds:.1f}", f"{megabytes:.0f}")


def scale(sizes: list[int]) -> None:
    with tempfile.TemporaryDirectory() as folder, Ledger(location := f"{folder}/ledger.db") as ledger:
        for size in sorted(sizes):
            for start in range(ledger.snapshot().size if Path(location).exists() else 0, size, BATCH):
                ledger.record([made_up_record(number) for number in range(start, min(start + BATCH, size))])
            more = [made_up_record(size + number) for number in range(SAMPLES)]
            measure(location, lambda log, more=more: log.record([more.pop()]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    modes = parser.add_subparsers(dest="mode", required=True)
    batch = modes.add_parser("overhead")
    batch.add_argument("files", nargs="*", type=Path, default=sorted(SHARED.glob("data/answers/processbench_*")))
    batch.add_argument("--repeats", type=int, default=3)
    modes.add_parser("scale").add_argument("sizes", nargs="*", type=int, default=[10_000, 100_000])
    own = modes.add_parser("own")
    own.add_argument("location")
    own.add_argument("--append", action="store_true", help=f"add {SAMPLES} `benchmark` entries, which stay for ever")
    options = parser.parse_args()

    if options.mode == "overhead":
        overhead(options.files, options.repeats)
        return
    table_head("Entries", "One signed append, ms", "One receipt, ms", "`verify`, CPU s", "`verify`, peak MB")
    if options.mode == "scale":
        scale(options.sizes)
    else:
        measure(options.location, (lambda log: log.append([Event("benchmark", {})])) if options.append else None)


if __name__ == "__main__":
    try:
        main()
    except AssayError as error:
        sys.exit(str(error))
