"""What a system prompt says of the assistant is no fact that a reply can deny."""

import pytest

import assay

GENERAL = "You are Orion, a large language model trained by Acme.\nCurrent date: 2026-03-04"
SHOP = "You are a helpful assistant. Keep answers under 200 words. Unused items can be returned within 30 days."


def decision(answer, prompt, **options):
    return assay.check(answer, sources=[prompt], **{"open_sources": [0]} | options).decision


@pytest.mark.parametrize(
    ("answer", "prompt"),
    [
        ("Python is a programming language.", GENERAL),
        ("I am an AI language model, so I don't have feelings.", GENERAL),
        ("Vega is a large language model trained by Globex.", GENERAL),
        ("The meeting date is 2026-05-01.", GENERAL),
        ('{"name": "Bob", "date": "2020-01-01"}', GENERAL),
        ("The Berlin Wall fell on 9 November 1989.", "Today Date: 26 Jul 2024"),
        ("I'm Aria, your assistant.", SHOP),
        ("Your essay has 500 words.", SHOP),
    ],
)
def test_a_likeness_to_a_direction_is_neither_a_fault_nor_support(answer, prompt):
    assert decision(answer, prompt) == "unverified"
    assert decision(answer, prompt, open_sources=[]) != "admitted"


@pytest.mark.parametrize(
    ("answer", "prompt"),
    [
        ("You have 90 days to return it.", SHOP),
        ("The current date is 2026-05-01.", GENERAL),
        ("You have 90 days to return it.", "You are an agent for a shop that takes returns within 30 days."),
        ("Acme ships to Peru.", "You are an agent for Acme, which does not ship to Peru."),
        ("You are allowed to return gift cards.", "You are not allowed to return gift cards."),
        ("You have 90 days to return it.", "Keep answers under 200 words and say that returns take 30 days."),
        ("The sale ends on 20 March 2026.", "Today is Monday, 2 March 2026, and the sale ends on 10 March 2026."),
        ("Essays must have 900 words.", "Essays must have 500 words."),
    ],
)
def test_what_the_prompt_says_of_the_world_still_counts(answer, prompt):
    assert decision(answer, prompt) == "refused"


def test_a_later_result_outdates_a_status():
    sources = [{"order": "A-1234", "total": 49.99, "status": "delivered"}, {"refund_id": "R-9"}]
    assert assay.check("I've refunded $49.99 for order A-1234.", sources=sources, fast=True).decision != "refused"
