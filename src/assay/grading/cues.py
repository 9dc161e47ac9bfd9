"""The words of a sentence, each with the parts that `cues.toml` says it can play."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from assay.core.data import load_toml

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"(?:[^\W\d_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963])"
# Slow to compile, so that is left to the first use.
_TOKEN = rf"(?i:[ld]['’](?=\w))|{_LETTER}+(?:['’]{_LETTER}{{1,3}}\b)?(?:\+\+|#|(?<=[A-Z])[-−+](?![\w(\\]))?|\d+|\S"
# The same tokens, found several times as fast where no other letters can occur.
_ASCII_TOKEN = re.compile(r"[LDld]'(?=\w)|[A-Za-z]+(?:'[A-Za-z]{1,3}\b)?(?:\+\+|#|(?<=[A-Z])[-+](?![\w(\\]))?|\d+|\S")
_STROKES = str.maketrans("øłđı", "oldi")
_ACCENT = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_PLURAL = re.compile(r"(?:(?<=\w\w)ies|(?<=[sc]h)es|(?<=ss)es|(?<=[xo])es|(?<![siu])s)$")


@dataclass(slots=True)
class Token:
    """A word, a mark, or a phrase that plays one part."""

    text: str
    start: int
    end: int
    tags: frozenset[str]


NOTHING = Token("", 0, 0, frozenset())


@dataclass(slots=True)
class _Branch:
    """The tags of the phrase that ends at a word, and the words that may continue it."""

    tags: frozenset[str] = frozenset()
    longer: dict[str, "_Branch"] = field(default_factory=dict)


@cache
def table(name: str) -> dict[str, Any]:
    return _tables()[name]  # type: ignore[no-any-return]


@cache
def _tables() -> dict[str, Any]:
    return load_toml(__file__, "cues.toml")


@cache
def listed(section: str, name: str) -> frozenset[str]:
    return frozenset(entry.replace("_", " ") for entry in table(section)[name].split())


@cache
def _phrases(section: str) -> dict[str, _Branch]:
    """A tree of words, by the first."""
    top = _Branch()
    for tag, entries in table(section).items():
        for entry in entries.split():
            is_plain = entry.isascii() and entry != "_"
            words = entry.split("_") if is_plain else re.findall(_TOKEN, entry.replace("_", " "))
            branch = top
            for word in words or [entry]:
                branch = branch.longer.setdefault(word, _Branch())
            branch.tags |= {tag}
    return top.longer


@cache
def _spellings(tags: frozenset[str]) -> tuple[str, ...]:
    return tuple(entry.replace("_", "") for tag in sorted(tags) for entry in table("cues")[tag].split())


def may_have(text: str, tags: frozenset[str]) -> bool:
    """False only if no token of the text has one of the tags. It is much quicker than finding the tokens."""
    return not text.isascii() or any(map("".join(text.lower().split()).__contains__, _spellings(tags)))


def plain_tokens(text: str, start: int = 0, end: int | None = None) -> list[Token]:
    end, tags = len(text) if end is None else end, NOTHING.tags
    if text[start:end].isascii():
        found = _ASCII_TOKEN.finditer(text, start, end)
        return [Token(word[0].lower(), word.start(), word.end(), tags) for word in found]
    found = re.compile(_TOKEN).finditer(text, start, end)
    return [Token(word[0].lower().replace("’", "'"), *word.span(), tags) for word in found]


def tagged(tokens: list[Token], section: str = "cues") -> Iterator[Token]:
    phrases, words, end = _phrases(section), [token.text for token in tokens], 0
    for at, token in enumerate(tokens):
        if at < end:
            continue
        if (branch := phrases.get(token.text)) is None:
            yield token
            continue
        tags, end = branch.tags, at + 1
        for following in range(end, len(words)):
            if (branch := branch.longer.get(words[following])) is None:
                break
            if branch.tags:
                tags, end = branch.tags, following + 1
        if end > at + 1:
            yield Token(" ".join(words[at:end]), token.start, tokens[end - 1].end, tags)
        elif tags and not _starts_compound(tokens, at):
            yield Token(token.text, token.start, token.end, tags)
        else:
            yield token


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
