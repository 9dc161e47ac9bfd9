"""What stands in a node's place, between its function and the writers of the state."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import ensure_config

from assay.agents.execution import StepOptions, settling
from assay.agents.outputs import detached
from assay.agents.steps import fired_by_graph, nodes
from assay.integrations.langgraph.tasks import NodeTask
from assay.integrations.langgraph.threads import Thread, Threads, enclosing
from assay.integrations.langgraph.tools import gated
from assay.models.async_bridge import off_loop


@contextmanager
def _setting(variable: ContextVar[Any], value: object) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


class Intake(Runnable[Any, Any]):
    """The last writer of the graph's input."""

    def __init__(self, threads: Threads, keys: Sequence[str]) -> None:
        self._threads, self._keys = threads, keys

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        if not (enclosing.get() or settling.get()):
            self._threads.start(ensure_config(config), self._keys)
        return input


class _Wrapper(Runnable[Any, Any]):
    def __init__(self, name: str, inner: Runnable[Any, Any], threads: Threads, keys: Sequence[str]) -> None:
        self.name, self._name, self._inner, self._threads, self._keys = name, name, inner, threads, keys

    def _place(self, config: RunnableConfig) -> tuple[Thread, str]:
        outer = enclosing.get()
        return self._threads.of(config, self._keys), outer[1] if outer else self._name


class Subgraph(_Wrapper):
    """Its own nodes are guarded, as steps of the node that it is."""

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        place = enclosing.get() if settling.get() else self._place(ensure_config(config))
        with _setting(enclosing, place):
            return self._inner.invoke(input, config, **kwargs)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        place = enclosing.get() if settling.get() else await off_loop(self._place, ensure_config(config))
        with _setting(enclosing, place):
            return await self._inner.ainvoke(input, config, **kwargs)


class GuardedNode(_Wrapper):
    def __init__(self, name: str, inner: Runnable[Any, Any], threads: Threads, keys: Sequence[str]) -> None:
        tools = gated(inner)
        super().__init__(name, tools or inner, threads, keys)
        self._runs_tools = tools is not None
        own = (getattr(inner, field, None) for field in ("func", "afunc"))
        self._options = next(
            (nodes[function] for function in own if inspect.isfunction(function) and function in nodes),
            StepOptions(name=name),
        )

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        if settling.get():
            return self._inner.invoke(input, config, **kwargs)
        task = self._begin(input, config := ensure_config(config))
        if task.must_run:
            with task.running(), self._inside(task, quiet=not (task.is_watched or self._runs_tools)) as own:
                task.output = self._inner.invoke(input if task.is_watched else detached(input), own, **kwargs)

        def again(state: object) -> Any:
            with self._inside(task, quiet=True) as own:
                return self._inner.invoke(state, own, **kwargs)

        return task.finish(None if self._runs_tools else again)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        if settling.get():
            return await self._inner.ainvoke(input, config, **kwargs)
        task = await off_loop(self._begin, input, config := ensure_config(config))
        if task.must_run:
            with task.running(), self._inside(task, quiet=not (task.is_watched or self._runs_tools)) as own:
                task.output = await self._inner.ainvoke(input if task.is_watched else detached(input), own, **kwargs)

        async def again(state: object) -> Any:
            with self._inside(task, quiet=True) as own:
                return await self._inner.ainvoke(state, own, **kwargs)

        return await off_loop(task.finish, None if self._runs_tools else again)

    def _begin(self, state: object, config: RunnableConfig) -> NodeTask:
        thread, name = self._place(config)
        node = replace(self._options, name=name, inner=self._name)
        return NodeTask(self._threads, thread, node, state, config, runs_tools=self._runs_tools)

    @contextmanager
    def _inside(self, task: NodeTask, *, quiet: bool) -> Iterator[RunnableConfig]:
        with (
            _setting(enclosing, (task.thread, task.name)),
            _setting(fired_by_graph, self._options),
            task.configured(quiet=quiet) as config,
        ):
            yield config
