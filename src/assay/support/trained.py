"""The trained models: a public checkpoint each, with the change to it that ships in `weights/`."""

import hashlib
import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from assay.core.jsontext import Json
from assay.core.verdict import Span
from assay.models.errors import ModelError, TooLongError
from assay.models.runtime import CPU, MAX_TOKENS, Encoder, Tokenizer, load_once
from assay.models.store import ModelFiles, built

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from assay.support.windows import Window

ENGLISH = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
MULTILINGUAL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
WEIGHTS = Path(__file__).with_name("weights")
CHANGES: dict[str, Literal["english", "multilingual"]] = {ENGLISH: "english", MULTILINGUAL: "multilingual"}

# The name holds a version: change it with any change to the graph, or cached graphs stay in use.
_RECIPE = "support-2"
# The columns of a token's output.
_CLASSES, _ACTION, _FAULT, _WEIGHT, _TOPIC = slice(0, 4), 4, 5, 6, slice(7, None)
_NAMED_PASSAGES = 3
_PLACES = 4


class TrainedModel:
    """A loaded model. Any number of threads may use it at once."""

    def __init__(self, name: str, provider: str) -> None:
        files = self.files = ModelFiles(name)
        inputs, change = [files.get("config.json"), files.get("model.safetensors")], change_of(name)
        in_8_bits = provider == CPU  # other providers would hand those operators back to the CPU
        recipe = f"{_RECIPE}-{version_of(change)}-{8 if in_8_bits else 32}"
        graph = built(recipe, inputs, partial(_build, inputs[0], inputs[1], change, in_8_bits))
        self._encoder, self._tokenizer = Encoder(graph, provider), Tokenizer(files.get("tokenizer.json"))

    def read(self, window: "Window") -> list[dict[str, Json]]:
        """For each statement: the chances of its classes and of an action, its faulty words and its passages."""
        import numpy as np

        from assay.support.windows import tokens_of

        tokens = tokens_of(window, self._tokenizer)
        if len(tokens.ids) > MAX_TOKENS:
            raise TooLongError(
                f"it makes {len(tokens.ids):,} tokens with its evidence, past the model's {MAX_TOKENS:,}"
            )
        outputs = self._encoder.run({"input_ids": tokens.ids, "hints": tokens.hints}).astype(np.float64)
        if not np.isfinite(outputs).all():
            raise ModelError("the model did not give a finite score for each token")
        topics = np.array([outputs[start : max(end, start + 1), _TOPIC].mean(axis=0) for start, end in tokens.passages])
        read = []
        for statement, (start, end) in zip(window.statements, tokens.statements, strict=True):
            own = outputs[start:end]
            pooled = own[0] + _softmax(own[:, _WEIGHT]) @ own
            fits = topics @ own[:, _TOPIC].mean(axis=0) if len(topics) else topics
            first, last = _faulty(own[:, _FAULT], tokens.characters[start:end]) or statement.span
            read.append(
                {
                    "classes": _softmax(pooled[_CLASSES]).round(_PLACES).tolist(),
                    "action": round(float(_softmax(np.array([pooled[_ACTION], 0]))[0]), _PLACES),
                    "faulty": [first - statement.span[0], last - statement.span[0]],
                    "passages": np.argsort(-fits, kind="stable")[:_NAMED_PASSAGES].tolist(),
                }
            )
        return read


def change_of(checkpoint: str) -> Path:
    return WEIGHTS / f"{CHANGES[checkpoint]}.safetensors"


def version_of(change: Path) -> str:
    return hashlib.sha256(change.read_bytes()).hexdigest()[:12]


def load_trained(name: str, provider: str = CPU) -> TrainedModel:
    return load_once(TrainedModel, name, provider)


def _build(config: Path, checkpoint: Path, change: Path, in_8_bits: bool, target: Path) -> None:
    from assay.models.deberta import build

    build(json.loads(config.read_bytes()), checkpoint, target, change, in_8_bits=in_8_bits)


def _softmax(logits: "NDArray[Any]") -> "NDArray[Any]":
    import numpy as np

    weights = np.exp(logits - logits.max())
    return np.asarray(weights / weights.sum())


def _faulty(logits: "NDArray[Any]", spans: list[Span]) -> Span | None:
    """The run of tokens around the likeliest fault that are at least half as likely."""
    import numpy as np

    chances = [(1 + np.tanh(logit / 2)) * (start < end) for logit, (start, end) in zip(logits, spans, strict=True)]
    first = last = peak = int(np.argmax(chances))
    while first and chances[first - 1] * 2 > chances[peak]:
        first -= 1
    while last + 1 < len(chances) and chances[last + 1] * 2 > chances[peak]:
        last += 1
    return (spans[first][0], spans[last][1]) if chances[peak] else None
