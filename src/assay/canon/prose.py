"""The forms of text. They cut sentences and markup by fixed rules, since a library's may change."""

import html
import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

from assay.canon.form import RejectedError, Written
from assay.canon.tables import json_text
from assay.core.limits import MAX_EXPRESSION_DEPTH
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
