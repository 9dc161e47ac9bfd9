import json
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import onnx
import pytest

from assay.core.check import Context
from assay.models.entailment import judge_on_record, load_entailment
from assay.models.errors import ModelError, TooLongError
from assay.models.runtime import CPU

# The logits are 4 for each of the tokens "yes", "no" and "maybe" that the input holds.
WORD_SPOTTER = """
<ir_version: 9, opset_import: ["" : 17]>
spotter (int64[1, n] input_ids, int64[1, n] attention_mask) => (float[1, labels] logits)
<int64[{count}, 1] words = {{{ids}}}, float weight = {{4}}> {{
    seen = Equal(input_ids, words)
    ones = Cast<to = 1>(seen)
    column = ReduceMax<axes = [1]>(ones)
    row = Transpose(column)
    logits = Mul(row, weight)
}}
"""
STRONG = math.exp(4) / (math.exp(4) + 2)


def reconfigure(folder, **changes):
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))


def spotter(folder, labels=("ENTAILMENT", "CONTRADICTION", "NEUTRAL")):
    """Another architecture, with an ONNX file of its own."""
    reconfigure(folder, model_type="bert", id2label=dict(enumerate(labels)))
    ids = ", ".join(str(4 + index) for index in range(len(labels)))
    (folder / "onnx").mkdir()
    onnx.save(onnx.parser.parse_model(WORD_SPOTTER.format(count=len(labels), ids=ids)), folder / "onnx/model.onnx")
    return load_entailment(str(folder))


def test_the_order_of_labels_comes_from_the_config(tiny):
    model = spotter(tiny, ["neutral", "entailment", "contradiction"])
    assert model.judge("yes", "a").neutral == pytest.approx(STRONG, abs=1e-4)
    assert model.judge("no", "a").entailment == pytest.approx(STRONG, abs=1e-4)


def test_a_model_with_two_labels_never_contradicts(tiny):
    model = spotter(tiny, ["entailment", "not_entailment"])
    assert model.judge("no", "a") == pytest.approx((1 / (1 + math.exp(4)), 1 / (1 + math.exp(-4)), 0), abs=1e-4)


def test_every_part_of_a_long_premise_is_read(tiny):
    model = spotter(tiny)
    for place in range(150):
        filler = ["a"] * 150
        filler[place] = "no"
        assert model.judge(" ".join(filler), "b c").contradiction == pytest.approx(STRONG, abs=1e-4)


def test_a_window_that_entails_outweighs_one_that_contradicts(tiny):
    assert spotter(tiny).judge("no " + "a " * 100 + "yes", "b").entailment > 0.9


def test_a_long_hypothesis_is_an_error_and_is_not_cut(tiny):
    model = load_entailment(str(tiny))
    assert model.max_tokens == 40
    with pytest.raises(TooLongError, match="30 tokens"):
        model.judge("b " * 20, "a " * 30)


def test_nothing_follows_from_an_empty_premise(tiny):
    assert spotter(tiny).judge(" ", "yes") == (0, 1, 0)


def test_surrogates_and_control_words_are_only_text(tiny):
    model = load_entailment(str(tiny))
    assert model.judge("a \ud800 b", "c") == model.judge("a ? b", "c")
    assert model.judge("a [SEP] b", "c") == model.judge("a ? b", "c")


def test_threads_and_order_change_nothing(tiny):
    premises = ["a b c " * count for count in range(1, 25)]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda premise: load_entailment(str(tiny)).judge(premise, "d e"), premises))
    alone = [load_entailment(str(tiny)).judge(premise, "d e") for premise in reversed(premises)]
    assert together == alone[::-1]
    assert len(set(together)) > 5


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model_type": "roberta"}, "no model.onnx"),
        ({"conv_kernel_size": 3}, "no model.onnx"),
        ({"id2label": {"0": "LABEL_0", "1": "LABEL_1", "2": "LABEL_2"}}, "id2label"),
        ({"num_hidden_layers": 3}, "layer.2"),
    ],
)
def test_a_model_that_cannot_be_used_is_named_with_the_cause(tiny, changes, cause):
    reconfigure(tiny, **changes)
    with pytest.raises(ModelError, match=f"tiny could not be loaded: .*{cause}"):
        load_entailment(str(tiny))


def test_a_missing_provider_is_an_error_and_not_a_silent_change_of_device(tiny):
    with pytest.raises(ModelError, match=r"no QuantumExecutionProvider, only .*CPUExecutionProvider"):
        load_entailment(str(tiny), "QuantumExecutionProvider")


def test_a_failed_load_is_not_tried_again(tiny):
    later = tiny.with_name("later")
    with pytest.raises(ModelError, match="no such folder"):
        load_entailment(str(later))
    tiny.rename(later)
    with pytest.raises(ModelError, match="no such folder"):
        load_entailment(str(later))


def test_a_replay_takes_the_judgement_from_the_record(tiny):
    live = Context()
    judge_on_record(live, str(tiny), CPU, "a", "b")
    replay = Context(observations=dict.fromkeys(live.observations, (0.1, 0.2, 0.7)), replaying=True)
    assert judge_on_record(replay, str(tiny), CPU, "a", "b").contradiction == 0.7


def test_processes_that_start_together_share_one_graph_and_need_no_torch(tiny, cache):
    script = (
        "import sys; from assay.models.entailment import load_entailment as load;"
        "assert not {'numpy', 'onnxruntime'} & set(sys.modules);"
        "print(load(sys.argv[1]).judge('a b', 'c'));"
        "assert not {'torch', 'transformers', 'huggingface_hub'} & set(sys.modules)"
    )
    with ThreadPoolExecutor(2) as pool:
        outputs = set(pool.map(lambda _: subprocess.check_output([sys.executable, "-c", script, tiny]), range(2)))
    assert len(outputs) == 1
    assert len([entry for entry in cache.iterdir() if entry.is_dir()]) == 1
