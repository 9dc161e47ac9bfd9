"""A place where an answer names something that could be its answer, and what the reference asks of one."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from assay.grading.passage import Sentence
from assay.maths import Comparison

Stance = Literal["asserted", "denied", "tentative", "unclaimed"]


@dataclass
class Mention:
    """`start` and `end` are places in the flat text."""

    start: int
    end: int
    value: Any = None
    """What the target that found it made of it."""
    traits: set[str] = field(default_factory=set)
    """Those with a weight in `cues.toml` rank it. "marked" wins outright, and "operand" never does."""
    stance: Stance = "asserted"
    items: list["Mention"] = field(default_factory=list)
    """The members, where it is a list."""
    alternatives: bool = False
    """Whether they are joined by "or"."""


class Said(NamedTuple):
    mention: Mention
    sentence: Sentence


class Target(Protocol):
    """The reference. It lends its kind to the search for the answer, and its value only to `compare`."""

    @property
    def plural(self) -> bool:
        """Whether the right answer is a list."""

    def mentions(self, sentence: Sentence) -> list[Mention]:
        """In order, and without overlap."""

    def weigh(self, mention: Mention, sentence: Sentence) -> None:
        """Add the traits that come from the question, which is read only when there is a choice to make."""

    def compare(self, mention: Mention, sentence: Sentence) -> Comparison: ...
