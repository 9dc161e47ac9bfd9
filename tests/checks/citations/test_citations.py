"""The rows of `seed.jsonl` and `more.jsonl` were written for this project and are model-labelled."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import assay
from assay.checks.citations import Citations
from assay.core.case import Case
from assay.core.check import Context
from assay.core.verdict import Evidence


def rows(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [pytest.param(row, id=f"{row['id']}-{row['kind']}") for row in map(json.loads, lines)]


SEED, MORE = rows("seed.jsonl"), rows("more.jsonl")
MODEL_MISSES = ("cit-004", "more-060")
SOURCES = ["Loans last three weeks. Food is not permitted in the study rooms.", "Fines are capped at £5 per book."]


def decision(row, **options):
    return assay.check(row["answer"], question=row.get("question"), sources=row["sources"], **options).decision


def findings(answer, sources=SOURCES, **fields):
    case = Case(answer=answer, sources=sources, **fields)
    outcome = Citations().run(case, Context(fast=True, case=case))
    return outcome and list(outcome.findings)


@pytest.mark.parametrize("row", SEED)
def test_seed_cases_alone_and_with_all_checks(row):
    assert decision(row, only=["citations"]) == ("unverified" if row["right"] else "refused")
    if row["id"] in MODEL_MISSES:
        pytest.xfail("grounding's model misreads this right answer")
    assert (decision(row) != "refused") == row["right"]


@pytest.mark.full
@pytest.mark.parametrize("row", MORE)
def test_more_cases(row):
    if row["id"] in MODEL_MISSES:
        pytest.xfail("the model is not sure enough to refuse this marker")
    assert decision(row, only=["citations"]) == ("unverified" if row["right"] else "refused")


@pytest.mark.parametrize("row", SEED + MORE)
def test_without_a_model_no_right_row_is_refused_and_no_bad_quotation_or_number_passes(row):
    refused = decision(row, only=["citations"], fast=True) == "refused"
    if row["right"]:
        assert not refused
    else:
        assert refused or not any(word in row["kind"] for word in ("quote", "ellipsis", "range", "unknown", "zero"))


def test_it_does_not_apply_without_sources_or_without_marks_and_quotations():
    assert findings("Loans last three weeks [1].", sources=None) is None
    assert findings('Loans last three "long" weeks.') is None


@pytest.mark.parametrize(("written", "right"), [("[1]", "[2]"), ("[E1]", "[E2]"), ("(Source 1)", "(Source 2)")])
def test_the_right_mark_is_given_in_the_style_of_the_wrong_one(written, right):
    (found,) = findings(f"Fines are capped at £5 per book {written}.")
    assert (found.code, found.span, found.expected) == ("wrong_source", (32, 32 + len(written)), right)
    assert found.evidence == [Evidence(source=1, span=(0, 32))]


def test_a_mark_that_does_not_exist_is_mended_only_where_a_source_bears_the_claim():
    borne, invented = findings("Fines are capped at £5 per book [7]. Parking is free [8].")
    assert (borne.code, borne.expected) == ("unknown_source", "[2]")
    assert (invented.code, invented.expected) == ("unknown_source", None)


def test_an_altered_quotation_is_shown_beside_the_real_words():
    answer = 'It says "Fines are capped at £50 per book" [2].'
    (found,) = findings(answer)
    assert (found.code, found.exact, found.expected) == ("quote_altered", True, "Fines are capped at £5 per book")
    assert answer[slice(*found.span)] == "Fines are capped at £50 per book"
    assert found.evidence == [Evidence(source=1, span=(0, 31))]


def test_an_ellipsis_over_a_negation_is_filled_in():
    (found,) = findings('It says "Food is ... permitted" [1].')
    assert (found.code, found.expected) == ("quote_drops_negation", "Food is not permitted")


def test_no_mark_exists_among_no_sources():
    assert [found.code for found in findings("Loans last three weeks [1].", sources=[])] == ["unknown_source"]


def test_passages_listed_in_a_system_prompt_are_cited_by_their_labels():
    prompt = "Answer from these.\n[1] Loans last three weeks.\n[2] Fines are capped at £5 per book."
    (found,) = findings("Fines are capped at £5 per book [1].", sources=[prompt], open_sources=[0])
    assert (found.code, found.expected) == ("wrong_source", "[2]")
    assert prompt[slice(*found.evidence[0].span)].endswith("Fines are capped at £5 per book.")


def test_evidence_in_a_tool_result_is_a_pointer_from_its_root():
    result = json.dumps({"results": [{"text": text} for text in SOURCES]})
    (found,) = findings('It says "capped at £5 per book" [2].', sources=[result])
    assert (found.status, found.evidence) == ("pass", [Evidence(source=0, path="/results/1/text")])


def test_what_an_open_source_lacks_is_no_fault():
    found = findings('Twain said "the secret is getting started" [3].', sources=["Be brief."], open_sources=[0])
    assert [one.status for one in found] == ["undecided", "undecided"]


def test_a_model_that_cannot_be_loaded_leaves_a_paraphrase_undecided(tmp_path):
    case = Case(answer="You never pay more than £5 in fines for one book [2].", sources=SOURCES)
    (found,) = Citations(model=str(tmp_path / "absent")).run(case, Context(case=case)).findings
    assert found.status == "undecided"
    assert "no such folder" in found.message


def test_words_in_too_many_places_are_undecided_and_not_refused():
    (found,) = findings('It says "red red blue blue red" [1].', sources=["red blue " * 2_000])
    assert (found.status, found.code) == ("undecided", "quote_unchecked")


WORDS = st.lists(st.sampled_from(["ship", "dock", "at", "the", "40", "3.5", "café", "we've"]), min_size=3, max_size=30)


@given(WORDS, st.data())
def test_any_run_of_a_source_may_be_quoted_and_none_with_a_new_word(words, data):
    start = data.draw(st.integers(0, len(words) - 3))
    run = words[start : data.draw(st.integers(start + 3, len(words)))]
    assert [one.status for one in findings(f'It says "{" ".join(run)}" [1].', [", ".join(words)])] == ["pass"]
    run.insert(data.draw(st.integers(0, len(run))), "storm")
    assert [one.status for one in findings(f'It says "{" ".join(run)}" [1].', [", ".join(words)])] == ["fail"]


PIECES = [
    '"',
    "“",
    "”",
    "'",
    "[1]",
    "[2]",
    "[9]",
    " ",
    "\n",
    "> ",
    "...",
    ".",
    "|",
    "`",
    "says ",
    "Yes",
    "not ",
    "\ud800",
]


@given(st.lists(st.sampled_from([*PIECES, "Loans last ", "three weeks", "per book"]), max_size=25).map("".join))
def test_any_text_gets_findings_inside_itself(answer):
    for found in findings(answer, question="Do loans last three weeks?") or ():
        assert 0 <= found.span[0] < found.span[1] <= len(answer)


@pytest.mark.parametrize(
    ("quoted", "status"),
    [
        ("150 people at the very most", "undecided"),
        ("2150 people at the very most", "pass"),
        ("160 people at the very most", "fail"),
    ],
)
def test_digits_with_a_space_between_them_may_be_two_numbers(quoted, status):
    sources = ["Room 1 seats 80 and room 2 150 people at the very most."]
    assert [one.status for one in findings(f'The guide says "{quoted}".', sources)] == [status]
