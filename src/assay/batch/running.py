"""Checking many cases in order, here or on a pool of workers, and resuming from the verdicts in the ledger."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import islice
from typing import TYPE_CHECKING, Any, Protocol

from assay.batch.workers import Processes, Runner, WorkerTask, pack_job, run_each, take_task, unpack_reply
from assay.core.case import Case
from assay.core.errors import InputError
from assay.core.jsontext import Json, dumps, ordered_digest
from assay.core.verdict import Record, Verdict
from assay.ledger.events import Entry, intact_data

if TYPE_CHECKING:
    from distributed import Client

# Handing a task over costs some milliseconds, and one slow task must not leave the other workers idle.
_SECONDS_A_TASK = 0.5
_MOST_CASES_A_TASK = 128
_TASKS_A_SLOT = 6
_RECORDS_A_COMMIT = 256
_SECONDS_A_COMMIT = 0.5

_AFRESH = "or check the batch from its start, without resuming"


class Pool(Protocol):
    @property
    def slots(self) -> int:
        """How many tasks it can run at once."""

    def submit(self, job: bytes, packed: bytes) -> Any:
        """A future of `run_task`."""

    def result(self, future: Any) -> bytes:
        """Wait for it. Raises `AssayError` if it can no longer come."""

    def close(self) -> None: ...


def spread(
    pipeline: Runner, *, workers: int, cluster: "str | Client | None"
) -> Callable[[Iterator[Case]], Generator[Record]]:
    """What checks cases in their order: here, in worker processes or on a cluster."""
    if workers < 1:
        raise InputError(f"`workers` must be at least 1, not {workers}")
    if cluster is not None:
        if workers > 1:
            raise InputError("a cluster has workers of its own: give a number of workers or a cluster, not both")
        from assay.batch.cluster import Cluster

        return lambda cases: run_in_pool(Cluster(cluster), pipeline, cases)
    if workers > 1:
        return lambda cases: run_in_pool(Processes(workers), pipeline, cases)
    return lambda cases: run_each(pipeline, cases)


def run_in_pool(pool: Pool, pipeline: Runner, cases: Iterator[Case]) -> Generator[Record]:
    """Workers record nothing, so a task that is run twice does no harm."""
    pending: deque[tuple[WorkerTask, Any]] = deque()
    size, reading, fault = 1, True, None
    with closing(pool):
        job = pack_job(pipeline)
        while reading or pending:
            if reading:
                task = take_task(cases, size)
                reading, fault = bool(task.cases) and not task.fault, task.fault
                if task.cases:
                    pending.append((task, pool.submit(job, task.packed)))
            while pending and (not reading or len(pending) >= _TASKS_A_SLOT * pool.slots or pending[0][1].done()):
                task, future = pending.popleft()
                records, seconds = unpack_reply(pipeline, task, pool.result(future))
                size = _next_size(size, len(records), seconds)
                yield from records
    if fault:
        raise fault


def _next_size(size: int, cases: int, seconds: float) -> int:
    """At most double or half, since one task says little of the next."""
    fitting = round(_SECONDS_A_TASK * cases / max(seconds, 1e-6))
    return max(1, size // 2, min(fitting, 2 * size, _MOST_CASES_A_TASK))


def in_commits(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Groups large enough to share the cost of a commit, and prompt enough to show a slow batch as it goes."""
    group: list[Record] = []
    started = time.monotonic()
    try:
        for record in records:
            group.append(record)
            if len(group) == _RECORDS_A_COMMIT or time.monotonic() - started >= _SECONDS_A_COMMIT:
                full, group = group, []
                yield full
                started = time.monotonic()
    except Exception:
        if group:  # what was judged before the fault is not lost
            yield group
        raise
    if group:
        yield group


def batch_keys(name: str, pipeline: Runner, first: Case) -> list[str]:
    """The very batch; one whose file has moved; one that has changed, which must not pass for a new one."""
    case = first.to_dict()
    ways = ([name, case, pipeline.stored_policy], [case], [name])
    return [ordered_digest(way)[:32] for way in ways]


def _differences(was: dict[str, Json], now: dict[str, Json]) -> str:
    """As JSON, in which 1, 1.0 and true differ."""
    return ", ".join(f"`{key}`" for key in was | now if dumps(was.get(key)) != dumps(now.get(key)))


def _require_same_rules(data: dict[str, Json], pipeline: Runner) -> None:
    if data["policy"] != pipeline.stored_policy and (changed := _differences(data["policy"], pipeline.stored_policy)):
        raise InputError(f"the batch was begun under a policy that differs in {changed}. Use that policy, {_AFRESH}")
    if data["checks"] != pipeline.versions:
        changed = _differences(data["checks"], pipeline.versions)
        raise InputError(f"the batch was begun with another version of {changed}. Install that one, {_AFRESH}")


class Resumption:
    """Matches the rows of an input to a batch's verdicts by their place, so they need no ids, and may repeat.

    The row of an erased verdict may still be in the input or not. The next verdict that is intact tells which.
    """

    def __init__(self, cases: Iterator[Case], pipeline: Runner) -> None:
        self._cases, self._pipeline, self._ahead = cases, pipeline, deque[Case]()

    def rest(self) -> Iterator[Case]:
        """The cases that have not been matched."""
        while self._ahead:
            yield self._ahead.popleft()
        yield from self._cases

    def _place_of(self, case: Json, erased: int) -> int | None:
        """How many rows stand before this case, if no more than `erased` do. The most wins: none is recorded again."""
        self._ahead += islice(self._cases, max(0, erased + 1 - len(self._ahead)))
        wanted, rows = dumps(case), enumerate(islice(self._ahead, erased + 1))
        return max((place for place, row in rows if dumps(row.to_dict()) == wanted), default=None)

    def likeness(self, entries: Iterator[Entry], is_same_name: bool) -> int | None:
        """Which of `batch_keys` a batch would share, going by the first of its verdicts that is intact."""
        for erased, entry in enumerate(entries):
            if data := intact_data(entry):
                if self._place_of(data["case"], erased) is None:
                    return 2 if is_same_name else None
                return 0 if is_same_name and data["policy"] == self._pipeline.stored_policy else 1
        return 0 if is_same_name else None

    def recorded(self, entries: Iterable[Entry], on_erased: Callable[[Case], None]) -> Iterator[tuple[Case, Verdict]]:
        number = erased = 0
        for entry in entries:
            if (data := intact_data(entry)) is None:
                erased += 1
                continue
            _require_same_rules(data, self._pipeline)
            if (place := self._place_of(data["case"], erased)) is None:
                raise self._changed(data["case"], entry.index, number, erased)
            for _ in range(place):
                on_erased(self._ahead.popleft())
            number, erased = number + place + 1, 0
            yield self._ahead.popleft(), Verdict.model_validate(data["verdict"] | {"receipt": entry.index})
        for case in islice(self.rest(), erased):
            on_erased(case)

    def _changed(self, case: Json, index: int, matched: int, erased: int) -> InputError:
        number = matched + erased + 1
        if len(self._ahead) <= erased:
            return InputError(f"the input ends before case {number:,}, which the batch had. Restore it, {_AFRESH}")
        return InputError(
            f"case {number:,} differs in {_differences(case, self._ahead[erased].to_dict())} from the batch's,"
            f" entry {index}: the input has changed. Restore the input, {_AFRESH}"
        )
