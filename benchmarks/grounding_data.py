"""The labelled rows for `grounding`, and a cache of the model's outputs: one pass over them takes half an hour."""

import json
import sqlite3
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from assay.core.case import Case
from assay.core.check import Context
from benchmarks.common import CACHE, SHARED, read_rows

Row = dict[str, Any]

PUBLIC = ("ragtruth_qa", "ragtruth_summary", "ragtruth_data2txt", "summedits", "wice", "begin_wow")
OWN = "own_cases"


def labelled_sets() -> dict[str, list[Row]]:
    own = sorted(Path(__file__).with_name("cases").glob("grounding_*.jsonl"))
    public = {name: read_rows(SHARED / "data" / "grounding" / f"{name}.jsonl") for name in PUBLIC}
    return public | {OWN: [row for path in own for row in read_rows(path)]}


def case_of(row: Row) -> Case:
    return Case(**{field: row.get(field) for field in ("question", "answer", "sources", "history")})


@cache
def _database() -> sqlite3.Connection:
    CACHE.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(CACHE / "entailment.db", isolation_level=None, timeout=60)
    database.executescript(
        "pragma journal_mode = wal; pragma synchronous = off;"
        "create table if not exists judged (model, premise, hypothesis, judgement,"
        " primary key (model, premise, hypothesis))"
    )
    return database


class CachedContext(Context):
    def observe(self, kind: str, request: Any, compute: Callable[[], Any]) -> Any:
        query = "select judgement from judged where model = ? and premise = ? and hypothesis = ?"
        if found := _database().execute(query, request).fetchone():
            return json.loads(found[0])
        judgement = compute()
        if isinstance(judgement, str):
            raise SystemExit(judgement)
        _database().execute("insert or ignore into judged values (?, ?, ?, ?)", [*request, json.dumps(judgement)])
        return judgement
