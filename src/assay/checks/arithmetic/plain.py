"""A text without its Markdown and LaTeX layout, and the way back to places in the original."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from assay.core.verdict import Span

# A calculator's note, as in "8*5 = <<8*5=40>>40".
_NOTE = re.compile(r"<<([^<>\n]{1,400})>>")

_CODE = r"(?P<code>```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|~~[^~\n]{1,400}~~|https?://\S+)"
_TEXT = r"\\(?:text(?:bf|it|rm|normal)?|math(?:rm|bf|it)|mbox|operatorname|boxed|fbox)\s*\{"
_MARKUP = re.compile(
    rf"""(?=[\\$`~&{{}}\t\r*_<^]|htt)(?:{_CODE}
    | (?P<gone>{_NOTE.pattern} | \\(?:left|right|[bB]igg?[lr]?|displaystyle)(?![a-zA-Z]) | \\! | \\(?=[$%*])
        | (?<=\d)\\,(?=\d{{3}}(?!\d)) | (?<![\d)])\*\*+ | \*\*+(?![\d(]) | (?<=[=≈]\ )\*(?=[\d$]) | __ | `)
    | (?P<wrapper>{_TEXT}) | (?P<comma>\{{,\}}) | (?P<degree>\^\s?(?:\\circ|\{{\\circ\}}))
    | (?P<line>\\[\[\]] | \$\$ | \\\\ | \\(?:begin|end)\{{(?:align|equation|gather|eqnarray|split)[a-z]*\*?\}}
        | \\qquad | \\quad(?!\s*(?:[-+=]|\\times|\\cdot)))
    | (?P<space>\\[(),;:\ ] | \\quad | &(?=\s*(?:[=≈]|\\approx|\\equiv)) | (?<==)& | (?<==\ )& | [\t\r])
    | (?P<dollar>\$) | (?P<brace>(?<!\\)[{{}}]))""",
    re.VERBOSE | re.DOTALL,
)
# As Pandoc has it: maths hugs its dollar signs, and no digit follows the second.
_INLINE_MATHS = re.compile(r"\$(?:\\\$|[^$\n]){1,2000}?(?<![\s\\(])\$(?!\d)|\$ [^$\n]{1,2000} \$(?![\d.]\d|\d)")
_REPLACEMENTS = {"code": "\n§\n", "gone": "", "comma": ",", "degree": "°", "line": "\n", "space": " "}


def _edits(text: str) -> Iterator[tuple[Span, str]]:
    wrappers: list[bool] = []  # for each open brace, whether it only wraps its content
    closing = -1
    for match in _MARKUP.finditer(text):
        kind, start = match.lastgroup or "", match.start()
        if kind in _REPLACEMENTS:
            yield match.span(), _REPLACEMENTS[kind]
        elif kind == "dollar":
            if start > closing and text[start - 1 : start] != "\\" and not text[start - 1 : start].isdecimal():
                maths = _INLINE_MATHS.match(text, start)
                closing = maths.end() - 1 if maths else closing
                yield from [(match.span(), " ")] if maths else []
            elif start == closing:
                yield match.span(), " "
        elif match[0] != "}":
            wrappers.append(kind == "wrapper")
            yield from [(match.span(), " ")] if wrappers[-1] else []
        elif wrappers and wrappers.pop():
            yield match.span(), ""


class Plain:
    """`text` is what a reader would see of `original[start:end]`. Code and struck-out text become a lone "§"."""

    def __init__(self, original: str, span: Span | None = None) -> None:
        offset, end = span or (0, len(original))
        part = original[offset:end]
        pieces, length, read = [], 0, 0
        self._starts, self._origins = [0], [offset]
        self.notes: list[tuple[Span, int]] = []
        """Each calculator's note: its span in the original, and the place in `text` that it was cut from."""
        for (start, stop), new in _edits(part):
            pieces += [part[read:start], new]
            length += start - read + len(new)
            read = stop
            self._starts.append(length)
            self._origins.append(offset + stop)
            if not new and (note := _NOTE.match(original, offset + start)):
                self.notes.append((note.span(1), length))
        self.text = "".join([*pieces, part[read:]])

    def origin(self, position: int) -> int:
        index = bisect_right(self._starts, position) - 1
        return self._origins[index] + position - self._starts[index]

    def span(self, start: int, end: int) -> Span:
        """The same characters in the original."""
        return self.origin(start), self.origin(end - 1) + 1
