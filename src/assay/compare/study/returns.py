"""Reading what raters return, as they really save it, into one vote for each rater and pair."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from assay.compare.ballots import VOTE_WORDS, WRONG_TEXT, Choice, letters_of, read_choice, read_rating
from assay.compare.study import SHEETS, Placement, Study, rater_name
from assay.core.errors import InputError
from assay.files.read import read_rows
from assay.files.rows import BadRow, Columns, NamedColumns, Origin, Point, Row, Rows, columns_found, fold
from assay.files.table_rows import HEADER_WITHIN, read_table

Kind = Literal["missing", "unreadable", "conflicting", "trust"]

_COLUMNS = VOTE_WORDS["columns"]
_NOT_SHEETS = (".md", ".ini", ".db")
_SHOWN = 40


class RaterVote(NamedTuple):
    rater: str
    pair: str
    side: Choice
    arm: Literal["old", "new", "tie"]
    trust_gain: float | None
    """The new text's rating less the old one's, where both were rated."""


class Gap(NamedTuple):
    """A ballot that gave no vote; or, for the kind `trust`, a vote whose ratings cannot be used."""

    kind: Kind
    rater: str
    ballot: str
    cause: str


class _SheetVote(NamedTuple):
    """The cells of one ballot in one file."""

    place: str
    preference: str
    trust: tuple[str, str]
    comment: str
    is_astray: bool = False


@dataclass
class Returns:
    votes: list[RaterVote] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    comments: list[dict[str, str]] = field(default_factory=list)
    bad_rows: list[BadRow] = field(default_factory=list)
    """Files and rows that belong to no ballot, or could not be read at all."""


class _SheetColumns(NamedColumns):
    def require(self, names: list[str]) -> None:
        for needed, title in (("ballot", "ballot"), ("preference", "better")):
            if needed not in self.match(names):
                raise InputError(f"there is no `{title}` column. {columns_found(names)}")


def sheet_files(study: Study, elsewhere: Iterable[Path]) -> list[Path]:
    """A folder stands for its files, but for the rubric and what a spreadsheet or a desktop leaves there."""
    found = []
    for path in (*study.folder.glob(SHEETS), *elsewhere):
        inside = (file for file in sorted(path.rglob("*")) if file.is_file() and file.suffix not in _NOT_SHEETS)
        found += [file for file in inside if not file.name.startswith((".", "~$"))] if path.is_dir() else [path]
    return list({file.resolve(): file for file in found}.values())


def _ods_rows(path: Path, columns: Columns) -> Rows:
    """The visible sheets that name a known column. Only ballots are read so, since number formats are lost."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with CalamineWorkbook.from_path(path) as book:
            shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
            sheets = {title: book.get_sheet_by_name(title).to_python(skip_empty_area=False) for title in shown}
        tops = {title: (cell for row in rows[:HEADER_WITHIN] for cell in row) for title, rows in sheets.items()}
        for title in [title for title, top in tops.items() if any(map(columns.knows, map(str, top)))] or shown:
            table = (
                (f"{path}, sheet {title}, row {number}", list(map(_cell_text, row)), Origin(str(path), Point(number)))
                for number, row in enumerate(sheets[title], 1)
            )
            yield from read_table(table, columns)
    except (CalamineError, InputError, OSError) as error:
        yield BadRow(str(path), f"cannot be read: {error}")


def _cell_text(cell: object) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


