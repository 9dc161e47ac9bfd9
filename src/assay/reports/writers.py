"""Verdicts written out one at a time, as text, JSON, JSON Lines or CSV."""

import csv
import re
from collections.abc import Callable, Iterable
from typing import TextIO

from assay.core.case import Case
from assay.core.jsontext import Json, dumps
from assay.core.verdict import Verdict

Checked = Iterable[tuple[Case, Verdict]]

_COLUMNS = ("id", "decision", "reason", "score", "band", "answer", "faults", "first_failed_step", "receipt")
_FORMULA = re.compile(r"^(?=\s*[=+\-@＝＋－＠]|[\t\r])")


def _write_text(checked: Checked, out: TextIO) -> None:
    from rich.console import Console

    from assay.reports.terminal import render_verdict

    console = Console(file=out, width=None if out.isatty() else 120)
    for case, verdict in checked:
        with console.capture() as capture:
            console.print(render_verdict(verdict, case))
        out.writelines(line.rstrip(" ") + "\n" for line in capture.get().splitlines())
        out.flush()


def _write_jsonl(checked: Checked, out: TextIO) -> None:
    for _, verdict in checked:
        print(verdict.to_json(), file=out, flush=True)


def _write_json(checked: Checked, out: TextIO) -> None:
    out.write("[")
    for index, (_, verdict) in enumerate(checked):
        out.write(f"{',' * bool(index)}\n{verdict.to_json()}")
    out.write("\n]\n")


def _cell(value: Json) -> Json:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, dict | list):
        return dumps(value) if value else None
    return _FORMULA.sub("'", value) if isinstance(value, str) else value


def _write_csv(checked: Checked, out: TextIO) -> None:
    writer = csv.writer(out)
    writer.writerow([*_COLUMNS, "extra"])
    for _, verdict in checked:
        faults = " ".join(finding.message for finding in verdict.findings if finding.status != "pass")
        row = dict(verdict) | {"faults": faults}
        writer.writerow([_cell(row[column]) for column in (*_COLUMNS, "extra")])


WRITERS: dict[str, Callable[[Checked, TextIO], None]] = {
    "text": _write_text,
    "json": _write_json,
    "jsonl": _write_jsonl,
    "csv": _write_csv,
}
