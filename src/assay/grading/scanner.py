"""Finds the numbers, dates and formulas of a sentence. A number inside a formula is not a value of its own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from assay.grading.mentions import Mention
from assay.grading.words import COUNTED, Sentence, listed
from assay.maths import MathsError, Node, parse
from assay.maths.tokens import is_vocabulary
from assay.maths.tree import Number
from assay.text.facts import Fact, Identifier, Quantity, Unit
from assay.text.facts.numbers import DecimalMark
from assay.text.facts.reader import read_fact, read_facts
from assay.text.facts.units import currency_signs, unit_at
from assay.text.plain import BOLD, BOX, MATH
from assay.text.words import language_of

_WORD = re.compile(r"(?<![\\A-Za-z])[A-Za-z]+")
_Kind = Literal["operand", "operator", "open", "close", "comma", "break"]

_OPERATORS = "-+−–*×·⋅÷/^_=≈≡<>≤≥≠±∓∪∩∈√∛|&"
_ATOM = re.compile(
    rf"""(?P<open>\\begin\{{\w+\}}|\\?\{{|[(\[⟨⌊⌈]|\\l(?:angle|floor|ceil)) | (?P<letters>[^\W\d_⁰¹²³⁴-⁹₀-₉¼-¾]+)
    | (?P<close>\\end\{{\w+\}}|\\?\}}|[)\]⟩⌋⌉]|\\r(?:angle|floor|ceil))
    | (?P<operator>(?<!\d)!=|[{re.escape(_OPERATORS)}]) | (?P<comma>[,;])
    | (?P<operand>\\[a-zA-Z]+|\\\\|\d+(?:\.\d+)?|\.(?=\d|\\overline)|[∞∅°%⁰¹²³⁴-⁹⁺⁻₀-₉¼-¾]) | \S""",
    re.VERBOSE,
)
_TOUCHING = re.compile(rf"[\d\\(){{}}⁰¹²³⁴-⁹₀-₉{re.escape(_OPERATORS)}]")
_SPACED_OPERATOR = re.compile(r"[+−*×·÷/^=≈<>≤≥≠±∪∩∈]")
_ANOTHER_FACTOR = re.compile(r" (?:[a-z][\^²³]|(?:sin|cos|tan|sec|ln|log|exp|sqrt)\b|√|\(\w{1,3} ?[-+−^²])")
_AFTER_FACTORIAL = re.compile(rf"(?<=\d!)(?:[.,;](?!\.)|{COUNTED})")
_ENDING_OF_WORD = re.compile(r"(?<=[A-Za-z]{2}['’])|(?<=I['’])")
_DIVISOR_OF_POWER = re.compile(r"(?:\b[a-z]|[⁰¹²³⁴-⁹]|\^\d+)/\d+\Z")
_SMALL_WORDS, _ALSO_WORDS = listed("scanner", "small_words"), listed("scanner", "also_words")
_NOUN = re.compile(r"[ -]([^\W\d_]{2,})(?: ([^\W\d_]{2,}))?(?: ([^\W\d_]{2,}))?")
_AMBIGUOUS_NUMBER = re.compile(r"(?<![\d.,])[1-9]\d{0,2}[.,]\d{3}(?![.,]?\d)")
_COMMA_LANGUAGES = frozenset({"de", "es", "fr", "it", "pt", "nl", "sv", "pl", "tr", "id"})
_PADDED = re.compile(r"0\d\d?")  # a longer one may be a code
_ATTRIBUTIVE = re.compile(r"\d-[a-z]{3}")
_WORKING = re.compile(r"(?<=[a-z}_]\{)[-+\d (){}^]+(?=\})|(?<=[a-z)][_(])\d+")
_ALGEBRAIC = re.compile(r"[-\d./]+ ?([A-Za-z])(?:\^\{?\d\}?|[²³])?")


@lru_cache(maxsize=256)
def try_parse(text: str, *, grouping: bool = True) -> Node | None:
    try:
        return parse(text, grouping=grouping)
    except MathsError:
        return None


@dataclass
class WrittenValue:
    text: str
    """The last side, where it ends a chain of equalities."""
    fact: Fact | None = None
    unit: Unit | None = None
    """The unit after a formula. A quantity has its own."""
    letter: str = ""
    """The m of 2m, which may be a unit or a variable."""
    in_formula: bool = False
    whole: str = ""
    subject: str = ""
    """The first side of the chain."""
    earlier: "WrittenValue | None" = None
    """The side before the last."""
    approximate: bool = False
    marked: bool = False
    fills_box: bool = False
    """Words beside it, such as "at least", are then outside the box and no part of the answer."""
    nouns: list[str] = field(default_factory=list)
    """The words that follow it."""

    def __post_init__(self) -> None:
        if _PADDED.fullmatch(self.text):
            self.fact = read_fact(str(int(self.text)))
        if isinstance(self.fact, Quantity):
            self.unit = self.fact.unit
        elif isinstance(self.fact, Identifier) and (self.in_formula or self.text.islower()) and try_parse(self.text):
            self.fact = None

    @property
    def quantity(self) -> Quantity | None:
        return self.fact if isinstance(self.fact, Quantity) else None

    @cached_property
    def formula(self) -> Node | None:
        return try_parse(self.text)

    @property
    def has_variables(self) -> bool:
        if self.fact is not None:
            return False
        words = _WORD.findall(self.text)
        return any(len(word) < 4 and word not in ("e", "i") and not is_vocabulary(word) for word in words)

    def number(self) -> Node:
        """The amount without its unit. Raises a `MathsError` if it cannot be read."""
        return Number(self.quantity.value) if self.quantity else self.formula or parse(self.text)


class _Atom(NamedTuple):
    kind: _Kind
    start: int
    end: int
    fact: Fact | None = None


def scan(sentence: Sentence) -> list[Mention]:
    """Each mention's value is a `WrittenValue`."""
    return _Scanner(sentence).mentions()


