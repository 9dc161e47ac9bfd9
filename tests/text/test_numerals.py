import pytest

from assay.text.facts.reader import read_any_language


@pytest.mark.parametrize(
    ("text", "written", "value"),
    [
        ("La garantie est de deux ans.", "deux ans", 2),
        ("Die Frist beträgt vier Wochen.", "vier Wochen", 4),
        ("您可以在三十天内退货。", "三十天", 30),
        ("押金是一万二千五百元。", "一万二千五百元", 12_500),
        ("保修期为十天。", "十天", 10),
    ],
)
def test_number_words_keep_their_place(text, written, value):
    (fact,) = read_any_language(text)
    assert (text[slice(*fact.span)], fact.text, fact.value) == (written, written, value)


def test_english_words_are_not_read_as_foreign_numbers():
    assert read_any_language("The rent is due to the elf.") == []
