"""Takes the words off a question, and names the kinds that it may be of. It needs no grammar, so it is quick."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from assay.core.data import load_toml
from assay.core.limits import MAX_EXPRESSION_CHARS

# The names of two units, as in "nautical miles to square kilometres", are not in the vocabulary.
_MAX_UNKNOWN_WORDS = 5
_MAX_UNKNOWN_BESIDE_FORMULAS = 1
_FORMULA = re.compile(r"[\\=]|\$[A-Za-z(]")
_MAX_CLOSINGS = 6
_LONGEST_CLOSING = 120
_WORD = re.compile(r"(?<![\\A-Za-z])[A-Za-z]{4,}")
_SIGN_OF_MATHS = re.compile(
    r"[\d^(=~¬∧∨→∫√²³½¼¾\\/]|->|\b(?:[xtpq]|times|plus|minus|divided|squared|cubed|root|percent|many|pi|factorial)\b"
)
_DELIMITER = re.compile(r"\\[()\[\]]|`|\\displaystyle|\$\$")
_INLINE = re.compile(r"\$(?! )([^$]*[^$ ])\$(?!\d)")
_PART = re.compile(r"(?<!\?P)<([a-z]+)>")
_COUNTS = "one two three four five six seven eight nine ten"
_ORDINALS = "first second third fourth fifth sixth"


@dataclass(frozen=True)
class Rounding:
    digits: int
    significant: bool = False
    """Otherwise `digits` are decimal places, and -2 is the nearest hundred."""


@dataclass(frozen=True)
class Asked:
    """A question without its courtesies, and what it asks of the way that the answer is written."""

    text: str
    rounding: Rounding | None = None
    notation: str | None = None


def phrasebook() -> dict[str, Any]:
    return load_toml(__file__, "questions.toml")


@cache
def _vocabulary() -> frozenset[str]:
    return frozenset(re.findall("[a-z]{4,}", str(phrasebook()).replace("\\n", " ").lower()))


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    parts = phrasebook()["parts"] | {"x": phrasebook()["spoken"]["x"]}
    while _PART.search(pattern):
        pattern = _PART.sub(lambda name: str(parts[name[1]]), pattern)
    return re.compile(pattern, re.IGNORECASE)


def count_of(word: str) -> int:
    words = _COUNTS.split() if word.lower() in _COUNTS else _ORDINALS.split()
    return int(word) if word.isdecimal() else words.index(word.lower()) + 1


def may_be_computable(question: str) -> bool:
    """False for nearly every ordinary question, at the cost of one short scan."""
    if len(question) > MAX_EXPRESSION_CHARS or not _SIGN_OF_MATHS.search(question):
        return False
    return is_known(question, _MAX_UNKNOWN_BESIDE_FORMULAS if _FORMULA.search(question) else _MAX_UNKNOWN_WORDS)


def is_known(text: str, most: int = 0) -> bool:
    """Whether all but so many of its long words are in the phrasebook."""
    known, unknown = _vocabulary(), 0
    for word in _WORD.finditer(text):
        unknown += word[0].lower() not in known and word[0].lower()[:-1] not in known
        if unknown > most:
            return False
    return True


def _rounding(found: re.Match[str]) -> Rounding:
    if found["nearest"]:
        return Rounding(phrasebook()["nearest"][found["nearest"].lower()])
    return Rounding(count_of(found["count"]), significant=not found["places"])


def read_question(question: str) -> Asked:
    text = _INLINE.sub(r"\1", _DELIMITER.sub("", " ".join(question.replace("’", "'").split())))
    text, book = " ".join(text.split()), phrasebook()
    if greeting := compiled(book["greeting"]).match(text):
        text = text[greeting.end() :]
    rounding = notation = None
    for _ in range(_MAX_CLOSINGS):
        text = text.rstrip("?. ")
        start, whole = max(len(text) - _LONGEST_CLOSING, 0), text.rstrip("!")
        if found := compiled(book["closing"]).search(whole, start):
            pass
        elif not rounding and (found := compiled(book["rounding"]).search(text, start)):
            rounding = _rounding(found)
        elif not notation and (found := compiled(book["notation"]).search(text, start)):
            notation = found.lastgroup
        else:
            break
        text = text[: found.start()]
    return Asked(text, rounding, notation)


def kinds_of(asked: Asked) -> Iterator[tuple[str, dict[str, str]]]:
    """Each kind with a pattern that fits the whole question, and the parts that the pattern names."""
    for kind, patterns in phrasebook()["kinds"].items():
        for pattern in patterns:
            if found := compiled(pattern).fullmatch(asked.text):
                yield kind, {name: part for name, part in found.groupdict().items() if part}
