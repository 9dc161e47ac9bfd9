"""Numbers in digits and in words, and the signs that a text counts in another base or by a modulus."""

import re
import unicodedata
from decimal import Decimal
from fractions import Fraction
from typing import Literal, NamedTuple

from assay.core.case import Case
from assay.core.digits import COMMA_GROUPS, POINT_GROUPS, SPACED_GROUPS
from assay.core.limits import MAX_INTEGER_BITS
from assay.text.lexicon import END, LETTER, SPACE, WORDS, any_of, split_words

DecimalMark = Literal[".", ","]

VULGAR = "¼-¾⅐-⅞"
_MAX_DIGITS = MAX_INTEGER_BITS * 3 // 10
_EXACT, _ONE = Fraction(0), Fraction(1)

_POINT_FORMS = rf"{COMMA_GROUPS}(?:\.\d+)?"
_COMMA_FORMS = rf"{POINT_GROUPS},\d+ | (?=\d+\.\d{{3}}\.\d){POINT_GROUPS}"
_SPACED_FORMS = rf"{SPACED_GROUPS}(?:[.,]\d+)?"
# "2 500 mg tablets" may be two tablets, and "12 737 MAX" twelve aircraft.
_COUNT_AND_SIZE = re.compile(r"\d\d? ([1-9]\d\d)(?: ?(?:[mk]?[gl]|mL|[cm]m|oz|[GM]B) [a-z]+s\b| [A-Z]{2,4} \d)")
_LATEX_MARK = re.compile(r"\{,\}|,\\! ?|\\,")
_DECIMAL_COMMA = r"(?<!\d,)(?:(?<![(\[{])|(?!\d+,\d+[)\]}]))\d+,\d+(?!,?\d|\.\d)"  # but "1,2,3" and "(2,5)" are lists
_PLAIN = r"\d+(?:[.．]\d+)? | \.\d+"
_DIGITS = re.compile(f"{_POINT_FORMS} | {_COMMA_FORMS} | {_SPACED_FORMS} | {_DECIMAL_COMMA} | {_PLAIN}", re.VERBOSE)
_DIGITS_WITH_POINT = re.compile(f"{_POINT_FORMS} | {_SPACED_FORMS} | {_PLAIN}", re.VERBOSE)
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_EXPONENT = re.compile(
    rf"[eE]([-+−]?\d{{1,5}})(?![{LETTER}\d])"
    rf"|{SPACE}?(?:[×x*·]|\\times|\\cdot){SPACE}?10"
    r"(?:(?:\^|\*\*)(?:[{(]([-+−]?\d{1,5})[})]|([-+−]?\d{1,5})(?![.^]?\d))"
    r"|([⁻⁺]?[⁰¹²³⁴-⁹]{1,5}))"
)
_FRACTION = re.compile(r"(?:(\d{1,9})(?: |-| and ))?(?<![/\d])(\d{1,999})[/⁄](\d{1,999})(?:th|rd)?s?(?![/\d]|[.,]\d)")
_VULGAR = re.compile(rf"(?:(\d{{1,9}}){SPACE}?)?([{VULGAR}])")
_COMMA_IN_DIGITS, _POINT_IN_DIGITS = (
    re.compile(r",\d"),
    re.compile(r"\.\d"),
)  # far quicker to look for than the next two
_COMMA_DECIMALS = re.compile(r"(?<![\d,(\[{])(?:\d+,\d\d?|0,\d+)(?!,?\d)")
_POINT_DECIMALS = re.compile(r"(?<![\d.])(?:\d+\.(?:\d\d?|\d{4,})|0\.\d+)(?!\.?\d)")


class Numeral(NamedTuple):
    """A number with no sign or unit; the fields are those of `Quantity`."""

    value: Fraction
    step: Fraction
    end: int
    other: Fraction | None = None
    ordinal: bool = False


def decimal_mark(text: str) -> DecimalMark | None:
    """The decimal mark of a text, if its numbers show one and only one."""
    comma = _COMMA_IN_DIGITS.search(text) and _COMMA_DECIMALS.search(text)
    point = _POINT_IN_DIGITS.search(text) and _POINT_DECIMALS.search(text)
    return None if bool(comma) == bool(point) else "," if comma else "."


