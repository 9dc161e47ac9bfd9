"""With the default models, which the other tests have cached or now fetch."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from assay.core.check import ModelRef
from assay.models.entailment import load_entailment
from assay.models.errors import ModelError
from assay.models.fetch import fetch_models
from assay.models.store import ModelFiles

EXAMPLES = Path(__file__).parents[2] / "examples"
PARAPHRASE = {"answer": "Parcels get to you fast.", "sources": ["Our deliveries are quick."]}

# It ends the process, since a library might catch an exception and go on.
WATCHED = """
import os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print(event, arguments, file=sys.stderr, flush=True)
        os._exit(99)
sys.addaudithook(watch)
from assay.cli.main import main
main()
"""


def offline(*arguments, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "HF_HUB_OFFLINE"}
    command = [sys.executable, "-c", WATCHED, *arguments]
    return subprocess.run(command, env=inherited | variables, capture_output=True, text=True, check=False)


def use_both_models(**variables):
    Path("rows.jsonl").write_text(json.dumps(PARAPHRASE))
    check = offline("check", "rows.jsonl", "--no-ledger", "--format", "jsonl", **variables)
    choose = offline("choose", EXAMPLES / "requests.csv", "--examples", EXAMPLES / "routes.csv", **variables)
    assert (check.returncode, choose.returncode) == (0, 0), check.stderr + choose.stderr
    assert "could not be loaded" not in check.stdout
    return check.stdout, choose.stdout


@pytest.mark.full
def test_once_fetched_or_carried_over_the_models_need_no_connection(tmp_path):
    command = [sys.executable, "-m", "assay", "models", "fetch", "--to", "copies", "--format", "json"]
    models = json.loads(subprocess.check_output(command))
    assert [Path(model["folder"]).parent for model in models] == [tmp_path / "copies"] * 3
    assert not any(path.is_symlink() for path in Path("copies").rglob("*"))

    bare = {"HF_HOME": "empty", "HF_HUB_CACHE": "empty", "XDG_CACHE_HOME": "empty"}
    assert use_both_models(ASSAY_MODELS=str(Path("copies").rename("carried")), **bare) == use_both_models()
    with socket.create_server(("127.0.0.1", 0)) as hub:  # with no model at all, the watch does catch the attempt
        bare["HF_ENDPOINT"] = f"http://127.0.0.1:{hub.getsockname()[1]}"
        assert offline("check", "rows.jsonl", "--no-ledger", **bare).returncode == 99


def test_a_model_that_was_not_carried_is_named_and_not_fetched(monkeypatch):
    monkeypatch.setenv("ASSAY_MODELS", "carried")
    with pytest.raises(ModelError, match=r"there is no carried/owner--name@v2; make it with"):
        ModelFiles("owner/name@v2").get("config.json")


def test_a_folder_is_read_in_place_whatever_was_carried(tiny, monkeypatch):
    monkeypatch.setenv("ASSAY_MODELS", "carried")
    assert ModelFiles(str(tiny)).get("config.json") == tiny / "config.json"


def test_a_damaged_model_fails_the_fetch(tiny):
    (tiny / "tokenizer.json").write_text("{")
    with pytest.raises(ModelError, match="tiny could not be loaded"):
        fetch_models([ModelRef(str(tiny), load_entailment)], to=None)
