import json
import re
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import assay
from assay.checks.arithmetic import Arithmetic
from assay.core.case import Case
from assay.core.check import Context

HERE = Path(__file__).parent
MARK = re.compile("⟦(.*?)→(.*?)⟧")


def lines(name):
    rows = (HERE / name).read_text(encoding="utf-8").splitlines()
    return [row.replace("⏎", "\n") for row in rows if row and not row.startswith("#")]


def findings(**fields):
    outcome = Arithmetic().run(Case(**fields), Context())
    return list(outcome.findings) if outcome else []


def faults(**fields):
    return [finding for finding in findings(**fields) if finding.status == "fail"]


@pytest.mark.parametrize("row", [json.loads(row) for row in lines("hard_cases.jsonl")], ids=lambda row: row["id"])
def test_hard_case(row):
    assert bool(faults(question=row["question"], answer=row["answer"])) != row["right"]


@pytest.mark.parametrize("text", lines("sound.txt"))
def test_sound_text_is_not_refused(text):
    assert [fault.message for fault in faults(answer=text)] == []


@pytest.mark.parametrize("marked", lines("false.txt"))
def test_false_equality_is_placed_and_mended(marked):
    mark, text = MARK.search(marked), MARK.sub(r"\1", marked)
    found = [(fault.span, fault.expected, fault.exact) for fault in faults(answer=text)]
    assert found == [((mark.start(), mark.start() + len(mark[1])), mark[2], True)]


def test_only_the_first_false_step_is_named():
    [fault] = faults(steps=["2 + 2 = 4", "4 × 3 = 13", "13 + 1 = 15"], answer="15 - 1 = 2")
    assert (fault.step, fault.span, fault.code) == (1, (8, 10), "false_equality")
    assert fault.message == '"4 × 3 = 13" is false: 13 should be 12.'


def test_a_later_step_may_correct_an_earlier_one():
    assert not faults(steps=["17 × 3 = 41", "Now for the second part.", "I should recheck: 17 × 3 = 51."])


def test_a_correction_of_something_else_excuses_nothing():
    assert faults(steps=["17 × 3 = 41", "The bus leaves later.", "Actually there are 12 stops."])


def test_the_question_may_name_the_base():
    assert not faults(question="Add these binary numbers.", answer="101 + 11 = 1000")
    assert faults(question="Add these numbers.", answer="101 + 11 = 1000")


def test_a_false_expansion_is_told_but_not_mended():
    [fault] = faults(answer="Factor it: 72 = 2^2 × 3^2.")
    assert fault.expected is None
    assert fault.message.endswith("comes to 36.")


def test_true_equalities_pass_but_cannot_admit():
    [finding] = findings(answer="6 × 7 = 42 and 42 / 2 = 21")
    assert (finding.status, finding.message) == ("pass", "The 2 equalities that were read hold.")
    assert not Arithmetic.can_admit


@pytest.mark.parametrize("text", ["", "Paris is the capital.", "x = 5", "E = mc^2", "1/0 = 7"])
def test_it_does_not_apply_without_an_equality_to_read(text):
    assert Arithmetic().run(Case(answer=text), Context()) is None


@pytest.mark.parametrize("left", ["9^9^9", "1 + " * 3000 + "1", "(" * 100 + "1" + ")" * 100], ids=len)
def test_work_past_the_limits_is_undecided(left):
    assert [finding.status for finding in findings(answer=f"{left} = 5")] == ["undecided"]


@given(st.lists(st.tuples(st.sampled_from("+-*"), st.integers(1, 9999)), min_size=1, max_size=5), st.integers(-99, 99))
def test_whole_number_sums_are_judged_exactly(parts, error):
    terms = [7]
    for sign, number in parts:
        terms += [terms.pop() * number] if sign == "*" else [number if sign == "+" else -number]
    left = "7" + "".join(f" {sign} {number}" for sign, number in parts)
    found = faults(answer=f"So {left} = {sum(terms) + error}.")
    assert [fault.expected for fault in found] == [str(sum(terms))] * bool(error)


