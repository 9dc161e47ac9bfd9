"""The `citations` check: a marker must point at a source that supports its claim, and a quotation must be real.

Its readers load on the first case that has sources, so that others start quickly.
"""

from typing import ClassVar

from assay.core.case import Case
from assay.core.check import Check, Context, ModelRef, Outcome
from assay.models.runtime import CPU
from assay.support import BUILT_IN, Model


class Citations(Check):
    """Right citations do not make a right answer, so this check can refuse but not admit."""

    name: ClassVar[str] = "citations"
    version: ClassVar[str] = "2"
    scope = "claim"
    shared_settings = ("model", "provider")

    model: str = BUILT_IN
    """`built-in`, or an NLI model, as for grounding."""
    provider: str = CPU
    """An ONNX Runtime execution provider."""

    def models(self) -> list[ModelRef]:
        return Model(self.model, self.provider).needs()

    def run(self, case: Case, context: Context) -> Outcome | None:
        if case.sources is None or not case.answer:
            return None
        from assay.checks.citations.answer import judge

        return judge(case, context, Model(self.model, self.provider))
