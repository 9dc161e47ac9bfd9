"""Reads text into a syntax tree, and settles what factors side by side mean. Nothing in the text is ever run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from assay.core.limits import MAX_EXPRESSION_CHARS, MAX_EXPRESSION_DEPTH
from assay.maths.errors import TooLargeError, UnreadableError
from assay.maths.tokens import TOO_DEEP, Scanner, Terminal, is_vocabulary
from assay.maths.tree import Apply, Chain, Group, Level, Matrix, Node, Number, Symbol, children

if TYPE_CHECKING:
    from lark import Lark

# A level of brackets holds a few levels of the tree: a sum of products of powers.
_MAX_TREE_DEPTH = 3 * MAX_EXPRESSION_DEPTH
_Parts = Sequence[Any]
"""What a rule matched: nodes, None for an optional part left out, and lark's tokens, whose values are ours."""

_SIGNS = {"-": "neg", "+": "pos", "±": "plus_minus", "∓": "minus_plus"}
_COUNTS = {"C": "binomial", "P": "permutations"}
_INVERTIBLE = frozenset({"sin", "cos", "tan"})


def parse(text: str, *, decimal_comma: bool = False, grouping: bool = True) -> Node:
    """The tree of plain, LaTeX or Unicode maths. Raises a `MathsError`.

    With `decimal_comma`, 1.234,5 is one number. Without `grouping`, 1,234 is a list of two.
    """
    if len(text) > MAX_EXPRESSION_CHARS:
        raise TooLargeError(f"it has more than {MAX_EXPRESSION_CHARS:,} characters")
    tokens = Scanner(text, decimal_comma=decimal_comma, grouping=grouping).tokens()
    if len(tokens) == 1 and tokens[0].node:
        return tokens[0].node
    node = _tree(tokens)
    level = [node]
    for _ in range(_MAX_TREE_DEPTH):
        level = [child for parent in level for child in children(parent)]
        if not level:
            return node
    raise TooLargeError(TOO_DEEP)


def _tree(tokens: list[Terminal]) -> Node:
    from lark import UnexpectedInput

    try:
        node: Any = _parser().parse(tokens)
    except UnexpectedInput:
        raise UnreadableError("it is not a whole expression") from None
    return node  # type: ignore[no-any-return]


@cache
def _parser() -> "Lark":
    import lark.lexer

    class Scanned(lark.lexer.Lexer):
        def __init__(self, _: object) -> None:
            pass

        def lex(self, tokens: list[Terminal]) -> Iterator[lark.Token]:  # type: ignore[override]
            for token in tokens:
                wrapper = lark.Token(token.type, "")
                wrapper.value = token  # lark would turn one passed to it into text
                yield wrapper

    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return lark.Lark(grammar, parser="lalr", lexer=Scanned, transformer=Builder())


@dataclass(frozen=True)
class _Head:
    """A function's name that still waits for its argument."""

    name: str
    base: Node | None
    power: Node | None
    span: tuple[int, int]

    def applied(self, args: tuple[Node, ...], end: int) -> Node:
        span = (self.span[0], end)
        if self.base and self.name != "log":
            raise UnreadableError(f"{self.name} takes no subscript")
        if self.name in _INVERTIBLE and self.power == Apply("neg", (Number(Fraction(1)),)):
            return Apply("arc" + self.name, args, span=span)
        node = Apply(self.name, (*args, self.base) if self.base else args, span=span)
        return Apply("pow", (node, self.power), span=span) if self.power else node


def _span(parts: _Parts) -> tuple[int, int]:
    first, last = (part.value if hasattr(part, "type") else part for part in (parts[0], parts[-1]))
    return first.span[0], last.span[1]


def _meaning(token: Any) -> str:
    return str(token.value.value)


def _chain(level: Level) -> Callable[[Any, _Parts], Node]:
    return lambda _, parts: Chain(level, tuple(parts[::2]), tuple(map(_meaning, parts[1::2])), span=_span(parts))


def _items(node: Node | None) -> tuple[Node, ...]:
    if isinstance(node, Chain) and node.level == "list" and "or" not in node.operators:
        return node.operands
    return (node,) if node else ()


def _whole(node: Node) -> bool:
    return isinstance(node, Number) and node.places is None


def _side_by_side(factors: Sequence[Node]) -> Node:
    joined = [factors[0]]
    for factor in factors[1:]:
        if merged := _merge(joined[-1], factor):
            joined[-1] = merged
        else:
            joined.append(factor)
    return Chain("product", tuple(joined), ("",) * (len(joined) - 1), span=_span(joined)) if joined[1:] else joined[0]


def _merge(left: Node, right: Node) -> Node | None:
    """The one thing that two neighbours make, where they are not a product."""
    span = _span((left, right))
    if isinstance(right, Number) and isinstance(left, Number | Symbol):
        raise UnreadableError("an operator is missing before a number")
    if _whole(left) and isinstance(right, Apply) and right.name == "frac" and all(map(_whole, right.args)):
        top, bottom = (arg.value for arg in right.args if isinstance(arg, Number))
        return Apply("mixed", (left, right), span=span) if top < bottom else None
    if isinstance(left, Symbol) and isinstance(right, Group) and right.brackets == "()":
        if left.name in _COUNTS and len(right.items) == 2:
            return Apply(_COUNTS[left.name], right.items, span=span)
        if left.name.rstrip("'") in ("f", "g"):
            return Apply("call", (left, *right.items), span=span)
    return None


