"""Errors, in the shape that the caller's client reads."""

import json
import logging
from collections.abc import Mapping
from typing import Literal

from starlette.requests import HTTPConnection
from starlette.responses import Response

from assay.core.jsontext import Json, loads

log = logging.getLogger("assay")

Dialect = Literal["openai", "azure", "anthropic"]

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_ANTHROPIC_TYPES = _TYPES | {404: "not_found_error", 413: "request_too_large", 503: "overloaded_error"}


def dialect_of(request: HTTPConnection) -> Dialect:
    """Whose client is calling. It decides the shape of errors, the header of a key and the upstream's path."""
    path: str = request.scope["path"]
    if path.startswith("/openai/"):
        return "azure"
    return "anthropic" if path.startswith("/v1/messages") or "anthropic-version" in request.headers else "openai"


def json_response(value: Json, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """Unlike Starlette's, it can write a lone surrogate and a log probability of -Infinity, as a model may."""
    return Response(json.dumps(value), status, headers, "application/json")


class HttpError(Exception):
    """A request that is turned away. Its message never holds a key or a model's text."""

    def __init__(self, status: int, code: str, message: str, *, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.headers = status, code, headers
        self.details: dict[str, Json] = {}
        """The fields of the upstream's own error."""

    def body(self, dialect: Dialect) -> dict[str, Json]:
        types, fault = (_ANTHROPIC_TYPES, "api_error") if dialect == "anthropic" else (_TYPES, "server_error")
        kind = types.get(self.status, "invalid_request_error" if self.status < 500 else fault)
        error = {"message": str(self), "type": kind, "param": None, "code": self.code} | self.details
        return {"type": "error", "error": error} if dialect == "anthropic" else {"error": error}

    def response(self, request: HTTPConnection) -> Response:
        return json_response(self.body(dialect_of(request)), self.status, self.headers)


def bad_request(message: str) -> HttpError:
    return HttpError(400, "invalid_request", message)


def bad_reply(cause: str) -> HttpError:
    """The cause is in our own words. What could not be read was not checked, so none of it is quoted."""
    return HttpError(502, "upstream_invalid", f"The upstream's reply could not be checked: {cause}.")


def broken_reply() -> HttpError:
    return HttpError(502, "upstream_broken", "The upstream broke off before its reply was whole.")


def request_object(body: bytes) -> dict[str, Json]:
    try:
        value = loads(body.decode("utf-8-sig"))
    except ValueError as error:
        raise bad_request(f"The body is not JSON in UTF-8: {error}.") from None
    if not isinstance(value, dict):
        raise bad_request("The body must be one JSON object.")
    return value
