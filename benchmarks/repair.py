"""Repair without a model: how many refused answers it mends, and whether their faults survive.

    python -m benchmarks.repair cases|own|ragtruth [--sample N] [--show]

`cases` is `../shared/cases/grounding.jsonl`, `own` the cases in this folder, and `ragtruth` a seeded sample of the
held-out rows of each of its three tasks. The entailment model's outputs are cached, as for `grounding`.
"""

import argparse
import random
from collections import Counter

from assay import Guard, Verdict
from assay.checks.grounding import Grounding
from benchmarks.common import SHARED, held_out, read_rows
from benchmarks.grounding_data import OWN, CachedContext, Row, case_of, labelled_sets


class CachedGrounding(Grounding):
    def run(self, case, context):
        return super().run(case, CachedContext(context.fast, context.admit_at, context.refuse_at))


def fates(verdict: Verdict) -> list[str]:
    """For each character of the original answer, whether it was "kept", "dropped" or "corrected"."""
    fate = ["kept"] * len(verdict.original.answer)
    places: list[int | None] = list(range(len(fate)))
    edits = (edit for edit in verdict.repairs if edit["kept"])
    for edit in sorted(edits, key=lambda edit: (edit["attempt"], -edit["span"][0])):
        for place in places[slice(*edit["span"])]:
            if place is not None:
                fate[place] = "corrected" if edit["new"] and edit["evidence"] else "dropped"
        places[slice(*edit["span"])] = [None] * len(edit["new"])
    return fate


def fault_spans(row: Row) -> list[tuple[int, int]]:
    if "wrong_spans" in row:
        return [tuple(span[:2]) for span in row["wrong_spans"]]
    start = row["answer"].find(row["fault"]) if row.get("fault") else -1
    return [(start, start + len(row["fault"]))] if start >= 0 else []


def survives(row: Row, verdict: Verdict) -> bool:
    """Whether a faulty span is left: any letter or digit of it, with no correction inside it."""
    fate, text = fates(verdict), row["answer"]
    spans = ({fate[place] for place in range(*span) if text[place].isalnum()} for span in fault_spans(row))
    return any("kept" in found and "corrected" not in found for found in spans)


def measure(name: str, rows: list[Row], *, show: bool) -> None:
    guard, counts = Guard(repair=True, checks=[CachedGrounding()]), Counter()
    for row in rows:
        verdict = guard.check(case_of(row))
        label = "wrong" if row["right"] is False else "other"
        was_refused = verdict.first.decision == "refused"
        counts[label] += 1
        counts[label, "refused"] += was_refused
        if verdict.original is not None:
            counts[label, "repaired"] += 1
            counts[label, "refused and repaired"] += was_refused
            counts["kept"] += fates(verdict).count("kept") / len(row["answer"])
            counts["survives"] += survives(row, verdict)
        if show and (verdict.original is not None or (was_refused and label == "wrong")):
            ending = repr(verdict.answer) if verdict.original is not None else verdict.repairs and verdict.repairs[-1]["outcome"]
            flag = "SURVIVES" if verdict.original is not None and survives(row, verdict) else verdict.decision
            print(f"{row['id']} {label} {flag} {row.get('question')!r}\n  {row['answer']!r}\n  {ending}", flush=True)
    repaired = counts["wrong", "repaired"] + counts["other", "repaired"]
    print(f"{name}: {len(rows)} rows")
    for label in ("wrong", "other"):
        refused, mended = counts[label, "refused"], counts[label, "refused and repaired"]
        print(
            f"  {label}: {counts[label]}, refused {refused}, of which repaired {mended} ({mended / (refused or 1):.1%})"
        )
    print(f"  of {repaired} repaired: text kept {counts['kept'] / (repaired or 1):.1%} on average", end="")
    if any(map(fault_spans, rows)):
        wrong = counts["wrong", "repaired"]
        print(f"; a faulty span survives in {counts['survives']} ({wrong} had one)", end="")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", choices=["cases", "own", "ragtruth"])
    parser.add_argument("--sample", type=int, default=100, help="rows of each RAGTruth task")
    parser.add_argument("--show", action="store_true", help="print each repair, and each refusal that stands")
    options = parser.parse_args()
    if options.data == "cases":
        sets = {"cases/grounding.jsonl": read_rows(SHARED / "cases" / "grounding.jsonl")}
    elif options.data == "own":
        sets = {OWN: [row for row in labelled_sets()[OWN] if not held_out(row)]}
    else:
        held = {
            name: [*filter(held_out, rows)] for name, rows in labelled_sets().items() if name.startswith("ragtruth")
        }
        sets = {name: random.Random(0).sample(rows, min(options.sample, len(rows))) for name, rows in held.items()}
    for name, rows in sets.items():
        measure(name, rows, show=options.show)


if __name__ == "__main__":
    main()
