"""What can be shown without a model: that a claim says what a passage says, in the same words."""

import re

from assay.checks.grounding.index import Entry
from assay.text.words import fold, word_list

_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|\w+(?:['’]\w+)?|[^\s.,;:!\"“”'’*()。，-]|-(?=\d)")
_COORDINATE = re.compile(r";\s|,\s(?:and|but)\s|,?\sand\s(?=(?:it|we|you|they|the)\s)")


def _tokens(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(fold(text)) if token not in word_list("filler")]


def is_verbatim(hypothesis: str, entry: Entry) -> bool:
    """The claim is the whole passage, or its first clause where nothing in the rest sets a condition on it."""
    said, passage = _tokens(hypothesis), entry.passage
    if passage.form == "question" or not said:
        return False
    readings = [passage.reading(), passage.reading(labelled=False)]
    first, *rest = _COORDINATE.split(readings[1], maxsplit=1)
    if rest and " but " not in readings[1] and word_list("condition").isdisjoint(_tokens(rest[0])):
        readings.append(first)
    return any(said == _tokens(reading) for reading in readings)


def is_copied(line: str, entry: Entry) -> bool:
    """Whether a line of code stands in the passage, sign for sign."""
    return f" {' '.join(line.split())} " in f" {' '.join(entry.passage.text.split()).removesuffix('.')} "
