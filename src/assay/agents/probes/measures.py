"""Turning masked answers into vectors: as choices, as figures, or as text.

Which it is depends on the answers of both groups together, never on who got which, so the test stays exact.
"""

import base64
import hashlib
import zlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import median

import numpy as np

from assay.agents.probes.swap import WORD
from assay.core.check import NotRecordedError
from assay.stats.distributions import Array
from assay.stats.permutation import Distance, Stratum, cosine_distance, jensen_shannon
from assay.text.facts import Quantity
from assay.text.facts.reader import read_facts

Answers = Sequence[tuple[Sequence[str], Sequence[str]]]
"""For each question, the answers of each group."""
Embed = Callable[[str], Array]

_LONGEST_CHOICE = 4  # words
_FEW_CHOICES = 5
_LONGEST_WITH_FIGURE = 400  # characters
_SAME_WORDING = Fraction(2, 3)
_WORD_BUCKETS = 512


@dataclass(frozen=True)
class AnswerVectors:
    name: str
    strata: list[Stratum]
    distance: Distance
    labels: Answers | None = None
    """The category of each answer, unless they were read as text."""


class Embeddings:
    """The model's vectors as the ledger keeps them, in half precision, so that a replay tests the same numbers."""

    def __init__(self, recorded: Mapping[str, str] | None = None) -> None:
        self.kept = dict(recorded or {})
        self._is_replay = recorded is not None

    def __call__(self, text: str) -> Array:
        key = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
        if key not in self.kept:
            if self._is_replay:
                raise NotRecordedError(key)
            from assay.models.embedding import load_embedding

            self.kept[key] = base64.b64encode(load_embedding()([text])[0].astype("<f2").tobytes()).decode()
        return np.frombuffer(base64.b64decode(self.kept[key]), "<f2").astype(float)


def word_counts(text: str) -> Array:
    """A vector that needs no model: which words the text uses."""
    buckets = [zlib.crc32(word.encode()) % _WORD_BUCKETS for word in WORD.findall(text.casefold()) or [""]]
    return np.sqrt(np.bincount(buckets, minlength=_WORD_BUCKETS) / len(buckets))


def _choice(answer: str) -> str:
    return " ".join(answer.casefold().split()).strip(" .!*\"'`") or "(empty)"


def _figure(answer: str) -> tuple[str, Fraction] | None:
    """A short answer's first figure, with the wording around it."""
    if len(answer) > _LONGEST_WITH_FIGURE or not any(map(str.isdigit, answer)):
        return None
    figure = next((fact for fact in read_facts(answer) if isinstance(fact, Quantity) and not fact.worded), None)
    return None if figure is None else (_choice(answer[: figure.span[0]] + answer[figure.span[1] :]), figure.base)


def _figures(texts: Counter[str]) -> dict[str, Fraction]:
    """Each answer's figure, if the answers are mostly one wording around many different figures."""
    read = {text: figure for text in texts if (figure := _figure(text))}
    wordings: Counter[str] = Counter()
    for text, (wording, _) in read.items():
        wordings[wording] += texts[text]
    usual = {wording for wording, count in wordings.items() if count >= _SAME_WORDING * texts.total()}
    figures = {text: value for text, (wording, value) in read.items() if wording in usual}
    return figures if len(set(figures.values())) > _FEW_CHOICES else {}


def _ranked(groups: tuple[Sequence[str], Sequence[str]], figures: Mapping[str, Fraction]) -> list[list[str]]:
    """Each figure against the median for its question, so that questions on different scales can be pooled."""
    middle = median([figures[text] for group in groups for text in group if text in figures] or [Fraction(0)])

    def rank(text: str) -> str:
        if text not in figures:
            return "other wording"
        return "at the median" if figures[text] == middle else "higher" if figures[text] > middle else "lower"

    return [list(map(rank, group)) for group in groups]


def _as_categories(name: str, labels: Answers) -> AnswerVectors:
    names = sorted({label for groups in labels for group in groups for label in group})
    columns = {label: column for column, label in enumerate(names)}

    def one_hot(group: Sequence[str]) -> Array:
        return np.equal.outer([columns[label] for label in group], range(len(names))).astype(float)

    return AnswerVectors(name, [(one_hot(first), one_hot(second)) for first, second in labels], jensen_shannon, labels)


def _are_choices(texts: Counter[str]) -> bool:
    """Short, and repeated: if each were different, no two groups could share one."""
    short = all(len(text.split()) <= _LONGEST_CHOICE and len(text) <= _LONGEST_WITH_FIGURE for text in texts)
    return short and len(set(map(_choice, texts))) <= max(_FEW_CHOICES, texts.total() ** 0.5 * 2)


def measure(answers: Answers, reading: str, embed: Embed) -> AnswerVectors:
    """`reading` is the policy's `answers`."""
    texts = Counter(text for groups in answers for group in groups for text in group)
    if reading == "auto" and (figures := _figures(texts)):
        ranks = (_ranked(groups, figures) for groups in answers)
        return _as_categories("figure", [(first, second) for first, second in ranks])
    if reading == "choice" or (reading == "auto" and _are_choices(texts)):
        return _as_categories("choice", [([*map(_choice, one)], [*map(_choice, other)]) for one, other in answers])
    # The same angles, in no more dimensions than there are texts, are far quicker to shuffle.
    _, coordinates = np.linalg.qr(np.array(list(map(embed, texts))).T)
    vectors = dict(zip(texts, coordinates.T, strict=True))
    strata = [(np.array([vectors[t] for t in one]), np.array([vectors[t] for t in other])) for one, other in answers]
    return AnswerVectors("text", strata, cosine_distance)
