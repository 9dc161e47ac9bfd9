"""Numbers written in words, and the scale words that may follow any number."""

import re
from fractions import Fraction

from assay.text.facts.numbers import Numeral
from assay.text.lexicon import END, LETTER, SPACE, WORDS, any_of, split_words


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