def _decimal_mark(text: str) -> DecimalMark | None:
    """Only the language tells whether 1.234 is more than a thousand."""
    if not _AMBIGUOUS_NUMBER.search(text) or " " not in text:
        return None
    language = language_of(text)
    return "," if language in _COMMA_LANGUAGES else "." if language == "en" else None


class _Scanner:
    """Places count from the start of the sentence."""

    def __init__(self, sentence: Sentence) -> None:
        self._text = sentence.text
        self._offset = sentence.start
        self._styles = sentence.flat.styles[sentence.start : sentence.end]
        self._facts = read_facts(_WORKING.sub(self._blank_working, self._text), decimal=_decimal_mark(self._text))

    def _blank_working(self, found: re.Match[str]) -> str:
        """The numbers inside a piece of LaTeX are the grammar's to read, and reading them twice is slow."""
        return "\0" * len(found[0]) if self._in_math(found.start()) else found[0]

    def mentions(self) -> list[Mention]:
        found: list[Mention] = []
        for run in self._runs(self._paired(list(self._atoms()))):
            taken = found and run[0].start + self._offset < found[-1].end  # by the unit of the one before
            if not taken and (mention := self._mention(run)):
                found.append(mention)
        return found

    def _in_math(self, at: int) -> bool:
        return bool(self._styles[at] & MATH)

    def _atoms(self) -> Iterator[_Atom]:
        at = 0
        for fact in [*self._facts, None]:
            if fact and not self._is_whole(fact):
                continue
            for found in _ATOM.finditer(self._text, at, fact.span[0] if fact else len(self._text)):
                yield _Atom(self._kind(found), *found.span())
            if fact:
                yield _Atom("operand", *fact.span, fact)
                at = fact.span[1]

    def _is_whole(self, fact: Fact) -> bool:
        """In a formula, what looks like a range, a code or a phone number is a part of the formula."""
        if self._text[fact.span[0] - 1 : fact.span[0]] == "\\" or fact.text.count("(") != fact.text.count(")"):
            return False
        if not self._in_math(fact.span[0]):
            return True
        return not isinstance(fact, Quantity) or fact.high is None or fact.unit is not None or "to" in fact.text

    def _kind(self, found: re.Match[str]) -> _Kind:
        text, (start, end) = self._text, found.span()
        if found.lastgroup == "letters":
            return "operand" if self._is_symbol(found[0], start, end) else "break"
        if found[0] == "&" and not self._in_math(start):
            return "break"
        if found[0] in "-–" and not self._in_math(start):  # a hyphen joins words
            is_hyphen = text[max(start - 2, 0) : start].isalpha() and text[end : end + 2].isalpha()
            return "break" if is_hyphen else "operator"
        if found.lastgroup:
            return found.lastgroup  # type: ignore[return-value]
        if found[0] == ":":
            before, after = text[max(start - 2, 0) : start], text[end : end + 2]
            balanced = before[-1:].isspace() == after[:1].isspace()
            ratio = balanced and before.strip()[-1:].isdigit() and after.strip()[:1].isdigit()
            return "operator" if ratio or self._in_math(start) else "break"
        if found[0] in "!'":
            formula = self._in_math(start) or _TOUCHING.match(text, end) or text[end : end + 2] in (" =", " /", " *")
            factorial = _AFTER_FACTORIAL.match(text, end) or _DIVISOR_OF_POWER.search(text, max(start - 12, 0), start)
            return "operand" if (formula or factorial) and text[start - 1 : start].strip() else "break"
        return "break"

    def _is_symbol(self, word: str, start: int, end: int) -> bool:
        text = self._text
        if len(word) > 3 and text[start - 1 : start] == " " == text[end : end + 1] and not is_vocabulary(word):
            return False
        if _ENDING_OF_WORD.match(text, start) and not self._in_math(start):
            return False
        before, after = text[max(start - 2, 0) : start], text[end : end + 2]
        touches = bool(_TOUCHING.match(before[-1:].strip("(-–)")) or _TOUCHING.match(after[:1].strip(")-–")))
        touches |= len(word) == 1 and (after[:1] == "-" or before[-1:] in ("-", ")")) and not after[1:].isalpha()
        beside = bool(_SPACED_OPERATOR.match(before.strip()[-1:]) or _SPACED_OPERATOR.match(after.strip()[:1]))
        beside |= len(word) == 1 and (before == "- " or after == " -")
        beside |= word == "x" and before[:1].isdigit() and after[1:].isdigit()
        beside |= len(word) == 1 and word not in "aAI" and bool(_ANOTHER_FACTOR.match(text, end))
        if is_vocabulary(word):
            return word not in _ALSO_WORDS or (touches and word not in ("and", "or"))
        if len(word) > 3 or word > "\u03ff":
            return touches and word.isascii() and any(is_vocabulary(word[at : at + 3]) for at in (0, 1))
        if self._in_math(start):
            noun = len(word) == 3 and word.islower() and before[:1].isdigit() and not after.strip(" .")[:1].isdigit()
            return len(word) == 1 or not (word.lower() in _SMALL_WORDS or (noun and before[-1] == " "))
        if len(word) == 1:
            ends = (",", ")", "}") if word in "aAI" else ("", ".", ",", ")")
            alone = after.strip()[:1] in ends and before[-1:] in ("", " ", "(")
            alone |= word not in "aAI" and bool(self._styles[start] & BOLD) and word.isupper()
            return touches or alone or beside or (before[:1].isalpha() and self._follows_function(start))
        return word.lower() not in _SMALL_WORDS and (touches or (beside and not before[:1].isdigit() and len(word) < 3))

    def _follows_function(self, start: int) -> bool:
        word = self._text[max(start - 8, 0) : start].rstrip().rpartition(" ")[2].lstrip("-+*/(0123456789")
        return word not in _ALSO_WORDS and word.isalpha() and len(word) > 1 and word != "pi" and is_vocabulary(word)

    def _paired(self, atoms: list[_Atom]) -> list[_Atom]:
        """Brackets that hold words, that stand apart as a remark does, or that have no partner, are prose."""
        waiting: list[tuple[int, int]] = []
        words = 0
        for index, atom in enumerate(atoms):
            words += atom.kind == "break"
            if atom.kind == "open":
                waiting.append((index, words))
            elif atom.kind == "close":
                first, words_before = waiting.pop() if waiting else (index, -1)
                if first == index or self._is_prose(atoms, first, words > words_before):
                    atoms[first], atoms[index] = atoms[first]._replace(kind="break"), atom._replace(kind="break")
        for first, _ in waiting:
            atoms[first] = atoms[first]._replace(kind="break")
        return atoms

    def _is_prose(self, atoms: list[_Atom], first: int, holds_words: bool) -> bool:
        start = atoms[first].start
        if self._text[start] not in "([":
            return holds_words and not self._in_math(start) and self._text[start - 1 : start] in ("", " ", "\n")
        before = atoms[first - 1] if first else None
        remark = before and before.fact and before.end < start and not self._in_math(start)
        return holds_words or bool(remark)

    def _runs(self, atoms: list[_Atom]) -> Iterator[list[_Atom]]:
        run: list[_Atom] = []
        depth = 0
        for atom in atoms:
            ends = not depth and atom.kind in ("break", "comma")
            if run and (ends or (not depth and self._apart(run[-1], atom))):
                yield run
                run = []
            if not ends:
                run.append(atom)
            depth += (atom.kind == "open") - (atom.kind == "close")
        if run:
            yield run

    def _apart(self, left: _Atom, right: _Atom) -> bool:
        """Two numbers with only a space between them, or two lines."""
        gap = self._text[left.end : right.start]
        signed = self._text[right.start] in "-−"
        return "\n" in gap or bool(gap and left.fact and right.fact and not signed and not self._in_math(right.start))

    def _mention(self, run: list[_Atom]) -> Mention | None:
        run, traits = self._trimmed(run)
        if not any(atom.kind == "operand" for atom in run) and self._text[run[0].start : run[0].start + 1] not in "\\{":
            return None
        sides = self._sides(run)
        values = [self._value(side, last=side is sides[-1]) for side in sides[-2:] if side]
        if not values or not sides[-1]:
            return None
        value, end = values[-1]
        value.whole = self._text[run[0].start : run[-1].end] if len(sides) > 1 else value.text
        if len(values) > 1:
            value.earlier = values[0][0]
            digits = any(atom.fact or self._text[atom.start].isdigit() for atom in sides[-2])
            computed = digits and not any(map(self._is_variable, sides[-2]))
            value.subject = "" if computed or not sides[0] else self._text[run[0].start : sides[0][-1].end]
            traits |= {"result", "continues", "computed"} if computed else {"result"}
        value.approximate = "≈" in self._text[max(run[0].start - 2, 0) : sides[-1][0].start]
        value.marked = any(style & BOX for style in self._styles[run[0].start : run[-1].end])
        beside = (*self._styles[max(run[0].start - 2, 0) : run[0].start][:1], *self._styles[end + 1 : end + 2])
        value.fills_box = value.marked and not any(style & BOX for style in beside)
        if _ATTRIBUTIVE.search(value.text):
            traits.add("lead_in")
        if nouns := _NOUN.match(self._text, end):
            value.nouns = [word for word in nouns.groups() if word]
        return Mention(self._offset + run[0].start, self._offset + end, value, traits)

    def _is_variable(self, atom: _Atom) -> bool:
        return not atom.fact and self._text[atom.start].isalpha()

    def _trimmed(self, run: list[_Atom]) -> tuple[list[_Atom], set[str]]:
        """The run without the operators at its ends, which show that it is a part of something longer."""
        traits: set[str] = set()
        first, last = 0, len(run) - 1
        inner = run[1:-1]
        wrapped = self._text[run[0].start] == "(" and run[-1].kind == "close" and len(self._sides(inner)) > 1
        if wrapped and not any(atom.kind in ("open", "comma") for atom in inner):
            first, last = 1, last - 1
        while first < last and run[first].kind == "operator" and not self._is_prefix(run[first]):
            sign = self._text[run[first].start]
            traits |= {"result", "continues"} if sign in "=≈" else set() if sign in "-–*_|:" else {"operand"}
            first += 1
        while first < last and run[last].kind == "operator" and self._text[run[last].start] != "|":
            traits |= set() if self._text[run[last].start] in "-–*_/:" else {"operand"}
            last -= 1
        if any(self._text[atom.start] in "=≈" for atom in run[first:last]):
            traits.discard("operand")
        return run[first : last + 1], traits

    def _is_prefix(self, atom: _Atom) -> bool:
        sign, start = self._text[atom.start], atom.start
        if sign in "-–|+":
            after_verb = self._text[max(start - 3, 0) : start] in ("is ", "be ")
            return self._in_math(start) or after_verb or not self._text[atom.end : atom.end + 1].isspace()
        return sign in "−±∓√∛<>≤≥"

    def _sides(self, run: list[_Atom]) -> list[list[_Atom]]:
        """The sides of a chain of equalities."""
        sides: list[list[_Atom]] = [[]]
        depth = 0
        for atom in run:
            depth += (atom.kind == "open") - (atom.kind == "close")
            if not depth and self._text[atom.start] in "=≈" and self._text[atom.start - 1 : atom.start] not in "<>!":
                sides.append([])
            else:
                sides[-1].append(atom)
        return sides

    def _value(self, atoms: list[_Atom], *, last: bool) -> tuple[WrittenValue, int]:
        """The value, and where it ends with its unit."""
        start, end = atoms[0].start, atoms[-1].end
        text = self._text[start:end]
        if len(atoms) == 1 and (fact := atoms[0].fact):
            letter = _ALGEBRAIC.fullmatch(text)
            in_formula = self._in_math(end - 1) and " " not in text
            return WrittenValue(text, fact, letter=letter[1] if letter else "", in_formula=in_formula), end
        unit, cut, end = self._unit(atoms) if last else (None, end, end)
        unit = unit or currency_signs().get(self._text[start - 1 : start])
        return WrittenValue(self._text[start:cut].strip(), unit=unit), end

    def _unit(self, atoms: list[_Atom]) -> tuple[Unit | None, int, int]:
        """The unit that follows a formula, where the formula ends, and where the unit does."""
        end, tail = atoms[-1].end, atoms[-1].fact
        starts = [atom.start for atom in atoms[1:][-6:]] + [end, end + 1]
        if isinstance(tail, Quantity) and tail.unit:
            starts.insert(0, tail.number_span[1] + (self._text[tail.number_span[1] : end][:1] == " "))
        for start in starts:
            found = unit_at(self._text, start) if start < len(self._text) else None
            if found and found[1] >= end and self._text[start - 1] != "\\" and self._is_unit(start, atoms[0].start):
                return found[0], min(start, end), found[1]
        return None, end, end

    def _is_unit(self, start: int, first: int) -> bool:
        """A letter of a formula is a variable, and a degree sign after a function belongs to its angle."""
        text = self._text
        if text[start] in "°%":
            return not re.search(r"[-+]|sin|cos|tan|cot|sec|csc", text[first + 1 : start])
        before = text[first:start].rstrip()[-1:]
        spelled = text[start : start + 2].isalpha() and (text[start - 1] == " " or not self._in_math(start))
        apart = not self._in_math(start) and (text[start - 1] == " " or self._in_math(start - 1))
        return (spelled or apart) and before not in _OPERATORS and not self._follows_function(start)
