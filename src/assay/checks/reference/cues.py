"""The words of a sentence, each with the parts that `cues.toml` says it can play."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"(?:[^\W\d_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963])"
_TOKEN = re.compile(
    rf"(?i:[ld]['’](?=\w))|{_LETTER}+(?:['’]{_LETTER}{{1,3}}\b)?(?:\+\+|#|(?<=[A-Z])[-−+](?![\w(\\]))?|\d+|\S"
)
_STROKES = str.maketrans("øłđı", "oldi")
_ACCENT = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_PLURAL = re.compile(r"(?:(?<=\w\w)ies|(?<=[sc]h)es|(?<=ss)es|(?<=[xo])es|(?<![siu])s)$")
_Phrases = dict[str, list[tuple[list[str], frozenset[str]]]]


@dataclass(slots=True)
class Token:
    """A word, a mark, or a phrase that plays one part."""

    text: str
    start: int
    end: int
    tags: frozenset[str]


NOTHING = Token("", 0, 0, frozenset())


@cache
def table(name: str) -> dict[str, Any]:
    return _tables()[name]  # type: ignore[no-any-return]


@cache
def _tables() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("cues.toml").read_text(encoding="utf-8"))


@cache
def listed(section: str, name: str) -> frozenset[str]:
    return frozenset(entry.replace("_", " ") for entry in table(section)[name].split())


@cache
def _phrases(section: str) -> _Phrases:
    """By first word, the longest first."""
    tags: dict[tuple[str, ...], set[str]] = {}
    for tag, entries in table(section).items():
        for entry in entries.split():
            words = entry.split("_") if entry.isascii() and entry != "_" else _TOKEN.findall(entry.replace("_", " "))
            tags.setdefault(tuple(words or [entry]), set()).add(tag)
    phrases: _Phrases = {}
    for phrase in sorted(tags, key=len, reverse=True):
        phrases.setdefault(phrase[0], []).append((list(phrase), frozenset(tags[phrase])))
    return phrases


def plain_tokens(text: str, start: int = 0, end: int | None = None) -> list[Token]:
    found, tags = _TOKEN.finditer(text, start, len(text) if end is None else end), NOTHING.tags
    return [Token(word[0].lower().replace("’", "'"), *word.span(), tags) for word in found]


def tagged(tokens: list[Token], section: str = "cues") -> Iterator[Token]:
    phrases, words, at = _phrases(section), [token.text for token in tokens], 0
    while at < len(tokens):
        token, length = tokens[at], 1
        for phrase, tags in phrases.get(token.text, ()):
            if words[at : at + len(phrase)] == phrase:
                length = len(phrase)
                if length == 1 and _starts_compound(tokens, at):
                    break
                token = Token(" ".join(phrase), token.start, tokens[at + length - 1].end, tags)
                break
        yield token
        at += length


def _starts_compound(tokens: list[Token], at: int) -> bool:
    """The "check" of "check-out" is no cue."""
    if at + 2 >= len(tokens) or tokens[at + 1].text != "-":
        return False
    return tokens[at].end + 1 == tokens[at + 2].start and tokens[at].text.isalpha() and tokens[at + 2].text.isalpha()


def fold(word: str) -> str:
    """A word without its case, the accents of Latin letters or a possessive."""
    word = word.casefold().removesuffix("'s")
    if not word.isascii():
        letters = unicodedata.normalize("NFKD", word.translate(_STROKES))
        word = unicodedata.normalize("NFC", _ACCENT.sub("", letters))
    return word


def singular(word: str) -> str:
    return _PLURAL.sub(lambda end: "y" if end[0] == "ies" else "", word) if len(word) > 3 else word
