"""The words of a text: their stems, their clauses, and whether a negation reaches them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import chain
from typing import Any, Literal, NamedTuple

import Stemmer

from assay.core.digits import SPACED_GROUPS, ungrouped
from assay.core.verdict import Span
from assay.text.lexicon import load_table

Kind = Literal["content", "number", "function", "negation"]

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
"""Scripts that put no spaces between words, so that each character counts as one."""
_LETTER = rf"[^\W\d_{UNSPACED}]"
NUMBER = rf"(?:{SPACED_GROUPS}|\d+)(?:[.,]\d+)*"
# A hyphen beside a very short part (e-mail, Wi-Fi, take-out) is spelling, and not a gap between words.
_WORD = rf"(?i:(?:e|wi|co|re|pre)-)?{_LETTER}+(?:-(?:in|out|up|off)\b(?!-))?(?:['’]{_LETTER}{{1,2}}\b)?"
# The first branch is a quick way to most words, and the space after one is passed over with it.
_TOKEN = re.compile(
    rf"(?P<word>[A-Za-z]++(?= )|{NUMBER}|[{UNSPACED}]|{_WORD})(?: (?!-))?"
    r"|(?P<stop>[;:!?()—。；]|\.(?!\w)| - )|[,，]"
)
_NEGATING_PREFIXES = ("un", "non", "dis", "in", "im", "ir", "il")
_COUNTING = ("content", "number")
_ZERO_DECIMALS = re.compile(r"\.0+$")
_ANY_WORD = re.compile(r"\w+")
_BEYOND_LATIN = re.compile("[^\0-\u024f]")


class Word(NamedTuple):
    text: str
    span: Span
    stem: str
    sense: str
    """The same for words that are related in meaning."""
    kind: Kind
    clause: int
    negated: bool
    counts: bool
    """Whether it says something that a source would have to say too."""


def _vocabulary() -> dict[str, Any]:
    return load_table("vocabulary.toml")


@cache
def word_list(name: str) -> frozenset[str]:
    return frozenset(_vocabulary()["lists"][name].split())


@cache
def _plain_forms() -> dict[str, str]:
    groups = (line.split() for line in _vocabulary()["groups"]["irregular"].splitlines())
    return {form: group[0] for group in groups for form in group[1:]}


@cache
def _senses() -> dict[str, str]:
    groups = (line.split() for line in _vocabulary()["groups"]["related"].splitlines())
    return {stem(word): stem(group[0]) for group in groups for word in group}


def fold(word: str) -> str:
    """A word without the differences of case and encoding."""
    return unicodedata.normalize("NFKC", word).casefold().replace("’", "'")


def stem(word: str) -> str:
    """What the forms of one word have in common."""
    folded = fold(ungrouped(word) if word[:1].isdigit() else word).replace("-", "").removesuffix("'s")
    if folded[:1].isdigit():
        return _ZERO_DECIMALS.sub("", folded.replace(",", "")).lstrip("0") or "0"
    # A stemmer object is not thread-safe, and is cheap to make.
    return str(Stemmer.Stemmer("english", 0).stemWord(_plain_forms().get(folded, folded)))


def is_negation(word: str) -> bool:
    folded = fold(word)
    return folded in word_list("negation") or folded.endswith("n't")


@lru_cache(maxsize=2**16)
def _entry(word: str) -> tuple[str, str, Kind, bool]:
    """A word's stem, sense and kind, and whether it opens a clause."""
    folded, root = fold(word), stem(word)
    kind: Kind = "number" if root[:1].isdigit() else "content"
    if is_negation(word):
        kind = "negation"
    elif folded in word_list("function") and not (len(word) > 1 and word.isupper()):
        kind = "function"
    return root, _senses().get(root, root), kind, folded in word_list("clause")


