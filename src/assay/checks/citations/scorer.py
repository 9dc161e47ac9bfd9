"""Asks how far some sources support one claim. This is the only place where the check needs a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from assay.checks.grounding import Grounding
from assay.checks.grounding.assess import Assessment
from assay.checks.grounding.index import Index
from assay.checks.grounding.query import Conversation, Query
from assay.core.case import Case
from assay.core.check import Context
from assay.core.verdict import Evidence
from assay.models.entailment import judge_on_record
from assay.models.errors import ModelError
from assay.text.claims import Claim
from assay.text.sources import Sources

# Probabilities that sources support a claim.
_DOUBTFUL, _LIKELY, _UNLIKELY, _UNSUPPORTED, _NOT_ENTAILED = 0.6, 0.5, 0.3, 0.15, 0.01
# Shares of a claim's words that sources have.
_FEW_WORDS, _SAME_WORDS = 0.4, 0.7
_READ_WHOLE_WORDS, _READ_PASSAGES = 300, 5
_UNREAD = ("unsupported_language", "model_unavailable", "unchecked_code")


@dataclass(frozen=True)
class ClaimSupport:
    probability: float
    """That the sources support the claim."""
    evidence: Sequence[Evidence] = ()
    """The passages that speak for or against it, as places in the sources that were given."""
    doubt: str | None = None
    """Why the claim cannot pass whatever the probability, such as that no model could be used."""
    contradiction: str | None = None
    """What the sources say against it, as a sentence."""
    is_refuted: Callable[[], bool] = lambda: False
    """Whether the evidence against it is strong enough to refuse. Asked only if the claim does not pass."""


Scorer = Callable[[Claim, Sources], ClaimSupport]


def scorer(case: Case, context: Context, model: str, provider: str) -> Scorer:
    grounding, talk = Grounding(model=model, provider=provider), Conversation(case.question, case.history)
    indexes: dict[Sources, Index] = {}

    def score(claim: Claim, sources: Sources) -> ClaimSupport:
        if sources not in indexes:
            indexes[sources] = Index([source.content for source in sources.each])
        own, query = grounding.weigh(claim, indexes[sources], talk, context), Query(claim, talk)
        return ClaimSupport(
            own.probability,
            (own.support if own.support and own.probability > _DOUBTFUL else own.against).evidence,
            own.bar.message if own.bar else None,
            own.against.message if own.against.is_contradiction else None,
            lambda: _is_refuted(own, sources.coverage(query.senses), context, lambda: entailment(query, sources)),
        )

    def entailment(query: Query, sources: Sources) -> float:
        """Shared words cannot find the passage of a claim in quite other words, so short sources are read whole."""
        entries = indexes[sources].entries
        if sum(entry.length for entry in entries[:_READ_WHOLE_WORDS]) >= _READ_WHOLE_WORDS:
            entries = indexes[sources].related(query.sought, query.context)[:_READ_PASSAGES]
        premise = " ".join(entry.passage.reading() for entry in entries)
        try:
            return judge_on_record(context, model, provider, premise, query.hypothesis(query.claim)).entailment
        except ModelError:
            return _LIKELY

    return score


def _is_refuted(own: Assessment, coverage: float, context: Context, entailment: Callable[[], float]) -> bool:
    """A doubtful paraphrase is not the fault of its marker, so the model must agree with the estimate."""
    if own.probability > _DOUBTFUL or context.fast or (own.bar and own.bar.code in _UNREAD):
        return False
    if coverage < _FEW_WORDS and own.against.code == "unsupported_claim":
        return entailment() < _NOT_ENTAILED
    is_contradicted = own.against.is_contradiction and own.against.code != "word_mismatch" and coverage >= _SAME_WORDS
    return own.probability <= (_UNLIKELY if is_contradicted else _UNSUPPORTED) and entailment() < _LIKELY
