"""An answer under repair: its text, the edits that are made to it, and where its corrected figures now stand."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from assay.core.jsontext import Json
from assay.core.verdict import Evidence, Span
from assay.text.facts import Fact


@dataclass(frozen=True)
class Edit:
    span: Span
    new: str
    code: str
    """That of the finding which called for it, or why it follows from another edit."""
    evidence: Sequence[Evidence] = ()
    figures: tuple[Fact, Fact | None] | None = None
    """What the span said and what it now says, if it is a figure."""
    is_mark: bool = False
    """It changes a citation mark, and so nothing that the answer says."""

    def to_dict(self, text: str) -> dict[str, Json]:
        evidence = [place.model_dump() for place in self.evidence]
        old = text[self.span[0] : self.span[1]]
        return {"code": self.code, "span": list(self.span), "old": old, "new": self.new, "evidence": evidence}


def apart(edits: Iterable[Edit]) -> list[Edit]:
    """The edits in order, without any that overlaps one before it."""
    kept: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: (edit.span[0], -edit.span[1])):
        if not kept or edit.span[0] >= kept[-1].span[1]:
            kept.append(edit)
    return kept


@dataclass(frozen=True)
class Draft:
    text: str
    replaced: Sequence[Edit] = ()
    """The faults that were put right, in order, each with the span of its new text."""
    edits: Sequence[Edit] = ()
    """Those that made this draft from the one before."""
    dropped: bool = False
    """Whether anything has been left out for being at fault."""

    def edited(self, edits: Iterable[Edit], *, dropping: bool) -> "Draft":
        edits = apart(edits)
        starts, ends = [edit.span[0] for edit in edits], [0, *(edit.span[1] for edit in edits)]
        shifts = [0, *accumulate(len(edit.new) - (edit.span[1] - edit.span[0]) for edit in edits)]
        text = "".join(self.text[end : edit.span[0]] + edit.new for end, edit in zip(ends, edits, strict=False))

        def moved(edit: Edit, before: int) -> Edit:
            start = edit.span[0] + shifts[before]
            return replace(edit, span=(start, start + len(edit.new)))

        earlier = ((edit, bisect_left(starts, edit.span[1])) for edit in self.replaced)
        replaced = [moved(edit, before) for edit, before in earlier if ends[before] <= edit.span[0]]
        replaced += [] if dropping else [moved(edit, before) for before, edit in enumerate(edits)]
        return Draft(text + self.text[ends[-1] :], apart(replaced), edits, self.dropped or dropping)
