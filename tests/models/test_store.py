import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from assay.models.store import built

MODEL = "cross-encoder/nli-deberta-v3-xsmall"
REVISION = "a150876415327c80daeff35ca6f68f5ed8cf5c24"


@pytest.fixture
def hub(tiny):
    """A hub on this machine that serves the tiny checkpoint under any name, and lists what it was asked."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            file = tiny / self.path.rpartition("/")[2]
            body = file.read_bytes() if file.is_file() else b""
            self.send_response(200 if body else 404)
            self.send_header("X-Repo-Commit", REVISION)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            if not body and not (tiny / "is_a_mirror").exists():  # a mirror gives a plain 404
                self.send_header("X-Error-Code", "EntryNotFound")
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def load_in_a_new_process(address, tmp_path, **variables):
    script = f"from assay.models.entailment import load_entailment; print(load_entailment({MODEL!r}).judge('a', 'b'))"
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    own = {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path / "hf"), "no_proxy": "127.0.0.1", **variables}
    return subprocess.run([sys.executable, "-c", script], env=inherited | own, capture_output=True, text=True)


def test_the_hub_is_asked_for_the_pinned_files_once_and_for_nothing_else(hub, tmp_path):
    address, asked = hub
    first = load_in_a_new_process(address, tmp_path)
    assert first.stdout.startswith("Judgement("), first.stderr
    assert "Fetching model.safetensors" in first.stderr
    names = ("config.json", "model.safetensors", "tokenizer.json")
    assert set(asked) == {f"/{MODEL}/resolve/{REVISION}/{name}" for name in names}

    asked.clear()
    second = load_in_a_new_process(address, tmp_path)
    assert (second.stdout, second.stderr, asked) == (first.stdout, "", [])


@pytest.mark.parametrize("is_a_mirror", [False, True])
def test_a_file_that_the_hub_lacks_is_named(hub, tiny, tmp_path, is_a_mirror):
    if is_a_mirror:
        (tiny / "is_a_mirror").touch()
    (tiny / "tokenizer.json").unlink()
    assert "could not be loaded: it has no tokenizer.json" in load_in_a_new_process(hub[0], tmp_path).stderr


def test_a_first_use_offline_says_what_is_missing(hub, tmp_path):
    address, asked = hub
    assert "config.json is not on this machine" in load_in_a_new_process(address, tmp_path, HF_HUB_OFFLINE="1").stderr
    assert asked == []


def test_a_build_is_kept_until_its_input_changes(cache, tmp_path):
    source = tmp_path / "weights"
    source.write_text("one")
    first = built("copy", [source], lambda target: target.write_text("first"))
    assert first.is_relative_to(cache)
    assert built("copy", [source], lambda target: target.write_text("second")).read_text() == "first"
    source.write_text("changed")
    assert built("copy", [source], lambda target: target.write_text("third")).read_text() == "third"


def test_a_build_that_stopped_half_way_is_not_used(cache):
    def stop(target):
        target.write_text("half")
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        built("copy", [], stop)
    assert built("copy", [], lambda target: target.write_text("whole")).read_text() == "whole"
