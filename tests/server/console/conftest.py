from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

import assay
from assay.server.access import Keys
from assay.server.app import create_app
from assay.server.console import request
from tests.ledger.conftest import _throwaway_keys, cluster  # noqa: F401


@pytest.fixture(autouse=True)
def _any_speed(monkeypatch):
    monkeypatch.setattr(request, "SECONDS_TO_READ", 0)


@pytest.fixture
def guard():
    with assay.Guard(policy=assay.Policy(fast=True), ledger="ledger.db") as opened:
        yield opened


@pytest.fixture
def connect(guard):
    with ExitStack() as stack:

        def client(*, keys=None, named=None, guard=guard, **options):
            app = create_app(guard, keys=Keys(keys, named), **options)
            return stack.enter_context(TestClient(app, base_url="http://127.0.0.1"))

        yield client


@pytest.fixture
def client(connect):
    return connect()
