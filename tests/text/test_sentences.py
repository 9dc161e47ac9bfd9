import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.text.sentences import MAX_SENTENCE_CHARS, sentences


@pytest.mark.parametrize(
    "parts",
    [
        ["Dr. Smith paid $3.50 on Jan. 3.", "It was late."],
        ["Take 5 g.", "The rest can wait."],
        ["We close at 9 p.m.", "You can still write."],
        ["Paper (item 40017) is $6 a ream; a stapler (item 40552) is $11."],
        ["退货期为30天。", "运费不退。"],
        ["Parcels 📦 are insured.", "Letters are not."],
        ["A lone \ud800 surrogate.", "Then more."],
    ],
)
def test_splits(parts):
    text = " ".join(parts)
    assert [text[start:end] for start, end in sentences(text)] == parts


@given(st.text(st.sampled_from('ab .?!"(\n\r\t。é📦\ud800\0'), max_size=60), st.integers(1, 120))
def test_no_character_is_lost_or_repeated(piece, times):
    text = piece * times
    spans = sentences(text)
    assert "".join("".join(text[start:end] for start, end in spans).split()) == "".join(text.split())
    assert all(0 < end - start <= MAX_SENTENCE_CHARS for start, end in spans)


def test_a_quotation_that_ends_like_an_abbreviation_ends_its_sentence():
    text = 'Write: "I want it from May." Consent must be in writing.'
    assert [text[start:end] for start, end in sentences(text)][-1] == "Consent must be in writing."
