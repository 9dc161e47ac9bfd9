"""The forms of text and of Python source.

Sentences and markup are cut by fixed rules, since a library's may change. Source is parsed, and never run.
"""

import ast
import html
import io
import re
import threading
import tokenize
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from assay.canon.registry import RejectedError, Written
from assay.canon.tables import json_text
from assay.core.limits import MAX_EXPRESSION_DEPTH
from assay.maths.tokens import integer_text
from assay.text.citations import find_marks
from assay.text.markup import blank

_BULLET = re.compile(r"^[ \t]*(?:[-*+•]|\d{1,3}[.)])[ \t]+", re.MULTILINE)
_ABBREVIATIONS = ("Dr", "Mr", "Mrs", "Ms", "Prof", "St", "No", "Fig", "vs", r"e\.g", r"i\.e", r"[A-Z]\.[A-Z]")
_NOT_SHORTENED = "".join(rf"(?<!\b{short}\.)" for short in _ABBREVIATIONS)
_NEXT_CLAIM = re.compile(rf"\n|[.!?]{_NOT_SHORTENED}[\"”)]?\s++(?![a-z])")
_SPACE_BEFORE_STOP = re.compile(r" (?=[,;:.!?](?!\w))")

_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|<ref\b[^<>]*/>|<ref\b[^<>]*>.*?(?:</ref>|\Z)", re.DOTALL | re.IGNORECASE)
_NOWIKI = re.compile(r"<nowiki>(.*?)(?:</nowiki>|\Z)", re.DOTALL | re.IGNORECASE)
_NESTING = re.compile(r"(\{\{|\}\}|\[\[|\]\])")
_CLOSER = {"{{": "}}", "[[": "]]"}
_NOT_SHOWN = ("file:", "image:", "category:")
_TAGS = "b|i|u|s|em|strong|small|big|span|code|tt|font|abbr|cite"
_WIKI_MARKS = [
    (re.compile(pattern, re.MULTILINE | re.IGNORECASE), kept)
    for pattern, kept in (
        (r"\[(?:https?:)?//[^\s\[\]]*+ ?([^\[\]\n]*)\]", r"\1"),
        (r"^={1,6}+([^\n]*[^=\n])={1,6}[ \t]*$", r"\1"),
        (r"^(?:\{\||\|\}|\|-|-{4})[^\n]*|^[*#:;|!]+|\|\||!!|__[A-Z]{3,20}__", " "),
        (rf"'{{5}}|'{{2,3}}|</?(?:{_TAGS})(?: [^<>]*)?>", ""),
        (r"</?(?:br|p|div|li|ul|ol|blockquote|center|references)(?: [^<>]*)?/?>", " "),
    )
]

_GRAMMAR = (3, 11)
_NOT_MEANING = frozenset({"ctx", "kind", "type_comment", "type_ignores"})
# The filters of warnings belong to the whole process.
_parsing = threading.Lock()


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def plain(text: str) -> Written:
    return _folded(text), ["white_space"] * (" ".join(text.split()) != text)


def _without_nesting(text: str) -> str:
    """Templates go, and a link leaves its label. What is never closed stays as text."""
    levels: list[list[str]] = [[""]]
    for piece in _NESTING.split(text):
        if piece in _CLOSER:
            levels.append([piece])
            if len(levels) > MAX_EXPRESSION_DEPTH:
                raise RejectedError(f"its markup is nested more than {MAX_EXPRESSION_DEPTH} deep", "too_large")
        elif piece == _CLOSER.get(levels[-1][0]):
            inside = "".join(levels.pop()[1:])
            if piece == "]]" and not inside.lstrip().lower().startswith(_NOT_SHOWN):
                target, _, label = inside.partition("|")
                levels[-1].append(label or target.removeprefix(":"))
        else:
            levels[-1].append(piece)
    return "".join(piece for level in levels for piece in level)


def wikitext(text: str) -> Written:
    shown = _NOWIKI.sub(lambda literal: "".join(f"&#{ord(c)};" if c.isascii() else c for c in literal[1]), text)
    shown = _without_nesting(_HIDDEN.sub("", shown))
    for pattern, kept in _WIKI_MARKS:
        shown = pattern.sub(kept, shown)
    try:
        written = _folded(html.unescape(shown))
    except ValueError:
        raise RejectedError("it holds a character reference of thousands of digits", "too_large") from None
    return written, [*plain(text)[1], *["markup"] * (written != _folded(text))]


def _claims(text: str) -> Iterator[tuple[str, set[int]]]:
    marks = find_marks(text)
    prose = _BULLET.sub(lambda bullet: " " * len(bullet[0]), blank(text, (mark.span for mark in marks)))
    # A sentence takes in the blank after it, so a mark behind its full stop is its own.
    cuts = [0, *(found.end() for found in _NEXT_CLAIM.finditer(prose)), len(prose)]
    waiting = marks[::-1]
    for start, end in pairwise(cuts):
        pointers: set[int] = set()
        while waiting and waiting[-1].span[0] < end:
            pointers.update(map(int, waiting.pop().labels))
        yield _SPACE_BEFORE_STOP.sub("", _folded(prose[start:end])).removesuffix("."), pointers


def claim_lattice(text: str) -> Written:
    claims: list[tuple[str, set[int]]] = []
    for claim, pointers in _claims(text):
        if any(map(str.isalnum, claim)):
            claims.append((claim, pointers))
        elif pointers and not claims:
            raise RejectedError("a pointer stands before any claim")
        elif pointers:
            claims[-1][1].update(pointers)
    if not claims:
        raise RejectedError("it holds no claim")
    lines = (json_text({"claim": claim, "pointers": sorted(pointers)}) for claim, pointers in claims)
    return "\n".join(lines), ["layout"] + ["pointer_places"] * any(pointers for _, pointers in claims)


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
