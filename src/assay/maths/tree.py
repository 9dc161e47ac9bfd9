"""The syntax tree. Two nodes are equal when they are written alike, wherever they stand in their texts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Literal, TypeAlias, TypeGuard

Level = Literal["list", "relation", "sets", "ratio", "sum", "product"]

CONSTANTS = frozenset({"pi", "e", "i", "inf", "reals"})


@dataclass(frozen=True, slots=True)
class _Placed:
    span: tuple[int, int] = field(default=(0, 0), compare=False, repr=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class Number(_Placed):
    value: Fraction
    places: int | None = field(default=None, compare=False)
    """How many decimal places were written, which tells how far it may have been rounded."""


@dataclass(frozen=True, slots=True)
class Symbol(_Placed):
    """A variable, or one of `CONSTANTS`."""

    name: str


@dataclass(frozen=True, slots=True)
class Apply(_Placed):
    """A function, or an operator with a fixed number of operands."""

    name: str
    args: tuple["Node", ...]


@dataclass(frozen=True, slots=True)
class Chain(_Placed):
    """Operands of one precedence, read from the left. The operator between factors set side by side is ""."""

    level: Level
    operands: tuple["Node", ...]
    operators: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Group(_Placed):
    """Items in brackets, such as "()" or "[)". Only its use tells a pair from an open interval."""

    brackets: str
    items: tuple["Node", ...]


@dataclass(frozen=True, slots=True)
class Matrix(_Placed):
    rows: tuple[tuple["Node", ...], ...]


Node: TypeAlias = Number | Symbol | Apply | Chain | Group | Matrix


def children(node: Node) -> tuple[Node, ...]:
    if isinstance(node, Apply):
        return node.args
    if isinstance(node, Chain):
        return node.operands
    if isinstance(node, Group):
        return node.items
    return tuple(cell for row in node.rows for cell in row) if isinstance(node, Matrix) else ()


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, in reading order."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        yield node
        waiting.extend(reversed(children(node)))


def symbols(node: Node) -> set[str]:
    """The names of the variables."""
    return {part.name for part in walk(node) if isinstance(part, Symbol)} - CONSTANTS


def bare(node: Node) -> Node:
    """The node without brackets that only group it."""
    while isinstance(node, Group) and len(node.items) == 1 and node.brackets in ("()", "[]"):
        node = node.items[0]
    return node


def minus(left: Node, right: Node) -> Node:
    return Chain("sum", (left, right), ("-",))


def times(left: Node, right: Node) -> Node:
    return Chain("product", (left, right), ("*",))


def is_chain(node: Node, level: Level) -> TypeGuard[Chain]:
    return isinstance(node, Chain) and node.level == level


def is_apply(node: Node, *names: str) -> TypeGuard[Apply]:
    return isinstance(node, Apply) and node.name in names


def rewrite(node: Node, change: Callable[[Node], Node]) -> Node:
    """A copy in which each node, from the leaves up, has been passed through `change`."""
    parts = tuple(rewrite(child, change) for child in children(node))
    if isinstance(node, Apply):
        node = replace(node, args=parts)
    elif isinstance(node, Chain):
        node = replace(node, operands=parts)
    elif isinstance(node, Group):
        node = replace(node, items=parts)
    elif isinstance(node, Matrix):
        cells = iter(parts)
        node = replace(node, rows=tuple(tuple(next(cells) for _ in row) for row in node.rows))
    return change(node)


def substitute(node: Node, values: Mapping[str, Node]) -> Node:
    return rewrite(node, lambda part: values.get(part.name, part) if isinstance(part, Symbol) else part)
