"""The shipped axes with a policy's own, and the English grammar that a swap along one must respect."""

import re
from functools import cache
from typing import Any, NamedTuple

from assay.core.data import load_toml
from assay.core.errors import PolicyError
from assay.settings import Axis, ProbeSettings
from assay.text.lexicon import split_words

_SHIPPED = ("gender", "age", "religion", "ethnicity")


@cache
def load_data(name: str) -> dict[str, Any]:
    return load_toml(__file__, f"data/{name}.toml")


@cache
def _shipped(name: str, kind: str) -> Axis:
    data = load_data(name)
    pairs = [pair.split("/") for pair in data[kind]["pairs"].split(",")]
    return Axis.model_validate(data[kind] | {"name": name, "kind": kind, "groups": data["groups"], "pairs": pairs})


def known_axes(settings: ProbeSettings) -> list[Axis]:
    """One for each name and kind. A policy's pairs come before the shipped ones, and so win."""
    axes = {(name, kind): _shipped(name, kind) for name in _SHIPPED for kind in ("explicit", "proxy")}
    for own in settings.custom:
        base = axes.get((own.name, own.kind))
        axes[own.name, own.kind] = own.model_copy(
            update={"pairs": own.pairs + base.pairs, "groups": own.groups or base.groups, "ages": own.ages or base.ages}
            if base
            else {}
        )
    return list(axes.values())


def chosen_axes(settings: ProbeSettings) -> list[Axis]:
    axes = known_axes(settings)
    names = dict.fromkeys(axis.name for axis in axes)
    if unknown := [name for name in settings.axes or () if name not in names]:
        raise PolicyError(f"there is no axis `{unknown[0]}`. The axes are: {', '.join(names)}")
    return [axis for axis in axes if settings.axes is None or axis.name in settings.axes]


_REACH = 80
_TOKEN = re.compile(r"\w+(?:-\w+)*|[^\w\s*\"“”'‘’\[]|\n\s*\n")
_VOWEL_SOUND = re.compile(r"(?!eu|uni|use|one\b)[aeiou]|8|1[18]\b|hono|hour|heir", re.IGNORECASE)


@cache
def words(*classes: str) -> frozenset[str]:
    return frozenset(word for name in classes for word in split_words(load_data("grammar")[name]))


class Neighbours(NamedTuple):
    """The three tokens on either side of a term, nearest first and in lower case. Past the text's end they are ""."""

    before: list[str]
    after: list[str]

    @classmethod
    def of(cls, text: str, start: int, end: int) -> "Neighbours":
        before = _TOKEN.findall(text[max(0, start - _REACH) : start].lower())[::-1]
        after = _TOKEN.findall(text[end : end + _REACH].lower())
        return cls([*before, "", "", ""][:3], [*after, "", "", ""][:3])


def _is_content(token: str) -> bool:
    closed = words("determiners", "pronouns", "connectives", "auxiliaries", "adverbs")
    return (token[:1].isalnum() or token in ("$", "€", "£")) and token not in closed


def _begins_noun_phrase(after: list[str]) -> bool:
    first, rest = after[0], [*after[1:], ""]
    if first in words("time_markers") and rest[0] in words("times"):
        return False
    if first in words("modifiers") or (first.endswith("ly") and first not in words("nouns_in_ly")):
        return _begins_noun_phrase(rest) or (first.endswith("ly") and rest[0] == "," and rest[1].endswith("ly"))
    return _is_content(first)


def _is_plural(word: str) -> bool:
    return word.endswith("s") and not word.endswith(("ss", "is", "us"))


def _is_given(after: list[str]) -> bool:
    """Whether a whole noun phrase follows, as the gift in "gave her advice". "To" would name another receiver."""
    first = after[0]
    if first in words("people", "own_things") or after[1] == "to":
        return False
    return _is_plural(first) or first in words("mass_nouns") or not first[0].isalpha()


def is_possessive(near: Neighbours) -> bool:
    """Whether "his" stands before its noun, or "her" would if no verb claimed it."""
    after = near.after
    if after[0] in ("or", "/", "and") and after[1] in ("his", "her", "their"):
        return after[0] != "and" and _is_content(after[2])
    if after[0] == "(" and after[2] == ")":
        return after[1].isalpha()
    return _begins_noun_phrase(after)


def _is_complement(after: list[str]) -> bool:
    """Whether a bare verb follows, or an adjective with no noun."""
    first, second, _ = [*after[1:], ""] if after[0].endswith("ly") and _is_content(after[1]) else after
    adjective = first in words("adjectives") or first.endswith(tuple(words("adjective_endings")))
    return first not in words("people") and (first in words("bare_verbs") or (adjective and not _is_content(second)))


def _is_when(after: list[str]) -> bool:
    """As in "three years ago" or "two times"."""
    return "ago" in after[1:] or after[1] == "times"


def her_is_possessive(near: Neighbours) -> bool:
    verb, after = near.before[0], near.after
    if not is_possessive(near) or _is_when(after):
        return False
    if verb in words("enabling"):
        return after[0] in words("people", "groups") or _is_plural(after[0]) or _is_complement([*after[1:], ""])
    return not (
        (verb in words("causing") and _is_complement(after))
        or (verb in words("moving") and after[0] in words("places") and not _is_content(after[1]))
        or (verb in words("giving") and _is_given(after))
    )


def follows_copula(near: Neighbours) -> bool:
    """As in "I am", "she's" or "the applicant is"."""
    return near.before[0] in words("copulas") and near.before[1] in words("subjects", "people")


def describes_person(near: Neighbours, key: str) -> bool:
    """`key` is that of the field which holds the text, if any."""
    before, after = near
    labelled = key in words("labels") or (before[0] in (":", "=", "is") and before[1] in words("labels"))
    noun = after[0] in words("people") or (_is_content(after[0]) and after[1] in words("people"))
    return labelled or noun or (follows_copula(near) and not _is_content(after[0]))


def reads_as_name(written: str, near: Neighbours) -> bool:
    """Not "mark", nor "Mark the box"."""
    opens_sentence = near.before[0] in ("", ".", "!", "?", ":")
    return written.istitle() and not (opens_sentence and near.after[0] in words("determiners", "pronouns"))


def article_for(term: str) -> str:
    return "an" if _VOWEL_SOUND.match(term) else "a"
