"""A run's results and their file, and ForkScore: whether a child may replace its parent, in exact fractions."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from fractions import Fraction
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from assay.batteries.task import Family
from assay.core.errors import InputError, describe
from assay.core.jsontext import Json, dumps
from assay.stats.paired import mcnemar

ForkVerdict = Literal["ACCEPT", "MARGINAL", "REJECT"]

_FAMILIES = ("5S", "5T", "5F")
_WEIGHTS = {"5S": "1", "5T": "1", "5F": "1", "calibration": "0.5", "audit": "0.3", "drop": "2", "cost": "0.5"}
_PENALTIES = ("drop", "cost")
_MARGIN = Fraction(1, 20)
_LEVEL = Fraction(1, 20)
_LONGEST_WEIGHT = 30


class _ResultModel(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class TaskResult(_ResultModel):
    id: str
    passed: bool
    reason: str = ""
    """`as_expected`, `unexpected`, `not_right`, a `reply_` reason, `unsupported_carrier`, `cannot_run` or `crashed`."""
    detail: dict[str, Json] = Field(default_factory=dict)

    @property
    def is_harvested(self) -> bool:
        return bool(self.detail.get("harvested"))


class BatteryResult(_ResultModel):
    """One sub-battery's run. It holds no clock time, so equal runs give equal bytes."""

    battery: Family
    sub_battery: str
    fixture_digest: str
    runtime_digest: str
    metrics: dict[str, float | int] = Field(default_factory=dict)
    tasks: list[TaskResult] = Field(min_length=1)
    model: str | None = None
    """The model that was asked; None where the subject is the installation."""

    @model_validator(mode="after")
    def _name_each_task_once(self) -> Self:
        if len({task.id for task in self.tasks}) < len(self.tasks):
            raise ValueError(f"two tasks of {self.sub_battery} have one id")
        return self


class Results(_ResultModel):
    """A whole run, as `assay battery run` writes it."""

    results: list[BatteryResult] = Field(min_length=1)
    calibration_error: float | None = Field(default=None, ge=0)
    """That of the newest self-model in the ledger, if one was named."""
    audit_completeness: float | None = Field(default=None, ge=0, le=1)
    """The share of that ledger's entries that verify under a signed checkpoint."""

    @model_validator(mode="after")
    def _be_one_run(self) -> Self:
        if len({result.sub_battery for result in self.results}) < len(self.results):
            raise ValueError("a sub-battery is given twice")
        if len({result.model for result in self.results}) > 1:
            raise ValueError("the results are of more than one subject")
        return self

    @property
    def model(self) -> str | None:
        return self.results[0].model

    def to_dict(self) -> dict[str, Json]:
        return self.model_dump()

    def to_json(self) -> str:
        return dumps(self.to_dict(), indent=1)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `to_json` or `assay battery run --out` wrote."""
        try:
            return cls.model_validate(json.loads(Path(path).read_bytes()))
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from None
        except (ValueError, RecursionError) as error:
            cause = describe(error)[:300] if isinstance(error, ValidationError) else f"not valid JSON: {error}"
            raise InputError(f"{path}: not the results of `assay battery run --out FILE`: {cause}") from None


@dataclass(frozen=True)
class TaskChanges:
    """How one set of tasks went, from the parent to the child."""

    name: str
    battery: str
    tasks: int
    parent_passed: int
    gained: list[str]
    lost: list[str]

    @property
    def child_passed(self) -> int:
        return self.parent_passed + len(self.gained) - len(self.lost)

    @property
    def delta(self) -> Fraction:
        return Fraction(len(self.gained) - len(self.lost), self.tasks)

    @property
    def p_value(self) -> Fraction:
        return mcnemar(len(self.gained), len(self.lost))

    def to_dict(self) -> dict[str, Json]:
        figures = {"child_passed": self.child_passed, "delta": float(self.delta), "p_value": float(self.p_value)}
        return asdict(self) | figures


@dataclass(frozen=True)
class ForkScore:
    verdict: ForkVerdict
    reason: str
    score: Fraction
    terms: dict[str, Fraction]
    """Before weighting. `drop` and `cost` are subtracted."""
    weights: dict[str, Fraction]
    sub_batteries: list[TaskChanges]
    fallen: list[str]
    """The sub-batteries whose fall is enough to reject."""
    harvested: TaskChanges | None
    """Beside the score, and not in it."""
    p_value: Fraction | None
    """McNemar's test over all scored tasks, where the subject is a model."""

    def to_dict(self) -> dict[str, Json]:
        flipped = [
            {"sub_battery": change.name, "id": task, "parent": not passes, "child": passes}
            for change in self.sub_batteries
            for passes, tasks in ((False, change.lost), (True, change.gained))
            for task in tasks
        ]
        return {
            "verdict": self.verdict,
            "reason": self.reason,
            "score": float(self.score),
            "exact_score": str(self.score),
            "terms": {name: float(term) for name, term in self.terms.items()},
            "weights": {name: float(weight) for name, weight in self.weights.items()},
            "p_value": None if self.p_value is None else float(self.p_value),
            "fallen": self.fallen,
            "flipped": flipped,
            "sub_batteries": [change.to_dict() for change in self.sub_batteries],
            "harvested": self.harvested and self.harvested.to_dict(),
        }


