import pytest

from assay.text.stance import is_negated, negations, stance_at


@pytest.mark.parametrize(
    ("text", "stance"),
    [
        ("It is 42.", "asserted"),
        ("It is not 41. It is 42.", "asserted"),
        ("It is not 41, but 42.", "asserted"),
        ("It is not only 42.", "asserted"),
        ("In May it was 42.", "asserted"),
        ("Nobody thinks it is 42.", "negated"),
        ("It ain't 42.", "negated"),
        ("The answer is hardly 42.", "negated"),
        ("42 is not the answer.", "negated"),
        ("Es sind nicht 42.", "negated"),
        ("答えは42ではありません。", "negated"),
        ("答案不是42。", "negated"),
        ("It is unlikely to be 42.", "hedged"),
        ("If it is 42, we stop.", "conditional"),
        ("Is it **42**?", "asked"),
    ],
)
def test_what_a_sentence_does_with_a_value(text, stance):
    assert stance_at(text, (text.index("42"), text.index("42") + 2)) == stance


def test_a_negation_reaches_forward_to_the_end_of_its_clause():
    text = "Sale items aren't refunded, but shoes are."
    assert negations(text) == [(11, 17)]
    assert [is_negated(text, span) for span in ((0, 4), (18, 26), (32, 37))] == [False, True, False]
