import csv
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import assay
from assay.checks.reference import Reference
from assay.core.case import Case
from assay.core.check import Context
from assay.files.cases import read_cases
from assay.files.rows import CaseColumns
from assay.grading import grade, same_answer
from assay.grading.answer import visible
from assay.grading.reading import grade_by_reading
from assay.grading.words import plain_tokens

WANTED = {True: "admitted", False: "refused", None: "unverified"}


def rows(name):
    with Path(__file__).with_name(name).open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def decision(row):
    fields = {name: row[name] for name in ("question", "reference") if name in row}
    return assay.check(row["answer"], only=["reference"], **fields).decision


def finding(**fields):
    (found,) = Reference().run(Case(**fields), Context()).findings
    return found


@pytest.mark.parametrize("row", rows("cases.jsonl"), ids=lambda row: row["id"])
def test_hard_cases(row):
    assert decision(row) == WANTED[row["right"]]


@pytest.mark.parametrize("row", rows("fresh.jsonl") + rows("assertions.jsonl"), ids=lambda row: row["kind"])
def test_more_cases(row):
    """These are model-labelled. With `lesser`, `unverified` will do in place of the wanted decision."""
    assert decision(row) in (WANTED[row["right"]], "unverified" if row.get("lesser") else None)


@pytest.mark.parametrize(
    ("answer", "reference", "said"),
    [
        ("We get 2*234 = 468.\n\nFinal Answer: **73**", "74", "73"),
        (r"So it is $\boxed{\frac{1}{2}}$.", "1/3", r"\frac{1}{2}"),
        ("<think>41?</think> 🙂 It takes 5 miles [2].", "5 km", "5 miles"),
        ('{"why": "7 boxes", "answer": 7}', "8", "7"),
        ("The capital is Sydney, not Canberra.", "Canberra", "Sydney"),
        ("答案是４２。", "41", "４２"),
    ],
)
def test_a_failure_marks_the_answer_that_was_given(answer, reference, said):
    found = finding(answer=answer, reference=reference)
    assert (found.status, answer[slice(*found.span)], found.span[0]) == ("fail", said, answer.rindex(said))


def test_without_an_answer_the_steps_are_read():
    steps = ["She has 3 bags of 4.", "", "3 × 4 = 12 apples.", "So she has 13 apples."]
    found = finding(steps=steps, reference="12")
    assert (found.status, found.step, steps[3][slice(*found.span)]) == ("fail", 3, "13")


def test_an_answer_stands_before_the_steps():
    found = finding(steps=["The answer is 12."], answer="13", reference="12")
    assert (found.status, found.step, found.span) == ("fail", None, (0, 2))


def test_a_finding_never_gives_the_reference_away():
    found = finding(answer="It is 41.", reference="987")
    assert found.expected is None
    assert "987" not in found.message


@pytest.mark.parametrize("fields", [{"answer": "42"}, {"answer": "42", "reference": [{"name": "look_up"}]}])
def test_it_applies_only_to_a_reference_that_is_text(fields):
    assert Reference().run(Case(**fields), Context()) is None


@pytest.mark.parametrize(
    ("answer", "reference"), [("42", 42), ("0.0000001", 1e-7), ("Yes.", True), ("[1, 2]", [1, 2]), ("2", [1, 2])]
)
def test_a_reference_may_be_a_json_value(answer, reference):
    assert finding(answer=answer, reference=reference).status == "pass"


@pytest.mark.parametrize("reference", ["1", "9^9^9"])
def test_a_tower_of_powers_is_turned_down_with_the_reason(reference):
    found = finding(answer="9^9^9", reference=reference)
    assert (found.status, found.code) == ("undecided", "too_large")
    assert "100,000 bits" in found.message


def test_integers_may_be_longer_than_python_will_print():
    digits = "7" * 9_000
    assert finding(answer=f"The answer is {digits}.", reference=digits).status == "pass"
    assert finding(answer=f"The answer is {digits}.", reference=digits[:-1] + "8").status == "fail"


