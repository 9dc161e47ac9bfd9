"""Sentence embeddings: texts as unit vectors, which lie close where the texts mean much the same."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from assay.models.errors import ModelError
from assay.models.runtime import CPU, Encoder, Tokenizer, load_once
from assay.models.store import ModelFiles

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"
"""The ONNX export of sentence-transformers/all-MiniLM-L6-v2."""

_WINDOW_TOKENS = 254  # with its two marks, the longest text that the default model is published to read


class Embedding:
    """A loaded model whose sentence vector is the mean of its tokens'. Any number of threads may use it at once."""

    def __init__(self, name: str, provider: str) -> None:
        files = self.files = ModelFiles(name)
        self._encoder = Encoder(files.get("model.onnx", "onnx/model.onnx"), provider)
        self._tokenizer = Tokenizer(files.get("tokenizer.json"))

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A row for each text, which depends on that text alone."""
        return np.array([self._embed(text) for text in texts], np.float32)

    def _embed(self, text: str) -> NDArray[np.float64]:
        """A long text is read window by window, so that all of it counts."""
        tokens = self._tokenizer.tokenize(text)
        tokens.truncate(_WINDOW_TOKENS)
        states = (self._encoder.run(self._tokenizer.inputs(window)) for window in (tokens, *tokens.overflowing))
        total = np.asarray(sum(state.sum(axis=0, dtype=np.float64) for state in states))
        if total.ndim != 1 or not 0 < (length := float(np.linalg.norm(total))) < np.inf:
            raise ModelError("the model did not give a finite vector for each token")
        return np.asarray(total / length)


def load_embedding(name: str = DEFAULT_MODEL, provider: str = CPU) -> Embedding:
    return load_once(Embedding, name, provider)
