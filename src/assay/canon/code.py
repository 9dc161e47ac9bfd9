"""The form of Python source. It is parsed, and never run."""

import ast
import io
import threading
import tokenize
import warnings
from contextlib import suppress

from assay.canon.form import RejectedError, Written
from assay.maths.numerals import integer_text

_GRAMMAR = (3, 11)
_NOT_MEANING = frozenset({"ctx", "kind", "type_comment", "type_ignores"})
# The filters of warnings belong to the whole process.
_parsing = threading.Lock()


def _constant(value: object) -> str:
    return integer_text(value) if type(value) is int else ascii(value)


def _parts(node: ast.JoinedStr) -> list[ast.expr]:
    """Versions of Python cut an f-string's literal text in different places."""
    parts: list[ast.expr] = []
    for part in node.values:
        if isinstance(part, ast.Constant) and parts and isinstance(parts[-1], ast.Constant):
            parts[-1] = ast.Constant(f"{parts[-1].value!s}{part.value!s}")
        elif not isinstance(part, ast.Constant) or part.value:
            parts.append(part)
    return parts


def _write(node: object) -> str:
    """An empty field is left out, so one that a later Python adds changes nothing."""
    if isinstance(node, list):
        return f"[{','.join(map(_write, node))}]"
    if isinstance(node, ast.Constant):
        return f"Constant({_constant(node.value)})"
    if not isinstance(node, ast.AST):
        return _constant(node)
    fields = {"values": _parts(node)} if isinstance(node, ast.JoinedStr) else dict(ast.iter_fields(node))
    kept = (name for name in sorted(fields.keys() - _NOT_MEANING) if fields[name] is not None and fields[name] != [])
    return f"{type(node).__name__}({','.join(f'{name}={_write(fields[name])}' for name in kept)})"


def _has_comments(source: str) -> bool:
    with suppress(tokenize.TokenError, SyntaxError):
        return any(token.type == tokenize.COMMENT for token in tokenize.generate_tokens(io.StringIO(source).readline))
    return "#" in source


def python_tree(text: str) -> Written:
    try:
        with _parsing, warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text, feature_version=_GRAMMAR)
        return _write(tree), ["layout"] + ["comments"] * ("#" in text and _has_comments(text))
    except (SyntaxError, ValueError) as error:
        raise RejectedError(f"it is not Python 3.11: {error}".replace("<unknown>, ", "")) from None
    except (RecursionError, MemoryError):
        raise RejectedError("it is nested too deeply", "too_large") from None
