"""Totals over a list of records, such as the lines of an order."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations

from assay.checks.grounding.mentions import Mention
from assay.text.facts import Quantity

_COUNT_KEYS = frozenset({"qty", "quantity", "count", "units", "seats", "nights", "hours"})
_MAX_EXTRAS = 6

_Total = tuple[Fraction, tuple[Mention, ...]]


def _is_whole(first: Mention, length: int) -> bool:
    return length > 1 and first.passage is not None and first.passage.list_length in (0, length)


def totals(given: Sequence[Mention]) -> Iterator[_Total]:
    """The sum of each column, plain and times each record's count; then the same with charges from outside the list."""
    columns: dict[str, list[tuple[Fraction, str | None, Mention]]] = defaultdict(list)
    extras = []
    for one in given:
        if isinstance(one.fact, Quantity) and (passage := one.passage) and passage.form == "field":
            if passage.is_one_of_many or (passage.record or "").count("/") or passage.key.isdigit():
                columns[passage.key if passage.is_one_of_many else passage.label].append(
                    (one.fact.value, passage.record, one)
                )
            else:
                extras.append((one.fact.value * (-1 if "discount" in passage.key else 1), one))
    counts = {record: value for key in columns if key in _COUNT_KEYS for value, record, _ in columns[key]}
    for column in (column for column in columns.values() if _is_whole(column[0][2], len(column))):
        terms = tuple(one for _, _, one in column)
        plain = sum((value for value, _, _ in column), Fraction())
        scaled = sum((value * counts.get(record, 1) for value, record, _ in column), Fraction())
        # Unit prices added up without their counts are the usual wrong total.
        is_counted = terms[0].passage is not None and any(
            word in terms[0].passage.key for word in ("price", "cost", "rate")
        )
        for size in range(4):
            for added in combinations(extras[:_MAX_EXTRAS], size):
                total = (scaled if is_counted else plain) + sum(value for value, _ in added)
                yield total, (*terms, *(one for _, one in added))
