"""Whether a calibrated `admit_at` holds its error on other rows of the grounding data.

The rows are those of `benchmarks.grounding`, so no weight was fitted on any, and the model's outputs are cached. Their
groups are halved at random many times: one half calibrates, as `assay calibrate` does, and the other half measures.
"""

import argparse
import random
from itertools import chain
from statistics import fmean

from assay import Case, Guard, Policy
from assay.audit.calibration import Labelled, ScoredRow, admit_at_for, loosened, origins_of
from assay.stats.calibration import CalibrationError
from benchmarks.common import table_head, table_row
from benchmarks.grounding import CachedGrounding, held_out_rows

SPLITS = 500
Groups = list[list[ScoredRow]]


def judged_groups(most: int | None) -> Groups:
    guard = Guard(policy=loosened(Policy(only=["grounding"])), checks=[CachedGrounding()])
    groups: dict[str, list[ScoredRow]] = {}
    for row in chain.from_iterable(held_out_rows(most).values()):
        case, group = Case(**row.case()), f"{row.set} {row.group}"
        labelled = Labelled(case, row.right, origins_of(case, group))
        groups.setdefault(group, []).append(ScoredRow.of(labelled, guard.check(case)))
    return list(groups.values())


def _measured(groups: Groups, admit_at: float) -> tuple[float, float, float]:
    """The share of rows admitted, the error among them, and that error with each group weighing the same."""
    admitted = [(not row.right, 1 / len(group)) for group in groups for row in group if row.level >= admit_at]
    faults, weights = zip(*admitted, strict=True)
    return len(admitted) / sum(map(len, groups)), fmean(faults), fmean(faults, weights)


def summary(groups: Groups, max_error: float) -> None:
    draws, results, half = random.Random(0), [], len(groups) // 2
    for _ in range(SPLITS):
        shuffled = draws.sample(groups, len(groups))
        try:
            admit_at, _ = admit_at_for([row for group in shuffled[:half] for row in group], max_error)
        except CalibrationError:
            continue
        results.append(_measured(shuffled[half:], admit_at))
    means = [f"{fmean(column):.1%}" for column in zip(*results, strict=True)] or ["-"] * 3
    over = sum(by_group > max_error for _, _, by_group in results) / SPLITS
    table_row(max_error, f"{len(results) / SPLITS:.0%}", *means, f"{over:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, help="the most rows of a set, in place of the figures' samples")
    groups = judged_groups(parser.parse_args().rows)
    print(f"{sum(map(len, groups)):,} rows in {len(groups):,} groups, halved {SPLITS} times.")
    wrong = ("Wrong among them", "Wrong, each source counting once")
    table_head("`--max-error`", "Splits with a policy", "Other rows admitted", *wrong, "Splits over the promise")
    for max_error in (0.05, 0.1, 0.15, 0.2):
        summary(groups, max_error)


if __name__ == "__main__":
    main()
