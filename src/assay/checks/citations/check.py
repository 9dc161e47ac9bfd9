"""The check itself: marks that exist, quotations that are in the sources, and claims that their sources bear."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from assay.checks.citations.findings import NAME, fault, finding
from assay.checks.citations.quotations import quotations
from assay.checks.citations.quotes import Quotes
from assay.checks.citations.scope import citations
from assay.core.case import Case
from assay.core.check import Check, Context, Outcome
from assay.core.verdict import Finding
from assay.models.entailment import DEFAULT_MODEL
from assay.models.runtime import CPU
from assay.text.citable import Catalogue, Document, documents, ids_of
from assay.text.marks import Mark, blank, find_marks


class Citations(Check):
    """Right citations do not make a right answer, so this check can refuse but not admit."""

    name: ClassVar[str] = NAME
    version: ClassVar[str] = "1"

    model: str = DEFAULT_MODEL
    provider: str = CPU

    def run(self, case: Case, context: Context) -> Outcome | None:
        if case.sources is None or not case.answer:
            return None
        found = documents(case.sources, case.open_sources)
        marks = find_marks(case.answer, ids_of(found))
        text = blank(case.answer, (mark.span for mark in marks))
        cited = citations(case.answer, marks)
        quoted = quotations(text, cited)
        if not marks and not quoted:
            return None
        catalogue, quotes = Catalogue(found, marks), Quotes(case, found)
        findings = list(_unknown_marks(case, marks, found, catalogue))
        findings += filter(None, (quotes.judge(quotation, catalogue) for quotation in quoted))
        return Outcome(findings)


def _unknown_marks(case: Case, marks: Sequence[Mark], found: list[Document], catalogue: Catalogue) -> Iterator[Finding]:
    count = max((document.number or 0 for document in found), default=0)
    # Passages that were pasted into a prompt may be what the marks count, and they are no sources.
    pasted = {label for mark in find_marks(case.question or "") for label in mark.labels}
    unlisted = bool(case.open_sources) and not count and not ids_of(found)
    for span, labels in marks:
        if not (unknown := [label for label in labels if not catalogue.find(label)]):
            continue
        if unlisted or pasted.issuperset(unknown):
            yield finding("undecided", "mark_unchecked", f"Source {unknown[0]} is not among the case's sources.", span)
        else:
            numbers = {0: "there are no sources", 1: "there is only source 1"}.get(count, f"they run from 1 to {count}")
            detail = numbers if unknown[0].isdigit() else "no source has that id"
            yield fault("unknown_source", f"The answer cites source {unknown[0]}, but {detail}.", span)