def test_only_a_computed_difference_is_exact():
    assert finding(answer="It is 41.", reference="42").exact
    assert not finding(answer="It is Sydney.", reference="Canberra").exact


@pytest.mark.parametrize(
    ("answer", "reference"), [("John Adams", "John Quincy Adams"), ("John Quincy Adams", "John Adams")]
)
def test_another_form_of_a_name_is_no_exact_pass(answer, reference):
    found = finding(answer=answer, reference=reference)
    assert (found.status, found.exact) == ("pass", False)
    assert finding(answer=answer, reference=[reference, answer]).exact


def test_a_pass_is_exact_only_if_every_word_around_it_is_known():
    assert finding(answer="I think it is 42.", reference="42").exact
    assert finding(answer="The hall has 42 chairs.", reference="42", question="How many chairs has the hall?").exact
    assert not finding(answer="It is 42 in your dreams.", reference="42").exact


def test_a_list_of_references_is_kept_as_json():
    case = Case(answer="4", reference=["four", 4])
    assert case.to_dict()["reference"] == ["four", "4"]
    assert Case(**case.to_dict()) == case


@pytest.mark.parametrize("cell", ['["Samuel Clemens", "Mark Twain"]', "['Samuel Clemens', 'Mark Twain']"])
@pytest.mark.parametrize("column", ["reference", "ground_truths", "expected_output"])
def test_a_cell_may_list_references(tmp_path, column, cell):
    with (tmp_path / "rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["answer", column], ["Mark Twain", cell]])
    (case,) = read_cases(str(tmp_path / "rows.csv"), CaseColumns(None))
    assert case.reference == ("Samuel Clemens", "Mark Twain")


@pytest.mark.parametrize(
    ("calls", "reference", "wanted"),
    [
        ([], [], "admitted"),
        ([], "[]", "admitted"),
        ([{"name": "search"}], [], "refused"),
        ([{"name": "search", "arguments": {"query": "rail strike"}}], [{"name": "search"}], "admitted"),
        ([{"name": "forecast"}], [{"name": "search"}], "refused"),
    ],
)
def test_calls_may_be_expected_by_name_or_not_at_all(calls, reference, wanted):
    fields = {"question": "Any news on the rail strike?", "tool_calls": calls, "reference": reference}
    assert assay.check(None if calls else "I cannot search.", fast=True, **fields).decision == wanted


def test_the_reported_faults_of_other_graders(shared_rows):
    for row in shared_rows("cases/grading.jsonl"):
        if "reference" in row:
            case = {name: value for name, value in row.items() if name in Case.model_fields}
            assert (assay.Guard(policy=assay.Policy(fast=True)).check(case).decision == "admitted") == row["right"], (
                row["id"]
            )


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("1/2", "0.5", True),
        ("5 km", "5000 m", True),
        ("3 × 4 = 12, so she has 12 apples.", r"There are \boxed{12}.", True),
        ("Each bag has 4. So she has 12 apples in all.", "She buys 3 bags. Therefore there are 12 left over.", True),
        ("Each bag has 4. So she has 12 apples in all.", "She buys 3 bags. Therefore there are 13 left over.", False),
        ("41", "42", False),
        ("I do not know.", "42", None),
    ],
)
def test_same_answer(one, other, same):
    assert same_answer(one, other) is same
    assert same_answer(other, one) is same


def test_threads_give_the_same_decisions():
    cases = rows("cases.jsonl")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(decision, cases)) == [WANTED[row["right"]] for row in cases]


