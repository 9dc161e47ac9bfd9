from collections import Counter
from html import escape
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest

from assay.compare.ballots import read_choice, read_rating
from assay.compare.study.returns import read_returns

ALL_READ = {("rater-1", "new", 1): 40, ("rater-1", "old", -1): 10}


def tally(returns):
    return Counter((vote.rater, vote.arm, vote.trust_gain) for vote in returns.votes)


def gaps(returns):
    return Counter(gap.kind for gap in returns.gaps if gap.rater == "rater-1")


@pytest.mark.parametrize(
    ("choice", "cells"),
    [
        ("a", ["a", " A ", "left", "Text A", "A.", "(a)", "A is better", "Ａ", "1"]),
        ("b", ["b", "RIGHT", "I prefer B", "second"]),
        ("tie", ["Tie", "=", "A = B", "same", "both are good"]),
        (None, ["", "n/a", "A/B", "not A", "A?", "A is worse", "c", "-1", "3", "A<", "x"]),
    ],
)
def test_a_vote_as_typed(choice, cells):
    assert [read_choice(cell) for cell in cells] == [choice] * len(cells)


def test_a_rating_as_typed():
    assert {read_rating(cell) for cell in ["4", " 4.0", "4,0", "4/5", "4 out of 5", "4 - mostly"]} == {4}
    assert {read_rating(cell) for cell in ["", "0", "6", "45", "3-4", "4/10", "high", "2024-04-05"]} == {None}


@pytest.mark.parametrize(
    ("change", "saved_as"),
    [
        (lambda rows: rows, {"delimiter": ";", "encoding": "cp1252"}),
        (lambda rows: rows, {"delimiter": "\t", "encoding": "utf-16", "path": "study/sheets/Ana (final).txt"}),
        (lambda rows: rows, {"path": "study/sheets/rater-2.csv"}),
        (lambda rows: [["My ratings"], [], *rows, [], ["Done, thanks"]], {}),
        (lambda rows: [rows[0], *sorted(rows[1:], key=lambda row: row[4])], {}),
        (lambda rows: [[cell.upper() for cell in row[::-1]] for row in rows], {}),
        (lambda rows: [[row[0], *row[4:]] for row in rows], {}),
        (lambda rows: rows + rows, {}),
    ],
)
def test_a_sheet_as_people_save_it(study, filled, save, change, saved_as):
    save(change(filled(trust=4)), **saved_as)
    returns = read_returns(study)
    assert (tally(returns), gaps(returns), returns.bad_rows) == (ALL_READ, {}, [])


def test_a_workbook_filled_in_and_its_copy_as_csv_are_one_raters_votes(study, filled, save):
    book, rows = openpyxl.load_workbook("study/sheets/rater-1.xlsx"), filled(trust=4)
    for cells, row in list(zip(book["Ballots"], rows, strict=True))[1:]:
        cells[4].value, cells[5].value, cells[6].value = row[4], int(row[5]), int(row[6])
    book.save("from Ana.xlsx")
    Path("study/sheets/~$rater-1.xlsx").write_bytes(b"\x03Ana")
    assert tally(read_returns(study, [Path("from Ana.xlsx")])) == ALL_READ
    save(rows)
    returns = read_returns(study, [Path("from Ana.xlsx")])
    assert (tally(returns), returns.bad_rows) == (ALL_READ, [])


def test_a_sheet_saved_as_ods(study, filled):
    def cell(text):
        kind = f'"float" office:value="{text}"' if str(text).isdigit() and len(str(text)) == 1 else '"string"'
        return f"<table:table-cell office:value-type={kind}><text:p>{escape(str(text))}</text:p></table:table-cell>"

    def sheet(name, rows):
        body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
        return f'<table:table table:name="{name}">{body}</table:table>'

    sheets = sheet("Rubric", [["Read both texts."]]) + sheet("Ballots", filled(trust=4))
    with ZipFile("Ana.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f"<office:document-content>{sheets}</office:document-content>")
    returns = read_returns(study, [Path("Ana.ods")])
    assert (tally(returns), returns.bad_rows) == (ALL_READ, [])
    Path("cut.ods").write_bytes(Path("Ana.ods").read_bytes()[:200])
    bad = read_returns(study, [Path("cut.ods"), Path("absent.ods")]).bad_rows
    assert [str(row).partition(": cannot be read")[0] for row in bad] == ["cut.ods", "absent.ods"]


def test_every_ballot_is_accounted_for(study, filled, save):
    rows = filled()
    rows[1][4], rows[2][4], rows[3][5], rows[4][0] = "", "dunno", "9", "zzz"
    rows[1][7] = "Both are cut off."
    save([*rows[:-1], [rows[5][0], "", "", "", "tie"]])
    returns = read_returns(study)
    assert gaps(returns) == {"missing": 3, "unreadable": 1, "conflicting": 1, "trust": 1}
    assert len(returns.votes) == 50 - 5
    assert returns.comments == [{"rater": "rater-1", "pair": study.key.ballots[0].pair, "comment": "Both are cut off."}]
    assert [row.cause for row in returns.bad_rows] == ["`zzz` is not a ballot of this study"]
    assert sum(gap.rater == "rater-2" for gap in returns.gaps) == 50


def test_votes_beside_the_wrong_texts_are_not_counted(study, filled, save):
    header, *rows = filled()
    save([header, *([row[0], *other[1:]] for row, other in zip(rows, rows[1:] + rows[:1], strict=True))])
    assert gaps(read_returns(study)) == {"unreadable": 50}


def test_two_people_who_shared_a_sheet_are_told_apart_by_a_rater_column(study, filled, save):
    header, first, *rows = filled()
    save([[*header, "Rater"], [*first, "Ana"], *rows], "study/sheets/ana.csv")
    save([[*header, "Rater"], *([*row[:4], "tie", *row[5:], "Bo"] for row in rows)], "study/sheets/bo.csv")
    returns = read_returns(study)
    assert Counter(vote.rater for vote in returns.votes) == {"ana": 50, "bo": 49}
    assert Counter(gap.rater for gap in returns.gaps) == {"bo": 1, "rater-2": 50}


def test_a_sheet_without_its_ids_is_named(study, filled, save):
    save([row[1:] for row in filled()])
    assert "back.csv: there is no `ballot` column" in str(*read_returns(study).bad_rows)
