"""The application: the API, the proxy and the console."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, nullcontext
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from assay.core.case import Case
from assay.core.jsontext import Json
from assay.core.verdict import Verdict
from assay.guard.guard import Guard
from assay.server import api, console, proxy
from assay.server.access import Keys
from assay.server.errors import HttpError, bad_request
from assay.server.monitor import Collector
from assay.server.security import SecurityMiddleware
from assay.server.service import Service
from assay.server.upstream import Upstream


def _as_ours(error: Exception) -> HttpError:
    if isinstance(error, HttpError):
        return error
    if isinstance(error, HTTPException):
        message = f"{error.detail}. An OpenAI client's base URL ends in /v1, and /openapi.json lists the routes."
        return HttpError(error.status_code, "unsupported_route", message, headers=error.headers)
    if isinstance(error, RequestValidationError):
        return bad_request("; ".join(f"`{fault['loc'][-1]}`: {fault['msg']}" for fault in error.errors()))
    if isinstance(error, ClientDisconnect):
        return bad_request("The body was cut short.")
    return HttpError(500, "internal_error", "Assay failed, and released nothing. The server's log says why.")


async def _on_error(request: Request, error: Exception) -> Response:
    ours = _as_ours(error)
    request.app.state.service.monitor.errors.labels(ours.code).inc()
    return ours.response(request)


def _described(app: FastAPI) -> dict[str, Json]:
    """The routes read their own bodies, to keep every digit of a number, so their schemas are added here."""
    _, schemas = models_json_schema(
        [(Case, "validation"), (Verdict, "validation")], ref_template="#/components/schemas/{model}"
    )
    document = get_openapi(title="Assay", version=version("assay"), routes=app.routes)
    components = document.setdefault("components", {})
    components["schemas"] = components.get("schemas", {}) | schemas["$defs"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return document | {"security": [{"key": []}, {}]}


def create_app(
    guard: Guard,
    *,
    upstream: Upstream | None = None,
    keys: Keys | None = None,
    hosts: Iterable[str] = (),
    study: Path | None = None,
    collector: Collector | None = None,
    workers: int = 0,
) -> FastAPI:
    """With no `workers`, checks run on threads of this process. Raises `AssayError` if a model cannot be loaded."""
    service = Service(guard, keys or Keys(), collector, workers=workers)

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        async with upstream.connected(service.settings.upstream_timeout) if upstream else nullcontext():
            yield
            await service.drain()

    # FastAPI's own pages of documentation load scripts from another host.
    app = FastAPI(docs_url=None, redoc_url=None, lifespan=lifespan)
    app.state.service, app.state.upstream = service, upstream
    app.openapi = cache(partial(_described, app))  # type: ignore[method-assign]
    app.add_middleware(SecurityMiddleware, hosts=hosts, max_body=service.settings.max_body_bytes)
    for kind in (HttpError, HTTPException, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _on_error)
    app.include_router(api.router)
    app.include_router(proxy.router)
    console.mount(app, study=study)
    return app
