"""One request from a browser: who is signed in, what they may see, their form, and the page that answers it."""

import hmac
import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from assay.ledger import Ledger
from assay.ledger.database import NoLedgerError
from assay.server.access import Role
from assay.server.console.templating import ROOT, templates
from assay.server.errors import HttpError
from assay.server.service import Service

LIFE_SECONDS = 12 * 3600
SECONDS_TO_READ = 0.8
"""A form that comes back sooner was sent by the second half of a double click."""
_MOST_OF_A_KIND = 1_000
_MOST_FIELDS = 20


def new_cookie() -> str:
    """A random name, which tells nothing of a key."""
    return secrets.token_urlsafe(32)


class Sessions:
    """They are kept in memory, so that signing out ends one for good, and a restart with new keys ends all."""

    def __init__(self) -> None:
        self._secret = secrets.token_bytes(32)
        self._lock = threading.Lock()
        # A table for each role, so that raters who sign in over and over cannot push a reader out.
        self._tables: dict[Role, OrderedDict[str, tuple[float, str]]] = {role: OrderedDict() for role in Role}

    def roles_of(self, cookie: str) -> dict[Role, str]:
        """Each with the name on the key that opened it."""
        held = {role: table.get(cookie, (0, "")) for role, table in self._tables.items()}
        return {role: name for role, (end, name) in held.items() if end > time.time()}

    def sign_in(self, cookie: str, roles: Mapping[Role, str]) -> str:
        """Add roles to a browser's own. It gets a new cookie, so one that was planted in it gains nothing."""
        fresh = new_cookie()
        with self._lock:
            for role, table in self._tables.items():
                held = table.pop(cookie, None)
                if session := (time.time() + LIFE_SECONDS, roles[role]) if role in roles else held:
                    table[fresh] = session
                if len(table) > _MOST_OF_A_KIND:
                    table.popitem(last=False)
        return fresh

    def sign_out(self, cookie: str) -> None:
        with self._lock:
            for table in self._tables.values():
                table.pop(cookie, None)

    def token(self, cookie: str) -> str:
        """What a form from this browser must carry. Another site can neither read it nor work it out."""
        return hmac.new(self._secret, cookie.encode(), "sha256").hexdigest()


class SignInNeededError(Exception):
    def __init__(self, role: Role) -> None:
        self.role = role


class PageRequest:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.service: Service = request.app.state.service
        self.sessions: Sessions = request.app.state.sessions
        # A browser shares a host's cookies among its ports, and each may be another Assay.
        self._cookie_name = f"assay_{request.url.port or ''}"
        self.cookie = request.cookies.get(self._cookie_name) or new_cookie()
        self.time = time.time()
        self.fields: dict[str, str] = {}
        """Those that are not empty, of the form that was sent."""
        self.has_token = False

    @classmethod
    def of(cls, request: Request) -> "PageRequest":
        """The same one for a route and for the handler of its error."""
        page: PageRequest = request.scope.setdefault("assay.page", cls(request))
        return page

    async def read_form(self) -> None:
        body = (await self.request.body()).decode(errors="replace")
        try:
            fields = dict(parse_qsl(body, max_num_fields=_MOST_FIELDS))
        except ValueError:
            raise HttpError(400, "bad_form", "That is none of the console's forms.") from None
        self.has_token = hmac.compare_digest(fields.pop("token", "").encode(), self.token.encode())
        self.fields = {name: value.replace("\r\n", "\n") for name, value in fields.items()}

    @property
    def unsaved(self) -> dict[str, str]:
        """The fields to send again once the visitor has signed in, or has a fresh token."""
        return {name: value for name, value in self.fields.items() if name not in ("key", "role", "then")}

    @property
    def is_double_click(self) -> bool:
        with suppress(KeyError, ValueError):
            return 0 <= self.time - float(self.fields["shown_at"]) < SECONDS_TO_READ
        return False

    @property
    def roles(self) -> dict[Role, str]:
        """Each with the name on its key, which is empty for a shared key."""
        return self.sessions.roles_of(self.cookie) | self.service.keys.roles_in(self.request)

    def sign_in(self) -> dict[Role, str]:
        """With the form's key. Returns the roles that it opens."""
        roles = self.service.keys.holder_of(self.fields.get("key", "")) if self.has_token else {}
        if roles:
            self.cookie = self.sessions.sign_in(self.cookie, roles)
        return roles

    @property
    def address(self) -> str:
        here = self.request.url
        return f"{here.path}{'?' * bool(here.query)}{here.query}"

    @property
    def ledger(self) -> Ledger:
        if self.service.guard.ledger is None:
            raise NoLedgerError("this server keeps no ledger")
        return self.service.guard.ledger

    @property
    def token(self) -> str:
        return self.sessions.token(self.cookie)

    def page(self, template: str, status: int = 200, **context: object) -> Response:
        return self._with_cookie(HTMLResponse(templates().get_template(template).render(context, visit=self), status))

    def redirect(self, address: str) -> Response:
        return self._with_cookie(RedirectResponse(address, 303))

    def _with_cookie(self, response: Response) -> Response:
        # Behind a proxy that ends TLS, only the browser's Origin tells of it.
        secure = self.request.url.scheme == "https" or self.request.headers.get("origin", "").startswith("https:")
        if self.cookie != self.request.cookies.get(self._cookie_name):
            response.set_cookie(self._cookie_name, self.cookie, path=ROOT, secure=secure, httponly=True, samesite="lax")
        return response


async def _page_request(request: Request) -> PageRequest:
    page = PageRequest.of(request)
    if request.method == "POST":
        await page.read_form()
    return page


Visiting = Annotated[PageRequest, Depends(_page_request)]


async def _form(visit: Visiting) -> dict[str, str]:
    if not visit.has_token:
        message = "Nothing is saved yet: the server was restarted, or cookies are blocked."
        raise HttpError(403, "stale_form", message)
    return visit.fields


Form = Annotated[dict[str, str], Depends(_form)]
"""The fields that are not empty, of a form that came from a page which this browser was given."""


def only(role: Role) -> Any:
    """For the `dependencies` of a router. A form whose sign-in had ended comes back with a key added."""

    async def demand(visit: Visiting) -> None:
        if role not in visit.roles and role not in visit.sign_in():
            raise SignInNeededError(role)

    return Depends(demand)
