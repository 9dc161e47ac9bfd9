"""Repair without a model: correct what the findings give a value for, then drop what is still at fault."""

from functools import cached_property

from assay.core.jsontext import loads
from assay.repair.corrections import Corrections
from assay.repair.draft import Draft, Edit
from assay.repair.drops import RESTS_ON_FIGURE, Drops
from assay.repair.loop import rewrite_loop
from assay.repair.remainder import survives_drops
from assay.repair.restating import restatements
from assay.repair.trial import ADMITTED, Mended, Trial, risk

_ROUNDS = 10
"""Each wrong result in a chain of working takes one."""


def by_edits(trial: Trial) -> Mended | None:
    """The answer's own words are kept if they can be, and only then do a source's take their place."""
    if mended := _edited(trial, []):
        return mended
    restated = list(restatements(trial))
    return _edited(trial, restated) if restated else None


def _edited(trial: Trial, restated: list[Edit]) -> Mended | None:
    editor, before = _Editor(trial, restated), trial.attempts
    result = rewrite_loop(Draft(trial.answer), score=editor.score, rewrite=editor.rewrite, rewrites=_ROUNDS)
    if not result.converged:
        return None
    draft = result.best.payload
    attempts = range(before + 1, trial.attempts + 1)
    return Mended(trial.verdict(draft.text), attempts, is_whole=not (draft.dropped or restated))


class _Editor:
    def __init__(self, trial: Trial, restated: list[Edit]) -> None:
        self._trial, self._restated = trial, restated
        self._outcome = str(trial.first.verdict.decision)
        self._corrected = trial.answer

    @cached_property
    def _is_json(self) -> bool:
        try:
            return isinstance(loads(self._trial.answer), dict | list)
        except ValueError:
            return False

    def score(self, _: Draft) -> float:
        return risk(self._outcome)

    def rewrite(self, draft: Draft, *_: object) -> Draft | None:
        if self._outcome == "does_not_answer":
            return None
        # A fault of style calls for other words, never for the loss of a true sentence.
        faults = [
            fault
            for fault in self._trial.faults(draft.text)
            if fault.step is None and self._trial.fix_for(fault) == "edit"
        ]
        if edits := (not draft.edits and self._restated) or Corrections(draft, self._trial).edits(faults):
            mended = draft.edited(edits, dropping=False)
        elif edits := self._dependents(draft) or self._drops(draft).edits(faults) or []:
            mended = draft.edited(edits, dropping=True)
        if not edits or not mended.text.strip() or ((mended.dropped or self._restated) and self._is_json):
            return None
        # A corrected figure answers in place of the conclusion that was drawn from the wrong one.
        is_correction = not mended.dropped or all(edit.code == RESTS_ON_FIGURE[0] for edit in mended.edits)
        if is_correction and mended.replaced and draft.text == self._corrected:
            self._corrected = mended.text
        self._outcome = self._judge(mended)
        self._trial.log("edit", self._outcome, [edit.to_dict(draft.text) for edit in mended.edits])
        return mended

    def _judge(self, draft: Draft) -> str:
        if draft.dropped and not survives_drops(self._trial.case.question, self._corrected, draft.text):
            return "does_not_answer"
        outcome = self._trial.outcome(draft.text)
        return "conclusion_remains" if outcome == ADMITTED and self._dependents(draft) != [] else outcome

    def _dependents(self, draft: Draft) -> list[Edit] | None:
        return self._drops(draft).edits(()) if draft.replaced else []

    def _drops(self, draft: Draft) -> Drops:
        return Drops(draft, self._trial.case.question, self._trial.asked, self._trial.ids)
