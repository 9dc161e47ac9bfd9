"""Which of the many sums of source figures a claim can be taken to mean."""

from collections.abc import Sequence

from assay.checks.grounding.derive import Derivation, derivations
from assay.checks.grounding.mentions import Mention
from assay.checks.grounding.query import Query
from assay.text.facts import Quantity
from assay.text.facts.match import comparable
from assay.text.words import Word, fold, read_words, sense_list, stem_list, word_list

_ALIKE = 4
_CLOSER = 0.4


class Terms:
    """The figures that one figure of a claim may be worked out from."""

    def __init__(
        self, said: Mention, shown: Sequence[Mention], close: Sequence[Mention], pool: Sequence[Mention]
    ) -> None:
        """`shown` are the source figures that the claim also gives, and `close` those of its chosen passages."""
        self.said, self.shown, self.close = said, shown, close
        nearest, rest = (sorted(group, key=lambda one: -said.affinity(one)) for group in (close, pool))
        alike = [one for one in rest if comparable(one.fact, said.fact)]
        self.given = list(dict.fromkeys([*shown, *nearest, *alike[:_ALIKE], *rest]))

    def find(self, query: Query, counts: Sequence[Mention], *, is_stated: bool) -> tuple[Derivation, bool] | None:
        """A way to reach the figure, and whether the claim says that it took that way.

        A figure that the sources state for another thing is more likely a mix-up than a sum, unless the user's own
        count leads to it.
        """
        guess = None
        for found in derivations(self.said.fact, self.given, counts):
            outside = [one for one in found.operands if one.passage is None]
            if is_stated and not (outside and found.operation == "product" and len(found.operands) == 2):
                continue
            if len(found.operands) > 1 and set(found.operands) <= {*self.shown, *outside}:
                return found, True
            if found.operation == "total":
                return found, True
            if self._passes_over(found):
                continue
            if _is_announced(found, query):
                return found, True
            is_simple = len(found.operands) == 2 and found.operation in ("sum", "difference")
            guess = (found, False) if is_simple and set(found.operands) <= {*self.close} else guess
        return guess

    def _passes_over(self, found: Derivation) -> bool:
        """Whether a sum comes out only by taking the figure of another thing than the claim is about."""
        tie = self.said.affinity
        unused = [one for one in self.given if one not in found.operands and one not in self.shown]
        terms = [term for term in found.operands if term.passage and term not in self.shown]
        is_picked = len(terms) > 2 and any(comparable(terms[0].fact, one.fact) for one in unused)
        if is_picked and any(tie(term) == 0 and term.passage and not term.passage.is_one_of_many for term in terms):
            return True
        beside = ((term, one) for term in terms for one in unused if one.passage is term.passage)
        return any(comparable(term.fact, one.fact) and tie(one) >= tie(term) + _CLOSER for term, one in beside)


def _cues(words: Sequence[Word]) -> list[Word]:
    """The word "twice" has the sense of 2, but a 2 announces nothing."""
    return [word for word in words if word.kind != "number" or fold(word.text) in word_list("ratio")]


def _senses(text: str) -> set[str]:
    return {word.sense for word in _cues(read_words(text)) if word.counts}


def _is_announced(found: Derivation, query: Query) -> bool:
    """Whether the claim or its question says that the figure is this sum, by a word such as "total"."""
    said, asked = {word.stem for word in _cues(query.words)}, _senses(query.talk.question)

    def has(name: str) -> bool:
        return bool(said & stem_list(name) or asked & sense_list(name))

    if found.operation == "ratio" and len(found.operands) == 1:
        [whole] = found.operands
        beside = _senses(whole.passage.reading()).intersection(whole.about) if whole.passage else set()
        return has("halving") or bool(beside & sense_list("halving"))
    if found.operation == "product":
        if any(isinstance(one.fact, Quantity) and one.fact.worded and one.fact.value < 1 for one in found.operands):
            return True  # the source itself says "half"
        return len(found.operands) == 1 or any(one.passage is None for one in found.operands) or has("sum")
    if found.operation == "sum" and any(one.passage is None for one in found.operands):
        return True
    return found.operation in ("percentage", "duration") or has(found.operation)
