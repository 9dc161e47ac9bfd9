"""Checking the tool calls of an agent of the OpenAI Agents SDK. See docs/frameworks.md.

The checks are the SDK's own tool guardrails, so its approvals, time-outs and error handling work as before.
"""

import asyncio
import copy
from concurrent.futures import Future
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, TypeGuard, TypeVar
from weakref import WeakKeyDictionary

from assay.agents.errors import CallRefusedError
from assay.agents.host import Host, HostedTool, current_host
from assay.agents.tools import ToolCallGuard, as_json
from assay.core.case import ToolCall
from assay.core.errors import AssayError, MissingExtraError
from assay.core.jsontext import Json
from assay.core.messages import text_of_result

if find_spec("agents") is None:
    raise MissingExtraError("openai-agents", "guarding an agent of the OpenAI Agents SDK")

from agents import (
    Agent,
    AgentHooks,
    FunctionTool,
    ModelResponse,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrailData,
    ToolOutputGuardrailData,
    tool_input_guardrail,
    tool_output_guardrail,
)
from agents.mcp import MCPServer
from agents.tool import default_tool_error_function, default_tool_timeout_error_message
from agents.tool_context import ToolContext

__all__ = ["guard_agent"]

ToolOrServer = TypeVar("ToolOrServer", FunctionTool, MCPServer)


def guard_agent(agent: Agent[Any]) -> Agent[Any]:
    """Check the calls of this agent, and of those that it hands off to, in the `assay.agents.Run` that is entered.

    The agent is changed in place, and returned. The result of a refused or held call is the reason.
    """
    if any(map(_is_unguarded, agent.tools)):
        agent.tools = [_guarded(copy.copy(tool)) if _is_unguarded(tool) else tool for tool in agent.tools]
    for server in agent.mcp_servers:
        _guarded(server)
    if not isinstance(agent.hooks, _Hooks):
        agent.hooks = _Hooks(agent.hooks or AgentHooks())
        for other in agent.handoffs:
            if isinstance(other, Agent):
                guard_agent(other)
    return agent


def _is_unguarded(tool: object) -> TypeGuard[FunctionTool]:
    return isinstance(tool, FunctionTool) and _before not in (tool.tool_input_guardrails or ())


def _guarded(tool: ToolOrServer) -> ToolOrServer:
    """Ours are the nearest to the function, so that a call is on record only if it runs."""
    if _before not in (tool.tool_input_guardrails or ()):
        tool.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), _before]
        tool.tool_output_guardrails = [_after, *(tool.tool_output_guardrails or ())]
    return tool


@dataclass
class _Progress:
    log: list[Json] = field(default_factory=list)
    """The latest input of the model."""
    running: dict[tuple[str, str, str], tuple[ToolCallGuard, FunctionTool]] = field(default_factory=dict)


_progress: WeakKeyDictionary[Host, _Progress] = WeakKeyDictionary()


def _current(name: str) -> tuple[Host, _Progress]:
    host = current_host(name)
    return host, _progress.setdefault(host, _Progress())


class _Hooks(AgentHooks[Any]):
    """Tells the run what is said, and calls the agent's own hooks.

    An agent that runs as another's tool has a `ToolContext`. Its input is a model's words, and not a user's.
    """

    def __init__(self, own: AgentHooks[Any]) -> None:
        self._own = own
        for name in ("on_end", "on_tool_start", "on_tool_end"):
            setattr(self, name, getattr(own, name))

    async def on_start(self, context: Any, agent: Agent[Any]) -> None:
        await self._own.on_start(context, agent)
        guard_agent(agent)  # a clone, or the hook above, may have added tools

    async def on_handoff(self, context: Any, agent: Agent[Any], source: Agent[Any]) -> None:
        guard_agent(agent)  # a `handoff()` names its agent only now
        await self._own.on_handoff(context, agent=agent, source=source)

    async def on_llm_start(
        self, context: Any, agent: Agent[Any], system_prompt: str | None, input_items: list[Any]
    ) -> None:
        host, progress = _current(agent.name)
        if not isinstance(context, ToolContext):
            progress.log = list(input_items)
        system = [{"role": "system", "content": system_prompt}] if system_prompt else []
        await asyncio.to_thread(host.follow, [*system, *progress.log])
        await self._own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Any, agent: Agent[Any], response: ModelResponse) -> None:
        """Where the server keeps the history, no later input holds the question that the user's next turn answers."""
        host, progress = _current(agent.name)
        is_reply = all(item.type in ("message", "reasoning") for item in response.output)
        if is_reply and not isinstance(context, ToolContext):
            await asyncio.to_thread(host.follow, [*progress.log, *response.to_input_items()])
        await self._own.on_llm_end(context, agent, response)


def _key(context: ToolContext[Any]) -> tuple[str, str, str]:
    return context.tool_call_id, context.qualified_tool_name, context.tool_arguments


def _definition(tool: FunctionTool) -> dict[str, Json]:
    hints = tool.mcp_annotations.model_dump(by_alias=True, exclude_none=True) if tool.mcp_annotations else {}
    return {
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.params_json_schema,
        "annotations": hints,
    }


def _evidence(output: object) -> str:
    return text_of_result({"role": "tool", "content": as_json(output)})


@tool_input_guardrail(name="assay")
async def _before(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
    context = data.context
    host, progress = _current(context.tool_name)
    if _key(context) in progress.running:  # the SDK may ask both before and after its own approval
        return ToolGuardrailFunctionOutput.allow()
    offered = [tool for tool in await data.agent.get_all_tools(context) if isinstance(tool, FunctionTool)]
    host.offered = [_definition(tool) for tool in offered]
    tool = next((tool for tool in offered if tool.qualified_name == context.qualified_tool_name), None)
    call = ToolCall(name=context.tool_name, arguments=context.tool_arguments, id=context.tool_call_id)
    hosted = HostedTool(_definition(tool), lambda _: None, read=_evidence) if tool else None
    try:
        started = await host.astart(call, hosted)
        if isinstance(started, Future):
            return ToolGuardrailFunctionOutput.reject_content(_evidence(await asyncio.wrap_future(started)))
    except CallRefusedError as error:
        return ToolGuardrailFunctionOutput.reject_content(str(error), error.verdict)
    assert tool is not None  # a call of any other is refused
    progress.running[_key(context)] = started, tool
    return ToolGuardrailFunctionOutput.allow(started.verdict)


@tool_output_guardrail(name="assay")
async def _after(data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
    """The SDK turns a tool's error into a text, which must not pass for a result."""
    started, tool = _current(data.context.tool_name)[1].running.pop(_key(data.context))
    failures = (
        default_tool_error_function(data.context, Exception()),
        default_tool_timeout_error_message(tool_name=tool.name, timeout_seconds=tool.timeout_seconds or 0),
    )
    if isinstance(data.output, str) and data.output in failures:
        await asyncio.to_thread(started.fail, AssayError(data.output))
    else:
        await asyncio.to_thread(started.finish, data.output)
    return ToolGuardrailFunctionOutput.allow()
