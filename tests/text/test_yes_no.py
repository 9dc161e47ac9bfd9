import pytest

from assay.text.claims import as_statement


@pytest.mark.parametrize(
    ("question", "affirmed", "statement"),
    [
        ("Can I return my shoes?", True, "you can return your shoes"),
        ("Hi. Do you ship abroad?", False, "we do not ship abroad"),
        ("Is the sauna included?", False, "the sauna is not included"),
        ("I have 90 days, right?", True, "you have 90 days"),
        ("When do you open?", True, None),
        ("Can you tell me the price?", True, None),
        ("", True, None),
    ],
)
def test_as_statement(question, affirmed, statement):
    assert as_statement(question, affirmed=affirmed) == statement
