"""What every request passes before any route sees it, and the headers that every reply carries."""

import ipaddress
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from assay.server.errors import HttpError

_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self' data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# With `no-referrer`, a browser would send our own forms with `Origin: null`.
_HEADERS = {
    b"content-security-policy": _POLICY.encode(),
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cross-origin-resource-policy": b"same-origin",
    b"cache-control": b"no-store",
}


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(host)
    return None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def _name_in(host_header: str) -> str:
    with suppress(ValueError):
        return urlsplit(f"//{host_header}").hostname or ""
    return ""


class SecurityMiddleware:
    """Checks Host, Origin and the size of the body. A route's own header stands in place of one of ours."""

    def __init__(self, app: ASGIApp, *, hosts: Iterable[str], max_body: int) -> None:
        self._app, self._max_body = app, max_body
        hosts = list(hosts)
        self._hosts = {"localhost", *map(_name_in, hosts)} - {""}
        # A proxy that ends TLS may send its own Host, so that only the browser's Origin has the public name.
        self._origins = {f"https://{host.lower()}" for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = dict(message["headers"])
                message["headers"] = [*message["headers"], *(pair for pair in _HEADERS.items() if pair[0] not in own)]
            await send(message)

        app = error.response(HTTPConnection(scope)) if (error := self._fault(Headers(scope=scope))) else self._app
        return await app(scope, self._capped(receive), send_with_headers)

    def _fault(self, headers: Headers) -> HttpError | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        # Another site can point a name of its own at this server, but never an address.
        if (name := _name_in(host)) not in self._hosts and _address(name) is None:
            return HttpError(403, "unknown_host", "This server does not go by that name. Start it with --allow-host.")
        if origin is not None and origin.lower() not in {f"http://{host}", f"https://{host}", *self._origins}:
            message = "A page of another site may not call this server. Behind a proxy, name it with --allow-host."
            return HttpError(403, "foreign_origin", message)
        return self._too_large() if int(headers.get("content-length", 0)) > self._max_body else None

    def _capped(self, receive: Receive) -> Receive:
        """A body that comes in chunks declares no length."""
        size = 0

        async def counting() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > self._max_body:
                raise self._too_large()
            return message

        return counting

    def _too_large(self) -> HttpError:
        message = f"The body is past the limit of {self._max_body:,} bytes, which is `max_body_bytes` under [serve]."
        return HttpError(413, "body_too_large", message, headers={"connection": "close"})
