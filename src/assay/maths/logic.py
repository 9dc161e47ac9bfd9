"""Propositional formulas as truth tables."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from assay.core.limits import MAX_EXPRESSION_CHARS
from assay.maths.errors import TooLargeError, UnreadableError

if TYPE_CHECKING:
    from lark import Lark

MAX_VARIABLES = 12

Clause = tuple[tuple[str, bool], ...]
"""Variables in order, each with the value that makes the clause true."""

# Each works on all rows at once, and the bits above the last row are cut off afterwards.
_CONNECTIVES: dict[str, Callable[..., int]] = {
    "iff": lambda p, q: ~(p ^ q),
    "implies": lambda p, q: ~p | q,
    "either": lambda p, q: p | q,
    "xor": lambda p, q: p ^ q,
    "both": lambda p, q: p & q,
    "negation": lambda p: ~p,
    "true": lambda: -1,
    "false": lambda: 0,
}


@dataclass(frozen=True)
class TruthTable:
    names: tuple[str, ...]
    """Sorted."""
    rows: int
    """Bit r is the formula's value in row r, where `names[k]` has the value of bit k of r."""

    def value(self, **given: bool) -> bool:
        return bool(self.rows >> sum(given[name] << place for place, name in enumerate(self.names)) & 1)


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(Path(__file__).with_name("logic.lark").read_text(encoding="utf-8"), parser="lalr", lexer="basic")


@cache
def _column(place: int, variables: int) -> int:
    return sum(1 << row for row in range(1 << variables) if row >> place & 1)


def truth_table(text: str) -> TruthTable:
    """Raises a `MathsError` unless the whole text is one formula."""
    from lark import UnexpectedInput

    if len(text) > MAX_EXPRESSION_CHARS:
        raise TooLargeError(f"it has more than {MAX_EXPRESSION_CHARS:,} characters")
    try:
        tree = _parser().parse(text)
    except UnexpectedInput:
        raise UnreadableError("it is not a whole formula of logic") from None
    parts = list(tree.iter_subtrees())
    names = sorted({str(part.children[0]) for part in parts if part.data == "name"})
    if len(names) > MAX_VARIABLES:
        raise TooLargeError(f"it has more than {MAX_VARIABLES} variables")
    rows: dict[int, int] = {}
    for part in parts:
        if part.data == "name":
            rows[id(part)] = _column(names.index(str(part.children[0])), len(names))
        else:
            rows[id(part)] = _CONNECTIVES[part.data](*(rows[id(child)] for child in part.children))
    return TruthTable(tuple(names), rows[id(tree)] % (1 << (1 << len(names))))


def prime_implicates(table: TruthTable) -> list[Clause]:
    """Every clause that the formula implies and that has no literal to spare, sorted."""

    @cache
    def primes(rows: int, count: int) -> frozenset[Clause]:
        if not rows:
            return frozenset({()})
        if rows.bit_count() == 1 << count:
            return frozenset()
        # A prime implicate without the last variable is one of both halves together; any other is of one half.
        high, low = divmod(rows, 1 << (1 << (count - 1)))
        shared, name = primes(high | low, count - 1), table.names[count - 1]
        halves = ((low, True), (high, False))
        return shared | {(*rest, (name, sign)) for half, sign in halves for rest in primes(half, count - 1) - shared}

    return sorted(primes(table.rows, len(table.names)))
