"""Reads text into a syntax tree. Nothing in the text is ever run."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from assay.core.limits import MAX_EXPRESSION_CHARS, MAX_EXPRESSION_DEPTH
from assay.maths.builder import Builder
from assay.maths.errors import TooLargeError, UnreadableError
from assay.maths.tokens import TOO_DEEP, Scanner, Token
from assay.maths.tree import Node, children

if TYPE_CHECKING:
    from lark import Lark

# A level of brackets holds a few levels of the tree: a sum of products of powers.
_MAX_TREE_DEPTH = 3 * MAX_EXPRESSION_DEPTH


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


def _tree(tokens: list[Token]) -> Node:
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

        def lex(self, tokens: list[Token]) -> Iterator[lark.Token]:  # type: ignore[override]
            for token in tokens:
                wrapper = lark.Token(token.type, "")
                wrapper.value = token  # lark would turn one passed to it into text
                yield wrapper

    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return lark.Lark(grammar, parser="lalr", lexer=Scanned, transformer=Builder())
