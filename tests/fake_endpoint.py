"""An OpenAI-compatible server on loopback that says what a test tells it to."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


def completion(text, finish_reason="stop", **message):
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": text, **message}}
    return {"id": "c", "choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 20}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.headers.append({name.lower(): value for name, value in self.headers.items()})
        reply = self.server.respond(body)
        status, reply = reply if isinstance(reply, tuple) else (200, reply)
        reply = completion(reply) if isinstance(reply, str) else reply
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Retry-After-Ms": 1}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class FakeEndpoint(ThreadingHTTPServer):
    """`respond(request)` gives a text, a completion, raw bytes, or a status with one of those."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.base_url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.headers = [], []
        self.respond = lambda request: "Hello."

    def handle_error(self, *_):
        """A client that timed out has hung up."""


@pytest.fixture
def fake_endpoint():
    with FakeEndpoint() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
