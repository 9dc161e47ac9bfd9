"""All that can be learned about a claim without a model."""

from dataclasses import replace
from functools import cached_property

from assay.checks.grounding.figures import Figure, figures
from assay.checks.grounding.index import MAX_PREMISE_WORDS, Entry, Index, premise, weigh
from assay.checks.grounding.query import Query
from assay.checks.grounding.verbatim import is_verbatim
from assay.checks.grounding.wording import Clash, flag_clashes, names, polarity_clashes, swaps
from assay.text.facts import Quantity
from assay.text.words import Word, language_of

_ROOM_FOR_MORE = 45
_SMALL_SOURCES = 12
_MAX_HOLDERS = 8


class Dossier:
    """A claim with its passages, and how the two compare."""

    def __init__(self, query: Query, index: Index) -> None:
        self.query, self.index = query, index
        self.related = index.related(query.sought, query.context) or index.related([], query.talk.asked)
        self.chosen = index.cover(query.senses, self.related)

    @cached_property
    def covered(self) -> frozenset[str]:
        """The senses that the chosen passages hold."""
        return frozenset().union(*(entry.senses for entry in self.chosen))

    @cached_property
    def nearby(self) -> list[Entry]:
        """The chosen passages, those beside them, and others that share more with the claim than chance would."""
        beside = [other for entry in self.chosen for other in self.index.beside(entry, 8 if entry.passage.key else 2)]
        sources = {entry.passage.source for entry in self.chosen}
        wanted = self.query.senses | self.query.context
        alike = [one for one in self.related if one.passage.source in sources or len(one.senses & wanted) > 1]
        return list(dict.fromkeys([*self.chosen, *alike[:3], *beside, *alike]))

    @cached_property
    def known(self) -> frozenset[str]:
        """The claim's senses that occur anywhere in a source that bears on it."""
        sources = {entry.passage.source for entry in self.nearby}
        return frozenset(sense for sense in self.query.senses if not sources.isdisjoint(self.index.sources_of(sense)))

    @property
    def is_on_topic(self) -> bool:
        """Whether the passages speak of what the claim does, so that they can contradict it."""
        return bool(self.chosen) and 2 * weigh(self.query.senses & self.covered) >= weigh(self.query.senses)

    @cached_property
    def is_foreign(self) -> bool:
        """Whether the claim or its best passage is in a language that the model does not know."""
        ours = language_of(self.query.claim.text) or language_of(self.query.talk.question)
        best = (self.chosen or self.index.entries)[0]
        theirs = language_of(" ".join(entry.passage.text for entry in [best, *self.index.beside(best, 1)]))
        return bool({ours, theirs} - {"en", None})

    @cached_property
    def names(self) -> list[Word]:
        return names(self.query)

    @cached_property
    def figures(self) -> list[Figure]:
        if not self.query.facts:
            return []
        sources = {entry.passage.source for entry in self.nearby}
        numbers = [word.sense for word in self.query.words if word.counts and word not in self.query.plain_words]
        holders = [one for sense in numbers for one in self.index.holding(sense)[:_MAX_HOLDERS]]
        pool = [*self.nearby, *(one for one in holders if one.passage.source in sources)]
        # A claim in another language, or in quite other words, may share none with its source.
        pool += self.index.entries[:_SMALL_SOURCES] if not self.chosen else []
        return figures(self.query, self.chosen, list(dict.fromkeys(pool)))

    @cached_property
    def clashes(self) -> list[Clash]:
        """Strongest first."""
        if not self.chosen:
            return []
        prose = frozenset().union(*(entry.own for entry in self.nearby if entry.passage.form in ("prose", "field")))
        found = [
            *flag_clashes(self.query, self.related, prose),
            *polarity_clashes(self.query, self.chosen),
            *swaps(self.query, self.chosen, self.covered),
        ]
        return sorted(found, key=lambda clash: -clash.strength)

    @cached_property
    def hypothesis(self) -> str:
        """The claim with each converted or rounded figure as the source writes it: the model cannot do sums."""
        text = self.query.claim.text
        for figure in reversed(self.figures):
            if written := _as_written(figure):
                text = text[: figure.said.fact.span[0]] + written + text[figure.said.fact.span[1] :]
        return self.query.hypothesis(replace(self.query.claim, text=text))

    @cached_property
    def premises(self) -> list[str]:
        """The chosen passages; then, if they are few, the same with those around them."""
        borne = [one for figure in self.figures for one in (figure.derivation.operands if figure.derivation else ())]
        terms = [entry for entry in self.nearby if any(one.passage is entry.passage for one in borne)]
        chosen = list(dict.fromkeys([*self.chosen, *terms]))
        sums = "".join(_as_sum(figure) for figure in self.figures if figure.standing == "derived")
        wider, length = list(chosen), sum(entry.length for entry in chosen)
        for entry in self.nearby[len(self.chosen) :] if length < _ROOM_FOR_MORE else ():
            if entry not in wider and length + entry.length <= MAX_PREMISE_WORDS - 15:
                wider.append(entry)
                length += entry.length
        found = [premise(chosen, self.query.senses), premise(wider, self.query.senses | self.query.context)]
        return [text + sums for text in dict.fromkeys(found[: 1 + (wider != chosen)]) if text]

    @cached_property
    def shown_by(self) -> Entry | None:
        """The passage that says just what the claim says, unless another fits the question better."""
        if not all(figure.standing == "stated" for figure in self.figures):
            return None
        if self.query.is_terse:
            return self._answers_tersely()
        said = [self.hypothesis, self.hypothesis.removeprefix(f"{self.query.claim.label}: ")]
        entry = next((one for one in self.related[:3] if any(is_verbatim(text, one) for text in said)), None)
        if entry is None or any(figure.lead > 0 for figure in self.figures if figure.rival):
            return None
        asked = self.query.context - self.query.senses
        elsewhere = any(len(asked & one.senses) > len(asked & entry.senses) for one in self.related[:3])
        return None if elsewhere and (entry.passage.label or self.query.claim.label or self._leans) else entry

    @property
    def _leans(self) -> bool:
        """Whether the claim opens with a pronoun, so that the same words may be about another thing."""
        return self.query.words[0].stem in ("it", "they", "this", "he", "she", "these")

    def _answers_tersely(self) -> Entry | None:
        """A bare figure is shown where the source ties it, and no other, to most of what was asked."""
        if self.query.plain_words or len(self.figures) != 1 or self.query.claim.role != "sentence":
            return None
        figure, asked = self.figures[0], self.query.talk.asked
        entry = next((one for one in self.nearby if figure.source and one.passage is figure.source.passage), None)
        if entry is None or (figure.rival and figure.lead >= -0.5) or any(word.negated for word in entry.words):
            return None
        return (
            entry if self.query.senses - self.query.talk.asked and len(asked - entry.senses) * 3 <= len(asked) else None
        )


def _as_written(figure: Figure) -> str | None:
    if figure.standing != "stated" or figure.source is None:
        return None
    said, given = figure.said.fact, figure.source.fact
    if isinstance(said, Quantity):
        is_plain = isinstance(given, Quantity) and (said.bound in ("exactly", "about") or said.base == given.base)
        differs = isinstance(given, Quantity) and (said.value != given.value or said.worded != given.worded)
        return given.text if is_plain and differs else None
    return given.text if said.kind in ("time", "date") and said.text.lower() not in given.text.lower() else None


def _as_sum(figure: Figure) -> str:
    operation = figure.derivation.operation if figure.derivation else "sum"
    opening = {"difference": "That is a difference of", "sum": "Together that comes to"}.get(operation, "That comes to")
    return f" {opening} {figure.said.fact.text}."
