"""golden.jsonl is the contract of each key: a row may be added to it, and none may change."""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from typer.testing import CliRunner

from assay.canon import Form, RejectedError, canonicalize, forms, register, registry
from assay.cli.main import app
from assay.core.errors import InputError
from assay.maths import symbolic

GOLDEN_FILE = Path(__file__).with_name("golden.jsonl")
GOLDEN = [json.loads(line) for line in GOLDEN_FILE.read_text(encoding="utf-8").splitlines()]
ACCEPTED = [row for row in GOLDEN if "text" in row]


@pytest.mark.parametrize("row", GOLDEN, ids=lambda row: f"{row['form']} {row['input'][:30]!a}")
def test_golden(row):
    try:
        result = canonicalize(row["form"], row["input"])
        found = {"text": result.text, "losses": list(result.losses)}
    except RejectedError as error:
        found = {"rejected": error.code}
    assert {"form": row["form"], "input": row["input"], **found} == row


def test_the_example_of_each_of_the_sixteen_is_golden():
    assert len(forms()) == 16
    assert {(form.key, form.example) for form in forms().values()} <= {(row["form"], row["input"]) for row in ACCEPTED}


@pytest.mark.parametrize("seed", ["1", "4242"])
def test_any_hash_seed_gives_the_same_bytes_from_a_script_with_no_main_guard(seed):
    Path("script.py").write_text(
        "import json, sys\nfrom assay.canon import canonicalize\n"
        "for row in json.load(sys.stdin): print(canonicalize(row['form'], row['input']).sha256)\n"
    )
    run = subprocess.run(
        [sys.executable, "-W", "error", "script.py"],
        input=json.dumps(ACCEPTED),
        env=os.environ | {"PYTHONHASHSEED": seed},
        capture_output=True,
        text=True,
        check=True,
    )
    assert run.stdout.split() == [hashlib.sha256(row["text"].encode()).hexdigest() for row in ACCEPTED]
    assert run.stderr == ""


def test_threads_get_their_own_answers_after_a_worker_was_ended():
    assert symbolic.attempt({"do": "expand", "of": "(a + b + c + x + y + z)^60"}, 0.1)["error"] == "timed_out"
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(lambda n: canonicalize("calculus-derivative@v1", f"x^{n}").text, range(3, 12)))
    assert found == [f"{n}*x^{n - 1}" for n in range(3, 12)]


@pytest.mark.parametrize("key", list(forms()))
@pytest.mark.parametrize("text", ["\ud800", "a" * (2**20 + 1)], ids=["surrogate", "long"])
def test_what_no_form_can_hold_is_rejected(key, text):
    with pytest.raises(RejectedError):
        canonicalize(key, text)


def test_a_form_of_ones_own_takes_its_key_once(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})
    register(Form("upper@v1", "Capitals", "a", lambda text: (text.upper(), ["case"])))
    assert (canonicalize("upper@v1", "é").bytes, canonicalize("upper@v1", "é").losses) == ("É".encode(), ("case",))
    for key in ("upper@v1", "text@v1", "no-version"):
        with pytest.raises(InputError, match=key):
            register(Form(key, "", "", lambda text: (text, [])))


def canon(*arguments, piped=None):
    return CliRunner().invoke(app, ["canon", *arguments], input=piped)


def test_the_command_lists_and_applies_forms():
    assert [row["key"] for row in json.loads(canon("--format", "json").stdout)] == list(forms())
    assert f"canonical_bytes_sha256: {hashlib.sha256(b'-1/2').hexdigest()}" in canon("arithmetic@v1", "-0.5").stdout
    assert "preview: a \\x1b[31m" in canon("text@v1", "-", piped="a\n\x1b[31m").stdout
    assert "divides by zero" in str(canon("arithmetic@v1", "1/0").exception)


def test_the_picture_is_only_a_view(monkeypatch):
    arguments = ("function-sampled@v1", "1/x", "--png", "f.png", "--format", "json")
    drawn = json.loads(canon(*arguments).stdout)
    assert Path(drawn["png_path"]).read_bytes().startswith(b"\x89PNG")
    assert drawn["grid"] == {"from": "-5", "to": "5", "points": "101", "step": "1/1000000"}
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    run = canon(*arguments)
    assert json.loads(run.stdout) == drawn | {"png_path": None}
    assert "plot" in run.stderr
