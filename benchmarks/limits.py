"""What input costs as it grows, and how soon input past a limit is turned away.

growth  CPU time of each check and file reader at a usual size and at ten times that, with no model
limits  `assay check` on input past each limit, in a process that may hold 1 GB
"""

import argparse
import csv
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import assay
from assay.core.limits import (
    MAX_ANSWER_BYTES,
    MAX_EXPRESSION_CHARS,
    MAX_EXPRESSION_DEPTH,
    MAX_INTEGER_BITS,
    MAX_JSON_DEPTH,
    MAX_LINE_CHARS,
    MAX_SOURCES_BYTES,
    MAX_STEPS,
)
from assay.files.cases import read_cases
from assay.files.rows import CaseColumns
from benchmarks.common import table_head, table_row

Row = dict[str, Any]

_CAP = 2**30
_TOOLS = [{"name": "get_order", "parameters": {"type": "object", "properties": {"order_id": {"type": "string"}}}}]
_SETTINGS = {"schema": {"json_schema": {"type": "array", "items": {"type": "object", "required": ["order_id"]}}}}
_fresh = count(10_000)
"""No number comes twice, so that no cache of the first reading serves the second."""


def numbers(size: int) -> list[int]:
    return [next(_fresh) for _ in range(size)]


def fact(n: int) -> str:
    return f"Order KT-{n} weighs {n % 977} kg and was packed in Leeds on {n % 28 + 1} May."


def prose(size: int) -> str:
    return " ".join(map(fact, numbers(size)))


def record(n: int) -> Row:
    return {"order_id": f"KT-{n}", "weight_kg": n % 977, "status": "packed"}


def call(n: int) -> Row:
    return {"name": "get_order", "arguments": {"order_id": f"KT-{n}"}}


def sums(size: int) -> list[str]:
    return [f"Then {n} + 17 = {n + 17}." for n in numbers(size)]


def grounded(size: int, *, claims: int | None = None, joined: bool = False, cited: bool = False) -> Row:
    facts = list(map(fact, numbers(size)))
    said = [f"{text[:-1]} [{place}]." if cited else text for place, text in enumerate(facts[:claims], 1)]
    return {"answer": " ".join(said), "sources": [" ".join(facts)] if joined else facts}


def dense(size: int) -> Row:
    figures = ", ".join(f"${n}" for n in numbers(size))
    return {"answer": f"The prices are {figures}.", "sources": [f"The prices were {figures}."]}


def records(size: int) -> Row:
    own = numbers(size)
    return {"answer": f"Order KT-{own[0]} weighs {own[0] % 977} kg.", "sources": [list(map(record, own))]}


def calls(size: int, *, expected: bool = False) -> Row:
    own = numbers(size)
    row = {
        "question": f"Find {', '.join(f'KT-{n}' for n in own)}.",
        "tool_calls": list(map(call, own)),
        "tools": _TOOLS,
    }
    return row | ({"reference": row["tool_calls"][::-1]} if expected else {})


def agents(size: int) -> Row:
    facts = list(map(fact, numbers(20)))
    return {"sources": facts, "steps": [{"agent": f"a{n % 3}", "answer": facts[n % 20]} for n in range(size)]}


def log(size: int) -> Row:
    """Each step has a result of its own, so what is known grows with the run."""
    own = numbers(size)
    messages: list[Row] = [{"role": "user", "content": f"Follow the orders from KT-{own[0]}."}]
    for n in own:
        messages.append({"role": "assistant", "content": fact(n - 1) if n > own[0] else "", "tool_calls": [call(n)]})
        messages.append({"role": "tool", "content": f"{fact(n)} The next is KT-{n + 1}."})
    return {"messages": [*messages[:-2], {"role": "assistant", "content": fact(own[0])}], "tools": _TOOLS}