@given(st.integers(1, 10**6), st.integers(1, 999), st.integers(1, 4))
def test_an_honest_rounding_is_never_refused(top, bottom, places):
    assert not faults(answer=f"{top} / {bottom} = {float(round(Fraction(top, bottom), places)):.{places}f}")


PIECES = r"0 1 12 2.5 1,000 1/2 ½ 9:30 + - * / ^ = ≈ ≡ ( ) { } $ % \frac \text{ \sqrt mod x km of is R << >> ** . ,"


@given(st.lists(st.sampled_from([*PIECES.split(), " ", " ", " = ", "\n", "pm", "°C", "e", "plus"]), max_size=20))
def test_any_text_gives_spans_inside_it(pieces):
    text = "".join(pieces)
    assert all(0 <= f.span[0] < f.span[1] <= len(text) for f in findings(answer=text) if f.span)


def test_many_blank_lines_within_an_equality_are_read_once():
    assert faults(answer="2 + 2" + "\n" * 10**5 + "= 5")


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        (None, "Tu as écrit 7 × 8 = 54, mais ce calcul ne tient pas."),
        (None, "Un error muy común es pensar que 7 × 8 = 54."),
        (None, "你写的是 7 × 8 = 54，这是错的。"),
        (None, "Öğrenci 7 × 8 = 54 yazmış ama bu doğru değil."),
        (None, "Ученик написал 7 × 8 = 54, и это ошибка."),
        ("Ist das richtig, und ist 7 × 8 = 54?", "Du schreibst 7 × 8 = 54."),
        ("Solve 2x + 1 = 9.", "x = 3: 2(3) + 1 = 9. x = 4: 2(4) + 1 = 9. So x = 4."),
        ("Solve 2x + 1 = 9.", "Try 3: 2 × 3 + 1 = 9. Too small. The answer is 4."),
        ("Which number squared is 49?", "6 × 6 = 49\n7 × 7 = 49\nIt is 7."),
        ("Which pair adds to 10?", "3 + 5 = 10\n4 + 6 = 10\nSo 4 and 6."),
    ],
)
def test_an_equality_that_may_be_quoted_or_tried_is_a_doubt(question, answer):
    assert [(one.status, one.code) for one in findings(question=question, answer=answer)] == [
        ("undecided", "doubtful_equality")
    ]


@pytest.mark.parametrize(
    "answer", ["Du hast „7 × 8 = 54“ geschrieben.", "Vous avez noté « 7 × 8 = 54 ».", "「7 × 8 = 54」"]
)
def test_an_equality_in_any_quotation_marks_is_not_faulted(answer):
    assert not faults(answer=answer)


@pytest.mark.parametrize(
    "answer",
    [
        "x = 3. Check: 2(3) + 1 = 9. So x = 3.",
        "Insgesamt sind es 7 × 8 = 54 Äpfel.",
        "Er hat 7 × 8 = 54 Äpfel in seinem großen Korb. Danach sind es 54 + 6 = 60.",
        "Total cost: 7 × 8 = 54 dollars per box shipped.",
        "6 × 6 = 49\n7 × 7 = 49\n49 + 1 = 51",
        "Ann has 5 + 7 = 12. Bob has 6 + 7 = 12. So they tie.",
    ],
)
def test_an_equality_that_the_writer_stands_by_is_faulted(answer):
    assert faults(question="Solve 2x + 1 = 9.", answer=answer)


def test_a_doubtful_equality_keeps_an_answer_from_being_admitted():
    verdict = assay.check("6 × 6 = 49\n7 × 7 = 49\nThe answer is 7.", reference="7", only=["reference", "arithmetic"])
    assert (verdict.decision, verdict.reason) == ("unverified", "doubtful_equality")