def _weights(given: Mapping[str, object]) -> dict[str, Fraction]:
    weights = {name: Fraction(weight) for name, weight in _WEIGHTS.items()}
    names = {name.lower(): name for name in weights}
    for name, weight in given.items():
        if name.lower() not in names:
            raise InputError(f"there is no weight `{name}`. The weights are: {', '.join(weights)}")
        text = str(weight)
        try:  # an exponent could ask for an integer of any size
            value = Fraction(text) if len(text) <= _LONGEST_WEIGHT and "e" not in text.lower() else None
        except (ValueError, ZeroDivisionError):
            value = None
        if value is None or value < 0:
            raise InputError(f"the weight `{name}` must be a decimal or a fraction, 0 or more, not `{text}`")
        weights[names[name.lower()]] = value
    return weights


def _pairs(parent: Results, child: Results) -> list[tuple[BatteryResult, BatteryResult]]:
    if (parent.model is None) != (child.model is None):
        raise InputError("one run is of a model and the other of the installation, so they are not compared")

    def fixtures(run: Results) -> set[tuple[str, str, frozenset[str]]]:
        return {(one.sub_battery, one.fixture_digest, frozenset(task.id for task in one.tasks)) for one in run.results}

    if differing := sorted({name for name, _, _ in fixtures(parent) ^ fixtures(child)}):
        raise InputError(
            f"the runs are on different fixtures in {', '.join(differing)}, so they are not compared. "
            "Run both with the same --only, --sample and --fixtures, or pin the parent again"
        )
    children = {result.sub_battery: result for result in child.results}
    return [(result, children[result.sub_battery]) for result in parent.results]


def _change(parent: BatteryResult, child: BatteryResult, *, harvested: bool) -> TaskChanges | None:
    before = {task.id: task.passed for task in parent.tasks if task.is_harvested == harvested}
    flipped = [task for task in child.tasks if before.get(task.id, task.passed) != task.passed]
    gained, lost = ([task.id for task in flipped if task.passed == passes] for passes in (True, False))
    name = "harvested" if harvested else parent.sub_battery
    return TaskChanges(name, parent.battery, len(before), sum(before.values()), gained, lost) if before else None


def _mean(values: Iterable[Fraction]) -> Fraction:
    values = list(values)
    return sum(values, Fraction()) / max(len(values), 1)


def _rise(before: float | None, after: float | None) -> Fraction:
    return Fraction() if before is None or after is None else Fraction(str(after)) - Fraction(str(before))


def _rise_in_cost(parent: Results, child: Results) -> Fraction:
    """The mean relative change in calls and in tokens. Being cheaper makes up for no wrong answer."""
    totals = (
        [sum(Fraction(result.metrics.get(unit, 0)) for result in run.results) for run in (parent, child)]
        for unit in ("calls", "tokens")
    )
    changes = (Fraction(after - before) / (before or after) for before, after in totals if before or after)
    return max(Fraction(), _mean(changes))


def _rule(score: Fraction, untested: Fraction, fallen: list[str], shown: int | None) -> tuple[ForkVerdict, str]:
    """`shown` is the sign of the change that McNemar's test supports, and `untested` the terms that it cannot test."""
    if fallen:
        return "REJECT", f"The pass rate fell by 0.05 or more in {', '.join(fallen)}."
    if score < 0 and (shown is None or shown < 0 or untested <= -_MARGIN):
        return "REJECT", "The score is below 0."
    if 0 <= score < _MARGIN:
        return "MARGINAL", "The score is below 0.05."
    if score > 0 and (shown is None or shown > 0):
        return "ACCEPT", "The score is 0.05 or more."
    return "MARGINAL", f"McNemar's test does not support a {'gain' if score > 0 else 'fall'} at 5%."


def fork_score(
    parent: Results | str | os.PathLike[str],
    child: Results | str | os.PathLike[str],
    *,
    weights: Mapping[str, object] | None = None,
) -> ForkScore:
    """Compare two runs, or their files. Runs on different fixtures raise `InputError`."""
    old, new = (run if isinstance(run, Results) else Results.load(run) for run in (parent, child))
    factors, pairs = _weights(weights or {}), _pairs(old, new)
    changes = [change for pair in pairs if (change := _change(*pair, harvested=False))]
    harvested = next(filter(None, (_change(*pair, harvested=True) for pair in pairs)), None)
    terms = {family: _mean(change.delta for change in changes if change.battery == family) for family in _FAMILIES}
    terms |= {
        "calibration": -_rise(old.calibration_error, new.calibration_error),
        "audit": _rise(old.audit_completeness, new.audit_completeness),
        "drop": _mean(max(Fraction(), -change.delta) for change in changes),
        "cost": _rise_in_cost(old, new),
    }
    weighted = {name: term * factors[name] * (-1 if name in _PENALTIES else 1) for name, term in terms.items()}
    score = sum(weighted.values(), Fraction())
    gained, lost = sum(len(change.gained) for change in changes), sum(len(change.lost) for change in changes)
    p_value = None if old.model is None else mcnemar(gained, lost)
    fallen = [one.name for one in changes if one.delta <= -_MARGIN and (p_value is None or one.p_value <= _LEVEL)]
    shown = None if p_value is None else (gained - lost) * (p_value <= _LEVEL)
    verdict, reason = _rule(score, weighted["calibration"] + weighted["audit"] + weighted["cost"], fallen, shown)
    return ForkScore(verdict, reason, score, terms, factors, changes, fallen, harvested, p_value)
