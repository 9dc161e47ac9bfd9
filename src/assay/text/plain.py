"""A text without its Markdown or the layout of its LaTeX, and the way back to places in the original."""

import re
from dataclasses import dataclass, field

from assay.core.limits import MAX_EXPRESSION_CHARS
from assay.core.verdict import Span
from assay.text.markup import blank, blank_matches, fences

MATH, BOX, BOLD, HEADING = 1, 2, 4, 8

_ENVIRONMENT = r"\{(?:align|aligned|equation|gather|eqnarray|split)\*?\}"
_MARKUP = re.compile(
    rf"""(?:(?=[\0\\{{}}$&,<`^=*_\#\r\n\t\u200b-\u200d\u2060\ufeff→⇒⟹]|->|plus|\ [ \t])|^)(?:  # a quick test first
      (?P<box>\\(?:boxed|fbox|framebox)\s*\{{) | (?P<bold_text>\\(?:textbf|mathbf)\s*\{{)
    | (?P<text>\\(?:text(?:it|rm|normal)?|mathrm|mbox|operatorname|emph)\s*\{{)
    | (?P<matrix>\\(?:begin|end)\{{(?:[pbv]?matrix|array|cases)\}})
    | (?P<math_on>\\[(\[]|\\begin{_ENVIRONMENT}) | (?P<math_off>\\[)\]]|\\end{_ENVIRONMENT})
    | (?P<row>\\\\|&(?!\ \w\w\w)) | (?P<dollar>\$\$?) | (?P<open>\{{(?!,\}})) | (?P<close>\}})
    | (?P<unseen>(?<=\d)(?:\{{,\}}|,\\!\ ?|\\,)(?=\d{{3}}(?!\d)) | <<[^<>\n]{{1,200}}>> | [\u200b-\u200d\u2060\ufeff]
        | \\(?:left|right|[bB]igg?[lr]?|displaystyle)(?![a-zA-Z])\.? | \\! | ```[a-z]*|` | </?(?:p|em|i|u|code)>)
    | (?P<ordinal>(?<=\d)\^\{{?\\(?:text|mathrm)\{{(?:st|nd|rd|th)\}}\}}?)
    | (?P<symbol>\{{,\}}|\^\s?\\circ|\^\{{\\circ\}}|\\[a-zA-Z]+|\\.|[→⇒⟹]|=>|->|plus\ or\ minus\ )
    | (?P<bold>(?<![\w)])(?:\*\*|__)(?=\S)|(?<=\S)(?:\*\*|__)(?![\w(])|(?<=:)\*\*|</?(?:b|strong)>)
    | (?P<tag>(?i:</?(?:final_)?answer>))
    | (?P<final>(?<!\S)\#{{4}}(?=\ ?[-$\\]?\.?\d(?!\d?\.\ \w)|[^\n]{{1,40}}\s*\Z)|^A:(?=\ [-$]?\.?\d[^\n]*\s*\Z))
    | (?P<bullet>^[ \t]*(?:[-*•+]|\d\d?[.)](?!\ (?:Jan|Feb|Mär|Apr|Mai|Ju[nl]i|Aug|Sep|Okt|Nov|Dez)))[ \t]+(?=\S))
    | (?P<heading>^[ \t]*(?:\#{{1,6}}|>)[ \t]+(?=[^\d\s]|\d\d?\.\ ))
    | (?P<code>\0+) | (?P<gap>[ \t]{{2,}}|\t) | (?P<line>\r?\n))""",
    re.VERBOSE | re.MULTILINE,
)
# A dollar sign opens maths only if another closes it, and that one does not begin a price.
_INLINE_MATH = re.compile(
    r"(?:[^\s$](?:(?:\\\$|[^$\n]){0,4096}?[^\s$\\])??|\s(?![^$]{0,200}?\s[a-z]{3})[^$\n]{1,200})\$(?!\d)"
)
_PRICE = re.compile(r" ?-?(?:\.?\d|\\(?:boxed|d?frac)|\*\*\d)")
_SYMBOLS = {
    "plus or minus ": "±",
    **{r"\$": "$", r"\%": "%", r"\#": "#", r"\&": "&", "{,}": ".", r"\euro": "€", r"\pounds": "£", r"\Omega": "Ω"},
    **{r"\times": "×", r"\cdot": "·", r"\approx": "≈", r"\mu": "μ", r"\boxed": "answer: "},
    **dict.fromkeys((r"^\circ", r"^ \circ", r"^{\circ}", r"\degree", r"\textdegree"), "°"),
    **dict.fromkeys((r"\,", r"\;", r"\:", "\\ ", r"\quad", r"\qquad"), " "),
    **dict.fromkeys(
        (r"\Rightarrow", r"\implies", r"\therefore", r"\Longrightarrow", "→", "⇒", "⟹", "=>", "->"), " so "
    ),
}
_LATEX = re.compile(r"\\[a-zA-Z{]|\^\{")
_DELIMITER = re.compile(r"(?<!\\)\$|\\[(\[]|\\boxed|\n")
_COMMAND = re.compile(r"\\(?:text\w*|mbox|mathrm|begin|end)\s*\{[^{}]*\}|\\[a-zA-Z]+")
_PROSE = re.compile(r"[^\W\d_]{4}|[^\W\d_]{2} ")
_UNREAD = re.compile(r"~~[^~\n]{1,400}~~|https?://\S+")
_ALIGNED = re.compile(r"&\s*(?:[=≈]|\\approx|\\equiv)")
_RUNS_ON = re.compile(r"\s*(?:[-+=]|\\times|\\cdot)")
_ITALIC_RESULT = re.compile(r"(?<=[=≈] )\*(?=[\d$])")
_SHORT_ITEM = re.compile(r"[^\n]{1,40}(?<![.:])(?:\n|\Z)")


