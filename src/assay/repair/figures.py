"""Putting the right figure, result or mark in place of a wrong one, wherever the answer repeats it."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence

from assay.core.verdict import Finding, Span
from assay.repair.draft import Draft, Edit
from assay.text.compare import same
from assay.text.facts import Fact, Quantity
from assay.text.marks import blank_marks
from assay.text.reader import read_facts

Given = Callable[[str], bool]
"""Whether the question or the sources hold a figure, so that a second mention of it may mean something else."""


def facts_of(text: str) -> list[Fact]:
    """Without the numbers of citation marks, and a bare "one" or "second", which is often no count at all."""
    facts = read_facts(blank_marks(text))
    return [
        fact for fact in facts if not (isinstance(fact, Quantity) and fact.worded and not fact.unit and fact.value < 3)
    ]


def within(facts: Sequence[Fact], span: Span) -> Sequence[Fact]:
    """Those that overlap the span."""
    first = bisect_right(facts, span[0], key=lambda fact: fact.span[1])
    return facts[first : bisect_left(facts, span[1], key=lambda fact: fact.span[0])]


def repeats(mention: Fact, figure: Fact) -> bool:
    """Working often leaves out the unit: "40 × 12" repeats "$40"."""
    if isinstance(mention, Quantity) and isinstance(figure, Quantity) and not (mention.unit and figure.unit):
        return (mention.value, mention.high, mention.ordinal) == (figure.value, figure.high, figure.ordinal)
    return same(mention, figure)


def corrections(draft: Draft, faults: Sequence[Finding], given: Given) -> list[Edit]:
    """Nothing is corrected twice but by a computation: what is still wrong after one try is dropped."""
    text, facts = draft.text, facts_of(draft.text)
    tried = {edit.span[0] for edit in draft.replaced} | {edit.span[1] for edit in draft.replaced}
    edits, computed = [], []
    for fault in faults:
        if fault.status != "fail" or fault.span is None or fault.expected in (None, text[slice(*fault.span)]):
            continue
        if fault.exact and not fault.evidence and fault.check != "citations":
            computed.append(_correction(text, facts, fault.span, fault))
        elif tried.isdisjoint(fault.span):
            edits.append(_correction(text, facts, fault.span, fault))
    # A result is worked out from the figures before it, so it waits until those are right.
    edits = edits or sorted(computed, key=lambda edit: edit.span)[:1]
    return [*edits, *_carried(text, facts, edits, given)]


def _correction(text: str, facts: Sequence[Fact], span: Span, fault: Finding) -> Edit:
    new, old = fault.expected or "", within(facts, span)
    if fault.check == "citations" and not fault.code.startswith("quote"):
        return Edit(span, new, fault.code, fault.evidence, is_mark=True)
    if not old:
        return Edit(span, new, fault.code, fault.evidence)
    now = read_facts(text[min(old[0].span[0], span[0]) : span[0]] + new + text[span[1] : max(old[-1].span[1], span[1])])
    return Edit(span, new, fault.code, fault.evidence, (old[0], now[0] if len(old) == len(now) == 1 else None))


def _carried(text: str, facts: Sequence[Fact], edits: Sequence[Edit], given: Given) -> Iterator[Edit]:
    """The same correction for each other mention of a number that can only have come from the mistake."""
    corrected = {edit.figures[0].span for edit in edits if edit.figures}
    by_value = {}
    for edit in edits:
        old, new = edit.figures or (None, None)
        if isinstance(old, Quantity) and isinstance(new, Quantity) and old.unit == new.unit and not old.high:
            by_value[old.value] = (edit, old, new)
    for mention in facts:
        if not isinstance(mention, Quantity) or mention.span in corrected or mention.value not in by_value:
            continue
        edit, old, new = by_value[mention.value]
        if repeats(mention, old) and not (mention.ordinal or mention.worded or new.high or given(old.text)):
            number = new.text[new.number_span[0] - new.span[0] : new.number_span[1] - new.span[0]]
            yield Edit(mention.number_span, number, "repeated_figure", edit.evidence, (mention, new))
