"""How often `citations` refuses, on the project's own cases and on the held-out rows of `benchmarks.grounding`."""

import argparse
from pathlib import Path
from typing import Any

from assay import Case, Context, Guard, Outcome, Policy
from assay.checks.citations import Citations
from benchmarks.common import read_rows, table_head, table_row
from benchmarks.grounding import CachedContext, held_out_rows

CASES = Path(__file__).resolve().parents[1] / "tests/checks/citations"


class CachedCitations(Citations):
    def run(self, case: Case, context: Context) -> Outcome | None:
        return super().run(case, CachedContext(**vars(context)))


def report(name: str, rows: list[dict[str, Any]], *, fast: bool = False) -> None:
    guard = Guard(policy=Policy(only=["citations"], fast=fast), checks=[CachedCitations()])
    verdicts = [(row["right"], guard.check(row)) for row in rows]
    refused = [[one.decision == "refused" for label, one in verdicts if label is right] for right in (True, False)]
    applied = sum(bool(verdict.findings) for _, verdict in verdicts)
    table_row(name, applied, *(f"{sum(flags):,} of {len(flags):,}" for flags in refused))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, help="the most rows of a set, in place of the figures' samples")
    most = parser.parse_args().rows
    own = [row for path in sorted(CASES.glob("*.jsonl")) for row in read_rows(path)[:most]]
    held_out = [row.case() | {"right": row.right} for rows in held_out_rows(most).values() for row in rows]
    table_head("Rows", "With a marker or quotation to judge", "Right refused", "Wrong refused")
    report("The held-out grounding rows", held_out)
    report("The check's own test cases", own)
    report("Those cases, with `--fast`", own, fast=True)


if __name__ == "__main__":
    main()
