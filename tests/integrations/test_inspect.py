"""The scorer in a real evaluation. That runs in a process of its own, since Inspect patches asyncio and logging."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

EVALUATION = """
import json
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from assay.integrations.inspect import admitted

returns = {"sources": ["Unused items can be returned within 30 days."]}
rows = {
    "right": ("So it is 1/2.", "0.5", None),
    "unit": ("Take 25 g.", "25 mg", None),
    "either": ("The answer is 3.", ["2", "3"], None),
    "both letters": ("ANSWER: A,C", ["A", "C"], None),
    "one letter": ("ANSWER: A", ["A", "C"], None),
    "gibberish": ("qwfp zxcv", "42", None),
    "nothing": ("Paris is lovely.", "", None),
    "grounded": ("Unused items can be returned within 30 days.", "", returns),
    "mendable": ("Unused items can be returned within 90 days.", "", returns),
    "huge": ("x" * 1_100_000, "42", None),
}

def reply(messages, *_):
    output = ModelOutput.from_content("mockllm/model", rows[messages[-1].text][0])
    output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
    return output

samples = [Sample(id=id, input=id, target=target, metadata=more) for id, (_, target, more) in rows.items()]
task = Task(dataset=samples, scorer=admitted(policy="assay.toml", fast=True))
[log] = eval(task, model=get_model("mockllm/model", custom_outputs=reply), display="none", log_dir="logs")
log = read_eval_log(log.location)
assert log.status == "success", log.error
scores = {sample.id: sample.scores["admitted"].model_dump() for sample in log.samples}
print(json.dumps([log.results.scores[0].metrics["accuracy"].value, scores]))
"""


@pytest.mark.full
def test_an_evaluation_with_the_mock_model(tmp_path):
    Path("assay.toml").write_text("[repair]\n")
    home = os.environ | {"XDG_DATA_HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    run = subprocess.run([sys.executable, "-c", EVALUATION], capture_output=True, text=True, env=home, check=False)
    assert run.returncode == 0, run.stderr
    accuracy, scores = json.loads(run.stdout)
    assert {id: score["value"] for id, score in scores.items()} == {
        "right": "C",
        "unit": "I",
        "either": "C",
        "both letters": "C",
        "one letter": "I",
        "gibberish": "N",
        "nothing": "N",
        "grounded": "C",
        "mendable": "I",
        "huge": "N",
    }
    assert accuracy == 4 / 10
    assert "»90 days«" in scores["mendable"]["explanation"]
    assert scores["mendable"]["metadata"]["reason"] == "quantity_mismatch"
    assert "past the limit" in scores["huge"]["explanation"]
