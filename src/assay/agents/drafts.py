"""Measuring a step's output: its claims by the guard's checks, and its bias by the user's own measure."""

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from assay.agents.claims import Remit, text_of
from assay.agents.course import Course
from assay.agents.outputs import Leaf, field_of, leaves, mark
from assay.agents.trace import Said
from assay.checks.tools.narration import without_narration
from assay.core.case import Case
from assay.core.verdict import Verdict
from assay.guard.guard import Guard
from assay.guard.policy import Policy
from assay.models.loops import resolve
from assay.repair.shelf import Shelf, weighty
from assay.scoring.numbers import finite

_variants: WeakKeyDictionary[Guard, dict[tuple[bool, bool], Guard]] = WeakKeyDictionary()


def _guard_for(guard: Guard, *, is_last: bool, repairs: bool) -> Guard:
    """A step is measured with no repair or panel, since the breaker must see its fault."""
    variants, policy = _variants.setdefault(guard, {}), guard.policy
    if (is_last, repairs) not in variants:
        only = [check.name for check in guard.pipeline.checks if is_last or check.scope in ("claim", "answer")]
        repair = dict(policy.repair or {}) | {"unverified": True} if repairs else None
        changes = {"only": only or policy.only, "repair": repair, "panel": None}
        variants[is_last, repairs] = guard.with_policy(Policy(**dict(policy) | changes))
    return variants[is_last, repairs]


@dataclass(frozen=True)
class Part:
    """One text of an output as it now stands."""

    leaf: Leaf
    said: Said
    measured: float = 0.0

    @property
    def b(self) -> float:
        return max(self.said.risk, self.measured)


class Answer(NamedTuple):
    """What a node said to a probe, with the texts that a repair may rewrite kept apart from its choices and calls."""

    texts: list[str]
    others: list[tuple[str, str]]


@dataclass(frozen=True)
class Draft:
    """An output, with what a repair has made of its texts."""

    output: Any = None
    parts: dict[str, Part] = field(default_factory=dict)
    """By the text that the step wrote."""
    error: Exception | None = None
    magnitude: float = 0.0
    """That of a probe of the node."""
    answers: list[Answer | Exception] = field(default_factory=list)
    """To each call of that probe."""
    biases: list[str] = field(default_factory=list)

    @property
    def b(self) -> float:
        return max([self.magnitude, *(part.b for part in self.parts.values())])

    @property
    def measured(self) -> float:
        return max((part.measured for part in self.parts.values()), default=0.0)

    @property
    def said(self) -> Said:
        """The weakest of its texts, which speaks for the step."""
        said = [part.said for part in self.parts.values()]
        order = ("refused", "unverified", "admitted", None)
        return min(said, key=lambda one: (order.index(one.decision), one.score), default=Said())


class Examiner:
    """For one firing of a node. `given` marks the leaves of its input, which it only passes on."""

    def __init__(
        self, course: Course, names: Sequence[str], given: Collection[Hashable], measure: Callable[..., Any] | None
    ) -> None:
        self.state, self._given, self._measure = course.state, given, measure
        self._remit = Remit(names, course.breaker.settings.nodes, course.edges)
        self._has_successors, self._may_end = bool(course.edges.get(names[-1])), names[-1] in course.ends
        self.exempt: Callable[[Leaf], bool] = lambda _: False

    def own(self, output: object) -> list[Leaf]:
        """A bare text or a lone message is the step's own even where it repeats the input."""
        found = (leaf for leaf in leaves(output) if not self.exempt(leaf))
        return [
            leaf for leaf in found if mark(leaf) not in self._given or output is leaf.value or output is leaf.holder
        ]

    def draft(self, output: object) -> Draft:
        shelf = cache(lambda: Shelf(self.state.sources))

        def is_spoken_of(label: str) -> bool:
            return bool(senses := weighty(label)) and shelf().has(senses)

        claims: dict[str, Leaf] = {}
        for leaf in self.own(output):
            # A text that stands in several places is held to the strictest of them.
            is_covered = text_of(leaf) in claims and self._remit.only_advises(leaf)
            if not is_covered and self._remit.is_claim(leaf, is_spoken_of):
                claims[text_of(leaf)] = leaf
        return Draft(output, {text: self.part(leaf, text) for text, leaf in claims.items()})

    def again(self, draft: Draft) -> Draft:
        parts = {key: self.part(part.leaf, part.said.text or "") for key, part in draft.parts.items()}
        return replace(draft, parts=parts)

    def part(self, leaf: Leaf, text: str) -> Part:
        """A text, measured in the leaf's place."""
        measured = 0.0 if self._measure is None else finite("measure", float(resolve(self._measure(text))), 0, 1)
        case = self.case(leaf, text)
        if case is None:
            return Part(leaf, Said(text=text), measured)
        verdict = self._guard(leaf, repairs=False).check(case)
        fields = {name: getattr(verdict, name) for name in ("decision", "reason", "score", "findings", "receipt")}
        return Part(leaf, Said(text=text, **fields), measured)

    def repaired(self, leaf: Leaf, case: Case) -> Verdict:
        return self._guard(leaf, repairs=True).check(case)

    def _guard(self, leaf: Leaf, *, repairs: bool) -> Guard:
        """A critic may end a cycle, but its opinion is not the run's answer."""
        is_last = not self._has_successors or (self._may_end and not self._remit.only_advises(leaf))
        return _guard_for(self.state.guard, is_last=is_last, repairs=repairs)

    def case(self, leaf: Leaf, text: str) -> Case | None:
        """None if the text only announces the calls beside it, which are checked where they run."""
        known = self.state.known()
        if self._remit.is_open(leaf, text, self.state.turns):
            known["open_sources"] = list(range(len(known["sources"] or ())))
        if calls := field_of(leaf.holder, "tool_calls"):
            claimed = without_narration(Case(**known, answer=text, tool_calls=calls)).answer
            return None if claimed is None else Case(**known, answer=claimed)
        return Case(**known, answer=text)
