"""Where the server's checks run: on threads, here or in worker processes. A worker records nothing.

As a program it is one such process. It reads jobs from its standard input, and ends when that closes.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import IO, Protocol

from assay.batch.workers import pack_job
from assay.core.case import Case
from assay.core.check import CheckCancelled
from assay.core.errors import AssayError
from assay.core.jsontext import Json
from assay.core.verdict import Record, Verdict
from assay.guard.pipeline import Pipeline
from assay.models.chat import ChatModel
from assay.text.document import TextCache

_SECONDS_A_TURN = 0.0005
"""Python's default of 5 ms would make a short check wait that long for each turn beside a long one."""
_WARM_UP = {
    "question": "What is 2 + 3?",
    "answer": "Shoppers may send back goods that they never opened [1]. That takes 2 + 3 = 5 days.",
    "sources": ["Goods that shoppers have not opened can be returned to the store."],
    "reference": "5",
    "tool_calls": [{"name": "refund", "arguments": {"days": 5}}],
    "tools": [{"name": "refund", "parameters": {"type": "object"}}],
}
"""A case for every check, so that the first request does not wait for their imports."""
_REQUESTS_KEPT = 8
_DIED = "a worker process died, perhaps for lack of memory; try fewer --workers"


@dataclass(frozen=True)
class Job:
    case: Case
    typed: Sequence[Sequence[int]] = ()
    """Groups of sources that a user could have typed."""
    observations: Mapping[str, Json] = field(default_factory=dict)
    is_local: bool = False
    """No chat model is asked, and nothing is repaired."""
    model: ChatModel | None = None
    """For this request, where the policy names none."""
    request: int | None = None
    """Jobs of one request have the same sources, so a worker parses them once."""

    def run(self, pipeline: Pipeline, stop: threading.Event, parsed: TextCache | None = None) -> Record:
        """Where the app's own sources contradict a reply or support it, what a user could have typed has no say."""
        case, observations = self.case, dict(self.observations)

        def locally(trial: Case) -> Verdict:
            record = pipeline.local.run(trial, observations, partial=True, parsed=parsed, stop=stop)
            observations.update(record.observations)
            return record.verdict

        for group in self.typed if case.answer else ():
            sources = ["" if index in group else source for index, source in enumerate(case.sources or ())]
            typed = [index for index in case.typed_sources if index not in group]
            own = case.model_copy(update={"sources": sources, "typed_sources": typed})
            opened = own.model_copy(update={"open_sources": list(range(len(sources)))})
            verdict = locally(opened)
            if any(one.status == "fail" and one.kind == "contradicted" and one.evidence for one in verdict.findings):
                case = opened
                break
            if case.typed_sources and not typed and verdict.score > 0:
                whole = case.model_copy(update={"typed_sources": []})
                case = whole if verdict and locally(whole) else own
        help = replace(pipeline.help, model=pipeline.help.model or self.model)
        # A case that was posted to the API has no upstream that could judge it.
        chosen = pipeline.local if self.is_local else pipeline if help.model else pipeline.without_judge
        return chosen.run(case, observations, partial=True, help=help, parsed=parsed, stop=stop)


class Worker(Protocol):
    def submit(self, number: int, job: Job) -> Future[Record | None]:
        """Its result is None if the job was cancelled."""

    def cancel(self, number: int) -> None:
        """The job ends before its next check, or its next call of a model."""

    @property
    def is_alive(self) -> bool: ...

    def close(self) -> None: ...