def _mark_of(written: str, decimal: DecimalMark | None) -> str | None:
    """Which character of a number is its decimal mark."""
    marks = [character for character in written if character in ".,．"]
    if not marks or marks.count(marks[-1]) > 1:
        return None
    if _AMBIGUOUS.fullmatch(written):
        return marks[0] if marks[0] == (decimal or ".") else None
    return marks[-1]


def _integer(digits: str) -> int:
    return int(digits if len(digits) < 100 else Decimal(digits))  # `int` alone turns down more than 4,300 digits


def fraction_at(text: str, start: int) -> Numeral | None:
    if match := _VULGAR.match(text, start):
        top, bottom = unicodedata.normalize("NFKC", match[2]).split("⁄")
        return Numeral(int(match[1] or 0) + Fraction(int(top), int(bottom)), _EXACT, match.end())
    match = _FRACTION.match(text, start)
    if not match or not int(match[3]):
        return None
    part = Fraction(int(match[2]), int(match[3]))
    return None if match[1] and part >= 1 else Numeral(int(match[1] or 0) + part, _EXACT, match.end())


def decimal_at(text: str, start: int, decimal: DecimalMark | None = None) -> Numeral | None:
    """The whole or decimal number that starts at `start`; None if there is none, or it is past the limit on size."""
    match = (_DIGITS_WITH_POINT if decimal == "." else _DIGITS).match(text, start)
    if not match or len(written := _LATEX_MARK.sub("'", match[0])) > _MAX_DIGITS:
        return None
    if written.isdecimal():
        return Numeral(Fraction(_integer(written)), _ONE, match.end())
    digits = _integer(re.sub(r"\D", "", written))
    mark = _mark_of(written, decimal or ("," if text[match.end() : match.end() + 2].strip() == "€" else None))
    step = Fraction(1, 10 ** len(written.rpartition(mark)[2]) if mark else 1)
    other = Fraction(digits, 1 if mark else 1000) if decimal is None and _AMBIGUOUS.fullmatch(written) else None
    if pair := _COUNT_AND_SIZE.match(text, start):
        other = Fraction(pair[1])
    return Numeral(digits * step, step, match.end(), other)


def digits_at(text: str, start: int, decimal: DecimalMark | None = None) -> Numeral | None:
    """As `decimal_at`, but also a fraction, a mixed number or scientific notation."""
    number = fraction_at(text, start) or decimal_at(text, start, decimal)
    power = number and _EXPONENT.match(text, number.end)
    if not number or not power:
        return number
    exponent = int(unicodedata.normalize("NFKC", power[power.lastindex or 0]).replace("−", "-"))
    if abs(exponent) > _MAX_DIGITS:
        return None
    scale = Fraction(10) ** exponent
    return Numeral(number.value * scale, number.step * scale, power.end())


def decimal_places(value: Fraction) -> int | None:
    """How many decimals write the value in full; None if they never end."""
    twos = (value.denominator & -value.denominator).bit_length() - 1
    rest, fives = value.denominator >> twos, 0
    while rest % 5 == 0:
        rest, fives = rest // 5, fives + 1
    return max(twos, fives) if rest == 1 else None


def write_number(value: Fraction, like: str = "", *, places: int | None = None) -> str:
    """The value with the decimal mark and grouping of `like`.

    Unless `places` is given, it has as many decimals as `like`, and more if up to six make it exact.
    """
    match = _DIGITS.search(like)
    written = _LATEX_MARK.sub("", match[0]) if match else "0"
    mark = _mark_of(written, decimal_mark(like))
    whole, _, decimals = written.rpartition(mark) if mark else (written, "", "")
    group = next((character for character in whole if not character.isdecimal()), "")
    if places is None:
        needed = decimal_places(value)
        places = max(len(decimals), needed) if needed is not None and needed <= 6 else len(decimals) or 2
    digits = str(Decimal(int(abs(value) * 10**places + Fraction(1, 2)))).zfill(places + 1)
    whole, decimals = digits[: len(digits) - places], digits[len(digits) - places :]
    grouped = format(Decimal(whole), ",f").replace(",", group)
    sign = "" if value >= 0 or not digits.strip("0") else "−" if "−" in like else "-"
    return sign + grouped + ((mark or ("," if group == "." else ".")) + decimals if places else "")


