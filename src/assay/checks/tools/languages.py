"""Values that the user gave in another language's words, which the reader of facts does not know."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache, lru_cache

import regex
from unicode_rbnf import RbnfEngine
from unicode_rbnf.engine import RbnfError

from assay.checks.tools.arguments import Argument
from assay.checks.tools.conversation import Conversation, GivenFact, TextFragment
from assay.support.language import identified
from assay.text.facts import Quantity
from assay.text.facts.reader import read_facts
from assay.text.words import UNSPACED, language_of

_LARGEST = 10**12
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]"
_WORD = regex.compile(rf"(?V1){_LETTER}+|[{UNSPACED}]")
_ROUND_NUMBERS = (*range(2, 101), *range(200, 1001, 100), 2_000, 10_000, 100_000, 10**6, 2 * 10**6)
_KINDS = {"amount": ("money",), "number": ("number", "measure"), "moment": ("date", "time")}


@cache
def _engines() -> dict[str, RbnfEngine]:
    """Unicode's rules for spelling numbers, in each language but English."""
    codes = (code for code in sorted(RbnfEngine.get_supported_languages()) if not code.startswith("en"))
    return {code: RbnfEngine.for_language(code) for code in codes}


def _spellings(number: int, language: str) -> Iterator[list[str]]:
    """The words of each of its genders and cases."""
    with suppress(RbnfError, ValueError):
        yield from (_WORD.findall(text) for text in _engines()[language].format_number(number).text_by_ruleset.values())


@lru_cache(maxsize=256)
def _patterns(number: int) -> dict[str, list[str]]:
    """Each spelling as its letters alone, with the languages that have it."""
    found: dict[str, list[str]] = {}
    for language in _engines():
        for words in _spellings(number, language):
            found.setdefault("".join(words).casefold(), []).append(language)
    return found


@cache
def _number_words(language: str) -> frozenset[str]:
    """Those that may carry a number on: not "one" or "and", which have other uses."""
    words = (words for number in _ROUND_NUMBERS for words in _spellings(number, language))
    return frozenset(word.casefold() for own in words for word in (own if len(own) < 3 else ())) - _patterns(1).keys()


def _found_in(fragment: TextFragment, number: int) -> Iterator[tuple[int, int, bool]]:
    """Where the number is spelt, and whether the sentence has no other word of a number, which might belong to it."""
    spellings, words = _patterns(number), list(_WORD.finditer(fragment.passage.text))
    longest = max(map(len, spellings))
    for first in range(len(words)):
        letters = ""
        for last in range(first, min(first + longest, len(words))):
            if (letters := letters + words[last][0].casefold()) in spellings:
                others = {word[0].casefold() for word in (*words[:first], *words[last + 1 :])}
                is_alone = all(others.isdisjoint(_number_words(language)) for language in spellings[letters])
                yield words[first].start(), words[last].end(), is_alone


def spelt_out(arg: Argument, talk: Conversation) -> tuple[list[GivenFact], bool]:
    """The argument's number wherever words certainly give it, as in "cuarenta euros", and whether any may."""
    value = abs(arg.number or Fraction(0)) / arg.scale
    if arg.kind not in ("amount", "number") or not 2 <= value < _LARGEST:
        return [], False
    certain, is_possible = [], False
    for fragment in talk.of("user", "agreed").fragments:
        text = fragment.passage.text
        for start, end, is_alone in () if language_of(text) == "en" else _found_in(fragment, int(value)):
            is_possible, digits = True, f"{text[:start]}{int(value):>{end - start}}{text[end:]}"
            facts = (
                one for one in read_facts(digits) if isinstance(one, Quantity) and one.span[0] < end <= one.span[1]
            )
            # A sum needs its currency beside it, since a number's word may be a common word of another language.
            if is_alone and (fact := next(facts, None)) and (fact.kind == "money") == (arg.kind == "amount"):
                certain.append(fragment.mention(replace(fact, worded=True)))
    return certain, is_possible


def may_be_unread(arg: Argument, talk: Conversation) -> bool:
    """Whether the user wrote in another language, and gave no figure of this kind that the call passed over."""
    given = [*talk.spare, *(one for one in talk.mentions if one.by_user and not arg.marks.isdisjoint(one.marks))]
    if arg.kind not in _KINDS or any(one.fact.kind in _KINDS[arg.kind] for one in given):
        return False
    return identified(talk.said) not in ("en", None)
