"""The rule for a citation marker: the sources that it points at must support its claim."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from assay.checks.citations.scope import CitedClaim, finding, misplaced
from assay.core.case import Turn
from assay.core.check import Context
from assay.core.verdict import Evidence, Finding
from assay.support import Model
from assay.support.scorer import chance_of, score
from assay.support.windows import Reading
from assay.text.citations import Catalogue, CitationTarget
from assay.text.claims import Claim
from assay.text.document import Document
from assay.text.sources import Sources
from assay.text.words import language_of, senses_of

# Probabilities that sources support a claim.
_SUPPORTED = 0.7
_LIKELY = 0.5
_REFUTED = 0.15
_CLEAR_LEAD = 0.5
_FEW_WORDS = 0.4
# Each different set of cited sources is indexed. This many characters for each in the sources keeps that linear.
_INDEXED_TIMES = 8
_INDEXED_FREELY = 2_000_000


@dataclass(frozen=True)
class ClaimSupport:
    probability: float
    evidence: Sequence[Evidence]
    doubt: str | None
    """Why the claim cannot pass whatever the probability, such as that no model could be used."""
    contradiction: str | None
    """What the sources say against it, as a sentence."""
    is_refuted: bool


class MarkerJudge:
    """Judges the citation markers of one text."""

    def __init__(
        self, context: Context, model: Model, question: str, targets: list[CitationTarget], catalogue: Catalogue
    ) -> None:
        self._context, self._model = context, model
        self._turns, self._asked = [Turn(content=question)], senses_of(question)
        self._targets, self._catalogue = targets, catalogue
        self._sizes = {target: len(str(target.content)) for target in targets}
        self._budget = _INDEXED_FREELY + _INDEXED_TIMES * sum(self._sizes.values())
        self._cited: dict[tuple[CitationTarget, ...], Sources] = {}

    @cached_property
    def _everything(self) -> Sources:
        return Sources.of([target.content for target in self._targets])

    def judge(self, cited: CitedClaim) -> Finding:
        citation, targets = cited.citation, self._catalogue.find(*cited.citation.labels)
        sources = self._sources(*citation.labels)
        if sources is None:
            message = "The answer cites too many different sets of long sources to check each."
            return finding("undecided", "mark_unchecked", message, citation.span)
        own = self._score(cited.claim, sources)
        evidence = _placed(own.evidence, targets)
        if not own.doubt and own.probability >= _SUPPORTED:
            message = "The cited source supports the claim."
            return self._unrelated(cited) or finding("pass", "mark_supported", message, citation.span, evidence)
        if wrong := self._elsewhere(cited, sources, own):
            return wrong
        if own.is_refuted and not self._is_supported_whole(cited, own):
            message = f"{citation.text} does not support the claim that it is cited for. {own.contradiction or ''}"
            return finding("fail", "unsupported_mark", message.rstrip(), citation.span, evidence)
        message = own.doubt or f"{citation.text} may not support the claim that it is cited for."
        return finding("undecided", "mark_unchecked", message, citation.span, evidence)

    def right_marks(self, cited: CitedClaim) -> str | None:
        """The markers of the sources that plainly support the claim."""
        return cited.citation.with_labels(self._labels(self._supporters(cited.claim)[1])) or None

    def _score(self, claim: Claim, sources: Sources) -> ClaimSupport:
        """A marker is refuted only by a source that denies its claim or is about something else.

        A doubtful paraphrase, or a claim that needs a second source too, is not the fault of the marker.
        """
        supports = score(Reading(Document(claim.reading()), sources, self._turns), self._context, self._model)
        if not any(one.is_claim for one in supports):
            return ClaimSupport(_LIKELY, (), "It marks no claim.", None, is_refuted=False)
        chance, weakest = chance_of(supports), max(supports, key=lambda one: one.fault)
        nearest, is_denied = weakest.passages[:1], weakest.contradicted > max(weakest.unsupported, _LIKELY)
        is_refuted = chance <= _REFUTED and (is_denied or sources.coverage(senses_of(claim.reading())) < _FEW_WORDS)
        contradiction = f'The source says: "{nearest[0].reading()}"' if is_denied and nearest else None
        doubt = weakest.doubt[1] if weakest.doubt else None
        return ClaimSupport(chance, [one.evidence() for one in nearest], doubt, contradiction, is_refuted)

    def _unrelated(self, cited: CitedClaim) -> Finding | None:
        """The fault of a marker that stands with right ones, though its source has no word of the whole paragraph."""
        labels = cited.citation.labels
        if len(labels) == 1:
            return None
        senses, language = senses_of(cited.paragraph) | self._asked, language_of(cited.paragraph) or "en"
        for label in labels:
            sources = self._sources(label)
            if sources is None or sources.coverage(senses):
                continue
            if (language_of(" ".join(passage.text for passage in sources.passages[:5])) or "en") == language:
                message = f"Source {label} has nothing to do with the claim that it is cited for."
                return finding("fail", "unsupported_mark", message, cited.citation.span)
        return None

    def _elsewhere(self, cited: CitedClaim, sources: Sources, own: ClaimSupport) -> Finding | None:
        """The fault of a claim that is in the sources, though not in those that are cited for it."""
        targets = self._catalogue.find(*cited.citation.labels)
        if (not own.doubt and own.probability > _LIKELY) or len(targets) == len(self._targets):
            return None
        probability, used, evidence = self._supporters(cited.claim)
        others = [target for target in used if target not in targets]
        if not others:
            return None
        senses = senses_of(cited.claim.reading())
        is_off_topic = 2 * sources.coverage(senses) < self._everything.coverage(senses)
        # A sentence may lean on what another one has cited, so long as its own marker supports the rest.
        leans = used != others and self._catalogue.cited.issuperset(others)
        if not is_off_topic and (leans or probability - own.probability < _CLEAR_LEAD):
            return None
        return misplaced(cited.citation, self._labels(used), evidence, exact=False)

    def _supporters(self, claim: Claim) -> tuple[float, list[CitationTarget], list[Evidence]]:
        """The probability that all the sources support the claim; and, if it is high, which of them do and where."""
        best = self._score(claim, self._everything)
        evidence = best.evidence if best.probability >= _SUPPORTED else []
        used = list(dict.fromkeys(self._targets[place.source] for place in evidence))
        return best.probability, used, _placed(evidence, self._targets)

    def _is_supported_whole(self, cited: CitedClaim, own: ClaimSupport) -> bool:
        """A part of a sentence may lose its sense when it is read alone."""
        if cited.claim.span == cited.sentence.span or own.contradiction:
            return False
        sources = self._sources(*cited.labels_of_sentence)
        return sources is not None and self._score(cited.sentence, sources).probability >= _SUPPORTED

    def _labels(self, targets: list[CitationTarget]) -> list[str]:
        return [label for target in targets if (label := self._catalogue.label(target))]

    def _sources(self, *labels: str) -> Sources | None:
        """What the labels point at; None once the budget is spent."""
        targets = tuple(self._catalogue.find(*labels))
        if targets not in self._cited:
            if (size := sum(self._sizes[target] for target in targets)) > self._budget:
                return None
            self._budget -= size
            self._cited[targets] = Sources.of([target.content for target in targets])
        return self._cited[targets]


def _placed(evidence: Sequence[Evidence], targets: Sequence[CitationTarget]) -> list[Evidence]:
    """Places in a list of targets, as places in the case's sources."""
    placed = []
    for place in evidence:
        target = targets[place.source]
        span = place.span and (target.start + place.span[0], target.start + place.span[1])
        path = f"{target.path}{place.path or ''}" if target.path else place.path
        placed.append(Evidence(source=target.source, span=None if target.path else span, path=path))
    return placed
