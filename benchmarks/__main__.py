"""Runs each command that docs/figures.md names, or those of the scripts given.

Each command's output is kept in `build/bench`, beside a copy of the page that holds the new tables.
"""

import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/figures.md"
OUT = ROOT / "build/bench"
CORES = 2
BY_THE_CLOCK = ("console", "scale workers", "serve")
"""These need an idle machine, so each runs alone. The others report CPU time, or no time."""
IN_TURN = ("grounding", "calibration", "citations")
"""These share the model's outputs through a cache. They take longest, so they start first, one after another."""

_ENV = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONIOENCODING": "utf-8"}
_TABLE = re.compile(r"^(\|.*\|)\n\|---.*\n(?:\|.*\n)*", re.MULTILINE)


class Result(NamedTuple):
    command: str
    status: int
    seconds: float
    cpu: float
    output: str


def commands(page: str) -> list[str]:
    """Each as a script's name and its arguments, in the order of the page."""
    return [*dict.fromkeys(" ".join(found.split()) for found in re.findall(r"`python -m\sbenchmarks\.([^`]+)`", page))]


def with_tables(page: str, output: str) -> str:
    """Each table of the output takes the place of the page's table that has the same heading row."""
    tables = {table[1]: table[0] for table in _TABLE.finditer(output)}
    return _TABLE.sub(lambda table: tables.get(table[1], table[0]), page)


def run(command: str) -> Result:
    name, *arguments = shlex.split(command)
    program = [sys.executable, "-m", f"benchmarks.{name}", *arguments]
    path, started = OUT / "-".join(re.findall(r"\w+", command)), time.perf_counter()
    out, log = path.with_suffix(".md"), path.with_suffix(".log")
    with out.open("w") as stdout, log.open("w") as stderr:
        process = subprocess.Popen(program, cwd=ROOT, env=_ENV, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    seconds, output = time.perf_counter() - started, out.read_text(encoding="utf-8")
    failure = f"FAILED: {log.read_text(encoding='utf-8')[-2000:]}\n" if status else ""
    print(f"## {command}: {seconds:.0f} s\n{output}{failure}\n", end="", flush=True)
    return Result(command, process.returncode, seconds, usage.ru_utime + usage.ru_stime, output)


def run_all(chosen: list[str]) -> list[Result]:
    alone = [command for command in chosen if command.startswith(BY_THE_CLOCK)]
    in_turn = [command for command in chosen if command in IN_TURN]
    jobs = [in_turn, *([command] for command in chosen if command not in alone + in_turn)]
    results = [*map(run, alone)]
    with ThreadPoolExecutor(CORES) as pool:
        return results + [result for done in pool.map(lambda job: [*map(run, job)], jobs) for result in done]


def main() -> None:
    named, wanted = commands(PAGE.read_text(encoding="utf-8")), set(sys.argv[1:])
    if unknown := wanted - {command.split()[0] for command in named}:
        sys.exit(f"docs/figures.md names no script {', '.join(sorted(unknown))}")
    OUT.mkdir(parents=True, exist_ok=True)
    started = time.perf_counter()
    results = run_all([command for command in named if command.split()[0] in wanted or not wanted])

    print(f"{'Wall s':>7} {'CPU s':>6}  Command")
    for result in results:
        print(f"{result.seconds:7.0f} {result.cpu:6.0f}  {result.command}{'  FAILED' if result.status else ''}")
    print(f"{time.perf_counter() - started:7.0f} {sum(result.cpu for result in results):6.0f}  in all")
    outputs = "\n".join(result.output for result in results)
    (OUT / PAGE.name).write_text(with_tables(PAGE.read_text(encoding="utf-8"), outputs), encoding="utf-8")
    print(f"\nTo see what moved: diff {PAGE.relative_to(ROOT)} {(OUT / PAGE.name).relative_to(ROOT)}")
    sys.exit(any(result.status for result in results))


if __name__ == "__main__":
    main()
