"""The `tools` check and recorded runs on real conversations (tau-bench airline) and real requests (BFCL live).

The groups are split in half. Rules were tuned on one half, and figures are reported on the other.
"""

import argparse
import hashlib
import itertools
import json
import random
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import assay
from benchmarks.common import SHARED, read_rows, table_head, table_row

Row = dict[str, Any]

AIRLINE = Path(__file__).with_name("policies") / "airline.toml"
DECISIONS = ("admitted", "unverified", "refused")
WRITES = ("book_", "cancel_", "update_", "send_")


def rows_of(name: str, options: argparse.Namespace) -> list[Row]:
    rows = read_rows(SHARED / "data/agents" / f"{name}.jsonl")
    return [row for row in rows if hashlib.sha256(row["group"].encode()).digest()[0] % 2 == options.tuning]


def guard_of(options: argparse.Namespace, policy: Path | None = None, **changes: Any) -> assay.Guard:
    rules = assay.Guard(policy=policy).policy
    return assay.Guard(policy=rules.model_copy(update={"fast": options.fast} | changes))


def turns(row: Row) -> Iterator[tuple[Row, Row]]:
    """Each turn of the assistant's, and its case as a proxy would see it."""
    for end, message in enumerate(row["messages"]):
        if message["role"] == "assistant":
            case = assay.Case(messages=row["messages"][: end + 1], tools=row["tools"]).to_dict()
            after = row["messages"][end + 1 : end + 2]
            rejected = bool(after) and after[0]["role"] == "tool" and after[0]["content"].startswith("Error")
            yield message | {"rejected": rejected}, case | {"steps": []}


def is_wanted(call: Row, row: Row) -> bool:
    def kept(value: Any) -> Any:  # the environment reads only these keys of a flight
        if isinstance(value, dict):
            keys = ("flight_number", "date") if "flight_number" in value else value
            return {key: kept(value.get(key)) for key in keys}
        return list(map(kept, value)) if isinstance(value, list) else value

    made = {"name": call["name"], "arguments": json.loads(call["arguments"])}
    return kept(made) in kept(row["wanted_calls"])


def report(title: str, counts: Counter[str]) -> None:
    total = counts.total()
    table_row(title, total, *(f"{counts[name] / total:.1%}" for name in DECISIONS))


def show(options: argparse.Namespace, name: str, case: Row, verdict: assay.Verdict) -> None:
    if options.show:
        faults = (f"[{one.code}] {one.message}" for one in verdict.findings if one.status != "pass")
        print(f"  {name} {verdict.decision} | {str(case.get('question'))[:160]!r} | {' '.join(faults)[:420]}")


def calls(options: argparse.Namespace, policy: Path | None = None) -> None:
    """A write is right if the benchmark wants it, and wrong if it does not and the tool carried it out."""
    guard, counts = guard_of(options, policy, only=["tools"]), dict[str, Counter[str]]()
    for row in rows_of("tau_airline", options):
        for message, case in turns(row):
            if not message.get("tool_calls"):
                continue
            call, kinds = (
                message["tool_calls"][0]["function"],
                ["calls of successful runs"] * (row["succeeded"] and not policy),
            )
            if call["name"].startswith(WRITES) and not message["rejected"]:
                kinds.append("right writes" if is_wanted(call, row) else "wrong writes")
            if not kinds:
                continue
            verdict = guard.check(case | {"answer": None})
            for kind in kinds:
                counts.setdefault(kind, Counter())[verdict.decision] += 1
            if (verdict.decision == "admitted") == ("wrong writes" in kinds):
                show(options, f"{row['id']} {kinds[-1]} {call['name']}", case, verdict)
    for kind in sorted(counts):
        report(kind.capitalize() + (", with the airline's policy" if policy else ""), counts[kind])


def texts(options: argparse.Namespace) -> None:
    guard, counts = guard_of(options), Counter[str]()
    rows = (row for row in rows_of("tau_airline", options) if row["succeeded"])
    cases = [case for row in rows for message, case in turns(row) if not message.get("tool_calls")]
    for case in random.Random(0).sample(cases, min(options.sample, len(cases))):
        counts[(verdict := guard.check(case)).decision] += 1
        if verdict.decision == "refused":
            show(options, "", case, verdict)
    report("Text turns of successful runs", counts)


