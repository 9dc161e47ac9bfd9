"""Judging many cases in order, in this process or in several, with a bounded number in hand."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from itertools import islice

from assay.core.case import Case
from assay.core.errors import AssayError
from assay.core.record import Record
from assay.guard.judge import Judge

_CASES_A_TASK = 16
_RECORDS_A_COMMIT = 256
_SECONDS_A_COMMIT = 0.5


def _judge_all(judge: Judge, cases: list[Case]) -> list[Record]:
    return [judge.judge(case) for case in cases]


def judge_in_workers(judge: Judge, cases: Iterator[Case], workers: int) -> Iterator[Record]:
    # loky starts fresh interpreters without importing the caller's script, so it is safe beside threads.
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(workers)
    pending: deque[Future[list[Record]]] = deque()
    try:
        while task := list(islice(cases, _CASES_A_TASK)):
            pending.append(pool.submit(_judge_all, judge, task))
            while pending and (len(pending) > 2 * workers or pending[0].done()):
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    except BrokenExecutor as error:
        raise AssayError("a worker process died, perhaps for lack of memory; try fewer workers") from error
    finally:
        pool.shutdown(kill_workers=bool(pending))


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
