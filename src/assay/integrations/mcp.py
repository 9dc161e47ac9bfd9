"""The gateway of `assay mcp`. It checks each `tools/call`, and relays every other message as it is.

It works on the SDK's transports and not on its sessions, so the client and the server agree on a protocol version and
on their capabilities between themselves.
"""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from threading import Thread
from uuid import uuid4

import anyio
from anyio.abc import TaskGroup
from mcp import StdioServerParameters, stdio_client, stdio_server
from mcp.shared.message import SessionMessage
from mcp.types import INTERNAL_ERROR, INVALID_PARAMS, jsonrpc_message_adapter

from assay.agents.errors import CallRefusedError
from assay.agents.host import Host, HostedTool
from assay.checks.tools import Tools
from assay.core.case import ToolCall
from assay.core.errors import AssayError, InputError, PolicyError
from assay.core.jsontext import Json, dumps
from assay.core.messages import listed
from assay.guard.guard import Guard
from assay.guard.policy import Policy

Message = dict[str, Json]
Send = Callable[[SessionMessage], Awaitable[None]]

_MAX_PAGES = 1_000


def without_conversation(policy: Policy) -> Policy:
    """The policy, going by schemas and rules alone. A rule that only a conversation can meet is an error."""
    settings = {**policy.checks.get(Tools.name, {}), "trace": False}
    for name, rule in Tools(**settings).rules.items():
        if rule.confirm is not False or any(one.source == "conversation" for one in rule.arguments.values()):
            raise PolicyError(
                f"the rule for `{name}` needs the conversation, which an MCP server is never sent. Take out its"
                ' `confirm` or `source = "conversation"`, or guard the model with `assay serve`'
            )
    return Policy(**dict(policy) | {"checks": {**policy.checks, Tools.name: settings}, "judge": None})


class _ReplyError(Exception):
    """A reply that is no result of a tool. The client gets it all the same."""

    def __init__(self, reply: Message) -> None:
        super().__init__(dumps(reply.get("error")))
        self.reply = reply


class _InputRequiredError(_ReplyError):
    """The server needs more from the client, which will make the call again."""


def _error(code: int, text: str) -> Message:
    return {"error": {"code": code, "message": text}}


def _evidence(result: Message) -> Json:
    blocks = [block.get("resource", block) for block in listed(result.get("content")) if isinstance(block, dict)]
    text = "\n".join(str(block["text"]) for block in blocks if isinstance(block, dict) and "text" in block)
    return {"error": text or "failed"} if result.get("isError") else result.get("structuredContent") or text


async def _send(send: Send, message: Message) -> None:
    with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):  # that side has left, which ends the gateway
        await send(SessionMessage(jsonrpc_message_adapter.validate_python({"jsonrpc": "2.0"} | message)))


