"""Finds the equalities of a text: the stretches that may hold one, where each side starts and stops, and its value."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import pairwise

from assay.checks.arithmetic.tokens import CUES, WORDED_RELATION, Kind, Lexeme, cue_words, tokenize
from assay.core.verdict import Span
from assay.maths import MathsError, Node, TooLargeError, Value, evaluate, parse, walk
from assay.maths.tree import Apply
from assay.text.facts.numbers import DecimalMark
from assay.text.sentences import sentence_ends

Reading = Callable[[Lexeme], Fraction]
"""What each number is taken to be worth."""

MODS = ("mod", r"\mod", r"\bmod")
SIGNS = ("+", "-", "−", "–")


def bare(token: Lexeme) -> Fraction:
    """The digits alone: 15 for "15%" and for "$15 million"."""
    return token.number.value if token.number else Fraction(0)


def scaled(token: Lexeme) -> Fraction:
    """With scale words and percent signs, but no other unit."""
    value = bare(token) if token.scale == 1 else bare(token) * token.scale
    return value * token.unit.factor if token.unit and is_percent(token) else value


def in_base_units(token: Lexeme) -> Fraction:
    return bare(token) * token.scale * (token.unit.factor if token.unit else 1)


def is_percent(token: Lexeme) -> bool:
    return token.unit is not None and (token.unit.amount or token.unit).name in ("%", "‰")


@lru_cache(maxsize=1024)
def _parse(source: str) -> Node:
    return parse(source, grouping=False)


class Side:
    def __init__(self, tokens: list[Lexeme]) -> None:
        self.tokens = tokens
        self.numbers = [token for token in tokens if token.number]
        self.too_large: TooLargeError | None = None
        self._values: dict[Reading, Value | None] = {}

    @property
    def span(self) -> tuple[int, int]:
        return min(token.start for token in self.tokens), max(token.end for token in self.tokens)

    @cached_property
    def readable(self) -> bool:
        """Whether it may have a value, as far as can be told without the grammar."""
        if not self.tokens or self.tokens[-1].kind is Kind.OPERATOR:
            return False
        return all(token.kind is not Kind.UNKNOWN for token in self.tokens)

    @cached_property
    def lone(self) -> Lexeme | None:
        """Its number, if it has nothing else but a sign."""
        *signs, last = self.tokens
        return last if last.number and len(signs) <= 1 and all(sign.text in SIGNS for sign in signs) else None

    def has(self, *texts: str) -> bool:
        return any(token.text in texts for token in self.tokens)

    @property
    def divides(self) -> bool:
        return self.has("/", "÷", r"\div", r"\frac", r"\dfrac") or any("/" in token.text for token in self.numbers)

    def applies(self, *names: str) -> bool:
        tree = None if self.lone else self.tree
        return tree is not None and any(isinstance(node, Apply) and node.name in names for node in walk(tree))

    def terms(self) -> Iterator[tuple[int, "Side"]]:
        """The parts between its outermost plus and minus signs, each with its sign."""
        depth, start, sign = 0, 0, 1
        for index, token in enumerate(self.tokens):
            depth += (token.kind is Kind.OPEN) - (token.kind is Kind.CLOSE)
            if not depth and token.text in SIGNS and index and self.tokens[index - 1].kind is not Kind.OPERATOR:
                yield sign, Side(self.tokens[start:index])
                start, sign = index + 1, 1 if token.text == "+" else -1
        yield sign, Side(self.tokens[start:])

    @cached_property
    def _variables(self) -> dict[int, str]:
        """A name for each number, by index, so that one tree serves every reading and every sum of one shape.

        Digits stay where the grammar must see them: in mixed numbers, bases, `\\frac12` and `sin^-1`.
        """
        spelled = self._is_trigonometric or any(
            (one.number and other.kind not in (Kind.OPERATOR, Kind.CLOSE)) or (one.kind is Kind.MATHS and other.number)
            for one, other in pairwise(self.tokens)
        )
        numbers = ((index, token) for index, token in enumerate(self.tokens) if token.number)
        return {index: f"n_{index}" for index, token in numbers if not (spelled and token.text.isdecimal())}

    @cached_property
    def source(self) -> str:
        """As the grammar is to read it."""
        pieces, end = [], 0
        for index, token in enumerate(self.tokens):
            piece = token.text
            if index in self._variables:
                angle = token.unit is not None and token.unit.name == "°" and self._is_trigonometric
                piece = f" n_{{{index}}} {'°' * angle}"
            apart = token.start != end or token.worded or not end or token.kind is Kind.OPERATOR
            pieces.append(" " * apart + piece)
            end = -1 if token.worded or token.kind is Kind.OPERATOR else token.end
        return "".join(pieces)

    @cached_property
    def _is_trigonometric(self) -> bool:
        return any(token.text.lstrip("\\") in ("sin", "cos", "tan", "cot", "sec", "csc") for token in self.tokens)

    @cached_property
    def tree(self) -> Node | None:
        try:
            return _parse(self.source)
        except TooLargeError as error:
            self.too_large = error
        except MathsError:
            pass
        return None

    def value(self, reading: Reading = scaled) -> Value | None:
        if reading not in self._values:
            self._values[reading] = self._evaluate(reading)
        return self._values[reading]

    @property
    def integer(self) -> int | None:
        value = self.value()
        return int(value.real) if value is not None and value.exact and value.real.denominator == 1 else None

    def _evaluate(self, reading: Reading) -> Value | None:
        if not self.readable:
            return None
        if self.lone:
            return Value(reading(self.lone) if self.tokens[0].text not in SIGNS[1:] else -reading(self.lone))
        values = {name: reading(self.tokens[index]) for index, name in self._variables.items()}
        try:
            value = evaluate(self.tree, values) if self.tree else None
        except TooLargeError as error:
            self.too_large = error
            return None
        except MathsError:
            return None
        return None if value is None or value.imag else value


_LOOK_BACK = 80
_WORDS_KEPT = 48

# A line that starts with an equals sign or a plus carries on the one before.
# It is matched and then skipped, since a look-ahead that failed would scan each blank line before it again.
_LINE_END = re.compile(r"\n\s*+(?P<carries_on>[=≈+×]|\\(?:approx|times|cdot|equiv))?|\Z")
_STOP_BEFORE_LEADING_PROSE = re.compile(r"[.?] +(?=[A-Z][a-z])")
_SIGN = re.compile(r"=|≈|≡|＝|\\approx|\\equiv")
_WORDED = re.compile(WORDED_RELATION)
_NUMBER_AFTER_WORD = re.compile(r" (?<=[^\W\d] |\. ) *[-−$€£]?\.?\d")  # how a relation in words ends
_CALCULATION = re.compile(
    r"[-+*/×÷^−²³√%\\]|(?:plus|minus|times|mal| by| of|from|mod|modulo|wice|ed|durch|por|par| x) "
)
_LIST_MARK = re.compile(r"[ >#]*(?:[-*•–] +|\d{1,3}[.)] +(?![-+*/×=]\s)|\(?[a-z]\) +)?")
_LEADING_PROSE = re.compile(r"(?:[A-Za-z',]+:? +)*+")

# A lone letter where an operand is due can only be a variable. The left side is read backwards.
_FIGURES = r"[-+*/^_(){}\d. !|]"
_GLUED = "[abcdfijnqrtuvwyz]"  # letters that are no unit, scale or sign for times
_VARIABLE_AFTER = re.compile(
    rf"(?:{_FIGURES}|\\[a-z]+)*?(?:(?:(?<=[-+*^_({{=])|(?<=[-+*^_({{=] ))[a-z]|{_GLUED}(?<=\d.)|x(?= ?[-+^]))"
    r"(?![a-z]| [a-z])"
)
_VARIABLE_BEFORE = re.compile(
    rf"(?:{_FIGURES}|[a-z]+\\)*?(?:[A-Za-z](?= ?[-+*^_({{=]|\Z)|{_GLUED}(?=\d)|(?<=[-+^] )x(?![a-z]))"
    r"| *[A-Za-z] +(?![\d ])"
)


def _may_be_numeric(text: str, sign: re.Match[str], start: int) -> bool:
    if _VARIABLE_AFTER.match(text, sign.end(), sign.end() + _LOOK_BACK):
        return False
    return not _VARIABLE_BEFORE.match(text[max(start, sign.start() - _LOOK_BACK) : sign.start()][::-1])


def _sentences(text: str) -> Iterator[Span]:
    """Only a stop before prose counts, since a formula has stops of its own, as in "3! = 6"."""
    start = 0
    for line_end in _LINE_END.finditer(text):
        if not line_end["carries_on"]:
            line = text[start : line_end.start()]
            stops = {stop.end(): stop.start() for stop in _STOP_BEFORE_LEADING_PROSE.finditer(line)}
            ends = [end for end in sentence_ends(line) if end in stops] if stops else []
            for first, last in pairwise([0, *ends, len(line)]):
                yield start + first, start + stops.get(last, last)
            start = line_end.end()


def clauses(text: str) -> Iterator[Span]:
    for start, end in _sentences(text):
        signed = any(_may_be_numeric(text, sign, start) for sign in _SIGN.finditer(text, start, end))
        if signed or all(cue.search(text, start, end) for cue in (_NUMBER_AFTER_WORD, _CALCULATION, _WORDED)):
            mark = _LIST_MARK.match(text, start, end)
            prose = _LEADING_PROSE.match(text, mark.end() if mark else start, end)
            if prose:
                yield max(prose.start(), text.rfind(" ", start, max(0, prose.end() - _WORDS_KEPT)) + 1), end


_MAX_LABEL_WORDS = 5
_NEIGHBOURS = 6

_OPERANDS = (Kind.NUMBER, Kind.CLOSE)
_SEPARATORS = (Kind.WORD, Kind.BREAK, Kind.RELATION)
_STOP = Lexeme(Kind.BREAK, "", 0, 0)
_JOINS = (Kind.OPERATOR, Kind.RELATION, Kind.CLOSE)


@dataclass(frozen=True, slots=True)
class Equality:
    """Two sides and the relation between them. A chain of equalities has a equality for each."""

    left: Side
    relation: Lexeme
    right: Side
    before: list[Lexeme]
    """The last few tokens before the left side."""
    after: list[Lexeme]
    earlier: Side | None
    """The side before the left one in the chain."""
    modulus: Side | None
    """From a "(mod n)" at the end of the chain."""

    @property
    def chained(self) -> bool:
        return bool(self.before) and self.before[-1].kind is Kind.RELATION


def _settle_brackets(tokens: list[Lexeme]) -> list[Lexeme]:
    """Brackets around an equality or a remark are punctuation, and a comma outside brackets is too."""
    settled: list[Lexeme] = []
    opened: list[tuple[int, int, int]] = []
    relations = remarks = 0
    for token in tokens:
        if token.kind is Kind.OPEN:
            opened.append((len(settled), relations, remarks))
        elif token.kind is Kind.RELATION:
            relations += 1
        elif token.kind is Kind.WORD:
            remarks += 1
        elif token.text == "," and (not opened or relations > opened[-1][1] or remarks > opened[-1][2]):
            token.kind = Kind.BREAK
        elif token.kind is Kind.CLOSE and opened:
            index, relations_before, remarks_before = opened.pop()
            if relations > relations_before:
                token.kind = settled[index].kind = Kind.BREAK if token.text != "}" else Kind.UNKNOWN
            elif remarks > remarks_before and token.text == ")" and _is_remark(settled, index):
                settled[index:] = [Lexeme(Kind.WORD, "()", settled[index].start, token.end)]
                continue
        settled.append(token)
    return settled


def _is_remark(tokens: list[Lexeme], opening: int) -> bool:
    if tokens[opening + 1].kind is Kind.WORD:
        return True
    return (
        opening > 0
        and tokens[opening - 1].kind in (*_OPERANDS, Kind.WORD)
        and not any(token.kind is Kind.OPERATOR for token in tokens[opening : opening + 4 * _MAX_LABEL_WORDS])
    )


def _label_end(tokens: list[Lexeme], start: int) -> int:
    """Where the words end that follow a number and say what it counts, as in "9 eggs/day"."""
    end = start
    while end < min(len(tokens), start + _MAX_LABEL_WORDS):
        token = tokens[end]
        rate = token.text == "/" and end + 1 < len(tokens) and tokens[end + 1].kind is Kind.WORD
        if not rate and (token.kind is not Kind.WORD or token.text.lower() in cue_words("not_labels")):
            break
        end += 1
    return end


def _absorb_labels(tokens: list[Lexeme]) -> list[Lexeme]:
    """Notes each number's label, and drops its words where the calculation goes on after them."""
    kept, index = [], 0
    while index < len(tokens):
        token = tokens[index]
        kept.append(token)
        index += 1
        if token.kind in _OPERANDS and (end := _label_end(tokens, index)) > index:
            token.label = " ".join(word.text.lower() for word in tokens[index:end] if word.text != "()")
            following = tokens[end] if end < len(tokens) else _STOP
            is_verb = following.worded and following.kind is Kind.RELATION and end - index > 1
            if following.kind in _JOINS and not is_verb:
                index = end
            elif tokens[index].text == "/":
                index += 2
    return kept


