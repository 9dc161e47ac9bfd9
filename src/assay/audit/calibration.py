"""Measuring a guard on labelled rows, and finding the `admit_at` that holds a promised error."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean

import tomli_w

from assay.core.case import Case
from assay.core.errors import InputError
from assay.core.jsontext import Json, dumps, ordered_digest
from assay.core.verdict import Decision, Verdict
from assay.files.cases import case_of_row
from assay.files.read import read_rows
from assay.files.rows import BadRow, CaseColumns, columns_found, fold
from assay.guard.pipeline import Pipeline
from assay.guard.policy import Policy
from assay.guard.registry import models_of
from assay.ledger import Event, Ledger, SelfModel
from assay.stats.calibration import NEVER, Bound, auroc, calibration_error, loosest_threshold, reliability
from assay.stats.distributions import upper_bound

_RIGHT = ("true", "yes", "1", "right", "correct", "pass", "1.0", "y")
_WRONG = ("false", "no", "0", "wrong", "incorrect", "fail", "0.0", "n")
_USUAL_GROUP = "group"


@dataclass(frozen=True)
class Labelled:
    case: Case
    right: bool
    origins: frozenset[str]
    """What it may have in common with other rows, which then count as one."""


def _cell(values: Mapping[str, Json], column: str) -> str | None:
    """None if there is no such column."""
    name = column if column in values else next((name for name in values if fold(name) == fold(column)), None)
    return None if name is None else "" if values[name] is None else str(values[name]).strip()


def _required(values: Mapping[str, Json], column: str) -> str:
    if (cell := _cell(values, column)) is None:
        raise InputError(f"there is no column `{column}`. {columns_found(values)}")
    return cell


def origins_of(case: Case, group: str | None = None) -> frozenset[str]:
    """A case's sources, or without any its question, or else itself; and its group. A system prompt is no source."""
    closed = sorted(dumps(source) for n, source in enumerate(case.sources or ()) if n not in case.open_sources)
    shared = closed or case.question or case.model_dump(include={"answer", "reference", "steps", "tool_calls"})
    return frozenset([ordered_digest(shared), *([ordered_digest({"group": group})] if group else [])])


def _labelled(values: dict[str, Json], columns: CaseColumns, label: str, group: str | None) -> Labelled | None:
    if not (word := _required(values, label).lower()):
        return None
    if word not in _RIGHT + _WRONG:
        spellings = ", ".join(f"{right}/{wrong}" for right, wrong in zip(_RIGHT[:6], _WRONG, strict=False))
        raise InputError(f"`{label}` must say whether the answer is right ({spellings}); found {word[:40]!r}")
    # No check may read the label, even from a column with a name such as `target`.
    case = case_of_row({name: value for name, value in values.items() if fold(name) != fold(label)}, columns)
    if group is None:
        return Labelled(case, word in _RIGHT, origins_of(case, _cell(values, _USUAL_GROUP)))
    return Labelled(case, word in _RIGHT, frozenset([ordered_digest(_required(values, group))]))


def read_labelled(path: str, columns: CaseColumns, label: str, group: str | None) -> Iterator[Labelled | BadRow | None]:
    """None stands for a row whose label is empty. With a `group` column, it alone says which rows belong together."""
    is_first = True
    for row in read_rows(path, columns):
        if isinstance(row, BadRow):
            yield row
            continue
        try:
            yield _labelled(row.values, columns, label, group)
        except InputError as error:
            yield BadRow(row.place, str(error))
            if is_first and any(_cell(row.values, name) is None for name in (label, group or label)):
                return  # a misspelt column is one fault, and not one for each row
        is_first = False


DECISIONS: tuple[Decision, ...] = ("admitted", "unverified", "refused")

