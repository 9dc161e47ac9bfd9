"""DeBERTa-v3 with a trainable low-rank change, in torch. `assay.models.deberta` builds the same network for ONNX."""

import json
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

PROJECTIONS = (
    "attention.self.query_proj",
    "attention.self.key_proj",
    "attention.self.value_proj",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)
# The columns of a token's output. `assay.support.trained` reads them in this order.
CLASSES, ACTION, FAULT, WEIGHT, TOPIC, OUTPUTS = slice(0, 4), 4, 5, 6, slice(7, 71), 71
_WORDS = "deberta.embeddings.word_embeddings.weight"


class Network(nn.Module):
    def __init__(self, checkpoint: Path, hints: int, rank: int, frozen: int, dropout: float, device: str) -> None:
        """The first `frozen` layers stay as they are, and the hints go in above them."""
        super().__init__()
        self.config, self.dropout = json.loads((checkpoint / "config.json").read_text()), dropout
        tensors = load_file(checkpoint / "model.safetensors", device)
        self.frozen = {name: tensor.float() for name, tensor in tensors.items() if tensor.is_floating_point()}
        self.peaks: dict[str, Tensor] | None = None
        layers = [f"deberta.encoder.layer.{index}" for index in range(self.config["num_hidden_layers"])]

        trained = (*(f"{layer}." for layer in layers[frozen:]), "pooler.")
        learned = {name: one.clone() for name, one in self.frozen.items() if one.ndim == 1 and name.startswith(trained)}
        for name in [f"{layer}.{projection}" for layer in layers for projection in PROJECTIONS] + ["pooler.dense"]:
            outputs, inputs = self.frozen[f"{name}.weight"].shape
            if name.startswith(trained):
                learned[f"{name}.up"] = torch.zeros(outputs, rank)
                learned[f"{name}.down"] = torch.randn(rank, inputs) / inputs**0.5
            self.frozen[f"{name}.weight"] = self.frozen[f"{name}.weight"].bfloat16()
        width = self.config["hidden_size"]
        learned["hints"] = torch.zeros(hints, width)
        learned["classifier.weight"], learned["classifier.bias"] = (
            torch.randn(OUTPUTS, width) / 50,
            torch.zeros(OUTPUTS),
        )
        for row, label in enumerate(("entailment", "neutral", "contradiction"), 1):
            learned["classifier.weight"][row] = (
                self.frozen["classifier.weight"][self.config["label2id"][label]].cpu() / 2
            )
        self.layers, self.first, self.names = layers, layers[frozen], list(learned)
        self.learned = nn.ParameterList([tensor.to(device) for tensor in learned.values()])
        self.by_name = dict(zip(self.names, self.learned, strict=True))
        self.tensors = self.frozen | self.by_name

    def forward(self, ids: Tensor, hints: Tensor, present: Tensor) -> Tensor:
        """The outputs of each token. `present` is false for padding."""
        hidden = self._normalise(self.frozen[_WORDS][ids], "deberta.embeddings")
        table = self._normalise(self.frozen["deberta.encoder.rel_embeddings.weight"], "deberta.encoder")
        rows, distances = self._buckets(ids.shape[1]).to(ids.device).unique(return_inverse=True)
        padding = torch.where(present, 0.0, -1e4)[:, None, :].bfloat16()
        for layer in self.layers:
            if layer == self.first:
                hidden = hidden + hints @ self.by_name["hints"]
            attended = self._attend(hidden, table[rows], distances, padding, f"{layer}.attention.self")
            hidden = self._residual(hidden, attended, f"{layer}.attention.output")
            inner = functional.gelu(self._dense(hidden, f"{layer}.intermediate.dense"))
            hidden = self._residual(hidden, inner, f"{layer}.output")
        pooled = self._drop(functional.gelu(self._dense(hidden, "pooler.dense")))
        return functional.linear(pooled, self.by_name["classifier.weight"], self.by_name["classifier.bias"]).float()

    def change(self) -> dict[str, Tensor]:
        """What ships: the low-rank factors in 8 bits with a scale for each row, and the small tensors whole."""
        tensors = {f"{name}.peaks": peaks.half() for name, peaks in (self.peaks or {}).items()}
        for name, tensor in self.by_name.items():
            if name.endswith((".up", ".down")):
                scale = (tensor.abs().amax(1, keepdim=True) / 127).clamp_min(1e-7).half()
                tensors[name] = (tensor / scale).round().clamp(-127, 127).to(torch.int8)
                tensors[f"{name}_scale"] = scale
            else:
                tensors[name] = tensor.half()
        return {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}

    def _buckets(self, tokens: int) -> Tensor:
        """The row of the table of distances for each distance from `tokens` down to `1 - tokens`."""
        buckets, longest = self.config["position_buckets"], self.config["max_position_embeddings"]
        near, distance = buckets // 2, np.arange(tokens, -tokens, -1)
        ratio = np.log(np.maximum(abs(distance), near) / near) / np.log((longest - 1) / near)
        bucket = np.where(abs(distance) <= near, distance, np.sign(distance) * (np.ceil(ratio * (near - 1)) + near))
        return torch.from_numpy(np.clip(bucket + buckets, 0, 2 * buckets - 1).astype(np.int64))

    def _attend(self, hidden: Tensor, table: Tensor, distances: Tensor, padding: Tensor, name: str) -> Tensor:
        def heads(value: Tensor) -> Tensor:
            return value.unflatten(-1, (self.config["num_attention_heads"], -1)).movedim(-2, 0).contiguous()

        query, key, value = (heads(self._dense(hidden, f"{name}.{part}_proj")) for part in ("query", "key", "value"))
        scale = (3 * query.shape[-1]) ** -0.5
        with torch.set_grad_enabled(torch.is_grad_enabled() and table.is_cuda):  # too dear on a CPU for what it adds
            as_key = heads(self._dense(table, f"{name}.key_proj"))[:, distances]
            as_query = heads(self._dense(table, f"{name}.query_proj") * scale)[:, distances.flip(0).roll(1)]
        query = query * scale
        scores = query @ key.mT + _by_pair(query, as_key) + _by_pair(key, as_query).mT + padding
        return (scores.softmax(-1, scores.dtype) @ value).movedim(0, -2).flatten(2)

    def _residual(self, before: Tensor, value: Tensor, name: str) -> Tensor:
        return self._normalise(before + self._drop(self._dense(value, f"{name}.dense")), name)

    def _dense(self, value: Tensor, name: str) -> Tensor:
        if self.peaks is not None and value.ndim == 3:
            peaks = value.abs().amax((0, 1)).float()
            self.peaks[name] = torch.maximum(self.peaks.get(name, peaks), peaks)
        value = value.to(self.frozen[f"{name}.weight"].dtype)
        output = functional.linear(value, self.frozen[f"{name}.weight"], self.tensors[f"{name}.bias"])
        if f"{name}.up" not in self.by_name:
            return output
        return output + value @ self.by_name[f"{name}.down"].T @ self.by_name[f"{name}.up"].T

    def _normalise(self, value: Tensor, name: str) -> Tensor:
        scale, bias = (self.tensors[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(value, scale.shape, scale, bias, self.config["layer_norm_eps"])

    def _drop(self, value: Tensor) -> Tensor:
        return functional.dropout(value, self.dropout, self.training)


def _by_pair(content: Tensor, distances: Tensor) -> Tensor:
    """Each token's score for its distance to each other token. A skewed view is quicker than a gather."""
    tokens = content.shape[-2]
    scores = (content.flatten(1, 2) @ distances.mT).unflatten(1, (-1, tokens))
    return scores.flatten(-2)[..., tokens:].unflatten(-1, (tokens, 2 * tokens - 1))[..., :tokens]
