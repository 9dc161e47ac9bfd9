"""Markdown and LaTeX: where the code and the markup are, and blanking that keeps every offset."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from assay.core.verdict import Span

_FENCE = re.compile(r"^[ \t]{0,8}(?P<sign>`{3,}|~{3,}) ?(?P<language>[\w+#.-]{0,20})(?P<rest>[^\n]*)", re.MULTILINE)
_CLOSING = re.compile(r"(?<![`~])(?P<sign>`{3,}+|~{3,}+)[ \t\r]{0,80}$", re.MULTILINE)
_PROSE_LANGUAGES = frozenset({"text", "txt", "plain", "plaintext", "markdown", "md"})
# Signs that programs, commands and data have, and sentences do not.
_CODE_SIGN = re.compile(
    r"""[{}]|[;\\]\s*$|\w\((?!s\))|[A-Za-z_\]] ?[-+*/:]?= ?[^\s=]|==|=>|::|\w_\w|</\w|\s--?[A-Za-z]|\s[~.]?/\w
      | ^\s*(?:\$\ |>>>|//|\#!|"[^"]*":)""".replace(" ?", r"\ ?"),
    re.VERBOSE,
)
_LABELLED_FIGURE = re.compile(r"^(\W*[A-Z][a-z]+(?: [A-Za-z]+)*) +=(?= [$€£]?\d)")  # "Total = 40" is no assignment
_SENTENCE_SIGN = re.compile(r"[.!?:。！？][\"”')*]*\s*$|^\W*[A-ZÀ-Þ][^A-Z].*\s|^\s*(?:[-*•|]|\d+[.)]) |[぀-鿿]")
_INLINE_CODE = re.compile(
    r"(?<!`)(?P<ticks>`{1,3})[^`\n]+(?P=ticks)"
    r"|\$\$[^$]+\$\$|\$(?=[^\s\d$])[^$\n]*[^\s$]\$|\\\((?:[^\\\n]|\\[^()\n])*\\\)"
)
# Each branch starts with its sign and then looks back, so that the search can skip to the signs.
_EMPHASIS = re.compile(
    r"\*\*|`|__(?<!\w__)|__(?!\w)|\*(?<![\w*]\*)(?=\w)|\*(?<=[^\s*]\*)(?![\w*])"
    r"|</?(?:b|i|p|br|li|[ou]l|h[1-6]|em|strong) ?/?>"
)
_GAP_BEFORE_STOP = re.compile(r" (?=[.,;:!?](?: |$))")


class Fence(NamedTuple):
    """A fenced block. One that is never closed runs to the end of the text."""

    span: Span
    body: Span
    """The lines between the two fence lines."""
    language: str
    is_prose: bool


def fences(text: str) -> Iterator[Fence]:
    """The fenced blocks. A `text` or `markdown` block is prose, and so is a plain one unless it looks like code."""
    done = 0
    while opening := _FENCE.search(text, done):
        sign, language, rest = opening["sign"], opening["language"].lower(), opening["rest"].strip()
        start = min(opening.end() + 1, len(text))
        if rest.startswith(("{", "[")) and language in ("", "json", "jsonc", "json5"):
            start = opening.end("language")
        elif rest and "=" not in rest:  # words after the signs are content, and no language
            language, start = "", opening.end("sign")
        closings = (one for one in _CLOSING.finditer(text, start) if one["sign"].startswith(sign))
        done = opening.end()
        if sign in rest and not (start < done and rest.endswith(sign)):  # inline code at the start of a line
            continue
        end, done = closing.span() if (closing := next(closings, None)) else (len(text), len(text))
        is_prose = language in _PROSE_LANGUAGES if language else _looks_like_prose(text[start:end])
        yield Fence((opening.start(), done), (start, end), language, is_prose)


def _looks_like_prose(body: str) -> bool:
    lines = [line for line in body.splitlines() if any(map(str.isalnum, line))]
    starts = ((_LABELLED_FIGURE.sub(r"\1:", line[:400]), len(line)) for line in lines)
    prose = sum(length for start, length in starts if _SENTENCE_SIGN.search(start) and not _CODE_SIGN.search(start))
    return 2 * prose >= sum(map(len, lines))


def blank(text: str, spans: Iterable[Span], fill: str = " ") -> str:
    """The text with `fill` over the spans, which may overlap and come in any order."""
    parts, done = [], 0
    for start, end in sorted(spans):
        if end > done:
            parts += [text[done:start], fill * (end - max(start, done))]
            done = end
    return "".join([*parts, text[done:]])


def blank_matches(pattern: re.Pattern[str], text: str, fill: str = " ") -> str:
    """The text with `fill` over each match."""
    return pattern.sub(lambda found: fill * len(found[0]), text)


def blank_emphasis(text: str) -> str:
    """The text with spaces for its bold, italic and backtick signs and its simple HTML tags."""
    return blank_matches(_EMPHASIS, text)


def blank_code(text: str) -> str:
    """The text with underscores for its code and its LaTeX. Prose in a fence stays, without the fence lines."""
    found = list(fences(text))
    edges = (((one.span[0], one.body[0]), (one.body[1], one.span[1])) for one in found if one.is_prose)
    text = blank(text, (edge for pair in edges for edge in pair), "\n")
    return blank_matches(_INLINE_CODE, blank(text, (one.span for one in found if not one.is_prose), "_"), "_")


def squeeze(text: str) -> str:
    """The text on one line, without the gaps that blanking left."""
    return _GAP_BEFORE_STOP.sub("", " ".join(text.split()))
