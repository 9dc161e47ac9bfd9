"""A DeBERTa-v3 classifier as an ONNX graph, built from its safetensors and any trained change to them.

Attention adds three scores for tokens i and j: content to content, content of i to the distance i - j, and content
of j to that distance. The projections of the distances do not depend on the input, so they are computed here, once.

A plain checkpoint classifies a sequence, in 32-bit floats. A changed one also takes hints and classifies every token.
Its change holds the largest input that each projection met in training, which lets the projections run in 8 bits.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto
from safetensors import safe_open
from safetensors.numpy import load_file

from assay.core.jsontext import Json
from assay.models.graph import WEIGHTS_FILE, Graph
from assay.models.runtime import MAX_TOKENS

Floats = NDArray[np.float32]

_INT64 = TensorProto.INT64
_WEIGHT_STEPS = 63
"""Weights take 7 bits: with 8, the sums overflow on processors that lack VNNI."""


def build(
    config: Mapping[str, Json], checkpoint: Path, target: Path, change: Path | None = None, *, in_8_bits: bool = False
) -> None:
    """Write the graph to `target`, and its weights beside it."""
    with (target.parent / WEIGHTS_FILE).open("wb") as weights:
        graph = Graph(weights)
        logits = _Classifier(config, checkpoint, load_file(change) if change else {}, graph, in_8_bits).logits()
    target.write_bytes(graph.finish(["input_ids", "hints"] if change else ["input_ids"], logits).SerializeToString())


def distance_buckets(tokens: int, buckets: int, farthest: int) -> NDArray[np.int64]:
    """For tokens i and j, the row of the table of distances: exact when near, on a log scale when far."""
    near = buckets // 2
    distance = np.subtract.outer(np.arange(tokens), np.arange(tokens))
    ratio = np.log(np.maximum(abs(distance), near) / near) / np.log((farthest - 1) / near)
    far = np.sign(distance) * (np.ceil(ratio * (near - 1)) + near)
    bucket = np.where(abs(distance) <= near, distance, far).astype(np.int64)
    return np.clip(bucket + buckets, 0, 2 * buckets - 1)


def _product(left: Floats, right: Floats) -> Floats:
    """Summed in 64 bits, so that every processor builds the same graph, in whatever order it adds."""
    return np.asarray(np.matmul(left, right, dtype=np.float64), np.float32)


class _Distances(NamedTuple):
    """The rows `[start, end)` of the table of distances that the input reaches, and each pair's row among them."""

    start: str
    end: str
    rows: str
    rows_transposed: str


