"""Which claim a citation marker stands by, and whether a judge's quotations for it come from the sources it cites."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from assay.core.verdict import Evidence, Span
from assay.judge.request import Item, claims_at
from assay.text.citations import Catalogue, CitationTarget
from assay.text.document import Document
from assay.text.sources import Sources

_PARTS_FROM_CLAIM = re.compile(r"[\w\n]")


@dataclass(frozen=True)
class MarkedClaim:
    claim: Item
    cited: Sequence[Sequence[CitationTarget]]
    """What each label of the marker points at."""

    def is_cited_for(self, evidence: Sequence[Evidence]) -> bool:
        """Whether every label has some of the evidence, and none of it lies elsewhere."""
        found = [{place for place in evidence if any(_holds(one, place) for one in some)} for some in self.cited]
        return all(found) and set().union(*found) == set(evidence)


def marked_claim(answer: Document, sources: Sources, marker: Span) -> MarkedClaim | None:
    """None for a sentence that has other markers too, since a ruling on it cannot tell which supports which part."""
    before = claims_at(answer, (0, marker[0]))[-1:]
    start, end = (before[0].span if before else None) or (0, 0)
    if not before or _PARTS_FROM_CLAIM.search(answer.text, end, marker[0]):
        return None
    following = next((one.span[0] for one in answer.statements if one.span[0] >= end), len(answer.text))
    marks = [mark for mark in answer.marks if start <= mark.span[0] < following]
    if not marks or any(not marker[0] <= mark.span[0] < marker[1] for mark in marks):
        return None
    catalogue = Catalogue(sources.targets, answer.marks)
    return MarkedClaim(before[0], [catalogue.find(label) for mark in marks for label in mark.labels])


def _holds(target: CitationTarget, place: Evidence) -> bool:
    if target.source != place.source:
        return False
    if target.path or not isinstance(target.content, str):
        return f"{place.path or ''}/".startswith(f"{target.path}/")
    return place.span is not None and target.start <= place.span[0] < target.start + len(target.content)