# The checks to run, what grows, its usual size, and the row of a given size.
SHAPES: list[tuple[str, str, int, Callable[[int], Row]]] = [
    ("reference", "sentences of answer", 100, lambda n: {"answer": f"{prose(n)} The answer is 7.", "reference": "7"}),
    ("reference", "numbers in a sentence", 300, lambda n: {"answer": dense(n)["answer"], "reference": "7"}),
    ("reference", "sentences, for a name", 100, lambda n: {"answer": prose(n), "reference": "Paris"}),
    ("witness", "sentences of answer", 100, lambda n: {"question": "What is 3 + 4?", "answer": f"{prose(n)} It is 7."}),
    ("arithmetic", "equalities", 100, lambda n: {"answer": " ".join(sums(n))}),
    ("arithmetic", "numbers in a sentence", 300, lambda n: {"answer": dense(n)["answer"] + " So 1 + 1 = 2."}),
    ("arithmetic", "steps", 100, lambda n: {"steps": sums(n)}),
    ("grounding", "sources", 200, partial(grounded, claims=5)),
    ("grounding", "sentences of one source", 200, partial(grounded, claims=5, joined=True)),
    ("grounding", "records of one source", 200, records),
    ("grounding", "claims, and as many sources", 30, grounded),
    ("grounding", "numbers in a sentence", 120, dense),
    ("citations", "marks, and as many sources", 30, partial(grounded, cited=True)),
    ("tools", "calls", 20, calls),
    ("tools", "calls, all expected", 20, partial(calls, expected=True)),
    ("tools", "sources", 200, lambda n: calls(2) | {"sources": list(map(record, numbers(n)))}),
    ("schema", "records of answer", 500, lambda n: {"answer": list(map(record, numbers(n)))}),
    ("style", "sentences of answer", 100, lambda n: {"answer": prose(n)}),
    ("grounding,arithmetic", "steps of a run", 100, agents),
    ("grounding,tools", "steps of a run, each with a result", 100, log),
]


