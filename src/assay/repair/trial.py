"""Trying new texts for one case: the checks' word on each, the faults to mend, and the log of attempts.

A logged attempt's `code` is that of the finding which called for it, or `repeated_figure`, `rests_on_corrected_figure`,
`rests_on_dropped_text`, `renumbered`, `rewrite` or `proposal`. Its `span` is in the text that the attempt began with.
Its `outcome` is a decision, or why the text was not released: `does_not_answer`, `conclusion_remains`, `fault_remains`,
`call_differs`, `too_large`, `token_limit` or a `reply_` reason.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from assay.core.case import Case
from assay.core.check import Check, Fix
from assay.core.errors import InputError
from assay.core.jsontext import Json, dumps
from assay.core.verdict import Finding, Verdict
from assay.repair.figures import facts_of, repeats
from assay.repair.loop import THRESHOLD
from assay.repair.remainder import swaps_subject
from assay.repair.shelf import Shelf
from assay.text.citations import ids_of

ADMITTED = "admitted"

_MOST_FIGURES = 50
_ASKED_CHARS = 2_000


@dataclass(frozen=True)
class Checked:
    verdict: Verdict
    faults: Sequence[Finding]
    """The findings that hold it back."""


@dataclass(frozen=True)
class Mended:
    """A new text that the checks admit."""

    verdict: Verdict
    attempts: range
    """Those that led to it."""
    is_whole: bool = True
    """Nothing of the answer was dropped or restated."""


class Trial:
    def __init__(self, case: Case, first: Checked, examine: Callable[[Case], Checked], checks: Sequence[Check]) -> None:
        self._checks = {check.name: check for check in checks}
        self.case, self.first, self.answer = case, first, case.answer or ""
        self.shelf = Shelf(case.sources, case.open_sources)
        self.repairs: list[dict[str, Json]] = []
        self.attempts = 0
        self._examine = examine
        self._has_reference = any(part.reference is not None for part in (case, *case.steps))
        self._seen = {(self.answer, 0, False): first}

    @cached_property
    def ids(self) -> set[str]:
        return ids_of(self.shelf.documents)

    @cached_property
    def asked(self) -> str:
        """The end of what the user has said, which shows what the answer was deciding."""
        turns = (turn.content for turn in self.case.history if turn.role == "user")
        return "\n".join([*turns, self.case.question or ""])[-_ASKED_CHARS:]

    def fix_for(self, fault: Finding) -> Fix:
        """What may repair it. Nothing may repair the guard's own findings."""
        return self._checks[fault.check].fix if fault.check in self._checks else "none"

    def judges_support(self, finding: Finding) -> bool:
        return finding.check in self._checks and self._checks[finding.check].judges_support

    def judges_result(self, finding: Finding) -> bool:
        """Whether a pass by its check shows that the question is answered."""
        check = self._checks.get(finding.check)
        return check is not None and check.admits == "text" and check.scope in ("answer", "reply")

    def faults(self, text: str, added: Sequence[Json] = ()) -> Sequence[Finding]:
        """What the checks find with the reference taken away, so that no finding can carry it into a repair."""
        return self._checked(text, added, blind=self._has_reference).faults

    def verdict(self, text: str, added: Sequence[Json] = ()) -> Verdict:
        return self._checked(text, added, blind=False).verdict

    def outcome(self, text: str, added: Sequence[Json] = ()) -> str:
        """The checks' decision on a text, or why it cannot stand beside the question or the tool calls."""
        try:
            decision = self.verdict(text, added).decision
        except InputError:
            return "too_large"
        if decision != ADMITTED:
            return decision
        if swaps_subject(self.asked, self.answer, text):
            return "does_not_answer"
        return "call_differs" if self._parts_from_calls(text) else decision

    def log(self, by: str, outcome: str, entries: Sequence[dict[str, Json]]) -> None:
        self.attempts += 1
        self.repairs += [{"attempt": self.attempts, "by": by, **entry, "outcome": outcome} for entry in entries]

    def _checked(self, text: str, added: Sequence[Json], *, blind: bool) -> Checked:
        """Sources are only ever added, so their number tells them apart."""
        key = (text, len(added), blind)
        if key not in self._seen:
            fields: dict[str, Json] = self.case.to_dict() | {"answer": text}
            if added:
                fields["sources"] = [*(self.case.sources or ()), *added]
            if blind:
                fields |= {"reference": None, "steps": [step | {"reference": None} for step in fields.get("steps", ())]}
            self._seen[key] = self._examine(Case(**fields))
        return self._seen[key]

    def _parts_from_calls(self, text: str) -> bool:
        """The calls are never altered, so a figure that the answer shared with them must not be either."""
        if not self.case.tool_calls:
            return False
        arguments = (call.arguments for call in self.case.tool_calls)
        used = facts_of(" ".join(given if isinstance(given, str) else dumps(given) for given in arguments))
        was, now = facts_of(self.answer), facts_of(text)
        shared = [fact for fact in used[:_MOST_FIGURES] if any(repeats(fact, other) for other in was)]
        return not all(any(repeats(fact, other) for other in now) for fact in shared)


def risk(outcome: str) -> float:
    """To the rewrite loop, converged means admitted."""
    return 0.0 if outcome == ADMITTED else THRESHOLD
