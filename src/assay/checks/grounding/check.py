"""Whether the sources bear out every claim of an answer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

from assay.checks.grounding.assess import UNKNOWN, Assessment, Reader, assess
from assay.checks.grounding.estimate import joint, weights
from assay.checks.grounding.evidence import Dossier
from assay.checks.grounding.faults import Account
from assay.checks.grounding.index import Index
from assay.checks.grounding.query import Conversation, Query
from assay.core.case import Case
from assay.core.check import Check, Context, Outcome
from assay.core.verdict import Finding, Status
from assay.models.entailment import DEFAULT_MODEL
from assay.models.runtime import CPU
from assay.text.citable import documents, ids_of
from assay.text.claims import Claim, claims
from assay.text.replies import asserted

_PLACES = 4


class Grounding(Check):
    """Checks each claim by its typed facts, its wording and, where those leave a doubt, an entailment model."""

    name: ClassVar[str] = "grounding"
    version: ClassVar[str] = "1"
    can_admit: ClassVar[bool] = True

    model: str = DEFAULT_MODEL
    """A name on the Hugging Face hub, or a folder."""
    revision: str | None = None
    """Of a model on the hub. The default model has a pinned one."""
    provider: str = CPU
    """An ONNX Runtime execution provider."""
    open_sources: bool = False
    """Take every source as open, so that a claim which they do not mention is unverified and not refused."""

    def run(self, case: Case, context: Context) -> Outcome | None:
        if case.sources is None or not case.texts():
            return None
        index, talk = Index(case.sources), Conversation(case.question, case.history)
        ids = ids_of(documents(case.sources, case.open_sources))
        is_open = self.open_sources or len(set(case.open_sources)) == len(case.sources)
        assessed = [
            (step, _when_open(assessment) if is_open else assessment)
            for step, text in case.texts()
            for assessment in self._assess_all(claims(text, talk.question, ids), index, talk, context)
        ]
        if not assessed:
            return Outcome()
        chances = [assessment.probability for _, assessment in assessed]
        # A claim that could not be weighed makes the answer unknown, and no likelier to be wrong than the others do.
        chance = min(*chances, joint((one for one in chances if one != UNKNOWN), weights()["decay"]))
        weakest = chances.index(min(chances))
        findings = [
            self._finding(assessment, chance if place == weakest else assessment.probability, step, context)
            for place, (step, assessment) in enumerate(assessed)
        ]
        return Outcome(findings, _score(chance))

    def weigh(self, claim: Claim, index: Index, talk: Conversation, context: Context) -> Assessment:
        """How far the sources of `index` bear out one claim."""
        if not index.entries:
            nothing = Account("insufficient_evidence", "There are no sources to check this against.", claim.span)
            return Assessment(UNKNOWN, nothing, bar=nothing)
        model = f"{self.model}@{self.revision}" if self.revision else self.model
        return assess(Dossier(Query(claim, talk), index), Reader(context, model, self.provider))

    def _assess_all(
        self, found: Sequence[Claim], index: Index, talk: Conversation, context: Context
    ) -> Iterator[Assessment]:
        is_explained = any(claim.role not in ("yes", "no") for claim in found)
        for claim in asserted(found, talk.question):
            assessment = self.weigh(claim, index, talk, context)
            rests = is_explained and claim.role in ("yes", "no")
            if not rests or _stands_against_reasons(assessment, Dossier(Query(claim, talk), index)):
                yield assessment

    def _finding(self, assessment: Assessment, chance: float, step: int | None, context: Context) -> Finding:
        """The weakest claim answers for the doubt of them all, so that the findings always account for the score."""
        status: Status = "undecided"
        if _score(chance) <= context.refuse_at and assessment.probability != UNKNOWN:
            status, account = "fail", assessment.against
        elif assessment.support is None:
            account = assessment.bar or assessment.against
        elif _score(chance) >= context.admit_at:
            status, account = "pass", assessment.support
        else:
            account = replace(assessment.support, code="low_margin", message="The sources may not bear this out.")
        return Finding(check=self.name, status=status, step=step, **vars(account))


def _score(chance: float) -> float:
    return round(2 * min(max(chance, 0.001), 0.999) - 1, _PLACES)


def _when_open(assessment: Assessment) -> Assessment:
    """Open sources need not say everything: only a claim that they contradict is a fault."""
    if assessment.probability >= UNKNOWN or assessment.against.is_contradiction:
        return assessment
    return Assessment(UNKNOWN, assessment.against, bar=assessment.against)


def _stands_against_reasons(reply: Assessment, dossier: Dossier) -> bool:
    """A "yes" with reasons rests on them, unless the sources deny it or do not touch on the question."""
    if reply.against.code in ("negation_mismatch", "field_mismatch"):
        return reply.probability < 0.15
    return dossier.query.claim.role == "yes" and not dossier.known
