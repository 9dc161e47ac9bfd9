"""The console as an application of its own, whose errors are pages where the API's are JSON."""

from http import HTTPStatus
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from assay.core.errors import AssayError, InputError
from assay.ledger.database import NoLedgerError
from assay.server.console import ballots, entry, listing, overview, review, signing, trying
from assay.server.console.sessions import Sessions
from assay.server.console.templating import ROOT, stylesheet, url
from assay.server.console.visit import SignInNeededError, Visit
from assay.server.errors import HttpError

_ERRORS = (SignInNeededError, AssayError, HttpError, HTTPException, RequestValidationError, ClientDisconnect, Exception)


def _error_page(request: Request, status: int, message: str) -> Response:
    return Visit(request).page("error.html", status, phrase=HTTPStatus(status).phrase, code=status, message=message)


def _on_error(request: Request, error: Exception) -> Response:
    match error:
        case SignInNeededError():
            return signing.demand(Visit(request), error.role)
        case NoLedgerError():
            return Visit(request).page("nothing.html", 404 if request.path_params.get("index") is not None else 200)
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
    console.state.study = None
    if study is not None:
        from assay.compare.study import Study  # slow to import, and no other page needs it

        console.state.study = Study(study)
    for part in (overview, listing, entry, review, trying, ballots, signing):
        console.include_router(part.router)
    console.add_api_route("/console.css", _stylesheet)
    for kind in _ERRORS:
        console.add_exception_handler(kind, _on_error)
    for path in ("/", ROOT):
        app.add_api_route(path, _to_console, include_in_schema=False)
    app.mount(ROOT, console)
