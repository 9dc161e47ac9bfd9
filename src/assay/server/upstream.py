"""The server behind the proxy: what is sent to it, and how its replies and errors are read."""

import asyncio
import json
import re
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from fastapi import Request, Response

from assay.core.errors import InputError
from assay.core.jsontext import Json
from assay.server.access import CREDENTIALS, Keys
from assay.server.errors import HttpError, bad_reply, broken_reply, dialect_of, json_response, log
from assay.server.security import is_loopback
from assay.wire.base import Object, kind_of, without
from assay.wire.sse import EventReader

_MAX_REPLY_BYTES = 256 * 2**20
_SECONDS_TO_CONNECT = 10
_HOP_BY_HOP = {"connection", "keep-alive", "proxy-authorization", "te", "trailer", "transfer-encoding", "upgrade"}
_NOT_SENT_ON = _HOP_BY_HOP | {"host", "content-length", "accept-encoding", "expect", "cookie", "origin", "referer"}
_SENT_BACK = ("retry-after", "x-", "openai-", "anthropic-", "request-id", "apim-request-id")
_OURS = ("x-assay-", "x-content-type-options")
_HOLDS_OUTPUT = ("choices", "output", "failed_generation")
_SHORTEST_SECRET = 7
"""A caller's shorter key is a placeholder, such as `ollama`, and masking it would garble a message."""
_AZURE_PATH = re.compile(r"(?:/openai(?:/v1|/deployments/[^/]+)?|/v1)?\Z")


@dataclass(frozen=True)
class Target:
    """Where one request goes, and as whom."""

    url: str
    query: tuple[tuple[str, str], ...]
    headers: tuple[tuple[str, str], ...] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)
    gateway: str | None = field(repr=False)

    def masked(self, body: bytes) -> bytes:
        """An error may quote the key that it turns down."""
        for secret in self.secrets:
            body = body.replace(secret.encode(), b"[key]")
        return body


class Upstream:
    """`key` stands in for the caller's. Without it the caller's own goes on, unless it is a key of ours."""

    _session: aiohttp.ClientSession

    def __init__(self, url: str, *, key: str | None = None) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise InputError("give --upstream in full, such as http://localhost:11434/v1")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise InputError("--upstream cannot hold a password or a query; name the key with --upstream-key-env")
        self.url, self._key = url.rstrip("/") + ("" if parts.path.strip("/") else "/v1"), key
        is_direct = is_loopback(parts.hostname) or proxy_bypass(parts.hostname)
        self._gateway = None if is_direct else getproxies().get(parts.scheme)

    @asynccontextmanager
    async def connected(self, silence: float) -> AsyncIterator[None]:
        # The queue bounds the connections. A cookie that one caller earned must not go on with another's request.
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            proxy=self._gateway,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=_SECONDS_TO_CONNECT, sock_read=silence),
        ) as self._session:
            yield

    def target(self, request: Request, path: str, keys: Keys) -> Target:
        """Each client adds its own prefix to a base URL, and has its own header for a key."""
        match dialect_of(request):
            case "azure":
                base, own = _AZURE_PATH.sub("", self.url, count=1) + "/openai", {"api-key": f"{self._key}"}
            case "anthropic":
                base, own = self.url.removesuffix("/v1") + "/v1", {"x-api-key": f"{self._key}"}
            case _:
                base, own = self.url, {"authorization": f"Bearer {self._key}"}
        kept_back = _NOT_SENT_ON | set(CREDENTIALS) if self._key or not keys.is_open else _NOT_SENT_ON
        headers = {
            name: ", ".join(request.headers.getlist(name))
            for name, value in request.headers.items()
            if name not in kept_back and not keys.has(value)
        }
        callers = (headers.get(name, "").rpartition(" ")[2] for name in CREDENTIALS)
        secrets = [self._key] if self._key else [key for key in callers if len(key) >= _SHORTEST_SECRET]
        query = [(name, value) for name, value in request.query_params.multi_items() if not keys.has(value)]
        headers |= own if self._key else {}
        return Target(f"{base}/{path}", tuple(query), tuple(headers.items()), tuple(secrets), self._gateway)

    @asynccontextmanager
    async def call(self, method: str, target: Target, body: bytes | None) -> AsyncIterator["UpstreamReply"]:
        """Leaving before the reply has ended closes the connection, which is how a generation is cancelled."""
        headers = dict(target.headers) | ({} if body is None else {"content-type": "application/json"})
        with _as_http_error():
            response = await self._session.request(
                method, target.url, params=target.query, data=body, headers=headers, allow_redirects=False
            )
        async with response:
            if 300 <= response.status < 400:
                raise bad_reply("it is a redirect; give --upstream the address that it leads to")
            reply = UpstreamReply(response, target)
            try:
                yield reply
            finally:
                reply.close()


