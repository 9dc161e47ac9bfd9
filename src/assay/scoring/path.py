"""The score of a run of steps, with undoing and rolling back."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import islice

from assay.core.errors import InputError, PolicyError
from assay.scoring.numbers import band, rounded, tanh
from assay.scoring.settings import Scoring
from assay.scoring.step import StepScore


class Path:
    """Its sums are exact, so order and sharding cannot change the score, and undoing leaves no trace."""

    def __init__(self, *, settings: Scoring | None = None) -> None:
        self._settings = settings or Scoring()
        self._steps: list[tuple[StepScore, bool]] = []
        self._weighted_u = self._weight = Fraction(0)

    @property
    def steps(self) -> list[StepScore]:
        return [step for step, _ in self._steps]

    @property
    def score(self) -> float:
        return rounded(tanh(self._weighted_u / self._weight)) if self._weight else 0.0

    @property
    def band(self) -> str:
        return band(self.score)

    @property
    def first_refused(self) -> int | None:
        """A mean can hide one fatal step, so a path is refused if any step is, whatever its score."""
        return next((index for index, (_, refused) in enumerate(self._steps) if refused), None)

    def push(self, step: StepScore, *, refused: bool = False) -> None:
        self._steps.append((step, refused))
        self._add(step, 1)

    def undo(self) -> StepScore:
        """Take the last step off, and return it."""
        if not self._steps:
            raise InputError("the path has no step to undo")
        step, _ = self._steps.pop()
        self._add(step, -1)
        return step

    def merge(self, shard: "Path") -> None:
        """Add the steps of a shard that was scored under the same settings."""
        if shard._settings != self._settings:
            raise PolicyError("paths that were scored under different settings cannot be merged")
        for step, refused in list(shard._steps):
            self.push(step, refused=refused)

    def push_best(self, attempts: Iterable[tuple[StepScore, bool]]) -> int:
        """Push one of `(step, refused)` attempts at the next step, and return its index.

        An attempt that is refused, or lowers the path by `rollback_drop` or more, is rolled back and the next is
        drawn, up to `max_rollbacks` times. The best of those tried is kept.
        """
        before = self.score
        tried = []
        for step, refused in islice(attempts, self._settings.max_rollbacks + 1):
            self.push(step)
            after = self.score
            self.undo()
            tried.append((step, refused, after))
            if not refused and round(before - after, 6) < self._settings.rollback_drop:
                break
        if not tried:
            raise InputError("there is no attempt to push")
        best = max(range(len(tried)), key=lambda index: (not tried[index][1], tried[index][2]))
        self.push(tried[best][0], refused=tried[best][1])
        return best

    def _add(self, step: StepScore, sign: int) -> None:
        weight = sign * Fraction(step.weight)
        self._weighted_u += weight * Fraction(step.u)
        self._weight += weight
