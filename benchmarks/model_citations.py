"""How often `citations` refuses, on the public grounding data and on the project's own cases."""

from pathlib import Path
from typing import Any

import assay
from benchmarks.common import SHARED, held_out, read_rows

CASES = Path(__file__).resolve().parents[1] / "tests/checks/citations"


def report(name: str, rows: list[dict[str, Any]], *, fast: bool = False) -> None:
    guard = assay.Guard(policy=assay.Policy(only=["citations"], fast=fast))
    verdicts = [(row["right"], guard.check(row)) for row in rows]
    cells = []
    for right in (True, False):
        chosen = [verdict for label, verdict in verdicts if label == right]
        cells.append(f"{sum(verdict.decision == 'refused' for verdict in chosen)} of {len(chosen)}")
    applied = sum(bool(verdict.findings) for _, verdict in verdicts)
    print(f"| {name} | {applied} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    print("| Rows | With a finding | Right refused | Wrong refused |\n|---|---|---|---|")
    for path in sorted(CASES.glob("*.jsonl"), reverse=True):
        report(path.name, read_rows(path))
        report(f"{path.name}, fast", read_rows(path), fast=True)
    public = [row for path in sorted((SHARED / "data/grounding").glob("*.jsonl")) for row in read_rows(path)]
    report("public grounding data, held out", list(filter(held_out, public)))


if __name__ == "__main__":
    main()
