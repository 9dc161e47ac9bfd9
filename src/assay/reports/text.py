"""Reports and verdicts for a terminal. All text goes in as `Text`, so none is read as markup or an escape code."""

import io
from collections.abc import Iterable, Iterator
from typing import TextIO

from rich import table as rich_table
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from assay.core.errors import shortened
from assay.guard.explaining import Line, facts_of, lines_of
from assay.reports.blocks import (
    Block,
    Contrast,
    Contrasts,
    Listing,
    MarkedVerdict,
    Paragraph,
    Plot,
    Section,
    Table,
    one_line,
    printable,
)

_WIDTH_OF_A_FILE = 120
_AXIS = 29
_CONTRASTS_SHOWN = 3
_LONGEST_ANSWER = 700
_STYLES = {"plain": "", "good": "green", "info": "cyan", "warn": "yellow", "bad": "red", "muted": "dim"}
_DECISION_STYLES = {"admitted": "green", "repaired": "cyan", "refused": "red", "unverified": "yellow"}


def plot_lines(plot: Plot) -> list[str]:
    """Each interval on a common axis, whose middle is the line of no difference."""
    reach = max(abs(end - plot.zero) for row in plot.rows for end in (row.low, row.high)) or 1
    width = max(len(row.label) for row in plot.rows)
    lines = []
    for row in plot.rows:
        low, point, high = (
            round((_AXIS - 1) / 2 * (1 + (x - plot.zero) / reach)) for x in (row.low, row.value, row.high)
        )
        marks = ["─" if low <= place <= high else " " for place in range(_AXIS)]
        marks[_AXIS // 2] = "┼" if row.low <= plot.zero <= row.high else "│"
        marks[point] = "●"
        value, least, most = (plot.format % x for x in (row.value, row.low, row.high))
        lines.append(f"{row.label:<{width}}  {''.join(marks)}  {value} ({least} to {most})")
    return lines


def clipped_answer(text: str) -> str:
    return printable(shortened(text.replace("\r\n", "\n"), _LONGEST_ANSWER))


def left_out(block: Contrasts, shown: int) -> list[str]:
    rest = len(block.rows) - shown
    return [f"{rest:,} more are in the HTML and JSON reports."] * (rest > 0)


def _line(line: Line) -> Text:
    """The marked words stand between marks that show without colour too."""
    if line.marked is None:
        return Text(one_line(line.text), "dim" if line.tone == "muted" and not line.label else "")
    mark = (f"»{one_line(shortened(line.marked))}«", f"bold {_STYLES[line.tone]}")
    return Text.assemble(one_line(line.text).lstrip(), mark, one_line(line.after).rstrip())


def _verdict(block: MarkedVerdict) -> Iterator[RenderableType]:
    verdict = block.verdict
    yield Text.assemble(
        (f"{verdict.decision.upper():<12}", f"bold {_DECISION_STYLES[verdict.decision]}"),
        (f"{one_line(shortened(verdict.id))}  " if verdict.id else "", "bold"),
        (one_line(", ".join(facts_of(verdict))), "dim"),
    )
    table = rich_table.Table.grid(padding=(0, 1))
    table.add_column(min_width=11, justify="right", no_wrap=True)
    table.add_column(overflow="fold")
    for line in lines_of(verdict, block.case):
        table.add_row(Text(one_line(line.label), "dim" if line.is_detail else _STYLES[line.tone]), _line(line))
    if table.rows:
        yield table


def _contrast(row: Contrast) -> Iterator[RenderableType]:
    yield Text.assemble((one_line(shortened(row.id, 60)), "bold"), "  ", one_line(shortened(row.question)))
    sides = rich_table.Table(box=None, pad_edge=False, header_style="dim", expand=True, padding=(0, 2))
    for answer in row.answers:
        sides.add_column(Text(answer.heading), ratio=1, overflow="fold")
    sides.add_row(*(Text(clipped_answer(answer.text)) for answer in row.answers))
    yield sides
    yield from (Text(one_line(shortened(fault)), "red") for fault in row.answers[-1].faults[:2])
    yield from (Text(f"{who}: {one_line(shortened(text))}", "dim") for who, text in row.remarks)
    yield ""


def _drawn(block: Block) -> Iterator[RenderableType]:
    match block:
        case Paragraph():
            yield Text(printable(block.text), _STYLES[block.tone])
        case Listing():
            yield from (Text(printable(line), overflow="fold") for line in block.lines)
        case Table():
            table = rich_table.Table(box=None, pad_edge=False, header_style="dim")
            for name in block.headings:
                heading = Text(name.removeprefix("#"))
                table.add_column(heading, justify="right" if name.startswith("#") else "left", overflow="fold")
            for cells in block.rows:
                table.add_row(*(Text(one_line(cell)) for cell in cells))
            yield table
        case Plot():
            yield Text(f"{block.title} {one_line(block.register or '')}".rstrip(), "dim")
            yield Text("\n".join(plot_lines(block)))
        case Contrasts():
            for row in block.rows[:_CONTRASTS_SHOWN]:
                yield from _contrast(row)
            yield from left_out(block, _CONTRASTS_SHOWN)
        case MarkedVerdict():
            yield from _verdict(block)


def _print(console: Console, section: Section, *, spaced: bool) -> None:
    if section.title:
        console.print(Text(printable(section.title), "bold"), soft_wrap=True)
    if section.note:
        console.print(Padding.indent(Text(printable(section.note)), 2))
    for number, block in enumerate(section.blocks):
        if spaced and section.title and (number or section.note):
            console.print()
        drawn = Group(*_drawn(block))
        if isinstance(block, Paragraph) or (isinstance(block, MarkedVerdict) and not section.title):
            console.print(drawn, soft_wrap=isinstance(block, Paragraph))
        else:
            console.print(Padding.indent(drawn, 2))


def write_sections(sections: Iterable[Section], out: TextIO, *, spaced: bool = True) -> None:
    """Each section is written as soon as it comes. `spaced` puts an empty line between them."""
    watched = out.isatty()
    console = Console(force_terminal=watched, width=None if watched else _WIDTH_OF_A_FILE, highlight=False)
    for number, section in enumerate(sections):
        with console.capture() as capture:
            _print(console, section, spaced=spaced)
        out.write("\n" * (spaced and number > 0))
        out.writelines(line.rstrip(" ") + "\n" for line in capture.get().splitlines())
        out.flush()


def sections_text(sections: Iterable[Section]) -> str:
    write_sections(sections, out := io.StringIO())
    return out.getvalue().removesuffix("\n")
