"""The upstream as the judge's chat model, asked with a request's own model, key and protocol."""

import json
import time
from dataclasses import replace
from functools import lru_cache

import aiohttp

from assay.core.jsontext import Json
from assay.models.async_bridge import on_spare_loop
from assay.models.chat import ChatModel, ChatSettings
from assay.models.errors import ModelError, RejectedRequestError
from assay.server.upstream import Target
from assay.wire.base import Protocol

_OF_ONE_REQUEST = ("x-stainless-", "trace", "baggage", "content-", "accept", "anthropic-beta")
_MODELS_KEPT, _CALLS_AT_ONCE = 256, 32
_RETRIED, _RETRIES = (429, 500, 502, 503, 504, 529), 2


def upstream_model(protocol: type[Protocol], target: Target, name: str) -> "UpstreamModel":
    """One for each model and key in a process, since it bounds the calls in flight and learns what is rejected."""
    headers = [
        (header, value)
        for header, value in target.headers
        if not (header.startswith(_OF_ONE_REQUEST) or header.endswith(("request-id", "idempotency-key")))
    ]
    return _shared(protocol, replace(target, headers=tuple(headers)), name)


@lru_cache(_MODELS_KEPT)
def _shared(protocol: type[Protocol], target: Target, name: str) -> "UpstreamModel":
    return UpstreamModel(protocol, target, name)


class UpstreamModel(ChatModel):
    def __init__(self, protocol: type[Protocol], target: Target, name: str) -> None:
        super().__init__(name, ChatSettings(concurrency=_CALLS_AT_ONCE))
        self._protocol, self._target = protocol, target

    def __reduce__(self) -> tuple[object, tuple[type[Protocol], Target, str]]:
        return upstream_model, (self._protocol, self._target, self.name)

    def _send(self, messages: list[dict[str, Json]], options: dict[str, Json], timeout: float) -> object:
        request, until = self._protocol.ask(self.name, messages, options), time.monotonic() + timeout
        for attempt in range(_RETRIES + 1):
            status, wait, body = on_spare_loop(self._post(request), max(until - time.monotonic(), 0))
            pause = float(wait) if wait.replace(".", "", 1).isdecimal() else 0.5 * 2**attempt
            if status not in _RETRIED or attempt == _RETRIES or time.monotonic() + pause >= until:
                break
            time.sleep(pause)
        if status >= 300:
            fault = f"the upstream answered {status}: {self._target.masked(body).decode(errors='replace')}"
            raise RejectedRequestError(fault) if status in (400, 422) else ModelError(fault)
        completion = json.loads(body)
        reply = self._protocol(request, lambda *_: []).read_reply(completion)[0]
        return {"content": reply.text, "finish_reason": reply.finish_reason, "usage": completion.get("usage")}

    async def _post(self, request: Json) -> tuple[int, str, bytes]:
        target = self._target
        async with (
            aiohttp.ClientSession(headers=target.headers, proxy=target.gateway) as session,
            session.post(target.url, params=target.query, json=request, allow_redirects=False) as response,
        ):
            return response.status, response.headers.get("retry-after", ""), await response.read()
