"""Formula drift: how far an arm's texts open alike, close alike and lean on one analogy."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from assay.checks.style.concrete import likened_to, listed_as, own_nouns
from assay.checks.style.prose import Prose, TaggedSentence, read_prose
from assay.checks.style.tagging import NOUNS
from assay.core.jsontext import Json, digest

MOST_COMPARED = 1_000
"""Pairs grow as the square of the texts, so a larger arm is judged on this many, drawn by a hash of each text."""

_DIGITS = 6


@dataclass(frozen=True)
class Drift:
    """Each measure is from 0 to 1, and lower is more varied."""

    openings: float
    """The mean likeness of the part-of-speech skeletons of two texts' first sentences."""
    closings: float
    analogy_reuse: float
    """The share of the other texts that take up the commonest analogy."""
    score: float
    """The mean of the three."""
    analogy: str | None
    """What the texts most often liken things to, if more than one does."""

    def to_dict(self) -> dict[str, Json]:
        return asdict(self)


def _skeleton(sentence: TaggedSentence) -> list[str]:
    """Its parts of speech without number or tense, and its punctuation."""
    return [token.word if token.tag == "." else token.tag[:2] for token in sentence.tokens]


def _mean_likeness(skeletons: list[list[str]]) -> float:
    count = len(skeletons)
    if count < 2:
        return 0.0
    likeness = cdist(skeletons, skeletons, scorer=Levenshtein.normalized_similarity, dtype="float64")
    return float(likeness.sum() - count) / (count * (count - 1))


def _images(prose: Prose) -> Iterable[str]:
    """The first noun after each cue of comparison, a concrete one for choice."""
    for image in (image for sentence in prose.sentences for image in likened_to(sentence)):
        nouns = [token.word for token in image if token.tag in NOUNS]
        yield from ([thing for noun in nouns if (thing := listed_as(noun, own_nouns()))] or nouns)[:1]


def drift(texts: Sequence[str]) -> Drift:
    """The drift within one arm. The order of its texts does not matter."""
    drawn = sorted(texts, key=digest)
    openings, closings, images = [], [], Counter[str]()
    for prose in map(read_prose, drawn[:MOST_COMPARED]):
        if prose.sentences:
            openings.append(_skeleton(prose.sentences[0]))
            closings.append(_skeleton(prose.sentences[-1]))
            images.update(set(_images(prose)))
    analogy = min((image for image in images if images[image] > 1), key=lambda one: (-images[one], one), default=None)
    reuse = (images[analogy] - 1) / (len(openings) - 1) if analogy else 0.0
    measures = (_mean_likeness(openings), _mean_likeness(closings), reuse)
    first, last, reused, score = (round(value, _DIGITS) for value in (*measures, sum(measures) / len(measures)))
    return Drift(first, last, reused, score, analogy)
