import threading
from contextlib import ExitStack

import pytest

from tests.server.scripted import Scripted, running


@pytest.fixture
def upstream():
    with Scripted() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def start(upstream):
    with ExitStack() as stack:
        yield lambda url=upstream.url, **options: stack.enter_context(running(url, **options))


@pytest.fixture
def proxy(start):
    return start()


@pytest.fixture
def known_model(monkeypatch):
    """As after a model's first reply, which has shown that it does not begin inside its reasoning."""
    monkeypatch.setattr("assay.server.exchange.Exchange.reasons_first", False)
