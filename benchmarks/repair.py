"""Repair without a model: which answers its edits change, and whether their faults survive.

    python -m benchmarks.repair [--fast] [--sample N] [--show]

The rows are `../shared/cases/assistant_answers.jsonl` and `../shared/cases/grounding.jsonl`.
"""

import argparse
import random
from collections import Counter
from typing import Any

from assay import Guard, Policy, Verdict
from assay.text.facts.match import same
from assay.text.facts.reader import read_any_language
from benchmarks.common import SHARED, read_rows, table_head, table_row


def survives(row: dict[str, Any], verdict: Verdict) -> bool:
    """Whether a marked fault is left with no edit inside it."""
    places: list[int | None] = list(range(len(row["answer"])))
    edited = set()
    kept = (edit for edit in verdict.repairs if edit["kept"])
    for edit in sorted(kept, key=lambda edit: (edit["attempt"], -edit["span"][0])):
        edited.update(places[slice(*edit["span"])])
        places[slice(*edit["span"])] = [None] * len(edit["new"])
    return any(edited.isdisjoint(range(*span[:2])) for span in row.get("wrong_spans", ()))


def gains_figure(verdict: Verdict) -> bool:
    old, new = (read_any_language(text or "") for text in (verdict.first.answer, verdict.answer))
    return any(not any(same(fact, other) for other in old) for fact in new)


def measure(name: str, rows: list[dict[str, Any]], *, fast: bool, show: bool) -> None:
    guard, counts = Guard(policy=Policy(fast=fast), repair=True), Counter()
    for row in rows:
        verdict = guard.check({key: row.get(key) for key in ("question", "answer", "sources", "history")})
        label = "wrong" if row["right"] is False else "right"
        counts[label] += 1
        counts[label, "refused"] += verdict.first.decision == "refused"
        if verdict.decision == "repaired":
            counts[label, "repaired"] += 1
            counts[label, "bad"] += survives(row, verdict) if label == "wrong" else gains_figure(verdict)
            if show:
                print(f"{row['id']} {label} {row.get('question')!r}\n  {row['answer']!r}\n  {verdict.answer!r}")
    changed = f"{counts['right', 'repaired']} of {counts['right']}"
    refused = f"{counts['wrong', 'refused']} of {counts['wrong']}"
    table_row(name, changed, counts["right", "bad"], refused, counts["wrong", "repaired"], counts["wrong", "bad"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--fast", action="store_true", help="check with no model")
    parser.add_argument("--sample", type=int, help="rows of each file")
    parser.add_argument("--show", action="store_true", help="print each repair")
    options = parser.parse_args()
    right = ("Right answers changed", "Of those, with a new figure")
    table_head("Rows", *right, "Wrong answers refused", "Repaired", "Repaired with the marked fault left")
    for name, title in (("assistant_answers", "Assistants' answers"), ("grounding", "Hard cases for `grounding`")):
        rows = read_rows(SHARED / "cases" / f"{name}.jsonl")
        rows = random.Random(0).sample(rows, min(options.sample, len(rows))) if options.sample else rows
        measure(title, rows, fast=options.fast, show=options.show)


if __name__ == "__main__":
    main()
