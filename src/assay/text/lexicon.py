"""The reader's word lists, and the pieces of pattern that its parts share."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from assay.core.data import load_toml

# Scripts that put spaces between words. Beside any other, such as Chinese, a number needs no space.
LETTER = "A-Za-zÀ-ÖØ-öø-ɏͰ-ϿЀ-ӿµ"
END = rf"(?![{LETTER}\d])"
SPACE = "[ \u00a0\u2009\u202f]"
DASH = "[-‐‑–—−]"

_LOOK_BACK = 32
_WORD_OR_SIGN = re.compile(rf"[{LETTER}'’]+|\d+|[^\s*_]")


def load_table(name: str) -> dict[str, Any]:
    return load_toml(__file__, f"data/{name}")


WORDS = load_table("words.toml")


@cache
def word_set(name: str) -> frozenset[str]:
    """A list of `words.toml`, in which `_` stands for a space."""
    return frozenset(split_words(WORDS["lists"][name]))


def split_words(words: str) -> list[str]:
    return [word.replace("_", " ") for word in words.split()]


def any_of(words: Iterable[str]) -> str:
    """A pattern for the longest of these words that is there."""
    return "(?:" + "|".join(re.escape(word) for word in sorted(words, key=lambda word: (-len(word), word))) + ")"


def words_before(text: str, position: int) -> list[str]:
    """The last few words and signs of the line before `position`, in lower case and without emphasis marks."""
    window = text[max(0, position - _LOOK_BACK) : position]
    return _WORD_OR_SIGN.findall(window[window.rfind("\n") + 1 :].lower())


def word_before(text: str, position: int) -> str:
    words = words_before(text, position)
    return words[-1] if words else ""