def _apply_frames(tokens: list[Lexeme]) -> None:
    """ "The sum of 3 and 4 is" becomes "3 + 4 is"."""
    for index in range(4, len(tokens)):
        first, between, second, relation = tokens[index - 3 : index + 1]
        if not (first.number and second.number and between.kind is Kind.WORD and relation.kind is Kind.RELATION):
            continue
        for count in (3, 1):
            lead = tokens[max(0, index - 3 - count) : index - 3]
            frame = CUES["frames"].get(" ".join(word.text.lower() for word in lead))
            if frame and frame[0] == between.text:
                between.kind, between.text, between.worded, first.label = Kind.OPERATOR, frame[1], True, ""
                lead[-1].kind = Kind.BREAK
                if frame[0] == "from":
                    tokens[index - 3], tokens[index - 1] = second, first


def _split_modulus(tokens: list[Lexeme], *, congruence: bool) -> tuple[list[Lexeme], Side | None]:
    """A side without the "(mod 7)" that ends it. Without brackets that is an operator, but in a congruence."""
    for index in range(len(tokens) - 2, 0, -1):
        if tokens[index].text == r"\pmod" or (
            congruence and tokens[index].text.endswith("mod") and tokens[-1].text != ")"
        ):
            return tokens[:index], Side(tokens[index + 1 :])
        if index > 1 and tokens[index].text.endswith("mod") and tokens[index - 1].text == "(":
            return tokens[: index - 1], Side(tokens[index + 1 : -1])
    return tokens, None


