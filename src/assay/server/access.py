"""Who may do what: a separate key each for calling, rating and reading, shared or for one person."""

import hashlib
import hmac
from collections.abc import Mapping
from enum import StrEnum
from functools import lru_cache
from typing import Any, Self

from fastapi import Depends, Request

from assay.core.errors import InputError
from assay.server.errors import HttpError

CREDENTIALS = ("authorization", "api-key", "x-api-key")
"""The headers in which OpenAI's, Azure's and Anthropic's clients send a key."""
_CALLERS_KEPT = 4_096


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


def caller_of(headers: Mapping[str, str]) -> str:
    """A name for whoever sent these credentials, whichever header they came in."""
    given = (value for name, value in headers.items() if name.endswith(("authorization", "api-key")))
    return _stretched("\n".join(sorted({value.strip().rpartition(" ")[2] for value in given})))


@lru_cache(_CALLERS_KEPT)
def _stretched(credentials: str) -> str:
    """The name goes into the ledger, so the hash is a slow one, which keeps its readers from guessing at a key."""
    return hashlib.scrypt(_digest(credentials), salt=b"assay caller", n=2**14, r=8, p=1, dklen=16).hex()


class Keys:
    """With no key at all, everyone has every role. With any, a role that has no key is closed to all."""

    def __init__(
        self, keys: Mapping[Role, str] | None = None, named: Mapping[tuple[Role, str], str] | None = None
    ) -> None:
        """`named` are people's own keys, by role and name. One person may have the same key for several roles."""
        given = {(role, ""): key for role, key in (keys or {}).items()} | dict(named or {})
        self._digests = {holder: _digest(key) for holder, key in given.items() if key.strip()}
        holders = {(name or role.variable, digest) for (role, name), digest in self._digests.items()}
        if len(set(self._digests.values())) < len(holders):
            variables = ", ".join(role.variable for role in Role)
            raise InputError(f"{variables} and people's own keys must differ: each is for one role or one person")

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self:
        """ASSAY_READ_KEY_FOR_ANA_LIMA holds the key with which Ana Lima reads."""
        named = {
            (role, name): key
            for variable, key in environment.items()
            for role in Role
            if variable.startswith(prefix := f"{role.variable}_FOR_")
            and (name := " ".join(variable.removeprefix(prefix).replace("_", " ").title().split()))
        }
        return cls({role: environment.get(role.variable, "") for role in Role}, named)

    @property
    def is_open(self) -> bool:
        return not self._digests

    def names(self, role: Role) -> list[str]:
        return [name for held, name in self._digests if held == role and name]

    def holder_of(self, key: str) -> dict[Role, str]:
        """The roles that a key opens, each with its holder's name, which is empty for a shared key."""
        if self.is_open:
            return dict.fromkeys(Role, "")
        given = _digest(key)
        return dict(holder for holder, digest in self._digests.items() if hmac.compare_digest(given, digest))

    def has(self, value: str) -> bool:
        """Whether it is one of these keys, alone or after a scheme such as `Bearer`."""
        return not self.is_open and any(map(self.holder_of, (value, value.partition(" ")[2])))

    def roles_in(self, request: Request) -> dict[Role, str]:
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        given = [key if scheme.lower() == "bearer" else "", *(request.headers.get(one, "") for one in CREDENTIALS[1:])]
        return {role: name for one in given for role, name in self.holder_of(one).items()}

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