class _Classifier:
    def __init__(
        self,
        config: Mapping[str, Json],
        checkpoint: Path,
        change: Mapping[str, NDArray[Any]],
        graph: Graph,
        in_8_bits: bool,
    ) -> None:
        self.config, self.checkpoint, self.change = config, checkpoint, change
        self.graph, self.in_8_bits = graph, in_8_bits
        self.heads: int = config["num_attention_heads"]
        self.width: int = config["hidden_size"]
        self.epsilon: float = config["layer_norm_eps"]

    def logits(self) -> str:
        graph, layers = self.graph, self.config["num_hidden_layers"]
        ids = graph.node("Squeeze", "input_ids", graph.integers(0))
        words = graph.node("Gather", graph.weight(self.stored("deberta.embeddings.word_embeddings.weight")), ids)
        words = graph.node("Cast", words, to=TensorProto.FLOAT)
        hidden = self.normalise(words, "deberta.embeddings.LayerNorm")
        distances, table = self.distances(graph.node("Shape", ids)), self.distance_table()
        changed = [index for index in range(layers) if f"deberta.encoder.layer.{index}.output.dense.up" in self.change]
        for index in range(layers):
            if index in changed[:1]:
                hidden = self.hinted(hidden)
            is_pooled = index == layers - 1 and not self.change
            hidden = self.layer(hidden, f"deberta.encoder.layer.{index}", distances, table, last=is_pooled)
        logits = self.dense(graph.node("Gelu", self.dense(hidden, "pooler.dense")), "classifier")
        return graph.node("Unsqueeze", logits, graph.integers(0)) if self.change else logits

    def hinted(self, hidden: str) -> str:
        """Each bit of a token's hints adds a learned vector, below the first layer that was trained."""
        graph, vectors = self.graph, self.tensor("hints")
        bits = graph.integers(*(1 << bit for bit in range(len(vectors))))
        is_set = graph.node(
            "Cast", graph.node("BitwiseAnd", graph.node("Transpose", "hints"), bits), to=TensorProto.BOOL
        )
        return graph.node("Gemm", graph.node("Cast", is_set, to=TensorProto.FLOAT), graph.weight(vectors), hidden)

    def layer(self, hidden: str, name: str, distances: _Distances, table: Floats, *, last: bool) -> str:
        graph, asking = self.graph, hidden
        if last:  # only the first token reaches the classifier
            asking = self.first(hidden, axis=0)
            distances = distances._replace(
                rows=self.first(distances.rows, axis=1), rows_transposed=self.first(distances.rows_transposed, axis=2)
            )
        attended = self.attention(asking, hidden, f"{name}.attention.self", distances, table)
        hidden = self.residual(asking, attended, f"{name}.attention.output")
        inner = graph.node("Gelu", self.dense(hidden, f"{name}.intermediate.dense"))
        return self.residual(hidden, inner, f"{name}.output")

    def attention(self, asking: str, hidden: str, name: str, distances: _Distances, table: Floats) -> str:
        graph = self.graph
        scale = np.float32((3 * self.width / self.heads) ** -0.5)
        query_weight, query_bias = (part * scale for part in self.projection(f"{name}.query_proj"))
        key_weight, key_bias = self.projection(f"{name}.key_proj")
        query = self.split_heads(self.affine(asking, f"{name}.query_proj", query_weight, query_bias))
        key = self.split_heads(self.affine(hidden, f"{name}.key_proj", key_weight, key_bias))
        value = self.split_heads(self.dense(hidden, f"{name}.value_proj"))

        content = graph.node("MatMul", query, self.swap(key))
        forward = self.by_distance(query, _product(table, key_weight) + key_bias, distances, distances.rows)
        backward = self.by_distance(
            key, _product(table, query_weight) + query_bias, distances, distances.rows_transposed
        )
        scores = graph.node("Add", graph.node("Add", content, forward), self.swap(backward))
        attended = graph.node("MatMul", graph.node("Softmax", scores), value)
        return graph.node("Reshape", graph.node("Transpose", attended, perm=[1, 0, 2]), graph.integers(-1, self.width))

    def by_distance(self, content: str, projected: Floats, distances: _Distances, rows: str) -> str:
        graph = self.graph
        by_head = graph.weight(projected.reshape(len(projected), self.heads, -1).transpose(1, 2, 0))
        reached = graph.node("Slice", by_head, distances.start, distances.end, graph.integers(2))
        return graph.node("GatherElements", graph.node("MatMul", content, reached), rows, axis=2)

    def distances(self, length: str) -> _Distances:
        graph = self.graph
        farthest = self.config["max_position_embeddings"]
        buckets = distance_buckets(MAX_TOKENS if self.change else farthest, self.config["position_buckets"], farthest)
        square = graph.node("Concat", length, length, axis=0)
        rows = graph.node("Slice", graph.weight(buckets.astype(np.int32)), graph.integers(0, 0), square)
        low, high = (graph.node(extreme, rows) for extreme in ("ReduceMin", "ReduceMax"))
        start, last = (
            graph.node("Cast", graph.node("Squeeze", edge, graph.integers(0)), to=_INT64) for edge in (low, high)
        )
        shape = graph.node("Concat", graph.integers(self.heads), square, axis=0)
        rows = graph.node("Expand", graph.node("Sub", rows, low), shape)
        return _Distances(start, graph.node("Add", last, graph.integers(1)), rows, self.swap(rows))

    def distance_table(self) -> Floats:
        table = self.tensor("deberta.encoder.rel_embeddings.weight").astype(np.float64)
        table = (table - table.mean(axis=1, keepdims=True)) / np.sqrt(table.var(axis=1, keepdims=True) + self.epsilon)
        scale, bias = (self.tensor(f"deberta.encoder.LayerNorm.{part}") for part in ("weight", "bias"))
        return np.asarray(table * scale + bias, np.float32)

    def residual(self, before: str, value: str, name: str) -> str:
        return self.normalise(self.graph.node("Add", self.dense(value, f"{name}.dense"), before), f"{name}.LayerNorm")

    def normalise(self, value: str, name: str) -> str:
        scale, bias = (self.graph.weight(self.tensor(f"{name}.{part}")) for part in ("weight", "bias"))
        return self.graph.node("LayerNormalization", value, scale, bias, epsilon=self.epsilon)

    def dense(self, value: str, name: str) -> str:
        return self.affine(value, name, *self.projection(name))

    def affine(self, value: str, name: str, weight: Floats, bias: Floats) -> str:
        graph = self.graph
        if not (self.in_8_bits and f"{name}.peaks" in self.change):
            return graph.node("Gemm", value, graph.weight(weight), graph.weight(bias))
        # A few channels of the input are far larger than the rest. The weights take over half of that range, and each
        # token is then scaled by its own largest channel.
        balance = np.sqrt(np.maximum(self.tensor(f"{name}.peaks"), 1e-3) / np.maximum(abs(weight).max(axis=1), 1e-6))
        weight, value = weight * balance[:, None], graph.node("Mul", value, graph.weight(1 / balance))
        steps = np.maximum(abs(weight).max(axis=0), 1e-9) / _WEIGHT_STEPS
        peak, zero = graph.node("ReduceMax", graph.node("Abs", value), graph.integers(1)), graph.constant(np.uint8(128))
        small = graph.node("QuantizeLinear", graph.node("Div", value, peak), graph.constant(np.float32(1 / 127)), zero)
        product = graph.node("MatMulInteger", small, graph.weight(np.round(weight / steps).astype(np.int8)), zero)
        product = graph.node("Mul", graph.node("Cast", product, to=TensorProto.FLOAT), graph.weight(steps / 127))
        return graph.node("Add", graph.node("Mul", product, peak), graph.weight(bias))

    def split_heads(self, value: str) -> str:
        by_head = self.graph.node("Reshape", value, self.graph.integers(0, self.heads, -1))
        return self.graph.node("Transpose", by_head, perm=[1, 0, 2])

    def swap(self, value: str) -> str:
        return self.graph.node("Transpose", value, perm=[0, 2, 1])

    def first(self, value: str, *, axis: int) -> str:
        return self.graph.node("Slice", value, *(self.graph.integers(number) for number in (0, 1, axis)))

    def projection(self, name: str) -> tuple[Floats, Floats]:
        weight = self.tensor(f"{name}.weight")
        if f"{name}.up" in self.change:
            up, down = (self.tensor(f"{name}.{part}") * self.tensor(f"{name}.{part}_scale") for part in ("up", "down"))
            weight = weight + _product(up, down)
        return weight.T, self.tensor(f"{name}.bias")

    def tensor(self, name: str) -> Floats:
        return np.asarray(self.change[name] if name in self.change else self.stored(name), np.float32)

    def stored(self, name: str) -> NDArray[Any]:
        # Opened anew each time, so that the pages read so far do not stay in memory.
        with safe_open(self.checkpoint, "numpy") as tensors:
            return np.asarray(tensors.get_tensor(name))
