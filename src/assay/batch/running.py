"""Checking many cases in order, here or on a pool of workers, with a bounded number in flight."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any, Protocol

from assay.batch.workers import Processes, Runner, WorkerTask, pack_job, run_each, take_task, unpack_reply
from assay.core.case import Case
from assay.core.errors import InputError
from assay.core.record import Record

if TYPE_CHECKING:
    from distributed import Client

# Handing a task over costs some milliseconds, and one slow task must not leave the other workers idle.
_SECONDS_A_TASK = 0.5
_MOST_CASES_A_TASK = 128
_TASKS_A_SLOT = 6
_RECORDS_A_COMMIT = 256
_SECONDS_A_COMMIT = 0.5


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
