"""Measures the `reference` check beside Math-Verify: agreement with the labels, CPU time and start-up."""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.common import SHARED, held_out, read_rows, table_head, table_row

_NAMES = {"processbench_gsm8k": "GSM8K", "processbench_math": "MATH", "processbench_olympiadbench": "OlympiadBench"}
_START_UP_RUNS = 5
_ONE_CHECK = "import assay; assert assay.check('The answer is 42.', reference='42').decision == 'admitted'"


def run(command: list[str], folder: str) -> tuple[str, float]:
    """What a command prints, and the CPU seconds that it takes."""
    # Both sides keep their bytecode, as an installed package does, and neither writes it into the checkout.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    env["PYTHONPYCACHEPREFIX"] = str(Path(folder, "bytecode"))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr[-2000:]}")
    return done.stdout, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def agreement(pairs: list[tuple[dict[str, Any], bool]]) -> str:
    agreed = sum(row["right"] == admitted for row, admitted in pairs)
    wrong = sum(admitted and not row["right"] for row, admitted in pairs)
    return f"{agreed / len(pairs):.1%} ({wrong})"


def print_agreement(files: list[Path], graders: list[list[bool]]) -> None:
    table_head("Held out", "Rows", "Assay's agreement (wrong answers admitted)", "Math-Verify's")
    start = 0
    for file in files:
        rows = read_rows(file)
        graded = [[pair for pair in zip(rows, own[start:], strict=False) if held_out(pair[0])] for own in graders]
        table_row(_NAMES.get(file.stem, file.stem), len(graded[0]), *map(agreement, graded))
        start += len(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=sorted((SHARED / "data/answers").glob("processbench_*")))
    parser.add_argument("--math-verify-python", default=sys.executable, help="an interpreter that has Math-Verify")
    options = parser.parse_args()
    names = [str(file.resolve()) for file in options.files]
    assay = [str(Path(sys.executable).with_name("assay")), "check", "--only", "reference", "--format", "jsonl"]
    math_verify = [options.math_verify_python, str(Path(__file__).with_name("reference_math_verify.py"))]
    start_ups = [[sys.executable, "-c", _ONE_CHECK], [options.math_verify_python, "-c", "import math_verify"]]

    with tempfile.TemporaryDirectory() as folder:
        sample = Path(folder, "sample.jsonl")
        sample.write_text(json.dumps({"answer": r"\boxed{\sqrt{8}}", "reference": r"2\sqrt{2}"}) + "\n")
        for command in (assay, math_verify):
            run([*command, str(sample)], folder)
        ours, our_seconds = run([*assay, "--ledger", "measured.db", *names], folder)
        theirs, their_seconds = run([*math_verify, *names], folder)
        starts = [statistics.median(run(command, folder)[1] for _ in range(_START_UP_RUNS)) for command in start_ups]

    admitted = [json.loads(line)["decision"] == "admitted" for line in ours.split("\n") if line]
    print_agreement(options.files, [admitted, [json.loads(line) for line in theirs.split()]])
    table_head(f"CPU time, on all {len(admitted):,} rows", "Assay", "Math-Verify")
    table_row("The whole command, a row", *(f"{1000 * s / len(admitted):.1f} ms" for s in (our_seconds, their_seconds)))
    table_row("Import and one numeric check, beside Math-Verify's import", *(f"{s:.2f} s" for s in starts))


if __name__ == "__main__":
    main()
