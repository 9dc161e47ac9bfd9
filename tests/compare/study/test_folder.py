import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openpyxl
import pytest

from assay import InputError
from assay.compare.study import Study, StudyPair, build_study
from assay.compare.study.returns import read_returns


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*.*")}


def test_a_seed_gives_one_study_whatever_the_order_of_the_pairs(pairs):
    first = build_study("first", pairs, raters=1, seed=7)
    build_study("again", pairs[::-1], raters=1, seed=7)
    assert contents("first") == contents("again")
    other = build_study("other", pairs, raters=1, seed=8)
    assert [one.pair for one in first.key.ballots] != [one.pair for one in other.key.ballots]


def test_each_rater_has_every_pair_with_their_own_order_and_balanced_sides(study, pairs):
    first, second = study.key.ballots[:50], study.key.ballots[50:]
    for dealt in (first, second):
        assert sorted(one.pair for one in dealt) == sorted(pair.id for pair in pairs)
        assert sum(one.a == "new" for one in dealt) == 25
    assert [one.pair for one in first] != [one.pair for one in second]
    assert {(one.pair, one.a) for one in first} != {(one.pair, one.a) for one in second}


def test_a_sheet_names_no_arm_and_no_pair(study, filled):
    cells = {cell for row in filled() for cell in row}
    assert cells.isdisjoint({"old", "new", *study.key.by_id})


def test_a_models_text_never_becomes_a_formula(pairs):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "{=1}", "<r><t>x</r>", "http://example.com", "0042", "a\x1b\ud800"]
    build_study("study", [*pairs, *(StudyPair(f"x{n}", text, text, text) for n, text in enumerate(texts))], raters=1)
    cells = [cell for row in openpyxl.load_workbook("study/sheets/rater-1.xlsx")["Ballots"] for cell in row[:4]]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}
    assert {text.strip() for text in texts[:-1]} <= {cell.value.strip() for cell in cells}
    with Path("study/sheets/rater-1.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.lstrip().startswith(tuple("=+-@"))]


def test_what_cannot_be_a_study_is_named_and_nothing_is_written(pairs):
    with pytest.raises(InputError, match="at least 50 pairs, and this would have 49"):
        build_study("study", pairs[1:])
    with pytest.raises(InputError, match="51 pairs cannot be drawn from 50"):
        build_study("study", pairs, sample=51)
    with pytest.raises(InputError, match="the id `p0`"):
        build_study("study", [*pairs, pairs[0]])
    with pytest.raises(InputError, match="too few for `long`"):
        build_study("study", [*pairs, StudyPair("long", "", "x" * 40_000, "")])
    assert not Path("study").exists()
    with pytest.raises(InputError, match="not a study"):
        Study("study")


def test_a_study_is_never_overwritten(study, pairs):
    with pytest.raises(InputError, match="exists"):
        build_study("study", pairs, seed=1)


def test_a_rater_in_the_browser_goes_through_every_pair_once(pairs):
    study, seen = build_study("study", pairs, raters=0), []
    while ballot := study.next_ballot("../Ana"):
        seen.append(ballot.number)
        choice = "a" if "hammer" in ballot.a else "b"
        study.vote("../ANA ", ballot.id, preference=None if ballot.number == 1 else choice, trust_a=3, trust_b=3)
    returns = read_returns(Study("study"))
    assert seen == list(range(1, 51))
    assert (len(returns.votes), [gap.kind for gap in returns.gaps]) == (49, ["missing"])
    assert all((vote.arm == "new") == (int(vote.pair[1:]) % 5 > 0) for vote in returns.votes)


def test_votes_at_once_on_one_ballot_leave_one_vote(study):
    ballot = study.next_ballot("ana")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda choice: study.vote("ana", ballot.id, preference=choice), "abab" * 4))
    returns = read_returns(study)
    assert (len(returns.votes), returns.bad_rows) == (1, [])


@pytest.mark.parametrize("fault", [{"rater": "bo"}, {"ballot": "../key"}, {"preference": "c"}, {"trust_a": 6}])
def test_a_bad_vote_is_not_stored(study, fault):
    with pytest.raises(InputError):
        study.vote(**{"rater": "ana", "ballot": study.next_ballot("ana").id, "preference": "a"} | fault)
    assert not Path("study/votes").exists()
