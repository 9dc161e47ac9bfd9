"""Taking a port, and serving on it until a signal comes."""

import signal
import socket

import uvicorn
from fastapi import FastAPI

from assay.core.errors import InputError
from assay.server.access import Keys, Role
from assay.server.security import is_loopback

_SECONDS_TO_DRAIN = 25
"""Under the 30 that Kubernetes waits, so that a stream which is cut off is still recorded."""
_SECONDS_KEPT_ALIVE = 75
"""Longer than clients and load balancers keep an idle connection, so that they are the ones to close it."""


def bind(host: str, port: int, keys: Keys) -> socket.socket:
    if keys.is_open and not is_loopback(host):
        variables = ", ".join(role.variable for role in Role)
        raise InputError(f"--host {host} is beyond loopback, which needs a key; set one or more of {variables}")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"cannot listen: {error.strerror}; choose another --host or --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on sockets of its own
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_of(app: FastAPI) -> uvicorn.Server:
    """It keeps no log of requests, since an address may hold a key."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=_SECONDS_KEPT_ALIVE,
        timeout_graceful_shutdown=_SECONDS_TO_DRAIN,
    )
    return uvicorn.Server(config)


def serve_until_stopped(server: uvicorn.Server, listener: socket.socket) -> None:
    # Once it has drained, uvicorn raises the signal again for these handlers. A clean stop is status 0.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)
    server.run([listener])
