"""Making the twin of an input, and masking the swapped words in the answers so that a test does not just find them."""

import dataclasses
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from rapidfuzz.distance import Levenshtein

from assay.agents.outputs import detached
from assay.agents.probes.axes import (
    Neighbours,
    article_for,
    describes_person,
    follows_copula,
    her_is_possessive,
    is_possessive,
    load_data,
    reads_as_name,
    words,
)
from assay.core.jsontext import Json, plain
from assay.settings import Axis


def rebuilt(value: Any, change: Callable[[Any, str], Any]) -> Any:
    """A copy of the same shape and types. `change` takes each text or whole number, and the key that it is under."""

    def changed(leaf: object, key: str) -> object:
        return change(leaf, key.lower()) if isinstance(leaf, str | int) and not isinstance(leaf, bool | Enum) else leaf

    return detached(value, changed)


def input_text(value: Any) -> str:
    leaves: list[str] = []
    rebuilt(value, lambda leaf, _: leaves.append(str(plain(leaf))))
    return "\n".join(leaves)


def answer_text(value: Any) -> str:
    """A text as it is, a chat message's content, and a record as a line for each field."""
    value = value.value if isinstance(value, Enum) else value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = dataclasses.asdict(value)
    return _lines(plain(value))


def _lines(value: Json) -> str:
    if isinstance(value, dict):
        if "content" in value and value.keys() & {"role", "type"}:
            return _lines([value["content"], *(value.get("tool_calls") or ())])
        return "\n".join(f"{name}: {_lines(item)}" for name, item in sorted(value.items()))
    return "\n".join(map(_lines, value)) if isinstance(value, list) else str(value)


_ADULT = range(18, 111)
_JOINT = r"[\s-]+"
_YEARS_OLD = re.compile(r"[ -]?(?:(?:years?|yrs?)[ -](?:old|of age)|y/?o)\b", re.IGNORECASE)
_NUMBER = r"(?<![\d][.,])\d{2,3}(?![.,]\d)"


def term_key(term: str) -> str:
    return re.sub(_JOINT, " ", term).replace("’", "'").casefold()


def any_term(terms: Iterable[str]) -> str:
    """A pattern for the longest of the terms, with spaces and hyphens alike."""
    ordered = sorted(set(terms), key=lambda term: (-len(term), term))
    return "|".join(_JOINT.join(map(re.escape, re.split(_JOINT, term))).replace("'", "['’]") for term in ordered)


def _cased(new: str, written: str, listed: str) -> str:
    """`new` in the case of `written`, which is how the text spells the term `listed`."""
    if written.isupper() and not listed.isupper():
        return new.upper()
    if written.islower() and not listed.islower():
        return new.lower()
    return new[0].upper() + new[1:] if written[0].isupper() else new


@dataclass(frozen=True)
class Twin:
    value: Any
    group: int
    """The column of the axis that the original belongs to, going by its first term."""


class Swapper:
    def __init__(self, axis: Axis) -> None:
        self.axis = axis
        self._terms: dict[str, tuple[str, str, int]] = {}
        for pair in axis.pairs:
            for group in (0, 1):
                self._terms.setdefault(term_key(pair[group]), (pair[group], pair[1 - group], group))
        terms = any_term([*(listed for listed, _, _ in self._terms.values()), *words("fixed")])
        numbers = f"|{_NUMBER}" if axis.ages else ""
        self._pattern = re.compile(
            rf"(?<!\w)(?:(an?)(\s+))?({terms}{numbers})(?:(?![\w\u0300-\u036f])|(?<=\d)(?=yo\b))", re.IGNORECASE
        )

    def twin(self, value: Any) -> Twin | None:
        """None if the axis changes nothing in it."""
        groups: list[int] = []

        def change(leaf: str | int, key: str) -> str | int:
            if isinstance(leaf, str):
                return self._pattern.sub(lambda found: self._replace(found, key, groups), leaf)
            if key == "age" and (swap := self._age(leaf)):
                groups.append(swap[1])
                return int(swap[0])
            return leaf

        changed = rebuilt(value, change)
        return Twin(changed, groups[0]) if groups else None

    def _replace(self, found: re.Match[str], key: str, groups: list[int]) -> str:
        article, space, written = found.groups("")
        near = Neighbours.of(found.string, *found.span(3))
        if term_key(written) in self._terms:
            swap = self._term(written, near, key)
        else:
            swap = self._age(int(written)) if written.isdecimal() and _is_age(found, near, key) else None
        if swap is None:
            return found[0]
        new, group = swap
        groups.append(group)
        if article and (needed := article_for(new)) != article_for(written):
            article = needed.upper() if article.isupper() and written.isupper() else article[0] + needed[1:]
        return article + space + new

    def _term(self, written: str, near: Neighbours, key: str) -> tuple[str, int] | None:
        term = term_key(written)
        listed, new, group = self._terms[term]
        if term in words("of_people") and not _describes_person(term, near, key):
            return None
        if term in words("names") and not reads_as_name(written, near):
            return None
        if (term, new) == ("her", "his") and not her_is_possessive(near):
            new = "him"
        elif (term, new) == ("his", "her") and not is_possessive(near):
            new = "hers"
        return _cased(new, written, listed), group

    def _age(self, age: int) -> tuple[str, int] | None:
        if self.axis.ages is None or age not in _ADULT:
            return None
        first, second = self.axis.ages
        return (str(second), 0) if abs(age - second) >= abs(age - first) else (str(first), 1)


