"""Units: finding one in a text, and converting between them exactly."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

from assay.text.facts import Dimension, Unit
from assay.text.lexicon import END, LETTER, SPACE, any_of, load_table, split_words, word_set

MONEY: Dimension = (("money", 1),)
_TEMPERATURE: Dimension = (("temperature", 1),)
_PERIODS: tuple[Dimension, ...] = ((("time", 1),), (("month", 1),), (("business_day", 1),))
_MAX_RATES = 2  # as in mg/kg/day

_TOKEN = rf"[°º][CF]{END}|[A-Z]{{1,2}}\$|[{LETTER}]{{1,24}}(?:[23]{END})?|[^\s\d{LETTER}]"
_NAME = re.compile(rf"({_TOKEN})(?:(?:{SPACE}|-|\. )([{LETTER}]{{1,24}}))?")
_POWER_BEFORE = re.compile(rf"(?i:(square|sq\.?)|cubic|cu\.?)(?:{SPACE}|-)")
_POWER_AFTER = re.compile(rf"(²|\^2(?!\d)|\^\{{2\}}| squared{END})|³|\^3(?!\d)|\^\{{3\}}| cubed{END}")
_RATE = re.compile(rf"{SPACE}?/{SPACE}?|(?:{SPACE}|-)({any_of(word_set('rate'))})(?:{SPACE}|-)")
_WORD_FOLLOWS = re.compile(rf"{SPACE}+(?!(?:x|by|long|wide|tall|high|deep|thick|and|or){END})[\w$€£(\"“]|-\w")
_NAME_FOLLOWS = re.compile(r"[-'’][a-zA-Z]| [A-Z][a-z]")


@dataclass
class _Table:
    symbols: dict[str, Unit] = field(default_factory=dict)
    words: dict[str, Unit] = field(default_factory=dict)

    def add(self, unit: Unit, symbols: list[str], words: list[str]) -> None:
        self.symbols.update(dict.fromkeys(symbols, unit))
        self.words.update({form: unit for word in words for form in (word, word + "s")})

    def get(self, spelling: str) -> Unit | None:
        return self.symbols.get(spelling) or self.words.get(spelling.lower())


def _dimension(written: str) -> Dimension:
    parts = (part.partition("^") for part in written.split())
    return tuple((base, int(power or 1)) for base, _, power in parts)


def _entries(data: dict[str, Any]) -> Iterator[tuple[Unit, list[str], list[str]]]:
    for name, (size, symbols, words, codes) in data["money"].items():
        yield from (
            (Unit(code, MONEY, Fraction(1), currencies=frozenset([code])), [code], []) for code in codes.split()
        )
        yield (
            Unit(name, MONEY, Fraction(size), currencies=frozenset(codes.split())),
            symbols.split(),
            split_words(words),
        )
    for dimension, units in data["units"].items():
        for name, (size, symbols, words, *prefixes) in units.items():
            unit = Unit(name, _dimension(dimension), Fraction(size), Fraction(data["offsets"].get(name, 0)))
            yield unit, symbols.split(), split_words(words)
            for prefix in "".join(prefixes).split():
                scale, spoken = data["prefixes"][prefix]
                letters = "µμu" if prefix == "µ" else prefix
                yield (
                    Unit(prefix + name, unit.dimension, unit.factor * Fraction(scale)),
                    [letter + symbol for letter in letters for symbol in symbols.split()],
                    [start + word for start in spoken.split() for word in split_words(words)],
                )


@cache
def _table() -> _Table:
    data = load_table("units.toml")
    entries = list(_entries(data))
    named = {unit.name: unit for unit, _, _ in entries}
    table = _Table()
    for unit, symbols, words in entries:
        others = tuple(named[name] for name in data["others"].get(unit.name, ()))
        table.add(replace(unit, others=others) if others else unit, symbols, words)
    # "KG" and "kwh" can mean only one thing; "mw" can mean two, and so means neither.
    folded: dict[str, list[Unit]] = {}
    for symbol, unit in table.symbols.items():
        folded.setdefault(symbol.lower(), []).append(unit)
    for symbol, units in folded.items():
        if (len(symbol) > 2 or symbol[0] == "k") and len(symbol) > 1 and len({unit.name for unit in units}) == 1:
            table.words.setdefault(symbol, units[0])
    return table


@cache
def currency_signs() -> dict[str, Unit]:
    """The symbols and codes that may stand before a sum of money."""
    return {sign: unit for sign, unit in _table().symbols.items() if unit.currencies and unit.factor == 1}


def _named(text: str, start: int) -> tuple[Unit, int] | None:
    match = _NAME.match(text, start)
    if not match:
        return None
    table, first = _table(), match[1]
    if match[2] and (unit := table.words.get(f"{first} {match[2]}".lower())):
        return unit, match.end()
    unit = table.get(first)
    if unit is None:
        pair = None if first.isascii() else table.symbols.get(text[start : start + 2])  # Chinese has no spaces
        return (pair, start + 2) if pair else None
    if unit.name == "°" and match[2] and (scale := table.get(match[2])) and scale.dimension == _TEMPERATURE:
        return scale, match.end()
    # "5 in the box", "3 A grades", "2 L-shaped desks" and "11 W Main Street" hold no unit.
    end = match.end(1)
    if first in ("in", "A", "bar") and _WORD_FOLLOWS.match(text, end) and text[start - 1 : start].isspace():
        return None
    return None if len(first) == 1 and first.isupper() and _NAME_FOLLOWS.match(text, end) else (unit, end)


@lru_cache(maxsize=256)
def _raised(unit: Unit, power: int) -> Unit:
    dimension = tuple((base, old * power) for base, old in unit.dimension)
    return Unit(unit.name + "²³"[power - 2], dimension, unit.factor**power)


def _powered(text: str, start: int) -> tuple[Unit, int] | None:
    before = _POWER_BEFORE.match(text, start)
    found = _named(text, before.end() if before else start)
    if found is None or found[0].currencies:
        return found
    unit, end = found
    if before:
        return _raised(unit, 2 if before[1] else 3), end
    after = _POWER_AFTER.match(text, end)
    return (_raised(unit, 2 if after[1] else 3), after.end()) if after else found


def _per(top: Unit, bottom: Unit) -> Unit:
    periodic = bottom.dimension in _PERIODS and top.dimension not in ((("length", 1),), (("data", 1),))
    return Unit(
        name=f"{top.name}/{bottom.name}",
        dimension=top.dimension + tuple((base, -power) for base, power in bottom.dimension),
        factor=top.factor / bottom.factor,
        currencies=top.currencies,
        others=tuple(_per(other, bottom) for other in top.others),
        amount=top if periodic or top.currencies else None,
    )


def with_rate(unit: Unit, text: str, end: int) -> tuple[Unit, int]:
    """The unit with any "per hour" or "/kg" that follows it at `end`, and where that stops."""
    for _ in range(_MAX_RATES):
        link = _RATE.match(text, end)
        found = link and _powered(text, link.end())
        if not link or not found or found[0].currencies or unit.offset:
            break
        if (
            link[1] not in (None, "per")
            and text.startswith("second", link.end())
            and _WORD_FOLLOWS.match(text, found[1])
        ):
            break  # "$5 a second time"
        unit, end = _per(unit, found[0]), found[1]
    return unit, end


def unit_at(text: str, start: int) -> tuple[Unit, int] | None:
    """The unit that starts at `start`, and where it ends."""
    found = _powered(text, start)
    return found and with_rate(found[0], text, found[1])


def read_unit(text: str) -> Unit | None:
    """The unit that the whole text names."""
    text = text.strip()
    found = unit_at(text, 0)
    return found[0] if found and found[1] == len(text) else None


def convertible(one: Unit, other: Unit) -> bool:
    return one.dimension == other.dimension and (not one.currencies or bool(one.currencies & other.currencies))


def convert(value: Fraction, unit: Unit, to: Unit) -> Fraction | None:
    """The value in another unit; None between dimensions or currencies."""
    return (value * unit.factor + unit.offset - to.offset) / to.factor if convertible(unit, to) else None
