import math

import numpy as np
import pytest

from assay.choice import Vocabulary
from assay.choice.geometry import BLADES


def multivector(**parts):
    """From components such as `e=1.1, e15=0.2`, where `e` is the scalar."""
    vector = np.zeros(32)
    for name, value in parts.items():
        vector[BLADES.index(tuple(map(int, name[1:])))] = value
    return vector


@pytest.fixture
def mv():
    return multivector


@pytest.fixture
def versors():
    s = math.sqrt(1 - 0.748**2)
    words = {
        "question": multivector(e=1.1, e15=math.sqrt(0.21)),
        "answer": multivector(e=0.748, e12=s),
        "symbol": multivector(e=0.748, e12=-s),
    }
    return Vocabulary.from_versors(words, list(words.values()))


@pytest.fixture
def line():
    """Words at 0, 1, 2 and 5 on a line."""
    return Vocabulary.from_embeddings(["zero", "one", "two", "five"], [[0], [1], [2], [5]])
