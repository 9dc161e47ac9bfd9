"""What a tool only hands back. A made-up value does not become a result by passing through a calculator or a search."""

import re
from collections.abc import Hashable, Sequence, Set
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from assay.checks.tools.arguments import Argument
from assay.checks.tools.conversation import ReadText, TextFragment
from assay.checks.tools.words import marks, normal
from assay.text.facts import Fact, Identifier, Quantity
from assay.text.facts.reader import read_facts

_CONSTANTS = frozenset([*range(13), 24, 52, 60, 100, 365, 1000])
"""A sum may use these though nobody gave them, to count things or to change a unit."""
_ARITHMETIC = re.compile(r"[\d)] ?[-+*/×÷^%]{1,2} ?[\d(]|\w\(-?\d")
_MAX_READ_CHARS = 2_000
_MAX_COMPUTED = 12


@dataclass(frozen=True)
class Exchange:
    """An earlier call's arguments, and one result of it."""

    args: Sequence[Argument]
    result: ReadText

    @cached_property
    def _facts(self) -> dict[Argument, list[Fact]]:
        return {arg: read_facts(str(arg.value)[:_MAX_READ_CHARS], decimal=".") for arg in self.args}

    @cached_property
    def _given(self) -> set[Hashable]:
        facts = (fact for own in self._facts.values() for fact in own)
        return set[Hashable]().union(*map(marks, facts), *(arg.marks for arg in self.args))

    @cached_property
    def _has_record(self) -> bool:
        """Whether the result has an id of its own, so that what it repeats belongs to a real thing."""
        return any(
            isinstance(one.fact, Identifier) and self._given.isdisjoint(one.marks) for one in self.result.mentions
        )

    def _is_input(self, fragment: TextFragment) -> bool:
        """Whether a passage is free text that the call gave, under the same name or inside other words."""
        return any(
            fragment.passage.form != "field" or normal(fragment.passage.key) == normal(arg.key)
            for arg in self.args
            if arg.kind == "prose" and normal(arg.value) and normal(arg.value) in fragment.plain
        )

    @cached_property
    def has_news(self) -> bool:
        """Whether the result holds anything but its input, denials and zeros."""
        passages = (one for one in self.result.fragments if one.passage.form not in ("null", "false"))
        return any(one.plain.strip("0") and one.plain not in self._given for one in passages)

    @cached_property
    def operands(self) -> list[Quantity]:
        """The figures that a short result was computed from: those of a formula, or sums that found no record."""
        if len(self.result.mentions) > _MAX_COMPUTED:
            return []
        are_terms = len(self.args) > len(self.result.mentions) and all(arg.kind == "number" for arg in self.args)
        return [
            fact
            for arg, facts in self._facts.items()
            if _is_formula(arg, facts) or are_terms or (arg.kind == "amount" and not self._has_record)
            for fact in facts
            if isinstance(fact, Quantity) and (arg.kind == "amount" or abs(fact.value) not in _CONSTANTS)
        ]

    def rests_on(self, known: Set[Hashable]) -> bool:
        """Whether each operand was given: as it stands, in cents, or as a share to add or take off."""

        def forms(value: Fraction) -> tuple[Fraction, ...]:
            return value, -value, value / 100, abs(value - 1)

        return all(not known.isdisjoint(forms(abs(fact.value))) for fact in self.operands)

    @cached_property
    def without_repeats(self) -> ReadText:
        """The result, with each passage that only repeats the call as an echo."""
        own: dict[TextFragment, list[bool]] = {}
        is_looked_up: set[TextFragment] = set()
        for mention in self.result.mentions:
            own.setdefault(mention.fragment, []).append(not self._given.isdisjoint(mention.marks))
            if self._has_record or (self.has_news and not isinstance(mention.fact, Quantity)):
                is_looked_up.add(mention.fragment)
        repeats = (one for one, repeated in own.items() if all(repeated))
        return as_echo(self.result, {one for one in repeats if one not in is_looked_up or self._is_input(one)})


def _is_formula(arg: Argument, facts: Sequence[Fact]) -> bool:
    has_sign = arg.kind == "prose" and _ARITHMETIC.search(arg.value[:_MAX_READ_CHARS]) is not None
    return has_sign and all(isinstance(fact, Quantity) for fact in facts)


def as_echo(text: ReadText, fragments: Set[TextFragment]) -> ReadText:
    echoes = {one: replace(one, origin="echo") for one in fragments}
    mentions = [replace(one, fragment=echoes[one.fragment]) if one.fragment in echoes else one for one in text.mentions]
    return text._replace(fragments=[echoes.get(one, one) for one in text.fragments], mentions=mentions)