def read_words(text: str) -> list[Word]:
    """A negation reaches to the end of its clause, and past a comma only into the items of a list."""
    words: list[Word] = []
    clause, negated, after_comma = 0, False, False
    for token in _TOKEN.finditer(text):
        if not (word := token["word"]):
            after_comma = True
            if token.lastgroup == "stop":
                clause, negated = clause + 1, False
            continue
        root, sense, kind, opens = _entry(word)
        follows_and = bool(words) and words[-1].stem == "and"
        if opens or (kind != "content" and root not in ("or", "nor", "and") and (after_comma or follows_and)):
            clause, negated = clause + 1, False
        if negated and root in ("onli", "just") and words[-1].stem == "not":  # "not only" denies nothing
            negated = False
        words.append(Word(word, token.span("word"), root, sense, kind, clause, negated, kind in _COUNTING))
        negated, after_comma = negated or kind == "negation", False
    return words


@lru_cache(maxsize=2**16)
def _senses_between_spaces(piece: str) -> tuple[str, ...]:
    entries = [_entry(word) for word, _ in _TOKEN.findall(piece) if word]
    return tuple([sense for _, sense, kind, _ in entries if kind in _COUNTING])


def senses_in_order(text: str) -> Iterator[str]:
    """The senses of the words that count. Quicker than `read_words`, for indexing long sources."""
    return chain.from_iterable(map(_senses_between_spaces, ungrouped(text).split()))


def senses_of(text: str) -> frozenset[str]:
    return frozenset(senses_in_order(text))


@cache
def sense_list(name: str) -> frozenset[str]:
    return frozenset(_entry(word)[1] for word in word_list(name))


@cache
def contrasts() -> dict[str, frozenset[str]]:
    """For each stem that is one of a set of alternatives, the others."""
    found: dict[str, frozenset[str]] = {}
    for line in _vocabulary()["groups"]["contrasts"].splitlines():
        sides = [frozenset(map(stem, side.split())) for side in line.split("|")]
        for side in sides:
            others = frozenset().union(*sides) - side
            found.update({word: found.get(word, frozenset()) | others for word in side})
    return found


@lru_cache(maxsize=2**12)
def opposites(root: str) -> frozenset[str]:
    """The stems that say something else in the same place: "after" for "before", "unsafe" for "safe"."""
    longer = {f"{prefix}{end}" for prefix in _NEGATING_PREFIXES for end in (root, root.removesuffix("e"))}
    shorter = {
        root.removeprefix(prefix) + end for prefix in _NEGATING_PREFIXES if root.startswith(prefix) for end in ("", "e")
    }
    return contrasts().get(root, frozenset()) | {word for word in longer | shorter if min(len(word), len(root)) >= 4}


@cache
def foreign_number_words() -> dict[str, dict[str, int]]:
    """The commonest number words of each language but English."""
    values = (*range(1, 13), 14, 15, 20, 30, 40, 50, 60, 90, 100)
    return {
        code: {
            word: value for spellings, value in zip(words.split(), values, strict=True) for word in spellings.split("/")
        }
        for code, words in _vocabulary()["numbers"].items()
    }


@cache
def _languages() -> dict[str, list[str]]:
    """For each common word, the languages that have it."""
    found: dict[str, list[str]] = {}
    for code, words in _vocabulary()["languages"].items():
        for word in words.split():
            found.setdefault(word, []).append(code)
    return found


def language_of(text: str) -> str | None:
    """A language code, "other" for a script that is not Latin, or None if the text is too short to tell."""
    beyond_latin = 0 if text.isascii() else sum(map(str.isalpha, _BEYOND_LATIN.findall(text)))
    if beyond_latin and beyond_latin * 4 > sum(map(str.isalpha, text)):
        return "other"
    words = _ANY_WORD.findall(text)
    plain = [word.lower() for word in words[:1] if not word.isupper()] + list(filter(str.islower, words[1:]))
    votes = Counter(chain.from_iterable(filter(None, map(_languages().get, plain))))
    best = max(votes, key=lambda code: (votes[code], code == "en"), default=None)
    is_sure = best is not None and votes[best] + (not "".join(plain).isascii()) >= 2
    return best if best == "en" or is_sure else None
