"""The inside of a run, for a framework that runs the agent's loop and its tools itself.

host = Host(guard)  # or `run.host`, of a `Run` that the user made
host.follow(messages)  # before each call
try:
    result = await host.acall(ToolCall(name=..., arguments=..., id=...), HostedTool(definition, invoke, is_async=True))
except CallRefusedError as error:
    result = str(error)  # the model reads why, and the run goes on
"""

import asyncio
import copy
import inspect
import re
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, Self
from uuid import uuid4

from assay.agents.memory import RunMemory
from assay.agents.state import RunState
from assay.agents.tools import Approval, HostedTool, Tool, ToolCallGuard
from assay.core.case import ToolCall
from assay.core.errors import InputError
from assay.core.jsontext import Json, plain
from assay.core.messages import turns_of
from assay.core.verdict import Verdict
from assay.guard.guard import Guard

__all__ = ["Approver", "Host", "HostedTool", "current_host", "entered_host"]

Approver = Callable[[ToolCall, Verdict], Approval | Awaitable[Approval | None] | None]

_NOT_RUN = re.compile(r"(?:Error: )?`[^`]+` was (?:refused, and )?not run")
"""How each `CallRefusedError` begins."""

_entered: ContextVar[tuple["Host", ...]] = ContextVar("hosts", default=())


class Host:
    """One conversation. Threads and tasks may share it. While it is entered, `@tool` and `@step` check in it."""

    def __init__(self, guard: Guard, *, tag: str | None = None, approve: Approver | None = None) -> None:
        if tag is not None and not (isinstance(tag, str) and tag):
            raise InputError("a run's `tag` is a text, such as 'order=KT-1'")
        own = uuid4().hex
        self.memory = RunMemory(guard, own, [tag or f"run={own}"], is_named=tag is not None)
        self.state = RunState(self.memory)
        self.approve = approve
        self.offered: list[Json] = []
        """The definitions of all its tools, where they are known. A call of any other tool is told their names."""
        self._followed: list[dict[str, Json]] = []
        self._call_ids: set[str | None] = set()

    def follow(self, messages: Iterable[Json]) -> None:
        """Take in what is new in the conversation. Give the whole log each time, in any shape that a case reads.

        A call that this host has not seen counts only once the log holds its result, so the calls that are about to
        be checked may be in the log already.
        """
        turns = turns_of(plain(list(messages)))
        with self.memory.lock:
            self.memory.learn((turn["content"] for turn in turns if turn["role"] == "system"), is_open=True)
            self.memory.context.unseen |= any(turn.get("unseen") for turn in turns)
            turns = [turn for turn in turns if turn["role"] != "system"]
            calls = [ToolCall.model_validate(call) for turn in turns for call in turn.get("tool_calls", ())]
            by_id = {call.id: call for call in calls if call.id}
            for turn in turns[_overlap(self._followed, turns) :]:
                if turn["role"] == "tool":
                    self._take_result(by_id.get(turn.get("tool_call_id", "")), turn["content"])
                elif turn["role"] == "user":
                    self.memory.tell(turn["content"])
                elif turn["content"] and not turn.get("tool_calls"):
                    self.memory.say(turn["content"])
            self._followed = turns

    def _take_result(self, call: ToolCall | None, result: str) -> None:
        """A refusal repeats the values that it refuses, and must not become their evidence."""
        if _NOT_RUN.match(result) or not (call or result) or (call and call.id in self._call_ids):
            return
        if call:
            self._call_ids.add(call.id)
            self.memory.add_result(self.memory.add_call(call), call, result)
        else:
            self.memory.learn([result])

    def call(self, call: ToolCall, function: Tool | None) -> Any:
        """Check a call, run it and record it. Raises `CallRefusedError`, whose text is written for the model."""
        if function and function.is_async:
            raise InputError(f"`{call.name}` is async: use `await run.acall(...)`")
        guarded = self._guard_of(call, function)
        if earlier := guarded.earlier():
            return earlier.result()
        with guarded.pending():
            if not (earlier := guarded.recorded()):
                if guarded.check():
                    if inspect.iscoroutinefunction(self.approve):
                        raise InputError("`approve` is async: use an async tool, or `await run.acall(...)`")
                    guarded.decide(self.approve and self.approve(*guarded.request()))
                guarded.start()
        if earlier:
            return earlier.result()
        try:
            result = guarded.invoke()
        except BaseException as error:
            guarded.fail(error)
            raise
        guarded.finish(result)
        return result

    async def astart(self, call: ToolCall, function: Tool | None) -> ToolCallGuard | Future[Any]:
        """Check and record a call that the caller will run, then `finish` or `fail`; or give its earlier outcome."""
        guarded = self._guard_of(call, function)
        if earlier := guarded.earlier():
            return earlier
        with guarded.pending():
            if not (earlier := await asyncio.to_thread(guarded.recorded)):
                if await asyncio.to_thread(guarded.check):
                    approval = self.approve and await _resolved(asyncio.to_thread(self.approve, *guarded.request()))
                    await asyncio.to_thread(guarded.decide, approval)
                await asyncio.to_thread(guarded.start)
        return earlier or guarded

    async def acall(self, call: ToolCall, function: Tool | None) -> Any:
        """`call`, for tools and approvers that may be async. Nothing blocks the event loop."""
        if isinstance(guarded := await self.astart(call, function), Future):
            return await asyncio.wrap_future(guarded)
        try:
            result = await (
                guarded.invoke() if function and function.is_async else _resolved(asyncio.to_thread(guarded.invoke))
            )
        except BaseException as error:
            await asyncio.shield(asyncio.to_thread(guarded.fail, error))
            raise
        await asyncio.shield(asyncio.to_thread(guarded.finish, result))
        return result

    def watch(self, call: ToolCall, definition: Json) -> Verdict:
        """Check and record a call that will run whatever the verdict."""
        return self.memory.check(self.memory.case(tool_calls=[call], tools=[definition]))

    def _guard_of(self, call: ToolCall, function: Tool | None) -> ToolCallGuard:
        self._call_ids.add(call.id)
        offered = self.offered if function is None or function.definition in self.offered else [function.definition]
        return ToolCallGuard(self.memory, call, function, offered)

    def scratch(self) -> Self:
        """A copy that forgets what its tools return, and what they use of its limits."""
        other, memory = copy.copy(self), self.memory
        other.memory = replace(memory, context=memory.context.copy(), learnt=set(memory.learnt), bookmark=None)
        return other

    def __enter__(self) -> Self:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.set(_entered.get()[:-1])


def _overlap(old: list[Json], new: list[Json]) -> int:
    """How many turns at the start of the new log were at the end of the old one. A framework may trim its log."""
    return next(size for size in range(min(len(old), len(new)), -1, -1) if old[len(old) - size :] == new[:size])


async def _resolved(pending: Awaitable[Any]) -> Any:
    result = await pending
    return await result if inspect.isawaitable(result) else result


def entered_host() -> Host | None:
    return next(reversed(_entered.get()), None)


def current_host(name: str) -> Host:
    if (host := entered_host()) is None:
        raise InputError(f"`{name}` was not run, since there is no run to check it in: call it inside `with run:`")
    return host
