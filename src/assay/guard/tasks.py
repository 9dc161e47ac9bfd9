"""What passes between the coordinator of a batch and its workers.

It is all bytes, so that whatever carries it need not have Assay, nor look into a case.
"""

import io
import pickle
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice

from assay.core.case import Case
from assay.core.check import Check
from assay.core.errors import AssayError, InputError
from assay.core.record import Record
from assay.guard.pipeline import Pipeline

_BYTES_A_TASK = 2**20
_JOBS_KEPT = 8


@dataclass(frozen=True)
class Task:
    cases: list[Case]
    packed: bytes
    fault: Exception | None = None
    """Why the case after these could not be read."""


def pack_job(pipeline: Pipeline, checks: Sequence[Check]) -> bytes:
    """All that a worker needs to make the same pipeline."""
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps((pipeline.policy, list(checks), pipeline.help, pipeline.versions)))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"your own checks, model and retriever must be picklable to reach a worker: {error}") from None


def take_task(cases: Iterator[Case], most: int) -> Task:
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
    return Task(taken, packed.getvalue(), fault)


@lru_cache(_JOBS_KEPT)
def _pipeline_of(job: bytes) -> Pipeline:
    """Made once in a worker, so that whatever a check has loaded stays loaded."""
    policy, checks, help, versions = pickle.loads(job)
    pipeline = Pipeline(policy, checks, help)
    if pipeline.versions != versions:
        raise AssayError(f"a worker's checks have the versions {pipeline.versions}, and those here {versions}")
    return pipeline


def run_task(job: bytes, packed: bytes) -> bytes:
    """A worker's part. The coordinator has the cases and the policy, so they do not travel back."""
    pipeline, started = _pipeline_of(job), time.perf_counter()
    records = map(pipeline.run, iter(pickle.Unpickler(io.BytesIO(packed)).load, None))
    shared = ("case", "policy", "checks")
    found = [{name: value for name, value in vars(record).items() if name not in shared} for record in records]
    return pickle.dumps((found, time.perf_counter() - started))


def unpack_reply(pipeline: Pipeline, task: Task, reply: bytes) -> tuple[list[Record], float]:
    """The task's records, and the seconds that they took."""
    found, seconds = pickle.loads(reply)
    record = partial(Record, policy=pipeline.stored_policy, checks=pipeline.versions)
    return [record(case=case, **fields) for case, fields in zip(task.cases, found, strict=True)], seconds
