"""A call's arguments one value at a time, each with what its name, schema and shape say that it is."""

import re
from collections.abc import Hashable, Iterable, Iterator, Set
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Literal

from assay.checks.tools.acting import acts
from assay.checks.tools.calls import Call, SchemaView
from assay.checks.tools.rules import name_of, number_of
from assay.checks.tools.words import ends_as, marks, normal, pattern, pieces, says
from assay.core.jsontext import Json, Path, hashable, show
from assay.text.facts import Date, Fact, Identifier, Quantity, Time, Unit
from assay.text.facts.reader import read_facts
from assay.text.facts.units import read_unit
from assay.text.words import senses_of

ValueKind = Literal["free", "choice", "id", "target", "code", "amount", "number", "moment", "currency", "prose"]

_MAX_VALUE_CHARS = 400
_MAX_NAME_WORDS = 4
LAST_DIGITS = 4
_IN_UNIT = re.compile(r"\bin ([a-z]+)\b|\(([a-zA-Z]+)\)")
_BETWEEN_FACTS = re.compile(r"(?:[\sT,Z+.]|at)*")
_OFFSET = re.compile(r"(?<=:\d\d)(?:\.\d+)?(?:Z|[-+]\d\d:?\d\d)$")
_TOKEN = re.compile(r"(?=.*(?:\d|_[a-z]*[A-Z][a-z]))(?=.*[A-Za-z])[\w:-]{8,}", re.ASCII)
_NO_MINOR_UNIT = ("JPY", "KRW", "VND", "CLP")


@dataclass(frozen=True, eq=False)
class ArgumentGroup:
    """One object of a call's arguments, whose values say what each other are for."""

    values: dict[str, Json]
    parent: "ArgumentGroup | None" = None

    @cached_property
    def _ids(self) -> frozenset[str]:
        given = (value for key, value in self.values.items() if not (ends_as(key, "amount") or ends_as(key, "count")))
        items = (item for value in given for item in (value if isinstance(value, list) else [value]))
        return frozenset(normal(item) for item in items if type(item) in (str, int))

    def names(self, ids: Set[str]) -> bool:
        """Whether it, or an object around it, holds one of these normal forms."""
        return not self._ids.isdisjoint(ids) or (self.parent is not None and self.parent.names(ids))

    def has_id_ending(self, digits: str) -> bool:
        """Whether these are the last digits of one of its ids, by which people name a card or an account."""
        return len(digits) >= LAST_DIGITS and any(one != digits and one.endswith(digits) for one in self._ids)

    @cached_property
    def senses(self) -> frozenset[str]:
        """Those of its texts. The "card" of the id `card_88` describes nothing."""
        return senses_of(" ".join(text for key, text in self._texts if not ends_as(key, "id")))

    @cached_property
    def targets(self) -> frozenset[str]:
        """The senses of whom or what it is aimed at."""
        return senses_of(" ".join(text for key, text in self._texts if ends_as(key, "target") or key == "name"))

    @cached_property
    def unit(self) -> Unit | None:
        return next(filter(None, (read_unit(text) for key, text in self._texts if ends_as(key, "unit"))), None)

    @cached_property
    def currency(self) -> str | None:
        return _currency(text for key, text in self._texts if says(key, "currency") and not says(key, "destination"))

    @property
    def _texts(self) -> Iterator[tuple[str, str]]:
        return ((key, value[:_MAX_VALUE_CHARS]) for key, value in self.values.items() if isinstance(value, str))


def _currency(words: Iterable[str]) -> str | None:
    units = (read_unit(word.upper()) for word in words if len(word) == len("USD"))
    return next((unit.name for unit in units if unit and unit.currencies), None)


