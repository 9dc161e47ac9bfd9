"""The check's word lists, and the words of a name such as `amountCents`."""

import re
from collections.abc import Hashable
from functools import cache, lru_cache
from typing import Any

from assay.core.data import load_toml
from assay.text.facts import Date, Fact, Identifier, Time
from assay.text.words import stem

_PIECE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_NOT_ALNUM = re.compile(r"[\W_]+")
_MAX_NAME_CHARS = 200


def table(name: str) -> dict[str, Any]:
    found: dict[str, Any] = load_toml(__file__, "words.toml")[name]
    return found


@cache
def listed(group: str, name: str) -> frozenset[str]:
    """The stems of one list."""
    return frozenset(map(stem, table(group)[name].split()))


@cache
def pattern(name: str) -> re.Pattern[str]:
    return re.compile(table("patterns")[name], re.VERBOSE | re.IGNORECASE)


@lru_cache(maxsize=4096)
def _pieces(name: str) -> tuple[str, ...]:
    return tuple(piece.lower() for piece in _PIECE.findall(name))


def pieces(name: str) -> list[str]:
    return list(_pieces(name[:_MAX_NAME_CHARS]))


@lru_cache(maxsize=4096)
def _stems(name: str) -> tuple[str, ...]:
    return tuple(map(stem, pieces(name)))


def says(name: str, kind: str) -> bool:
    """Whether any word of a name is of this kind."""
    return not listed("names", kind).isdisjoint(_stems(name))


def ends_as(name: str, kind: str) -> bool:
    """Whether the last word of a name, which says what the thing is, is of this kind."""
    return not listed("names", kind).isdisjoint(_stems(name)[-1:])


def normal(name: object) -> str:
    """An id without the case and punctuation that make no difference."""
    return _NOT_ALNUM.sub("", str(name)).casefold()


def marks(fact: Fact) -> set[Hashable]:
    """Rough values, of which two facts share one if they may be the same thing written in two ways."""
    if isinstance(fact, Identifier):
        return {normal(fact.text)}
    if isinstance(fact, Date):
        days: set[Hashable] = {("day", month, day) for _, month, day in fact.readings if month}
        return days or {("weekday", fact.weekday)}
    if isinstance(fact, Time):
        return {("time", seconds) for seconds in fact.readings}
    return {fact.base} if fact.kind == "money" else {fact.value, fact.base, normal(fact.text)}
