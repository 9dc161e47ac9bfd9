"""Symbolic algebra. sympy is imported only in a worker process, which is ended when its time is up.

A worker is a fresh interpreter on a pair of pipes. It never imports the caller's script and needs no signal, so it
serves any thread, a daemonic process and a script with no `__main__` guard alike.
"""

import atexit
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from typing import TypeAlias

from assay.core.errors import AssayError
from assay.core.jsontext import Json
from assay.maths.errors import MathsError, TooLargeError, UndefinedError, UnreadableError

SECONDS = 20.0

Task: TypeAlias = dict[str, Json]
"""The name of an operation under `do`, and its arguments. Expressions are text in our own grammar."""


class UnevaluatedError(MathsError):
    """No closed form was found."""

    code = "unevaluated"


class TimedOutError(MathsError):
    code = "timed_out"


_ERRORS = {
    kind.code: kind for kind in (UnreadableError, TooLargeError, UndefinedError, UnevaluatedError, TimedOutError)
}


class _Worker:
    def __init__(self) -> None:
        # sympy walks sets, so its choice among equal forms can follow the hash seed.
        settings = {"PYTHONHASHSEED": "0", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "assay.maths.symbolic"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | settings,
        )
        self._ready = False

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, task: Task, seconds: float) -> dict[str, Json] | None:
        """None if the worker ended before it answered."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        if not self._ready and not replies.readline():
            raise AssayError("the worker process for symbolic algebra did not start; is sympy installed?")
        self._ready = True
        with suppress(BrokenPipeError):
            requests.write(json.dumps([task, seconds]).encode() + b"\n")
            requests.flush()
        line = replies.readline()
        return json.loads(line) if line.endswith(b"\n") else None

    def close(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


class _Pool:
    """Idle workers are kept by process id, since a forked child must not use its parent's."""

    def __init__(self) -> None:
        self._idle: dict[int, list[_Worker]] = {}
        self._renew()
        atexit.register(self._close)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew)

    def _renew(self) -> None:
        self._places = threading.Semaphore(min(os.cpu_count() or 1, 8))

    def _take(self) -> _Worker:
        with suppress(IndexError):
            while not (worker := self._idle.setdefault(os.getpid(), []).pop()).alive:
                worker.close()
            return worker
        return _Worker()

    def ask(self, task: Task, seconds: float) -> dict[str, Json] | None:
        with self._places:
            worker, reply = self._take(), None
            try:
                reply = worker.ask(task, seconds)
            finally:
                if reply is None:
                    worker.close()
                else:
                    self._idle[os.getpid()].append(worker)
            return reply

    def _close(self) -> None:
        for worker in self._idle.pop(os.getpid(), []):
            worker.close()


_POOL = _Pool()


def attempt(task: Task, seconds: float = SECONDS) -> dict[str, Json]:
    """`{"result": ...}`, or `{"error": code, "why": clause}`. A time-out is a value, so that it can be recorded."""
    return _POOL.ask(task, seconds) or {"error": TimedOutError.code, "why": f"it was stopped after {seconds:g} seconds"}


def result_of(reply: dict[str, Json]) -> Json:
    """What an attempt gave. Raises its `MathsError` if it failed."""
    if "error" in reply:
        raise _ERRORS[reply["error"]](reply["why"])
    return reply["result"]
