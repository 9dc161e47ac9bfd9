import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay import InputError
from assay.choice import choose


@pytest.mark.parametrize(
    ("scores", "delta", "label", "refusal", "reason", "margin"),
    [
        ({"a": 1.5, "b": 0.8}, 0.5, "a", None, "margin", 0.7),
        ({"a": 1.0, "b": 0.8}, 0.5, None, "between", "margin", 0.2),
        ({"a": -0.5, "b": -2.0}, 0.5, None, "none_of_these", "not positive", None),
        ({"a": 0.5}, 999, "a", None, "single admissible", math.inf),
        ({"a": 0.0}, 0, None, "none_of_these", "not positive", None),
        ({"a": 0.3, "b": 0.7}, 0.4, "b", None, "margin", 0.4),
        ({"a": 1, "b": 1}, 1e-9, None, "between", "margin", 0),
        ({"a": 0.1, "b": -0.5}, 0.4, "a", None, "margin", 0.6),
        ({}, 0.4, None, "no_options", "empty ranking", None),
    ],
)
def test_the_table(scores, delta, label, refusal, reason, margin):
    choice = choose(scores, delta=delta)
    assert (choice.label, choice.refusal, choice.reason, choice.margin) == (label, refusal, reason, margin)
    assert bool(choice) == (label is not None)
    assert len(choice.ranking) == len(scores)


def test_delta_is_0_4_by_default():
    assert choose({"a": 0.9, "b": 0.5})
    assert not choose({"a": 0.9, "b": 0.51})


def test_ties_go_by_index():
    scores = {f"w{index}": {10: 1.0, 20: 0.5, 30: 1.0}.get(index, 9.0) for index in range(31)}
    ranking = choose(scores, allowed=["w30", "w20", "w10", "w30"]).ranking
    assert ranking == [(10, "w10", 1.0), (30, "w30", 1.0), (20, "w20", 0.5)]


@given(st.lists(st.sampled_from([-1.5, -0.0, 0.0, 0.25, 0.5, 3.0]) | st.floats(-1e6, 1e6), max_size=60))
def test_a_ranking_is_a_plain_sort(scores):
    ranking = choose({str(index): score for index, score in enumerate(scores)}).ranking
    assert [one.index for one in ranking] == sorted(range(len(scores)), key=lambda index: (-scores[index], index))


def test_the_winner_is_found_without_a_sort(monkeypatch):
    monkeypatch.setattr(np, "argsort", None)
    choice = choose({"a": 0.1, "b": 0.9, "c": 0.2})
    assert [one.label for one in choice.ranking[:2]] == ["b", "c"]


def test_nothing_allowed_is_not_everything():
    assert choose({"a": 1.0}, allowed=[]).refusal == "no_options"


def test_an_infinite_margin_is_null_in_json():
    assert json.loads(json.dumps(choose({"a": 0.5}).to_dict(), allow_nan=False))["margin"] is None


def test_log_probabilities_become_probabilities_and_are_not_rescaled():
    logs = {"yes": math.log(0.7), "no": math.log(0.3), "never": -math.inf}
    assert choose(logs, log_probabilities=True).margin == 0.4
    assert choose({"yes": math.log(0.02), "no": math.log(0.001)}, log_probabilities=True).refusal == "between"


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        ({"a": 1.0, "b": math.nan}, {}, "score of 'b' is nan"),
        ({"a": math.inf}, {}, "must be finite"),
        ({"a": math.nan}, {"log_probabilities": True}, "must be finite"),
        ({"a": 3.2}, {"log_probabilities": True}, "cannot be above 0"),
        ({"a": "0.5"}, {}, "list of numbers"),
        ({"a": None}, {}, "list of numbers"),
        ([0.5], {}, "must be a dict"),
        ({1: 0.5}, {}, "must be text"),
        ({"a": 1.0}, {"delta": math.nan}, "`delta`"),
        ({"a": 1.0}, {"delta": -1}, "`delta`"),
        ({"a": 1.0}, {"allowed": ["b"]}, "'b' is not among the options"),
    ],
)
def test_bad_input(scores, options, message):
    with pytest.raises(InputError, match=message):
        choose(scores, **options)
