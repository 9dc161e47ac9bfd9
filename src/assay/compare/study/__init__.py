"""A blind study with people, and its folder: `key.json`, the raters' `sheets/`, and the `votes/` cast in the browser.

The key holds the rubric, the pairs, and which arm stands on which side of each ballot. Raters never see it.
"""

import csv
import io
import math
import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from assay.compare.ballots import Choice
from assay.compare.pairs import Side, some
from assay.core.data import load_toml
from assay.core.errors import InputError, MissingExtraError, describe
from assay.core.jsontext import digest
from assay.files.rows import BadRow
from assay.files.table_rows import inert

FEWEST_PAIRS = 50

# Consonants alone, so that a spreadsheet takes no id for a number, a date or a word to correct.
_ID_LETTERS = "bcdfghjkmnpqrstvwxz"
_ID_LENGTH = 10

KEY, SHEETS, VOTES, RUBRIC = "key.json", "sheets", "votes", "rubric.md"

_LONGEST_NAME = 200
_LONGEST_COMMENT = 10_000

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


@dataclass(frozen=True)
class Rubric:
    title: str
    instructions: list[str]
    preference: str
    trust: str
    trust_scale: list[str]
    """What each rating means, from 1 up."""

    def paragraphs(self) -> list[str]:
        scale = (f"{rating}. {meaning}" for rating, meaning in enumerate(self.trust_scale, 1))
        return [*self.instructions, self.preference, self.trust, *scale]


def shipped_rubric() -> Rubric:
    return Rubric(**load_toml(__file__, "rubric.toml"))


class StudyPair(NamedTuple):
    id: str
    prompt: str
    old: str
    new: str


class Placement(BaseModel):
    """One pair as one rater is shown it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    ballot: str
    rater: str
    pair: str
    a: Side
    """The arm whose text is A."""


def rater_name(typed: str) -> str:
    return " ".join(typed.casefold().split())


class StudyKey(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    version: Literal[1] = 1
    seed: int
    rubric: Rubric
    pairs: list[StudyPair]
    ballots: list[Placement] = []
    """Those of the sheets. A rater in the browser is dealt theirs on arrival."""

    @cached_property
    def by_id(self) -> dict[str, StudyPair]:
        return {pair.id: pair for pair in self.pairs}

    @cached_property
    def _secret(self) -> str:
        """Knowing the seed is not enough to work out the sides: one must know the arms already."""
        return digest([self.seed, self.pairs])

    def deal(self, rater: str) -> list[Placement]:
        """A rater's ballots in their order, with each arm as A in half of them.

        Each rater has their own sides and order, so a shared leaning to one side is not mistaken for agreement.
        Draws are made by hashing, so a seed gives the same study on any Python.
        """

        def drawn(purpose: str, pair: str) -> bytes:
            return bytes.fromhex(digest([self._secret, rater, purpose, pair]))

        by_side = sorted(self.by_id, key=lambda pair: drawn("side", pair))
        sides: dict[str, Side] = {pair: "new" if place % 2 else "old" for place, pair in enumerate(by_side)}
        return [
            Placement(ballot=_as_letters(drawn("id", pair)), rater=rater, pair=pair, a=sides[pair])
            for pair in sorted(self.by_id, key=lambda pair: drawn("order", pair))
        ]

    def shown(self, placement: Placement) -> tuple[str, str, str]:
        """The prompt, text A and text B."""
        _, prompt, old, new = self.by_id[placement.pair]
        return (prompt, old, new) if placement.a == "old" else (prompt, new, old)


def _as_letters(drawn: bytes) -> str:
    return "".join(_ID_LETTERS[byte % len(_ID_LETTERS)] for byte in drawn[:_ID_LENGTH])


@dataclass(frozen=True)
class Ballot:
    """What a rater is shown. Nothing in it tells the arms."""

    id: str
    prompt: str
    a: str
    b: str
    number: int
    total: int


class StoredVote(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    version: Literal[1] = 1
    rater: str = Field(min_length=1, max_length=_LONGEST_NAME)
    ballot: str
    preference: Choice | None
    trust_a: int | None = Field(ge=1, le=5)
    trust_b: int | None = Field(ge=1, le=5)
    comment: str = Field(max_length=_LONGEST_COMMENT)


class Study:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        try:
            self.key = StudyKey.model_validate_json((self.folder / KEY).read_bytes())
        except OSError as error:
            message = f"{folder} is not a study: its {KEY} cannot be read ({error.strerror})"
            raise InputError(f"{message}. `assay study build` makes one") from None
        except ValidationError as error:
            raise InputError(f"{self.folder / KEY} is not a study's key: {describe(error)[:300]}") from None

    @property
    def rubric(self) -> Rubric:
        return self.key.rubric

    def _vote_file(self, ballot: str) -> Path:
        return self.folder / VOTES / f"{ballot}.json"

    def next_ballot(self, rater: str) -> Ballot | None:
        """The first that this rater has not voted on, or None once they have finished."""
        dealt = self.key.deal(rater_name(rater))
        for number, placement in enumerate(dealt, 1):
            if not self._vote_file(placement.ballot).exists():
                return Ballot(placement.ballot, *self.key.shown(placement), number, len(dealt))
        return None

    def ballot(self, rater: str, number: int) -> tuple[Ballot, StoredVote | None]:
        """One of a rater's ballots, from 1, with their vote on it if they have cast one."""
        dealt = self.key.deal(rater_name(rater))
        if not 1 <= number <= len(dealt):
            raise InputError(f"the ballots are numbered from 1 to {len(dealt)}")
        placement, vote = dealt[number - 1], None
        with suppress(OSError, ValidationError):
            vote = StoredVote.model_validate_json(self._vote_file(placement.ballot).read_bytes())
        return Ballot(placement.ballot, *self.key.shown(placement), number, len(dealt)), vote

    def vote(
        self,
        rater: str,
        ballot: str,
        *,
        preference: str | None,
        trust_a: int | None = None,
        trust_b: int | None = None,
        comment: str = "",
    ) -> None:
        """Store a vote in place of any earlier one on the ballot. No preference is a pass, counted as missing."""
        given = {"preference": preference, "trust_a": trust_a, "trust_b": trust_b, "comment": comment}
        try:
            vote = StoredVote.model_validate({"rater": rater_name(rater), "ballot": ballot} | given)
        except ValidationError as error:
            raise InputError(describe(error)) from None
        if all(placement.ballot != ballot for placement in self.key.deal(vote.rater)):
            raise InputError("that ballot is not one of this rater's")
        (self.folder / VOTES).mkdir(exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self.folder / VOTES, suffix=".part", delete=False) as file:
            file.write(vote.model_dump_json().encode())
        Path(file.name).replace(self._vote_file(ballot))

    def stored_votes(self) -> Iterator[tuple[str, StoredVote] | BadRow]:
        for path in sorted((self.folder / VOTES).glob("*.json")):
            try:
                yield str(path), StoredVote.model_validate_json(path.read_bytes())
            except ValidationError as error:
                yield BadRow(str(path), f"not a vote: {describe(error)}")


