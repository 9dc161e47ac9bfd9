"""What can be shown without a model: that a claim says what a passage says, in the same words."""

import re

from assay.checks.grounding.evidence import Dossier
from assay.checks.grounding.index import Entry
from assay.core.digits import ungrouped
from assay.text.words import fold, word_list

_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|\w+(?:['’]\w+)?|[^\s.,;:!\"“”'’*()。，-]|-(?=\d)")
_COORDINATE = re.compile(r";\s|,\s(?:and|but)\s|,?\sand\s(?=(?:it|we|you|they|the)\s)")
_PRONOUNS = frozenset({"it", "they", "this", "he", "she", "these"})
_LINKING = frozenset({"the", "your", "is", "are", "and", "at", "of", "in", "out"})
_BEST = 3


def shown_by(dossier: Dossier) -> Entry | None:
    """The passage that says just what the claim says."""
    query = dossier.query
    if query.claim.role == "code":
        return next((entry for entry in dossier.related if _is_copied(query.claim.text, entry)), None)
    if any(dossier.flags):
        return None
    if any(figure.standing != "stated" or (figure.rival and figure.lead > 0) for figure in dossier.figures):
        return None
    if entry := _titles(dossier) or _lists_fields(dossier):
        return entry
    if query.is_terse and len(query.plain_words) < 2:
        return _answers_tersely(dossier)
    said = dossier.hypothesis.removeprefix(f"{query.talk.question} ")
    texts = [said, said.removeprefix(f"{query.claim.label}: ")]
    holders = (one for one in dossier.related[:_BEST] if all(word.sense in one.senses for word in query.plain_words))
    entry = next((one for one in holders if any(_is_verbatim(text, one) for text in texts)), None)
    return None if entry is None or _may_be_about_another(dossier, entry) else entry


def _titles(dossier: Dossier) -> Entry | None:
    """A short heading that only names what a passage names."""
    query = dossier.query
    if query.claim.role != "heading" or query.facts or len(query.words) > 4 or not dossier.chosen:
        return None
    entry = dossier.chosen[0]
    is_named = query.senses <= entry.senses and entry.passage.form in ("field", "heading")
    return entry if is_named and not any(word.kind == "negation" for word in (*query.words, *entry.words)) else None


def _lists_fields(dossier: Dossier) -> Entry | None:
    """Figures with nothing beside them but the names of their own fields: "Shipping: $5.00"."""
    query = dossier.query
    sources = [
        figure.source for figure in dossier.figures if figure.source and figure.said.affinity(figure.source) >= 1
    ]
    fields = [
        one for one in dossier.nearby if one.passage.form == "field" and any(one.passage is s.passage for s in sources)
    ]
    if not fields or len(fields) != len(dossier.figures) or not query.plain_words or query.claim.role in ("yes", "no"):
        return None
    if any(figure.rival and figure.lead >= 0 for figure in dossier.figures) or any(
        word.negated for word in query.words
    ):
        return None
    named = frozenset().union(*(entry.senses for entry in fields))
    # "Delivered on 4 March" is not `estimated_delivery`: a key is named in full, with nothing but its value.
    is_plain = all(word.counts or word.stem in _LINKING for word in query.words)
    is_whole = is_plain and all(entry.key_words <= query.senses | query.context for entry in fields)
    return fields[0] if is_whole and all(word.sense in named for word in query.plain_words) else None


def _may_be_about_another(dossier: Dossier, entry: Entry) -> bool:
    """The same words mean another thing under another heading, or after a pronoun."""
    query = dossier.query
    asked = query.context - query.senses
    leans = bool(entry.passage.label or query.claim.label) or any(word.stem in _PRONOUNS for word in query.words[:1])
    return leans and any(len(asked & one.senses) > len(asked & entry.senses) for one in dossier.related[:_BEST])


def _answers_tersely(dossier: Dossier) -> Entry | None:
    """A bare figure is shown where the source ties it, and no other, to most of what was asked."""
    query, asked = dossier.query, dossier.query.talk.asked
    if query.plain_words or len(dossier.figures) != 1:
        return None
    figure = dossier.figures[0]
    entry = next((one for one in dossier.nearby if figure.source and one.passage is figure.source.passage), None)
    if entry is None or (figure.rival and figure.lead >= -0.5):
        return None
    is_plain = not any(word.negated for word in (*entry.words, *query.words))
    return entry if is_plain and query.senses - asked and len(asked - entry.senses) * 3 <= len(asked) else None


def _tokens(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(fold(ungrouped(text))) if token not in word_list("filler")]


def _is_verbatim(hypothesis: str, entry: Entry) -> bool:
    """The claim is the whole passage, or its first clause where nothing in the rest sets a condition on it."""
    said, passage = _tokens(hypothesis), entry.passage
    if passage.form == "question" or not said:
        return False
    readings = [passage.reading(), passage.reading(labelled=False)]
    first, *rest = _COORDINATE.split(readings[1], maxsplit=1)
    if rest and " but " not in readings[1] and word_list("condition").isdisjoint(_tokens(rest[0])):
        readings.append(first)
    return any(said == _tokens(reading) for reading in readings)


def _is_copied(line: str, entry: Entry) -> bool:
    """Whether a line of code stands in the passage, sign for sign."""
    return f" {' '.join(line.split())} " in f" {' '.join(entry.passage.text.split()).removesuffix('.')} "
