import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.text.citations import blank_marks, find_marks


def labels(text, ids=()):
    return [",".join(mark.labels) for mark in find_marks(text, ids)]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("It is free [1].", ["1"]),
        ("It is free.[12] It is new.[0]", ["12", "0"]),
        ("It lasts 30 days[1].", ["1"]),
        ("It lasts 30 days[1][2], then ends.", ["1", "2"]),
        ("It is free [E1, E2].", ["1,2"]),
        ("It is free [1, 3].", ["1,3"]),
        ("It is free [1; 3 and 4].", ["1,3,4"]),
        ("It is free [1-3, 5].", ["1,2,3,5"]),
        ("It is free[^2] now.", ["2"]),
        ("It is free [[2]].", ["2"]),
        ("It is free [Source 2] [doc3] [Sources: 1, 4].", ["2", "3", "1,4"]),
        ("It is free (Passages 1 & 2) (passage 3, step 4).", ["1,2", "3"]),
        ("It is free [2, p. 14].", ["2"]),
        ("It is free【2†terms.pdf】.", ["2"]),
        ("As shown in [2], it is free.", ["2"]),
        ("[2] says that it is free.", ["2"]),
        ("It is free (for members [2]).", ["2"]),
        ("It costs $5 [1], or $9 for two [2].", ["1", "2"]),
        ("Call `jobs()` [1], then read `jobs()[0]`.", ["1"]),
    ],
)
def test_marks_are_read(text, wanted):
    assert labels(text) == wanted


@pytest.mark.parametrize(
    "text",
    [
        "Read a[1].",
        "Read grid[1][2] first.",
        "Read sys.argv[1], my_list[2], getItems[3] and jobs()[4].",
        "Then items[2] is the third, and the first is items[0].",
        "Scores lie in [0, 1].",
        "It holds on the interval [1, 3].",
        "Let x = [4], so the result is [1, 2, 3].",
        "The matrix [[1, 2], [3, 4]] is square.",
        "It returns [3].",
        "Smith v Jones [2019] settled it, in [1990-1995].",
        "See [1](https://example.com/a) and [2](notes.md).",
        "```python\nx = 1\nprint( [1] )\n```",
        "We have $x \\in [1]$ and \\( y [2] \\).",
        "He said [sic] that [...] it works [x], so press [F1] (2).",
        "It is open (source code is on request) (reference only).",
    ],
)
def test_other_brackets_are_not_marks(text):
    assert labels(text) == []


def test_ids_and_names_shaped_like_them_are_marks():
    text = "One [KB-12], two (kb-40), three [Source: Terms, 2nd ed.], four [kb-99, 2], five [optional]."
    assert labels(text, ["kb-12", "kb-40", "Terms, 2nd ed."]) == ["KB-12", "kb-40", "Terms, 2nd ed.", "kb-99,2"]


def test_blanking_keeps_every_other_character_in_place():
    assert blank_marks("Free [1], see a[1].[2]") == "Free    , see a[1].   "


@given(st.text("[]()【】^E12,- a.`$\n\\"))
def test_spans_are_ordered_and_cover_brackets(text):
    done = 0
    for (start, end), found in find_marks(text):
        assert done <= start < end
        assert text[start] in "[(【"
        assert text[end - 1] in "])】"
        assert found
        done = end
    assert len(blank_marks(text)) == len(text)
