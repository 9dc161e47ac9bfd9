"""Putting the right figure, result or mark in place of a wrong one, wherever the answer repeats it."""

from collections.abc import Iterator, Sequence

from assay.core.verdict import Finding, Span
from assay.repair.draft import Draft, Edit
from assay.repair.figures import facts_of, repeats, within
from assay.repair.fitting import fits, number_of, restyled
from assay.repair.layout import Layout
from assay.repair.shelf import weighty
from assay.repair.trial import Trial
from assay.text.facts import Quantity
from assay.text.facts.reader import read_facts
from assay.text.words import read_words


class Corrections:
    """Works out one round of corrections."""

    def __init__(self, draft: Draft, trial: Trial) -> None:
        self._draft, self._trial = draft, trial
        self._text, self._facts, self._layout = draft.text, facts_of(draft.text), Layout(draft.text, trial.ids)

    def edits(self, faults: Sequence[Finding]) -> list[Edit]:
        """Nothing is corrected twice but by a computation: what is still wrong after one try is dropped."""
        tried = {edge for edit in self._draft.replaced for edge in edit.span}
        copied, computed = [], []
        for fault in faults:
            span, new = fault.span, fault.expected
            if fault.status != "fail" or span is None or new is None or new == self._text[slice(*span)]:
                continue
            if fault.kind in ("citation", "quotation"):
                is_mark = fault.kind == "citation"
                copied += [Edit(span, new, fault.code, fault.evidence, is_mark=is_mark)] * tried.isdisjoint(span)
            elif not fault.evidence:
                computed.append((span, new, fault))
            elif tried.isdisjoint(span) and (edit := self._from_source(span, new, fault)):
                copied.append(edit)
        # A result is worked out from the figures before it, so it waits until those are right.
        edits = copied or [self._edit(*first) for first in sorted(computed, key=lambda found: found[0])[:1]]
        return [*edits, *self._carried(edits)]

    def _edit(self, span: Span, new: str, fault: Finding) -> Edit:
        if not (old := within(self._facts, span)):
            return Edit(span, new, fault.code, fault.evidence)
        before, after = self._text[min(old[0].span[0], span[0]) : span[0]], self._text[span[1] : old[-1].span[1]]
        now = read_facts(before + new + after)
        return Edit(span, new, fault.code, fault.evidence, (old[0], now[0] if len(old) == len(now) == 1 else None))

    def _from_source(self, span: Span, new: str, fault: Finding) -> Edit | None:
        edit = self._edit(span, new, fault)
        old, now = edit.figures or (None, None)
        passage, places = self._trial.shelf.holding(fault.evidence[0]), self._layout.at(span)
        if old is None and weighty(self._text[slice(*span)]) & weighty(self._trial.asked):
            return None  # with another name in it, the sentence would no longer be about what was asked
        if old is None or now is None or old.span != span or passage is None or not places:
            return edit
        sentence = self._layout.sentences[places[0]]
        place = (span[0] - sentence.span[0], span[1] - sentence.span[0])
        own = within(read_facts(sentence.text), place)
        if not own or not fits(own[0], now, sentence.text, passage, self._trial.asked):
            return None
        return self._edit(span, restyled(old, now), fault)

    def _carried(self, edits: Sequence[Edit]) -> Iterator[Edit]:
        """The same correction for each other mention of a number that can only have come from the mistake."""
        by_value = {}
        for edit in edits:
            old, new = edit.figures or (None, None)
            if isinstance(old, Quantity) and isinstance(new, Quantity) and old.unit == new.unit:
                by_value[old.value] = (edit, old, new)
        corrected = {edit.figures[0].span for edit in edits if edit.figures}
        for mention in self._facts:
            if not isinstance(mention, Quantity) or mention.span in corrected or mention.value not in by_value:
                continue
            edit, old, new = by_value[mention.value]
            if repeats(mention, old) and not (mention.worded or old.high or new.high or self._is_given(old.text)):
                yield Edit(mention.number_span, number_of(new), "repeated_figure", edit.evidence, (mention, new))

    def _is_given(self, figure: str) -> bool:
        """Whether the user or a source has this number too, so that a second mention may mean something else."""
        numbers = frozenset(word.sense for word in read_words(figure) if word.kind == "number")
        return numbers <= weighty(self._trial.asked) or self._trial.shelf.has(numbers)
