"""Where a text's vector comes from: a model on the product's runtime, or the caller's own function."""

import os
from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from assay.choice.arrays import Array, finite
from assay.core.errors import InputError
from assay.core.limits import MAX_ANSWER_BYTES
from assay.models.embedding import DEFAULT_MODEL, load_embedding

ModelLike: TypeAlias = str | os.PathLike[str] | Callable[[list[str]], ArrayLike]


def require_text(what: str, text: object) -> str:
    if not isinstance(text, str):
        raise InputError(f"{what} must be text, not {type(text).__name__}")
    if not text.strip():
        raise InputError(f"{what} is empty")
    if len(text.encode("utf-8", "surrogatepass")) > MAX_ANSWER_BYTES:
        raise InputError(f"{what} is past the limit of {MAX_ANSWER_BYTES >> 20} MB")
    return text


def name_of(model: ModelLike) -> str | None:
    """None for a function."""
    if callable(model):
        return None
    if not isinstance(model, str | os.PathLike):
        raise InputError(
            f"`model` must be a name, a folder or a function of a list of texts, not {type(model).__name__}"
        )
    return os.fspath(model)


def embed(texts: Sequence[str], *, model: ModelLike = DEFAULT_MODEL) -> Array:
    """A vector for each of one or more texts, by default from all-MiniLM-L6-v2 and of length 1."""
    if isinstance(texts, str) or not (listed := [require_text("a text", text) for text in texts]):
        raise InputError("`texts` must be a list of one or more texts")
    function = model if callable(model) else load_embedding(name_of(model) or "")
    vectors = finite("the embeddings", function(listed), dimensions=2)
    if len(vectors) != len(listed):
        raise InputError(f"the model must give a vector for each text; it gave {len(vectors)} for {len(listed)}")
    return np.array(vectors)  # a function may write its next result over this one


def small_talk(model: ModelLike, size: int) -> Array:
    """The mean vector of greetings and the like. A caller's function is given no text but the caller's own."""
    if callable(model):
        return np.zeros(size)
    phrases = files("assay.choice").joinpath("small_talk.txt").read_text("utf-8").splitlines()
    return np.asarray(embed(phrases, model=model).mean(axis=0, dtype=np.float64))