class ThreadWorker:
    is_alive = True

    def __init__(self, pipeline: Pipeline) -> None:
        pipeline.load_models()
        self._pipeline, self._stops = pipeline, dict[int, threading.Event]()
        self._parsed: dict[int | None, TextCache] = {}
        # The queue decides how many jobs run at once.
        self._threads = ThreadPoolExecutor(pipeline.policy.serve.queue, thread_name_prefix="assay-check")

    def submit(self, number: int, job: Job) -> Future[Record | None]:
        self._stops[number] = threading.Event()
        return self._threads.submit(self._run, number, job)

    def _run(self, number: int, job: Job) -> Record | None:
        parsed = self._parsed.pop(job.request, None) or TextCache()  # taken out, so that no two threads share it
        try:
            return job.run(self._pipeline, self._stops[number], parsed)
        except CheckCancelled:
            return None
        finally:
            del self._stops[number]
            if job.is_local and job.request is not None:  # another job of its request will follow
                self._parsed[job.request] = parsed
                for request in list(self._parsed)[:-_REQUESTS_KEPT]:
                    self._parsed.pop(request, None)

    def cancel(self, number: int) -> None:
        if stop := self._stops.get(number):
            stop.set()

    def close(self) -> None:
        self._threads.shutdown(wait=False)


class _Channel:
    """Messages in order, written on a thread of their own so that a full pipe blocks no caller."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe, self._writer = pipe, ThreadPoolExecutor(1, thread_name_prefix="assay-pipe")

    def send(self, message: object) -> Future[None]:
        return self._writer.submit(self._write, message)

    def _write(self, message: object) -> None:
        self._pipe.write(pickle.dumps(message))
        self._pipe.flush()

    def close(self) -> None:
        self._writer.shutdown()
        with suppress(BrokenPipeError):
            self._pipe.close()


class ProcessWorker:
    """Returns once the process has loaded its models. Raises `AssayError` if it cannot."""

    def __init__(self, pipeline: Pipeline) -> None:
        job, command = pack_job(pipeline), [sys.executable, "-P", "-m", __name__]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._process.stdin and self._process.stdout
        self._jobs, self._results = _Channel(self._process.stdin), self._process.stdout
        self._waiting, self._lock, self.is_alive = dict[int, Future[Record | None]](), threading.Lock(), True
        self._reader = threading.Thread(target=self._read, name="assay-results", daemon=True)
        started = self._expect(-1)
        self._reader.start()
        self._jobs.send(job)
        try:
            started.result()
        except BaseException:
            self.close()
            raise

    def _expect(self, number: int) -> Future[Record | None]:
        future: Future[Record | None] = Future()
        with self._lock:
            if self.is_alive:
                self._waiting[number] = future
            else:
                future.set_exception(AssayError(_DIED))
        return future

    def _read(self) -> None:
        try:
            with suppress(EOFError, pickle.UnpicklingError):
                while True:
                    number, outcome = pickle.load(self._results)
                    future = self._waiting.pop(number)
                    (future.set_exception if isinstance(outcome, Exception) else future.set_result)(outcome)
        finally:
            with self._lock:
                self.is_alive = False
            for future in self._waiting.values():
                future.set_exception(AssayError(_DIED))

    def submit(self, number: int, job: Job) -> Future[Record | None]:
        future = self._expect(number)
        self._jobs.send((number, job))
        return future

    def cancel(self, number: int) -> None:
        self._jobs.send((number, None))

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._reader.join()
        self._jobs.close()
        self._results.close()


def _report(results: _Channel, number: int, done: Future[Record | None]) -> None:
    error = done.exception()
    results.send((number, AssayError(f"{type(error).__name__}: {error}") if error else done.result()))


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a long download, with no traceback
    sys.setswitchinterval(_SECONDS_A_TURN)
    # What a check prints or reads must not touch the pipes.
    jobs, results = os.fdopen(os.dup(0), "rb"), _Channel(os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        pipeline: Pipeline = pickle.loads(pickle.load(jobs))[0]
        worker = ThreadWorker(pipeline)
        pipeline.local.run(Case(**_WARM_UP))
    except AssayError as error:
        results.send((-1, error)).result()
        return
    # The server drains on these signals, and needs its workers until it has.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    results.send((-1, None))
    with suppress(EOFError):
        while True:
            number, job = pickle.load(jobs)
            if job is None:
                worker.cancel(number)
            else:
                worker.submit(number, job).add_done_callback(partial(_report, results, number))
    os._exit(0)  # the server has gone, so no one waits for the jobs in progress


if __name__ == "__main__":
    _serve()
