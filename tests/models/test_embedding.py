import numpy as np
import pytest

from assay.models.embedding import load_embedding
from assay.models.errors import ModelError

TEXTS = ["Where is my order?", "My parcel has not arrived.", "Mitochondria make ATP."]


def test_like_texts_lie_close_whatever_their_batch():
    vectors = load_embedding()(TEXTS)
    assert vectors.shape == (3, 384)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3
    assert np.array_equal(load_embedding()(TEXTS[1:2])[0], vectors[1])


def test_the_end_of_a_long_text_counts():
    opening = "Thank you for your letter. " * 50
    plain, ending, topic = load_embedding()([opening, opening + TEXTS[2] * 30, TEXTS[2]])
    assert ending @ topic > plain @ topic + 0.1


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"could not be loaded: it has no model\.onnx"):
        load_embedding(str(tmp_path))


@pytest.mark.full
def test_against_the_original_checkpoint():
    transformers = pytest.importorskip("transformers")
    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer, model = transformers.AutoTokenizer.from_pretrained(name), transformers.AutoModel.from_pretrained(name)
    for text, vector in zip(TEXTS, load_embedding()(TEXTS), strict=True):
        mean = model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0).detach().numpy()
        assert vector == pytest.approx(mean / np.linalg.norm(mean), abs=1e-5)
