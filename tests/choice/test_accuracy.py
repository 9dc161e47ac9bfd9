import pytest

from assay.choice import Chooser
from benchmarks.choice import counts, on_bots, on_clinc


def shares(pairs):
    return {name: count / total for name, (count, total) in counts(pairs).items()}


@pytest.mark.parametrize("given", ["examples", "description"])
def test_the_defaults_on_small_support_bots(given):
    found = shares(on_bots(given))
    assert found["right"] >= 0.6
    assert found["refused"] >= 0.9
    assert found["wrong"] <= 0.1


def test_small_talk_is_refused_unless_an_option_is_for_it():
    options = {"calendar": ["Book a meeting on Monday", "What's on my schedule?"], "human": ["Let me talk to a person"]}
    greetings = ["hi", "hey there", "good evening"]
    assert {choice.refusal for choice in Chooser(options).choose_many([*greetings, "ok", "thx"])} == {"none_of_these"}
    greeting = Chooser(options | {"greeting": ["Hello", "Good morning", "Hey"]})
    assert {choice.label for choice in greeting.choose_many(greetings)} == {"greeting"}


@pytest.mark.full
@pytest.mark.usefixtures("shared")
def test_the_goals_on_clinc150():
    results = on_clinc()
    for max_error, right, refused in [(0.05, 0.80, 0.92), (0.02, 0.64, 0.97)]:
        found = shares(results[f"CLINC150, max_error {max_error}"])
        assert found["right"] >= right
        assert found["refused"] >= refused
        assert found["wrong"] <= max_error
