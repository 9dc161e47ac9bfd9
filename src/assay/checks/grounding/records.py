"""A claim about one record, named by its id, that gives the value of another record like it."""

import re
from collections.abc import Iterator, Sequence

from assay.checks.grounding.figures import Figure
from assay.checks.grounding.index import Entry, Index
from assay.checks.grounding.query import Query
from assay.checks.grounding.wording import Clash
from assay.core.verdict import Span
from assay.text.facts.match import follows
from assay.text.words import ordered_list, word_list

_REACH = 24


def record_clashes(query: Query, index: Index, related: Sequence[Entry], figures: Sequence[Figure]) -> Iterator[Clash]:
    """The model reads one id much like another, so this is settled by rule."""
    codes = {fact.text for fact in query.facts if fact.kind == "code"}
    fields = [entry for entry in related if entry.passage.form == "field" and entry.passage.is_one_of_many]
    names = [entry for entry in fields if {entry.passage.text} == codes]
    if not names or any(word.negated or word.text.lower() in word_list("future") for word in query.words):
        return
    own = [entry for name in names for entry in _record_of(name, index)]
    for other in fields:
        same_key = [entry for entry in own if entry.passage.key == other.passage.key]
        if other in own or not same_key or not _is_like(other, names[0], index):
            continue
        span = _where_said(other, query, figures)
        is_own_too = any(_where_said(entry, query, figures) == span for entry in own)
        if span and not is_own_too and not any(_is_borne(entry, other, query, figures) for entry in same_key):
            right, said = same_key[-1].passage, query.claim.text[span[0] : span[1]]
            message = f"The answer says {said}, as another record does; {names[0].passage.text} has"
            yield Clash("field_mismatch", f"{message} {right.key}: {right.text}.", span, right.evidence())


def _record_of(entry: Entry, index: Index) -> list[Entry]:
    within = f"{entry.passage.record}/"
    return [one for one in (entry, *index.beside(entry, _REACH)) if (one.passage.path or "").startswith(within)]


def _is_like(other: Entry, name: Entry, index: Index) -> bool:
    """Whether its record has an id of the same sort."""
    return any(one.passage.key == name.passage.key for one in _record_of(other, index))


def _where_said(entry: Entry, query: Query, figures: Sequence[Figure]) -> Span | None:
    if entry.mentions:
        said = (figure.said.fact for figure in figures if not figure.is_small_word)
        return next((fact.span for fact in said if any(follows(fact, one.fact) for one in entry.mentions)), None)
    found = re.search(rf"\b{re.escape(entry.passage.text)}\b", query.claim.text, re.IGNORECASE)
    return found.span() if found else None


def _is_borne(own: Entry, other: Entry, query: Query, figures: Sequence[Figure]) -> bool:
    """The claim gives the right value too, or a stage that the record has passed: what is delivered has shipped."""
    stages, (reached, said) = ordered_list("stages"), (entry.passage.text.lower() for entry in (own, other))
    has_passed = said.endswith("ed") and reached in stages and said in stages[: stages.index(reached)]
    return has_passed or _where_said(own, query, figures) is not None