@dataclass
class PlainText:
    """Plain text that knows how each of its characters was styled, and where it came from."""

    text: str = ""
    styles: bytearray = field(default_factory=bytearray)
    starts: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    notes: list[tuple[Span, int]] = field(default_factory=list)
    """Each calculator's note, as in "<<8*5=40>>": its span in the original, and the place that it was cut from."""

    def source_span(self, start: int, end: int) -> Span:
        return self.starts[start], self.ends[end - 1]

    def has(self, style: int, at: int) -> bool:
        return bool(self.styles[at] & style)


def flatten(text: str, start: int = 0) -> PlainText:
    """As running text, in which to look for an answer: a formula or a short list is one line."""
    return _Flattener(text, MATH if _is_bare_formula(text) else 0).run(start)


def flatten_lines(text: str, span: Span | None = None) -> PlainText:
    """As lines of working: each displayed formula or row is a line, and signs stay as they were written.

    Code, addresses and struck-out text become a "§" on a line of its own.
    """
    start, end = span or (0, len(text))
    part = text[start:end]
    unread = [
        *(fence.span for fence in fences(part) if not fence.is_prose),
        *(one.span() for one in _UNREAD.finditer(part)),
    ]
    flat = _LineFlattener(blank_matches(_ITALIC_RESULT, blank(part, unread, "\0")), 0).run(0)
    if start:
        flat.starts, flat.ends = ([start + place for place in places] for places in (flat.starts, flat.ends))
    return flat


def _is_bare_formula(text: str) -> bool:
    """LaTeX without delimiters or words, as references often are."""
    if len(text) > MAX_EXPRESSION_CHARS or not _LATEX.search(text) or _DELIMITER.search(text):
        return False
    return not _PROSE.search(_COMMAND.sub(" ", text))


