"""A `ToolNode` whose calls go through the run's checks, limits and ledger."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from assay.agents.errors import CallRefusedError
from assay.agents.execution import settling
from assay.agents.host import current_host
from assay.agents.memory import attempt, current_attempt
from assay.agents.outputs import evidence_in, leaves
from assay.agents.run import is_tool
from assay.agents.tools import as_json
from assay.core.case import ToolCall
from assay.core.jsontext import Json, dumps
from assay.integrations.langgraph.internals import core_of, with_core, with_wrappers
from assay.models.async_bridge import off_loop

Execute = Callable[[ToolCallRequest], Any]


def handoffs(result: object) -> list[object]:
    """The commands by which tools pass the run to another node."""
    results = result if isinstance(result, list) else [result]
    return [one for one in results if isinstance(one, Command) and one.goto]


class _Request:
    """One call of a LangChain tool, as a tool of the run."""

    def __init__(self, request: ToolCallRequest, execute: Execute, *, is_async: bool) -> None:
        given = request.tool_call
        self.name, self.is_async = given["name"], is_async
        self.call = ToolCall(name=self.name, arguments=as_json(given["args"]), id=given["id"])
        self.definition: dict[str, Json] = convert_to_openai_tool(request.tool) if request.tool else {}
        self.execute = partial(execute, request)
        self.host = current_host(self.name)
        own = (getattr(request.tool, name, None) for name in ("func", "coroutine"))
        self._is_ours = request.tool is not None and not any(map(is_tool, own))
        self.is_gated = self._is_ours and (settling.get() or not self.host.state.breaker.settings.watch)

    def bind(self, arguments: dict[str, Json]) -> Callable[[], Any]:
        return self.execute

    def evidence(self, result: object) -> Json:
        return None if handoffs(result) else "\n".join(evidence_in(leaves(result))) or None

    def watch(self) -> None:
        """A tool that the node does not have is its own to refuse, and one wrapped in `tool` checks itself."""
        if self._is_ours:
            self.host.watch(self.call, self.definition)

    def attempt(self) -> AbstractContextManager[object]:
        """A function wrapped in `tool` is not told the call's id, by which a retry of the node is known."""
        outer = current_attempt.get()
        return attempt(f"{outer.step}/{self.call.id}") if outer and not settling.get() else nullcontext()

    def reply(self, result: Any) -> Any:
        """A result that was kept in the ledger is only its text."""
        if isinstance(result, ToolMessage):
            return result.model_copy(update={"tool_call_id": self.call.id})
        if isinstance(result, Command | list):
            return result
        return ToolMessage(
            result if isinstance(result, str) else dumps(result), name=self.name, tool_call_id=self.call.id
        )

    def refusal(self, error: CallRefusedError) -> ToolMessage:
        return ToolMessage(str(error), name=self.name, tool_call_id=self.call.id, status="error")


def _checked(request: ToolCallRequest, execute: Execute) -> Any:
    tool = _Request(request, execute, is_async=False)
    try:
        if tool.is_gated:
            return tool.reply(tool.host.call(tool.call, tool))
        tool.watch()
        with tool.attempt():
            return tool.execute()
    except CallRefusedError as error:
        return tool.refusal(error)


async def _checked_async(request: ToolCallRequest, execute: Execute) -> Any:
    tool = _Request(request, execute, is_async=True)
    try:
        if tool.is_gated:
            return tool.reply(await tool.host.acall(tool.call, tool))
        await off_loop(tool.watch)
        with tool.attempt():
            return await tool.execute()
    except CallRefusedError as error:
        return tool.refusal(error)


def gated(runnable: Runnable[Any, Any]) -> Runnable[Any, Any] | None:
    """A copy of a `ToolNode`, bare or with fallbacks, retries or a config. None for any other node."""
    if not isinstance(node := core_of(runnable), ToolNode):
        return None
    return with_core(runnable, with_wrappers(node, _checked, _checked_async))
