"""What every route shares: the guard, the keys, the queue and the proxy's memory."""

import asyncio
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from assay.core.case import Case
from assay.core.errors import LedgerError, PolicyError
from assay.core.verdict import Record, Verdict
from assay.guard.guard import Guard
from assay.server.access import Keys
from assay.server.errors import HttpError, log
from assay.server.memory import Memory
from assay.server.monitor import Collector, Monitor
from assay.server.queue import CheckQueue
from assay.server.workers import Job

_T = TypeVar("_T")


async def uninterrupted(work: Awaitable[_T]) -> _T:
    """Cancelling the caller takes effect only once the work has ended."""
    running = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        await asyncio.gather(running, return_exceptions=True)
        raise


class Service:
    """Raises `AssayError` if a model cannot be loaded."""

    def __init__(self, guard: Guard, keys: Keys, collector: Collector | None = None, *, workers: int = 0) -> None:
        self.guard, self.keys, self.settings = guard, keys, guard.policy.serve
        if self.settings.watch and guard.policy.repair:
            raise PolicyError("a server that only watches changes no reply, so it cannot repair one; choose one mode")
        if guard.policy.panel and not guard.policy.judge and guard.pipeline.help.model is None:
            raise PolicyError("the policy has a panel but no chat model: add --judge, or --model and --base-url")
        self.monitor, self.memory = Monitor(collector), Memory(guard.ledger)
        self.queue = CheckQueue(guard.pipeline, workers)
        self.reasons_first: dict[str, bool] = {}
        """For each model seen, whether its replies begin inside reasoning that its chat template opened."""
        self._in_flight, self._idle = 0, asyncio.Event()
        self.monitor.in_flight.set_function(lambda: self._in_flight)

    @contextmanager
    def place(self) -> Iterator[None]:
        """A place in the queue. A request takes it before the upstream is paid, and keeps it until it is recorded."""
        if self._in_flight >= self.settings.queue:
            message = "The queue of checks is full. Try again shortly."
            raise HttpError(503, "overloaded", message, headers={"retry-after": "1"})
        self._in_flight += 1
        self._idle.clear()
        try:
            yield
        finally:
            self._in_flight -= 1
            if not self._in_flight:
                self._idle.set()

    async def examine(self, job: Job) -> Record:
        """The local checks run first, so that waiting for a chat model keeps no core from another check."""
        with self.monitor.seconds.time():
            pipeline = self.guard.pipeline
            if pipeline.local is pipeline or not (pipeline.help.model or job.model):
                return await self.queue.run(job)
            local = await self.queue.run(replace(job, is_local=True))
            return await self.queue.run(
                replace(job, case=local.case, typed=(), observations=local.observations), size=0
            )

    def record(self, records: Sequence[Record], headers: Mapping[str, str]) -> list[Verdict]:
        """Every verdict is recorded through here. It waits for the disk, so it is called on a thread."""
        try:
            verdicts = self.guard.record(list(records))
        except LedgerError as error:
            log.error("%s", error)
            raise HttpError(503, "not_recorded", "The policy requires a receipt, and the ledger gave none.") from None
        self.monitor.saw(verdicts, headers)
        return verdicts

    async def check(self, case: Case, headers: Mapping[str, str] | None = None) -> Verdict:
        """The recorded verdict. Raises `HttpError` at once if the queue is full."""
        with self.place():
            record = await self.examine(Job(case))
            return (await uninterrupted(asyncio.to_thread(self.record, [record], headers or {})))[0]

    async def drain(self) -> None:
        if self._in_flight:
            await self._idle.wait()
        await self.queue.drain()
        self.monitor.close()


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
"""The type of a route's parameter that takes the service."""
