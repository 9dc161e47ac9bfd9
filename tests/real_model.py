"""A real small chat model behind a real OpenAI-compatible server on loopback."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

import pytest

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_SECONDS_TO_START = 600


class Served(NamedTuple):
    name: str
    base_url: str


def _is_up(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


@contextmanager
def serve(name=SMALL_MODEL):
    """Run `transformers serve` with one thread, and stop it afterwards."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", name, "--device", "cpu", "--dtype", "float32"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    with tempfile.TemporaryFile("w+") as log, subprocess.Popen(command, stdout=log, stderr=log, env=environment) as run:
        try:
            deadline = time.monotonic() + _SECONDS_TO_START
            while not _is_up(port):
                if run.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"`transformers serve` did not start:\n{log.read()[-2000:]}")
                time.sleep(0.5)
            yield Served(name, f"http://127.0.0.1:{port}/v1")
        finally:
            run.kill()


@pytest.fixture(scope="session")
def real_model():
    """For tests marked `full`. It starts once, however many use it."""
    with serve() as served:
        yield served
