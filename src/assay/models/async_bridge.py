"""Crossing between plain and async code, so that the one path can call either kind of function."""

import asyncio
import inspect
import os
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import cache, partial
from typing import Any, TypeVar

_T = TypeVar("_T")
_R = TypeVar("_R")

_MOST_THREADS = 64
_AHEAD = 4
_STARTING = threading.Lock()
_CALLERS_LOOP: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("callers_loop", default=None)
_DEPTH: ContextVar[int] = ContextVar("depth", default=0)


@cache
def _threads(_process: int, _depth: int) -> ThreadPoolExecutor:
    """A thread waits on coroutines, which may need a thread to finish. So no pool is the loop's, or serves itself."""
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="assay")


@cache
def _spare_loop(_process: int) -> asyncio.AbstractEventLoop:
    """One loop for the life of the process, since an async client is bound to the first loop that runs it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="assay-loop", daemon=True).start()
    return loop


async def off_loop(function: Callable[..., _R], /, *args: Any, **options: Any) -> _R:
    """Run `function` in a thread. Whatever it hands to `resolve` runs back on this loop."""
    loop, context = asyncio.get_running_loop(), copy_context()
    context.run(_CALLERS_LOOP.set, loop)
    context.run(_DEPTH.set, _DEPTH.get() + 1)
    pool = _threads(os.getpid(), _DEPTH.get())
    return await loop.run_in_executor(pool, partial(context.run, function, *args, **options))


def resolve(value: Any, timeout: float | None = None) -> Any:
    """The value, awaited if it must be. Past `timeout` it is cancelled, and `TimeoutError` is raised."""
    if not inspect.isawaitable(value):
        return value
    loop = _CALLERS_LOOP.get()
    return on_spare_loop(value, timeout) if loop is None else _run_on(loop, value, timeout)


def on_spare_loop(value: Awaitable[_R], timeout: float | None) -> _R:
    with _STARTING:
        loop = _spare_loop(os.getpid())
    return _run_on(loop, value, timeout)


def _run_on(loop: asyncio.AbstractEventLoop, value: Awaitable[_R], timeout: float | None) -> _R:
    pending = asyncio.run_coroutine_threadsafe(_awaited(value), loop)
    try:
        return pending.result(timeout)
    finally:
        pending.cancel()


async def _awaited(value: Awaitable[_R]) -> _R:
    _CALLERS_LOOP.set(None)  # a plain call made from here must not wait on the loop that it blocks
    return await value


def at_once(function: Callable[[_T], _R], items: Sequence[_T], most: int) -> list[_R]:
    """`function` of each item, in order, in up to `most` threads that keep the caller's context."""
    if len(items) < 2 or most < 2:
        return [function(item) for item in items]
    return list(in_turn(function, iter(items), most, ahead=len(items)))


def in_turn(function: Callable[[_T], _R], items: Iterator[_T], most: int, *, ahead: int = _AHEAD) -> Generator[_R]:
    """`at_once` in flat memory. An error in reading the items is raised after the results of those before it."""
    pending: deque[Future[_R]] = deque()
    pool, fault = ThreadPoolExecutor(most), None
    try:
        while True:
            try:
                pending.append(pool.submit(copy_context().run, function, next(items)))
            except StopIteration:
                break
            except Exception as error:  # noqa: BLE001  raised in its turn
                fault = error
                break
            while pending and (len(pending) > ahead * most or pending[0].done()):
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    finally:
        pool.shutdown(cancel_futures=True)
    if fault:
        raise fault
