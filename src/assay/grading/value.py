"""A number, date or formula as it was written. It is parsed only if it comes to be compared."""

import re
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from assay.maths import MathsError, Node, parse
from assay.maths.tokens import is_vocabulary
from assay.maths.tree import Number
from assay.text.facts import Fact, Identifier, Quantity, Unit

_WORD = re.compile(r"(?<![\\A-Za-z])[A-Za-z]+")


@lru_cache(maxsize=256)
def try_parse(text: str, *, grouping: bool = True) -> Node | None:
    try:
        return parse(text, grouping=grouping)
    except MathsError:
        return None


@dataclass
class Value:
    text: str
    """The last side, where it ends a chain of equalities."""
    fact: Fact | None = None
    unit: Unit | None = None
    """The unit after a formula. A quantity has its own."""
    letter: str = ""
    """The m of 2m, which may be a unit or a variable."""
    in_formula: bool = False
    whole: str = ""
    subject: str = ""
    """The first side of the chain."""
    earlier: "Value | None" = None
    """The side before the last."""
    approximate: bool = False
    marked: bool = False
    fills_box: bool = False
    """Words beside it, such as "at least", are then outside the box and no part of the answer."""
    nouns: list[str] = field(default_factory=list)
    """The words that follow it."""

    def __post_init__(self) -> None:
        if isinstance(self.fact, Quantity):
            self.unit = self.fact.unit
        elif isinstance(self.fact, Identifier) and (self.in_formula or self.text.islower()) and try_parse(self.text):
            self.fact = None

    @property
    def quantity(self) -> Quantity | None:
        return self.fact if isinstance(self.fact, Quantity) else None

    @cached_property
    def formula(self) -> Node | None:
        return try_parse(self.text)

    @property
    def has_variables(self) -> bool:
        if self.fact is not None:
            return False
        words = _WORD.findall(self.text)
        return any(len(word) < 4 and word not in ("e", "i") and not is_vocabulary(word) for word in words)

    def number(self) -> Node:
        """The amount without its unit. Raises a `MathsError` if it cannot be read."""
        return Number(self.quantity.value) if self.quantity else self.formula or parse(self.text)
