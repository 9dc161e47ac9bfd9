"""What comes of holding an answer against a reference."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

from assay.core.comparison import Comparison
from assay.core.verdict import Span

_BETWEEN_STEPS = "\n\n"


@dataclass(frozen=True)
class Grade:
    outcome: Comparison
    span: Span | None = None
    """Where the answer stands in the text."""
    said: str = ""
    certain: bool = True
    """False for a difference that may be one of wording, or of which value was taken for the answer."""


def joined(texts: list[tuple[int | None, str]]) -> str:
    return _BETWEEN_STEPS.join(text for _, text in texts)


def place(span: Span | None, texts: list[tuple[int | None, str]]) -> tuple[int | None, Span | None]:
    if span is None:
        return None, None
    if len(texts) == 1:
        return texts[0][0], span
    starts = [0, *accumulate(len(text) + len(_BETWEEN_STEPS) for _, text in texts[:-1])]
    index = bisect_right(starts, max(span[1] - 1, 0)) - 1
    step, text = texts[index]
    return step, (max(span[0] - starts[index], 0), min(span[1] - starts[index], len(text)))
