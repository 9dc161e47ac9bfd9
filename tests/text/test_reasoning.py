import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.text.reasoning import ReasoningSplitter, blank_reasoning, opens_reasoning, separate_reasoning

FORMS = [
    "<think>It is 41.</think>\n\nIt is 42.",
    "\n <THINK>\nIt is 41.\n</THINK>It is 42.",
    "<thinking>It is 41. <reflection>No.</reflection> Or 40.</thinking> It is 42.",
    "[THINK]It is 41.[/THINK]It is 42.",
    "◁think▷It is 41.◁/think▷It is 42.",
    "<|begin_of_thought|>It is 41.<|end_of_thought|>It is 42.",
    "It is 41.\n</think>\n\nIt is 42.",
    "It is 41, I guess</think>It is 42.",
    "It is 41:\n```python\nx = 41\n</think>\n\nIt is 42.",
    "It is 41.[/THINK]It is 42.",
    "<think>It is 41.</think><think>Or 40.</think>It is 42.",
    "It is 42.<think>It is 41.</think>",
    "<|channel|>analysis<|message|>It is 41.<|end|><|start|>assistant<|channel|>final<|message|>It is 42.<|return|>",
    "<|start|>assistant<|channel|>analysis<|message|>It is 41.<|channel|>final <|constrain|>x<|message|>It is 42.",
    "It is 41.<|end|><|start|>assistant<|channel|>final<|message|>It is 42.",
    "analysisIt is 41.assistantfinalIt is 42.",
    "analysis41? It is 41.assistantcommentary to=browser {}assistantfinalIt is 42.",
]
ANSWERS = [
    "",
    "  It is 42.\n",
    "analysis of the data shows 42.",
    "analysisResult = 5",
    "The model writes `<think>` and then `</think>` before it answers.",
    "Wrap it in <think> and </think> tags.",
    'Split at "</think>" first.',
    "Like so:\n```\n<think>\nplan\n</think>\n```\nDone.",
    '{"reply": "Hm. <think>Plan</think> Yes."}',
    "<result>\n<reasoning>It rains.</reasoning>\n</result>",
    "a < b, and [THINK twice",
]


def streamed(text, size):
    splitter, answer = ReasoningSplitter(), ""
    for piece in [*(splitter.add(text[at : at + size]) for at in range(0, len(text), size)), splitter.finish()]:
        answer = piece.answer if piece.restarts else answer + piece.answer
    return answer, piece.unfinished


@pytest.mark.parametrize("reply", FORMS)
def test_every_form_leaves_the_answer(reply):
    parts = separate_reasoning(reply)
    assert (parts.answer, parts.unfinished) == ("It is 42.", False)
    assert "It is 41" in parts.reasoning
    assert blank_reasoning(reply) == (" " * reply.index("It is 42.") + "It is 42.").ljust(len(reply))
    assert {streamed(reply, size) for size in (1, 2, 7)} == {("It is 42.", False)}


@pytest.mark.parametrize("reply", ANSWERS)
def test_an_answer_that_only_mentions_a_tag_is_unchanged(reply):
    assert separate_reasoning(reply).answer == blank_reasoning(reply) == streamed(reply, 1)[0] == reply


@pytest.mark.parametrize(
    "reply", ["<think>It is 42.", "[THINK]42", "analysisWe need to say 42.", "<|channel|>analysis<|message|>42<|end|>"]
)
def test_unfinished_reasoning_is_no_answer(reply):
    parts = separate_reasoning(reply)
    assert (parts.answer, parts.unfinished) == streamed(reply, 1) == ("", True)


def test_a_prompt_may_open_the_tag():
    assert opens_reasoning("<|im_start|>assistant\n<think>\n")
    assert not opens_reasoning("<|im_start|>assistant\n<think>\n\n</think>\n\n")
    assert separate_reasoning("It is 42.", opened=True) == ("", "It is 42.", False, True)
    assert separate_reasoning("41</think>42", opened=True).answer == "42"


def test_a_stream_gives_plain_text_at_once_and_never_a_piece_of_a_tag():
    splitter = ReasoningSplitter()
    assert [splitter.add(text).answer for text in ("Yes.", " <thi", "nk>41</think>", " Bye.")] == [
        "Yes.",
        " ",
        "",
        " Bye.",
    ]


PIECES = [
    *("<think>", "</think>", "[THINK]", "[/THINK]", "<reasoning>", "</reasoning>", "<|end|>", "<|start|>assistant"),
    *("<|channel|>analysis<|message|>", "<|channel|>final<|message|>", "analysis", "assistantfinal"),
    *("We see it", " ", "\n", ".", "`", "```", '"', "{", "<", "a"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), st.integers(1, 9))
def test_a_stream_ends_as_the_whole_reply_does(reply, size):
    parts = separate_reasoning(reply)
    assert streamed(reply, size) == (parts.answer, parts.unfinished)
    assert "".join(blank_reasoning(reply).split()) == "".join(parts.answer.split())
