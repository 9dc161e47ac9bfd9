"""Reports as Markdown for a pull request. Users' and models' text makes no link, mention or markup."""

import re
from collections.abc import Iterable, Iterator

from assay.core.errors import shortened
from assay.guard.explaining import explain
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
)
from assay.reports.text import clipped_answer, left_out, plot_lines

_CONTRASTS_SHOWN = 10  # with the cuts below, a comparison fits in one comment
_MARKUP = re.compile(r"[&<>\[\]|`*_\\~@#$\n]|:(?=//)|(?<=www)\.", re.IGNORECASE)


def inert(text: str) -> str:
    """Whatever Markdown or HTML would act on, as a character reference."""
    return _MARKUP.sub(lambda mark: f"&#{ord(mark[0])};", text)


def code(text: str) -> str:
    """Within `code`, a host makes no link of an address and tells no one who is named."""
    return f"<code>{inert(one_line(shortened(text)))}</code>"


def code_lines(text: str) -> str:
    """A `pre` would not wrap, and would push the other arm off the screen."""
    return "<br>".join(f"<code>{inert(line)}</code>" if line.strip() else "" for line in text.split("\n"))


def _contrast(row: Contrast) -> str:
    """One line of HTML, since a blank line would end the block and let the rest be read as Markdown."""
    heads = "".join(f"<th>{inert(answer.heading)}</th>" for answer in row.answers)
    cells = "".join(f"<td valign=top>{code_lines(clipped_answer(answer.text))}</td>" for answer in row.answers)
    notes = [*map(code, row.answers[-1].faults[:2]), *(f"{who}: {code(text)}" for who, text in row.remarks)]
    return (
        f"<details><summary>{code(row.id)}</summary><p>{code(row.question)}</p>"
        f"<table><tr>{heads}</tr><tr>{cells}</tr></table>{''.join(f'<p>{note}</p>' for note in notes)}</details>"
    )


def _drawn(block: Block) -> Iterator[str]:
    match block:
        case Paragraph():
            yield inert(one_line(block.text))
        case Listing():
            yield "\n".join(f"- {code(line)}" for line in block.lines)
        case Table():
            names = [name.removeprefix("#") for name in block.headings]
            rules = ["--:" if name.startswith("#") else "---" for name in block.headings]
            rows = [names, rules, *([inert(one_line(cell)) for cell in cells] for cells in block.rows)]
            yield "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
        case Plot():
            drawn = "\n".join(["```text", *plot_lines(block), "```"])
            if block.register:
                yield from (f"<details><summary>{block.title} {code(block.register)}</summary>", drawn, "</details>")
            else:
                yield from (f"{block.title}:", drawn)
        case Contrasts():
            yield from map(_contrast, block.rows[:_CONTRASTS_SHOWN])
            yield from left_out(block, _CONTRASTS_SHOWN)
        case MarkedVerdict():
            yield code_lines(explain(block.verdict, block.case))


def as_markdown(sections: Iterable[Section]) -> str:
    parts = []
    for section in sections:
        parts += [section.title and f"### {section.title}", section.note]
        parts += [part for block in section.blocks for part in _drawn(block)]
    return "\n\n".join(filter(None, parts))