def cpu(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def check_times(names: str, size: int, row_of: Callable[[int], Row]) -> list[float]:
    settings = {name: table for name, table in _SETTINGS.items() if name == names}
    guard = assay.Guard(policy=assay.Policy(only=names.split(","), fast=True, checks=settings))
    guard.check(row_of(min(size, 30)))  # whatever loads on first use
    return [cpu(partial(guard.check, row_of(n))) for n in (size, 10 * size)]


def write(path: Path, rows: list[Row]) -> None:
    if path.suffix == ".parquet":
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    elif path.suffix == ".xlsx":
        import openpyxl

        book = openpyxl.Workbook()
        for cells in (rows[0], *(row.values() for row in rows)):
            book.active.append(list(cells))
        book.save(path)
    elif path.suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([list(rows[0]), *(row.values() for row in rows)])
    else:
        path.write_text(json.dumps(rows, indent=1) if path.suffix == ".json" else "\n".join(map(json.dumps, rows)))


def reader_times(path: Path, sizes: list[tuple[int, int]]) -> list[float]:
    times = []
    for rows, sentences in [(1, 1), *sizes]:
        write(path, [{"answer": prose(sentences), "reference": "7"}] * rows)
        times.append(cpu(lambda: list(read_cases(str(path), CaseColumns()))))
    return times[1:]


def growth(folder: Path, wanted: str) -> Iterator[tuple[str, str, list[float]]]:
    for names, what, size, row_of in SHAPES:
        if wanted in f"{names} {what}":
            yield "A run" if "," in names else f"`{names}`", f"{size:,} {what}", check_times(names, size, row_of)
    for suffix in (suffix for suffix in ("jsonl", "json", "csv", "xlsx", "parquet") if wanted in f"reader {suffix}"):
        yield (
            "File readers",
            f"1,000 rows of {suffix}",
            reader_times(folder / f"rows.{suffix}", [(1_000, 1), (10_000, 1)]),
        )
        cells = reader_times(folder / f"rows.{suffix}", [(500, 45), (500, 450)])
        yield "File readers", f"45 sentences a cell of {suffix}", cells


def past_limits() -> Iterator[tuple[str, str, str]]:
    """What is past its limit, the file's suffix, and its text."""

    def line(**row: object) -> str:
        return json.dumps(row) + "\n"

    def nested(depth: int) -> str:
        return '{"answer": "7", "sources": ' + "[" * depth + "]" * depth + "}\n"

    turn = {"role": "assistant", "tool_calls": [call(1)]}
    for times in (1, 10):
        words = "word " * (times * MAX_ANSWER_BYTES // 5 + 1)
        yield f"answer of {times} MB", "jsonl", line(answer=words)
        yield f"answer of {times} MB, CSV", "csv", f"answer\n{words}x\n"
        yield f"{times * MAX_STEPS + 1:,} steps", "jsonl", line(steps=sums(times * MAX_STEPS + 1))
        yield f"{times * MAX_STEPS + 2:,} turns of a run", "jsonl", line(messages=[turn] * (times * MAX_STEPS + 2))
    yield "one source of 10 MB", "jsonl", line(answer="7", sources=["x" * (MAX_SOURCES_BYTES + 1)])
    yield "10 MB in sources of 50 bytes", "jsonl", line(answer="7", sources=["x" * 50] * (MAX_SOURCES_BYTES // 50 + 1))
    yield "10 MB of records", "jsonl", line(answer="7", sources=[[record(10_000)] * (MAX_SOURCES_BYTES // 60)])
    yield "50 MB of records", "jsonl", line(answer="7", sources=[[record(10_000)] * (MAX_SOURCES_BYTES // 12)])
    for suffix in ("jsonl", "json", "csv"):
        text = "x" * (2 * MAX_LINE_CHARS)
        forms = {"jsonl": f'{{"answer": "{text}"}}\n', "json": f'[{{"answer": "{text}"}}]', "csv": f"answer\n{text}\n"}
        yield f"row of 160 MB, {suffix}", suffix, forms[suffix]
    for depth in (MAX_JSON_DEPTH + 1, 100_000):
        yield f"JSON {depth:,} deep", "jsonl", nested(depth)
    deep = MAX_EXPRESSION_DEPTH + 1
    expressions = {
        "expression of 4,097 characters": "1+" * (MAX_EXPRESSION_CHARS // 2) + "1",
        "expression of 1,000,000 characters": "1+" * 499_990 + "1",
        "expression 65 deep": "(1+" * deep + "1" + ")" * deep,
        "integer of 100,001 bits": f"2^{MAX_INTEGER_BITS}",
        "integer 9^9^9^9": "9^{9^{9^9}}",
    }
    for what, expression in expressions.items():
        yield what, "jsonl", line(answer=f"\\boxed{{{expression}}}", reference="7")


def capped(path: Path) -> tuple[float, bool, str]:
    """CPU seconds, whether the row got an error that names a limit or was left unverified, and what was said."""
    command = [sys.executable, "-m", "assay", "check", str(path), "--no-ledger", "--format", "jsonl"]
    with tempfile.TemporaryFile("w+") as said:
        cap = partial(resource.setrlimit, resource.RLIMIT_AS, (_CAP, _CAP))
        process = subprocess.Popen(command, stdout=said, stderr=said, preexec_fn=cap)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        said.seek(0)
        first = said.readline().strip()
    seconds = usage.ru_utime + usage.ru_stime
    if first.startswith("{"):
        verdict = json.loads(first)
        return seconds, verdict["decision"] == "unverified", "{decision}, {reason}".format_map(verdict)
    return seconds, os.waitstatus_to_exitcode(process.returncode) == 2 and "limit" in first, first.rpartition(": ")[2]


def report_growth(folder: Path, wanted: str) -> None:
    measured = defaultdict(list)
    for name, what, (usual, tenfold) in growth(folder, wanted):
        print(f"{name}, {what}: {1000 * usual:,.0f} ms, then {1000 * tenfold:,.0f} ms", flush=True)
        measured[name].append((tenfold / usual, what, usual, tenfold))
    table_head("Of", "Shapes tried", "The shape that grows fastest", "CPU ms", "At ten times the size", "Ratio")
    for name, shapes in measured.items():
        ratio, what, *times = max(shapes)
        table_row(name, len(shapes), what, *(f"{1000 * seconds:,.0f}" for seconds in times), f"{ratio:.1f}")


def report_limits(folder: Path, wanted: str) -> None:
    times, held = {}, 0
    for what, suffix, text in (one for one in past_limits() if wanted in one[0]):
        (path := folder / f"row.{suffix}").write_text(text)
        times[what], is_held, outcome = capped(path)
        held += is_held
        print(f"{what}: {times[what]:.2f} s, {outcome[:100]}", flush=True)
    slowest = max(times, key=times.get)
    table_head("Inputs past a limit", "Turned away", "Median CPU s, with start-up", "The slowest")
    table_row(len(times), held, f"{statistics.median(times.values()):.1f}", f"{times[slowest]:.1f} s, for {slowest}")
    sys.exit(0 if held == len(times) else "A limit did not hold.")


def main() -> None:
    parts = {"growth": report_growth, "limits": report_limits}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--only", default="", help="measure the rows whose name holds this text")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        parts[options.part](Path(name), options.only)


if __name__ == "__main__":
    main()
