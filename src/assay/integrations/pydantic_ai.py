"""Checking the tool calls of a Pydantic AI agent. See docs/frameworks.md."""

import asyncio
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any, Self

from assay.agents.errors import CallRefusedError
from assay.agents.host import Approver, Host, HostedTool
from assay.agents.tools import as_json
from assay.core.case import ToolCall
from assay.core.errors import MissingExtraError
from assay.core.jsontext import Json
from assay.core.messages import text_of_result
from assay.guard.guard import Guard

if find_spec("pydantic_ai") is None:
    raise MissingExtraError("pydantic-ai", "guarding a Pydantic AI agent")

from pydantic_ai import RunContext, ToolDefinition
from pydantic_ai.capabilities import AbstractCapability, WrapToolExecuteHandler
from pydantic_ai.exceptions import ApprovalRequired, CallDeferred, ToolFailed
from pydantic_ai.messages import ModelMessagesTypeAdapter, ToolCallPart, ToolReturn

__all__ = ["GuardTools"]


@dataclass
class GuardTools(AbstractCapability[Any]):
    """A capability that checks and records each tool call. One that is refused or held fails, with the reason.

    `approve` is asked about each held call, as in `assay.agents.Run`.
    """

    guard: Guard
    approve: Approver | None = None
    _host: Host = field(init=False, repr=False, compare=False)

    @classmethod
    def get_serialization_name(cls) -> None:
        """A guard cannot be written in an agent's spec."""

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        own = replace(self)
        tag = ctx.conversation_id and f"conversation={ctx.conversation_id}"
        own._host = Host(self.guard, tag=tag, approve=self.approve)
        own._host.memory.pauses = (ApprovalRequired, CallDeferred)
        return own

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: WrapToolExecuteHandler,
    ) -> Any:
        await asyncio.to_thread(self._host.follow, ModelMessagesTypeAdapter.dump_python(ctx.messages, mode="json"))
        self._host.offered = [_definition(tool) for tool in ctx.tools.values()]
        tool = HostedTool(_definition(tool_def), lambda _: handler(args), is_async=True, read=_evidence)
        made = ToolCall(name=call.tool_name, arguments=call.args or {}, id=call.tool_call_id)
        try:
            return await self._host.acall(made, tool)
        except CallRefusedError as error:
            raise ToolFailed(str(error)) from None  # a `ModelRetry` would use up the retries, and end the run


def _definition(tool: ToolDefinition) -> dict[str, Json]:
    own = tool.annotations
    hints = {"readOnlyHint": own.read_only, "openWorldHint": own.open_world} if own else {}
    described = {"name": tool.name, "description": tool.description, "parameters": tool.parameters_json_schema}
    return described | {"annotations": {name: hint for name, hint in hints.items() if hint is not None}}


def _evidence(result: object) -> Json:
    """What the model is shown, which is never a `ToolReturn`'s metadata."""
    shown = [result.return_value, result.content] if isinstance(result, ToolReturn) else [result]
    parts = [{"type": "tool_call_response", "response": as_json(one)} for one in shown if one is not None]
    return text_of_result({"role": "tool", "parts": parts})
