"""The rule for a mark: the sources that it points at must bear its claim. `grounding` does the weighing."""

from collections.abc import Sequence
from functools import cached_property

from assay.checks.citations.findings import finding, misplaced
from assay.checks.citations.scope import Scope
from assay.checks.grounding import Grounding
from assay.checks.grounding.assess import Assessment
from assay.checks.grounding.index import Index, weigh
from assay.checks.grounding.query import Conversation, Query
from assay.core.check import Context
from assay.core.verdict import Evidence, Finding
from assay.models.entailment import judge_on_record
from assay.models.errors import ModelError
from assay.text.citations import Catalogue, CitationTarget
from assay.text.claims import Claim
from assay.text.words import language_of, senses_of

# Probabilities that sources bear a claim.
_BORNE = 0.7
_DOUBTFUL = 0.6
_LIKELY = 0.5
_UNLIKELY = 0.3
_UNBORNE = 0.15
_CLEAR_LEAD = 0.5
_NOT_ENTAILED = 0.01
# Shares of a claim's words that sources have.
_FEW_WORDS = 0.4
_SAME_WORDS = 0.7

_READ_WHOLE_WORDS = 300
_READ_PASSAGES = 5
_UNREAD = ("unsupported_language", "model_unavailable", "unchecked_code")
# Each different set of cited sources is indexed. This many characters for each in the sources keeps that linear.
_INDEXED_TIMES = 8
_INDEXED_FREELY = 2_000_000


