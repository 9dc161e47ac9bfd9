from itertools import permutations

import pytest

from assay import Guard, InputError, Policy


@pytest.fixture(scope="module")
def guard():
    return Guard(policy=Policy(only=["reference", "arithmetic"]))


def test_answers_that_are_equal_vote_together(guard):
    best = guard.best_of(["1/2", "It comes to 0.5.", "7", r"So we get $\boxed{\frac12}$."])
    assert [sorted(group) for group in best.groups] == [[0, 1, 3], [2]]
    assert (best.answer, best.choice.margin, best.verdict.decision) == ("1/2", 0.5, "unverified")


def test_a_narrow_lead_is_refused(guard):
    best = guard.best_of(["12", "12", "13"])
    assert not best
    assert (best.answer, best.verdict, best.choice.refusal) == (None, None, "between")
    assert guard.best_of(["12", "12", "13"], delta=0.3).answer == "12"


def test_refused_and_empty_answers_have_no_vote(guard):
    best = guard.best_of(["6 × 7 = 43"] * 3 + ["", None, " ", "6 × 7 = 42"])
    assert (best.answer, best.groups, best.choice.reason) == ("6 × 7 = 42", [[6]], "single admissible")
    assert [verdict.decision for verdict in best.verdicts[:3]] == ["refused"] * 3


@pytest.mark.parametrize("answers", [[], ["41", "43"]])
def test_with_nothing_left_there_is_no_pick(guard, answers):
    assert guard.best_of(answers, reference=42).choice.refusal == "no_options"


def test_a_bare_number_does_not_join_two_units(guard):
    for answers in permutations(["25", "25 mg", "25 g"]):
        best = guard.best_of(answers, delta=0.1)
        assert (best.answer, len(best.groups)) == (None, 3)


def test_the_order_of_candidates_changes_nothing(guard):
    assert {guard.best_of(answers).answer for answers in permutations(["seven", "7", "7.0", "8"])} == {"7"}


def test_the_pick_is_recorded_without_its_text():
    with Guard(policy=Policy(only=["reference"]), ledger="log.db") as guard:
        best = guard.best_of(["Paris", "paris", "Paris."], tags=["run=1"])
        entry = guard.ledger.entry(best.choice.receipt)
    assert (entry.index, entry.tags) == (3, ["run=1"])
    assert entry.data["choice"]["label"] == f"verdict {best.verdict.receipt}"
    assert "Paris" not in str(entry.data)


@pytest.mark.parametrize(
    ("answers", "fields", "message"),
    [("42", {}, "as a list"), (["1"] * 257, {}, "past the limit"), (["1"], {"delta": -1}, "`delta`")],
)
def test_bad_input(guard, answers, fields, message):
    with pytest.raises(InputError, match=message):
        guard.best_of(answers, **fields)
