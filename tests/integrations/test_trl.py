import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay import InputError
from assay.integrations.trl import ReferenceReward, compute_score

reward, boxed = ReferenceReward(), ReferenceReward(boxed_only=True)


@pytest.mark.parametrize(
    ("completion", "reference", "loose", "strict"),
    [
        (r"So \boxed{\frac{1}{2}}.", "0.5", 1, 1),
        (r"\boxed{42}", 42, 1, 1),
        (r"\boxed{42}", ["42"], 1, 1),
        (r"\boxed{2}", r"We have 2x = 4, so \boxed{2}.", 1, 1),
        (r"The roots are \boxed{1} and \boxed{2}.", "1, 2", 1, 1),
        (r"It is \boxed{\text{Paris}}.", "Paris", 1, 1),
        (r"The dose is \boxed{25} mg.", "25 mg", 1, 1),
        ("The answer is 72.", "She sold 48 + 24 = 72 clips.\n#### 72", 1, 0),
        ("The answer is 42.", "42", 1, 0),
        (r"<think>\boxed{42}</think>The answer is 42.", "42", 1, 0),
        (r"<think>Is it 41?</think>\boxed{42}", "42", 1, 1),
        (r"Is it 41?</think>\boxed{42}", "42", 1, 1),
        ("Mark Twain", ["Samuel Clemens", "Mark Twain"], 1, 0),
        (r"[THINK]\boxed{42}[/THINK]\boxed{41}", "42", 0, 0),
        (r"analysisThat gives \boxed{42} at once.assistantfinalIt is 41.", "42", 0, 0),
        (r"<|channel|>analysis<|message|>\boxed{42}", "42", 0, 0),
        ("\\boxed{41}\n\nQuestion: What is 6 × 7?\nAnswer: \\boxed{42}", "42", 0, 0),
        ("Nobody thinks it is 42.", "42", 0, 0),
        (r"\boxed{41}", "42", 0, 0),
        (r"\boxed{25 g}", "25 mg", 0, 0),
        (r"\boxed{41} or \boxed{42}", "42", 0, 0),
        (r"<think>\boxed{42}", "42", 0, 0),
        (r"\boxed{42} <think>but wait", "42", 0, 0),
        (r"<think>\boxed{42}</think>", "42", 0, 0),
        (r"\boxed{\frac{1}{", "42", 0, 0),
        ("qwfp zxcv", "42", 0, 0),
        ("", "42", 0, 0),
        (None, "42", 0, 0),
        pytest.param("x" * 1_100_000 + r" \boxed{42}", "42", 0, 0, id="past the limit"),
    ],
)
def test_rewards(completion, reference, loose, strict):
    assert reward([completion], reference=[reference]) == [loose]
    assert boxed([completion], reference=[reference]) == [strict]


@pytest.mark.parametrize("reference", [None, "", " ", float("nan"), r"\frac{1}{", "The sky is blue, for it scatters."])
def test_an_unreadable_reference_is_none_whatever_the_completion(reference):
    assert reward([r"\boxed{1}", "qwfp", "<think>", str(reference)], answer=[reference] * 4) == [None] * 4


@given(st.text(max_size=40), st.sampled_from(["987", r"\frac{13}{17}", "Ouagadougou"]))
def test_gibberish_earns_what_a_wrong_answer_does(text, reference):
    assert reward([text], reference=[reference]) == [0.0]


def test_a_trainers_call_with_conversations():
    question = "Which is prime?\n(A) 4\n(B) 7\n(C) 9"
    calls = {"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "factor"}}]}
    completions = [
        [{"role": "assistant", "content": "The answer is 7."}],
        [{"role": "assistant", "content": [{"type": "text", "text": "B"}]}],
        [calls, {"role": "tool", "content": "B"}, {"role": "assistant", "content": "C"}],
        [calls, {"role": "tool", "content": "B"}],
        [{"content": "B"}],
    ]
    prompts = [[{"role": "system", "content": "Think."}, {"role": "user", "content": question}]] * 5
    rest = {"completion_ids": [[1]] * 5, "trainer_state": object(), "level": [1] * 5}
    assert reward(prompts=prompts, completions=completions, solution=["B"] * 5, **rest) == [1, 1, 0, 0, 1]


def test_a_thought_that_the_prompt_opened_must_be_closed():
    completions = [r"\boxed{42}", r"Hm.</think>\boxed{42}"]
    assert reward(completions, prompts=["What is 6 × 7?\n<think>\n"] * 2, answer=[42, 42]) == [0, 1]
    assert reward(completions[:1], prompts=["What is 6 × 7?\n<assistant>"], answer=[42]) == [1]


def test_a_thought_that_the_chat_template_opened_must_be_closed():
    replies = [{"content": "It is 42."}, {"content": "Hm.</think>42"}, {"content": "42", "reasoning_content": "Hm."}]
    assert ReferenceReward(starts_in_reasoning=True)([[reply] for reply in replies], answer=[42] * 3) == [0, 1, 1]


def test_verls_call():
    def score(solution, truth, **more):
        return compute_score(data_source="gsm8k", solution_str=solution, ground_truth=truth, **more)

    assert score("48 + 24 = 72\n#### 72", "72", extra_info={"index": 0}) == 1.0
    assert score("#### 71", "72", extra_info=None, reward_router_address=None) == 0.0
    assert score("<answer>Twain</answer>", {"target": ["Clemens", "Twain"]}) == 1.0
    assert score("It is 7.", "B", extra_info={"question": "Which is prime? A) 4 B) 7"}) == 1.0
    assert score("72", "72", boxed_only=True) == score("72", "") == 0.0


def test_it_is_named_and_survives_pickling():
    copy = pickle.loads(pickle.dumps(ReferenceReward(column="gold", boxed_only=True)))
    assert copy([r"\boxed{4}", "4"], gold=["4", "4"], answer=["5", "5"]) == [1, 0]
    assert copy.__name__ != reward.__name__


def test_columns_that_do_not_fit_are_named():
    with pytest.raises(InputError, match="one of: gold"):
        reward(["4"], gold=["4"])
    for column in (["4", "4"], "4"):
        with pytest.raises(InputError, match="one item for each completion"):
            reward(["4"], answer=column)