class _Flattener:
    def __init__(self, text: str, style: int) -> None:
        self._source = text
        self._flat = PlainText()
        self._pieces: list[str] = []
        self._style = style
        self._braces: list[tuple[str, int]] = []
        self._in_dollars = False
        self._in_matrix = False
        self._in_list = False

    def run(self, start: int) -> PlainText:
        for found in _MARKUP.finditer(self._source, start):
            self._copy(start, found.start())
            start = found.end()
            self._put(getattr(self, f"_{found.lastgroup}")(found), found)
        self._copy(start, len(self._source))
        self._flat.text = "".join(self._pieces)
        return self._flat

    def _last(self) -> str:
        return self._pieces[-1][-1] if self._pieces else "\n"

    def _copy(self, start: int, end: int) -> None:
        if start < end and self._source[start] == " " and self._last() in " \nμ":
            start += 1
        if start < end:
            self._pieces.append(self._source[start:end])
            self._flat.styles += bytes([self._style]) * (end - start)
            self._flat.starts += range(start, end)
            self._flat.ends += range(start + 1, end + 1)

    def _put(self, text: str, found: re.Match[str]) -> None:
        if text := text.lstrip(" ") if self._last() in " \nμ" else text:
            self._pieces.append(text)
            self._flat.styles += bytes([self._style]) * len(text)
            self._flat.starts += [found.start()] * len(text)
            self._flat.ends += [found.end()] * len(text)

    def _enter(self, style: int, closer: str = "") -> str:
        self._braces.append((closer, self._style ^ style))
        self._style = style
        return ""

    def _box(self, found: re.Match[str]) -> str:
        """Two boxes side by side hold two values."""
        styles = self._flat.styles[-2:]
        follows_box = self._source[found.start() - 1 : found.start()] in "} $()" and styles and styles[0] & BOX
        gap = ", " if follows_box and self._last() not in ",;=" and not self._style & BOX else ""
        return gap + self._enter(self._style | BOX | MATH)

    def _bold_text(self, found: re.Match[str]) -> str:
        return self._enter((self._style | BOLD) & ~(MATH if "text" in found[0] else 0))

    def _text(self, _: re.Match[str]) -> str:
        return self._enter(self._style & ~MATH)

    def _open(self, _: re.Match[str]) -> str:
        return "{" + self._enter(self._style, "}")

    def _close(self, _: re.Match[str]) -> str:
        closer, changed = self._braces.pop() if self._braces else ("}", 0)
        self._style ^= changed
        return closer

    def _matrix(self, found: re.Match[str]) -> str:
        self._in_matrix = "begin" in found[0]
        return found[0]

    def _row(self, found: re.Match[str]) -> str:
        if self._in_matrix or not self._style & MATH:
            return found[0]
        return "" if found[0] == "&" else "; "

    def _math_on(self, _: re.Match[str]) -> str:
        follows_math = self._flat.styles[-2:-1] and self._flat.styles[-2] & MATH and self._pieces[-1] in (" ", "\n")
        self._style |= MATH
        return "; " if follows_math and self._last() == " " and self._pieces[-2][-1] not in ",=" else ""

    def _math_off(self, _: re.Match[str]) -> str:
        self._style &= ~MATH
        return ""

    def _dollar(self, found: re.Match[str]) -> str:
        priced = found[0] == "$" and _PRICE.match(self._source, found.end())
        if self._in_dollars and not (priced and self._source[found.end()].isdigit()):
            self._in_dollars = False
            return self._math_off(found)
        opens = not self._in_dollars and not self._style & MATH
        if opens and (found[0] == "$$" or _INLINE_MATH.match(self._source, found.end())):
            self._in_dollars = True
            return self._math_on(found)
        return "$" if priced or self._source[max(found.start() - 2, 0) : found.start()].strip()[-1:].isalnum() else ""

    def _code(self, found: re.Match[str]) -> str:
        return found[0]

    def _unseen(self, found: re.Match[str]) -> str:
        if found[0].startswith("<<"):
            self._flat.notes.append(((found.start() + 2, found.end() - 2), len(self._flat.starts)))
        return ""

    def _ordinal(self, found: re.Match[str]) -> str:
        return found[0].rstrip("}")[-2:]

    def _symbol(self, found: re.Match[str]) -> str:
        return _SYMBOLS.get(found[0], found[0])

    def _bold(self, _: re.Match[str]) -> str:
        self._style ^= BOLD
        return ""

    def _tag(self, found: re.Match[str]) -> str:
        self._style = self._style & ~BOX if "/" in found[0] else self._style | BOX
        return "\n"

    def _final(self, _: re.Match[str], /) -> str:
        return "\nAnswer: "

    def _bullet(self, found: re.Match[str], /) -> str:
        """Short items run on as one list, so that "- 41" over "- 42" is two values and not a last word."""
        if self._style & MATH or self._is_lone_number(found):
            return found[0]
        was_in_list, self._in_list = self._in_list, bool(_SHORT_ITEM.match(self._source, found.end()))
        if was_in_list and self._in_list and self._pieces[-1:] == ["\n"]:
            self._pieces[-1] = ","
            return " "
        return ""

    def _is_lone_number(self, found: re.Match[str]) -> bool:
        """The 12 of "12. That is three fours" is an answer, since no list starts there and has one item."""
        mark = found[0].strip()
        opens = not found.start() and mark.endswith(".") and mark != "1."
        return opens and f"\n{int(mark[:-1]) + 1}." not in self._source

    def _heading(self, found: re.Match[str], /) -> str:
        self._style |= HEADING if "#" in found[0] else 0
        return ""

    def _gap(self, _: re.Match[str]) -> str:
        return " "

    def _line(self, found: re.Match[str]) -> str:
        self._style &= ~HEADING
        if self._source.startswith(("\n", "\r\n"), found.end()) and not self._braces:
            self._style &= BOX  # no maths or emphasis runs past a paragraph
            self._in_list = self._in_dollars = False
        return " " if self._style & MATH else "\n"


class _LineFlattener(_Flattener):
    def _as_written(self, found: re.Match[str], /) -> str:
        return found[0]

    _bullet = _heading = _final = _as_written

    def _code(self, _: re.Match[str]) -> str:
        return "\n§\n"

    def _enter(self, style: int, closer: str = "") -> str:
        return super()._enter(style, closer) + ("" if closer else " ")

    def _box(self, _: re.Match[str]) -> str:
        return self._enter(self._style | BOX | MATH)

    def _row(self, found: re.Match[str]) -> str:
        is_aligned = _ALIGNED.match(self._source, found.start()) or self._source[found.start() - 2 : found.start()] in (
            "= ",
            " =",
        )
        return " " if found[0] == "&" and is_aligned else found[0].replace("\\\\", "\n")

    def _math_on(self, found: re.Match[str]) -> str:
        super()._math_on(found)
        return " " if found[0] in ("$", "\\(") else "\n"

    def _math_off(self, found: re.Match[str]) -> str:
        super()._math_off(found)
        leads_on = self._source.startswith(":", found.end())  # a space before the colon would make it a ratio
        return " " if found[0] in ("$", "\\)") and not leads_on else "\n"

    def _dollar(self, found: re.Match[str]) -> str:
        return super()._dollar(found) or found[0]

    def _symbol(self, found: re.Match[str]) -> str:
        if found[0] == r"\qquad" or (found[0] == r"\quad" and not _RUNS_ON.match(self._source, found.end())):
            return "\n"
        plain = {r"\*": "*", "{,}": ","}.get(found[0]) or super()._symbol(found)
        return plain if plain in " $%°*," else found[0]

    def _line(self, found: re.Match[str]) -> str:
        super()._line(found)
        return "\n"
