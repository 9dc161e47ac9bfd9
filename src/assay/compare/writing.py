"""The measures of writing: the style floor, the advisory signals, a detector of machine text, and formula drift.

The floor is met where the `style` check finds nothing. Drift is how far an arm's texts open and close alike, and reuse
one analogy.
"""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import cast

from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from assay.checks.style import Style
from assay.checks.style.prose import Prose, TaggedSentence, likened_to, listed_as, own_nouns, read_prose
from assay.checks.style.tagging import NOUNS
from assay.compare.figures import mean_difference
from assay.compare.pairs import SIDES, Pair
from assay.core.jsontext import Json, digest
from assay.guard.policy import Policy, resolve_policy
from assay.guard.registry import load_checks

Floor = Callable[[str], list[str]]
"""From a passage to the rules that it breaks."""

Detector = Callable[[str], float]
Signals = Sequence[Mapping[str, float]]
"""Of the old passage, then of the new."""

_log = logging.getLogger("assay")

MOST_COMPARED = 1_000
"""Pairs grow as the square of the texts, so a larger arm is judged on this many, drawn by a hash of each text."""

_DIGITS = 6


def style_of(policy: Policy) -> Style:
    """The check as the policy sets it up, whether or not the policy runs it."""
    return cast(Style, load_checks(resolve_policy(policy, only=["style"]))[0])


def floor_of(policy: Policy) -> Floor:
    style = style_of(policy)
    return lambda text: sorted({finding.code for finding in style.faults(text)})


def summarise_floor(broken: Sequence[Sequence[str]]) -> dict[str, Json]:
    """From the rules that each passage of one arm breaks."""
    rules = Counter(rule for rules in broken for rule in rules)
    return {"passages": len(broken), "clean": sum(not rules for rules in broken), "rules": dict(sorted(rules.items()))}


def measure_signals(pairs: Sequence[Pair], policy: Policy) -> list[Signals]:
    style = style_of(policy)
    return [[style.signals(pair.text(side)) for side in SIDES] for pair in pairs]


def _differences(measured: Sequence[Signals]) -> dict[str, Json]:
    each = {name: mean_difference([(old[name], new[name]) for old, new in measured]) for name in measured[0][0]}
    return each | {"mean": mean_difference([(fmean(old.values()), fmean(new.values())) for old, new in measured])}


def summarise_signals(measured: Sequence[Signals], registers: Sequence[str | None]) -> dict[str, Json]:
    groups: dict[str, list[Signals]] = {}
    for signals, register in zip(measured, registers, strict=True):
        if register:
            groups.setdefault(register, []).append(signals)
    return {
        "overall": _differences(measured),
        "by_register": {name: _differences(groups[name]) for name in sorted(groups)},
    }


def detect(detector: Detector, text: str) -> float | None:
    try:
        score = float(detector(text))
    except Exception:  # noqa: BLE001  it never gates, so a crash is counted and the comparison goes on
        _log.debug("the detector crashed", exc_info=True)
        return None
    return score if math.isfinite(score) else None


def summarise_detector(scores: Sequence[Sequence[float | None]]) -> dict[str, Json]:
    scored = [(old, new) for old, new in scores if old is not None and new is not None]
    return {"score": mean_difference(scored), "failed": len(scores) - len(scored)}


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
