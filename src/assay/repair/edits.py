"""Repair without a model. It edits only where the right text is certain, and never drops a word.

That is a computed result, a citation marker, a quotation, or the figure in a sentence that otherwise restates a source.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from assay.core.jsontext import Json, dumps
from assay.core.verdict import Evidence, Finding, Span
from assay.repair.rechecking import ADMITTED, Rechecker, Repaired, content_words, repeats
from assay.text.claims import as_statement
from assay.text.document import Document
from assay.text.facts import Date, Fact, Quantity
from assay.text.facts.match import comparable, same
from assay.text.facts.numbers import write_number
from assay.text.facts.reader import read_any_language
from assay.text.passages import facts_of
from assay.text.sources import passage_at

_ROUNDS = 10
"""Each wrong result in a chain of working takes one."""
_MOST_EDITS = 200
# This only keeps text from being copied out of a source. It decides no verdict.
_NOT_TO_COPY = re.compile(
    r"\b(?:internal|confidential|secret|staff.only|superseded|deprecated|obsolete|outdated|archived|draft|"
    r"(?:not|never|n['’]t)(?: be| to be)? (?:share|disclose|reveal|quote|tell))",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Edit:
    span: Span
    new: str
    code: str
    """That of the finding which called for it, or `repeated_figure`."""
    evidence: Sequence[Evidence] = ()
    figures: tuple[Fact, Fact] | None = None
    """What the span said and what it now says, if it is a figure."""

    def to_dict(self, text: str) -> dict[str, Json]:
        evidence = [place.model_dump() for place in self.evidence]
        old = text[slice(*self.span)]
        return {"code": self.code, "span": list(self.span), "old": old, "new": self.new, "evidence": evidence}


def by_edits(rechecker: Rechecker) -> Repaired | None:
    editor, text, first = Editor(rechecker), rechecker.answer, rechecker.attempts + 1
    made: list[Edit] = []
    for _ in range(_ROUNDS):
        if not (edits := editor.edits(text)):
            break
        entries, text = [edit.to_dict(text) for edit in edits], _edited(text, edits)
        made += edits
        outcome = rechecker.outcome(text)
        if outcome == ADMITTED and editor.may_hold_old_conclusion(text, made):
            outcome = "conclusion_remains"
        rechecker.log("edit", outcome, entries)
        if outcome == ADMITTED:
            return Repaired(rechecker.checked(text).verdict, range(first, rechecker.attempts + 1))
        if outcome == "too_large":
            break
    return None


def _edited(text: str, edits: Sequence[Edit]) -> str:
    ends = [0, *(edit.span[1] for edit in edits)]
    pieces = (text[end : edit.span[0]] + edit.new for end, edit in zip(ends, edits, strict=False))
    return "".join(pieces) + text[ends[-1] :]


def _apart(edits: Sequence[Edit]) -> list[Edit]:
    """The edits in order, without any that overlaps one before it."""
    kept: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: (edit.span[0], -edit.span[1])):
        if not kept or edit.span[0] >= kept[-1].span[1]:
            kept.append(edit)
    return kept


class Editor:
    def __init__(self, rechecker: Rechecker) -> None:
        self._rechecker, self._sources = rechecker, rechecker.sources()
        self._users = read_any_language(rechecker.asked)

    def edits(self, text: str) -> list[Edit]:
        """One round. A result is worked out from the figures before it, so it waits until those are right."""
        answer, faults = self._rechecker.read(text), self._rechecker.blind(text).faults
        copied, computed = [], []
        for fault in (fault for check, fault in faults[:_MOST_EDITS] if check and check.fix == "edit"):
            span, new = fault.span, fault.expected
            if fault.status != "fail" or fault.step is not None or span is None or new in (None, text[slice(*span)]):
                continue
            edit = Edit(span, new or "", fault.code, fault.evidence)
            if fault.kind == "citation" or (fault.kind == "quotation" and all(map(self._may_copy, fault.evidence))):
                copied.append(edit)
            elif fault.exact and not fault.evidence:
                computed.append(_with_figures(answer, edit))
            elif fault.exact and fault.kind != "quotation":
                copied += self._from_source(answer, _with_figures(answer, edit), fault)
        if copied or not computed:
            return _apart(copied)
        earliest = min(computed, key=lambda edit: edit.span)
        return _apart([earliest, *self._carried(answer, earliest)])

    def _may_copy(self, evidence: Evidence) -> bool:
        if not 0 <= evidence.source < len(self._sources):
            return False
        content = self._sources.each[evidence.source].content
        return not _NOT_TO_COPY.search(content if isinstance(content, str) else dumps(content).replace("_", " "))

    def _from_source(self, answer: Document, edit: Edit, fault: Finding) -> Iterator[Edit]:
        passage = passage_at(self._sources, fault.evidence[0])
        if edit.figures is None or passage is None or not self._may_copy(fault.evidence[0]):
            return
        old, new = edit.figures
        # With another order or room in it, the sentence would no longer be about what was asked.
        is_label = not isinstance(old, Quantity | Date) or (isinstance(old, Quantity) and old.unit is None)
        if is_label and any(same(old, figure) for figure in self._users):
            return
        # A date that the answer lacks may say when the figure held.
        dates = (one for one in facts_of(passage) if isinstance(one, Date) and not same(one, new))
        if all(any(same(date, said) for said in answer.facts) for date in dates):
            written = _in_manner_of(old, new) if old.span == edit.span else edit.new
            yield Edit(edit.span, written, edit.code, edit.evidence, edit.figures)

    def _carried(self, answer: Document, edit: Edit) -> Iterator[Edit]:
        """The same correction for each later mention of a result that can only have come from the mistake."""
        old, new = edit.figures or (None, None)
        if (
            not (isinstance(old, Quantity) and isinstance(new, Quantity))
            or old.unit != new.unit
            or old.high
            or new.high
        ):
            return
        before = (fact for fact in answer.facts if fact.span[1] <= old.span[0])
        if any(repeats(one, old) for one in (*before, *self._users, *(fact for _, fact in self._sources.facts))):
            return
        for mention in answer.facts:
            is_later = mention.span[0] >= old.span[1]
            if is_later and isinstance(mention, Quantity) and not mention.worded and repeats(mention, old):
                yield Edit(mention.number_span, _number_of(new), "repeated_figure", (), (mention, new))

    def may_hold_old_conclusion(self, text: str, made: Sequence[Edit]) -> bool:
        """Whether the text may still say what followed from a wrong figure, as "so you qualify" does.

        Where a figure may have decided something, the text must say nothing but what the sources do.
        """
        changed = [(edit, *edit.figures) for edit in made if edit.figures]
        if not changed or self._rechecker.checked(text).is_shown_right:
            return False
        answer, question = self._rechecker.read(text), self._rechecker.case.question or ""
        if any(claim.role in ("yes", "no") for claim in answer.claims(question)):
            return True
        if any(repeats(fact, old) for _, old, new in changed if not repeats(new, old) for fact in answer.facts):
            return True
        limits = [*self._users, *(fact for _, fact in self._sources.facts)]
        is_deciding = as_statement(question, affirmed=True) is not None or any(
            bool(self._users) if edit.evidence else any(_is_crossed(limit, old, new) for limit in limits)
            for edit, old, new in changed
        )
        return is_deciding and not all(self._restates(statement.text) for statement in answer.statements)

    def _restates(self, sentence: str) -> bool:
        words = content_words(sentence)
        return bool(words) and any(words <= found.senses for found in self._sources.search(sentence, 3))


def _with_figures(answer: Document, edit: Edit) -> Edit:
    (start, end), text = edit.span, answer.text
    touched = [fact for fact in answer.facts if fact.span[0] < end and start < fact.span[1]]
    if len(touched) != 1:
        return edit
    old = touched[0]
    now = read_any_language(text[old.span[0] : start] + edit.new + text[end : old.span[1]])
    return Edit(edit.span, edit.new, edit.code, edit.evidence, (old, now[0])) if len(now) == 1 else edit


def _is_crossed(limit: Fact, old: Fact, new: Fact) -> bool:
    """Whether the correction puts the figure on the other side of `limit`."""
    if not (isinstance(limit, Quantity) and isinstance(old, Quantity) and isinstance(new, Quantity)):
        return comparable(old, limit)
    is_alike = comparable(old, limit) or old.unit is None
    return is_alike and (old.value - limit.value) * (new.value - limit.value) <= 0 and limit.value != new.value


def _number_of(figure: Quantity) -> str:
    return figure.text[figure.number_span[0] - figure.span[0] : figure.number_span[1] - figure.span[0]]


def _in_manner_of(old: Fact, new: Fact) -> str:
    """Where only the number differs, the answer keeps its way of writing: "£8.00" and "18.4 GBP" give "£18.40"."""
    if not (isinstance(old, Quantity) and isinstance(new, Quantity)) or old.high or new.high:
        return new.text
    if old.unit and new.unit:
        same_money = bool(old.unit.currencies & new.unit.currencies) and old.unit.dimension == new.unit.dimension
        is_same_unit = old.unit.factor == new.unit.factor and (old.unit == new.unit or same_money)
    else:
        is_same_unit = new.unit is None  # a field's bare number takes the unit of the sentence
    is_simple = all(len(re.findall(r"\d[\d.,]*", one.text)) < 2 for one in (old, new))
    changes_plural = (old.value == 1) != (new.value == 1) and old.kind == "measure" and new.unit is not None
    if not (is_same_unit and is_simple) or changes_plural or old.bound != new.bound:
        return new.text
    has_cents = old.kind == "money" and old.step * 100 == 1 and (new.value * 100).denominator == 1
    number = write_number(new.value, _number_of(old)) if has_cents else _number_of(new)
    start, end = (edge - old.span[0] for edge in old.number_span)
    return old.text[:start] + number + old.text[end:]
