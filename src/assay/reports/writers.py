"""The output formats, and verdicts written in them: one at a time, or together as a document."""

import csv
from collections.abc import Callable, Iterable
from enum import StrEnum
from pathlib import Path
from typing import TextIO

from assay.core.case import Case
from assay.core.jsontext import Json, dumps
from assay.core.verdict import Verdict
from assay.files.table_rows import inert
from assay.reports.blocks import MarkedVerdict, Section, printable
from assay.reports.items import Report


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    JSONL = "jsonl"
    CSV = "csv"
    HTML = "html"
    SARIF = "sarif"
    JUNIT = "junit"
    MARKDOWN = "markdown"


_SUFFIXES = {f".{form}": form for form in Format} | {
    ".txt": Format.TEXT,
    ".ndjson": Format.JSONL,
    ".htm": Format.HTML,
    ".sarif.json": Format.SARIF,
    ".xml": Format.JUNIT,
    ".md": Format.MARKDOWN,
}
_NEVER_WRITTEN = (".pdf", ".xlsx", ".xls", ".docx", ".parquet", ".tsv", ".yaml", ".yml", ".png", ".svg")


def formats_of(file: Path) -> list[Format]:
    """Those that its name may stand for, the closest first."""
    return [_SUFFIXES[suffix] for suffix in sorted(_SUFFIXES, key=len)[::-1] if file.name.lower().endswith(suffix)]


def is_misleading(file: Path, form: Format) -> bool:
    """Whether its name promises another format than `form`. Any of them is text, and text passes for Markdown."""
    promised = set(formats_of(file)) - {Format.TEXT, Format.MARKDOWN}
    return file.suffix.lower() in _NEVER_WRITTEN or bool(promised and form not in promised)


Checked = Iterable[tuple[Case, Verdict]]

DOCUMENTS = (Format.HTML, Format.SARIF, Format.JUNIT)
"""The formats that say where each row is, and that show bad rows and runs beside the verdicts."""
_COLUMNS = ("id", "decision", "reason", "score", "band", "answer", "faults", "first_failed_step", "receipt", "extra")


def _write_text(checked: Checked, out: TextIO) -> None:
    from assay.reports.text import write_sections

    def section(number: int, case: Case, verdict: Verdict) -> Section:
        named = verdict if verdict.id else verdict.model_copy(update={"id": f"case {number}"})
        return Section("", blocks=[MarkedVerdict(named, case)])

    write_sections((section(number, *pair) for number, pair in enumerate(checked, 1)), out, spaced=False)


def _write_jsonl(checked: Checked, out: TextIO) -> None:
    for _, verdict in checked:
        print(verdict.to_json(), file=out, flush=True)


def _write_json(checked: Checked, out: TextIO) -> None:
    out.write("[")
    for index, (_, verdict) in enumerate(checked):
        out.write(f"{',' * bool(index)}\n{verdict.to_json()}")
    out.write("\n]\n")


def csv_cell(value: Json, clean: Callable[[str], str]) -> Json:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    if isinstance(value, dict | list):
        return dumps(value).replace(";", "\\u003b") if value else None  # so that no cell can begin inside it
    return inert(clean(value)) if isinstance(value, str) else value


def _write_csv(checked: Checked, out: TextIO) -> None:
    writer = csv.writer(out)
    writer.writerow(_COLUMNS)
    for _, verdict in checked:
        faults = " ".join(finding.message for finding in verdict.findings if finding.status != "pass")
        row = dict(verdict) | {"faults": faults}
        writer.writerow([csv_cell(row[column], printable) for column in _COLUMNS])


WRITERS: dict[Format, Callable[[Checked, TextIO], None]] = {
    Format.TEXT: _write_text,
    Format.JSON: _write_json,
    Format.JSONL: _write_jsonl,
    Format.CSV: _write_csv,
}


def write_document(report: Report, form: Format, out: TextIO) -> None:
    if form is Format.HTML:
        from assay.reports.html.report import write_page as write
    elif form is Format.SARIF:
        from assay.reports.sarif import write_report as write
    else:
        from assay.reports.junit import write_report as write
    write(report, out)
