"""Whether a sentence asserts something, denies it, hedges it, supposes it or asks it.

Every check takes its negations and hedges from here. The lists cannot be complete: "asserted" means only that no known
negation or hedge was found, so it is never enough for an exact pass or a refusal.
"""

import re
from typing import Literal

from assay.core.verdict import Span
from assay.text.sentences import sentence_at
from assay.text.words import Word, fold, is_negation, read_words, word_list

__all__ = ["Stance", "is_denial", "is_hedge", "is_negated", "is_negation", "negations", "stance_at"]

Stance = Literal["asserted", "negated", "hedged", "conditional", "asked"]

# Japanese negates with the ending of the verb, which comes last.
_NEGATING_ENDING = re.compile("ません|ない|なかった")
_QUESTION_END = re.compile(r"[?？][\s\"”'’»)*_」]*\Z")


def is_hedge(word: str) -> bool:
    """True of "may", "probably" and "allegedly", and not of the month."""
    return word != "May" and fold(word) in word_list("doubt")


def is_denial(word: str) -> bool:
    """True of a negation, and of a word that denies by its meaning, such as "forbidden"."""
    return is_negation(word) or fold(word) in word_list("prohibiting")


def negations(text: str) -> list[Span]:
    """Where the text's negations are. The "not" of "not only" is none."""
    words = read_words(text)
    found = [word.span for place, word in enumerate(words) if _negates(words, place)]
    return found if text.isascii() else sorted([*found, *(end.span() for end in _NEGATING_ENDING.finditer(text))])


def is_negated(text: str, span: Span) -> bool:
    """Whether a negation before the span reaches it."""
    return any(word.negated for word in _sentence_around(text, span)[2])


def stance_at(text: str, span: Span) -> Stance:
    """What the span's sentence does with it. A negation or hedge anywhere in the span's own clause counts."""
    sentence, words, inside = _sentence_around(text, span)
    if _QUESTION_END.search(sentence):
        return "asked"
    clauses = {word.clause for word in inside}
    around = [place for place, word in enumerate(words) if word.clause in clauses and word not in inside]
    if any(_negates(words, place) for place in around) or _NEGATING_ENDING.search(sentence):
        return "negated"
    if any(fold(words[place].text) in word_list("supposing") for place in around):
        return "conditional"
    return "hedged" if any(is_hedge(words[place].text) for place in around) else "asserted"


def _negates(words: list[Word], place: int) -> bool:
    is_not_only = [word.stem for word in words[place : place + 2]] in (["not", "onli"], ["not", "just"])
    return words[place].kind == "negation" and not is_not_only


def _sentence_around(text: str, span: Span) -> tuple[str, list[Word], list[Word]]:
    """The span's sentence, its words, and those of them that are in the span."""
    start, end = sentence_at(text, span)
    words = read_words(text[start:end])
    inside = [word for word in words if word.span[0] < span[1] - start and span[0] - start < word.span[1]]
    return text[start:end], words, inside
