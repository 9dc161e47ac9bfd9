"""A run of an agent, and the wrapper that puts its checks in front of a function."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any, ParamSpec, Self, TypeVar, cast
from weakref import WeakKeyDictionary

from assay.agents.breaker import edges_of
from assay.agents.host import Approver, Host, current_host
from assay.agents.tools import Approval, Function
from assay.agents.trace import Reset, Trace
from assay.core.case import Case, ToolCall
from assay.core.errors import InputError
from assay.core.jsontext import Json, plain
from assay.core.messages import text_of_content
from assay.guard.guard import Guard

P = ParamSpec("P")
R = TypeVar("R")

_wrapped: WeakKeyDictionary[Callable[..., Any], Function] = WeakKeyDictionary()


class Run:
    """One conversation of an agent: what the user said, what its tools returned, and how much of its limits is used.

    `system` is the system prompt, and `sources` are trusted as tool results are. `approve` is asked about each
    unverified call to a tool that acts. `graph` says which step feeds which: a chain, or a dict of successors.
    Threads and tasks may share a run.
    """

    def __init__(
        self,
        guard: Guard,
        *,
        question: str | None = None,
        system: str | None = None,
        sources: Iterable[Json] = (),
        tools: Iterable[Callable[..., Any]] = (),
        tag: str | None = None,
        approve: Approver | None = None,
        graph: Iterable[Any] | Mapping[Any, Any] = (),
    ) -> None:
        self.host = Host(guard, tag=tag, approve=approve)
        """Its inside, for an integration with a framework."""
        memory = self.host.memory
        if question is not None:
            self.tell(question)
        memory.learn([system] if system else [], is_open=True)
        for source in plain([sources] if isinstance(sources, str | dict) else list(sources)):
            memory.add(source)
        self.host.state.lay_out(edges_of(graph))
        functions = [_function_of(one) for one in tools]
        self._functions = {function.name: function for function in functions}
        if len(self._functions) < len(functions):
            raise InputError("two of a run's tools have the same name")
        self.host.offered = self.tools

    @property
    def tag(self) -> str:
        """What the run's entries are found by, as in `assay ledger receipt --tag`."""
        return self.host.memory.tags[0]

    @property
    def tools(self) -> list[dict[str, Json]]:
        """The definitions of its tools, to send to a model."""
        return [plain(function.definition) for function in self._functions.values()]

    @property
    def trace(self) -> Trace:
        """Its graph and its steps so far, each with its verdict, readings and repairs."""
        return self.host.state.trace

    def reset(self, *, by: str) -> None:
        """Let an escalated run go on. `by` is the person who decided so, and is recorded."""
        self.host.state.answer(Reset(by=Approval(approved=True, by=by).by))

    def tell(self, text: str) -> None:
        """Add the user's next turn."""
        self.host.memory.tell(text_of_content(plain(text)))

    def say(self, text: str) -> None:
        """Add what the assistant said to the user, such as a question that their next turn answers."""
        self.host.memory.say(text)

    def call(self, call: object) -> Any:
        """Check a model's call, in OpenAI's shape or as `{name, arguments}`, and return what the tool returns."""
        read = _read(call)
        return self.host.call(read, self._functions.get(read.name))

    async def acall(self, call: object) -> Any:
        """`call`, for tools and approvers that may be async. Nothing blocks the event loop."""
        read = _read(call)
        return await self.host.acall(read, self._functions.get(read.name))

    def __enter__(self) -> Self:
        self.host.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self.host.__exit__()


def _read(call: object) -> ToolCall:
    return (Case(tool_calls=[call]).tool_calls or [])[0]


def _function_of(given: Callable[..., Any]) -> Function:
    return _wrapped[given] if is_tool(given) else Function(given)


def is_tool(function: object) -> bool:
    return inspect.isfunction(function) and function in _wrapped


def tool(function: Callable[P, R]) -> Callable[P, R]:
    """Check each call of a function, sync or async, in the `Run` that is entered. Outside a run it does not run."""
    own = _function_of(function)

    def call_of(args: tuple[Any, ...], kwargs: dict[str, Any]) -> ToolCall:
        return ToolCall(name=own.name, arguments=own.to_json(args, kwargs))

    @wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        return current_host(own.name).call(call_of(args, kwargs), own)

    @wraps(function)
    async def checked_async(*args: Any, **kwargs: Any) -> Any:
        return await current_host(own.name).acall(call_of(args, kwargs), own)

    wrapper = checked_async if own.is_async else checked
    _wrapped[wrapper] = own
    return cast(Callable[P, R], wrapper)
