"""The vendors' routes: those that are guarded, those that pass through, and the rest, which are closed."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from starlette.types import Receive, Scope, Send

from assay.core.errors import InputError
from assay.server.access import Role, needs
from assay.server.errors import HttpError, bad_request, dialect_of, json_response, request_object
from assay.server.exchange import Exchange
from assay.server.service import Service
from assay.server.streams import StreamedReply
from assay.server.upstream import Target, Upstream
from assay.server.upstream_model import upstream_model
from assay.wire.anthropic import AnthropicMessages
from assay.wire.base import Protocol
from assay.wire.openai_chat import OpenAIChat
from assay.wire.openai_history import conversation_to_keep
from assay.wire.openai_responses import OpenAIResponses

_VENDORS = {"requestBody": {"required": True, "content": {"application/json": {"schema": {"type": "object"}}}}}

_openai = APIRouter()


class Cancellable(Response):
    """Does its work while the client listens: a hang-up cancels it, and with it the checks and the call upstream."""

    def __init__(self, work: Callable[[Send], Awaitable[Response | None]]) -> None:
        super().__init__()
        self._work = work

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        work, hang_up = asyncio.ensure_future(self._work(send)), asyncio.ensure_future(receive())
        try:
            await asyncio.wait([work, hang_up], return_when=asyncio.FIRST_COMPLETED)
        finally:
            hang_up.cancel()
            if work.cancel():
                await asyncio.wait([work])
        if not work.cancelled() and (response := work.result()) is not None:
            await response(scope, receive, send)


def _route(request: Request, path: str) -> tuple[Service, Upstream, Target]:
    service: Service = request.app.state.service
    upstream: Upstream | None = request.app.state.upstream
    if upstream is None:
        raise HttpError(404, "no_upstream", "This server has no upstream. Start it with --upstream URL.")
    if "deployment" in request.path_params:
        path = f"deployments/{_segment(request.path_params['deployment'])}/{path}"
    elif request.scope["path"].startswith("/openai/v1/"):
        path = f"v1/{path}"
    return service, upstream, upstream.target(request, path, service.keys)


def _segment(name: str) -> str:
    if ".." in name or name == ".":  # it would lead upstream to a route that is not guarded
        raise _closed()
    return quote(name, safe="")


def _closed() -> HttpError:
    message = (
        "Assay does not relay this route, since it could return a model's text unchecked. "
        "Use POST /v1/chat/completions, /v1/responses, /v1/messages or /v1/check. "
        "An OpenAI client's base URL ends in /v1, and an Anthropic or Azure client's does not."
    )
    return HttpError(404, "unsupported_route", message)


async def _guarded(request: Request, protocol: type[Protocol]) -> Response:
    (service, upstream, target), raw = _route(request, protocol.path), await request.body()

    async def work(send: Send) -> Response | None:
        with service.place():
            exchange = await asyncio.to_thread(Exchange, service, protocol, target.url, raw, request.headers)
            if service.guard.policy.judge:
                exchange.chat_model = upstream_model(protocol, target, exchange.model)
            async with upstream.call("POST", target, exchange.sent_on) as reply:
                if reply.failed:
                    return await reply.unchanged()
                if exchange.is_stream:
                    await StreamedReply(exchange, reply, send, dialect_of(request)).run()
                    return None
                body = reply.read(await reply.body())
            body = await exchange.whole(body)
        return json_response(body, headers=reply.headers | {"x-assay-decision": body["assay"]["decision"]})

    return Cancellable(work)


async def _passed_through(
    request: Request, path: str, body: bytes | None = None, after: Callable[[bytes], None] | None = None
) -> Response:
    """`after` is given a successful reply, on a thread."""
    (service, upstream, target), raw = _route(request, path), await request.body()

    async def work(_send: Send) -> Response:
        with service.place():
            async with upstream.call(request.method, target, body or raw or None) as reply:
                response = await reply.unchanged()
            if after and not reply.failed:
                await asyncio.to_thread(after, bytes(response.body))
            return response

    return Cancellable(work)


@_openai.post("/chat/completions", openapi_extra=_VENDORS)
async def chat_completions(request: Request) -> Response:
    """As OpenAI's. The request may carry `assay.sources` and `assay.reference`, and the reply carries `assay`."""
    return await _guarded(request, OpenAIChat)


@_openai.post("/responses", openapi_extra=_VENDORS)
async def create_response(request: Request) -> Response:
    """As OpenAI's, with `assay` as for a chat completion."""
    return await _guarded(request, OpenAIResponses)


async def _into_conversation(request: Request, path: str, conversation: str | None) -> Response:
    items = request_object(await request.body() or b"{}").get("items")
    try:
        conversation_to_keep(conversation, items, is_new=False)
    except InputError as error:
        raise bad_request(f"The items cannot be read: {error}.") from None

    def keep(reply: bytes) -> None:
        kept = conversation_to_keep(conversation or json.loads(reply).get("id"), items, is_new=conversation is None)
        request.app.state.service.memory.keep(request.headers, [kept], [None])

    return await _passed_through(request, path, after=keep)


@_openai.post("/conversations", openapi_extra=_VENDORS)
async def create_conversation(request: Request) -> Response:
    """Passed through. Its items are kept, to check later replies by."""
    return await _into_conversation(request, "conversations", None)


@_openai.post("/conversations/{conversation}/items", openapi_extra=_VENDORS)
async def add_items(request: Request, conversation: str) -> Response:
    """Passed through. The items are kept, to check later replies by."""
    return await _into_conversation(request, f"conversations/{_segment(conversation)}/items", conversation)


@_openai.post("/embeddings", openapi_extra=_VENDORS)
async def embeddings(request: Request) -> Response:
    """Passed through."""
    return await _passed_through(request, "embeddings")


@_openai.get("/models")
async def models(request: Request) -> Response:
    """Passed through."""
    return await _passed_through(request, "models")


@_openai.get("/models/{name:path}")
async def model(request: Request, name: str) -> Response:
    """Passed through."""
    return await _passed_through(request, f"models/{_segment(name)}")


router = APIRouter(tags=["proxy"], dependencies=[needs(Role.CALL)])
router.include_router(_openai, prefix="/v1")
for _azure in ("/openai/deployments/{deployment}", "/openai/v1", "/openai"):
    router.include_router(_openai, prefix=_azure, include_in_schema=False)


@router.post("/v1/messages", openapi_extra=_VENDORS)
async def create_message(request: Request) -> Response:
    """As Anthropic's, with `assay` as for a chat completion."""
    return await _guarded(request, AnthropicMessages)


@router.post("/v1/messages/count_tokens", openapi_extra=_VENDORS)
async def count_tokens(request: Request) -> Response:
    """Passed through, as the same request would be sent on."""
    (service, _, target), raw = _route(request, AnthropicMessages.path), await request.body()
    exchange = await asyncio.to_thread(Exchange, service, AnthropicMessages, target.url, raw, request.headers)
    return await _passed_through(request, "messages/count_tokens", exchange.sent_on)


@router.api_route("/v1/{path:path}", methods=["GET", "POST", "PUT", "PATCH", "DELETE"], include_in_schema=False)
@router.api_route("/openai/{path:path}", methods=["GET", "POST", "PUT", "PATCH", "DELETE"], include_in_schema=False)
async def closed() -> Response:
    raise _closed()
