"""Whether a premise entails or contradicts a hypothesis, by a natural-language inference model."""

import json
import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from assay.core.check import Context
from assay.core.jsontext import Json
from assay.models.errors import ModelError, TooLongError
from assay.models.runtime import CPU, Encoder, Tokenizer, load_once
from assay.models.store import ModelFiles, built

_MAX_TOKENS = 512
_PLACES = 4

# The name holds a version: change it with any change to the graph, or cached graphs stay in use.
_DEBERTA_RECIPE = "deberta-v3-3"
_DEBERTA_V3 = {
    "model_type": "deberta-v2",
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
    "hidden_act": "gelu",
}


class Judgement(NamedTuple):
    """Probabilities. A model with two labels cannot tell a contradiction, and counts it as neutral."""

    entailment: float
    neutral: float
    contradiction: float


class Entailment:
    """A loaded model. Any number of threads may use it at once."""

    def __init__(self, name: str, provider: str) -> None:
        files = self.files = ModelFiles(name)
        config = json.loads(files.get("config.json").read_bytes())
        self._labels = _labels(config)
        self._encoder = Encoder(_graph(files, config), provider)
        self._tokenizer = Tokenizer(files.get("tokenizer.json"))
        self.max_tokens: int = min(_MAX_TOKENS, config.get("max_position_embeddings", _MAX_TOKENS))

    def judge(self, premise: str, hypothesis: str) -> Judgement:
        """A long premise is read in overlapping windows: one that entails decides, or else the least neutral."""
        claim, passage = self._tokenizer.tokenize(hypothesis), self._tokenizer.tokenize(premise)
        if not passage.ids or not claim.ids:  # the model would answer from its prejudices
            return Judgement(entailment=0.0, neutral=1.0, contradiction=0.0)
        room = self.max_tokens - self._tokenizer.pair_overhead - len(claim)
        if room < min(len(passage), self.max_tokens // 4):
            raise TooLongError(f"a claim of {len(claim):,} tokens leaves the model no room for its evidence")
        passage.truncate(room, stride=room // 4)
        windows = [self._tokenizer.inputs(window, claim) for window in (passage, *passage.overflowing)]
        judgements = [self._judgement(self._encoder.run(window).tolist()) for window in windows]
        return max(judgements, key=lambda one: (max(one.entailment, 0.5), -one.neutral))

    def _judgement(self, logits: list[float]) -> Judgement:
        if len(logits) != len(self._labels) or not all(map(math.isfinite, logits)):
            raise ModelError(f"the model did not give a finite score for each of its {len(self._labels)} labels")
        weights = [math.exp(logit - max(logits)) for logit in logits]
        shares = {label: weight / sum(weights) for label, weight in zip(self._labels, weights, strict=True)}
        return Judgement(*(round(shares.get(label, 0.0), _PLACES) for label in Judgement._fields))


def load_entailment(name: str, provider: str = CPU) -> Entailment:
    return load_once(Entailment, name, provider)


def judge_on_record(context: Context, name: str, provider: str, premise: str, hypothesis: str) -> Judgement:
    """A judgement, or its failure, kept with the verdict, so that a replay needs no model."""

    def compute() -> Json:
        try:
            return list(load_entailment(name, provider).judge(premise, hypothesis))
        except ModelError as error:
            return str(error)

    observed = context.observe("entailment", [name, premise, hypothesis], compute)
    if isinstance(observed, str):
        raise ModelError(observed)
    return Judgement(*observed)


def _labels(config: Mapping[str, Json]) -> list[str]:
    """The field of `Judgement` for each logit."""
    named = config.get("id2label", {})
    labels = [named[index].lower() for index in sorted(named, key=int)]
    if len(labels) == 2 and labels.count("entailment") == 1:
        return [label if label == "entailment" else "neutral" for label in labels]
    if sorted(labels) != sorted(Judgement._fields):
        raise ModelError(f"`id2label` in config.json must name entailment, neutral and contradiction, not {labels}")
    return labels


def _graph(files: ModelFiles, config: Mapping[str, Json]) -> Path:
    choices = ["model.onnx", "onnx/model.onnx"]
    if _is_deberta_v3(config):
        choices.insert(0, "model.safetensors")
    found = files.get(*choices)
    if found.suffix == ".onnx":
        return found
    return built(_DEBERTA_RECIPE, [files.get("config.json"), found], partial(_build_deberta, config, found))


def _build_deberta(config: Mapping[str, Json], checkpoint: Path, target: Path) -> None:
    from assay.models.deberta import build

    build(config, checkpoint, target)


def _is_deberta_v3(config: Mapping[str, Json]) -> bool:
    """Whether the config asks for just what the built graph computes."""
    scores = config.get("pos_att_type") or []
    return (
        all(config.get(key) == value for key, value in _DEBERTA_V3.items())
        and sorted(scores.split("|") if isinstance(scores, str) else scores) == ["c2p", "p2c"]
        and config.get("position_buckets", 0) > 0
        and config.get("max_relative_positions", -1) < 1
        and config.get("pooler_hidden_act", "gelu") == "gelu"
        and config.get("embedding_size", config["hidden_size"]) == config["hidden_size"]
        and not config.get("type_vocab_size")
        and not config.get("conv_kernel_size")
    )
