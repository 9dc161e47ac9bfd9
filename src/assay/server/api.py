"""Assay's own routes: checks, receipts, checkpoints, health and metrics."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.types import Send

from assay.core.case import Case
from assay.core.errors import InputError, LedgerError
from assay.ledger import Ledger
from assay.ledger.database import NoLedgerError
from assay.server.access import Role, needs
from assay.server.errors import HttpError, bad_request, json_response, log, request_object
from assay.server.proxy import Cancellable
from assay.server.service import Served, Service

router = APIRouter(tags=["assay"])

_CASE = {"schema": {"$ref": "#/components/schemas/Case"}}
_VERDICT = {"schema": {"$ref": "#/components/schemas/Verdict"}}


@router.post(
    "/v1/check",
    dependencies=[needs(Role.CALL)],
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": _CASE}}},
    responses={200: {"description": "The verdict", "content": {"application/json": _VERDICT}}},
)
async def check(request: Request, service: Served) -> Response:
    """Check one case and record its verdict. A refusal is status 200, like any other decision."""
    raw = await request.body()

    async def work(_send: Send) -> Response:
        try:
            case = await asyncio.to_thread(lambda: Case(**request_object(raw)))
        except InputError as error:
            raise bad_request(f"The case cannot be checked: {error}.") from None
        verdict = await service.check(case, request.headers)
        return json_response(verdict.to_dict(), headers={"x-assay-decision": verdict.decision})

    return Cancellable(work)


@contextmanager
def _ledger(service: Service) -> Iterator[Ledger]:
    if service.guard.ledger is None:
        raise HttpError(404, "no_ledger", "This server was started with --no-ledger, and records nothing.")
    try:
        yield service.guard.ledger
    except InputError as error:
        raise HttpError(404, "not_found", str(error)) from None
    except NoLedgerError:
        raise HttpError(404, "not_found", "Nothing has been recorded yet.") from None
    except LedgerError as error:
        log.error("%s", error)
        raise HttpError(503, "ledger_unavailable", "The ledger cannot be read; the server's log says why.") from None


@router.get("/v1/receipts/{index}", dependencies=[needs(Role.READ)])
def receipt(index: int, service: Served) -> Response:
    """The proof of one entry, for `assay ledger verify --receipt`. It holds the case, refused text and all."""
    with _ledger(service) as ledger:
        return json_response(ledger.receipt(index))


@router.get("/v1/checkpoint", dependencies=[needs(Role.READ)])
def checkpoint(service: Served) -> Response:
    """The signed size and root of the log, and its verifier key, for `assay ledger verify --checkpoint --key`."""
    with _ledger(service) as ledger:
        note, key = ledger.checkpoint(), ledger.key()
    origin, size, root, *_ = note.split("\n")
    return json_response({"origin": origin, "size": int(size), "root": root, "note": note, "key": key})


@router.get("/health")
async def health() -> dict[str, str]:
    """It answers once the models are loaded, and does not wait in the queue."""
    return {"status": "ok"}


@router.get("/metrics", dependencies=[needs(Role.READ)], response_class=Response)
async def metrics(service: Served) -> Response:
    """In Prometheus's text format."""
    return Response(generate_latest(service.monitor.registry), media_type=CONTENT_TYPE_LATEST)