def _usable(pairs: Iterable[StudyPair]) -> list[StudyPair]:
    """The pairs in the order of their ids, with any half of a surrogate pair written out."""
    found = sorted(StudyPair(*(text.encode(errors="backslashreplace").decode() for text in pair)) for pair in pairs)
    if repeated := [f"`{id}`" for id, count in Counter(pair.id for pair in found).items() if count > 1]:
        raise InputError(f"more than one pair has the id {some(repeated)}")
    if long := [f"`{p.id}`" for p in found if max(len(text.encode("utf-16-le")) for text in p) >= 2 * LONGEST_CELL]:
        raise InputError(f"a spreadsheet's cell holds {LONGEST_CELL:,} characters, too few for {some(long)}")
    return found


def _files(key: StudyKey) -> Iterator[tuple[str, bytes]]:
    yield f"{SHEETS}/{RUBRIC}", "\n\n".join([f"# {key.rubric.title}", *key.rubric.paragraphs()]).encode() + b"\n"
    for rater in dict.fromkeys(placement.rater for placement in key.ballots):
        rows = [(placement.ballot, *key.shown(placement)) for placement in key.ballots if placement.rater == rater]
        yield f"{SHEETS}/{rater}.xlsx", as_workbook(rows, key.rubric)
        yield f"{SHEETS}/{rater}.csv", as_csv(rows)
    yield KEY, key.model_dump_json(indent=1).encode()


def build_study(
    folder: str | os.PathLike[str],
    pairs: Iterable[StudyPair],
    *,
    raters: int = 3,
    sample: int | None = None,
    seed: int = 0,
) -> Study:
    """Write a study of all the pairs, or of a `sample` of them, with a sheet for each of `raters`."""
    path, found = Path(folder), _usable(pairs)
    if taken := [name for name in (KEY, SHEETS, VOTES) if (path / name).exists()]:
        raise InputError(f"{path / taken[0]} exists, and votes may depend on it. Build the study in another folder")
    if sample is not None and sample > len(found):
        raise InputError(f"a sample of {sample:,} pairs cannot be drawn from {len(found):,}")
    drawn = sorted(sorted(found, key=lambda pair: digest([seed, "sample", pair.id]))[:sample])
    if len(drawn) < FEWEST_PAIRS:
        raise InputError(f"a study needs at least {FEWEST_PAIRS} pairs, and this would have {len(drawn)}")
    undealt = StudyKey(seed=seed, rubric=shipped_rubric(), pairs=drawn)
    ballots = [placement for number in range(1, raters + 1) for placement in undealt.deal(f"rater-{number}")]
    files = dict(_files(undealt.model_copy(update={"ballots": ballots})))
    (path / SHEETS).mkdir(parents=True)
    for name, content in files.items():
        (path / name).write_bytes(content)
    return Study(path)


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
