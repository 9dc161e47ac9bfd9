"""Measures `grounding` on what training never saw: `python -m benchmarks.grounding [SET...]`."""

import argparse
import json
import random
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache
from itertools import product
from statistics import fmean
from typing import Any, NamedTuple

from sklearn.metrics import f1_score, roc_auc_score

from assay import Case, Context, Guard, Outcome, Policy
from assay.checks.grounding import Grounding
from assay.core.jsontext import digest
from assay.support import BUILT_IN
from benchmarks.common import CACHE, table_head, table_row
from training.answers import Labelled, labelled_answers

# Each set's name in the figures, and the size of its sample.
SETS = {
    "assistant-d": ("Short answers (`assistant-d`)", 320),
    "helpdesk": ("Support answers (`helpdesk`)", 110),
    "researcher": ("Long answers (`researcher`)", 110),
    "assistant-e": ("**Assistants in six other languages**", 240),
    "ragtruth_qa": ("Its questions", 110),
    "ragtruth_summary": ("Its summaries", 110),
    "ragtruth_data2txt": ("Its reports of data", 110),
    "d2t_spans": ("Recent models' reports of JSON (`d2t_spans`)", 110),
    "summedits": ("SummEdits", 100),
    "begin_wow": ("BEGIN", 300),
    "fool_me_twice": ("Fool Me Twice", 100),
    "infotabs": ("InfoTabS", 100),
    "wice": ("WiCE, a set held out whole", 100),
    "expertqa": ("ExpertQA, likewise", 100),
}
ENGLISH_ASSISTANTS = ("assistant-d", "helpdesk", "researcher")
TOGETHER = {
    ENGLISH_ASSISTANTS: "**Assistants in English, three writers**",
    ("ragtruth_qa", "ragtruth_summary", "ragtruth_data2txt"): "**RAGTruth**",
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


def held_out_rows(most: int | None = None) -> dict[str, list[Labelled]]:
    """A fixed sample of each set's test rows, of the size in `SETS` unless another is given."""
    sets = defaultdict(list)
    for row in labelled_answers():
        if row.split == "test":
            sets[row.set].append(row)
    return {
        name: random.Random(0).sample(sets[name], min(most or size, len(sets[name])))
        for name, (_, size) in SETS.items()
    }


def summary(name: str, rows: list[Measured]) -> None:
    auroc = roc_auc_score([row.right for row in rows], [row.score for row in rows])
    f1 = f1_score([not row.right for row in rows], [row.score < 0 for row in rows])
    count, total = Counter((row.right, row.decision) for row in rows), Counter(row.right for row in rows)
    pairs = product((True, False), ("refused", "admitted"))
    shares = [count[right, decision] / (total[right] or 1) for right, decision in pairs]
    table_row(name, len(rows), f"{auroc:.2f}", f"{f1:.2f}", *(f"{one:.{int(one < 0.1)}%}" for one in shares))


def by_set(measured: dict[str, list[Measured]]) -> None:
    table_head("Set", "Rows", "AUROC", "F1", "Right: refused", "Right: admitted", "Wrong: refused", "Wrong: admitted")
    for name, rows in measured.items():
        for names, title in TOGETHER.items():
            if name == names[0] and measured.keys() >= set(names):
                summary(title, [row for one in names for row in measured[one]])
        summary(SETS[name][0], rows)


def by_chance(rows: list[Measured]) -> None:
    bins = [[row.right for row in rows if min(int((1 + row.score) * 2.5), 4) == low] for low in range(5)]
    table_head("The chance that the score gives", *(f"{low / 5:g} to {(low + 1) / 5:g}" for low in range(5)))
    table_row("Right, among those English assistants' answers", *(f"{fmean(one):.0%}" if one else "" for one in bins))


def by_decision(rows: list[Measured]) -> None:
    table_head("With `--fast`", "Rows", "Refused", "Admitted", "Unverified")
    for name, right in (("Right answers", True), ("Wrong answers", False)):
        count = Counter(row.decision for row in rows if row.right == right)
        table_row(name, *(f"{n:,}" for n in (count.total(), count["refused"], count["admitted"], count["unverified"])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help=f"of {', '.join(SETS)}; by default, all")
    parser.add_argument("--fast", action="store_true", help="use no model")
    parser.add_argument("--model", default=BUILT_IN)
    parser.add_argument("--rows", type=int, help="the most rows of a set, in place of the figures' samples")
    options = parser.parse_args()

    guard = Guard(policy=Policy(fast=options.fast, only=["grounding"]), checks=[CachedGrounding(model=options.model)])
    sets, measured = held_out_rows(options.rows), {}
    for name in options.sets or sets:
        verdicts = ((row, guard.check(row.case())) for row in sets[name])
        measured[name] = [Measured(row.right, verdict.score, verdict.decision) for row, verdict in verdicts]
        print(f"{name} is done after {time.process_time():.0f} s of CPU", flush=True)
    if options.fast:
        by_decision([row for rows in measured.values() for row in rows])
    else:
        by_set(measured)
        by_chance([row for name in ENGLISH_ASSISTANTS for row in measured.get(name, ())])


if __name__ == "__main__":
    main()
