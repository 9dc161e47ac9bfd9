"""The eight signals of how a text reads. Each is in [0, 1], and is 0 where the text has nothing of its kind."""

from collections import Counter
from collections.abc import Container, Iterable
from itertools import pairwise
from statistics import fmean, pstdev

from assay.checks.style.prose import Prose, TaggedSentence, has_particulars, likened_to, listed_as, things
from assay.checks.style.tagging import FINITE, NOUNS, TaggedWord, words

SIGNALS = (
    "cadence",
    "curiosity",
    "novelty_continuity",
    "worked_case",
    "verb_energy",
    "sv_distance",
    "concrete_anchor",
    "analogy_mapping",
)

_PAID_OFF_WITHIN = 2
_WORDS_PER_SET_UP = 200
_OVERLAP = (0.05, 0.6)
_SUBJECT_REACH = 7
_DIGITS = 6


def _share(facts: Iterable[bool]) -> float:
    found = list(facts)
    return sum(found) / len(found) if found else 0.0


def _cadence(sentences: list[TaggedSentence], reference: float) -> float:
    lengths = [len(sentence.words) for sentence in sentences]
    spread = pstdev(lengths) / fmean(lengths)
    return max(0.0, 1 - abs(spread - reference) / reference)


def _carries_on(sentence: TaggedSentence, later: list[TaggedSentence], cues: str) -> bool:
    """Whether a later statement takes up this sentence's subject, or draws a conclusion."""
    return any(not other.is_question and (other.has(cues) or other.senses & sentence.senses) for other in later)


def _curiosity(sentences: list[TaggedSentence]) -> float:
    paid_off = sum(
        _carries_on(sentence, sentences[index + 1 : index + 1 + _PAID_OFF_WITHIN], "payoffs")
        for index, sentence in enumerate(sentences)
        if sentence.is_question or sentence.has("set_ups")
    )
    return min(1.0, paid_off * _WORDS_PER_SET_UP / sum(len(sentence.words) for sentence in sentences))


def _moves_on(first: TaggedSentence, second: TaggedSentence) -> bool:
    either = first.senses | second.senses
    return bool(either) and _OVERLAP[0] <= len(first.senses & second.senses) / len(either) <= _OVERLAP[1]


def _worked_case(sentences: list[TaggedSentence], nouns: Container[str]) -> float:
    """Half for an example or contrast with particulars, and the whole if what follows takes it further."""
    best = 0.0
    for index, sentence in enumerate(sentences):
        if sentence.has("examples") or sentence.has("contrasts"):
            later = sentences[index + 1 : index + 1 + _PAID_OFF_WITHIN]
            if any(has_particulars(one, nouns) for one in (sentence, *later[:1])):
                best = max(best, 1.0 if _carries_on(sentence, later, "consequences") else 0.5)
    return best


def _main_clause(tokens: list[TaggedWord]) -> list[TaggedWord]:
    """The sentence without an opening phrase or clause that a comma closes."""
    if tokens[0].tag in ("IN", "TO", "WRB", "VBG", "VBN", "RB"):
        return tokens[next((index + 1 for index, token in enumerate(tokens) if token.word == ","), 0) :]
    return tokens


def _subject_to_verb(sentence: TaggedSentence) -> int | None:
    """How many words the main verb stands after the head of its subject. None if the sentence has no verb."""
    tokens = [token for token in _main_clause(sentence.tokens) if token.is_word or token.is_verb]
    subject, inner_clauses, distance = None, 0, None
    for index, token in enumerate(tokens):
        if token.tag in FINITE or (token.tag == "VB" and subject is None):
            distance = 0 if subject is None else index - subject
            if not inner_clauses:
                break
            inner_clauses -= 1
        elif subject is None or (token.is_noun and subject == index - 1):
            subject = index if token.is_noun or token.tag in ("PRP", "EX", "CD") else subject
        elif token.word in words("relatives"):
            inner_clauses += 1
    return distance


def _analogy_mapping(sentences: list[TaggedSentence], nouns: Container[str]) -> float:
    uses = Counter(noun for sentence in sentences for noun in set(things(sentence.tokens, nouns)))
    vehicles = (noun for sentence in sentences for image in likened_to(sentence) for noun in things(image, nouns))
    return float(any(uses[noun] > 1 for noun in vehicles))


def measure(prose: Prose, *, nouns: Container[str], reference: float) -> dict[str, float]:
    """`nouns` are the concrete ones, and `reference` is the spread of sentence lengths that `cadence` looks for."""
    sentences = prose.sentences
    if not sentences:
        return dict.fromkeys(SIGNALS, 0.0)
    said = [token for sentence in sentences for token in sentence.words]
    distances = (distance for sentence in sentences if (distance := _subject_to_verb(sentence)) is not None)
    values = {
        "cadence": _cadence(sentences, reference),
        "curiosity": _curiosity(sentences),
        "novelty_continuity": _share(_moves_on(*pair) for pair in pairwise(sentences)),
        "worked_case": _worked_case(sentences, nouns),
        "verb_energy": _share(token.tag.startswith("VB") and token.word not in words("auxiliaries") for token in said),
        "sv_distance": _share(distance <= _SUBJECT_REACH for distance in distances),
        "concrete_anchor": _share(listed_as(token.word, nouns) is not None for token in said if token.tag in NOUNS),
        "analogy_mapping": _analogy_mapping(sentences, nouns),
    }
    return {name: round(value, _DIGITS) for name, value in values.items()}
