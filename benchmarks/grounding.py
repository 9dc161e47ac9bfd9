"""Measures `grounding` on what training never saw: `python -m benchmarks.grounding [SET...]`."""

import argparse
import json
import random
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from sklearn.metrics import f1_score, roc_auc_score

from assay import Case, Context, Guard, Outcome, Policy
from assay.checks.grounding import Grounding
from assay.core.jsontext import digest
from assay.support import BUILT_IN
from benchmarks.common import CACHE
from training.answers import Labelled, labelled_answers

TOGETHER = {
    "assistants, English": ("assistant-d", "helpdesk", "researcher"),
    "RAGTruth": ("ragtruth_qa", "ragtruth_summary", "ragtruth_data2txt"),
}


class Measured(NamedTuple):
    right: bool
    score: float
    decision: str


@cache
def _database() -> sqlite3.Connection:
    CACHE.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(CACHE / "support.db", isolation_level=None, timeout=60)
    database.executescript(
        "pragma journal_mode = wal; pragma synchronous = off; create table if not exists said (key primary key, output)"
    )
    return database


class CachedContext(Context):
    """Keeps what the model says between runs. A request names the version of the weights."""

    def observe(self, kind: str, request: Any, compute: Callable[[], Any]) -> Any:
        if found := _database().execute("select output from said where key = ?", [digest(request)]).fetchone():
            return json.loads(found[0])
        if isinstance(output := compute(), list):
            _database().execute("insert or ignore into said values (?, ?)", [digest(request), json.dumps(output)])
        return output


class CachedGrounding(Grounding):
    def run(self, case: Case, context: Context) -> Outcome | None:
        return super().run(case, CachedContext(**vars(context)))


def held_out_rows(most: int) -> dict[str, list[Labelled]]:
    """Each set's test rows, or a fixed sample of them."""
    sets = defaultdict(list)
    for row in labelled_answers():
        if row.split == "test":
            sets[row.set].append(row)
    return {name: random.Random(0).sample(rows, min(most, len(rows))) for name, rows in sets.items()}


def summary(name: str, rows: list[Measured]) -> str:
    auroc = roc_auc_score([row.right for row in rows], [row.score for row in rows])
    f1 = f1_score([not row.right for row in rows], [row.score < 0 for row in rows])
    count, total = Counter((row.right, row.decision) for row in rows), Counter(row.right for row in rows)
    shares = [count[right, decision] / total[right] for right in (True, False) for decision in ("refused", "admitted")]
    return f"| {name} | {len(rows)} | {auroc:.3f} | {f1:.2f} | " + " | ".join(f"{share:.1%}" for share in shares) + " |"


def calibration(rows: list[Measured]) -> str:
    bins = defaultdict(list)
    for row in rows:
        bins[min(int((1 + row.score) * 2.5), 4)].append(row.right)
    shares = (f"{low / 5:.1f} to {low / 5 + 0.2:.1f}: {sum(bins[low]) / len(bins[low]):.0%}" for low in sorted(bins))
    return f"Right among the assistants' answers, by the chance that the score gives: {'; '.join(shares)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--fast", action="store_true", help="use no model")
    parser.add_argument("--model", default=BUILT_IN)
    parser.add_argument("--rows", type=int, default=400, help="the most rows of a set")
    options = parser.parse_args()

    guard = Guard(policy=Policy(fast=options.fast, only=["grounding"]), checks=[CachedGrounding(model=options.model)])
    print("| Set | Rows | AUROC | F1 | Right: refused | Right: admitted | Wrong: refused | Wrong: admitted |")
    print("|---" * 8 + "|")
    sets, measured = held_out_rows(options.rows), {}
    for name in options.sets or sets:
        verdicts = ((row, guard.check(row.case())) for row in sets[name])
        measured[name] = [Measured(row.right, verdict.score, verdict.decision) for row, verdict in verdicts]
        print(summary(name, measured[name]), flush=True)
    together = {name: [row for one in names for row in measured.get(one, ())] for name, names in TOGETHER.items()}
    print(*(summary(name, rows) for name, rows in together.items() if rows), sep="\n")
    if rows := together["assistants, English"]:
        print(f"\n{calibration(rows)}")


if __name__ == "__main__":
    main()
