from hypothesis import given
from hypothesis import strategies as st

from assay.text.statements import statements


def test_items_know_their_heading_and_lead_in():
    item = statements("# Pro plan\nIt includes:\n- Backups")[-1]
    assert (item.text, item.role, item.label) == ("Backups", "item", "Pro plan, It includes")


def test_a_wrapped_line_is_one_sentence():
    text = "Unused items in their original packaging can be\nreturned within 30 days."
    assert [statement.span for statement in statements(text)] == [(0, len(text))]


@given(st.lists(st.sampled_from(["word", " ", "\n", "\n\n", "**", "|", "|---|", "- ", "```\n", ":", ". ", "# "])))
def test_every_word_is_in_one_statement(pieces):
    text = "".join(pieces)
    assert sum(statement.text.count("word") for statement in statements(text)) == text.count("word")
