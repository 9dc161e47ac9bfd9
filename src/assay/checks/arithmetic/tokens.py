"""Sorts the pieces of a sentence into numbers, signs and words. The grammar of maths reads the expressions later."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction
from functools import cache

from assay.core.data import load_toml
from assay.maths.tokens import is_vocabulary
from assay.text.facts import Time, Unit
from assay.text.facts.dates import date_at, time_at
from assay.text.facts.numbers import (
    VULGAR,
    DecimalMark,
    Numeral,
    decimal_at,
    digits_at,
    fraction_at,
    scale_at,
    with_part,
)
from assay.text.facts.quantities import quantity_at
from assay.text.facts.units import currency_signs, unit_at, with_rate
from assay.text.lexicon import END, LETTER, any_of, split_words

CUES = load_toml(__file__, "cues.toml")


@cache
def cue_words(name: str) -> frozenset[str]:
    return frozenset(split_words(CUES["lists"][name]))


def cue_meanings(table: str) -> dict[str, str]:
    return {phrase: meaning for meaning, phrases in CUES[table].items() for phrase in split_words(phrases)}


@cache
def cue_pattern(name: str) -> re.Pattern[str]:
    """Finds the phrases of a list as whole words. One that starts with a sign or "n't" may follow a letter."""
    return re.compile(rf"(?:\b|(?=\W|n't)){any_of(cue_words(name))}(?:\b|(?<=\W))", re.IGNORECASE)


class Kind(Enum):
    NUMBER = auto()
    OPERATOR = auto()
    MATHS = auto()
    """Any other part of an expression that the grammar may know."""
    UNKNOWN = auto()
    """A variable, or anything else that leaves its expression without a value."""
    OPEN = auto()
    CLOSE = auto()
    RELATION = auto()
    WORD = auto()
    BREAK = auto()


@dataclass(slots=True)
class Lexeme:
    kind: Kind
    text: str
    """For an operator or relation in words, its sign."""
    start: int
    end: int
    number: Numeral | None = None
    number_start: int = 0
    scale: int = 1
    unit: Unit | None = None
    time: Time | None = None
    label: str = ""
    """The words after it that say what it counts."""
    worded: bool = False
    relative: bool = False
    """A relation that starts with "which"."""
    lettered: bool = False
    """Its unit or scale is one letter, and so may be a variable."""


_OPERATORS, _PREFIXES = cue_meanings("operators"), cue_meanings("prefixes")
_ROUGHLY = any_of(cue_words("roughly"))
WORDED_RELATION = (
    rf"(?:,? which )?\b{any_of(cue_words('equals'))}(?P<roughly> {_ROUGHLY}(?: equal to)?)?(?= +[-−$€£]?\.?\d)"
)
_PHRASE = re.compile(rf"(?P<relation>{WORDED_RELATION})|{any_of([*_OPERATORS, *_PREFIXES])}{END}", re.IGNORECASE)
_PHRASE_STARTS = frozenset(re.split("[ -]", phrase)[0] for phrase in (*_OPERATORS, *_PREFIXES, *cue_words("equals")))
_TOKEN = re.compile(
    rf"""(?=\S)(?:(?P<NUMBER>(?:[$€£¥₹]\ ?)?(?:\d|(?<![\w.])\.\d|[{VULGAR}]))
    | (?P<WORD>[{LETTER}]+(?:['’-][{LETTER}]{{2,}}|['’][st]\b)*|[\u0530-\u1fff\u3040-\ud7ff]+)
    | (?P<BREAK>[<>!=/]=|=>|->|[<>≤≥≠→⇒;?"“”—✓✔。，：]|[.:](?=\s|$)(?<![\d)]\s:)(?<!\.\.)|(?<=[{LETTER}]):
        |(?<=\ ):[a-z_]{{2,40}}:|(?<=[\w ])\[\d\d?\](?=[.,;]|\ *$)|\\not\s?\\?\w*=?
        |\\(?:[lg]eq?|[lg]t|neq?|implies|iff|to|(?:Long)?[rR]ightarrow|Leftrightarrow|therefore|checkmark)\b)
    | (?P<RELATION>(?:[=＝]\ *)?(?:≈|\\approx(?![a-z]))|[=＝](?:\ *(?P<roughly>~|{_ROUGHLY}))?|≡|\\equiv(?![a-z]))
    | (?P<OPERATOR>\*\*|[-+*/×÷·⋅∙−–^]|\\(?:times|cdot|div|b?mod)(?![a-z]))
    | (?P<OPEN>[(\[{{]) | (?P<CLOSE>[)\]}}]) | (?P<MATHS>\\[A-Za-z]+|[,!|_√∛⌊⌋⌈⌉%°⁰¹²³⁴-⁹⁻₀-₉])
    | (?P<UNKNOWN>\S))""",
    re.VERBOSE,
)
_KINDS = {kind.name: kind for kind in Kind}
_PLAIN_INTEGER = re.compile(
    r"\d{1,18}(?! ?(?:[*×]|\\times|\\cdot) ?10\D)"
    r"(?= ?(?:[+*=)}×^]|- |\\[a-z]|$)|[.,](?: |$))"
)
_TIMES_X = re.compile(r"[xX](?: +[$€£(]| *[$€£]?\.?\d)")
_REPEATING = re.compile(r"\.?\\(?:overline|bar)\{\d+\}")
_BINDS_TIGHTER = re.compile(r"[\^!²³(\\π√]|\*\*")
_DATE_LIKE = re.compile(r"\d+(?:([-/.])\d\d?\1\d{4}\b|(?<=\d{4})-\d\d-\d\d\b|(?:st|nd|rd|th)? [A-Z])")
_TIME_LIKE = re.compile(r"\d\d?(?::\d\d|h\d\d\b|(?:\.\d\d)? ?[ap]\.?m\b| o'clock| Uhr)", re.IGNORECASE)
_COMPOUND = re.compile(r",? (?:and )?\d")
_MARKED = re.compile(r"['′] ?\d|p\b")  # feet and inches; pence
_TWO_NUMBERS = re.compile(r"\d{1,3} ([1-9]\d\d(?:\.\d{1,18})?)")  # as in "on day 2 150 + 20 = 170 came"
_SPACES = re.compile(" *")
_FIGURES = re.compile(r"(?:[.,]?\d)*")
_OPERAND = re.compile(r" +[-−]?(?:[$€£(]|\.?\d|\\[a-z])")
_ONE = Fraction(1)
_LOOK_BACK = 16
_OTHER_SCRIPTS = "\u0530"
_OVERFULL_TIME = re.compile(r"([01]?\d|2[0-3]):([6-9]\d)(?![\d:])")


def _decimal(text: str, start: int, decimal: DecimalMark | None) -> Numeral | None:
    """A text's decimal mark is a weak sign, so it orders the readings of "1,234" but seldom rules one out."""
    number = decimal_at(text, start)
    if number and (pair := _TWO_NUMBERS.fullmatch(text, start, number.end)):
        return number._replace(other=Fraction(pair[1]))
    if number and number.other and decimal and (settled := decimal_at(text, start, decimal)):
        return settled if decimal == "." else settled._replace(other=number.value + number.other - settled.value)
    if number is None or number.step == 1 or "." in text[start : number.end]:
        return number
    if text[start - 1 : start] == "=" and text[number.end : number.end + 1] in ("+", "-", "*"):
        return None  # 2+2=4,3+3=6
    misgrouped = decimal != "," and number.step < Fraction(1, 1000) and number.value >= 1  # 19,4400
    return Numeral(number.value / number.step, _ONE, number.end, number.value) if misgrouped else number


def _numeral(text: str, start: int, decimal: DecimalMark | None) -> Numeral | None:
    """1/2 and 3 × 10^8 are each one number, so that 1/2 ÷ 1/4 is 2, unless a power or the like binds tighter."""
    number, before = _decimal(text, start, decimal), text[max(0, start - _LOOK_BACK) : start]
    if number is None or before.endswith(("^", "√")):
        return number
    if fraction := fraction_at(text, start):
        return number if _BINDS_TIGHTER.match(text, fraction.end) or "-" in text[start : fraction.end] else fraction
    divides = before.rstrip().endswith(("/", "÷")) and "10" not in before
    is_mantissa = text[number.end : number.end + 1] in ("e", "E") or (1 <= number.value < 10 and not divides)
    whole = digits_at(text, start, decimal) if is_mantissa else number
    return number if whole and whole.end == number.end else whole


def _add_unit(token: Lexeme, number: Numeral, text: str, decimal: DecimalMark | None) -> None:
    token.scale, token.end = scale_at(text, number.end, money=bool(token.unit), whole=number.step == 1)
    token.lettered = token.end == number.end + 1 and not token.unit
    gap = _SPACES.match(text, token.end)
    start = gap.end() if gap else token.end
    found = with_rate(token.unit, text, token.end) if token.unit else unit_at(text, start)
    if found and not (found[0].name == "%" and re.match(r" % \d", text[token.end : token.end + 4])):
        token.lettered |= not token.unit and text[start].isalpha() and not text[start + 1 : start + 2].isalpha()
        token.unit, token.end = found
    if (token.unit and _COMPOUND.match(text, token.end)) or _MARKED.match(text, token.end):
        whole = quantity_at(text, token.start, decimal, token.start)
        if whole and whole.high is None and whole.span[1] > token.end:
            token.number = Numeral(whole.value, whole.step, whole.number_span[1])
            token.unit, token.end = whole.unit, whole.span[1]
            token.lettered = whole.text.endswith("p")


def _time(time: Time) -> Lexeme:
    start, end = time.span
    return Lexeme(Kind.NUMBER, time.text, start, end, Numeral(Fraction(time.seconds), _ONE, end), start, time=time)


def _number(text: str, match: re.Match[str], decimal: DecimalMark | None) -> Lexeme:
    start = match.start()
    if plain := _PLAIN_INTEGER.match(text, start):
        return Lexeme(
            Kind.NUMBER, plain[0], start, plain.end(), Numeral(Fraction(int(plain[0])), _ONE, plain.end()), start
        )
    if _TIME_LIKE.match(text, start) and (time := time_at(text, start)):
        return _time(time)
    if overfull := _OVERFULL_TIME.match(text, start):
        return _time(Time(overfull.span(), overfull[0], int(overfull[1]) * 3600 + int(overfull[2]) * 60))
    if _DATE_LIKE.match(text, start) and (date := date_at(text, start)):
        return Lexeme(Kind.UNKNOWN, date.text, *date.span)
    currency = currency_signs().get(text[start])
    number_start = start + len(match[0]) - len(match[0][1:].lstrip()) if currency else start
    number = _numeral(text, number_start, decimal)
    if number is None:
        digits = _FIGURES.match(text, match.end())
        return Lexeme(Kind.UNKNOWN, match[0], start, digits.end() if digits else match.end())
    if repeating := _REPEATING.match(text, number.end):
        return Lexeme(Kind.MATHS, text[number_start : repeating.end()], start, repeating.end())
    number = with_part(number, text, number.end)
    token = Lexeme(Kind.NUMBER, "", start, number.end, number, number_start, unit=currency)
    _add_unit(token, number, text, decimal)
    token.text = text[start : token.end]
    return token


def _phrase(text: str, start: int) -> Lexeme | None:
    match = _PHRASE.match(text, start)
    if not match:
        return None
    if match["relation"]:
        sign = "≈" if match["roughly"] else "="
        return Lexeme(Kind.RELATION, sign, *match.span(), worded=True, relative="which" in match[0])
    phrase, operates = match[0].lower(), _OPERAND.match(text, match.end())
    if phrase in _PREFIXES:
        return Lexeme(Kind.MATHS, _PREFIXES[phrase], *match.span(), worded=True) if operates else None
    sign = _OPERATORS.get(phrase, "")
    if sign.startswith("^"):
        return Lexeme(Kind.MATHS, sign, *match.span(), worded=True)
    # "3 times a day" multiplies nothing.
    return Lexeme(Kind.OPERATOR, sign, *match.span(), worded=True) if sign and (operates or sign != "*") else None


def _multiplies(text: str, match: re.Match[str], last: Lexeme) -> bool:
    """The x of "3 x 4" and the "of" of "15% of 80"."""
    if match[0] not in ("x", "X"):
        return _is_share(last) and bool(_OPERAND.match(text, match.end()))
    if not _TIMES_X.match(text, match.start()) or last.kind not in (Kind.NUMBER, Kind.CLOSE, Kind.WORD):
        return False
    return last.end < match.start() or (text[match.end()] != " " and last.text != "0")  # 0x10 is hexadecimal


def _is_word(text: str, match: re.Match[str], last: Lexeme | None) -> bool:
    """Whether letters are prose, and not variables or a function."""
    word, after = match[0], text[match.end() : match.end() + 2]
    if word[0] >= _OTHER_SCRIPTS:
        return True
    if len(word) == 1:
        return word in "àéè" or (word in "aAI" and after[:1] == " " and (after[1:].isalnum() or after[1:] == "$"))
    follows_operand = last is not None and last.kind in (Kind.NUMBER, Kind.CLOSE)
    if (
        (last and follows_operand and last.end == match.start())
        or after[:1] in ("(", "^", "_")
        or after[:1].isdecimal()
    ):
        return False
    if word.isupper() and len(word) == 2:
        return False
    return word in ("and", "or") or not is_vocabulary(word)


def _word(text: str, match: re.Match[str], last: Lexeme | None) -> Lexeme:
    word, (start, end) = match[0], match.span()
    if word.lower().partition("-")[0] in _PHRASE_STARTS and (phrase := _phrase(text, start)):
        return phrase
    if last and (word in ("x", "X") or word in cue_words("shares")) and _multiplies(text, match, last):
        return Lexeme(Kind.OPERATOR, "*", start, end, worded=len(word) > 1)
    if (text[end : end + 1] == "(" or word in ("pi", "π")) and (is_vocabulary(word) or word in ("C", "P")):
        return Lexeme(Kind.MATHS, word, start, end)
    return Lexeme(Kind.WORD if _is_word(text, match, last) else Kind.UNKNOWN, word, start, end)


def _is_share(token: Lexeme) -> bool:
    """Whether "of" after it multiplies."""
    if token.unit:
        return token.unit.name == "%"
    return token.text == "}" or (token.number is not None and 0 < token.number.value < 1)


def tokenize(text: str, start: int, end: int, decimal: DecimalMark | None) -> Iterator[Lexeme]:
    last, in_table = None, text.startswith("| ", start) and text.endswith("|", start, end)
    while match := _TOKEN.search(text, start, end):
        kind = _KINDS[match.lastgroup or ""]
        if kind is Kind.NUMBER:
            last = _number(text, match, decimal)
        elif kind is Kind.WORD:
            last = _word(text, match, last)
        elif kind is Kind.RELATION:
            sign = "≡" if match[0] in ("≡", r"\equiv") else "=" if match[0] in "=＝" else "≈"
            last = Lexeme(kind, sign, *match.span())
        elif in_table and match[0] == "|":
            last = Lexeme(Kind.BREAK, "|", *match.span())
        elif match[0] == "%" and text[match.start() - 1] == " " and text[match.end() : match.end() + 1] == " ":
            last = Lexeme(Kind.OPERATOR, "mod", *match.span())
        else:
            which = _phrase(text, match.start()) if match[0] == "," else None
            last = which or Lexeme(kind, match[0], *match.span())
        yield last
        start = last.end
