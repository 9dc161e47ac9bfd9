import json
import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import assay
from assay.checks.witness import Witness
from assay.core.case import Case
from assay.core.check import Context


def rows(name):
    return [json.loads(line) for line in Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()]


def status(question, answer):
    outcome = Witness().run(Case(question=question, answer=answer), Context())
    return outcome.findings[0].status if outcome else "silent"


@pytest.mark.parametrize("only", [["witness"], None])
@pytest.mark.parametrize("row", rows("seed_cases.jsonl"), ids=lambda row: row["id"])
def test_seed_cases(row, only):
    verdict = assay.check(row["answer"], question=row["question"], only=only)
    assert verdict.decision == ("admitted" if row["right"] else "refused")


@pytest.mark.parametrize("row", rows("cases.jsonl"), ids=lambda row: row["question"][:40])
def test_model_labelled_cases(row):
    assert status(row["question"], row["answer"]) == row["wanted"]


@given(st.integers(2, 10**9), st.integers(2, 10**9), st.sampled_from([0, 1, -1, 10]))
def test_a_result_passes_only_if_python_gets_it_too(a, b, slip):
    questions = {
        f"What is {a:,} times {b}?": a * b,
        f"{a} + {b} =": a + b,
        f"Find the lcm of {a} and {b}": math.lcm(a, b),
    }
    for question, result in questions.items():
        assert status(question, f"The answer is {result + slip}.") == ("fail" if slip else "pass")


@given(st.integers(0, 10**6) | st.sampled_from([561, 2047, 1373653, 25326001, 3215031751]))
def test_primes_agree_with_trial_division(number):
    is_prime = number > 1 and all(number % divisor for divisor in range(2, math.isqrt(number) + 1))
    assert status(f"Is {number} prime?", "Yes.") == ("pass" if is_prime else "fail")


PIECES = [
    "What is",
    "Solve",
    "Simplify",
    "the derivative of",
    "integrate",
    "limit of",
    "as x ->",
    "x",
    "y",
    "2",
    "0",
    "1/3",
]
PIECES += [
    "0.5",
    "-",
    "+",
    "^",
    "(",
    ")",
    "=",
    "%",
    "of",
    "!",
    "sqrt",
    "pi",
    "i",
    "km in m",
    "to 2 decimal places",
    "?",
]


@given(st.lists(st.sampled_from(PIECES), max_size=7).map(" ".join), st.text(max_size=12))
def test_no_question_makes_it_crash(question, answer):
    assert status(question, answer) in ("pass", "fail", "undecided", "silent")


@pytest.mark.parametrize(
    ("question", "answer", "repaired"),
    [
        ("What is 4,831 times 276?", "It is 1,333,256.", "It is 1,333,356."),
        ("How much is 15% of $80?", "That is $13.00.", "That is $12.00."),
        ("Solve 4y - 9 = 2y + 5", "y = 2", "y = 7"),
        ("Differentiate cos(3x).", "The derivative is -sin(3x).", "The derivative is -3*sin(3*x)."),
    ],
)
def test_the_computed_result_feeds_repair(question, answer, repaired):
    verdict = assay.check(answer, question=question, repair=True)
    assert (verdict.decision, verdict.answer) == ("repaired", repaired)


def test_a_time_out_is_undecided_and_is_replayed_from_the_record():
    case, context = Case(question="Expand (a + b + c + x + y + z)^60", answer="1"), Context()
    outcome = Witness(timeout=0.2).run(case, context)
    assert [(found.status, found.code) for found in outcome.findings] == [("undecided", "timed_out")]
    assert Witness(timeout=3600).run(case, Context(observations=context.observations, replaying=True)) == outcome


def test_the_last_step_is_judged_where_there_is_no_answer():
    verdict = assay.check(question="What is 17 * 23?", steps=["17 * 20 = 340", "So the answer is 381."])
    assert (verdict.decision, verdict.first_failed_step) == ("refused", 1)


@pytest.mark.full
def test_no_right_answer_to_a_word_problem_is_refused(shared, shared_rows):
    files = [
        path.relative_to(shared) for folder in ("answers", "arms") for path in shared.glob(f"data/{folder}/*.jsonl")
    ]
    right = [row for name in files for row in shared_rows(name) if row["right"]]
    assert right
    assert [row["id"] for row in right if status(row["question"], row["answer"]) == "fail"] == []


@pytest.mark.parametrize(
    ("earlier", "is_silent"),
    [
        ("Let a + b mean twice the sum.", True),
        ('In this puzzle "+" joins digits.', True),
        ("From now on + means times.", True),
        ("Let a * b mean twice the sum.", False),
        ("What is 1 + 1?", False),
    ],
)
def test_it_is_silent_about_a_sign_that_an_earlier_turn_may_have_defined(earlier, is_silent):
    case = Case(question="What is 2 + 3?", answer="10", history=[{"role": "user", "content": earlier}])
    assert (Witness().run(case, Context()) is None) == is_silent
