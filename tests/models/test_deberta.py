import hashlib
import json
import math
import os
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file

from assay.models.deberta import build
from assay.models.entailment import load_entailment
from assay.models.graph import WEIGHTS_FILE
from assay.models.runtime import CPU, Encoder, Tokenizer
from assay.models.store import ModelFiles

PUBLISHED = "cross-encoder/nli-deberta-v3-xsmall"
TEXTS = ["a", "a b c", "j i h g f e d c b a yes no", "a c e g i b d f h j " * 3 + "no no a b c d e f"]


def logits_by_the_paper(config, weights, ids):
    """DeBERTa one pair of tokens at a time, with nothing folded, sliced or skipped."""

    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + config["layer_norm_eps"])
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    def row(distance):
        near, farthest = config["position_buckets"] // 2, config["max_position_embeddings"] - 1
        if abs(distance) > near:
            steps = math.ceil(math.log(abs(distance) / near, farthest / near) * (near - 1))
            distance = int(math.copysign(near + steps, distance))
        return distance + 2 * near

    gelu = np.vectorize(lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2)
    x = norm(weights["deberta.embeddings.word_embeddings.weight"][ids].astype(float), "deberta.embeddings")
    table = norm(weights["deberta.encoder.rel_embeddings.weight"], "deberta.encoder")
    for layer in (f"deberta.encoder.layer.{index}" for index in range(config["num_hidden_layers"])):
        q, k, v = (dense(x, f"{layer}.attention.self.{part}_proj") for part in ("query", "key", "value"))
        table_q, table_k = (dense(table, f"{layer}.attention.self.{part}_proj") for part in ("query", "key"))
        attended = np.zeros_like(x)
        for head in np.split(np.arange(x.shape[1]), config["num_attention_heads"]):
            for i in range(len(ids)):
                terms = [q[i] * k[j] + q[i] * table_k[row(i - j)] + k[j] * table_q[row(i - j)] for j in range(len(ids))]
                shares = np.exp(np.array(terms)[:, head].sum(1) / math.sqrt(3 * len(head)))
                attended[i, head] = shares @ v[:, head] / shares.sum()
        x = norm(x + dense(attended, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        x = norm(x + dense(gelu(dense(x, f"{layer}.intermediate.dense")), f"{layer}.output.dense"), f"{layer}.output")
    return dense(gelu(dense(x[0], "pooler.dense")), "classifier")


@pytest.mark.parametrize("text", TEXTS)
def test_the_graph_computes_what_the_paper_says(tiny, tmp_path, text):
    config = json.loads((tiny / "config.json").read_text())
    build(config, tiny / "model.safetensors", tmp_path / "built.onnx")
    encoder, tokenizer = Encoder(tmp_path / "built.onnx", CPU), Tokenizer(tiny / "tokenizer.json")
    tokens = tokenizer.tokenize(text)
    wanted = logits_by_the_paper(config, load_file(tiny / "model.safetensors"), [1, *tokens.ids, 2])
    assert encoder.run(tokenizer.inputs(tokens)) == pytest.approx(wanted, abs=1e-4)


@pytest.mark.full
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_published_model_has_the_logits_of_transformers():
    transformers = pytest.importorskip("transformers")
    model = load_entailment(PUBLISHED)
    folder = ModelFiles(PUBLISHED).get("config.json").parent
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"))
    oracle = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    long = " ".join(f"Shelf {number} holds maps." for number in range(98))
    for pair in [("It is safe.", "It is not safe."), ("Café prices rose 3½%.", "Coffee costs more."), (long, "Maps.")]:
        wanted = oracle(tokenizer(*pair, return_tensors="pt").input_ids).logits[0].detach()
        inputs = model._tokenizer.inputs(*map(model._tokenizer.tokenize, pair))
        assert model._encoder.run(inputs) == pytest.approx(wanted.numpy(), abs=1e-4)
        contradiction, entailment, neutral = wanted.softmax(0).tolist()
        assert model.judge(*pair) == pytest.approx((entailment, neutral, contradiction), abs=1e-4)


@pytest.mark.full
@pytest.mark.parametrize(("in_8_bits", "tolerance"), [(False, 0.01), (True, 0.03)])
def test_the_graph_of_a_changed_checkpoint_computes_what_training_did(tiny, tmp_path, in_8_bits, tolerance):
    """Training works in 16 bits, hence the tolerance. The change itself moves the outputs by far more."""
    torch = pytest.importorskip("torch")
    from safetensors.torch import save_file

    from training.network import Network

    config = json.loads((tiny / "config.json").read_text())
    config["label2id"] = {label: int(number) for number, label in config["id2label"].items()}
    (tiny / "config.json").write_text(json.dumps(config))
    torch.manual_seed(0)
    network = Network(tiny, hints=3, rank=2, frozen=1, dropout=0.0, device="cpu").eval()
    ids, hints = torch.randint(17, (1, 50)), torch.randint(8, (1, 50))
    bits, network.peaks = (hints[..., None] >> torch.arange(3) & 1).float(), {}
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        unchanged = network(ids, bits, ids >= 0)[0].numpy()
    with torch.no_grad():
        for name, tensor in network.by_name.items():
            tensor += torch.randn_like(tensor) * name.endswith((".up", "hints"))
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        wanted = network(ids, bits, ids >= 0)[0].numpy()
    save_file(network.change(), tmp_path / "change.safetensors")

    build(
        config,
        tiny / "model.safetensors",
        tmp_path / "built.onnx",
        tmp_path / "change.safetensors",
        in_8_bits=in_8_bits,
    )
    found = Encoder(tmp_path / "built.onnx", CPU).run({"input_ids": ids[0].tolist(), "hints": hints[0].tolist()})
    assert abs(found - wanted).mean() < tolerance < abs(unchanged - wanted).mean() / 3


BUILD = """
import json, sys
from pathlib import Path
from assay.models.deberta import build
from assay.models.store import ModelFiles
from assay.support.trained import ENGLISH, change_of
files = ModelFiles(ENGLISH)
config = json.loads(files.get("config.json").read_text())
build(config, files.get("model.safetensors"), Path(sys.argv[1], "built.onnx"), change_of(ENGLISH), in_8_bits=True)
"""


@pytest.mark.full
def test_the_graph_is_the_same_however_many_threads_built_it(tmp_path):
    """The order of a sum moves its last bit, and that can round a weight the other way."""
    digests = set()
    for threads in ("1", "2"):
        subprocess.run(
            [sys.executable, "-c", BUILD, tmp_path], env=os.environ | {"OPENBLAS_NUM_THREADS": threads}, check=True
        )
        digests.add(hashlib.sha256((tmp_path / WEIGHTS_FILE).read_bytes()).digest())
        (tmp_path / WEIGHTS_FILE).unlink()
    assert len(digests) == 1
