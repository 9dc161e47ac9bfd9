"""The one queue of checks. It gives each core one long check at a time, and lets short checks past."""

import asyncio
import time
from bisect import insort
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import count

from assay.core.errors import AssayError
from assay.core.verdict import Record
from assay.guard.pipeline import Pipeline
from assay.server.errors import HttpError, log
from assay.server.workers import Job, ProcessWorker, ThreadWorker, Worker

_SHORT = 1_000
"""A job of fewer characters starts at once, beside any other."""
_OVERTAKES = 4
"""A longer one starts beside jobs that are this many times its size."""
_CHARS_A_SECOND = 10_000
"""A long job gives way to later, shorter ones for about as long as it will take, so none waits for ever."""
_FIRST_WORKERS = 2


def size_of(job: Job) -> int:
    case = job.case
    texts = (case.answer, case.question, *(case.sources or ()), *(step.answer for step in case.steps))
    return 1 + sum(len(str(text)) for text in texts if text)


@dataclass(eq=False)
class _Ticket:
    number: int
    job: Job
    size: int
    due: float
    done: asyncio.Future[Record | None] = field(default_factory=asyncio.Future)
    worker: Worker | None = None


class CheckQueue:
    """`processes` is the most worker processes, or 0 to check on threads of this one.

    Raises `AssayError` if the models cannot be loaded. Each process holds its own, so more start only under load.
    """

    def __init__(self, pipeline: Pipeline, processes: int) -> None:
        kind: Callable[[Pipeline], Worker] = ProcessWorker if processes else ThreadWorker
        self._start = partial(kind, pipeline)
        self._most, self._threads = max(processes, 1), pipeline.policy.serve.threads
        with ThreadPoolExecutor() as pool:
            starts = [pool.submit(self._start) for _ in range(min(self._most, _FIRST_WORKERS))]
        self._running: dict[Worker, list[_Ticket]] = {one.result(): [] for one in starts if not one.exception()}
        self._waiting: list[_Ticket] = []
        self._numbers = count()
        self._starting: asyncio.Task[None] | None = None
        for error in filter(None, (one.exception() for one in starts)):
            self.close()
            raise error

    async def run(self, job: Job, *, size: int | None = None) -> Record:
        """Cancelling the caller takes the job out of the queue, or stops it. Size 0 is for one that mostly waits."""
        size = size_of(job) if size is None else size
        ticket = _Ticket(next(self._numbers), job, size, time.monotonic() + size / _CHARS_A_SECOND)
        insort(self._waiting, ticket, key=lambda one: one.due)
        self._dispatch()
        try:
            record = await ticket.done
        except asyncio.CancelledError:
            if ticket.worker in self._running:
                ticket.worker.cancel(ticket.number)
            raise
        except AssayError as error:
            log.error("%s", error)
            raise HttpError(503, "check_failed", "The reply could not be checked. The server's log says why.") from None
        assert record is not None
        return record

    def _has_room(self, running: list[_Ticket], size: int) -> bool:
        longer = [one.size for one in running if one.size >= _SHORT]
        has_thread = not size or sum(one.size > 0 for one in running) < self._threads
        return has_thread and (size < _SHORT or all(size * _OVERTAKES <= one for one in longer))

    def _dispatch(self) -> None:
        for worker in [worker for worker in self._running if not worker.is_alive]:
            del self._running[worker]
            worker.close()
        waiting, self._waiting, is_busy = self._waiting, [], False
        for ticket in (one for one in waiting if not one.done.cancelled()):
            free = [worker for worker, running in self._running.items() if self._has_room(running, ticket.size)]
            ticket.worker = min(free, key=lambda one: sum(job.size for job in self._running[one]), default=None)
            is_busy |= ticket.worker is None or any(one.size for one in self._running[ticket.worker])
            if ticket.worker is None:
                self._waiting.append(ticket)
                continue
            self._running[ticket.worker].append(ticket)
            result = asyncio.wrap_future(ticket.worker.submit(ticket.number, ticket.job))
            result.add_done_callback(partial(self._finish, self._running[ticket.worker], ticket))
        if is_busy and len(self._running) < self._most and self._starting is None:
            self._starting = asyncio.ensure_future(self._add_worker())

    def _finish(self, running: list[_Ticket], ticket: _Ticket, result: asyncio.Future[Record | None]) -> None:
        running.remove(ticket)
        error = result.exception()
        if not ticket.done.cancelled():
            ticket.done.set_exception(error) if error else ticket.done.set_result(result.result())
        self._dispatch()

    async def _add_worker(self) -> None:
        try:
            self._running[await asyncio.to_thread(self._start)] = []
        except (AssayError, OSError) as error:
            log.error("another worker could not be started: %s", error)
            self._most = max(len(self._running), 1)
            for ticket in () if self._running else self._waiting:
                if not ticket.done.cancelled():
                    ticket.done.set_exception(AssayError("there is no worker"))
            self._waiting = self._waiting if self._running else []
        self._starting = None
        self._dispatch()

    async def drain(self) -> None:
        self._most = 0
        if self._starting is not None:
            await self._starting
        self.close()

    def close(self) -> None:
        running, self._running = self._running, {}
        for worker in running:
            worker.close()
