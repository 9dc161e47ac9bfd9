"""The manual's loop on two real models: check the small one, harvest its errors, pin it, and score the larger."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from assay.repair import Endpoint
from tests.real_model import SMALL_MODEL, serve

LARGER_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
SAMPLE, TOKENS = 32, 24
QUESTIONS = [f"What is {task}?" for task in ("6 + 7", "12 * 12", "81 - 29", "23 * 17", "25% of 80", "96 / 8")]


def assay(folder, *arguments):
    print("$ assay", *arguments, flush=True)
    run = subprocess.run([sys.executable, "-m", "assay", *arguments], cwd=folder, check=False)
    if run.returncode > 1:
        sys.exit(run.returncode)


def options(served):
    tasks = ("--fixtures", "caught.jsonl", "--sample", str(SAMPLE), "--max-tokens", str(TOKENS))
    return (*tasks, "--policy", "serial.toml", "--model", served.name, "--base-url", served.base_url)


def main(folder):
    with serve(SMALL_MODEL) as small:
        # One request at a time, since the server has one thread.
        settings = f'name = "{small.name}"\nbase_url = "{small.base_url}"\nconcurrency = 1\ntimeout = 300\n'
        (folder / "serial.toml").write_text(f"[model]\n{settings}")
        model = Endpoint(small.name, base_url=small.base_url, temperature=0, max_tokens=4 * TOKENS, timeout=300)
        replies = ((question, model.complete(question)) for question in QUESTIONS)
        rows = (json.dumps({"question": question, "answer": reply.text}) for question, reply in replies if reply.ok)
        (folder / "answers.jsonl").write_text("\n".join(rows))
        assay(folder, "check", "answers.jsonl")
        assay(folder, "ledger", "harvest", "--out", "caught.jsonl")
        assay(folder, "battery", "pin", *options(small))
    with serve(LARGER_MODEL) as larger:
        assay(folder, "battery", "run", *options(larger), "--out", "child.json")
    assay(folder, "battery", "score", "--child", "child.json")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
