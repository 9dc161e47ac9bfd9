import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.text.claims import claims
from assay.text.markup import blank, blank_code, fences
from assay.text.plain import flatten, flatten_lines
from assay.text.statements import statements


@pytest.mark.parametrize(
    ("text", "role"),
    [
        ("```\nYou have 90 days to return it.\n```", "sentence"),
        ("```\nRefund: $40\n```", "sentence"),
        ("~~~\r\nYou have 90 days.\r\n~~~\r\n", "sentence"),
        ("```text\nlimit 90\n```", "sentence"),
        ("````markdown\n- You have 90 days\n````", "item"),
        ("```\nYou have 90 days, and the fence is never closed.", "sentence"),
        ("```\n返品は90日以内です。\n```", "sentence"),
        ("```\ntimeout = 90\n```", "code"),
        ("```\npip install assay\n```", "code"),
        ("```\ncurl --max-time 90 example.com\n```", "code"),
        ('```\n{"days": 90}\n```', "code"),
        ("```python\n# You have 90 days.\n```", "code"),
        ("````md\n```python\nwait(90)\n```\n````", "code"),
    ],
)
def test_a_fence_holds_prose_or_code(text, role):
    assert [one.role for one in statements(text)] == [role]


@pytest.mark.parametrize(
    "text", ['```json\n{"a": 1}\n```', '```json\n{"a": 1}```', '```json {"a": 1}```', '```{"a": 1}```']
)
def test_the_body_of_a_fence_is_found_however_it_is_laid_out(text):
    (fence,) = fences(f"Here:\n{text}\nBye.")
    assert f"Here:\n{text}"[slice(*fence.body)].strip() == '{"a": 1}'


def test_code_is_blanked_and_prose_in_a_fence_is_not():
    assert blank_code("Use `a[1]`.\n```\nSee [1].\n```").split() == ["Use", "______.", "See", "[1]."]


def test_spans_may_overlap_and_come_in_any_order():
    assert blank("abcdefg", [(4, 6), (0, 2), (1, 3)], "_") == "___d__g"


def test_working_keeps_its_lines_and_signs_and_running_text_does_not():
    text = r"So \[ 2 \times 3 = \boxed{6} \] **apples** <<2*3=6>>"
    assert flatten(text).text.split() == ["So", "2", "×", "3", "=", "6", "apples"]
    working = flatten_lines(text)
    assert [line.strip() for line in working.text.splitlines()] == ["So", r"2 \times 3 = 6", "apples"]
    assert [text[slice(*span)] for span, _ in working.notes] == ["2*3=6"]


PIECES = ["```", "~~~", "````", "text", "json", "\n", " ", "a7", "{", "}", "$", "**", r"\[", r"\text{", "&", "Go on."]


@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_every_place_leads_back_into_the_text(text):
    edges = [edge for one in fences(text) for edge in (one.span[0], *one.body, one.span[1])]
    assert [0, *edges, len(text)] == sorted([0, *edges, len(text)])
    assert len(blank_code(text)) == len(text)
    for plain in (flatten(text), flatten_lines(text)):
        assert len(plain.text) == len(plain.starts)
        assert all(text[plain.starts[at]] == "7" for at, letter in enumerate(plain.text) if letter == "7")


def test_a_letter_in_a_fence_claims_nothing_by_its_greeting_and_signature():
    found = claims("```\nDear Sam,\nYou have 30 days.\nBest,\nAcme\n```")
    assert [claim.text for claim in found] == ["You have 30 days."]


@pytest.mark.parametrize(
    ("body", "is_prose"),
    [("Total = 40", True), ("Net price = $40", True), ("total = 40", False), ("Total = f(40)", False)],
)
def test_a_labelled_figure_in_a_plain_fence_is_prose(body, is_prose):
    assert [fence.is_prose for fence in fences(f"```\n{body}\n```")] == [is_prose]
