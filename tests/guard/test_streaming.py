"""What is released of a reply that is still arriving."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import assay
from assay.guard.streaming import Stream
from assay.text.statements import statements

RIGHT, WRONG = "Unused items can be returned within 30 days.", "You have 90 days to return it."
PLANS = {"plans": [{"name": "Basic", "price": "$10"}, {"name": "Pro", "price": "$25"}]}


class Watched:
    """A pipeline that keeps each text that it is shown."""

    def __init__(self, fast=True, **policy):
        self.pipeline = assay.Guard(policy=assay.Policy(fast=fast, **policy)).pipeline
        self.shown, self.observations = [], {}

    def preview(self, case, text):
        self.shown.append(text)
        record = self.pipeline.local.run(case.model_copy(update={"answer": text}), self.observations, partial=True)
        self.observations = record.observations
        return record.verdict


def steps(pieces, watched=None, question="How long do I have?", reasons_first=False, **given):
    """What is released before the end. A text arrives a character at a time."""
    watched = watched or Watched()
    stream, released = Stream(watched.pipeline, reasons_first=reasons_first), []
    case = assay.Case(**{"question": question, "answer": "", "sources": [RIGHT]} | given)
    for piece in pieces:
        stream.add(piece)
        if (text := stream.next_step()) is not None:
            released.append(stream.release(case, watched.preview(case, text)))
    return list(filter(None, released))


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
    assert steps(text) == expected
    assert "".join(steps([text])) == "".join(expected)


def test_the_sentences_at_hand_are_checked_in_one_step():
    watched = Watched()
    assert steps([f"{RIGHT} {RIGHT} {WRONG} {RIGHT} "], watched) == [f"{RIGHT} {RIGHT}"]
    assert len(watched.shown) == 1


def test_reasoning_is_never_released():
    assert steps(f"<think>Happy to help. {WRONG} </think>{RIGHT} ") == [RIGHT]
    assert steps(f"Happy to help. {WRONG} </think>{RIGHT} ", reasons_first=True) == [RIGHT]


@pytest.mark.parametrize(
    "sentence", ["दिल्ली बड़ा शहर है।", "كيف حالك؟", "یہ بڑا شہر ہے۔", "ሰላም ነው።", "北京很大。", "Это большой город."]
)
def test_sentences_end_in_every_script(sentence):
    assert "".join(steps(f"{sentence} {sentence} ", sources=None)) == f"{sentence} {sentence}"


def test_a_row_is_checked_under_its_header():
    table = "| Plan | Price |\n|---|---|\n| Basic | $10 |\n"
    assert "".join(steps(f"{table}| Pro | $25 |\n", sources=[PLANS])) == f"{table}| Pro | $25 |\n"
    assert "".join(steps(f"{table}| Pro | $99 |\n", watched := Watched(fast=False), sources=[PLANS])) == table
    assert watched.shown[-1].startswith("| Plan | Price |")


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
    text, watched = "\n".join([*lines, ""]), Watched(only=["arithmetic"])
    end = 0
    for step, shown in zip(steps(text, watched), watched.shown, strict=True):
        end += len(step)
        read = [
            [(one.text, one.role, one.label) for one in statements(part) if one.span[0] >= len(part) - len(step)]
            for part in (shown, text[:end])
        ]
        assert read[0] == read[1]


@pytest.mark.parametrize("opening", ["", "# Terms\n", "```\n", "2 + 2 = 5. "])
def test_the_text_that_is_checked_grows_linearly(opening):
    def checked(count):
        watched = Watched(only=["arithmetic"])
        steps([opening, *["It is so and stays so.\n"] * count], watched)
        return sum(map(len, watched.shown))

    assert checked(300) < 2.5 * checked(150)


def test_long_sources_are_not_read_again_for_every_sentence():
    watched = Watched(only=["arithmetic"])
    assert steps(["It is so. "] * 500, watched, sources=["x" * 1_000_000])[0] == "It is so."
    assert len(watched.shown) < 20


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


class Estimates(assay.Check):
    """An outsider's check, which streams as a built-in one does."""

    name, version, can_admit, scope = "estimates", "1", True, "claim"
    chance: float

    def run(self, case, context):
        chance = context.observe("chance", case.answer[:9], lambda: ASKED.append(case.answer) or self.chance)
        fields = {"code": "unsure", "message": "Unsure.", "span": (0, len(case.answer)), "probability": chance}
        return assay.Outcome([assay.Finding(check=self.name, status="undecided", **fields)], 2 * chance - 1)


ASKED = []


def estimating(chance):
    watched = Watched()
    watched.pipeline = assay.Guard(policy=assay.Policy(only=["estimates"]), checks=[Estimates(chance=chance)]).pipeline
    return watched


@pytest.mark.parametrize(("chance", "is_released"), [(0.55, True), (0.45, False)])
def test_an_unverified_claim_that_is_likelier_wrong_than_right_waits_for_the_verdict(chance, is_released):
    assert bool(steps("You have 30 days to return it. ", estimating(chance))) == is_released


def test_a_crash_releases_nothing(monkeypatch):
    monkeypatch.setattr("assay.checks.grounding.Grounding.run", None)
    assert steps(f"Happy to help. {RIGHT} ") == []


def test_a_model_output_is_paid_for_once():
    ASKED.clear()
    watched = estimating(0.55)
    assert steps([f"{RIGHT} ", f"{RIGHT} "], watched) == [RIGHT, f" {RIGHT}"]
    assert ASKED[0] == RIGHT
    watched.preview(assay.Case(answer=""), f"{RIGHT} {RIGHT}")
    assert f"{RIGHT} {RIGHT}" not in ASKED
