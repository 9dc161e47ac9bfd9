"""The check's settings. Its readers load on the first case that has sources, so that others start quickly."""

from typing import TYPE_CHECKING, ClassVar

from assay.core.case import Case
from assay.core.check import Check, Context, ModelRef, Outcome
from assay.models.entailment import DEFAULT_MODEL, load_entailment
from assay.models.runtime import CPU

if TYPE_CHECKING:
    from assay.checks.grounding.assess import Assessment
    from assay.checks.grounding.index import Index
    from assay.checks.grounding.query import Conversation
    from assay.text.claims import Claim


class Grounding(Check):
    """Checks each claim by its typed facts, its wording and, where those leave a doubt, an entailment model."""

    name: ClassVar[str] = "grounding"
    version: ClassVar[str] = "1"
    can_admit: ClassVar[bool] = True
    scope = "claim"
    shared_settings = ("model", "provider")

    model: str = DEFAULT_MODEL
    """A folder, or `owner/name` or `owner/name@revision` on the Hugging Face hub."""
    provider: str = CPU
    """An ONNX Runtime execution provider."""
    open_sources: bool = False
    """Take every source as open, so that a claim which they do not mention is unverified and not refused."""

    def models(self) -> list[ModelRef]:
        return [ModelRef(self.model, load_entailment, self.provider)]

    def run(self, case: Case, context: Context) -> Outcome | None:
        if case.sources is None or not case.texts():
            return None
        from assay.checks.grounding.answer import judge
        from assay.checks.grounding.assess import Reader

        is_open = self.open_sources or len(set(case.open_sources)) == len(case.sources)
        return judge(case, Reader(context, self.model, self.provider), is_open=is_open)

    def weigh(self, claim: "Claim", index: "Index", talk: "Conversation", context: Context) -> "Assessment":
        """How far the sources of `index` bear out one claim."""
        from assay.checks.grounding.assess import Reader, assess
        from assay.checks.grounding.evidence import Dossier
        from assay.checks.grounding.query import Query

        return assess(Dossier(Query(claim, talk), index), Reader(context, self.model, self.provider))