def _counted(small: str, tens: str) -> dict[str, int]:
    numbers = WORDS["numbers"]
    values = {word: value for value, word in enumerate(numbers[small].split())}
    return values | {word: 20 + 10 * index for index, word in enumerate(numbers[tens].split())}


def _by_word(table: dict[str, str]) -> dict[str, int]:
    return {word: int(value) for value, words in table.items() for word in split_words(words)}


CARDINALS = _counted("cardinals", "tens")
ORDINALS = _counted("ordinals", "ordinal_tens") | {"hundredth": 100, "thousandth": 1000}
FOREIGN = _by_word(WORDS["numbers"]["foreign"])
_SCALES = _by_word(WORDS["scales"]["words"])
_SCALE_LETTERS = _by_word(WORDS["scales"]["letters"])
_PARTS = {word: value for word, value in ORDINALS.items() if value > 2} | {"half": 2, "halve": 2, "quarter": 4}
STARTS = frozenset({*CARDINALS, *ORDINALS, *FOREIGN, "a", "an", "half"})

_MAX_WORDS = 48
_NEXT_WORD = re.compile(rf"(?:{SPACE}|[-‐‑]|(?<=and|ion), )?([{LETTER}]+)")
_SCALE = re.compile(rf"(?:{SPACE}|-)?((?i:{any_of(_SCALES)}))(?:(?<![{LETTER}])|{END})(?:(?<=Mio|Mrd)\.(?= ))?")
_SCALE_LETTER = re.compile(any_of(_SCALE_LETTERS) + END + r"(?![/²³^])")
_AND_A_PART = re.compile(rf"(?i)[ -]and[ -](?:(?:a|one)[ -](half|quarter|third)|three[ -]quarters){END}")


class _Words:
    """The words from a place in a text, read only as far as they are asked for."""

    def __init__(self, text: str, start: int) -> None:
        self._text, self._words, self.ends = text, list[str](), [start]

    def __getitem__(self, index: int) -> str:
        while len(self._words) <= min(index, _MAX_WORDS) and (match := _NEXT_WORD.match(self._text, self.ends[-1])):
            self._words.append(match[1].lower())
            self.ends.append(match.end())
        return self._words[index] if index < len(self._words) else ""


def _below_hundred(words: _Words, at: int) -> tuple[int, int] | None:
    value = CARDINALS.get(words[at])
    if value is None:
        return None
    if value >= 20 and 0 < CARDINALS.get(words[at + 1], 0) < 10:
        return value + CARDINALS[words[at + 1]], at + 2
    return value, at + 1


def _below_thousand(words: _Words, at: int) -> tuple[int, int] | None:
    found = (1, 1) if at == 0 and words[0] == "a" and words[1] in _SCALES else _below_hundred(words, at)
    if not found or words[found[1]] != "hundred":
        return found
    value, at = found[0] * 100, found[1] + 1
    rest = _below_hundred(words, at + (words[at] == "and"))
    return (value + rest[0], rest[1]) if rest and words[rest[1]] != "hundred" else (value, at)


def _whole(words: _Words) -> tuple[int, int, int]:
    """The value, what its last word is worth, and the count of words."""
    total, step, used = 0, 0, 0
    while group := _below_thousand(words, used + (used > 0 and words[used] == "and")):
        value, after = group
        scale = _SCALES.get(words[after], 0)
        if scale < 1000:
            return total + value, 1, after
        if step and scale >= step:
            break
        total, step, used = total + value * scale, scale, after + 1
    return total, step, used


def _decimals(words: _Words, whole: int, at: int) -> Numeral:
    value, step = Fraction(whole), Fraction(1)
    while CARDINALS.get(words[at], 10) < 10:
        step /= 10
        value, at = value + CARDINALS[words[at]] * step, at + 1
    return Numeral(value, step, words.ends[at])


