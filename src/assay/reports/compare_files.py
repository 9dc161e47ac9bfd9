"""The files that a comparison leaves beside its report: generated arms, ballots and their key."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from assay.compare.ballots import FIELDS, ballot_key, cell, read_ballots
from assay.compare.pairs import Pair, Side
from assay.core.errors import InputError
from assay.core.jsontext import Json, dumps
from assay.files.rows import Row, fold
from assay.reports.writers import csv_cell


def _write_rows(path: Path, rows: Sequence[Mapping[str, Json]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() != ".csv":
        path.write_text("".join(dumps(row) + "\n" for row in rows), encoding="utf-8")
        return
    # Without the byte order mark, Excel reads the file in the local code page.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        csv.writer(file).writerows([list(rows[0]), *([csv_cell(value, str) for value in row.values()] for row in rows)])


def write_arm(path: Path, pairs: Sequence[Pair], side: Side) -> None:
    cases = (pair.case(side) for pair in pairs)
    _write_rows(
        path, [{key: value for key, value in case.to_dict().items() if key != "extra"} | case.extra for case in cases]
    )


def key_file(ballots: Path) -> Path:
    return ballots.with_suffix(".key.json")


def require_exportable(path: Path) -> None:
    """Someone's votes, or a file of another kind, must not be lost to a slip of --export-ballots for --ballots."""
    if path.suffix.lower() not in (".csv", ".jsonl"):
        raise InputError(f"{path}: ballots are exported as .csv or .jsonl")
    if not path.exists() or not path.stat().st_size:
        return
    fields = set(map(fold, FIELDS))
    try:
        is_unfilled = all(
            isinstance(row, Row) and {fold(name) for name, value in row.values.items() if not cell(value)} >= fields
            for row in read_ballots(path)
        )
    except InputError:
        is_unfilled = False
    if not is_unfilled:
        raise InputError(f"{path} holds more than blank ballots, so it is not overwritten. --ballots reads one back")


def write_ballots(path: Path, ballots: Sequence[Mapping[str, Json]], pairs: Sequence[Pair]) -> None:
    _write_rows(path, ballots)
    key_file(path).write_text(dumps(ballot_key(pairs), indent=1) + "\n", encoding="utf-8")
