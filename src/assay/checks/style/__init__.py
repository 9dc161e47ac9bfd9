"""The `style` check: English prose breaks none of the floor's rules, and reaches each signal that the policy gates."""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from assay.checks.style import rules
from assay.checks.style.prose import Prose, own_nouns, read_norms, read_prose
from assay.checks.style.signals import SIGNALS, measure
from assay.checks.style.tagging import load_tagger
from assay.core.case import Case
from assay.core.check import Check, Context, Outcome, Part
from assay.core.verdict import Finding, Span, Status
from assay.text.document import Document
from assay.text.words import language_of

__all__ = ["SIGNALS", "Style"]


RULES = {
    rule.__name__: rule
    for rule in (
        rules.hedges,
        rules.passive_voice,
        rules.modifiers,
        rules.parallel_lists,
        rules.announced_counts,
        rules.flat_rhythm,
        rules.low_burstiness,
        rules.stock_words,
        rules.formulas,
        rules.no_instance,
        rules.vague_claims,
        rules.no_turn,
    )
}


class Style(Check):
    name = "style"
    version = "2"
    scope = "final_answer"
    fix = "rewrite"

    floor: bool = True
    """Whether a rule that the policy does not name is on."""
    hedges: bool | None = None
    passive_voice: bool | None = None
    modifiers: bool | None = None
    parallel_lists: bool | None = None
    announced_counts: bool | None = None
    flat_rhythm: bool | None = None
    low_burstiness: bool | None = None
    stock_words: bool | None = None
    formulas: bool | None = None
    no_instance: bool | None = None
    vague_claims: bool | None = None
    no_turn: bool | None = None

    gates: dict[str, Annotated[float, Field(ge=0, le=1)]] = Field(default_factory=dict)
    """The least that a signal may be. `assay study analyse` gives these for the signals that graduate."""
    norms: list[str] | None = Field(default=None, min_length=1)
    """The concrete nouns, or a file of norms. The words are kept and not the path, so a replay needs no file."""
    cadence_reference: float = Field(default=0.45, gt=0, allow_inf_nan=False)
    """The spread of sentence lengths that `cadence` looks for: their standard deviation over their mean."""
    admit: bool = False
    """Whether good style is enough to admit an answer."""

    @field_validator("norms", mode="before")
    @classmethod
    def _read_norms(cls, given: object) -> object:
        if not isinstance(given, str | os.PathLike):
            return given
        return read_norms(os.fspath(given))

    @model_validator(mode="after")
    def _be_usable(self) -> Self:
        if unknown := [name for name in self.gates if name not in SIGNALS]:
            raise ValueError(f"there is no signal `{unknown[0]}` to gate on. The signals are: {', '.join(SIGNALS)}")
        load_tagger()  # a missing extra stops the run, instead of crashing on each case
        return self

    @property
    def admits(self) -> Part | None:
        return "text" if self.admit else None

    @cached_property
    def _nouns(self) -> frozenset[str]:
        return own_nouns() if self.norms is None else frozenset(map(str.lower, self.norms))

    @property
    def _rules(self) -> list[str]:
        return [name for name in RULES if (self.floor if (on := getattr(self, name)) is None else on)]

    def run(self, case: Case, context: Context) -> Outcome | None:
        if case.answer is None or not (self._rules or self.gates):
            return None
        passed = self._finding("pass", "fits_style", "The answer breaks no style rule.")
        return Outcome(self.faults(context.answer) or [passed])

    def faults(self, text: str | Document) -> list[Finding]:
        """What keeps a text from passing, in the order of the text. One that cannot be judged is `undecided`."""
        prose = read_prose(text)
        if not prose.sentences:
            return [self._finding("undecided", "no_prose", "There is no prose to judge.")]
        if language_of(" ".join(sentence.text for sentence in prose.sentences)) not in ("en", None):
            return [self._finding("undecided", "not_english", "The style rules are for English.")]
        broken = sorted((fault.span, name, fault.message) for name in self._rules for fault in RULES[name](prose))
        return [*(self._finding("fail", name, message, span) for span, name, message in broken), *self._gated(prose)]

    def signals(self, text: str) -> dict[str, float]:
        """The eight signals, each from 0 to 1."""
        return self._measure(read_prose(text))

    def _measure(self, prose: Prose) -> dict[str, float]:
        return measure(prose, nouns=self._nouns, reference=self.cadence_reference)

    def _gated(self, prose: Prose) -> Iterator[Finding]:
        for name, value in self._measure(prose).items() if self.gates else ():
            if value < self.gates.get(name, 0):
                message = f"The signal `{name}` is {value:g}; the policy asks for {self.gates[name]:g}."
                yield self._finding("fail", "low_signal", message, (0, len(prose.text)))

    def _finding(self, status: Status, code: str, message: str, span: Span | None = None) -> Finding:
        return Finding(check=self.name, status=status, code=code, message=message, span=span)