def _part(words: _Words, count: int, at: int) -> Numeral | None:
    """ "Two thirds" or "a quarter of". "A third option" and "three quarters in a row" are not fractions."""
    word, after = words[at], words[at + 1]
    size = _PARTS.get(word.removesuffix("s"))
    if size is None or count >= size or (count > 1 and not word.endswith("s")):
        return None
    if words[0] == "a" and after not in ("", "of", "cup", "mile", "million") and word != "half":
        return None
    if word == "quarters" and count != 3:
        return None
    article = after == "of" and words[at + 2] in ("a", "an") and words[at + 3] in ("hour", "mile", "million", "cup")
    return Numeral(Fraction(count, size), Fraction(0), words.ends[at + (3 if article else 1)])


def words_at(text: str, start: int) -> Numeral | None:
    """The English number in words that starts at `start`."""
    words = _Words(text, start)
    if words[0] == "half":
        return Numeral(Fraction(1, 2), Fraction(0), words.ends[1])
    value, step, used = _whole(words)
    if not used:
        if words[0] in ORDINALS:
            return Numeral(Fraction(ORDINALS[words[0]]), Fraction(0), words.ends[1], ordinal=True)
        return _part(words, 1, 1) if words[0] == "a" else None
    if words[used] == "point" and CARDINALS.get(words[used + 1], 10) < 10:
        return _decimals(words, value, used + 1)
    last = ORDINALS.get(words[used], 10)
    if value >= 20 and value % 10 == 0 and last < 10 and (last != 2 or text[words.ends[used]] == "-"):
        return Numeral(Fraction(value + last), Fraction(0), words.ends[used + 1], ordinal=True)
    return _part(words, value, used) or Numeral(Fraction(value), Fraction(step), words.ends[used])


def with_part(number: Numeral, text: str, end: int) -> Numeral:
    """The number with any "and a half" that stands at `end`."""
    match = _AND_A_PART.match(text, end)
    if not match:
        return number
    part = Fraction(1, _PARTS[match[1].lower()]) if match[1] else Fraction(3, 4)
    return Numeral(number.value + part, Fraction(0), match.end())


def scale_at(text: str, start: int, *, money: bool = False, whole: bool = True) -> tuple[int, int]:
    """What the scale words at `start` multiply a number by, and where they end."""
    if match := _SCALE_LETTER.match(text, start):
        counts = money or match[0] in ("k", "K", "M") or (match[0] == "B" and not whole)
        return (_SCALE_LETTERS[match[0]], match.end()) if counts else (1, start)
    scale = 1
    while (match := _SCALE.match(text, start)) and (larger := _SCALES.get(match[1].lower(), 0)) > scale:
        scale, start = scale * larger, match.end()
    return scale, start


_ALL_BASES = range(2, 17)
_NAMED_BASES = {"binary": 2, "ternary": 3, "octal": 8, "hex": 16, "hexadecimal": 16}
_BASE = re.compile(
    rf"\b(?:({any_of(_NAMED_BASES)})|bases?[- ]+(\d\d?|{any_of(CARDINALS)}|[b-z])(?! ?(?:cm|m|in|ft)\b))\b",
    re.IGNORECASE,
)
_MODULUS = re.compile(r"(?:mod(?:ulo|ulus)?|Z\}?_|ℤ_?|Z/|remainders? [^.\n]{0,80}divided by)[ {]*(\d{1,9})\b")


def bases_in(text: str) -> set[int]:
    """The bases other than ten that the text names. "Base b" may be any."""
    known, bases = {**CARDINALS, **_NAMED_BASES}, set[int]()
    for match in _BASE.finditer(text):
        name = (match[1] or match[2]).lower()
        bases.update([int(name)] if name.isdecimal() else [known[name]] if name in known else _ALL_BASES)
    return bases.intersection(_ALL_BASES) - {10}


def moduli_in(text: str) -> list[int]:
    return list(dict.fromkeys(int(digits) for digits in _MODULUS.findall(text) if int(digits) > 1))


def said_before(case: Case) -> str:
    """Where the rules of counting may have been set before the question: in a system prompt, or by the user."""
    prompts = (source for index in case.open_sources if isinstance(source := (case.sources or [])[index], str))
    return "\n".join([*prompts, *(turn.content for turn in case.history if turn.role != "assistant")])