def _chain(tokens: list[Lexeme], runs: list[Span]) -> list[Equality]:
    congruence = any(tokens[end].text == "≡" for _, end in runs[:-1])
    split = [_split_modulus(tokens[start:end], congruence=congruence) for start, end in runs]
    sides = [Side(own) for own, _ in split]
    modulus = next((modulus for _, modulus in reversed(split) if modulus), None)
    return [
        Equality(
            left=sides[index],
            relation=tokens[left[1]],
            right=sides[index + 1],
            before=tokens[max(0, left[0] - _NEIGHBOURS) : left[0]],
            after=tokens[right[1] : right[1] + _NEIGHBOURS],
            earlier=sides[index - 1] if index else None,
            modulus=split[index + 1][1] or modulus,
        )
        for index, (left, right) in enumerate(pairwise(runs))
    ]


def _chains(tokens: list[Lexeme]) -> Iterator[list[Equality]]:
    """A side is a run of tokens with no word, punctuation or relation in it."""
    runs: list[Span] = []
    start = 0
    for index, token in enumerate([*tokens, _STOP]):
        if token.kind in _SEPARATORS:
            runs += [(start, index)] if index > start else []
            if token.kind is not Kind.RELATION or index == start:
                yield from [_chain(tokens, runs)] if len(runs) > 1 else []
                runs = []
            start = index + 1


def find_chains(text: str, decimal: DecimalMark | None) -> Iterator[list[Equality]]:
    """Each chain of equalities in a plain text, in order."""
    for start, end in clauses(text):
        tokens = _settle_brackets(list(tokenize(text, start, end, decimal)))
        _apply_frames(tokens)
        yield from _chains(_absorb_labels(tokens))
