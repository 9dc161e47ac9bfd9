"""Whether a source's figure can stand in for a wrong one, and how to write it there.

The checks are weakest on a figure that is copied from a source, so passing them again shows little. A figure that
was worked out, or that counts something else, is therefore never replaced: its sentence is dropped.
"""

import re
from collections.abc import Sequence
from fractions import Fraction

from assay.repair.bearing import is_turned
from assay.repair.shelf import weighty
from assay.repair.wording import pattern, table
from assay.text.facts import Date, Fact, Quantity
from assay.text.facts.match import comparable, same
from assay.text.facts.numbers import write_number
from assay.text.facts.reader import read_facts
from assay.text.passages import Passage
from assay.text.words import read_words

_CENT = Fraction(1, 100)
_REACH = 40
_WORKED_OUT = r"{working}|(?!{not_superlative})\b[a-z]{3,}est\b"
_RATED = re.compile(r"\b(?:per|each)\b[^,.;]*$", re.IGNORECASE)
_JOINED = re.compile(r"(?<=\w)-(?=[^\W\d]+$)")
_PERIOD = re.compile(r"\b(second|minute|hour|day|night|week|month|year|mile|litre|liter|metre|meter|dollar|euro)s?$")


def fits(old: Fact, new: Fact, sentence: str, passage: Passage, asked: str) -> bool:
    """`old` has its span in `sentence`; `passage` is where `new` comes from, and `asked` what the user said."""
    others = [fact for fact in read_facts(sentence) if fact.span != old.span]
    users, source = read_facts(asked), passage.reading()
    is_users = any(same(old, figure) for figure in users)
    if "=" in sentence[: old.span[0]] or is_turned(sentence, source):
        return False
    if any(same(new, other) for other in others) or (is_users and others):
        return False
    if not (isinstance(old, Quantity) and isinstance(new, Quantity)):
        return True
    if (new.high and old.bound not in ("exactly", "about")) or (old.value == new.value and _is_vaguer(new, old)):
        return False
    if any(found[0].lower() not in source.lower() for found in pattern(_WORKED_OUT).finditer(f"{asked}\n{sentence}")):
        return False
    counts = [fact for fact in (*others, *users) if isinstance(fact, Quantity) and _is_new(fact, source, old)]
    is_for_user = any(count in others and same(count, figure) for count in counts for figure in users)
    if is_for_user or (counts and _is_rate(new, source) and not _is_rate(old, sentence)):
        return False
    return bool(old.unit) or _counts_the_same(old, new, sentence, passage)


def _is_vaguer(new: Quantity, old: Quantity) -> bool:
    return new.unit is None or (old.unit is not None and old.unit.amount == new.unit)


def _is_new(count: Quantity, source: str, old: Quantity) -> bool:
    return not comparable(count, old) and not any(same(count, fact) for fact in read_facts(source))


def _is_rate(figure: Quantity, text: str) -> bool:
    before, found, after = text.partition(figure.text)
    follows, precedes = pattern(r"\s*(?:/|(?:for\s)?{rating})").match(after), re.search(_RATED, before[-_REACH:])
    return bool((figure.unit and figure.unit.amount) or follows or (found and precedes))


def _counts_the_same(old: Quantity, new: Quantity, sentence: str, passage: Passage) -> bool:
    """A bare number is known by the words beside it."""
    source = passage.reading()
    theirs = weighty(source) if passage.key else frozenset[str]().union(*_neighbours(source, read_facts(source), new))
    return any(ours & theirs for ours in _neighbours(sentence, [old], old)) or len(weighty(sentence)) < 2


def _neighbours(text: str, facts: Sequence[Fact], figure: Fact) -> list[frozenset[str]]:
    """For each mention of the figure, the two words that count on either side of it."""
    words = [word for word in read_words(text) if word.kind == "content"]
    return [
        frozenset(
            [word.sense for word in words if word.span[1] <= fact.span[0]][-2:]
            + [word.sense for word in words if word.span[0] >= fact.span[1]][:2]
        )
        for fact in facts
        if same(fact, figure)
    ]


def restyled(old: Fact, new: Fact) -> str:
    """The new figure in the manner of the old: "£8.00" becomes "£18.40", where the source has "18.4 GBP"."""
    if isinstance(old, Date) and isinstance(new, Date):
        return _date_like(old, new)
    if not (isinstance(old, Quantity) and isinstance(new, Quantity)) or old.high or new.high:
        return new.text
    number, text = number_of(new), new.text
    if old.step == _CENT and 0 < new.step <= 1 and new.step >= _CENT and not new.worded:
        number = write_number(new.value, number_of(old))
    if _is_same_unit(old, new) and not (old.worded and not new.worded and " " not in old.text):
        start, end = (edge - old.span[0] for edge in old.number_span)
        text = old.text[:start] + number + old.text[end:]
    if _JOINED.search(old.text):  # "a 30-day trial"
        return _PERIOD.sub(r"\1", re.sub(r" (?=[^\W\d]+$)", "-", text))
    return _PERIOD.sub(r"\1" if new.value == 1 else r"\1s", _JOINED.sub(" ", text)) if _ends_in_unit(new) else text


def _date_like(old: Date, new: Date) -> str:
    """A date in English words stays in words, with no part that it did not have."""
    months = ["", *table("words")["months"].split(", ")]
    month = months[old.month or 0]
    if not (month and month[:3] in old.text and new.month and new.day) or new.swappable or old.weekday is not None:
        return new.text
    month, year = months[new.month], f" {new.year}" if old.year and new.year else ""
    if not old.day:
        return month + year
    return f"{new.day} {month}{year}" if old.text[0].isdigit() else f"{month} {new.day}{',' * bool(year)}{year}"


def number_of(figure: Quantity) -> str:
    return figure.text[figure.number_span[0] - figure.span[0] : figure.number_span[1] - figure.span[0]]


def _ends_in_unit(figure: Quantity) -> bool:
    """As "30 days" does, and "$30 a day" does not."""
    return figure.unit is not None and figure.unit.amount is None and "/" not in figure.unit.name


def _is_same_unit(old: Quantity, new: Quantity) -> bool:
    """A figure in two parts, such as "2 hours 30 minutes", has no one place for a number."""
    if not (old.unit and new.unit) or any(len(re.findall(r"\d[\d.,]*", one.text)) > 1 for one in (old, new)):
        return False
    same_money = bool(old.unit.currencies & new.unit.currencies) and old.unit.factor == new.unit.factor
    return old.unit == new.unit or (same_money and old.unit.dimension == new.unit.dimension)
