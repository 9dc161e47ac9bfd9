from pathlib import Path

import pytest

from assay import InputError
from assay.compare import compare
from assay.compare.pairs import count_words, lengths_match, read_pairs
from tests.compare.arms import passages


def test_rows_join_on_id_whatever_their_order_or_format():
    Path("new.csv").write_text("Run of Monday\n\nID;Response\n10;ten\n 2 ;two\n")
    old = [{"id": 2, "question": "Two?", "answer": "2", "reference": "2"}, {"id": 10, "answer": "10"}]
    pairs = read_pairs(old[::-1], "new.csv")
    assert [(pair.id, pair.old.answer, pair.new.answer) for pair in pairs] == [("2", "2", "two"), ("10", "10", "ten")]
    assert (pairs[0].new.question, pairs[0].new.reference) == ("Two?", "2")


def test_without_ids_rows_join_on_the_question():
    rows = [{"question": "Why?", "answer": "So."}, {"question": "How?", "answer": "Thus."}]
    assert [(pair.id, pair.new.answer) for pair in read_pairs(rows, rows[::-1])] == [("How?", "Thus."), ("Why?", "So.")]


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (passages("b", 2), "the new arm has no row for `2`"),
        (passages("b", 4), "the old arm has no row for `3`"),
        (passages("b", 3) + passages("b", 1), "more than one row for `0`"),
        ([*passages("b", 2), {"answer": "c"}], "no `id` in row 3"),
        ([], "has no rows"),
    ],
)
def test_a_row_that_cannot_be_paired_is_named(new, message):
    with pytest.raises(InputError, match=message):
        read_pairs(passages("a", 3), new)


def test_a_row_that_cannot_be_read_is_named_by_its_line():
    Path("new.jsonl").write_text('{"id": 0, "answer": "a"}\n{"id": 1, "answer": \n')
    with pytest.raises(InputError, match=r"new\.jsonl.*2"):
        read_pairs(passages("a", 1), "new.jsonl")


def test_length_is_in_words_and_matches_within_fifteen_percent():
    assert (count_words("It's a well-kept\nsecret."), count_words("你好世界")) == (4, 4)
    assert lengths_match(100, 85) and lengths_match(85, 100) and not lengths_match(100, 84)


SEATS = {"name": "seats", "parameters": {"type": "object", "properties": {"bus": {"type": "integer"}}}}
CALL = {"name": "seats", "arguments": {"bus": 7}}


@pytest.mark.parametrize(
    ("said", "against"),
    [
        ({"answer": "It has 37 seats."}, {"reference": "37"}),
        ({"answer": "391"}, {"question": "What is 17 * 23?"}),
        ({"tool_calls": [CALL], "question": "How many seats has bus 7?"}, {"tools": [SEATS]}),
        ({"tool_calls": [CALL], "question": "Its seats?", "tools": [SEATS]}, {"history": ["I take bus 7."]}),
    ],
)
def test_an_arm_does_not_win_by_a_column_that_the_other_file_lacks(said, against):
    bare, full = [{"id": 1} | said], [{"id": 1} | said | against]
    assert [compare(*arms).to_dict()["checks"]["both"] for arms in ((bare, full), (full, bare))] == [1, 1]


def test_sources_are_lent_only_to_a_row_that_has_none():
    old = [{"id": n, "answer": "a", "sources": ["Rules.", "Found."], "open_sources": [0]} for n in range(3)]
    new = [{"id": n, "answer": "b", "sources": own} for n, own in enumerate([None, [], ["Own."]])]
    found = [(pair.new.sources, pair.new.open_sources) for pair in read_pairs(old, new)]
    assert found == [(["Rules.", "Found."], [0]), ([], []), (["Own."], [])]


def with_references(*references):
    return [{"id": n, "answer": "It is 5.", "reference": reference} for n, reference in enumerate(references)]


def test_an_arm_cannot_bring_references_that_suit_it():
    other_call = [CALL | {"arguments": {"bus": 8}}]
    with pytest.raises(InputError, match=r"two different references for `0`, `2`, `3`\."):
        read_pairs(with_references(4, 5, [CALL], [CALL]), with_references(5, 5, other_call, "seats"))


def test_a_reference_that_was_saved_in_another_way_is_the_same_one():
    old = with_references("0.50", "1,000", "Paris", [CALL | {"id": "call_1"}])
    pairs = read_pairs(old, with_references(0.5, 1000, "paris ", [CALL | {"id": "call_2"}]))
    assert [pair.new.reference for pair in pairs][:3] == ["0.50", "1,000", "Paris"]


def test_ids_that_were_numbered_afresh_are_refused():
    shifted = [row | {"id": (row["id"] + 1) % 3} for row in passages("b", 3)]
    with pytest.raises(InputError, match="the question of `0` in one arm is that of `2` in the other"):
        read_pairs(passages("a", 3), shifted)
