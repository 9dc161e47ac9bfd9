import pytest

from assay.core.case import Case
from assay.core.verdict import Finding, Verdict
from assay.reports import blocks
from assay.reports.html import environment
from assay.reports.markdown import as_markdown
from assay.reports.text import sections_text

HOSTILE = "<script>[red]\x1b[2J"
FAULT = Finding(check="grounding", status="fail", code="wrong", message=f"kept{HOSTILE}", span=(0, 2))
VERDICT = Verdict(decision="refused", reason="wrong", score=-1, band="A--", answer="90 days", findings=[FAULT])
BLOCKS = [
    blocks.Paragraph(f"kept{HOSTILE}"),
    blocks.Listing([f"kept{HOSTILE}"]),
    blocks.Table(["name", "#count"], [[f"kept{HOSTILE}", "1"]]),
    blocks.Plot("Gain", [blocks.Estimate("all", 1, 0.5, 2, "good")], register=f"kept{HOSTILE}"),
    blocks.Contrasts([blocks.Contrast("q1", "Why?", [blocks.ShownAnswer("old", f"kept{HOSTILE}")])]),
    blocks.MarkedVerdict(VERDICT, Case(answer="90 days")),
]


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: block.kind)
def test_every_format_draws_every_block_and_keeps_text_as_text(block):
    sections = [blocks.Section("Title", "A note.", [block])]
    text, markdown = sections_text(sections), as_markdown(sections)
    page = str(environment().get_template("blocks.html").module.drawn(sections))
    assert r"kept<script>[red]\x1b[2J" in text
    for drawn in (text, markdown, page):
        assert "Title" in drawn and "A note." in drawn and "kept" in drawn and "\x1b" not in drawn
    assert "<script>" not in markdown + page


def test_a_long_list_says_how_much_is_left_out():
    lines = sections_text(blocks.listing("Failed", [f"task {number}" for number in range(25)])).splitlines()
    assert (lines[:2], lines[-1]) == (["Failed", "  task 0"], "  and 5 more, which --format json lists")
    assert blocks.listing("Failed", []) == []
