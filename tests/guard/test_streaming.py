"""What is released of a reply that is still arriving."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import assay
from assay.guard.relaying import Relay, Said
from assay.guard.streaming import Stream
from assay.text.statements import statements

RIGHT, WRONG = "Unused items can be returned within 30 days.", "You have 90 days to return it."
PLANS = {"plans": [{"name": "Basic", "price": "$10"}, {"name": "Pro", "price": "$25"}]}


class Watched(Relay):
    """Keeps each text that it is shown."""

    def __init__(self, **policy):
        super().__init__(assay.Guard(policy=assay.Policy(fast=True, **policy)))
        self.shown = []

    def preview(self, prompt, text, observations):
        self.shown.append(text)
        return super().preview(prompt, text, observations)


def steps(pieces, relay=None, question="How long do I have?", **given):
    """What is released before the end. A text arrives a character at a time."""
    relay = relay or Watched()
    stream = Stream(relay, relay.prompt([{"role": "user", "content": question}], {"sources": [RIGHT]} | given))
    released = []
    for piece in pieces:
        if stream.add(piece):
            released += iter(stream.release, "")
    return released


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Happy to help. {WRONG} Thanks! ", ["Happy to help."]),
        (f"{RIGHT} {RIGHT}\n\n{WRONG}\n", [RIGHT, f" {RIGHT}"]),
        (f"- {RIGHT}\n2. {WRONG}\n", [f"- {RIGHT}"]),
        ("Thanks! Ask Dr. Lee to return it within 90 days. ", ["Thanks!"]),
        ("Unused items can be returned within 30.5 days. ", []),
        ("Unused items can be returned, as our terms have it,\nwithin 90 days.\n", []),
        (f"{RIGHT}[1] {RIGHT}[7] ", [f"{RIGHT}[1]"]),
        (f'The terms say "{RIGHT} Refunds are paid in gold bars." ', []),
        ("Thanks! So 6 * 7 = 43. ", ["Thanks!"]),
    ],
)
def test_a_sentence_is_released_once_it_is_finished_and_has_passed(text, expected):
    assert steps(text) == steps([text]) == expected


@pytest.mark.parametrize(
    "sentence", ["दिल्ली बड़ा शहर है।", "كيف حالك؟", "یہ بڑا شہر ہے۔", "ሰላም ነው።", "北京很大。", "Это большой город."]
)
def test_sentences_end_in_every_script(sentence):
    assert "".join(steps(f"{sentence} {sentence} ", sources=None)) == f"{sentence} {sentence}"


def test_a_row_is_checked_under_its_header():
    table = "| Plan | Price |\n|---|---|\n| Basic | $10 |\n"
    assert "".join(steps(f"{table}| Pro | $25 |\n", sources=[PLANS])) == f"{table}| Pro | $25 |\n"
    assert "".join(steps(f"{table}| Pro | $10 |\n", sources=[PLANS])) == table


@settings(max_examples=30)
@given(
    st.lists(st.sampled_from([RIGHT, "Happy to help."]), max_size=3), st.sampled_from([" ", "\n", "\n\n"]), st.data()
)
def test_however_it_is_cut_all_before_the_fault_is_released_and_none_of_it(before, gap, data):
    text = gap.join([*before, WRONG, RIGHT, ""])
    cuts = sorted(data.draw(st.sets(st.integers(0, len(text)), max_size=8)))
    pieces = [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]
    assert "".join(steps(pieces)).strip() == gap.join(before)


LINES = [
    "# Plans",
    "## Terms",
    "The plans are:",
    "- Pro:",
    "  - It is new. It is good.",
    "- Basic",
    "1. Pay. Wait.",
    "",
]
LINES += ["| Plan | Price |\n|---|---|", "| Pro | 25 |", "```", "It is so. It was so. It stays so."]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(LINES), max_size=12))
def test_each_step_is_read_as_it_will_be_in_the_whole(lines):
    text, relay = "\n".join([*lines, ""]), Watched(only=["arithmetic"])
    end = 0
    for step, shown in zip(steps(text, relay), relay.shown, strict=True):
        end += len(step)
        read = [
            [(one.text, one.role, one.label) for one in statements(part) if one.span[0] >= len(part) - len(step)]
            for part in (shown, text[:end])
        ]
        assert read[0] == read[1]


@pytest.mark.parametrize("opening", ["", "# Terms\n", "```\n", "2 + 2 = 5. "])
def test_the_text_that_is_checked_grows_linearly(opening):
    def checked(count):
        relay = Watched(only=["arithmetic"])
        steps([opening, *["It is so and stays so.\n"] * count], relay)
        return sum(map(len, relay.shown))

    assert checked(300) < 2.5 * checked(150)


def test_long_sources_are_not_read_again_for_every_sentence():
    relay = Watched(only=["arithmetic"])
    assert steps(["It is so. "] * 500, relay, sources=["x" * 1_000_000])[0] == "It is so."
    assert len(relay.shown) < 20


@pytest.mark.parametrize(
    ("policy", "given"),
    [
        ({}, {"reference": "30 days"}),
        ({}, {"question": "What is 6 * 7?"}),
        ({"repair": True}, {}),
        ({"checks": {"schema": {"json_schema": {"type": "object"}}}}, {}),
    ],
)
def test_what_must_be_judged_whole_is_held(policy, given):
    assert steps(f"Happy to help. {RIGHT} ", Watched(**policy), **given) == []


def test_json_is_held():
    assert steps(f'{{\n"a": "{RIGHT}",\n"b": 1\n}}\n', sources=None) == []


def test_unverified_text_is_released_unless_the_policy_blocks_it():
    text, blocking = f"Happy to help. {RIGHT} ", Watched(serve={"unverified": "block"})
    assert steps(text, sources=None) == steps(text, blocking) == ["Happy to help.", f" {RIGHT}"]
    assert steps(text, blocking, sources=None) == steps("You have 30 days to return it. ", blocking) == []


@pytest.mark.parametrize(("chance", "is_released"), [(0.55, True), (0.45, False)])
def test_an_unverified_claim_that_is_likelier_wrong_than_right_waits_for_the_verdict(monkeypatch, chance, is_released):
    monkeypatch.setattr("assay.checks.grounding.assess.probability", lambda *_: chance)
    assert bool(steps("You have 30 days to return it. ")) == is_released


def test_a_crash_releases_nothing(monkeypatch):
    monkeypatch.setattr("assay.checks.grounding.answer.judge", None)
    assert steps(f"Happy to help. {RIGHT} ") == []


def test_a_model_output_is_paid_for_once_and_the_entry_replays(monkeypatch):
    from assay.audit.replay import replay, replayers

    asked = []
    monkeypatch.setattr("assay.checks.grounding.assess.Reader._judge", lambda _, *pair: asked.append(pair) or [1, 0, 0])
    with assay.Guard(ledger="ledger.db") as guard:
        relay, text = Relay(guard), "Unused goods can be sent back within 30 days. Happy to help. "
        prompt = relay.prompt([], {"sources": [RIGHT]})
        stream = Stream(relay, prompt)
        assert stream.add(text) and "".join(iter(stream.release, "")) == text.strip()
        whole, half = relay.settle(prompt, [Said(text, (), end, stream.observations) for end in ("stop", "aborted")])
        assert (whole.decision, half.decision) == ("admitted", "unverified")
        assert asked and len(asked) == len(set(asked))
        assert [one.status for one in replay(guard.ledger, guard.ledger.entries(), replayers())] == ["same", "same"]