@contextmanager
def _as_http_error() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise HttpError(504, "upstream_timeout", "The upstream was silent for too long.") from None
    except aiohttp.ClientConnectorError as error:
        log.warning("cannot reach %s: %s", error.host, error.os_error)
        raise HttpError(502, "upstream_unreachable", "The upstream cannot be reached.") from None
    except aiohttp.ClientError:
        raise broken_reply() from None


def _parsed(body: bytes) -> Object:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        raise bad_reply("it is not JSON") from None
    if not isinstance(value, dict):
        raise bad_reply("it is not a JSON object")
    return value


def _without_output(value: Json) -> Json:
    """An error without the fields in which servers attach a model's text. OpenRouter quotes its provider's as text."""
    if isinstance(value, str) and any(f'"{name}"' in value for name in _HOLDS_OUTPUT):
        with suppress(ValueError, RecursionError):
            return json.dumps(_without_output(json.loads(value)))
    if isinstance(value, dict):
        return {name: _without_output(item) for name, item in without(value, _HOLDS_OUTPUT).items()}
    return list(map(_without_output, value)) if isinstance(value, list) else value


class UpstreamReply:
    """It is read as fast as it arrives: once a connection breaks, aiohttp drops whatever was left unread."""

    def __init__(self, response: aiohttp.ClientResponse, target: Target) -> None:
        self._response, self._target, self.status = response, target, response.status
        self.failed, self._kind = self.status >= 400, response.headers.get("content-type")
        named = ((name.lower(), value) for name, value in response.headers.items() if value.isascii())
        self.headers = {k: v for k, v in named if k.startswith(_SENT_BACK) and not k.startswith(_OURS)}
        with _as_http_error():
            self._pieces = deque([response.content.read_nowait()])
        self._arrived, self._fault = asyncio.Event(), list[HttpError]()
        self._reading = asyncio.ensure_future(self._read())

    def close(self) -> None:
        self._reading.cancel()
        self._response.release()

    async def _read(self) -> None:
        content = self._response.content
        try:
            with _as_http_error():
                async for piece in content.iter_any():
                    if content.total_bytes > _MAX_REPLY_BYTES:
                        raise bad_reply(f"it is past the limit of {_MAX_REPLY_BYTES >> 20} MB")
                    self._pieces.append(piece)
                    self._arrived.set()
        except HttpError as error:
            self._fault.append(error)
        finally:
            self._arrived.set()

    async def _arrivals(self) -> AsyncIterator[bytes]:
        while self._pieces or not self._reading.done():
            if self._pieces:
                pieces, self._pieces = self._pieces, deque()
                yield b"".join(pieces)
            else:
                self._arrived.clear()
                await self._arrived.wait()
        for error in self._fault:
            raise error

    async def body(self) -> bytes:
        return b"".join([piece async for piece in self._arrivals()])

    def read(self, data: bytes) -> Object:
        """A body or an event. Raises the error that it reports, if any."""
        value = _parsed(data)
        if kind_of(value) != "error" and (not value.get("error") or value.get("object") == "response"):
            return value
        value, error = _parsed(self._target.masked(data)), HttpError(502, "upstream_error", "The upstream failed.")
        reported = _without_output(value.get("error") or without(value, ("type", "sequence_number")))
        error.details = reported if isinstance(reported, dict) else {"message": str(reported)}
        raise error

    async def events(self) -> AsyncGenerator[list[bytes]]:
        """The data of all the server-sent events that have arrived since the last were taken."""
        reader = EventReader()
        async for piece in self._arrivals():
            yield reader.add(piece)
        yield reader.finish()

    async def unchanged(self) -> Response:
        """For a reply that holds no model's text, and for an error."""
        body = await self.body()
        if self.failed:
            body = self._target.masked(body)
            with suppress(HttpError):
                return json_response(_without_output(_parsed(body)), self.status, self.headers)
        return Response(bytes(body), self.status, self.headers, self._kind)
