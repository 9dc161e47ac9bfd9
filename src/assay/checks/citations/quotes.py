"""The rule for a quotation: it must be in the source that is cited for it, or in some source if none is."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain

from assay.checks.citations.findings import fault, finding, misplaced
from assay.checks.citations.quotations import Quotation
from assay.checks.citations.wording import Match, TooCommonError, Wording, runs_of
from assay.core.case import Case
from assay.core.verdict import Finding
from assay.text.citations import Catalogue, CitationTarget
from assay.text.words import language_of

_ALIKE = 60
_NEARLY_THE_SAME = 88
_LANGUAGE_SAMPLE = 2_000


class Quotes:
    """Judges the quotations of one case."""

    def __init__(self, case: Case, documents: Sequence[CitationTarget], catalogue: Catalogue) -> None:
        self._case, self._documents, self._catalogue = case, documents, catalogue

    @cached_property
    def _sources(self) -> Wording:
        return Wording(self._documents)

    @cached_property
    def _conversation(self) -> Wording:
        turns = [self._case.question or "", *(turn.content for turn in self._case.history)]
        return Wording([CitationTarget(index, turn) for index, turn in enumerate(turns)])

    def judge(self, quotation: Quotation) -> Finding | None:
        runs = runs_of(quotation.text)
        try:
            return self._judge(quotation, runs) if runs else None
        except TooCommonError:
            message = "The words of this quotation are in too many places of the sources to try each."
            return finding("undecided", "quote_unchecked", message, quotation.span)

    def _judge(self, quotation: Quotation, runs: list[list[str]]) -> Finding | None:
        sources, span = self._sources, quotation.span
        targets = self._catalogue.find(*(label for citation in quotation.citations for label in citation.labels))
        in_targets = chain.from_iterable(sources.matches(runs, target) for target in targets)
        honest = self._honest(quotation, in_targets if targets else sources.matches(runs))
        if honest:
            message = "The quotation is in the source."
            return finding("pass", "quote_found", message, span, [sources.evidence(honest)], exact=True)
        if elsewhere := self._honest(quotation, sources.matches(runs)):
            label = self._catalogue.label(sources.document(elsewhere))
            return misplaced(
                quotation.citations[-1], [label] if label else [], [sources.evidence(elsewhere)], exact=True
            )
        if twisted := next(sources.matches(runs), None):
            whole = sources.text(twisted) if sources.omits_negation(twisted) else None
            message = "The quotation leaves out a negation that is in the source."
            return fault("quote_drops_negation", message, span, [sources.evidence(twisted)], whole)
        if not (quotation.attributed and targets) and any(self._conversation.matches(runs)):
            return None
        if like := sources.likest(runs, _ALIKE if quotation.certain else _NEARLY_THE_SAME):
            message = f'The quotation is not word for word: the source says "{sources.text(like)}".'
            return fault("quote_altered", message, span, [sources.evidence(like)], sources.text(like))
        return self._absent(quotation) if quotation.certain else None

    def _honest(self, quotation: Quotation, matches: Iterable[Match]) -> Match | None:
        for match in matches:
            if not self._sources.omits_negation(match) and (
                quotation.negated or not self._sources.follows_negation(match)
            ):
                return match
        return None

    def _absent(self, quotation: Quotation) -> Finding:
        if self._case.open_sources and len(self._case.open_sources) == len(self._case.sources or ()):
            return finding(
                "undecided", "quote_unchecked", "The quotation is in no source, but they are open.", quotation.span
            )
        if (language := language_of(quotation.text)) and self._languages and language not in self._languages:
            return finding("undecided", "quote_unchecked", "The quotation may be a translation.", quotation.span)
        return fault("quote_not_found", "The quotation is in no source.", quotation.span)

    @cached_property
    def _languages(self) -> set[str]:
        return {language_of(str(document.content)[:_LANGUAGE_SAMPLE]) or "en" for document in self._documents}
