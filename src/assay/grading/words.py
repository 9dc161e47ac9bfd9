"""An answer as sentences and words, each word with the parts that `cues.toml` says it can play."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Any

from assay.core.data import load_toml
from assay.text.lexicon import split_words
from assay.text.plain import BOLD, BOX, MATH, PlainText
from assay.text.sentences import sentences
from assay.text.words import stem, word_list

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"(?:[^\W\d_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963])"
# Slow to compile, so that is left to the first use.
_TOKEN = rf"(?i:[ld]['’](?=\w))|{_LETTER}+(?:['’]{_LETTER}{{1,3}}\b)?(?:\+\+|#|(?<=[A-Z])[-−+](?![\w(\\]))?|\d+|\S"
# The same tokens, found several times as fast where no other letters can occur.
_ASCII_TOKEN = re.compile(r"[LDld]'(?=\w)|[A-Za-z]+(?:'[A-Za-z]{1,3}\b)?(?:\+\+|#|(?<=[A-Z])[-+](?![\w(\\]))?|\d+|\S")
_STROKES = str.maketrans("øłđı", "oldi")
_ACCENT = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_PLURAL = re.compile(r"(?:(?<=\w\w)ies|(?<=[sc]h)es|(?<=ss)es|(?<=[xo])es|(?<![siu])s)$")
_SHARED = {"negation": "negation", "maybe": "doubt", "condition": "supposing"}
_NEGATION, _OF_A_TITLE = frozenset({"negation"}), frozenset({"title"})
_OF_NOUNS = frozenset({"total", "label", "title"})
_QUOTED = re.compile(r'["“]([^"“”]{2,100})["”]')
_CAPITALS = re.compile(r"\b[A-Z][a-z']+(?: (?:[a-z]{1,4} ){0,2}[A-Z][a-z']*)+")
_LINE = re.compile(r"[^\n]*\S")
_MAY_END = re.compile(r"[.!?]['\")”]? |。.")
_ENDED = re.compile(r"[.!?。]['\")”]?\Z")
# After "7!", a thing counted or a word of calculation shows a factorial. Any other word follows an exclamation.
COUNTED = r" (?:(?!thanks|cheers|congrats)[a-z]+s|possible|different|distinct|unique|total|in|or|and|over|divided)\b"
_FACTORIAL = re.compile(rf"\d!{COUNTED}")
_STYLED = {style: bytes(bool(code & style) for code in range(256)) for style in (MATH, BOX, BOLD)}
_STRETCH = re.compile(b"\1+")


@dataclass(slots=True)
class Token:
    """A word, a mark, or a phrase that plays one part."""

    text: str
    start: int
    end: int
    tags: frozenset[str]


NOTHING = Token("", 0, 0, frozenset())


def table(name: str) -> Any:
    return load_toml(__file__, "cues.toml")[name]


@cache
def listed(section: str, name: str) -> frozenset[str]:
    """The entries of a list. Those of `forces` are tags, which keep their underscores."""
    entries = table(section)[name]
    return frozenset(entries.split() if section == "forces" else split_words(entries))


@cache
def _phrases(section: str) -> dict[tuple[str, ...], frozenset[str]]:
    """The tags of each entry. The start of a longer entry is there too, so that a search knows when to stop."""
    lists = [(tag, entries.split()) for tag, entries in table(section).items()]
    lists += [
        (tag, word_list(name) - listed("words", "not_cues")) for tag, name in _SHARED.items() if section == "cues"
    ]
    phrases: dict[tuple[str, ...], frozenset[str]] = defaultdict(frozenset)
    for tag, entries in lists:
        for entry in entries:
            is_plain = entry.isascii() and entry != "_"
            words = tuple(entry.split("_") if is_plain else re.findall(_TOKEN, entry.replace("_", " ")) or [entry])
            for length in range(1, len(words) + 1):
                phrases[words[:length]] |= {tag} if length == len(words) else set()
    return dict(phrases)


def plain_tokens(text: str, start: int = 0, end: int | None = None) -> list[Token]:
    end, tags = len(text) if end is None else end, NOTHING.tags
    if text[start:end].isascii():
        found = _ASCII_TOKEN.finditer(text, start, end)
        return [Token(word[0].lower(), word.start(), word.end(), tags) for word in found]
    found = re.compile(_TOKEN).finditer(text, start, end)
    return [Token(word[0].lower().replace("’", "'"), *word.span(), tags) for word in found]


def tagged(tokens: list[Token], section: str = "cues") -> Iterator[Token]:
    """The tokens with their tags. The words of the longest entry that fits become one token."""
    phrases, words, end = _phrases(section), tuple(token.text for token in tokens), 0
    for at, token in enumerate(tokens):
        if at < end:
            continue
        tags, end = _NEGATION if token.text.endswith("n't") and section == "cues" else NOTHING.tags, at + 1
        if token.tags or not (tags or (token.text,) in phrases):
            yield token
            continue
        for last in range(end, len(words) + 1):
            if (found := phrases.get(words[at:last])) is None:
                break
            tags, end = (found | tags if last == at + 1 else found, last) if found else (tags, end)
        is_cue = tags and (end > at + 1 or not _starts_compound(tokens, at))
        yield Token(" ".join(words[at:end]), token.start, tokens[end - 1].end, tags) if is_cue else token


def _starts_compound(tokens: list[Token], at: int) -> bool:
    """The "check" of "check-out" is no cue."""
    if at + 2 >= len(tokens) or tokens[at + 1].text != "-":
        return False
    return tokens[at].end + 1 == tokens[at + 2].start and tokens[at].text.isalpha() and tokens[at + 2].text.isalpha()


def unaccented(word: str) -> str:
    """A word without its case, the accents of Latin letters or a possessive."""
    word = word.casefold().removesuffix("'s")
    if not word.isascii():
        letters = unicodedata.normalize("NFKD", word.translate(_STROKES))
        word = unicodedata.normalize("NFC", _ACCENT.sub("", letters))
    return word


def singular(word: str) -> str:
    return _PLURAL.sub(lambda end: "y" if end[0] == "ies" else "", word) if len(word) > 3 else word


@lru_cache(maxsize=4096)
def root(word: str) -> str:
    """Enough of a word to know it again in an answer."""
    return stem(unaccented(word)) if word[:1].isalnum() else word


def is_content(token: Token) -> bool:
    """Whether a word says something of its own, and does not only shape the sentence."""
    return token.text[0].isalnum() and token.tags <= _OF_NOUNS


def topic_of(tokens: list[Token]) -> set[str]:
    words = {root(token.text) for token in tokens if token.text.isalpha() and is_content(token)}
    return words | {"total" for token in tokens if {"total", "concluding"} <= token.tags}


@dataclass
class Sentence:
    flat: PlainText
    start: int
    end: int
    opens_paragraph: bool = False
    question: str = ""

    @cached_property
    def text(self) -> str:
        return self.flat.text[self.start : self.end]

    @cached_property
    def words(self) -> list[Token]:
        """The "If" and "Not" of a title are marked, so that they are not taken for cues."""
        words, titles = plain_tokens(self.flat.text, self.start, self.end), []
        for found in _CAPITALS.finditer(self.flat.text, self.start + 1, self.end):
            titles += [found.span()] if found[0].lower() in self.question.lower() else []
        for quoted in _QUOTED.finditer(self.flat.text, self.start, self.end):
            is_asked_of = " " in quoted[1] and quoted[1].strip(",.").lower() in self.question.lower()
            titles += [quoted.span(1)] if is_asked_of or sum(map(str.istitle, quoted[1].split())) > 1 else []
        for word in words if titles else ():
            word.tags = _OF_A_TITLE if any(start <= word.start < end for start, end in titles) else word.tags
        return words

    @cached_property
    def tokens(self) -> list[Token]:
        return list(tagged(self.words))

    @cached_property
    def tags(self) -> frozenset[str]:
        return frozenset().union(*(token.tags for token in self.tokens))

    @cached_property
    def opener(self) -> Token:
        return next((token for token in self.tokens if token.text[0].isalnum()), NOTHING)

    def has(self, style: int) -> bool:
        return 1 in self.flat.styles[self.start : self.end].translate(_STYLED[style])


def read_sentences(flat: PlainText, question: str = "") -> list[Sentence]:
    """A line that ends by announcing something, as with a colon, runs on into the next."""
    found: list[Sentence] = []
    last_line = Sentence(flat, 0, 0)
    for line in _LINE.finditer(flat.text):
        spans = _split(flat, *line.span())
        if found and _announces(last_line):
            found[-1] = replace(found[-1], end=spans[0][1])
            found += [Sentence(flat, *span, False, question) for span in spans[1:]]
        else:
            after_gap = not found or flat.text.count("\n", found[-1].end, line.start()) > 1
            found += [Sentence(flat, *span, after_gap and not index, question) for index, span in enumerate(spans)]
        last_line = Sentence(flat, max(spans[-1][0], spans[-1][1] - 24), spans[-1][1])
    return found


def _announces(ending: Sentence) -> bool:
    if ending.text[-1] in ".)}" or ending.text[-1].isdigit():
        return False
    return bool(ending.tokens[-1].tags & {"copula", "answer", "alternative", "and"})


def _split(flat: PlainText, start: int, end: int) -> list[tuple[int, int]]:
    line = flat.text[start:end]
    if not _MAY_END.search(line):
        return [(start, end)]
    # The splitter sees a formula as one word, with the full stop that may close it.
    letters = list(line)
    for stretch in _STRETCH.finditer(flat.styles[start:end].translate(_STYLED[MATH])):
        formula = line[stretch.start() : stretch.end()].rstrip(". ")
        letters[stretch.start() : stretch.start() + len(formula)] = "0" * len(formula)
    masked = "".join(letters)
    spans: list[tuple[int, int]] = []
    for first, last in sentences(masked):
        # The splitter also cuts where a sentence is merely long, and in "7! ways".
        at = spans[-1][1] - start if spans else 0
        runs_on = spans and (_FACTORIAL.match(masked, max(at - 2, 0)) or not _ENDED.search(masked, max(at - 2, 0), at))
        spans.append((spans.pop()[0] if runs_on else start + first, start + last))
    return spans