def test_a_plain_number_needs_neither_the_grammar_nor_the_reader():
    script = (
        "import sys, assay; assay.check('The answer is 42.', reference='42', only=['reference']);"
        "print(*{'lark', 'mpmath', 'sympy', 'assay.maths', 'assay.text.facts.reader'} & set(sys.modules), end='')"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == ""


@pytest.mark.full
@pytest.mark.parametrize("name", ["gsm8k", "math", "olympiadbench"])
def test_the_shortcut_admits_what_a_full_reading_does(name, shared_rows):
    for row in shared_rows(f"data/answers/processbench_{name}.jsonl"):
        quick = grade(row["answer"], row["reference"], row["question"])
        full = grade_by_reading(visible(row["answer"]), [row["reference"]], row["question"])
        assert bool(quick.outcome.equal) == bool(full.outcome.equal), row["id"]


FRAMES = ["{}", "The answer is {}.", r"So we get $\boxed{{{}}}$.", "#### {}", "It comes to **{}** in the end."]


@given(st.fractions(), st.integers(-1, 1), st.sampled_from(FRAMES))
def test_a_number_matches_only_itself(number, slip, frame):
    assert grade(frame.format(number + Fraction(slip, 10**12)), str(number)).outcome.equal is (slip == 0)


@given(st.integers(0, 10**9), st.sampled_from(["It is not {}.", "Is it {}?", "It is {} or 3.5.", "Perhaps {}."]))
def test_a_number_that_is_not_asserted_is_never_admitted(number, frame):
    assert not grade(frame.format(number), str(number)).outcome.equal


@given(
    st.lists(st.sampled_from(["Rome", "Oslo", "Lima", "Bern"]), min_size=2, unique=True),
    st.integers(0, 4),
    st.sampled_from([", ", " or ", ". ", "\n", "; "]),
)
def test_a_row_of_guesses_is_never_admitted(others, place, link):
    guesses = link.join([*others[:place], "Quito", *others[place:]])
    assert not grade(guesses, "Quito", "Which city is the capital of Ecuador?").outcome.equal


WORDS = (
    '42 x or not is answer Paris B km % that to Question: Mr. " 025 > \\boxed{ \\text{ \\frac \\[ \\] ** <think> \ud800'
)
texts = st.lists(st.sampled_from([*WORDS.split(), *"{}()[]$=,.:-^ \n"]), max_size=16).map("".join)


@given(texts, texts, texts)
def test_any_text_gets_a_finding_inside_the_answer(answer, reference, question):
    start, end = finding(answer=answer, reference=reference, question=question).span or (0, 0)
    assert 0 <= start <= end <= len(answer)


PIECES = ["no", "Wait", "that", "'s", "is", "WRONG", "l'", "C", "++", "final", "answer", "4", *" ,-+#(_\n"]
phrases = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@given(phrases)
def test_ascii_text_has_the_tokens_of_any_other(text):
    assert plain_tokens(text) == plain_tokens(f"{text} é")[:-1]


@pytest.mark.parametrize(
    ("form", "reason"),
    [("{}", "too_large"), ("So it is \\boxed{{{}}}", "too_large"), ("\\boxed{{7}} {}", "matches_reference")],
)
def test_an_expression_past_the_limit_is_not_read(form, reason):
    assert assay.check(form.format("1+" * 2_100 + "1"), reference="7", only="reference").reason == reason


@pytest.mark.parametrize(
    "doubt", ["Does the remaining 20 percent matter here?", "But were 20 crates and 30 barrels counted twice?"]
)
def test_a_models_question_to_itself_does_not_hide_its_correction(doubt):
    answer = f"The answer is 7.\n\n{doubt}\nYes. The answer is 14."
    assert finding(answer=answer, reference="7", question="How many boxes does Tom have?").status != "pass"


@pytest.mark.parametrize(
    ("answer", "reference", "question"),
    [("12", "12.00", "Give the total as a dollar amount."), ("0.75", "3/4", "Give the chance as a number.")],
)
def test_a_number_in_any_form_answers_a_question_that_names_none(answer, reference, question):
    assert finding(answer=answer, reference=reference, question=question).status == "pass"
