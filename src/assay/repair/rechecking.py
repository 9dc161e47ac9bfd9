"""Checking new texts for one case, and keeping the log of attempts.

A logged attempt's `code` is that of the finding which called for it, or `repeated_figure`, `rewrite` or `proposal`. Its
`span` is in the text that the attempt began with. Its `outcome` is a decision, or why the text was not released:
`does_not_answer`, `drops_content`, `conclusion_remains`, `fault_remains`, `call_differs`, `too_large`, `token_limit` or
a `reply_` reason.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from assay.core.case import Case
from assay.core.check import Check
from assay.core.errors import InputError
from assay.core.jsontext import Json, as_text
from assay.core.verdict import Finding, Verdict
from assay.text.document import Document, TextCache
from assay.text.facts import Fact, Quantity
from assay.text.facts.match import same
from assay.text.facts.reader import read_facts
from assay.text.sources import Sources

ADMITTED = "admitted"

_MOST_FIGURES = 50
_ASKED_CHARS = 2_000


@dataclass(frozen=True)
class CheckedText:
    verdict: Verdict
    faults: Sequence[tuple[Check | None, Finding]]
    """The findings that hold it back, each with the check that it speaks for. The guard's own have none."""
    passes: Sequence[tuple[Check | None, Finding]]

    @property
    def is_shown_right(self) -> bool:
        """Whether a check has compared its result with the right one, so that it must answer the question."""
        return any(check and check.admits == "text" and check.scope in ("answer", "reply") for check, _ in self.passes)


@dataclass(frozen=True)
class Repaired:
    """A new text that the checks admit."""

    verdict: Verdict
    attempts: range
    """Those that led to it."""


def repeats(mention: Fact, figure: Fact) -> bool:
    """Working often leaves out the unit or the period: "40 × 12" and "$40" both repeat "$40 a month"."""
    if not (isinstance(mention, Quantity) and isinstance(figure, Quantity)):
        return same(mention, figure)
    is_same_number = (mention.value, mention.high, mention.ordinal) == (figure.value, figure.high, figure.ordinal)
    amounts = [(unit.amount or unit) for unit in (mention.unit, figure.unit) if unit]
    return same(mention, figure) or (is_same_number and len({(unit.dimension, unit.factor) for unit in amounts}) < 2)


class Rechecker:
    def __init__(self, case: Case, first: CheckedText, check: Callable[[Case], CheckedText], parsed: TextCache) -> None:
        self.case, self.first, self.answer = case, first, case.answer or ""
        self.repairs: list[dict[str, Json]] = []
        self.attempts = 0
        self._check, self._parsed = check, parsed
        self._has_reference = any(part.reference is not None for part in (case, *case.steps))
        self._seen = {(self.answer, 0, False): first}

    def sources(self, added: Sequence[Json] = ()) -> Sources:
        """The case's own, and those that a retriever has added."""
        return self._parsed.sources([*(self.case.sources or ()), *added], self.case.open_sources)

    def read(self, text: str) -> Document:
        return self._parsed.document(text, self.sources())

    @cached_property
    def asked(self) -> str:
        """The end of what the user has said, which shows what the answer was deciding."""
        turns = (turn.content for turn in self.case.history if turn.role == "user")
        return "\n".join([*turns, self.case.question or ""])[-_ASKED_CHARS:]

    def blind(self, text: str, added: Sequence[Json] = ()) -> CheckedText:
        """What the checks find with the reference taken away, so that no finding can carry it into a repair."""
        return self._checked(text, added, blind=self._has_reference)

    def checked(self, text: str, added: Sequence[Json] = ()) -> CheckedText:
        return self._checked(text, added, blind=False)

    def outcome(self, text: str, added: Sequence[Json] = ()) -> str:
        """The checks' decision on a text, or why it cannot stand beside the tool calls."""
        try:
            decision = self.checked(text, added).verdict.decision
        except InputError:
            return "too_large"
        return "call_differs" if decision == ADMITTED and self._parts_from_calls(text) else decision

    def log(self, by: str, outcome: str, entries: Sequence[dict[str, Json]]) -> None:
        self.attempts += 1
        self.repairs += [{"attempt": self.attempts, "by": by, **entry, "outcome": outcome} for entry in entries]

    def _checked(self, text: str, added: Sequence[Json], *, blind: bool) -> CheckedText:
        """Sources are only ever added, so their number tells them apart."""
        key = (text, len(added), blind)
        if key not in self._seen:
            fields: dict[str, Json] = self.case.to_dict() | {"answer": text}
            if added:
                fields["sources"] = [*(self.case.sources or ()), *added]
            if blind:
                fields |= {"reference": None, "steps": [step | {"reference": None} for step in fields.get("steps", ())]}
            self._seen[key] = self._check(Case(**fields))
        return self._seen[key]

    def _parts_from_calls(self, text: str) -> bool:
        """The calls are never altered, so a figure that the answer shared with them must not be either."""
        if not self.case.tool_calls:
            return False
        arguments = (call.arguments for call in self.case.tool_calls)
        used = read_facts(" ".join(as_text(given) for given in arguments))
        was, now = self.read(self.answer).facts, self.read(text).facts
        shared = [fact for fact in used[:_MOST_FIGURES] if any(repeats(fact, other) for other in was)]
        return not all(any(repeats(fact, other) for other in now) for fact in shared)
