"""Holds each claim of an answer to its sources. The readers load on the first case that has sources."""

from typing import ClassVar

from assay.core.case import Case
from assay.core.check import Check, Context, ModelRef, Outcome
from assay.models.runtime import CPU
from assay.support import BUILT_IN, Model


class Grounding(Check):
    """A copy of a source is checked exactly, and every other sentence by a model."""

    name: ClassVar[str] = "grounding"
    version: ClassVar[str] = "2"
    can_admit: ClassVar[bool] = True
    scope = "claim"
    shared_settings = ("model", "provider")

    model: str = BUILT_IN
    """`built-in`, or an NLI model: a folder, or `owner/name` or `owner/name@revision` on the Hugging Face hub."""
    provider: str = CPU
    """An ONNX Runtime execution provider."""
    open_sources: bool = False
    """Take every source as open, so that a claim which they do not mention is unverified and not refused."""

    @property
    def takes_sources_as_open(self) -> bool:
        return self.open_sources

    def models(self) -> list[ModelRef]:
        return Model(self.model, self.provider).needs()

    def run(self, case: Case, context: Context) -> Outcome | None:
        if case.sources is None or not case.texts():
            return None
        from assay.checks.grounding.answer import judge

        is_open = self.open_sources or len(set(case.open_sources)) == len(case.sources)
        return judge(case, context, Model(self.model, self.provider), is_open=is_open)
