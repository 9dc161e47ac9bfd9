"""A reference that gives several values, each under a label, such as "12 goats and 7 geese"."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from assay.grading.amounts import compare_values
from assay.grading.assertion import NOT_ASSERTED, Clause
from assay.grading.mentions import AMBIGUOUS, NO_ANSWER, SEVERAL, Judged, Mention, Said, read_stances
from assay.grading.question import Question
from assay.grading.scanner import scan
from assay.grading.words import Sentence, is_content, root, table
from assay.maths import MathsError

_TWO_VALUES = re.compile(r"\d.*(?:[,;]| and) .*\d")
_BETWEEN_PARTS = re.compile(r"[,;] | and |\n")
_MAX_LABELS, _LAST_SENTENCES = 3, 12


def _labelled(sentence: Sentence) -> Iterator[tuple[set[str], Mention]]:
    """The last value in each part of the sentence, with the words of that part."""
    cuts = (cut.start() for cut in _BETWEEN_PARTS.finditer(sentence.flat.text, sentence.start, sentence.end))
    mentions = read_stances(sentence, scan(sentence), plural=True)
    items = [
        replace(item, stance=one.stance, alternatives=one.alternatives)
        for one in mentions
        for item in one.items or [one]
    ]
    for start, end in pairwise([sentence.start, *cuts, sentence.end]):
        if item := next((item for item in reversed(items) if start <= item.start < end), None):
            words = (
                word for word in sentence.tokens if start <= word.start < item.start or item.end <= word.start < end
            )
            yield {root(table("measures").get(word.text, word.text)) for word in words if is_content(word)}, item


def grade_parts(sentences: list[Sentence], reference: Sentence, question: Question) -> Judged | None:
    """Each part against the last value that the answer gives under its label. None if the reference has no parts."""
    parts = list(_labelled(reference)) if len(reference.text) < 200 and _TWO_VALUES.search(reference.text) else []
    given = [
        (words, Said(item, one)) for one in sentences[-_LAST_SENTENCES:] for words, item in parts and _labelled(one)
    ]
    results = []
    for labels, wanted in parts:
        others = set().union(*(words for words, item in parts if item is not wanted))
        if not others or not 0 < len(labels - others) <= _MAX_LABELS:
            return None
        fitting = (
            said for words, said in reversed(given) if words & (labels - others) and not words & (others - labels)
        )
        results.append(_grade_part(next(fitting, None), wanted, question))
    return min(results, key=lambda result: (False, None, True).index(result[0].equal), default=None)


def _grade_part(said: Said | None, wanted: Mention, question: Question) -> Judged:
    if said is None or said.mention.alternatives:
        return SEVERAL if said else NO_ANSWER, said
    if said.mention.stance != "asserted" or not Clause(*said, question, measured=True).asserts:
        return NOT_ASSERTED, said
    try:
        return compare_values(said.mention.value, replace(wanted.value, nouns=[]), question, said.sentence.text), said
    except MathsError:
        return AMBIGUOUS, said