class Gateway:
    """One client's session with one server, which is one run."""

    def __init__(self, host: Host, to_client: Send, to_server: Send, tasks: TaskGroup) -> None:
        self._host, self._tasks = host, tasks
        self._to_client, self._to_server = partial(_send, to_client), partial(_send, to_server)
        self._has_rules = bool(host.memory.guard.policy.checks[Tools.name].get("rules"))
        self._calls: dict[int | str, anyio.CancelScope] = {}
        self._awaited: dict[int | str, Callable[[Message], None]] = {}
        host.memory.pauses = (_InputRequiredError,)

    async def from_client(self, message: Message) -> None:
        method, params = message.get("method"), message.get("params") or {}
        if method == "tools/call":
            if "id" in message:  # with none it is no request, and a careless server must not run it unchecked
                self._calls[message["id"]] = scope = anyio.CancelScope()
                self._tasks.start_soon(self._answer, message, scope)
            return
        if method == "notifications/cancelled" and isinstance(cancelled := params.get("requestId"), int | str):
            self._calls.get(cancelled, anyio.CancelScope()).cancel()
        await self._to_server(message)

    async def from_server(self, message: Message) -> None:
        if "method" not in message and message.get("id") in self._awaited:
            self._awaited.pop(message["id"])(message)
        else:
            await self._to_client(message)

    async def _ask(self, request: Message) -> Message:
        """The server's result."""
        reply, arrived = Message(), anyio.Event()

        def take(message: Message) -> None:
            reply.update(message)
            arrived.set()

        self._awaited[request["id"]] = take
        await self._to_server(request)
        await arrived.wait()
        if "error" in reply:
            raise _ReplyError(reply)
        if reply["result"].get("resultType") == "input_required":
            raise _InputRequiredError(reply)
        return dict(reply["result"])

    async def _tools(self, meta: Json) -> list[Message]:
        """Asked for at each call, since a server may change its tools and need not say so."""
        own = {key: value for key, value in meta.items() if key != "progressToken"} if isinstance(meta, dict) else {}
        params: Message = {"_meta": own} if own else {}
        tools: list[Message] = []
        for _ in range(_MAX_PAGES):
            page = await self._ask({"id": f"assay-{uuid4().hex}", "method": "tools/list", "params": params})
            tools += (tool for tool in listed(page.get("tools")) if isinstance(tool, dict))
            if not page.get("nextCursor"):
                return tools
            params = params | {"cursor": page["nextCursor"]}
        raise InputError(f"the server's list of tools goes on past {_MAX_PAGES} pages")

    async def _result(self, request: Message) -> Message:
        params = request.get("params") or {}
        name, arguments = params.get("name"), params.get("arguments")
        if not (isinstance(name, str) and isinstance(arguments, dict | None)):
            raise _ReplyError(_error(INVALID_PARAMS, "A call needs a tool's `name`, and `arguments` in an object."))
        # Only rules look back. Without any, a session of any length holds no results in memory.
        host = self._host if self._has_rules else self._host.scratch()
        host.offered = await self._tools(params.get("_meta"))
        definition = next((tool for tool in host.offered if tool.get("name") == name), None)
        tool = HostedTool(definition, lambda _: self._ask(request), True, _evidence) if definition else None
        try:
            return dict(await host.acall(ToolCall(name=name, arguments=arguments or {}), tool))
        except CallRefusedError as error:
            return {"content": [{"type": "text", "text": str(error)}], "isError": True, "resultType": "complete"}

    async def _answer(self, request: Message, scope: anyio.CancelScope) -> None:
        with scope:
            try:
                reply = {"result": await self._result(request)}
            except _ReplyError as error:
                reply = error.reply
            except AssayError as error:
                reply = _error(INTERNAL_ERROR, f"Assay could not check the call, so it was not run: {error}")
            await self._to_client(reply | {"id": request["id"]})
        self._calls.pop(request["id"], None)


class _StandardInput(anyio.AsyncFile[str]):
    """The SDK's own reader cannot be cancelled, and would keep the gateway alive after its server."""

    async def readline(self) -> str:
        line: Future[str] = Future()
        line.set_running_or_notify_cancel()
        Thread(target=self._read_into, args=[line], daemon=True).start()
        return await asyncio.wrap_future(line)

    def _read_into(self, line: Future[str]) -> None:
        try:
            line.set_result(self.wrapped.readline())
        except OSError:
            line.set_result("")


async def run_gateway(guard: Guard, command: Sequence[str]) -> None:
    """Serve on standard input and output, in front of the server that `command` starts, until the client leaves."""
    parameters = StdioServerParameters(command=command[0], args=list(command[1:]), env=dict(os.environ))
    stdin = _StandardInput(open(0, encoding="utf-8", errors="replace", closefd=False))  # noqa: SIM115
    ended: list[str] = []

    async def relay(side: str, messages: Json, take: Callable[[Message], Awaitable[None]]) -> None:
        async for one in messages:
            if not isinstance(one, Exception):  # the SDK has reported the line that it could not read
                await take(one.message.model_dump(by_alias=True, exclude_unset=True))
        ended.append(side)
        whole.cancel()

    with anyio.CancelScope() as whole:
        async with (
            stdio_client(parameters) as (from_server, to_server),
            stdio_server(stdin) as (from_client, to_client),
            anyio.create_task_group() as tasks,
        ):
            host = Host(guard)
            host.memory.tags.append("mcp")
            gateway = Gateway(host, to_client.send, to_server.send, tasks)
            tasks.start_soon(relay, "client", from_client, gateway.from_client)
            tasks.start_soon(relay, "server", from_server, gateway.from_server)
    if ended[0] == "server":
        raise AssayError(f"the MCP server `{command[0]}` has exited")
