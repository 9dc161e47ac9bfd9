"""The console: pages for people, rendered here, with no script and nothing from other hosts.

It is an application of its own, with its sign-in, and with errors as pages where the API's are JSON.
"""

from collections.abc import Container
from http import HTTPStatus
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from assay.core.errors import AssayError, InputError
from assay.ledger.database import NoLedgerError
from assay.server.access import Role
from assay.server.console import entries, overview, rating, trying
from assay.server.console.request import Form, PageRequest, Sessions, SignInNeededError, Visiting, new_cookie
from assay.server.console.templating import ROOT, stylesheet, url
from assay.server.errors import HttpError

__all__ = ["mount"]


_router = APIRouter()
_HOMES = {Role.READ: url(), Role.RATE: url("ballots"), Role.CALL: url("try")}
_ERRORS = (SignInNeededError, AssayError, HttpError, HTTPException, RequestValidationError, ClientDisconnect, Exception)


def _home(roles: Container[Role]) -> str:
    return next(home for role, home in _HOMES.items() if role in roles)


def _sign_in_page(
    visit: PageRequest, status: int, *, role: str = "", then: str = "", resends: bool = False
) -> Response:
    wrong = "key" in visit.fields and visit.has_token and not visit.service.keys.holder_of(visit.fields["key"])
    response = visit.page("sign_in.html", status, role=role, then=then, wrong=wrong, resends=resends)
    if status == 401:
        response.headers["www-authenticate"] = "Bearer"
    return response


def _demand_key(visit: PageRequest, role: Role) -> Response:
    """What stands in place of a page that the visitor may not see."""
    if visit.request.url.path == url():
        return visit.redirect(_home(visit.roles)) if visit.roles else _sign_in_page(visit, 401)
    is_form = visit.request.method == "POST"
    return _sign_in_page(visit, 403 if visit.roles else 401, role=role, then=visit.address, resends=is_form)


@_router.get("/sign-in")
async def sign_in_page(visit: Visiting) -> Response:
    return visit.redirect(url()) if visit.service.keys.is_open else _sign_in_page(visit, 200)


@_router.post("/sign-in")
async def sign_in(visit: Visiting, form: Form) -> Response:
    role, then = form.get("role", ""), form.get("then", "")
    if not (roles := visit.sign_in()):
        return _sign_in_page(visit, 401, role=role, then=then)
    return visit.redirect(then if role in roles and then.startswith(url()) else _home(roles))


@_router.post("/sign-out")
async def sign_out(visit: Visiting, _form: Form) -> Response:
    visit.sessions.sign_out(visit.cookie)
    visit.cookie = new_cookie()
    return visit.redirect(url("sign-in"))


def _error_page(request: Request, status: int, message: str) -> Response:
    visit = PageRequest.of(request)
    # What was filled in is offered again where the fault was not the form's.
    resends = bool(visit.unsaved) and status in (403, 500, 503)
    phrase = HTTPStatus(status).phrase
    return visit.page("error.html", status, phrase=phrase, code=status, message=message, resends=resends)


def _on_error(request: Request, error: Exception) -> Response:
    match error:
        case SignInNeededError():
            return _demand_key(PageRequest.of(request), error.role)
        case NoLedgerError():
            return PageRequest.of(request).page(
                "nothing.html", 404 if request.path_params.get("index") is not None else 200
            )
        case HttpError():
            return _error_page(request, error.status, str(error))
        case HTTPException():
            return _error_page(request, error.status_code, "There is no page at this address.")
        case RequestValidationError():
            faults = (f"`{fault['loc'][-1]}`: {fault['msg']}" for fault in error.errors())
            return _error_page(request, 400, f"The address cannot be read. {'; '.join(faults)}.")
        case AssayError():
            return _error_page(request, 400 if isinstance(error, InputError) else 503, str(error))
    return _error_page(request, 500, "The server could not do that. Its log says why.")


async def _stylesheet() -> Response:
    return Response(stylesheet(), media_type="text/css", headers={"cache-control": "max-age=31536000, immutable"})


async def _to_console() -> Response:
    return RedirectResponse(url())


def mount(app: FastAPI, *, study: Path | None = None) -> None:
    """Serve the console under /console. `study` is the folder of a study whose ballots it gives to raters."""
    console = FastAPI(openapi_url=None)
    console.state.service, console.state.sessions = app.state.service, Sessions()
    console.state.study, console.state.tried = None, {}
    if study is not None:
        from assay.compare.study import Study  # slow to import, and no other page needs it

        console.state.study = Study(study)
    for router in (overview.router, entries.router, rating.review_router, trying.router, rating.ballot_router, _router):
        console.include_router(router)
    console.add_api_route("/console.css", _stylesheet)
    for kind in _ERRORS:
        console.add_exception_handler(kind, _on_error)
    for path in ("/", ROOT):
        app.add_api_route(path, _to_console, include_in_schema=False)
    app.mount(ROOT, console)