class _ReturnsReader:
    def __init__(self, study: Study) -> None:
        self.study, self.returns = study, Returns()
        self.columns = _SheetColumns("ballot", _COLUMNS, {})
        self.ballots = {placement.ballot: placement for placement in study.key.ballots}
        self.gists = {pair.id: {letters_of(pair.old), letters_of(pair.new)} for pair in study.key.pairs}
        self.every_gist = set().union(*self.gists.values()) - {""}
        self.marks: dict[tuple[str, str], list[_SheetVote]] = defaultdict(list)
        """By the ballot, and the person who filled it in."""

    def read_browser(self) -> None:
        dealt = set()
        for stored in self.study.stored_votes():
            if isinstance(stored, BadRow):
                self.returns.bad_rows.append(stored)
                continue
            place, vote = stored
            if vote.rater not in dealt:
                dealt.add(vote.rater)
                self.ballots |= {placement.ballot: placement for placement in self.study.key.deal(vote.rater)}
            trust = (str(vote.trust_a or ""), str(vote.trust_b or ""))
            self._add(vote.ballot, "", _SheetVote(place, vote.preference or "", trust, vote.comment))

    def read_sheet(self, path: Path) -> None:
        rows, is_ods = [], path.suffix.lower() == ".ods"
        for row in _ods_rows(path, self.columns) if is_ods else read_rows(str(path), self.columns):
            if isinstance(row, BadRow):
                self.returns.bad_rows.append(row)
            else:
                rows.append((row.place, self._cells(row)))
        names = {rater_name(cells["rater"]) for _, cells in rows} - {""}
        signed = names.pop() if len(names) == 1 else ""  # a name typed once stands for the whole sheet
        for place, cells in rows:
            ballot = fold(cells["ballot"])
            if ballot in self.ballots or cells["preference"]:  # anything else is a note between the rows
                trust = (cells["trust_a"], cells["trust_b"])
                mark = _SheetVote(place, cells["preference"], trust, cells["comment"], self._astray(ballot, cells))
                self._add(ballot, rater_name(cells["rater"]) or signed, mark)

    def _cells(self, row: Row) -> dict[str, str]:
        cells = dict.fromkeys(_COLUMNS, "")
        for name, columns in self.columns.match(row.values).items():
            written = (str(value).strip() for column in columns if (value := row.values[column]) is not None)
            cells[name] = next(filter(None, written), "")
        return cells

    def _astray(self, ballot: str, cells: dict[str, str]) -> bool:
        """Whether the row shows another pair's text, as it does once some columns are sorted without the others."""
        own = self.gists[self.ballots[ballot].pair] if ballot in self.ballots else set()
        return any(shown in self.every_gist and shown not in own for shown in map(letters_of, (cells["a"], cells["b"])))

    def _add(self, ballot: str, rater: str, mark: _SheetVote) -> None:
        if ballot not in self.ballots:
            cause = f"`{ballot[:_SHOWN]}` is not a ballot of this study" if ballot else "the vote has no ballot id"
            self.returns.bad_rows.append(BadRow(mark.place, cause))
        elif mark.preference or any(mark.trust) or mark.comment:
            self.marks[ballot, rater or self.ballots[ballot].rater].append(mark)

    def _owed(self) -> Iterator[tuple[str, Placement]]:
        """Each person's ballots. Whoever signed a sheet owes all of it, in place of the rater it was made for."""
        holders: dict[str, set[str]] = defaultdict(set)
        for ballot, rater in self.marks:
            holders[self.ballots[ballot].rater].add(rater)
        for placement in self.ballots.values():
            yield from ((rater, placement) for rater in holders[placement.rater] or {placement.rater})

    def count(self) -> Returns:
        by_pair: dict[tuple[str, str], list[Placement]] = defaultdict(list)
        for rater, placement in self._owed():
            by_pair[rater, placement.pair].append(placement)
        for (rater, pair), placements in sorted(by_pair.items(), key=lambda item: item[0][0]):
            marks = [(one, mark) for one in placements for mark in self.marks.get((one.ballot, rater), ())]
            said = sorted({mark.comment for _, mark in marks} - {""})
            self.returns.comments += [{"rater": rater, "pair": pair, "comment": comment} for comment in said]
            for result in _settle(rater, placements[0].ballot, marks):
                if isinstance(result, RaterVote):
                    self.returns.votes.append(result)
                else:
                    self.returns.gaps.append(result)
        return self.returns


def _arm(placement: Placement, choice: Choice) -> Literal["old", "new", "tie"]:
    if choice == "tie":
        return choice
    return "new" if (choice == "a") == (placement.a == "new") else "old"


def _trust_gain(marks: list[tuple[Placement, _SheetVote]]) -> tuple[float | None, str | None]:
    """The gain; or else what is wrong with the ratings, if any were given."""
    gains = set()
    for placement, mark in marks:
        if any(mark.trust):
            a, b = map(read_rating, mark.trust)
            if a is None or b is None:
                shown = " and ".join(f"`{cell[:_SHOWN]}`" if cell else "a blank" for cell in mark.trust)
                return None, f"{mark.place}: trust takes two ratings from 1 to 5, not {shown}"
            gains.add(a - b if placement.a == "new" else b - a)
    if len(gains) > 1:
        return None, f"the ratings differ between {' and '.join(sorted(mark.place for _, mark in marks))}"
    return next(iter(gains), None), None


def _settle(rater: str, ballot: str, marks: list[tuple[Placement, _SheetVote]]) -> Iterator[RaterVote | Gap]:
    """Copies of a ballot that agree are one vote. Nothing says which of two that differ is the later."""
    voted = [(placement, mark) for placement, mark in sorted(marks, key=lambda one: one[1]) if mark.preference]
    read = [(one, choice) for one, mark in voted if not mark.is_astray and (choice := read_choice(mark.preference))]
    if not voted:
        yield Gap("missing", rater, ballot, "no vote")
    elif not read:
        mark = voted[0][1]
        cause = f"`{mark.preference[:_SHOWN]}` is not A, B or tie"
        yield Gap("unreadable", rater, ballot, f"{mark.place}: {WRONG_TEXT if mark.is_astray else cause}")
    elif len({_arm(*one) for one in read}) > 1:
        places = " and ".join(mark.place for _, mark in voted)
        advice = "Remove the older file; if two people used one sheet, give each copy a `rater` column"
        yield Gap("conflicting", rater, ballot, f"the vote differs between {places}. {advice}")
    else:
        gain, fault = _trust_gain([one for one in marks if not one[1].is_astray])
        yield RaterVote(rater, read[0][0].pair, read[0][1], _arm(*read[0]), gain)
        if fault:
            yield Gap("trust", rater, ballot, fault)


def read_returns(study: Study, elsewhere: Iterable[Path] = ()) -> Returns:
    """The votes in the study's folder, and in sheets or folders `elsewhere`. A ballot's id says whose it is."""
    reader = _ReturnsReader(study)
    reader.read_browser()
    for path in sheet_files(study, elsewhere):
        reader.read_sheet(path)
    return reader.count()
