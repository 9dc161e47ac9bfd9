"""Measures `grounding` on the held-out groups: `python -m benchmarks.grounding [--fast] [--all] [SET...]`."""

import argparse
from collections import Counter
from typing import NamedTuple

from sklearn.metrics import f1_score, roc_auc_score

from assay.checks.grounding import Grounding
from assay.guard.decide import CheckResult, decide
from assay.guard.policy import Policy
from benchmarks.common import SHARED, held_out, read_rows
from benchmarks.grounding_data import OWN, PUBLIC, CachedContext, Row, case_of, labelled_sets

HARD = "hard_cases"


class Measured(NamedTuple):
    right: bool | None
    score: float
    decision: str


def measure(row: Row, *, fast: bool) -> Measured:
    outcome = Grounding().run(case_of(row), CachedContext(fast=fast))
    ruling = decide([CheckResult(outcome, decisive=True, admits="text")] if outcome else [], Policy())
    return Measured(row["right"], ruling.score, ruling.decision)


def summary(name: str, measured: list[Measured]) -> str:
    rows = [row for row in measured if row.right is not None]
    auroc = roc_auc_score([row.right for row in rows], [row.score for row in rows])
    f1 = f1_score([not row.right for row in rows], [row.score < 0 for row in rows])
    count = Counter((row.right, row.decision) for row in rows)
    admitted = count[True, "admitted"] + count[False, "admitted"]
    decided = admitted + count[True, "refused"] + count[False, "refused"]
    shares = [decided / len(rows), (count[True, "admitted"] + count[False, "refused"]) / max(decided, 1)]
    shares.append(count[False, "admitted"] / max(admitted, 1))
    for right in (False, True):
        total = sum(row.right == right for row in rows)
        shares += [count[right, "admitted"] / total, count[right, "refused"] / total]
    return f"| {name} | {len(rows)} | {auroc:.2f} | {f1:.2f} | " + " | ".join(f"{share:.0%}" for share in shares) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=[HARD, OWN, *PUBLIC])
    parser.add_argument("--fast", action="store_true", help="use no model")
    parser.add_argument("--all", action="store_true", help="include the groups that the weights were fitted on")
    options = parser.parse_args()

    sets = {name: [row for row in rows if options.all or held_out(row)] for name, rows in labelled_sets().items()}
    sets[HARD] = read_rows(SHARED / "cases" / "grounding.jsonl")
    print(
        "| Set | Rows | AUROC | F1 | Decided | Right among decided | Wrong among admitted "
        "| Wrong: admitted | Wrong: refused | Right: admitted | Right: refused |\n" + "|---" * 11 + "|"
    )
    measured = {}
    for name in options.sets:
        measured[name] = [measure(row, fast=options.fast) for row in sets[name]]
        print(summary(name, measured[name]), flush=True)
    if ragtruth := [row for name, rows in measured.items() if name.startswith("ragtruth") for row in rows]:
        print(summary("ragtruth, together", ragtruth))
    for name, rows in measured.items():
        if empty := Counter(row.decision for row in rows if row.right is None):
            print(f"\n{name}, answers that claim nothing or have no sources: {dict(empty)}")


if __name__ == "__main__":
    main()
