"""The findings of the citations check."""

from collections.abc import Sequence

from assay.checks.citations.scope import Citation
from assay.core.verdict import Evidence, Finding, Span, Status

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
