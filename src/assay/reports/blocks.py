"""What a report says, in order, and users' text made safe to print. `text`, `markdown` and `html` draw every block."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from assay.core.case import Case
from assay.core.verdict import Verdict

# Controls, the marks that reorder text on screen, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SPACE = re.compile(r"[ \t\r\n]+")

_MOST_LISTED = 20


def printable(text: str) -> str:
    """The text with whatever a terminal would act on written out as an escape."""
    return _UNSAFE.sub(lambda unsafe: ascii(unsafe[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(_SPACE.sub(" ", text))


def share(count: int, total: int) -> str:
    return f"{count:,} of {total:,}" + (f" ({count / total:.1%})" if total else "")


@dataclass(frozen=True)
class Paragraph:
    """Its lines are never broken, so that they can be searched and copied."""

    kind: ClassVar[str] = "paragraph"
    text: str
    tone: str = "plain"
    """One of plain, good, warn, bad and muted."""


@dataclass(frozen=True)
class Listing:
    kind: ClassVar[str] = "listing"
    lines: Sequence[str]


@dataclass(frozen=True)
class Table:
    """A heading that starts with # is of numbers."""

    kind: ClassVar[str] = "table"
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


class Estimate(NamedTuple):
    label: str
    value: float
    low: float
    high: float
    tone: str


@dataclass(frozen=True)
class Plot:
    kind: ClassVar[str] = "plot"
    title: str
    rows: Sequence[Estimate]
    zero: float = 0
    format: str = "%+.3f"
    register: str | None = None
    """The user's own word, so a format must escape it."""


class ShownAnswer(NamedTuple):
    side: str
    text: str
    faults: Sequence[str] = ()
    decision: str | None = None
    reason: str | None = None
    receipt: int | None = None

    @property
    def heading(self) -> str:
        if self.decision is None:
            return self.side
        reason = "" if self.decision == "admitted" else f" ({(self.reason or '').replace('_', ' ')})"
        return f"{self.side}: {self.decision}{reason}"


class Contrast(NamedTuple):
    """Answers to one question, side by side."""

    id: str
    question: str
    answers: Sequence[ShownAnswer]
    remarks: Sequence[tuple[str, str]] = ()
    """Who said each, and what."""


@dataclass(frozen=True)
class Contrasts:
    kind: ClassVar[str] = "contrasts"
    rows: Sequence[Contrast]


@dataclass(frozen=True)
class MarkedVerdict:
    kind: ClassVar[str] = "verdict"
    verdict: Verdict
    case: Case | None = None


Block = Paragraph | Listing | Table | Plot | Contrasts | MarkedVerdict


@dataclass(frozen=True)
class Section:
    title: str
    note: str = ""
    blocks: Sequence[Block] = ()


def paragraph(*lines: str, tone: str = "plain") -> Section:
    """A section with no title."""
    return Section("", blocks=[Paragraph("\n".join(lines), tone)])


def table(headings: Sequence[str], rows: Sequence[Sequence[str]], *, title: str = "") -> Section:
    """A section of one table, whose first column names the rows and whose others are numbers."""
    return Section(title, blocks=[Table([headings[0], *(f"#{name}" for name in headings[1:])], rows)])


def listing(title: str, lines: Sequence[str]) -> list[Section]:
    """A section of the first lines, or none if there are none."""
    more = [f"and {len(lines) - _MOST_LISTED:,} more, which --format json lists"] * (len(lines) > _MOST_LISTED)
    return [Section(title, blocks=[Listing([*lines[:_MOST_LISTED], *more])])] if lines else []
