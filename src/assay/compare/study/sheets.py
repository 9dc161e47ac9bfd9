"""Writing a rater's sheet, as a workbook and as CSV."""

import csv
import io
import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from assay.compare.study.key import Rubric
from assay.core.errors import MissingExtraError
from assay.files.table_rows import inert

HEADER = ("ballot", "prompt", "text A", "text B", "better (A, B or tie)", "trust A (1-5)", "trust B (1-5)", "comment")
LONGEST_CELL = 32_767
"""In UTF-16 units. A spreadsheet cuts off the rest."""

_WIDTHS = (12, 30, 56, 56, 12, 8, 8, 24)
_TEXTS, _PREFERENCE, _TRUST = (1, 2, 3), 4, (5, 6)
_WIDEST = 160
_LINE_POINTS = 15
_MOST_LINES = 27  # a row is at most 409 points high
_FILLED = 0.92  # of a line, since words wrap whole
_CREATED = datetime(2000, 1, 1)  # a fixed date, so that one seed gives the same bytes

Shown = tuple[str, str, str, str]
"""A ballot's id, its prompt, and its two texts."""


def as_csv(rows: Sequence[Shown]) -> bytes:
    """With a byte-order mark, without which Excel does not read it as UTF-8."""
    text = io.StringIO()
    blanks = [""] * (len(HEADER) - _PREFERENCE)
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([HEADER, *([*map(inert, row), *blanks] for row in rows)])
    return text.getvalue().encode("utf-8-sig")


def _lines(text: str, width: int) -> int:
    return sum(max(1, math.ceil(len(line) / (width * _FILLED))) for line in text.split("\n"))


def _widths(rows: Sequence[Shown]) -> list[int]:
    """The two texts get one width, enough where it can be for nine in ten of them to show whole."""
    texts = [text for row in rows for text in row[2:]]
    fitting = (
        width
        for width in range(_WIDTHS[2], _WIDEST, 8)
        if sum(_lines(text, width) > _MOST_LINES for text in texts) * 10 <= len(texts)
    )
    return [*_WIDTHS[:2], *[next(fitting, _WIDEST)] * 2, *_WIDTHS[4:]]


def _write_ballots(book: Any, rows: Sequence[Shown], rubric: Rubric) -> None:
    sheet, widths = book.add_worksheet("Ballots"), _widths(rows)
    cell = {"text_wrap": True, "valign": "top", "border": 1, "border_color": "#BBBBBB"}
    # The text format keeps a cell from turning into a formula when a rater opens it to read on.
    given, to_fill = book.add_format(cell | {"num_format": "@"}), book.add_format(cell | {"bg_color": "#FFF9E5"})
    sheet.write_row(0, 0, HEADER, book.add_format(cell | {"bold": True, "bg_color": "#E8E8E8"}))
    sheet.set_row(0, 2 * _LINE_POINTS)
    sheet.freeze_panes(1, 0)
    for column, width in enumerate(widths):
        sheet.set_column(column, column, width)
    for number, row in enumerate(rows, 1):
        lines = max(_lines(row[column], widths[column]) for column in _TEXTS)
        sheet.set_row(number, _LINE_POINTS * min(lines + 1, _MOST_LINES))
        for column, text in enumerate(row):
            # XlsxWriter takes a string between these tags for XML of its own, and would not escape it.
            sheet.write_string(number, column, f"{text} " if text.endswith("</r>") else text, given)
        for column in range(len(row), len(HEADER)):
            sheet.write_blank(number, column, None, to_fill)
    choices = {"validate": "list", "error_type": "warning"}
    sheet.data_validation(1, _PREFERENCE, len(rows), _PREFERENCE, choices | {"source": ["A", "B", "tie"]})
    ratings = list(range(1, len(rubric.trust_scale) + 1))
    sheet.data_validation(1, _TRUST[0], len(rows), _TRUST[1], choices | {"source": ratings})


def as_workbook(rows: Sequence[Shown], rubric: Rubric) -> bytes:
    try:
        import xlsxwriter
    except ImportError:
        raise MissingExtraError("style", "Building a study") from None

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"created": _CREATED})
        _write_ballots(book, rows, rubric)
        sheet = book.add_worksheet("Rubric")
        sheet.set_column(0, 0, 110, book.add_format({"text_wrap": True, "valign": "top"}))
        sheet.write_string(0, 0, rubric.title, book.add_format({"bold": True}))
        sheet.write_column(2, 0, rubric.paragraphs())
    return file.getvalue()
