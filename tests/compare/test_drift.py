import pytest

from assay.compare.writing import drift

ONE_MOULD = [
    "The cache is like a pantry. It saves time.",
    "The index is like a pantry. It cuts work.",
    "The queue is like a ladder. It holds jobs.",
]
VARIED = [
    "Why wait? Keep what you have already fetched, and the second visit costs nothing.",
    "In 1970, Bayer and McCreight described a tree that stays shallow. Databases still use it.",
    "Jobs pile up when workers stall. Watch!",
]


def test_texts_of_one_mould_have_one_skeleton_and_share_an_analogy():
    found = drift(ONE_MOULD)
    assert (found.openings, found.analogy, found.analogy_reuse) == (1, "pantry", 1 / 2)
    assert found.score > 0.7 > 0.3 > drift(VARIED).score


def test_likeness_is_the_share_of_a_skeleton_that_needs_no_edit():
    assert drift(["The dog barked.", "The old dog barked."]).openings == pytest.approx(4 / 5)


def test_order_does_not_matter():
    assert drift(ONE_MOULD + VARIED) == drift((ONE_MOULD + VARIED)[::-1])


@pytest.mark.parametrize("texts", [[], ["One text."], ["", "", "One text."]])
def test_fewer_than_two_texts_have_no_drift(texts):
    assert drift(texts).score == 0
