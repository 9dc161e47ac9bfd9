"""A question that was understood, with the kernel's answer."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from assay.checks.witness.wording import Asked
from assay.core.jsontext import Json
from assay.maths import Node, Value, walk
from assay.maths.symbolic import Task
from assay.maths.tree import Apply, Chain, Number, Symbol, children
from assay.maths.writing import fraction_text

Shape = Literal["number", "any", "expanded", "factored", "simplified", "antiderivative", "series", "truth", "choice"]


@dataclass(frozen=True)
class Request:
    """What a solver works from. It raises a `MathsError`, or gives None, for what it does not wholly understand."""

    parts: Mapping[str, str]
    asked: Asked
    run: Callable[[Task], Json]
    """Has the worker do a task, on the record."""


@dataclass(frozen=True)
class Problem:
    form: str
    subject: tuple[Node | str, ...]
    """What is asked, without its wording."""
    answer: str
    shape: Shape = "any"
    """How an answer is read, and what it must look like besides being equal."""
    others: tuple[str, ...] = ()
    """Answers that are right under another fair reading, such as the complex roots beside the real ones."""
    value: Value | None = None
    """A number's value before any rounding."""
    rounded: bool = False
    unit: str = ""
    notation: str | None = None
    given: Node | None = None
    """The expression in the question."""
    words: tuple[str, ...] = ()
    """The variable of an integral, the property in a yes or no question, or the larger and the smaller of a pair."""

    @property
    def key(self) -> str:
        """Names the canonical question: the same for `17 times 23` and `17 × 23`."""
        pieces = (_outline(part) for item in self.subject for part in ([item] if isinstance(item, str) else walk(item)))
        return hashlib.sha256(ascii([self.form, *pieces]).encode()).hexdigest()


def _outline(part: Node | str) -> str:
    if isinstance(part, str):
        return part
    if isinstance(part, Number):
        return fraction_text(part.value)
    if isinstance(part, Chain):
        return " ".join(operator or "*" for operator in part.operators)
    return f"{part.name if isinstance(part, Symbol | Apply) else type(part).__name__}:{len(children(part))}"
