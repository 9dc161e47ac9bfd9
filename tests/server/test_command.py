"""`assay serve` as a process, and what it will not start with."""

import os
import re
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import openai
import pytest
from typer.testing import CliRunner

from assay.cli.main import app
from assay.core.errors import AssayError
from assay.ledger import Ledger
from tests.server.scripted import NOTICE, PATIENCE, SOURCE, chunk, ending, text_of


@contextmanager
def command(*options, **environment):
    line = [sys.executable, "-m", "assay", "serve", "--port", "0", "--fast", "--ledger", "ledger.db", *options]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/v1", process.stderr.readline())[0]
            with openai.OpenAI(base_url=url, api_key="callers", max_retries=0) as client:
                yield process, client
        finally:
            process.kill()


def test_sigterm_lets_a_stream_finish_and_records_it(upstream):
    stopping = threading.Event()
    options = ("--upstream", upstream.url.removesuffix("/v1"), "--upstream-key-env", "UP")
    with command(*options, UP="sk-up", ASSAY_CALL_KEY="callers") as (process, client):
        messages = [{"role": "system", "content": SOURCE}]
        client.chat.completions.create(model="m", messages=messages)  # a first stream would hold the courtesy
        upstream.reply = [chunk("Happy to help. "), stopping, chunk(SOURCE), *ending()]
        stream = client.chat.completions.create(model="m", messages=messages, stream=True)
        chunks = [next(stream), next(stream)]
        process.send_signal(signal.SIGTERM)
        with pytest.raises(openai.APIConnectionError):
            for _ in range(10_000):  # until it takes no new request
                with suppress(openai.NotFoundError):
                    client.responses.retrieve("resp_1")
        stopping.set()
        chunks += stream
        assert (text_of(chunks), chunks[-1].assay["decision"]) == (f"Happy to help. {SOURCE}", "admitted")
        assert process.wait(PATIENCE) == 0
        assert not re.search("callers|sk-up|Traceback", process.stderr.read())
    assert (upstream.paths, upstream.headers[0]["authorization"]) == (["/v1/chat/completions"] * 2, "Bearer sk-up")
    with Ledger("ledger.db") as ledger:
        assert len(list(ledger.entries())) == 2 and ledger.verify()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--host 0.0.0.0", "needs a key"),
        ("--upstream localhost:1", "in full"),
        ("--upstream http://me:secret@localhost:1", "cannot hold a password"),
        ("--upstream http://localhost:1 --upstream-key-env secret", "is not set"),
        ("--upstream-key-env HOME", "goes with --upstream"),
        ("--model m --base-url http://localhost:1", "the server to guard is --upstream"),
        ("--judge", "needs a chat model"),
        ("--watch --repair", "one mode"),
        ("--ledger file/ledger.db", "ledger"),
        ("--policy file", "unknown key `serve.unverifed`"),
    ],
)
def test_bad_set_up_is_named_before_any_request_is_taken(options, cause):
    Path("file").write_text('[serve]\nunverifed = "block"\n')
    error = CliRunner().invoke(app, ["serve", "--fast", "--port", "0", *options.split()]).exception
    assert isinstance(error, AssayError) and cause in str(error) and "secret" not in str(error)


def test_a_server_that_cannot_load_its_models_does_not_start():
    Path("policy.toml").write_text('[checks.grounding]\nmodel = "./no-such-model"\n')
    error = CliRunner().invoke(app, ["serve", "--port", "0", "--workers", "1", "--policy", "policy.toml"]).exception
    assert isinstance(error, AssayError) and "no-such-model" in str(error) and "--fast" in str(error)


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = CliRunner().invoke(app, ["serve", "--port", str(taken.getsockname()[1])])
    assert "another --host or --port" in str(result.exception)


@pytest.mark.full
def test_a_real_model_is_relayed_word_for_word_and_refused_when_it_is_wrong(real_model):
    ask = {"model": real_model.name, "max_tokens": 24, "temperature": 0}
    ask["messages"] = [{"role": "user", "content": "What is the capital of France?"}]
    with (
        command("--upstream", real_model.base_url) as (_, client),
        openai.OpenAI(base_url=real_model.base_url, api_key="none") as direct,
    ):
        said = direct.chat.completions.create(**ask).choices[0].message.content
        assert "Paris" in said
        chunks = list(client.chat.completions.create(**ask, stream=True))
        assert (text_of(chunks), chunks[-1].assay["decision"]) == (said, "unverified")
        right = client.chat.completions.create(**ask, extra_body={"assay": {"reference": "Paris"}})
        assert (right.choices[0].message.content, right.assay["decision"]) == (said, "admitted")
        wrong = client.chat.completions.create(**ask, stream=True, extra_body={"assay": {"reference": "Lyon"}})
        assert text_of(wrong) == NOTICE
        response = client.responses.create(model=real_model.name, input=ask["messages"], max_output_tokens=24)
        assert "Paris" in response.output_text and response.assay["receipt"] == 3