class Bearing:
    """Judges the marks of one text."""

    def __init__(
        self,
        grounding: Grounding,
        talk: Conversation,
        context: Context,
        documents: list[CitationTarget],
        catalogue: Catalogue,
    ) -> None:
        self._grounding, self._talk, self._context = grounding, talk, context
        self._documents, self._catalogue = documents, catalogue
        self._sizes = {document: len(str(document.content)) for document in documents}
        self._budget = _INDEXED_FREELY + _INDEXED_TIMES * sum(self._sizes.values())
        self._indexes: dict[tuple[CitationTarget, ...], Index] = {}

    @cached_property
    def _everything(self) -> Index:
        return Index([document.content for document in self._documents])

    def judge(self, scope: Scope) -> Finding:
        citation, cited = scope.citation, self._catalogue.find(*scope.citation.labels)
        index = self._index(*citation.labels)
        if index is None:
            message = "The answer cites too many different sets of long sources to check each."
            return finding("undecided", "mark_unchecked", message, citation.span)
        own = self._weigh(scope.claim, index)
        if own.support and own.probability >= _BORNE:
            evidence, message = _placed(own.support.evidence, cited), "The cited source bears the claim."
            return self._idle(scope) or finding("pass", "mark_supported", message, citation.span, evidence)
        if wrong := self._elsewhere(scope, index, own):
            return wrong
        evidence = _placed(own.against.evidence, cited)
        if self._is_unborne(scope.claim, index, own) and not self._is_borne_whole(scope, own):
            detail = f" {own.against.message}" if own.against.is_contradiction else ""
            message = f"{citation.text} does not bear the claim that it is cited for.{detail}"
            return finding("fail", "unsupported_mark", message, citation.span, evidence)
        message = own.bar.message if own.bar else f"{citation.text} may not bear the claim that it is cited for."
        return finding("undecided", "mark_unchecked", message, citation.span, evidence)

    def _idle(self, scope: Scope) -> Finding | None:
        """The fault of a mark that stands with right ones, though its source has no word of the whole paragraph."""
        labels = scope.citation.labels
        if len(labels) == 1:
            return None
        senses, language = senses_of(scope.paragraph) | self._talk.asked, language_of(scope.paragraph) or "en"
        for label in labels:
            index = self._index(label)
            if index is None or any(map(index.holding, senses)):
                continue
            if (language_of(" ".join(entry.passage.text for entry in index.entries[:5])) or "en") == language:
                message = f"Source {label} has nothing to do with the claim that it is cited for."
                return finding("fail", "unsupported_mark", message, scope.citation.span)
        return None

    def _elsewhere(self, scope: Scope, index: Index, own: Assessment) -> Finding | None:
        """The fault of a claim that is in the sources, though not in those that are cited for it."""
        cited = self._catalogue.find(*scope.citation.labels)
        if (own.support and own.probability > _LIKELY) or len(cited) == len(self._documents):
            return None
        probability, used, evidence = self._bearers(scope.claim)
        others = [document for document in used if document not in cited]
        if not others:
            return None
        is_off_topic = 2 * self._cover(scope.claim, index) < self._cover(scope.claim, self._everything)
        # A sentence may lean on what another one has cited, so long as its own mark bears the rest.
        leans = used != others and self._catalogue.cited.issuperset(others)
        if not is_off_topic and (leans or probability - own.probability < _CLEAR_LEAD):
            return None
        return misplaced(scope.citation, self._labels(used), evidence, exact=False)

    def right_marks(self, scope: Scope) -> str | None:
        """The marks of the sources that plainly bear the claim."""
        return scope.citation.with_labels(self._labels(self._bearers(scope.claim)[1])) or None

    def _bearers(self, claim: Claim) -> tuple[float, list[CitationTarget], list[Evidence]]:
        """The probability that all the sources bear the claim; and, if it is high, which of them do and where."""
        best = self._weigh(claim, self._everything)
        evidence = (best.support or best.against).evidence if best.probability >= _BORNE else []
        used = list(dict.fromkeys(self._documents[place.source] for place in evidence))
        return best.probability, used, _placed(evidence, self._documents)

    def _labels(self, documents: list[CitationTarget]) -> list[str]:
        return [label for document in documents if (label := self._catalogue.label(document))]

    def _is_unborne(self, claim: Claim, index: Index, own: Assessment) -> bool:
        """Stricter than `grounding`, whose job a doubtful paraphrase is: the model must agree with its estimate."""
        if own.probability > _DOUBTFUL or self._context.fast or (own.bar and own.bar.code in _UNREAD):
            return False
        cover = self._cover(claim, index)
        if cover < _FEW_WORDS and own.against.code == "unsupported_claim":
            return self._entailment(claim, index) < _NOT_ENTAILED
        is_contradicted = own.against.is_contradiction and own.against.code != "word_mismatch" and cover >= _SAME_WORDS
        return (
            own.probability <= (_UNLIKELY if is_contradicted else _UNBORNE) and self._entailment(claim, index) < _LIKELY
        )

    def _entailment(self, claim: Claim, index: Index) -> float:
        """Shared words cannot find the passage of a claim in quite other words, so short sources are read whole."""
        query, entries = Query(claim, self._talk), index.entries
        if sum(entry.length for entry in entries[:_READ_WHOLE_WORDS]) >= _READ_WHOLE_WORDS:
            entries = index.related(query.sought, query.context)[:_READ_PASSAGES]
        premise = " ".join(entry.passage.reading() for entry in entries)
        model, provider = self._grounding.model, self._grounding.provider
        try:
            return judge_on_record(self._context, model, provider, premise, query.hypothesis(claim)).entailment
        except ModelError:
            return _LIKELY

    def _is_borne_whole(self, scope: Scope, own: Assessment) -> bool:
        """A part of a sentence may lose its sense when it is read alone."""
        if scope.claim.span == scope.sentence.span or own.against.is_contradiction:
            return False
        index = self._index(*scope.labels_of_sentence)
        return index is not None and self._weigh(scope.sentence, index).probability >= _BORNE

    def _weigh(self, claim: Claim, index: Index) -> Assessment:
        return self._grounding.weigh(claim, index, self._talk, self._context)

    def _cover(self, claim: Claim, index: Index) -> float:
        """The share of the claim's words that the sources of `index` have."""
        senses = Query(claim, self._talk).senses
        return weigh(frozenset(filter(index.holding, senses))) / (weigh(senses) or 1)

    def _index(self, *labels: str) -> Index | None:
        cited = tuple(self._catalogue.find(*labels))
        if cited not in self._indexes:
            if (size := sum(self._sizes[document] for document in cited)) > self._budget:
                return None
            self._budget -= size
            self._indexes[cited] = Index([document.content for document in cited])
        return self._indexes[cited]


def _placed(evidence: Sequence[Evidence], documents: Sequence[CitationTarget]) -> list[Evidence]:
    """Places in a list of documents, as places in the case's sources."""
    placed = []
    for place in evidence:
        document = documents[place.source]
        span = place.span and (document.start + place.span[0], document.start + place.span[1])
        path = f"{document.path}{place.path or ''}" if document.path else place.path
        placed.append(Evidence(source=document.source, span=None if document.path else span, path=path))
    return placed
