"""The wrapper that holds a function's output until the run's breaker lets it go on."""

import inspect
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar, cast, overload
from uuid import uuid4
from weakref import WeakKeyDictionary

from assay.agents.errors import EscalatedError
from assay.agents.execution import StepExecution, StepOptions, marks, settling
from assay.agents.host import Host, current_host
from assay.agents.memory import attempt, current_attempt
from assay.agents.step_repair import Editor
from assay.agents.tools import Arguments
from assay.core.errors import InputError
from assay.models.async_bridge import off_loop

P = ParamSpec("P")
R = TypeVar("R")

nodes: WeakKeyDictionary[Callable[..., Any], StepOptions] = WeakKeyDictionary()
"""The options of each wrapped function."""
fired_by_graph: ContextVar[StepOptions | None] = ContextVar("fired_by_graph", default=None)


class _Call:
    """One call of a step. Within `running()` its function runs once, and `settle` gives what may go on."""

    def __init__(self, host: Host, node: StepOptions, function: Callable[..., Any], arguments: Arguments) -> None:
        self._state, self._function = host.state, function
        self.output: object = None
        self._error: Exception | None = None
        self._outer = current_attempt.get()
        self._same = node.name, frozenset(marks(arguments))
        self._execution: StepExecution | None = None
        if not settling.get() and fired_by_graph.get() is not node:
            self._state.require_open(None)
            self._key = self._outer.step if self._outer else self._take_key()
            self._execution = StepExecution(self._state, node, arguments, key=self._key, scratch=host.scratch)

    @contextmanager
    def running(self) -> Iterator[None]:
        """A step inside another shares its attempt, so that their calls are counted alike in every retry."""
        try:
            with nullcontext() if self._outer or not self._execution else attempt(self._key):
                yield
        except BaseException as error:
            is_passing = isinstance(error, (EscalatedError, *self._state.memory.pauses))
            if self._execution is None or is_passing or not isinstance(error, Exception):
                self._keep_key()
                raise
            self._error = error

    def settle(self) -> Any:
        try:
            return self._execution.settle(self.output, self._error, self._function) if self._execution else self.output
        except Exception:
            self._keep_key()
            raise

    def _take_key(self) -> Hashable:
        with self._state.memory.claiming:
            held = self._state.unfinished.get(self._same)
            return held.pop(0) if held else uuid4().hex

    def _keep_key(self) -> None:
        if self._execution and not self._outer:
            with self._state.memory.claiming:
                self._state.unfinished[self._same].append(self._key)


def _wrap(function: Callable[P, R], name: str | None, options: dict[str, Any]) -> Callable[P, R]:
    if not callable(function):
        raise InputError(f"a step is a function, not {type(function).__name__}; give its name as `name=`")
    node = StepOptions(name=name or getattr(function, "__name__", type(function).__name__), **options)
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise InputError(f"`{node.name}` is a generator, whose output cannot be held: return the whole of it")
    if not all(map(callable, [*node.alternatives, *filter(None, [node.editor, node.measure])])):
        raise InputError(f"the `alternatives`, `editor` and `measure` of `{node.name}` must be functions")

    async def awaited(call: _Call, start: Callable[[], Any]) -> Any:
        with call.running():
            call.output = await start()
        return await off_loop(call.settle)

    @wraps(function)
    def held(*args: Any, **kwargs: Any) -> Any:
        call = _Call(current_host(node.name), node, function, (args, kwargs))
        with call.running():
            call.output = function(*args, **kwargs)
        # A lambda or an object may hand back a coroutine without being an `async def`.
        return awaited(call, lambda: call.output) if inspect.isawaitable(call.output) else call.settle()

    @wraps(function)
    async def held_async(*args: Any, **kwargs: Any) -> Any:
        call = _Call(current_host(node.name), node, function, (args, kwargs))
        return await awaited(call, partial(cast(Any, function), *args, **kwargs))

    wrapper = held_async if inspect.iscoroutinefunction(function) else held
    wrapper.__name__, nodes[wrapper] = node.name, node
    return cast(Callable[P, R], wrapper)


@overload
def step(
    function: Callable[P, R],
    /,
    *,
    name: str | None = None,
    alternatives: Sequence[Callable[..., Any]] = (),
    editor: Editor | None = None,
    measure: Callable[[str], Any] | None = None,
) -> Callable[P, R]: ...


@overload
def step(
    *,
    name: str | None = None,
    alternatives: Sequence[Callable[..., Any]] = (),
    editor: Editor | None = None,
    measure: Callable[[str], Any] | None = None,
) -> Callable[[Callable[P, R]], Callable[P, R]]: ...


def step(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    alternatives: Sequence[Callable[..., Any]] = (),
    editor: Editor | None = None,
    measure: Callable[[str], Any] | None = None,
) -> Any:
    """Check what a function, sync or async, returns in the `Run` that is entered. Outside a run it does not run.

    `alternatives` take the same arguments, and are tried in turn after a rollback. `editor(text, problems)` rewrites
    a held text, in place of the guard's repair. `measure(text)` is your own measure of its bias, from 0 to 1.
    """
    others = [alternatives] if callable(alternatives) else list(alternatives)
    wrap = partial(_wrap, name=name, options={"alternatives": others, "editor": editor, "measure": measure})
    return wrap if function is None else wrap(function)