@dataclass(frozen=True, eq=False)
class Argument:
    call: Call
    path: Path
    value: Json
    shape: SchemaView
    group: ArgumentGroup
    required: bool

    @cached_property
    def key(self) -> str:
        """Its own name; or its parent's too, where that alone says nothing."""
        names = [part for part in self.path if isinstance(part, str)]
        return " ".join(names[-2:] if names[-1] in ("value", "name") else names[-1:])

    @property
    def label(self) -> str:
        return f"`{name_of(self.path)}` is {show(self.value)}"

    @cached_property
    def facts(self) -> list[Fact]:
        """The facts of a text that is nothing but facts."""
        if not isinstance(self.value, str) or len(self.value) > _MAX_VALUE_CHARS:
            return []
        text = _OFFSET.sub("", self.value)
        facts = read_facts(text, decimal=".")
        ends = [0, *(end for fact in facts for end in fact.span), len(text)]
        gaps = (text[start:end] for start, end in zip(ends[::2], ends[1::2], strict=True))
        return facts if all(_BETWEEN_FACTS.fullmatch(gap) for gap in gaps) else []

    @cached_property
    def quantity(self) -> Quantity | None:
        fact = self.facts[0] if len(self.facts) == 1 else None
        return fact if isinstance(fact, Quantity) and fact.high is None else None

    @cached_property
    def numeral(self) -> Fraction | None:
        """Its number, if it is written in plain digits with no unit."""
        return number_of(self.value)

    @cached_property
    def number(self) -> Fraction | None:
        return self.quantity.value if self.numeral is None and self.quantity else self.numeral

    @cached_property
    def marks(self) -> frozenset[Hashable]:
        """Rough forms of the value, one of which a fact shares if it may be the same thing."""
        found: set[Hashable] = {normal(self.value), *(mark for fact in self.facts for mark in marks(fact))} - {""}
        if self.number is not None and self.kind != "id":
            found.add(self.number / self.scale * (self.unit.factor if self.unit and self.kind != "amount" else 1))
        return frozenset(found | ({self.number} if self.number is not None and self.scale == 1 else set()))

    @cached_property
    def unit(self) -> Unit | None:
        """As written in the value, the name, an argument beside it or the schema's description."""
        if self.quantity and self.quantity.unit:
            return self.quantity.unit
        described = (found[1] or found[2] for found in _IN_UNIT.finditer(self.shape.description[:_MAX_VALUE_CHARS]))
        beside = None if ends_as(self.key, "amount") and not ends_as(self.key, "measure") else self.group.unit
        return unit_of_key(self.key) or beside or next(filter(None, map(read_unit, described)), None)

    @cached_property
    def currency(self) -> str | None:
        return self.group.currency or _currency(pieces(self.key))

    @cached_property
    def scale(self) -> int:
        """How many of it make one dollar, euro or pound."""
        minor = says(self.key, "minor") or pattern("in_minor_units").search(self.shape.description)
        return 100 if minor and self.currency not in _NO_MINOR_UNIT else 1

    @property
    def only_reads(self) -> bool:
        """Whether its tool is named as one that looks something up."""
        return not acts(self.call.name)

    @cached_property
    def names_a_thing(self) -> bool:
        """As `invoice` does, or the `visit` of `get_visit`."""
        is_object = isinstance(self.value, str) and pieces(self.key) == pieces(self.call.name)[1:]
        return (
            ends_as(self.key, "thing")
            or bool(is_object and self.facts)
            or bool(pattern("names_an_id").match(self.shape.description))
        )

    @cached_property
    def kind(self) -> ValueKind:
        value = self.value
        if value is None or isinstance(value, bool) or hashable(value) == hashable(self.shape.default):
            return "free"
        if value == "":
            return "id" if self.required and ends_as(self.key, "id") else "free"
        if isinstance(value, str) and says(self.key, "currency"):
            return "currency"
        if isinstance(value, str) and value in self.shape.choices:
            return "choice"
        is_moment = self.facts and all(isinstance(fact, Date | Time) for fact in self.facts)
        if is_moment and not value.isalpha() and not ends_as(self.key, "id"):  # April may be a person
            return "moment"
        if isinstance(value, str) and ends_as(self.key, "prose"):
            return "prose"
        return self._kind_of_text() if self.number is None else self._kind_of_number()

    def _kind_of_number(self) -> ValueKind:
        key, unit = self.key, self.unit
        if ends_as(key, "id") or (self.names_a_thing and not (ends_as(key, "count") and key.endswith("s"))):
            return "id"
        if unit or self.scale > 1:
            return "number" if unit and not unit.currencies else "amount"
        priced = says(key, "amount") or (self.currency and key == "value")
        if priced and not (ends_as(key, "count") or says(key, "share")):
            return "amount"
        return "free" if ends_as(key, "known") else "number"

    def _kind_of_text(self) -> ValueKind:
        key, value = self.key, self.value
        fact = self.facts[0] if len(self.facts) == 1 else None
        if isinstance(fact, Identifier) and fact.kind in ("email", "phone"):
            return "id"
        if value.isalpha() and len(pieces(value)) == 1 and ends_as(value, "placeholder"):
            return "free"
        if says(key, "coded") and value.isupper() and value.isalpha():
            return "code"
        if says(key, "coded") and value.istitle():
            return "target"
        if ends_as(key, "known") or (says(key, "known") and not says(key, "target") and not key.lower().endswith("id")):
            return "free"
        if (
            len(value) > _MAX_VALUE_CHARS
            or key.lower().endswith("size")
            or (key == "code" and re.search(r"[\s(=]", value))
        ):
            return "prose"
        if ends_as(key, "id") or isinstance(fact, Identifier) or _TOKEN.fullmatch(value):
            return "id"
        if self.names_a_thing:
            return "target" if " " in value or value.isalpha() else "id"
        words = value.partition(",")[0].split()
        is_proper = 0 < len(words) <= _MAX_NAME_WORDS and all(word.istitle() for word in words)
        is_name = (pieces(key)[-1:] == ["name"] and key != "name") or (is_proper and not self.shape.choices)
        return "target" if ends_as(key, "target") or is_name else "prose"


def unit_of_key(key: str) -> Unit | None:
    """The unit of `weight_kg` or `minutes`. A lone letter, or the "in" of `check_in`, is none."""
    word = "".join(pieces(key)[-1:])
    if says(key, "percent"):
        return read_unit("%")
    return (read_unit(word) or read_unit(word.upper())) if len(word) > 1 and word != "in" else None


def arguments_of(call: Call) -> list[Argument]:
    return list(_in_object(call, (), call.shape, ArgumentGroup(call.arguments)))


def _in_object(call: Call, path: Path, shape: SchemaView, group: ArgumentGroup) -> Iterator[Argument]:
    required = {key for keys in shape.all("required") if isinstance(keys, list) for key in map(str, keys)}
    for key, value in group.values.items():
        is_required = key in required or not any(shape.schemas)
        yield from _in_value(Argument(call, (*path, key), value, shape.child(key), group, is_required))


def _in_value(arg: Argument) -> Iterator[Argument]:
    if isinstance(arg.value, dict):
        yield from _in_object(arg.call, arg.path, arg.shape, ArgumentGroup(arg.value, arg.group))
    elif isinstance(arg.value, list):
        inner = arg.shape.child(0)
        for index, item in enumerate(arg.value):
            yield from _in_value(replace(arg, path=(*arg.path, index), value=item, shape=inner))
    else:
        yield arg
