"""What passes between the coordinator of a batch and its workers, and a pool of worker processes on this machine.

It all travels as bytes, so that whatever carries it need not have Assay, nor look into a case.
"""

import io
import os
import pickle
import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from multiprocessing.connection import Connection, Pipe
from typing import Protocol

from assay.core.case import Case
from assay.core.errors import AssayError, InputError
from assay.core.jsontext import Json
from assay.core.verdict import Record

_BYTES_A_TASK = 2**20
_JOBS_KEPT = 8


class Runner(Protocol):
    """What a batch needs of a guard's pipeline. It reaches a worker as a pickle."""

    versions: dict[str, str]
    stored_policy: dict[str, Json]

    @property
    def cases_at_once(self) -> int: ...

    def run(self, case: Case) -> Record: ...


def run_each(pipeline: Runner, cases: Iterator[Case]) -> Generator[Record]:
    """The records in order. Cases that wait on a chat model run in threads."""
    if pipeline.cases_at_once == 1:
        yield from map(pipeline.run, cases)
    else:
        from assay.models.async_bridge import in_turn

        yield from in_turn(pipeline.run, cases, pipeline.cases_at_once)


@dataclass(frozen=True)
class WorkerTask:
    cases: list[Case]
    packed: bytes
    fault: Exception | None = None
    """Why the case after these could not be read."""


def pack_job(pipeline: Runner) -> bytes:
    """All that a worker needs to make the same pipeline."""
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps((pipeline, pipeline.versions)))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"your own checks, model and retriever must be picklable to reach a worker: {error}") from None


def take_task(cases: Iterator[Case], most: int) -> WorkerTask:
    """The next cases, fewer if they are large."""
    taken, packed, fault = [], io.BytesIO(), None
    pickler = pickle.Pickler(packed)
    try:
        for case in islice(cases, most):
            pickler.dump(case)
            taken.append(case)
            if packed.tell() >= _BYTES_A_TASK:
                break
    except Exception as error:  # noqa: BLE001  raised in its turn, after the verdicts before it
        fault = error
    pickler.dump(None)
    return WorkerTask(taken, packed.getvalue(), fault)


@lru_cache(_JOBS_KEPT)
def _pipeline_of(job: bytes) -> Runner:
    """Made once in a worker, so that whatever a check has loaded stays loaded."""
    unpacked: tuple[Runner, dict[str, str]] = pickle.loads(job)
    pipeline, versions = unpacked
    if pipeline.versions != versions:
        raise AssayError(f"a worker's checks have the versions {pipeline.versions}, and those here {versions}")
    return pipeline


def run_task(job: bytes, packed: bytes) -> bytes:
    """A worker's part. The coordinator has the cases and the policy, so they do not travel back."""
    pipeline, started = _pipeline_of(job), time.perf_counter()
    records = run_each(pipeline, iter(pickle.Unpickler(io.BytesIO(packed)).load, None))
    shared = ("case", "policy", "checks")
    found = [{name: value for name, value in vars(record).items() if name not in shared} for record in records]
    return pickle.dumps((found, time.perf_counter() - started))


def unpack_reply(pipeline: Runner, task: WorkerTask, reply: bytes) -> tuple[list[Record], float]:
    """The task's records, and the seconds that they took."""
    found, seconds = pickle.loads(reply)
    record = partial(Record, policy=pipeline.stored_policy, checks=pipeline.versions)
    return [record(case=case, **fields) for case, fields in zip(task.cases, found, strict=True)], seconds


_DIED = "a worker process died, perhaps for lack of memory; try fewer workers"


def _end_with(lifeline: Connection) -> None:
    """The workers of a coordinator that was killed would otherwise wait for ever, each holding its models.

    The coordinator holds the pipe's other end, which the system closes however it ends, on Windows too.
    """

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class Processes:
    def __init__(self, slots: int) -> None:
        # loky starts fresh interpreters without importing the caller's script, so it is safe beside threads.
        from loky import ProcessPoolExecutor

        self.slots, self._waiting = slots, 0
        self._lifeline = Pipe(duplex=False)
        self._executor = ProcessPoolExecutor(slots, initializer=_end_with, initargs=self._lifeline[:1])

    def submit(self, job: bytes, packed: bytes) -> Future[bytes]:
        self._waiting += 1
        try:
            future: Future[bytes] = self._executor.submit(run_task, job, packed)
        except BrokenExecutor as error:
            raise AssayError(_DIED) from error
        return future

    def result(self, future: Future[bytes]) -> bytes:
        try:
            reply = future.result()
        except BrokenExecutor as error:
            raise AssayError(_DIED) from error
        self._waiting -= 1
        return reply

    def close(self) -> None:
        self._executor.shutdown(kill_workers=bool(self._waiting))
        for end in self._lifeline:
            end.close()
