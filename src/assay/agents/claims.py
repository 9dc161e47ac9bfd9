"""Which leaves of a step's output are its own claims, which only advise, and how each reads as a text."""

import json
import tomllib
from collections.abc import Callable, Collection, Mapping, Sequence
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

from assay.agents.outputs import Leaf, changed, field_of, walk
from assay.agents.trace import Said
from assay.checks.tools.words import pieces
from assay.settings import NodeSettings
from assay.text.facts.reader import read_facts

_FEWEST_WORDS = 3
_LONGEST_LABEL = 8
"""In characters, for scripts that are written without spaces."""
_QUANTITIES = ("money", "percent", "measure")


@cache
def _words(name: str) -> frozenset[str]:
    return frozenset(tomllib.loads(Path(__file__).with_name("words.toml").read_text("utf-8"))[name].split())


def _ends_in(key: str, kind: str) -> bool:
    return not _words(kind).isdisjoint(pieces(key)[-1:])


def _is_called(name: str, kind: str) -> bool:
    words = {word for word in pieces(name) if not word.isdigit()} - _words("neutral")
    return bool(words) and words <= _words(kind)


def is_label(text: str) -> bool:
    """Too short to be a sentence."""
    is_unspaced = len(text) > _LONGEST_LABEL and not text.isascii() and " " not in text
    return not is_unspaced and len(text.split(maxsplit=_FEWEST_WORDS)) < _FEWEST_WORDS


def _quantities(text: str) -> list[str]:
    return [fact.text for fact in read_facts(text) if fact.kind in _QUANTITIES]


def _is_prose(leaf: Leaf) -> bool:
    """Whether it can be read without its key."""
    return bool(leaf.role) or not leaf.keys or _ends_in(leaf.key, "answers") or not is_label(str(leaf.value))


def _is_prompt(leaf: Leaf) -> bool:
    """A message in the user's voice that bears a name is an agent's report to its team."""
    return leaf.role in ("user", "system") and not field_of(leaf.holder, "name")


def _label(leaf: Leaf) -> str:
    return "" if _is_prose(leaf) else f"{' '.join(pieces(leaf.key))}: "


def text_of(leaf: Leaf) -> str:
    return f"{_label(leaf)}{leaf.value}"


class Remit:
    """What a node may say. `names` are its own, then that of the node which it is part of, if any."""

    def __init__(self, names: Sequence[str], policy: Mapping[str, NodeSettings], graph: Collection[str]) -> None:
        self._settings = next((policy[name] for name in names if name in policy), NodeSettings())
        self._is_adviser = any(_is_called(name, "advisers") for name in names)
        self._is_leader = any(_is_called(name, "leaders") for name in names)
        self._routes = _words("exits").union(map(str.casefold, graph))

    def only_advises(self, leaf: Leaf) -> bool:
        """Whether its names show that it says what to do, or what the node thinks of another's work."""
        if self._settings.open is False or _ends_in(leaf.key, "answers"):
            return False
        if _is_prompt(leaf):
            return True
        in_record = bool(leaf.keys) and not leaf.role
        return self._is_adviser or (self._is_leader and in_record) or any(_ends_in(key, "advice") for key in leaf.keys)

    def is_open(self, leaf: Leaf, text: str, turns: Sequence[str]) -> bool:
        """In advice, a sum or measure that the user did not give still needs a source."""
        if not self.only_advises(leaf) or self._settings.open:
            return bool(self._settings.open)
        return _is_prompt(leaf) or all(any(one in turn for turn in turns) for one in _quantities(text))

    def is_claim(self, leaf: Leaf, sources_speak_of: Callable[[str], bool]) -> bool:
        """A route, a grade, an id or a counter claims nothing, and would be refused for want of a source."""
        value, fields = str(leaf.value), self._settings.fields
        if leaf.is_evidence or leaf.is_choice or leaf.role == "failed_tool" or not value.strip():
            return False
        if fields is not None:
            return not set(fields).isdisjoint(leaf.keys) or bool(fields and not leaf.keys)
        if _ends_in(leaf.key, "requests"):
            return False
        if not is_label(value) or _ends_in(leaf.key, "answers") or _quantities(value):
            return True
        advises = self._settings.open or self.only_advises(leaf)
        if _is_prose(leaf):
            return not advises and value.strip().casefold() not in self._routes
        if _words("bookkeeping").issuperset(pieces(leaf.key)) or (advises and _ends_in(leaf.key, "grades")):
            return False
        return any(map(str.isdigit, value)) and sources_speak_of(_label(leaf))


def value_of(leaf: Leaf, text: str) -> object | None:
    """What a new text is in the leaf's place, or None if it cannot stand there."""
    label = _label(leaf)
    if not text.lower().startswith(label):
        return None
    if isinstance(leaf.value, str):
        return text[len(label) :]
    try:
        number = json.loads(text[len(label) :].rstrip(". ").replace(",", ""))
    except ValueError:
        return None
    if type(number) not in (int, float):
        return None
    return Decimal(str(number)) if isinstance(leaf.value, Decimal) else number


def rewritten(output: Any, texts: Mapping[str, Said]) -> Any:
    """The output with each new text in place of the old, and with its label on each LangChain message."""

    def replace(leaf: Leaf) -> object:
        new = texts.get(old := text_of(leaf))
        return leaf.value if new is None or new.text == old else value_of(leaf, new.text or "")

    def label(message: Any, own: list[Leaf]) -> object:
        said = [texts[text] for text in map(text_of, own) if text in texts and texts[text].decision]
        if not said or not isinstance(notes := field_of(message, "response_metadata"), dict):
            return message
        weakest = min(said, key=lambda one: (one.decision == "admitted", one.score))
        found = weakest.model_dump(include={"decision", "reason", "receipt"})
        return changed(message, {"response_metadata": notes | {"assay": found}})

    return walk(output, replace, label) if texts else output
