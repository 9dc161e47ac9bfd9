"""An upstream on loopback that says what a test tells it to, and Assay in front of it."""

import json
import select
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anthropic
import httpx
import openai
from prometheus_client.parser import text_string_to_metric_families

import assay
from assay.server.access import Keys
from assay.server.app import create_app
from assay.server.listen import bind, server_of, url_of
from assay.server.upstream import Upstream

SOURCE = "Unused items can be returned within 30 days."
WRONG = "You have 90 days to return it."
NOTICE = "This answer was withheld because it did not pass its checks."
PATIENCE = 60
"""Seconds. Only a failing test waits so long."""
DONE = b"data: [DONE]\n\n"
USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}
BREAK, UNTIL_HANG_UP = object(), object()
_FRAME = {"id": "chatcmpl-1", "created": 1, "model": "m"}


def choice(content, index=0, finish_reason="stop", **message):
    message = {"role": "assistant", "content": content, **message}
    return {"index": index, "finish_reason": finish_reason, "message": message}


def completion(*choices, **fields):
    choices = [choice(one, index) if isinstance(one, str) else one for index, one in enumerate(choices)]
    return _FRAME | {"object": "chat.completion", "choices": choices, "usage": USAGE} | fields


def chunk(content=None, *, index=0, finish_reason=None, beside=(), **delta):
    delta = delta if content is None else {"content": content, **delta}
    piece = {"index": index, "delta": delta, "finish_reason": finish_reason, **dict(beside)}
    return _FRAME | {"object": "chat.completion.chunk", "choices": [piece]}


def words(text):
    first, *rest = text.split(" ")
    return [chunk(first), *(chunk(f" {word}") for word in rest)]


def ending(finish_reason="stop"):
    return [chunk(finish_reason=finish_reason), DONE]


def encoded(part):
    return part if isinstance(part, bytes) else f"data: {json.dumps(part, ensure_ascii=False)}\n\n".encode()


@dataclass
class Whole:
    body: dict | bytes
    status: int = 200
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.paths.append(self.path)
        self.server.headers.append({name.lower(): value for name, value in self.headers.items()})
        self.server.bodies.append(json.loads(raw or "null"))
        self.server.asked.set()
        reply = self.server.reply
        reply = reply(self.server.bodies[-1]) if callable(reply) else reply
        if reply is UNTIL_HANG_UP:
            self._wait_for_hang_up()
        elif isinstance(reply, list):
            self._stream(reply)
        else:
            self._whole(reply if isinstance(reply, Whole) else Whole(reply))

    do_GET = do_POST

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _whole(self, reply):
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self._begin(reply.status, {"content-type": "application/json", "content-length": len(body)} | reply.headers)
        self.wfile.write(body)

    def _stream(self, parts):
        self._begin(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for part in parts:
            if part is UNTIL_HANG_UP:
                return self._wait_for_hang_up()
            if part is BREAK or (isinstance(part, threading.Event) and not part.wait(PATIENCE)):
                self.close_connection = True
                return None
            if not isinstance(part, threading.Event):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(encoded(part)), encoded(part)))
        return self.wfile.write(b"0\r\n\r\n")

    def _wait_for_hang_up(self):
        self.close_connection = True
        if select.select([self.connection], [], [], PATIENCE)[0]:
            self.server.hung_up.set()

    def log_message(self, *_):
        pass


class Scripted(ThreadingHTTPServer):
    """`reply` is a body, a `Whole`, or a stream: a list of events, raw bytes, and `threading.Event`s to wait for.

    It may also be a function from the request's body to one of those.
    """

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.reply = completion(SOURCE)
        self.paths, self.headers, self.bodies = [], [], []
        self.asked, self.hung_up = threading.Event(), threading.Event()

    def handle_error(self, *_):
        """The proxy has hung up."""


class Running:
    """Assay on a free port, with the official client and a plain one."""

    def __init__(self, url, guard, stop):
        self.url, self.guard, self.stop = url, guard, stop
        self.http = httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False, verify=False)
        own = openai.DefaultHttpxClient(trust_env=False, verify=False)  # loading certificates takes longer than a test
        self.client = openai.OpenAI(base_url=f"{url}/v1", api_key="callers", max_retries=0, http_client=own)
        own = anthropic.DefaultHttpxClient(trust_env=False, verify=False)
        self.anthropic = anthropic.Anthropic(base_url=url, api_key="callers", max_retries=0, http_client=own)
        options = {"api_key": "callers", "api_version": "2024-10-21", "max_retries": 0}
        own = openai.DefaultHttpxClient(trust_env=False, verify=False)
        self.azure = openai.AzureOpenAI(azure_endpoint=url, http_client=own, **options)

    def chat(self, *, given=None, messages=None, raw=False, **options):
        completions = self.client.chat.completions
        return (completions.with_raw_response if raw else completions).create(
            model="m",
            messages=messages or [{"role": "user", "content": "How long do I have?"}],
            extra_body={"assay": {"sources": [SOURCE]} if given is None else given},
            **options,
        )

    def sent(self, **options):
        """Every byte that the client is sent."""
        response = self.chat(raw=True, **options).http_response
        return f"{dict(response.headers)}{response.read().decode()}"

    def entries(self):
        """Once the server has drained."""
        self.stop()
        return list(self.guard.ledger.entries(kind="verdict"))


@contextmanager
def running(upstream, *, policy=None, checks=(), keys=None, upstream_key=None, ledger="ledger.db", **options):
    guard = assay.Guard(policy=assay.Policy(**{"fast": True} | (policy or {})), ledger=ledger, checks=checks)
    app = create_app(guard, upstream=upstream and Upstream(upstream, key=upstream_key), keys=Keys(keys), **options)
    with guard, bind("127.0.0.1", 0, Keys()) as listener:
        server = server_of(app)
        thread = threading.Thread(target=server.run, args=([listener],))

        def stop():
            for client in (served.http, served.client, served.anthropic, served.azure):
                client.close()
            server.should_exit = True
            thread.join()

        served = Running(url_of(listener), guard, stop)
        thread.start()
        try:
            yield served
        finally:
            stop()


def metrics(proxy):
    families = text_string_to_metric_families(proxy.http.get("/metrics").text)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def text_of(chunks, index=0):
    return "".join(one.delta.content or "" for each in chunks for one in each.choices if one.index == index)
