"""Which words of an answer each citation marker vouches for, and the findings about them."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from assay.core.verdict import Evidence, Finding, Span, Status
from assay.text.citations import Mark
from assay.text.claims import Claim, asserted, claims
from assay.text.sentences import trim
from assay.text.words import senses_of

_EDGES = " \t\r\n,;:—–"
_BETWEEN_MARKS = re.compile(r"[ \t,;]*(?:(?:and|or|&) *)?")
_OPENS_LINE = re.compile(r"(?:^|\n)[ \t*•-]*(?:\d{1,3}\. +)?\Z")
_LIST_OF_SOURCES = re.compile(r"^[\s#*_]{0,8}(?:sources?|references?|citations?|footnotes)[*_ ]*(?::|$)", re.I | re.M)
_POINTS_AHEAD = re.compile(r"\b(?:according to|per|in|from|by|see|on)\s*\Z", re.IGNORECASE)
_REACH = 40
_PARAGRAPH_CHARS = 2_000


@dataclass(frozen=True)
class Citation:
    """Marks that stand together, and so support their claim jointly."""

    span: Span
    text: str
    labels: tuple[str, ...]

    def with_labels(self, labels: Sequence[str]) -> str:
        """Marks for other sources, in the same style."""
        is_single = len(self.labels) == 1 and self.labels[0] in self.text
        return "".join(self.text.replace(self.labels[0], label, 1) if is_single else f"[{label}]" for label in labels)


@dataclass(frozen=True)
class CitedClaim:
    citation: Citation
    claim: Claim
    """The part of a sentence that the citation stands by."""
    sentence: Claim
    labels_of_sentence: tuple[str, ...]
    paragraph: str
    """As far as the end of the sentence."""


def citations(text: str, marks: Sequence[Mark]) -> list[Citation]:
    groups: list[list[Mark]] = []
    for mark in marks:
        if not groups or not _BETWEEN_MARKS.fullmatch(text, groups[-1][-1].span[1], mark.span[0]):
            groups.append([])
        groups[-1].append(mark)
    spans = [(group[0].span[0], group[-1].span[1]) for group in groups]
    labels = [tuple(dict.fromkeys(label for mark in group for label in mark.labels)) for group in groups]
    return [Citation(span, text[span[0] : span[1]], named) for span, named in zip(spans, labels, strict=True)]


def scopes(text: str, cited: Sequence[Citation], question: str) -> Iterator[CitedClaim]:
    """`text` has its marks blanked. A mark beside no claim, or in a closing list of sources, has no scope."""
    found = [claim for claim in asserted(claims(text, question), question) if claim.role != "code"]
    headings = [heading.start() for heading in _LIST_OF_SOURCES.finditer(text)]
    inline = [citation.span[0] for citation in cited if not _OPENS_LINE.search(_lead(text, citation))]
    listed_from = min([len(text), *headings[-1:], *inline[-1:]])
    for sentence, group in groupby(cited, key=lambda citation: _owner(text, citation, found, listed_from)):
        if sentence is not None:
            yield from _divide(text, sentence, list(group))


def _lead(text: str, citation: Citation) -> str:
    return text[max(0, citation.span[0] - _REACH) : citation.span[0]]


def _owner(text: str, citation: Citation, found: list[Claim], listed_from: int) -> Claim | None:
    """The claim that the citation is in, follows or leads in to."""
    (start, end), lead = citation.span, _lead(text, citation)
    place = bisect_right(found, start, key=lambda claim: claim.span[0])
    before = found[place - 1] if place else None
    after = found[place] if place < len(found) and found[place].span[0] - end < _REACH else None
    if after and re.search(r"[.!?\n]", text[end : after.span[0]]):
        after = None
    if _OPENS_LINE.search(lead):
        # "[1] Terms of sale" names a source; "[1] says that ..." and "[1] Loans last a week." cite one.
        is_sentence = after and (after.text[0].islower() or (start < listed_from and after.text.endswith(".")))
        return after if is_sentence else None
    if before and start - before.span[1] < _REACH and not re.search(r"[\w\n]", text[before.span[1] : start]):
        return before
    return after if _POINTS_AHEAD.search(lead) else None


def _divide(text: str, sentence: Claim, cited: list[Citation]) -> Iterator[CitedClaim]:
    """A mark stands for the words since the mark before it, or, after "according to", for those up to the next."""
    edges = [sentence.span[0], *(citation.span[0] for citation in cited), sentence.span[1]]
    labels = tuple(dict.fromkeys(label for citation in cited for label in citation.labels))
    paragraph = text[max(0, sentence.span[1] - _PARAGRAPH_CHARS) : sentence.span[1]].rpartition("\n\n")[2]
    for place, citation in enumerate(cited):
        behind, ahead = (_part(sentence, edges[place + side], edges[place + side + 1]) for side in (0, 1))
        points_ahead = (
            _POINTS_AHEAD.search(_lead(text, citation)) and ahead and not (behind and len(senses_of(behind.text)) > 2)
        )
        if part := (ahead if points_ahead else behind or ahead):
            yield CitedClaim(citation, part, sentence, labels, paragraph)


def _part(sentence: Claim, start: int, end: int) -> Claim | None:
    if sentence.role in ("yes", "no"):  # its text is that of the question
        return sentence if start < end else None
    offset = sentence.span[0]
    span = trim(sentence.text, (max(0, start - offset), max(0, min(end, sentence.span[1]) - offset)), _EDGES)
    if not span or not senses_of(part := sentence.text[span[0] : span[1]]):
        return None
    return replace(sentence, span=(offset + span[0], offset + span[1]), text=part)


NAME = "citations"


def finding(
    status: Status, code: str, message: str, span: Span, evidence: Sequence[Evidence] = (), *, exact: bool = False
) -> Finding:
    return Finding(
        check=NAME, status=status, code=code, message=message, span=span, evidence=list(evidence), exact=exact
    )


def fault(
    code: str, message: str, span: Span, evidence: Sequence[Evidence] = (), expected: str | None = None
) -> Finding:
    """An exact failure."""
    return finding("fail", code, message, span, evidence, exact=True).model_copy(update={"expected": expected})


def misplaced(citation: Citation, labels: Sequence[str], evidence: Sequence[Evidence], *, exact: bool) -> Finding:
    """The mark points at one source, and what it vouches for is in another."""
    mark = citation.with_labels(labels) if labels else None
    message = f"The answer cites {citation.text}, but this is in {mark or 'a source that has no mark'}."
    found = finding("fail", "wrong_source", message, citation.span, evidence, exact=exact)
    return found.model_copy(update={"expected": mark})
