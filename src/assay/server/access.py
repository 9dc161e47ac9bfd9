"""Who may do what: a separate key each for calling, rating and reading."""

import hashlib
import hmac
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, Self

from fastapi import Depends, Request

from assay.core.errors import InputError
from assay.server.errors import HttpError

CREDENTIALS = ("authorization", "api-key", "x-api-key")
"""The headers in which OpenAI's, Azure's and Anthropic's clients send a key."""


class Role(StrEnum):
    CALL = "call"
    RATE = "rate"
    READ = "read"

    @property
    def variable(self) -> str:
        return f"ASSAY_{self.name}_KEY"


def _digest(key: str) -> bytes:
    """Digests are of one length, so comparing them does not show the length of a key either."""
    return hashlib.sha256(key.strip().encode(errors="surrogatepass")).digest()


class Keys:
    """With no key at all, everyone has every role. With any, a role that has no key is closed to all."""

    def __init__(self, keys: Mapping[Role, str] | None = None) -> None:
        self._digests = {role: _digest(key) for role, key in (keys or {}).items() if key.strip()}
        if len(set(self._digests.values())) < len(self._digests):
            raise InputError(f"{', '.join(role.variable for role in Role)} must differ: each opens one role alone")

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self:
        return cls({role: environment.get(role.variable, "") for role in Role})

    @property
    def is_open(self) -> bool:
        return not self._digests

    def roles_of(self, key: str) -> frozenset[Role]:
        if self.is_open:
            return frozenset(Role)
        given = _digest(key)
        return frozenset(role for role, digest in self._digests.items() if hmac.compare_digest(given, digest))

    def has(self, value: str) -> bool:
        """Whether it is one of these keys, alone or after a scheme such as `Bearer`."""
        return not self.is_open and any(map(self.roles_of, (value, value.partition(" ")[2])))

    def roles_in(self, request: Request) -> frozenset[Role]:
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        given = [key if scheme.lower() == "bearer" else "", *(request.headers.get(one, "") for one in CREDENTIALS[1:])]
        return frozenset().union(*map(self.roles_of, given))

    def demand(self, request: Request, role: Role) -> None:
        if role in (held := self.roles_in(request)):
            return
        if held:
            raise HttpError(403, "wrong_key", f"This route needs the key in {role.variable}, and that is another.")
        message = f"This route needs the server's {role.variable}, as `Authorization: Bearer KEY` or `x-api-key`."
        raise HttpError(401, "invalid_api_key", message, headers={"www-authenticate": "Bearer"})


def needs(role: Role) -> Any:
    """For the `dependencies` of a route or router."""

    async def demand(request: Request) -> None:
        request.app.state.service.keys.demand(request, role)

    return Depends(demand)
