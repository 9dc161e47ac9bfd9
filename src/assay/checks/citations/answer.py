"""One answer: markers that exist, quotations that are in the sources, and claims that their sources support."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from assay.checks.citations.quotations import Quotation, QuotationJudge, quotations
from assay.checks.citations.scope import citations, fault, finding, scopes
from assay.checks.citations.support import MarkerJudge
from assay.core.case import Case
from assay.core.check import Context, Outcome
from assay.core.verdict import Finding
from assay.support import Model
from assay.text.citations import Catalogue, CitationTarget, Mark, find_marks, ids_of
from assay.text.document import Document
from assay.text.markup import blank

_ESTIMATED_FAULT = -0.8
"""Fixed, not fitted: a mark fails only on strong evidence, and is otherwise undecided."""

_QUESTION_CHARS = 600
"""Only the end of a long question says what a reply refers to."""
_WORD = re.compile(r"\w")
_SUBSCRIPTED = re.compile(r"\b\w+(?=\[)")


def judge(case: Case, context: Context, model: Model) -> Outcome | None:
    answer = context.answer.text
    marks = _marks(context.answer, context.sources.targets) if context.answer.marks else []
    text = blank(answer, (mark.span for mark in marks))
    quoted = quotations(text, citations(answer, marks))
    if not marks and not quoted:
        return None
    marks, sources = [mark for mark in marks if not _is_quoted(mark, quoted, text)], context.sources.targets
    catalogue, question = Catalogue(sources, marks), _last_question(case)
    quotes = QuotationJudge(case, sources, catalogue)
    markers = MarkerJudge(context, model, question, sources, catalogue)

    unknown = {one.span: one for one in _unknown_marks(case, marks, sources, catalogue)}
    findings = list(filter(None, map(quotes.judge, quoted)))
    # A mark on a quotation has been judged by the quotation's own words.
    settled = {citation for quotation in quoted for citation in quotation.citations}
    for scope in scopes(text, citations(answer, marks), question) if marks else ():
        if (lone := unknown.get(scope.citation.span)) and lone.status == "fail":
            unknown[lone.span] = lone.model_copy(update={"expected": markers.right_marks(scope)})
        elif scope.citation not in settled and all(map(catalogue.find, scope.citation.labels)):
            findings.append(markers.judge(scope))
    findings += unknown.values()
    if not marks and not findings:
        return None
    failed = any(one.status == "fail" for one in findings)
    return Outcome(sorted(findings, key=lambda one: one.span or (0, 0)), _ESTIMATED_FAULT if failed else None)


def _last_question(case: Case) -> str:
    turns = [turn.content for turn in case.history if turn.role == "user"]
    return (case.question or "".join(turns[-1:]))[-_QUESTION_CHARS:]


def _marks(answer: Document, sources: Sequence[CitationTarget]) -> list[Mark]:
    """`rows[1].` is a subscript where the answer has `rows[0]` too, or a source has brackets after that word."""
    marks = answer.marks
    attached = {word.end(): word[0] for word in _SUBSCRIPTED.finditer(answer.text)} if marks else {}
    if not attached:
        return marks
    texts = [answer.unmarked, *(str(source.content) for source in sources)]
    names = {name for text in texts for name in _SUBSCRIPTED.findall(text)}
    return [mark for mark in marks if attached.get(mark.span[0]) not in names]


def _is_quoted(mark: Mark, quoted: Sequence[Quotation], text: str) -> bool:
    """A mark amid quoted words is the source's own footnote."""
    place = bisect_right(quoted, mark.span[0], key=lambda quotation: quotation.span[0])
    return place > 0 and _WORD.search(text, mark.span[1], quoted[place - 1].span[1]) is not None


def _unknown_marks(
    case: Case, marks: list[Mark], sources: list[CitationTarget], catalogue: Catalogue
) -> Iterator[Finding]:
    count = max((source.number or 0 for source in sources), default=0)
    # The marks may count passages that were pasted into the prompt, which are no sources.
    pasted = {label for mark in find_marks(case.question or "") for label in mark.labels}
    unlisted = bool(case.open_sources) and not count and not ids_of(sources)
    for span, labels in marks:
        if not (unknown := [label for label in labels if not catalogue.find(label)]):
            continue
        if unlisted or pasted.issuperset(unknown):
            yield finding("undecided", "mark_unchecked", f"Source {unknown[0]} is not among the case's sources.", span)
        else:
            numbers = {0: "there are none", 1: "there is only source 1"}.get(count, f"they run from 1 to {count}")
            detail = numbers if unknown[0].isdigit() else "no source has that id"
            yield fault("unknown_source", f"The answer cites source {unknown[0]}, but {detail}.", span)
