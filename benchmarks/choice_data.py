"""CLINC150, and its embeddings, which are computed once and kept outside the checkout."""

import hashlib
from collections.abc import Sequence

import numpy as np

from assay.models.embedding import DEFAULT_MODEL, load_embedding
from benchmarks.common import CACHE, SHARED, read_rows

PARTS = ("examples", "calibration", "test")


def clinc(part: str) -> list[tuple[str, str | None]]:
    return [(row["text"], row["label"]) for row in read_rows(SHARED / "data" / "choice" / f"clinc150_{part}.jsonl")]


class CachedEmbedding:
    """The default model, which is run only for texts that are not CLINC150's."""

    def __init__(self) -> None:
        texts = sorted({text for part in PARTS for text, _ in clinc(part)})
        path = CACHE / f"clinc150-{hashlib.sha256(ascii([DEFAULT_MODEL, texts]).encode()).hexdigest()[:16]}.npy"
        if not path.is_file():
            CACHE.mkdir(parents=True, exist_ok=True)
            np.save(path, load_embedding()(texts))
        self._known = dict(zip(texts, np.load(path), strict=True))

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        if fresh := [text for text in texts if text not in self._known]:
            self._known.update(zip(fresh, load_embedding()(fresh), strict=True))
        return np.array([self._known[text] for text in texts])
