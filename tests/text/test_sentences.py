import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.text.sentences import MAX_SENTENCE_CHARS, SentenceEnds, sentences


@pytest.mark.parametrize(
    "parts",
    [
        ["Dr. Smith paid $3.50 on Jan. 3.", "It was late."],
        ["Take 5 g.", "The rest can wait."],
        ["We close at 9 p.m.", "You can still write."],
        ["Paper (item 40017) is $6 a ream; a stapler (item 40552) is $11."],
        ["退货期为30天。", "运费不退。"],
        [
            "Am 3. Oktober kam Dr. Müller z. B. mit ca. 5 Mio. Euro.",
            "Das gilt gem. Abs. 2 für den 2. Platz.",
            "Es sind 30.",
            "Mehr nicht.",
        ],
        ["La Dra. López vive en EE. UU. desde 2010.", "¿Cuánto cuesta?", "¡Son 5 euros, p. ej. hoy!", "Vea la pág. 3."],
        ["M. Dupont arrive à 9 h.", "Combien ça coûte ?", "Voir p. ex. l'art. 5 du code."],
        ["O Sr. Silva mora na Av. Paulista, n.º 10.", "Não custa R$ 5,00.", "Veja a pág. 3 do doc. anexo até as 9h."],
        ["送料は3.5ドルです！", "「本当ですか。」と彼は言った。", "はい？"],
        ["他说：“你好。”", "真的吗？", "是的；对。"],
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


@pytest.mark.parametrize("size", [1, 3, 1000])
def test_sentences_end_at_the_same_places_in_a_stream(size):
    parts = ["Lee paid $3.50 at example.com.", ' She said "No. Never" twice.', " 运费不退。", " And"]
    text, stream = "".join(parts), SentenceEnds()
    ends = [end for start in range(0, len(text), size) for end in stream.add(text[start : start + size])]
    assert ends == [len("".join(parts[:count])) for count in (1, 2, 3)]