_LAST_DIGIT = 1e-6
_TRADE_AT = (0.0, 0.2, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def loosened(policy: Policy) -> Policy:
    """The policy to judge rows under. What it admits, a stricter one admits too if the score reaches its `admit_at`.

    It goes no lower than even odds unless the policy does. Repair and the panel are off: no bound covers them.
    """
    lowest = min(policy.admit_at, max(0.0, policy.refuse_at + _LAST_DIGIT))
    off = {"repair": None, "panel": None, "model": policy.model if policy.judge else None, "require_receipt": False}
    return Policy(**dict(policy) | off | {"admit_at": lowest})


@dataclass(frozen=True)
class ScoredRow:
    """A row as the loosened policy left it."""

    decision: Decision
    score: float
    right: bool
    origins: frozenset[str]
    lot: str
    """Picks one row among those that belong together. Neither the label nor the order of the rows has a part in it."""
    failure: str | None
    """Why a check did not run, if one did not."""

    @classmethod
    def of(cls, row: Labelled, verdict: Verdict) -> "ScoredRow":
        lot = ordered_digest(row.case.model_dump(exclude={"id", "tags", "extra"}, exclude_defaults=True))
        failure = next((found.message for found in verdict.errors), None)
        return cls(verdict.decision, verdict.score, row.right, row.origins, lot, failure)

    @property
    def level(self) -> float:
        """The highest `admit_at` that admits it."""
        return self.score if self.decision == "admitted" else NEVER

    def decision_at(self, admit_at: float) -> Decision:
        return "unverified" if self.decision == "admitted" and self.score < admit_at else self.decision


def independent(rows: Iterable[ScoredRow]) -> list[ScoredRow]:
    """Rows that share a source count once. Of one case with two labels, the wrong one counts."""
    seen: set[str] = set()
    kept = []
    for row in sorted(rows, key=lambda row: (row.lot, row.right, sorted(row.origins))):
        if seen.isdisjoint(row.origins):
            kept.append(row)
        seen |= row.origins
    return kept


def admit_at_for(rows: Iterable[ScoredRow], max_error: float) -> tuple[float, Bound]:
    """Raises `CalibrationError` if the rows cannot support it."""
    kept = independent(rows)
    return loosest_threshold([row.level for row in kept], [not row.right for row in kept], max_error)


def _admitted(rows: Iterable[ScoredRow], admit_at: float) -> tuple[int, int]:
    """How many are admitted, and how many of those are wrong."""
    faults = [not row.right for row in rows if row.level >= admit_at]
    return len(faults), sum(faults)


def _trade(
    rows: Sequence[ScoredRow], once: Sequence[ScoredRow], lowest: float, wanted: set[float]
) -> Iterator[dict[str, Json]]:
    """A line for each `wanted` threshold, and for each round one that admits fewer rows than the line before."""
    before = None
    for admit_at in sorted(wanted | {at for at in _TRADE_AT if at >= lowest}):
        (admitted, wrong), (trials, faults) = _admitted(rows, admit_at), _admitted(once, admit_at)
        if admitted == before and admit_at not in wanted:
            continue
        before = admitted
        yield {
            "admit_at": admit_at,
            "admitted": admitted,
            "share": admitted / len(rows),
            "wrong": wrong,
            "error": wrong / admitted if admitted else None,
            "upper": upper_bound(faults, trials) if trials else None,
        }


def measure(rows: Sequence[ScoredRow], policy: Policy, *also_at: float) -> dict[str, Json]:
    """How the policy does on one or more rows, in JSON's own types. The trade has a line for each of `also_at`."""
    right, once = [row.right for row in rows], independent(rows)
    counts = Counter((row.decision_at(policy.admit_at), row.right) for row in rows)
    bins = reliability([(1 + row.score) / 2 for row in rows], right)
    return {
        "rows": len(rows),
        "independent_rows": len(once),
        "admit_at": policy.admit_at,
        "confusion": {name: {"right": counts[name, True], "wrong": counts[name, False]} for name in DECISIONS},
        "auroc": auroc([row.score for row in rows], right),
        "calibration_error": calibration_error(bins),
        "calibration": [asdict(one) | {"measured": one.measured} for one in bins],
        "trade": list(_trade(rows, once, loosened(policy).admit_at, {policy.admit_at, *also_at})),
    }


def policy_text(policy: Policy, bound: Bound) -> str:
    """TOML for the settings that are not defaults, under a note of what they rest on."""
    settings = policy.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    return (
        f"# With 95% confidence, at most {bound.max_error:g} of the answers that the checks admit are wrong, on rows\n"
        f"# like the {bound.rows} independent ones calibrated on ({bound.admitted} admitted, {bound.wrong} wrong).\n"
        f"# Calibrate again after any change below, or of a check's version.\n"
        + tomli_w.dumps(settings | {"admit_at": policy.admit_at})
    )


def record_self_model(ledger: Ledger, policy: Policy, rows: Sequence[ScoredRow], bound: Bound) -> tuple[str, int]:
    """Its id and its receipt. `admitted` is the share right among admitted rows, and `all` that among all."""
    # The event comes first because only a write makes a ledger that is not there yet.
    ledger.append([Event("calibration", {"admit_at": policy.admit_at, **asdict(bound), "upper": bound.upper})])
    pipeline, parent, memory = Pipeline(policy), ledger.self_model(), ledger.snapshot()
    stored: dict[str, Json] = pipeline.stored_policy
    named = [] if policy.fast else [model.name for model in models_of(pipeline.checks)]
    model = SelfModel(
        policy=stored,
        checks=pipeline.versions,
        models={name: revision or "default" for name, _, revision in (one.partition("@") for one in named)},
        memory=memory,
        parent=parent.id if parent else None,
        claimed={"admitted": 1 - bound.max_error, "all": fmean((1 + row.score) / 2 for row in rows)},
        measured={"admitted": 1 - bound.wrong / bound.admitted, "all": fmean(row.right for row in rows)},
    )
    return model.id, ledger.append([model.event()])[0]
