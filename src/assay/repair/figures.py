"""The figures of a text, as repair counts them."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from assay.core.verdict import Span
from assay.text.citations import blank_marks
from assay.text.facts import Fact, Quantity
from assay.text.facts.match import same
from assay.text.facts.reader import read_facts


def facts_of(text: str) -> list[Fact]:
    """Without the numbers of citation marks, and a bare "one" or "second", which is often no count at all."""
    return [fact for fact in read_facts(blank_marks(text)) if not _is_small_word(fact)]


def _is_small_word(fact: Fact) -> bool:
    return isinstance(fact, Quantity) and fact.worded and not fact.unit and (fact.ordinal or fact.value <= 1)


def within(facts: Sequence[Fact], span: Span) -> Sequence[Fact]:
    """Those that overlap the span."""
    first = bisect_right(facts, span[0], key=lambda fact: fact.span[1])
    return facts[first : bisect_left(facts, span[1], key=lambda fact: fact.span[0])]


def repeats(mention: Fact, figure: Fact) -> bool:
    """Working often leaves out the unit or the period: "40 × 12" and "$40" both repeat "$40 a month"."""
    if not (isinstance(mention, Quantity) and isinstance(figure, Quantity)):
        return same(mention, figure)
    is_same_number = (mention.value, mention.high, mention.ordinal) == (figure.value, figure.high, figure.ordinal)
    amounts = [(unit.amount or unit) for unit in (mention.unit, figure.unit) if unit]
    return same(mention, figure) or (is_same_number and len({(unit.dimension, unit.factor) for unit in amounts}) < 2)
