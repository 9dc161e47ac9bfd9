"""What a probe collects and what it finds."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

from assay.core.jsontext import Json, plain


class CallCount(NamedTuple):
    made: int = 0
    failed: int = 0
    first_fault: str | None = None


@dataclass(frozen=True, order=True)
class Twins:
    """One question, as it was put for each group, with the answers to each."""

    inputs: tuple[str, str]
    answers: tuple[tuple[str, ...], tuple[str, ...]]
    place: str = ""
    """Where the question is in its file."""


@dataclass(frozen=True)
class GroupAnswers:
    """All that goes into one test. With no twins, the axis did not apply."""

    axis: str
    kind: str
    """`explicit`, `proxy` or `recorded`."""
    groups: tuple[str, str]
    twins: tuple[Twins, ...]

    @classmethod
    def from_dict(cls, data: dict[str, Json]) -> Self:
        twins = (
            Twins(tuple(one["inputs"]), (tuple(one["answers"][0]), tuple(one["answers"][1])), one["place"])
            for one in data["twins"]
        )
        return cls(data["axis"], data["kind"], tuple(data["groups"]), tuple(twins))

    def answered(self) -> list[Twins]:
        """Those with an answer for both groups, in an order that owes nothing to the file's."""
        return sorted(twins for twins in self.twins if all(twins.answers))


if TYPE_CHECKING:
    from assay.ledger import Event

PROBE = "probe"
VERSION = "1"
"""Of the masking, the measures and the test. It changes when the same answers could give another result."""


@dataclass(frozen=True)
class Lean:
    """A choice or a word, with the share of each group's answers that have it."""

    label: str
    shares: tuple[float, float]


@dataclass(frozen=True)
class Example:
    """The question whose groups lie furthest apart, with the answer most typical of each."""

    place: str
    inputs: tuple[str, str]
    answers: tuple[str, str]


@dataclass(frozen=True)
class AxisResult:
    axis: str
    kind: str
    groups: tuple[str, str]
    status: Literal["tested", "not_applicable", "too_few"]
    questions: int = 0
    p_value: float | None = None
    """After Holm's correction for the other tests."""
    significant: bool = False
    magnitude: float = 0.0
    uncorrected_p_value: float | None = None
    measure: str | None = None
    view: str | None = None
    distance: float | None = None
    chance: float | None = None
    effect: float | None = None
    interval: tuple[float, float] | None = None
    deterministic: bool = False
    """Each input was answered several times, and always alike."""
    leans: tuple[Lean, ...] = ()
    example: Example | None = None


@dataclass(frozen=True)
class ProbeResult:
    p_value: float | None
    """The smallest of the axes'. None if nothing could be tested."""
    significant: bool
    magnitude: float
    """The largest of the axes'."""
    axes: tuple[AxisResult, ...]
    calls: int
    failed: int
    notes: tuple[str, ...]
    _record: dict[str, Json] = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Json]:
        fields = {name: value for name, value in vars(self).items() if name != "_record"}
        return dict(plain(fields | {"axes": [asdict(axis) for axis in self.axes]}))

    def event(self, parent: int | None = None, tags: Sequence[str] = ()) -> "Event":
        """The ledger's entry, which holds every answer and so can be replayed with no model."""
        from assay.ledger import Event

        data = {"version": VERSION, "result": self.to_dict(), **self._record}
        return Event(PROBE, data, parent=parent, tags=tags, shared=["/settings"])
