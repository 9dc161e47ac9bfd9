"""Tasks on the canonical forms: what they accept, and which inputs they make equal."""

from itertools import permutations
from typing import Literal

from pydantic import Field

from assay.batteries.bench import Bench
from assay.batteries.questions import short_answer
from assay.batteries.task import Question, Task
from assay.canon import RejectedError, canonicalize
from assay.core.jsontext import Json

_MOST_PARTS = 5


class Syntax(Task):
    """The form accepts or rejects as expected, and reports each loss in `loss_report_refs`."""

    family, name = "5S", "syntax"

    pi_star_ref: str
    input: str
    expected: Literal["accept", "reject"]

    def observe(self, bench: Bench) -> Json:
        try:
            losses = canonicalize(self.pi_star_ref, self.input).losses
        except RejectedError as error:
            if error.code == "timed_out":  # it says nothing of the input
                raise
            return "reject"
        untold = [loss for loss in self.loss_report_refs if loss not in losses]
        return f"accept, with no report of {', '.join(untold)}" if untold else "accept"


class Semantics(Task):
    """Two inputs have equal, or unequal, bytes."""

    family, name = "5S", "semantics"

    pi_star_ref: str
    input: str
    other: str
    other_form: str | None = None
    """The form that reads `other`, where that is a result and `input` is the problem."""
    expected: Literal["equal", "unequal"]
    asked: str | None = Field(default=None, alias="question")
    """The input as a question for a model. `other` is its answer."""

    def observe(self, bench: Bench) -> Json:
        one = canonicalize(self.pi_star_ref, self.input)
        other = canonicalize(self.other_form or self.pi_star_ref, self.other)
        return "equal" if one.bytes == other.bytes else "unequal"

    def question(self, bench: Bench) -> Question | None:
        return short_answer(self.asked, self.other) if self.asked and self.expected == "equal" else None


class Rearrange(Task):
    """Every order of the parts gives the same bytes, unless order is part of the meaning."""

    family, name = "5R", "rearrange"

    pi_star_ref: str
    parts: list[str] = Field(min_length=2, max_length=_MOST_PARTS)
    separator: str = ""
    before: str = ""
    after: str = ""
    expected: Literal["kept", "changed"]

    def observe(self, bench: Bench) -> Json:
        texts = (self.before + self.separator.join(order) + self.after for order in permutations(self.parts))
        return "kept" if len({canonicalize(self.pi_star_ref, text).bytes for text in texts}) == 1 else "changed"
