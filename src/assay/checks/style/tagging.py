"""A sentence's tokens with their Penn Treebank tags, and the phrases of `words.toml` among them.

`PatternTagger` gives each word its commonest tag whatever stands beside it, so "we plan" and "the plan" come out
alike. The few rules of context here correct the confusions that the style rules depend on.
"""

import re
import threading
import warnings
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise, product

from assay.core.data import load_toml
from assay.core.errors import MissingExtraError
from assay.core.verdict import Span

_ANY_WORD = "*"

Phrase = tuple[str, ...]


@cache
def words(name: str) -> frozenset[str]:
    return frozenset(load_toml(__file__, "words.toml")[name].split())


@cache
def _by_first_word(name: str) -> dict[str, list[Phrase]]:
    entries = (
        entry.split() for line in load_toml(__file__, "words.toml")[name].splitlines() for entry in line.split(",")
    )
    spelled = {phrase for entry in entries if entry for phrase in product(*(slot.split("/") for slot in entry))}
    index: dict[str, list[Phrase]] = {}
    for phrase in sorted(spelled, key=lambda phrase: (-len(phrase), phrase)):
        index.setdefault(phrase[0], []).append(phrase)
    return index


def find_phrases(name: str, said: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Where each phrase of a list starts and ends in the words. The longest wins, and none overlap."""
    index, done = _by_first_word(name), 0
    for start, word in enumerate(said):
        for phrase in index.get(word, ()) if start >= done else ():
            found = said[start : start + len(phrase)]
            if len(found) == len(phrase) and all(a in (b, _ANY_WORD) for a, b in zip(phrase, found, strict=True)):
                done = start + len(phrase)
                yield start, done
                break


FINITE = ("VBZ", "VBP", "VBD", "MD")
NOUNS = ("NN", "NNS")

_TOKEN = re.compile(
    r"(?i)(?:https?://|www\.)\S*[\w/]|[^\W_]+?(?=n't\b)|n't\b|(?<=\w)'(?:s|re|ve|ll|d|m)\b"
    r"|\d+(?:[.,:]\d+)+|\w+(?:-\w+)*|\S"
)
_CLITICS = {"n't": "not", "'re": "are", "'ve": "have", "'ll": "will", "'d": "would", "'m": "am"}
_BEFORE_NOT = {"ca": "can", "wo": "will", "sha": "shall"}
_OPENS_OBJECT = ("DT", "PRP$", "CD")
_AS_VERB = {"NN": "VBP", "NNS": "VBZ", "VBN": "VBD", "VB": "VBP"}
_AS_NOUN = {"VB": "NN", "VBP": "NN", "VBZ": "NNS"}
_loading = threading.Lock()


@dataclass(slots=True)
class TaggedWord:
    word: str
    """In lower case, with a contraction spelled out."""
    tag: str
    span: Span
    is_word: bool
    """Not punctuation, nor the second half of a contraction."""
    quoted: bool = False

    @property
    def is_verb(self) -> bool:
        return self.tag.startswith(("VB", "MD"))

    @property
    def is_noun(self) -> bool:
        return self.tag.startswith("NN")


_EDGE = TaggedWord("", "", (0, 0), False)


@cache
def _load() -> tuple[Callable[..., list[tuple[str, str]]], Container[str]]:
    try:
        from textblob.en import lexicon
        from textblob.en.taggers import PatternTagger
    except ImportError:
        raise MissingExtraError("style", "Judging style") from None
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):  # it leaves its lexicon's file open
        len(lexicon)
    return PatternTagger().tag, lexicon


def load_tagger() -> tuple[Callable[..., list[tuple[str, str]]], Container[str]]:
    """The tagger and the words it knows. A second thread would otherwise be served from a half-read lexicon."""
    with _loading:
        return _load()


@lru_cache(maxsize=2**16)
def _commonest_tag(written: str, opens: bool) -> str:
    if not any(map(str.isalnum, written)):
        return "."
    if not written[0].isalpha() or "/" in written:
        return "CD" if written[0].isdigit() else "SYM"
    tag, lexicon = load_tagger()
    is_plain = (opens or written.isupper()) and written.lower() in lexicon and written != "I"
    return tag(written.lower() if is_plain else written, tokenize=False)[0][1].partition("|")[0]


def _tokens(text: str, offset: int) -> list[TaggedWord]:
    tokens: list[TaggedWord] = []
    opens, plain = True, text.replace("’", "'")
    for match in _TOKEN.finditer(plain):
        written, low = match[0], match[0].lower()
        is_clitic = low in _CLITICS or low == "'s"
        if low == "'s" and tokens and tokens[-1].word in words("takes_is"):
            written = "is"
        elif plain[match.end() : match.end() + 3].lower() == "n't":
            written = _BEFORE_NOT.get(low, written)
        written = _CLITICS.get(low, written)
        tag = "POS" if written.lower() == "'s" else _commonest_tag(written, opens)
        span = (offset + match.start(), offset + match.end())
        tokens.append(TaggedWord(written.lower(), tag, span, tag != "." and not is_clitic))
        opens = (opens and tag == ".") or low in ':"“'
    return tokens


def _in_context(token: TaggedWord, before: TaggedWord, after: TaggedWord, head: TaggedWord) -> str:
    """`head` is the last token before this one that is no adverb."""
    tag = token.tag
    if token.word in words("auxiliaries"):
        return tag
    if tag in _AS_NOUN and (before.word in words("articles") or before.tag in ("PRP$", "POS")):
        return _AS_NOUN[tag]
    if tag in ("VBD", "VBN") and head.word in words("before_participle"):
        return "VBN"
    if tag in ("NN", "VBP") and (head.tag == "MD" or (head.word == "to" and after.tag in (*_OPENS_OBJECT, "PRP"))):
        return "VB"
    if tag in _AS_VERB and (head.word in words("subjects") or (head.word == "it" and tag != "NN")):
        return _AS_VERB[tag]
    takes_object = after.tag in _OPENS_OBJECT and after.word != "that"
    if tag in _AS_VERB and takes_object and head.is_noun and (tag != "NN" or head.tag == "NNS"):
        return _AS_VERB[tag]
    opens_order = before is _EDGE and takes_object and after.tag != "CD"
    if opens_order and tag in ("NN", "NNP", "JJ") and token.word not in words("plain_modifiers"):
        return "VB"
    return "VBP" if tag == "VB" and head.tag == "NNS" else tag


def _find_a_verb(tokens: list[TaggedWord]) -> None:
    """A whole sentence has a finite verb. Where none was tagged, take the first word after a noun that can be one."""
    if tokens[-1].word not in ".!?" or tokens[0].is_verb or any(token.tag in FINITE for token in tokens):
        return
    for tags in (("VBN", "VB"), ("NN",), ("NNS",)):
        for before, token in pairwise(tokens):
            if token.tag in tags and before.is_noun and (token.tag != "NN" or before.tag == "NNS"):
                token.tag = _AS_VERB[token.tag]
                return


def tagged(text: str, offset: int = 0) -> list[TaggedWord]:
    """The tokens of one sentence, whose spans count from `offset`."""
    tokens = _tokens(text, offset)
    padded, head = [_EDGE, *tokens, _EDGE], _EDGE
    for before, token, after in zip(padded, tokens, padded[2:], strict=False):
        token.tag = _in_context(token, before, after, head)
        head = head if token.tag == "RB" else token
    if tokens:
        _find_a_verb(tokens)
    return tokens
