"""An encoder on ONNX Runtime, with its tokenizer."""

import os
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from assay.models.errors import ModelError

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from tokenizers import Encoding

CPU = "CPUExecutionProvider"
MAX_TOKENS = 1_536
"""The longest input of a trained model. Memory grows with its square."""

_SURROGATE = re.compile("[\ud800-\udfff]")
_LOADING = threading.Lock()

Model = TypeVar("Model")


def load_once(kind: Callable[[str, str], Model], name: str, provider: str) -> Model:
    """The model, loaded once for the process. A failure is remembered too, so that a batch meets its delay once."""
    with _LOADING:
        model: Model | str = _load(kind, name, provider)
    if isinstance(model, str):
        raise ModelError(f"the model {name} could not be loaded: {model}")
    return model


@cache
def _load(kind: Callable[[str, str], Any], name: str, provider: str) -> Any:
    try:
        return kind(name, provider)
    except ModelError as error:
        return str(error)
    except Exception as error:  # noqa: BLE001 - the hub, the tokenizer and the runtime have no common base of errors
        return f"{type(error).__name__}: {' '.join(str(error).split())}"


class Tokenizer:
    def __init__(self, path: Path) -> None:
        import tokenizers

        self._tokenizer = tokenizers.Tokenizer.from_file(str(path))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        added = self._tokenizer.get_added_tokens_decoder().values()
        self._control_words = [token.content for token in added if token.special]
        self.pair_overhead: int = self._tokenizer.num_special_tokens_to_add(is_pair=True)
        self.ends: list[int] = self._tokenizer.encode("").ids
        """The tokens that open and close a sequence."""

    def tokenize(self, text: str) -> "Encoding":
        """Without the special tokens. The offsets are places in `text`."""
        text = _SURROGATE.sub("\ufffd", text)
        for word in self._control_words:  # a "[SEP]" in a source is text, and must not end the premise
            text = text.replace(word, f"({word[1:]}")
        return self._tokenizer.encode(text, add_special_tokens=False)

    def inputs(self, first: "Encoding", second: "Encoding | None" = None) -> dict[str, list[int]]:
        """What a standard encoder takes for one text or a pair."""
        tokens = self._tokenizer.post_process(first, second)
        return {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask, "token_type_ids": tokens.type_ids}


class Encoder:
    """Runs one unpadded sequence at a time on the caller's thread, so a result depends on its own input alone."""

    def __init__(self, graph: Path, provider: str) -> None:
        self._session = _open_session(graph, provider)
        self._inputs = [given.name for given in self._session.get_inputs()]

    def run(self, known: Mapping[str, Sequence[int]]) -> "NDArray[Any]":
        """The graph's first output, without the batch axis."""
        import numpy as np

        try:
            outputs = self._session.run(None, {name: np.array([known[name]], np.int64) for name in self._inputs})
        except Exception as error:  # the runtime's errors have no common base
            raise ModelError(f"the model failed to run: {error}") from error
        return np.asarray(outputs[0][0])


def _open_session(graph: Path, provider: str) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when the library loads
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    if provider not in (available := onnxruntime.get_available_providers()):
        raise ModelError(f"this build of ONNX Runtime has no {provider}, only {', '.join(available)}")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every length of input
    options.log_severity_level = 4  # failures are raised; they need not be printed too
    session = onnxruntime.InferenceSession(str(graph), options, providers=[provider], enable_fallback=False)
    if provider not in session.get_providers():
        raise ModelError(f"{provider} did not start; check its drivers")
    return session
