"""Turns numerals and the many spellings of maths into the grammar's terminals, and exact numbers back into text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache

from assay.core.data import load_toml
from assay.core.digits import COMMA_GROUPS, POINT_GROUPS, SPACED_GROUPS
from assay.core.limits import MAX_EXPRESSION_DEPTH, MAX_INTEGER_BITS
from assay.maths.errors import TooLargeError, UnreadableError
from assay.maths.tree import Apply, Node, Number

TOO_MANY_BITS = f"a number in it would have more than {MAX_INTEGER_BITS:,} bits"
VULGAR = "¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"

_MAX_EXPONENT = MAX_INTEGER_BITS * 3 // 10
_COMMA_IN_BRACKETS = re.compile(r"[(\[{]-?[1-9]\d*(?:,[1-9]\d*)+(?:[)\]]|\\\})")
_MIXED = re.compile(r"(\d+) (\d{1,3})/(\d{1,3})(?![\d.^])")
_IN_BASE = re.compile(r"(\d[\dA-F]*)(?:_\{?(\d\d?)\}?|([₀-₉]{1,2}))")

TOO_DEEP = f"it is nested more than {MAX_EXPRESSION_DEPTH} deep"

# Up to three letters may be a product, such as xyz; more are a word.
_LONGEST_PRODUCT = 3
_OPENERS = frozenset({"OPEN", "BRACE", "OPEN_SET", "FENCE", "INDEX", "MATRIX"})
_CLOSERS = frozenset({"CLOSE", "END_BRACE", "CLOSE_SET", "END_FENCE", "END_INDEX", "END_MATRIX"})
_ENDS_OPERAND = (_CLOSERS - {"END_INDEX"}) | {"NUMBER", "NAME", "POSTFIX"}
_TEX_ARGUMENTS = {"FRACTION": 2, "BINOMIAL": 2}
_TIMES_X = re.compile(r"(?:(?<=[\d)] )[xX](?= [\d(])|(?<=\d)[xX](?=\d))")
_SUBSCRIPT = re.compile(r"(?:_(?:\{([\w\s,+\-]{1,24})\}|(\d+|[A-Za-z]))|([₀-₉]+))?('*)")
_OTHERS = (
    r"(?P<array>\\begin\{array\}\{[lcr| ]*\})"
    r"|\\(?:text(?:bf|it|rm)?|mathrm|mbox|operatorname)\s*\{\s*(?P<wrapped>[^{}]*)\}"
    r"|(?P<raised>[⁰¹²³⁴-⁹⁺⁻ⁿˣ]+)|(?P<lowered>[₀-₉]+)"
    rf"|(?P<numeral>\.?\d|[{VULGAR}])"
)


def _pattern(groups: str, point: str) -> re.Pattern[str]:
    whole = rf"{SPACED_GROUPS}|{groups}\d*"
    decimals = rf"(?:{point}|\{{,\}})(?=\d|\\overline|\\bar)(?P<part>\d*)(?:\\(?:overline|bar)\{{(?P<cycle>\d+)\}})?"
    return re.compile(rf"(?P<whole>{whole})(?:{decimals})?(?:[eE](?P<exponent>[-+−]?\d+))?")


_UNGROUPED = _pattern("", r"\.")
_GROUPED = _pattern(rf"(?<!\d,){COMMA_GROUPS}(?!,\d)|", r"\.")
_DECIMAL_COMMA = _pattern(f"{POINT_GROUPS}|", "[.,]")


def read_numeral(text: str, start: int, *, decimal_comma: bool, grouping: bool) -> Node:
    """The numeral that begins at `start`. Its span says where it ends."""
    if text[start] in VULGAR:
        top, bottom = unicodedata.normalize("NFKC", text[start]).split("⁄")
        return _fraction(top, bottom, (start, start + 1))
    if (mixed := _MIXED.match(text, start)) and int(mixed[2]) < int(mixed[3]):
        whole = Number(Fraction(int(mixed[1])), span=mixed.span(1))
        return Apply("mixed", (whole, _fraction(mixed[2], mixed[3], (mixed.start(2), mixed.end()))), span=mixed.span())
    if based := _IN_BASE.match(text, start):
        return _in_base(based)
    # (312,123) is a pair: a number alone has no need of brackets.
    listed = not grouping or any(_COMMA_IN_BRACKETS.match(text, max(start - back, 0)) for back in (1, 2))
    found = (_DECIMAL_COMMA if decimal_comma else _UNGROUPED if listed else _GROUPED).match(text, start)
    if not found or found.end() == start:
        raise UnreadableError(f"{text[start]!r} has no meaning here")
    return _decimal(found)


def _fraction(top: str, bottom: str, span: tuple[int, int]) -> Node:
    return Apply("frac", tuple(Number(Fraction(int(part)), span=span) for part in (top, bottom)), span=span)


def _in_base(found: re.Match[str]) -> Node:
    base = int(unicodedata.normalize("NFKC", found[2] or found[3]))
    try:
        value = int(found[1], max(base, 1))
    except ValueError:
        raise UnreadableError(f"{found[1]} is not a numeral in base {base}") from None
    return Apply("base", tuple(Number(Fraction(n), span=found.span()) for n in (value, base)), span=found.span())


def _decimal(found: re.Match[str]) -> Number:
    part, cycle = found["part"] or "", found["cycle"]
    value = Fraction(int("".join(filter(str.isdecimal, found["whole"])) + part), 10 ** len(part))
    if cycle:
        return Number(value + Fraction(int(cycle), (10 ** len(cycle) - 1) * 10 ** len(part)), span=found.span())
    exponent = int((found["exponent"] or "0").replace("−", "-"))
    if abs(exponent) > _MAX_EXPONENT:
        raise TooLargeError(TOO_MANY_BITS)
    places = len(part) - exponent if part or exponent else None
    return Number(value * Fraction(10) ** exponent if exponent else value, places, span=found.span())


def integer_text(number: int) -> str:
    """`str` refuses an integer of more than 4,300 digits."""
    return str(Decimal(number))


def fraction_text(number: Fraction) -> str:
    top = integer_text(number.numerator)
    return top if number.denominator == 1 else f"{top}/{integer_text(number.denominator)}"


def list_text(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


@dataclass(slots=True)
class Terminal:
    type: str
    value: str
    span: tuple[int, int]
    node: Node | None = None


@cache
def _vocabulary() -> tuple[dict[str, tuple[str, str]], re.Pattern[str], re.Pattern[str]]:
    tables = load_toml(__file__, "spellings.toml")
    meanings = {
        spelling: (kind, meaning)
        for kind, table in tables.items()
        for meaning, spellings in table.items()
        for spelling in spellings
    }
    longest_first = sorted(meanings, key=len, reverse=True)
    marks = [spelling for spelling in longest_first if not re.fullmatch(r"\\?[A-Za-z]+|.", spelling)]
    words = [spelling for spelling in longest_first if spelling.isascii() and spelling.isalpha()]
    known = "|".join(map(re.escape, marks))
    pattern = re.compile(rf"{_OTHERS}|(?P<mark>{known}|\\[A-Za-z]+)|(?P<letters>[A-Za-z]+)|(?P<space>\s)|.", re.DOTALL)
    return meanings, pattern, re.compile("|".join([*words, "."]))


def is_vocabulary(word: str) -> bool:
    """Whether a word, such as "sin" or "pi", has a meaning in maths."""
    return word in _vocabulary()[0]


class Scanner:
    """One pass over one text. It tracks the open brackets, since they decide what `|`, `:` and `]` mean."""

    def __init__(self, text: str, *, decimal_comma: bool, grouping: bool) -> None:
        self._text = text
        self._style = {"decimal_comma": decimal_comma, "grouping": grouping}
        self._at = 0
        self._tokens: list[Terminal] = []
        self._open: list[Terminal] = []
        self._arguments_due = {0: 0}

    def tokens(self) -> list[Terminal]:
        pattern = _vocabulary()[1]
        while found := pattern.match(self._text, self._at):
            self._at = found.end()
            if found.lastgroup != "space":
                for token in self._read(found):
                    self._add(token)
        return self._tokens

    def _read(self, found: re.Match[str]) -> Iterator[Terminal]:
        kind, span = found.lastgroup, found.span()
        if kind == "numeral":
            yield self._numeral(span[0])
        elif kind == "letters":
            yield from self._letters(found)
        elif kind == "array":
            yield Terminal("MATRIX", "matrix", span)
        elif kind in ("raised", "lowered"):
            yield Terminal("CARET" if kind == "raised" else "UNDERSCORE", "", span)
            yield from self._inner("{" + unicodedata.normalize("NFKC", found[0]) + "}", span)
        elif kind == "wrapped":
            words = found[kind].strip()
            if any(map(str.isalpha, words)) and not (is_vocabulary(words) or words in ("e", "i")):
                raise UnreadableError(f"{words!r} is text")
            yield from self._inner(words, span)
        else:
            yield self._known(found[0], span)

    def _inner(self, text: str, span: tuple[int, int]) -> Iterator[Terminal]:
        for token in Scanner(text, **self._style).tokens():
            yield Terminal(token.type, token.value, span, token.node)

    def _known(self, spelling: str, span: tuple[int, int]) -> Terminal:
        meaning = _vocabulary()[0].get(spelling)
        if meaning is None:
            raise UnreadableError(f"{spelling!r} has no meaning here")
        return self._named(meaning[1], span) if meaning[0] == "NAME" else Terminal(*meaning, span)

    def _named(self, name: str, span: tuple[int, int]) -> Terminal:
        """A subscript or a prime is part of a variable's name."""
        if span[1] == self._at and (marks := _SUBSCRIPT.match(self._text, self._at)) and marks[0]:
            subscript = unicodedata.normalize("NFKC", marks[1] or marks[2] or marks[3] or "").replace(" ", "")
            name += f"_{subscript}" * bool(subscript) + marks[4]
            self._at = marks.end()
            span = (span[0], self._at)
        return Terminal("NAME", name, span)

    def _numeral(self, start: int) -> Terminal:
        # \frac12 is a half: an argument without braces is one character.
        if self._arguments_due.get(len(self._open)) and self._text[start].isdecimal():
            node: Node = Number(Fraction(int(self._text[start])), span=(start, start + 1))
        else:
            node = read_numeral(self._text, start, **self._style)
        self._at = node.span[1]
        return Terminal("NUMBER", "", node.span, node)

    def _letters(self, found: re.Match[str]) -> Iterator[Terminal]:
        if _TIMES_X.match(self._text, found.start()):
            yield Terminal("TIMES", "*", found.span())
            return
        pieces = list(_vocabulary()[2].finditer(self._text, *found.span()))
        kinds = [_vocabulary()[0][piece[0]][0] for piece in pieces if len(piece[0]) > 1]
        if len(pieces) > _LONGEST_PRODUCT or (len(pieces) > 1 and {"SEPARATOR", "TIMES"} & set(kinds)):
            raise UnreadableError(f"{found[0]!r} is a word")
        for piece in pieces:
            yield (self._known if len(piece[0]) > 1 else self._named)(piece[0], piece.span())

    def _add(self, token: Terminal) -> None:
        if token.type == "SKIP":
            return
        token.type = self._role(token)
        if token.type == "END_MATRIX" and self._last() == "ROW":
            self._tokens.pop()
        depth = len(self._open)
        if self._arguments_due.get(depth):
            self._arguments_due[depth] -= 1
        elif token.type in _TEX_ARGUMENTS:
            self._arguments_due[depth] = _TEX_ARGUMENTS[token.type]
        if token.type in _OPENERS or (token.type == "MODULO" and self._text[token.span[0]] == "("):
            self._open.append(token)
        elif token.type in _CLOSERS and self._open:
            self._open.pop()
        if len(self._open) > MAX_EXPRESSION_DEPTH:
            raise TooLargeError(TOO_DEEP)
        self._tokens.append(token)

    def _last(self) -> str:
        return self._tokens[-1].type if self._tokens else ""

    def _role(self, token: Terminal) -> str:
        inside = self._open[-1].type if self._open else ""
        after_operand = self._last() in _ENDS_OPERAND
        if token.type in ("BAR", "COLON") and inside == "OPEN_SET" and after_operand:
            return "SUCH_THAT"
        if token.type == "BAR":
            return "END_FENCE" if after_operand and inside == "FENCE" else "FENCE"
        if token.value == "[" and self._last() == "ROOT":
            return "INDEX"
        return "END_INDEX" if token.value == "]" and inside == "INDEX" else token.type
