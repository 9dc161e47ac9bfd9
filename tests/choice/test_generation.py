import json
import math

import pytest

from assay import InputError
from assay.choice import GenerationError, Region, Vocabulary, generate, sphere


@pytest.fixture
def asking(versors):
    return Region(allowed=versors.indexes(["answer", "question"]), blade=versors.vector("question"), label="ask")


def labels(attempts):
    return [attempt.label for attempt in attempts]


def test_the_nearest_word_is_proposed_first(versors, asking):
    assert generate(versors, asking, start="symbol").words == ["answer"]


def test_tau_rejects_the_nearest_and_takes_the_next(versors, asking):
    (step,) = generate(versors, asking, start="symbol", tau=1.122).trace
    assert (step.word, step.score, step.rejected_attempts) == ("question", 1.42, [(1, "answer", 0.8228)])


def test_a_score_equal_to_tau_is_admitted(versors, asking):
    assert generate(versors, asking, start="symbol", tau=0.8228).words == ["answer"]


def test_margin_mode_keeps_the_whole_ranking(versors, asking):
    (step,) = generate(versors, asking, start="symbol", mode="margin").trace
    assert (step.word, step.margin) == ("question", 0.5972)
    assert step.rejected_attempts == [(0, "question", 1.42), (1, "answer", 0.8228)]


def test_too_small_a_margin_is_refused_with_both_words(versors, asking):
    with pytest.raises(GenerationError, match=r"step 0 \(ask\).*'question'.*'answer'") as raised:
        generate(versors, asking, start="symbol", mode="margin", delta=0.9)
    error = raised.value
    assert (error.reason, error.region, error.step, error.trace) == ("inner_loop_exhaustion", "ask", 0, [])
    assert labels(error.attempts) == ["question", "answer"]


def test_each_mode_ignores_the_setting_of_the_other(versors, asking):
    def run(**options):
        return generate(versors, asking, start="symbol", **options).trace[0].canonical()

    assert run(delta=999) == run()
    assert run(mode="margin", tau=999) == run(mode="margin")


def test_five_runs_give_the_same_bytes(versors, asking, mv):
    def run():
        trace = generate(versors, asking, start="symbol", max_tokens=4, persona=mv(e=0.8, e23=0.6)).trace
        return b"\n".join(step.canonical() for step in trace)

    (text,) = {run() for _ in range(5)}
    steps = [json.loads(line) for line in text.splitlines()]
    assert [step["step"] for step in steps] == [0, 1, 2, 3]
    assert list(steps[0]) == sorted(steps[0])


def test_a_refusal_holds_the_trace_so_far(line):
    slots = [Region(allowed=[2]), Region(blade=sphere([9], radius=1), label="far"), Region()]
    with pytest.raises(GenerationError) as raised:
        generate(line, slots)
    assert (raised.value.step, raised.value.region, [step.word for step in raised.value.trace]) == (1, "far", ["two"])
    assert labels(raised.value.attempts) == ["two", "one", "zero", "five"]


@pytest.mark.parametrize("mode", ["threshold", "margin"])
def test_an_empty_region_admits_nothing(line, mode):
    with pytest.raises(GenerationError, match="inner_loop_exhaustion; none was allowed"):
        generate(line, Region(allowed=[]), mode=mode)


def test_the_field_follows_the_words(line):
    assert generate(line, [Region(allowed=[3]), Region(allowed=[0, 1, 2])], start="zero").words == ["five", "two"]


def test_max_tokens(line):
    slots = [Region(allowed=[index]) for index in (2, 0, 1)]
    assert [len(generate(line, slots, max_tokens=most).words) for most in (0, 1, 2, 9, None)] == [0, 1, 2, 3, 3]
    assert generate(line, slots[0], max_tokens=3).words == ["two"] * 3
    assert generate(line, slots[:1], max_tokens=3).words == ["two"]


def test_a_persona_moves_the_field_at_every_step(line):
    # The field is at 0.4, then 0.8, then (carried from 0 to 1) 2.2.
    assert generate(line, Region(), start="zero", persona=[0.4], max_tokens=3).words == ["zero", "one", "two"]


def test_a_versor_as_persona(mv):
    vocabulary = Vocabulary.from_versors(["east", "north", "west"], [mv(e1=1), mv(e2=1), mv(e1=-1)])
    quarter_turn = mv(e=math.sqrt(0.5), e12=-math.sqrt(0.5))
    assert generate(vocabulary, Region(), start="east", persona=quarter_turn).words == ["north"]


def test_the_field_of_versors_becomes_the_word(versors, asking, mv):
    """V = B·rev(A) carries A to B, so the frame sees B: of the two, only `question` has a part in e15."""
    framed = asking & Region(frame=mv(e15=1))
    (step,) = generate(versors, framed, start="symbol").trace
    assert (step.word, labels(step.rejected_attempts)) == ("question", ["answer"])


def test_a_frame_that_rejects_every_fitting_word(line):
    with pytest.raises(GenerationError) as raised:
        generate(line, Region(blade=sphere([0], radius=1.5), frame=sphere([5], radius=1)))
    assert raised.value.reason == "rotor_rejection"


def test_in_margin_mode_a_frame_never_promotes_the_runner_up(line):
    region = Region(blade=sphere([0], radius=2), frame=sphere([1], radius=1))
    with pytest.raises(GenerationError) as raised:
        generate(line, region, mode="margin")
    assert (raised.value.reason, labels(raised.value.attempts)[:2]) == ("rotor_rejection", ["zero", "one"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "greedy"}, "`mode`"),
        ({"start": "six"}, "'six' is not among"),
        ({"max_tokens": -1}, "`max_tokens`"),
        ({"tau": math.nan}, "`tau`"),
        ({"persona": [1, 2]}, "`persona` must have 1 numbers"),
    ],
)
def test_bad_input(line, options, message):
    with pytest.raises(InputError, match=message):
        generate(line, Region(), **options)


def test_a_persona_that_is_no_versor(versors, mv):
    with pytest.raises(InputError, match="`persona` cannot be normalised"):
        generate(versors, Region(), persona=mv(e4=1, e5=1))
