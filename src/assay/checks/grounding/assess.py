"""Weighs one claim: first by what can be computed, and by the model only where that leaves a doubt."""

from dataclasses import dataclass, field

from assay.checks.grounding.estimate import probability, weights
from assay.checks.grounding.evidence import Dossier
from assay.checks.grounding.faults import Account, fault, quoted, unborne_figure, whole
from assay.checks.grounding.features import Judged, features, missing_senses, model_features, novelty
from assay.checks.grounding.verbatim import is_copied
from assay.core.check import Context
from assay.core.jsontext import Json
from assay.models.errors import ModelError

SHOWN = 0.995
"""Even a copied sentence can be out of its context."""
UNKNOWN = 0.5
_REFUTED = 0.02
_CONTRADICTED = 0.25
_SETTLED = 0.04
_ENTAILED = 0.9


@dataclass(frozen=True)
class Assessment:
    probability: float
    """That the sources bear the claim out."""
    against: Account
    """What is held against the claim, for use if the probability is low."""
    support: Account | None = None
    """What bears it out. None where it cannot be admitted whatever the probability; `bar` then says why."""
    bar: Account | None = None
    judged: Judged = field(default=())


@dataclass(frozen=True)
class Reader:
    """The entailment model, behind the record that lets a verdict be replayed without it."""

    context: Context
    model: str
    provider: str

    def read(self, dossier: Dossier) -> Judged:
        """A wider premise is read only if the first does not settle the claim."""
        judged: list[Json] = []
        for premise in dossier.premises:
            request = [self.model, premise, dossier.hypothesis]
            judgement = self.context.observe("entailment", request, lambda pair=request[1:]: self._judge(*pair))  # type: ignore[misc]
            if isinstance(judgement, str):
                raise ModelError(judgement)
            judged.append(judgement)
            if judgement[0] >= _ENTAILED:
                break
        return judged

    def _judge(self, premise: str, hypothesis: str) -> Json:
        from assay.models.entailment import load_entailment

        try:
            return list(load_entailment(self.model, self.provider).judge(premise, hypothesis))
        except ModelError as error:
            return str(error)


def assess(dossier: Dossier, reader: Reader) -> Assessment:
    if settled := assess_by_rule(dossier):
        return settled
    known = features(dossier) | novelty(*missing_senses(dossier), weights()["harmless"])
    estimate = probability(known, "without_model")
    if reader.context.fast or estimate <= _SETTLED:
        reason = f"Only a model could tell whether the sources say {quoted(dossier.query.claim.text)}"
        return _conclude(dossier, estimate, (), whole(dossier, "needs_model", reason))
    try:
        judged = reader.read(dossier)
    except ModelError as error:
        return _without_estimate(dossier, whole(dossier, "model_unavailable", f"The claim was not checked: {error}"))
    return _conclude(dossier, probability(known | model_features(judged), "with_model"), judged, None)


def assess_by_rule(dossier: Dossier) -> Assessment | None:
    """The claims that no estimate is made of."""
    claim = dossier.query.claim
    is_code = claim.role == "code"
    if (
        entry := next((one for one in dossier.related if is_copied(claim.text, one)), None)
        if is_code
        else dossier.shown_by
    ):
        support = Account("supported", "The source says the same.", claim.span, [entry.passage.evidence()])
        return Assessment(SHOWN, support, support)
    if is_code:
        reason = "This line of code is in no source, and code is not checked."
        return _without_estimate(dossier, whole(dossier, "unchecked_code", reason))
    if dossier.is_foreign:
        reason = "The model reads only English, so no more than this claim's figures and negations were checked."
        return _without_estimate(dossier, whole(dossier, "unsupported_language", reason))
    return None


def _without_estimate(dossier: Dossier, bar: Account) -> Assessment:
    against = fault(dossier, ())
    absent = any(figure.standing == "missing" and not figure.is_small_word for figure in dossier.figures)
    is_clear = against.code in ("negation_mismatch", "field_mismatch") or any(
        one.is_contradicted for one in dossier.figures
    )
    refuted = dossier.query.claim.role != "code" and (is_clear or absent)
    return Assessment(_REFUTED if refuted else UNKNOWN, against, bar=bar)


def _conclude(dossier: Dossier, estimate: float, judged: Judged, bar: Account | None) -> Assessment:
    """No estimate outweighs a figure: a contradicted one refuses, and one that is not borne out bars admission."""
    if any(figure.is_contradicted and figure.is_sole_rival for figure in dossier.figures):
        estimate = min(estimate, _CONTRADICTED)
    if unborne := next((one for one in dossier.figures if not one.is_borne and not one.is_small_word), None):
        bar = unborne_figure(dossier, unborne)
    if bar is None and not dossier.chosen:
        bar = whole(dossier, "low_margin", f"No passage was found that bears on {quoted(dossier.query.claim.text)}")
    support = None if bar else whole(dossier, "supported", "The sources bear this out.", passages=4)
    return Assessment(estimate, fault(dossier, judged), support, bar, judged)