def _is_adjacent(node: Node) -> bool:
    return isinstance(node, Chain) and node.level == "product" and not any(node.operators)


def _unsigned(node: Node) -> Node:
    return node.args[0] if isinstance(node, Apply) and node.name == "neg" else node


class Builder:
    """One method for each rule."""

    list = _chain("list")
    relation = _chain("relation")
    sets = _chain("sets")
    ratio = _chain("ratio")
    sum = _chain("sum")

    def product(self, parts: _Parts) -> Node:
        """1/2x is half of x and -b/2a is over 2a, as people mean them. 6/2(1+2) has no agreed value."""
        operands, operators = [parts[0]], []
        for token, operand in zip(parts[1::2], parts[2::2], strict=True):
            operators.append(_meaning(token))
            numbers_meet = _is_adjacent(operand) and _whole(operand.operands[0]) and _whole(_unsigned(operands[-1]))
            if operators[-1] == "/" and numbers_meet:
                if (
                    isinstance(operand.operands[1], Group)
                    and operand.operands[0].span[1] == operand.operands[1].span[0]
                ):
                    raise UnreadableError("it is not clear how far the division reaches")
                operands.extend(operand.operands)
                operators.extend(operand.operators)
            else:
                operands.append(operand)
        return Chain("product", tuple(operands), tuple(operators), span=_span(parts))

    def adjacent(self, parts: _Parts) -> Node:
        """A function without brackets takes the factors up to the next function: sin 2x cos x."""
        done: tuple[Node, ...] = ()
        loose: tuple[Node, ...] = ()
        for part in reversed(parts):
            if not isinstance(part, _Head):
                loose = (part, *loose)
                continue
            if not loose and not done:
                raise UnreadableError(f"{part.name} has no argument")
            taken = next((i for i, factor in enumerate(loose) if i and _is_function(factor)), len(loose))
            argument, rest = (_side_by_side(loose[:taken]), loose[taken:] + done) if loose else (done[0], done[1:])
            done, loose = (part.applied((argument,), argument.span[1]), *rest), ()
        return _side_by_side(loose + done)

    def sign(self, parts: _Parts) -> Node:
        return Apply(_SIGNS[_meaning(parts[0])], (parts[1],), span=_span(parts))

    def power(self, parts: _Parts) -> Node:
        return Apply("pow", (parts[0], parts[2]), span=_span(parts))

    def postfix(self, parts: _Parts) -> Node:
        return Apply(_meaning(parts[1]), (parts[0],), span=_span(parts))

    def modulo(self, parts: _Parts) -> Node:
        return Apply("modulo", (parts[0], parts[-2]), span=_span(parts))

    def leaf(self, parts: _Parts) -> Node:
        token = parts[0].value
        if token.value == "∅":
            return Group("{}", (), span=token.span)
        return replace(token.node, span=token.span) if token.node else Symbol(token.value, span=token.span)

    def head(self, parts: _Parts) -> _Head:
        return _Head(_meaning(parts[0]), parts[2], parts[4], parts[0].value.span)

    def call(self, parts: _Parts) -> Node:
        head: _Head = parts[0]
        return head.applied(parts[1].items, parts[1].span[1])

    def fence(self, parts: _Parts) -> Node:
        if _meaning(parts[0]) != _meaning(parts[2]):
            raise UnreadableError("its brackets do not match")
        return Apply(_meaning(parts[0]), (parts[1],), span=_span(parts))

    def pair(self, parts: _Parts) -> Node:
        return Apply(_meaning(parts[0]), (parts[1], parts[2]), span=_span(parts))

    def infix(self, parts: _Parts) -> Node:
        return Apply(_meaning(parts[2]), (parts[1], parts[3]), span=_span(parts))

    def root(self, parts: _Parts) -> Node:
        index = parts[2] or Number(Fraction(_meaning(parts[0])), span=parts[0].value.span)
        return Apply("root", (parts[-1], index), span=_span(parts))

    def braced(self, parts: _Parts) -> Node:
        """Braces only group, as in LaTeX, unless they hold a list, as a set in plain text does."""
        items = _items(parts[1])
        if len(items) > 1:
            return Group("{}", items, span=_span(parts))
        if isinstance(items[0], Chain):
            return Group("()", items, span=_span(parts))
        return replace(items[0], span=_span(parts))

    def brackets(self, parts: _Parts) -> Node:
        return Group(_meaning(parts[0]) + _meaning(parts[2]), _items(parts[1]), span=_span(parts))

    def set(self, parts: _Parts) -> Node:
        return Group("{}", _items(parts[1]), span=_span(parts))

    def set_builder(self, parts: _Parts) -> Node:
        return Apply("such_that", (parts[1], parts[3]), span=_span(parts))

    def row(self, parts: _Parts) -> tuple[Node, ...]:
        return tuple(parts[::2])

    def matrix(self, parts: _Parts) -> Node:
        return Matrix(tuple(parts[1:-1:2]), span=_span(parts))


def _is_function(node: Node) -> bool:
    if isinstance(node, Apply) and node.name == "pow":
        node = node.args[0]
    return isinstance(node, Apply) and is_vocabulary(node.name)