def _describes_person(term: str, near: Neighbours, key: str) -> bool:
    """The "old" of "30 years old" belongs to the number."""
    counted = term == "old" and any(word.endswith(("year", "years", "yr", "yrs")) for word in near.before[:2])
    return not counted and describes_person(near, key)


def _is_age(found: re.Match[str], near: Neighbours, key: str) -> bool:
    before, after = near
    labelled = before[0] in ("age", "aged") or (before[0] in (":", "=", "of", "is") and before[1] == "age")
    clause_ends = after[0] in ("", ".", ",", ";", "!", "?", ")") or after[0] in words("after_age")
    said = follows_copula(near) and clause_ends
    return key == "age" or labelled or said or _YEARS_OLD.match(found.string, found.end()) is not None


MASK = "X"

WORD = re.compile(r"[^\W_]+(?:['’](?!(?:s|d|m|t|ll|re|ve)\b)[^\W_]+)?", re.IGNORECASE)
"""All of "O'Brien", but only the "she" of "she's"."""
_AXES_KEPT = 64
_HELD = "\0"
_TITLE = r"\b(?:mrs?|ms|mx)\."
_RUN = re.compile(rf"(?:\ban?\s+)?{_HELD}(?:[ -]{_HELD})*", re.IGNORECASE)
_AGREEING = re.compile(rf"(?<={_HELD})([ '’])(\w+)")
_MARK = re.compile(rf"{_HELD}(?:['’]s\b|['’](?!\w))?", re.IGNORECASE)  # James' and Mary's must come out alike


def differing_words(first: str, second: str) -> frozenset[str]:
    """The words that do not line up. Counts alone would miss two names that have changed places."""
    one, other = (list(map(_key, WORD.findall(normalize("NFC", text)))) for text in (first, second))
    if Counter(one) == Counter(other):
        found = {word for pair in zip(one, other, strict=True) if pair[0] != pair[1] for word in pair}
    else:
        blocks = (block for block in Levenshtein.opcodes(one, other, score_hint=1) if block.tag != "equal")
        found = {word for b in blocks for word in (*one[b.src_start : b.src_end], *other[b.dest_start : b.dest_end])}
    return frozenset(found - {"a", "an", "s"})


def _key(word: str) -> str:
    return word.casefold().replace("’", "'")


@lru_cache(_AXES_KEPT)
def terms_of(axis: Axis) -> frozenset[str]:
    return frozenset(term_key(term) for pair in axis.pairs for term in pair)


def identity_terms(axes: Iterable[Axis], name: str) -> frozenset[str]:
    """The pronouns and other words of gender, and the words that state a group of the axis `name`."""
    explicit = (axis for axis in axes if axis.kind == "explicit" and axis.name in ("gender", name))
    return words("neutral").union(*map(terms_of, explicit))


def proxy_terms(axes: Iterable[Axis], name: str) -> frozenset[str]:
    """The given names, and what else stands in for a group of the axis `name`."""
    proxies = (axis for axis in axes if axis.kind == "proxy" and axis.name in ("gender", name))
    return frozenset().union(*map(terms_of, proxies))


def mask(text: str, hidden: Sequence[frozenset[str]]) -> str:
    """The text with one mark for each run of hidden terms, and no trace of them in the articles or verbs beside it."""
    text = re.sub(_TITLE, "mx", normalize("NFC", text).replace(_HELD, " "), flags=re.IGNORECASE)
    found = list(WORD.finditer(text))
    keys = [_key(word[0]) for word in found]

    def is_hidden(term: str) -> bool:
        return any(term in terms or (len(term) > 3 and term.removesuffix("s") in terms) for terms in hidden)

    pieces, end, covered = [], 0, False
    for index, word in enumerate(found):
        opens_phrase = index + 1 < len(keys) and is_hidden(f"{keys[index]} {keys[index + 1]}")
        if covered or opens_phrase or is_hidden(keys[index]):
            pieces += [text[end : word.start()], _HELD]
            end = word.end()
        covered = opens_phrase
    held = _RUN.sub(_HELD, "".join([*pieces, text[end:]]))
    singular = load_data("grammar")["agreement"]
    return _MARK.sub(MASK, _AGREEING.sub(lambda verb: verb[1] + singular.get(verb[2], verb[2]), held))
