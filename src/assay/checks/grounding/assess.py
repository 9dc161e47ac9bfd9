"""Weighs one claim: first by what can be computed, and by the model only where that leaves a doubt."""

from dataclasses import dataclass

from assay.checks.grounding.estimate import probability, weights
from assay.checks.grounding.evidence import Dossier
from assay.checks.grounding.faults import Account, fault, quoted, unborne_figure, whole
from assay.checks.grounding.features import Judged, features, missing_senses, model_features, novelty
from assay.checks.grounding.figures import Figure
from assay.checks.grounding.verbatim import shown_by
from assay.core.check import Context
from assay.core.jsontext import Json
from assay.models.errors import ModelError
from assay.text.facts import Quantity
from assay.text.words import fold, word_list

SHOWN = 0.995
"""Even a copied sentence can be out of its context."""
UNKNOWN = 0.5
_REFUTED = 0.02
_CONTRADICTED = 0.25
_SHORT_OF_A_FAULT = 0.32
_SETTLED = 0.04
_ENTAILED, _PLAUSIBLE = 0.9, 0.1


@dataclass(frozen=True)
class Assessment:
    probability: float
    """That the sources bear the claim out."""
    against: Account
    """What is held against the claim, for use if the probability is low."""
    support: Account | None = None
    """What bears it out. None where it cannot be admitted whatever the probability; `bar` then says why."""
    bar: Account | None = None


@dataclass(frozen=True)
class Reader:
    """The entailment model, behind the record that lets a verdict be replayed without it."""

    context: Context
    model: str
    provider: str

    def read(self, dossier: Dossier) -> tuple[Judged, Judged]:
        """Judgements of the claim, and of its changed words.

        A wider premise is read only if the first does not settle the claim. The model overlooks one changed word in
        a long sentence that it would otherwise accept, so it is then shown each such word in a short phrase.
        """
        judged = []
        for premise in dossier.premises:
            judged.append(self._observe(premise, dossier.hypothesis))
            if judged[-1][0] >= _ENTAILED:
                break
        is_accepted = any(entailment >= _PLAUSIBLE for entailment, _, _ in judged)
        return judged, [self._observe(*pair) for pair in dossier.contrasts if is_accepted]

    def _observe(self, premise: str, hypothesis: str) -> list[float]:
        request = [self.model, premise, hypothesis]
        judgement: list[float] | str = self.context.observe(
            "entailment", request, lambda: self._judge(premise, hypothesis)
        )
        if isinstance(judgement, str):
            raise ModelError(judgement)
        return judgement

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
        judged, contrasts = reader.read(dossier)
    except ModelError as error:
        return _without_estimate(dossier, whole(dossier, "model_unavailable", f"The claim was not checked: {error}"))
    return _conclude(dossier, probability(known | model_features(known, judged, contrasts), "with_model"), judged, None)


def assess_by_rule(dossier: Dossier) -> Assessment | None:
    """The claims that no estimate is made of."""
    claim = dossier.query.claim
    if not dossier.index.entries:
        nothing = Account("insufficient_evidence", "There are no sources to check this against.", claim.span)
        return Assessment(UNKNOWN, nothing, bar=nothing)
    if entry := shown_by(dossier):
        support = Account("supported", "The source says the same.", claim.span, [entry.passage.evidence()])
        return Assessment(SHOWN, support, support)
    if claim.role == "code":
        reason = "This line of code is in no source, and code is not checked."
        return _without_estimate(dossier, whole(dossier, "unchecked_code", reason))
    if dossier.is_foreign:
        reason = "The model reads only English, so no more than this claim's figures and negations were checked."
        return _without_estimate(dossier, whole(dossier, "unsupported_language", reason))
    return None


def _without_estimate(dossier: Dossier, bar: Account) -> Assessment:
    against = fault(dossier, ())
    is_clear = against.code == "field_mismatch" or (against.code == "negation_mismatch" and _one_side_denies(dossier))
    refuted = dossier.query.claim.role != "code" and (is_clear or any(map(_is_plainly_wrong, dossier.figures)))
    return Assessment(_REFUTED if refuted else UNKNOWN, against, bar=bar)


def _one_side_denies(dossier: Dossier) -> bool:
    """Clauses are told apart by English words, so elsewhere only whole sentences are compared.

    Beside a figure, a negation may be a bound ("ne doit pas dépasser") that the other side words without one.
    """
    if any(not figure.is_small_word for figure in dossier.figures):
        return False
    sides = (dossier.query.words, dossier.chosen[0].words)
    return sum(any(word.kind == "negation" for word in words) for words in sides) == 1


def _is_plainly_wrong(figure: Figure) -> bool:
    """A foreign compound such as "une heure et demie" may be half read, so a conversion shows no fault."""
    said, rival = figure.said.fact, figure.rival and figure.rival.fact
    if isinstance(said, Quantity) and isinstance(rival, Quantity) and said.unit != rival.unit:
        return figure.is_contradicted and (said.value == rival.value or said.kind == "money")
    return figure.is_contradicted


def is_refuted(dossier: Dossier) -> bool:
    """Whether a figure or a field says otherwise, so plainly that no estimate may outweigh it."""
    figures = [figure for figure in dossier.figures if not figure.is_small_word]
    is_absent = any(figure.standing in ("mismatch", "missing") for figure in figures)
    is_misplaced = any(figure.standing == "misplaced" and figure.is_sole_rival for figure in figures)
    return is_absent or is_misplaced or any(clash and clash.strength == 1 for clash in dossier.flags)


def _may_be_talk(dossier: Dossier) -> bool:
    """Whether it may be an apology or a word about the search that the patterns missed, and so no fault."""
    query = dossier.query
    words = {fold(word.text) for word in query.words if word.sense not in dossier.known}
    is_negative = any(word.kind == "negation" for word in query.words)
    is_cued = bool(words & word_list("courteous")) or (is_negative and bool(words & word_list("searching")))
    return is_cued and not query.facts and not any(dossier.flags)


def _is_mostly_computed(dossier: Dossier) -> bool:
    """Whether it is little more than right sums and fields, which the model reads too poorly to fault."""
    figures, words = dossier.figures, dossier.query.plain_words
    is_computed = any(
        one.derivation or (one.source and one.source.passage and one.source.passage.key) for one in figures
    )
    is_right = all(one.is_borne and (one.rival is None or one.lead <= 0) for one in figures)
    is_quiet = not any(dossier.flags) and all(clash.code == "word_mismatch" for clash in dossier.clashes)
    return is_computed and is_right and is_quiet and sum(word.sense not in dossier.known for word in words) <= 2


def _conclude(dossier: Dossier, estimate: float, judged: Judged, bar: Account | None) -> Assessment:
    """No estimate outweighs a figure: a contradicted one refuses, and one that is not borne out bars admission."""
    if is_refuted(dossier) or (not dossier.chosen and len(dossier.query.plain_words) > 1):
        estimate = min(estimate, _CONTRADICTED * (1 + estimate) / 2)
    if unborne := next((one for one in dossier.figures if not one.is_borne and not one.is_small_word), None):
        bar = unborne_figure(dossier, unborne)
    if bar is None and not dossier.chosen:
        bar = whole(dossier, "low_margin", f"No passage was found that bears on {quoted(dossier.query.claim.text)}")
    against = fault(dossier, judged)
    if (not against.is_contradiction and _may_be_talk(dossier)) or _is_mostly_computed(dossier):
        estimate = max(estimate, _SHORT_OF_A_FAULT)
    support = None if bar else whole(dossier, "supported", "The sources bear this out.", passages=4)
    return Assessment(estimate, against, support, bar)