def runs(options: argparse.Namespace) -> None:
    guard, rows = guard_of(options), rows_of("tau_airline", options)
    rows = random.Random(0).sample(rows, min(options.sample, len(rows)))
    verdicts = [guard.check({"messages": row["messages"], "tools": row["tools"]}) for row in rows]
    good, bad = ([v for v, row in zip(verdicts, rows, strict=True) if row["succeeded"] == ok] for ok in (True, False))
    for name, group in (("Successful", good), ("Failed", bad)):
        table_row(f"{name} runs that are refused", f"{sum(one.decision == 'refused' for one in group)} of {len(group)}")
    highs, lows = ([(one.path or {"score": one.score})["score"] for one in group] for group in (good, bad))
    wins = sum((high > low) + (high == low) / 2 for high in highs for low in lows)
    table_row("AUROC of the path score for success", f"{wins / (len(highs) * len(lows)):.2f}")


def without_a_value(row: Row) -> Row | None:
    """The same call, after one value that the user gave is cut from their words."""
    for value in row["tool_calls"][0]["arguments"].values():
        text = str(value) if type(value) in (str, int, float) else ""
        if len(text) > 2 and text in row["question"] and text.casefold() not in json.dumps(row["tools"]).casefold():
            cut = row | {"question": row["question"].replace(text, "")}
            if text.casefold() not in json.dumps(cut | {"tool_calls": []}, ensure_ascii=False).casefold():
                return cut | {"cut": text}
    return None


def bfcl(options: argparse.Namespace) -> None:
    guard, right, invented = guard_of(options), Counter[str](), Counter[str]()
    rows = rows_of("bfcl_live", options)
    for row in rows if options.fast else random.Random(0).sample(rows, min(options.sample, len(rows))):
        right[(verdict := guard.check(row)).decision] += 1
        if verdict.decision != "admitted":
            show(options, f"{row['id']} {row['tool_calls'][0]['name']}", row, verdict)
        if cut := without_a_value(row):
            invented[(verdict := guard.check(cut)).decision] += 1
            if verdict.decision == "admitted":
                show(options, f"cut {cut['cut'][:40]!r} {json.dumps(row['tool_calls'][0])[:150]}", {}, verdict)
    report("BFCL live, right calls", right)
    report("BFCL live, with a value that nobody gave", invented)


def scale(options: argparse.Namespace) -> None:
    guard, tools = guard_of(options), [{"name": "get_order", "parameters": {"type": "object"}}]

    numbers = itertools.count(1000)  # no order comes twice, so that no log finds its texts in a cache

    def seconds(count: int) -> float:
        messages: list[Row] = []
        for n in itertools.islice(numbers, count):
            messages += [
                {"role": "user", "content": f"What did order KT-{n} cost?"},
                {"role": "assistant", "tool_calls": [{"name": "get_order", "arguments": {"order_id": f"KT-{n}"}}]},
                {"role": "tool", "content": json.dumps({"order_id": f"KT-{n}", "status": "sent", "total": n % 89})},
                {"role": "assistant", "content": f"The total of order KT-{n} is {n % 89}."},
            ]
        start = time.process_time()
        guard.check({"messages": messages, "tools": tools})
        return time.process_time() - start

    seconds(3)
    count = 20 if options.fast else 10
    pairs = [(sum(seconds(count) for _ in range(10)) / 10, seconds(10 * count)) for _ in range(3)]
    short, long = map(statistics.median, zip(*pairs, strict=True))
    table_row(
        f"CPU for {count} and {10 * count} exchanges", f"{short:.2f} s and {long:.2f} s: {long / short:.1f} times"
    )


def main() -> None:
    parts = {"calls": calls, "policy": lambda options: calls(options, AIRLINE), "bfcl": bfcl}
    parts |= {"texts": texts, "runs": runs, "scale": scale}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default, all")
    parser.add_argument("--tuning", action="store_true", help="use the half that the rules were tuned on")
    parser.add_argument("--fast", action="store_true", help="use no model")
    parser.add_argument(
        "--sample", type=int, default=150, help="the most text turns, requests or whole runs for the model"
    )
    parser.add_argument("--show", action="store_true", help="print each case that is misjudged")
    options = parser.parse_args()
    tier, last = "with `--fast`" if options.fast else "with the model", None
    for name in options.parts or parts:
        is_of_runs = name in ("runs", "scale")
        head = (
            (f"Runs, {tier}", "Result")
            if is_of_runs
            else (f"Calls and turns, {tier}", "Rows", *map(str.title, DECISIONS))
        )
        if head != last:
            table_head(*(last := head))
        parts[name](options)


if __name__ == "__main__":
    main()
