"""The sub-batteries, their fixtures, and choosing among those."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from assay.batteries.form_tasks import (
    RearrangeTask,
    SemanticsTask,
    SyllogismTask,
    SyntaxTask,
    TransitivityTask,
    TruthtablesTask,
)
from assay.batteries.guard_tasks import (
    FalsificationTask,
    FormulateTask,
    FunctionTask,
    ReactTask,
    ReplicateTask,
    ResonateTask,
    SynthesisTask,
    TriangulationTask,
)
from assay.batteries.ledger_tasks import FeedbackLoopTask, FinetuningTask, RestoreTask, TimeTask
from assay.batteries.paired_tasks import SemioticsTask, TransferLearningTask, TransferTask
from assay.batteries.task import Task
from assay.canon import forms
from assay.core.errors import InputError, describe
from assay.core.jsontext import Json, digest, plain
from assay.files.read import read_as
from assay.files.rows import BadRow, Row, columns_found, fold

_KINDS: tuple[type[Task], ...] = (
    *(SyntaxTask, SemanticsTask, SyllogismTask, SynthesisTask, SemioticsTask),
    *(TransferTask, TransferLearningTask, TriangulationTask, TruthtablesTask, TransitivityTask, TimeTask),
    *(FunctionTask, FormulateTask, FinetuningTask, FalsificationTask, FeedbackLoopTask),
    *(ReactTask, RearrangeTask, RestoreTask, ReplicateTask, ResonateTask),
)
SUB_BATTERIES = {kind.name: kind for kind in _KINDS}

_SHIPPED = Path(__file__).with_name("fixtures")
_FEW_BYTES = 16
_OWN, _HARVESTED = "own", "harvested"


def sub_battery(name: str) -> type[Task]:
    for kind in _KINDS:
        if fold(kind.name) == fold(name):
            return kind
    raise InputError(f"there is no sub-battery `{name}`. They are: {', '.join(SUB_BATTERIES)}")


class _FixtureColumns:
    def knows(self, name: str) -> bool:
        return _key(name) in ("id", "sub_battery", "pi_star_ref", "expected")

    def require(self, names: list[str]) -> None:
        if "expected" not in map(_key, names):
            raise InputError(f"there is no column `expected`. {columns_found(names)}")


def _key(column: str) -> str:
    return re.sub(r"[\s-]+", "_", column.strip().lower())


def _task(values: dict[str, Json], place: str, default: str | None) -> Task:
    row = {_key(column): value for column, value in plain(values).items()}
    name, family = row.pop("sub_battery", None) or default, row.pop("battery", None)
    if name is None:
        raise InputError(f"a fixture needs a `sub_battery`, which is one of: {', '.join(SUB_BATTERIES)}")
    kind = sub_battery(str(name))
    if family and fold(str(family)) != fold(kind.family):
        raise InputError(f"{kind.name} is of the family {kind.family}, not {family}")
    # A table has a cell for every column, so an empty one counts only where the task cannot do without it.
    needed = {"recorded", *(key for key, field in kind.model_fields.items() if field.is_required())} - {"id"}
    given = {key: value for key, value in row.items() if value not in (None, "") or key in needed}
    try:
        return kind.model_validate({"id": Path(place).name} | given)
    except ValidationError as error:
        raise InputError(describe(error)) from None


def _is_empty(file: Path) -> bool:
    """A harvest that caught nothing writes no rows, and the loop goes on."""
    with suppress(OSError):
        return file.is_file() and file.stat().st_size < _FEW_BYTES and not file.read_bytes().strip(b"[] \r\n")
    return False


def read_fixtures(
    paths: Iterable[str], *, beside: Iterable[Task] = (), default: str | None = None
) -> Iterator[Task | BadRow]:
    """Each row as a task of its own sub-battery, or else of `default`. A task's id is its alone."""
    taken = {(task.name, task.id) for task in beside}

    def convert(row: Row) -> Task:
        task = _task(row.values, row.place, default)
        if (task.name, task.id) in taken:
            raise InputError(f"another task of {task.name} has the id `{task.id}`")
        taken.add((task.name, task.id))
        return task

    for path in paths:
        if not _is_empty(Path(path)):
            yield from read_as(path, _FixtureColumns(), convert)


def all_read(rows: Iterable[Task | BadRow]) -> list[Task]:
    tasks = []
    for row in rows:
        if isinstance(row, BadRow):
            raise InputError(str(row))
        tasks.append(row)
    return tasks


def shipped() -> list[Task]:
    return all_read(read_fixtures(sorted(map(str, _SHIPPED.glob("*.jsonl")))))


def _form_names(key: str) -> set[str]:
    return {fold(key), fold(key.partition("@")[0])}


def choose(built_in: Sequence[Task], own: Sequence[Task], only: Iterable[str] | None) -> list[Task]:
    """The tasks of any family, sub-battery or form in `only`, where `own` and `harvested` name the user's."""
    if only is None:
        return [*built_in, *own]
    groups = [*dict.fromkeys(kind.family for kind in _KINDS), *SUB_BATTERIES, _OWN, _HARVESTED]
    known = set(map(fold, groups)).union(*map(_form_names, forms()))
    wanted = {fold(name): name for name in only}
    if unknown := [name for folded, name in wanted.items() if folded not in known]:
        raise InputError(f"`{unknown[0]}` names no tasks. Choose among: {', '.join([*groups, *forms()])}")

    def is_named(task: Task) -> bool:
        names = {fold(task.family), fold(task.name), *_form_names(task.pi_star_ref or "")}
        return not names.isdisjoint(wanted) or (task.is_harvested and _HARVESTED in wanted)

    return [*filter(is_named, built_in), *(task for task in own if _OWN in wanted or is_named(task))]


def sampled(tasks: Sequence[Task], size: int) -> list[Task]:
    """The same `size` tasks each time, from each sub-battery in turn, and every harvested one beside them."""
    turns: Counter[str] = Counter()
    ranks = {}
    for shuffled, name, task_id in sorted((digest(t.id), t.name, t.id) for t in tasks if not t.is_harvested):
        turns[name] += 1
        ranks[name, task_id] = (turns[name], shuffled)
    kept = set(sorted(ranks, key=ranks.__getitem__)[:size])
    return [task for task in tasks if task.is_harvested or (task.name, task.id) in kept]
