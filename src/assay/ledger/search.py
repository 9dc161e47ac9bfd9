"""Finding entries by their labels, kind, time and parent."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from assay.ledger.database import Transaction
from assay.ledger.leaves import label_term, timestamp

Condition = tuple[str, *tuple[object, ...]]
"""SQL on an entry `e`, and the values of its marks."""

NOT_AN_ATTEMPT: Condition = (
    "(e.parent IS NULL OR EXISTS (SELECT 1 FROM assay_terms WHERE entry = e.entry AND term = ?))",
    label_term("decision", "refused"),
)
"""Leaves out the verdicts that are listed under their step: its repairs, re-measures and alternatives."""


@dataclass(frozen=True)
class Query:
    """An entry must meet every condition."""

    labels: Sequence[tuple[str, str]] = ()
    """Names and values, the rarest first: the first is looked up, and the others only sift what it finds."""
    kind: str | None = None
    parent: int | None = None
    since: datetime | None = None
    until: datetime | None = None
    also: Sequence[Condition] = ()


def _times(query: Query, column: str) -> list[tuple[str, object]]:
    bounds = ((f"{column} >= ?", query.since), (f"{column} < ?", query.until))
    return [(condition, timestamp(moment)) for condition, moment in bounds if moment]


def _where(conditions: Sequence[Condition]) -> tuple[str, list[object]]:
    return " AND ".join(sql for sql, *_ in conditions), [value for _, *values in conditions for value in values]


def narrow(transaction: Transaction, query: Query, among: range) -> range:
    """The part of `among` that the query's times can fall in. Hosts' clocks differ, so it may hold others too."""
    if not (query.since or query.until):
        return among
    where, values = _where(_times(query, "time"))
    # `+ 0` has the store use the index on time, and not walk the whole log in order.
    [(first, last)] = transaction.run(
        f"SELECT min(entry + 0), max(entry + 0) FROM assay_entries WHERE {where}", *values
    )
    return range(0) if first is None else range(max(among.start, first), min(among.stop, last + 1))


def find(transaction: Transaction, query: Query, among: range, limit: int, *, newest: bool = False) -> list[int]:
    """The oldest or newest `limit` matches, in the log's order."""
    terms = [label_term(name, value) for name, value in query.labels]
    tables = "assay_terms t JOIN assay_entries e ON e.entry = t.entry" if terms else "assay_entries e"
    order = "t.entry" if terms else "e.entry"
    has_term = "EXISTS (SELECT 1 FROM assay_terms WHERE entry = e.entry AND term = ?)"
    conditions: list[tuple[str, object]] = [
        (f"{order} >= ?", among.start),
        (f"{order} < ?", among.stop),
        *(("t.term = ?", term) for term in terms[:1]),
        *((has_term, term) for term in terms[1:]),
        ("e.kind = ?", query.kind),
        ("e.parent = ?", query.parent),
        *_times(query, "e.time || ''"),  # not by the index on time, which would sort all matches for each page
    ]
    where, values = _where([*(condition for condition in conditions if condition[1] is not None), *query.also])
    sql = f"SELECT {order} FROM {tables} WHERE {where} ORDER BY {order} {'DESC' if newest else 'ASC'} LIMIT ?"
    return sorted(index for (index,) in transaction.run(sql, *values, limit))


def find_all(transaction: Transaction, query: Query, among: range) -> list[int]:
    return find(transaction, query, among, len(among))


def with_descendants(transaction: Transaction, indexes: Iterable[int]) -> list[int]:
    """These entries and all that belong to them, however far down, in order."""
    family = generation = set(indexes)
    while generation:
        children = transaction.run_among("SELECT entry FROM assay_entries WHERE parent IN (?)", list(generation))
        generation = {child for (child,) in children} - family
        family |= generation
    return sorted(family)
