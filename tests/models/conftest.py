import json

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

WORDS = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "yes", "no", "maybe", *"abcdefghij"]
WIDTH, INNER = 16, 24
CONFIG = {
    "model_type": "deberta-v2",
    "id2label": {"0": "contradiction", "1": "entailment", "2": "neutral"},
    "vocab_size": len(WORDS),
    "hidden_size": WIDTH,
    "pooler_hidden_size": WIDTH,
    "intermediate_size": INNER,
    "num_attention_heads": 2,
    "num_hidden_layers": 2,
    "hidden_act": "gelu",
    "layer_norm_eps": 1e-7,
    "max_position_embeddings": 40,
    "position_buckets": 8,
    "pos_att_type": ["p2c", "c2p"],
    "position_biased_input": False,
    "relative_attention": True,
    "share_att_key": True,
    "norm_rel_ebd": "layer_norm",
    "type_vocab_size": 0,
}


def random_weights():
    shapes = {"pooler.dense": (WIDTH, WIDTH), "classifier": (3, WIDTH)}
    shapes |= {f"deberta.{part}.LayerNorm": (WIDTH,) for part in ("embeddings", "encoder")}
    for layer in (f"deberta.encoder.layer.{index}" for index in range(CONFIG["num_hidden_layers"])):
        shapes |= {f"{layer}.attention.self.{part}_proj": (WIDTH, WIDTH) for part in ("query", "key", "value")}
        shapes |= {f"{layer}.{part}.LayerNorm": (WIDTH,) for part in ("attention.output", "output")}
        shapes[f"{layer}.attention.output.dense"] = (WIDTH, WIDTH)
        shapes[f"{layer}.intermediate.dense"] = (INNER, WIDTH)
        shapes[f"{layer}.output.dense"] = (WIDTH, INNER)
    sizes = {f"{name}.weight": shape for name, shape in shapes.items()}
    sizes |= {f"{name}.bias": shape[:1] for name, shape in shapes.items()}
    sizes["deberta.embeddings.word_embeddings.weight"] = (len(WORDS), WIDTH)
    sizes["deberta.encoder.rel_embeddings.weight"] = (2 * CONFIG["position_buckets"], WIDTH)
    random = np.random.default_rng(0)
    return {
        name: random.normal(name.endswith("LayerNorm.weight"), 0.3, shape).astype(np.float32)
        for name, shape in sizes.items()
    }


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "assay" / "models"


@pytest.fixture
def tiny(tmp_path, cache):
    """A folder that holds a DeBERTa-v3 checkpoint of random weights."""
    folder = tmp_path / "tiny"
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(CONFIG))
    save_file(random_weights(), folder / "model.safetensors", metadata={"format": "pt"})
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(WORDS)}, "[UNK]"))
    tokenizer.add_special_tokens(WORDS[:4])
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1", [("[CLS]", 1), ("[SEP]", 2)]
    )
    tokenizer.enable_truncation(8)  # published tokenizers often come so, and it must be undone
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder
