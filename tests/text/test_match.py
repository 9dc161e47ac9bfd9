import pytest

from assay.text.facts.match import comparable, follows, may_be_same, same
from assay.text.facts.reader import read_facts


def facts(*texts):
    return [fact for text in texts for fact in read_facts(text)]


@pytest.mark.parametrize(
    ("one", "other", "wanted"),
    [
        ("5000 m", "5 km", True),
        ("10 g", "10 mg", False),
        ("20 pounds", "£20", True),
        ("$20", "€20", False),
        ("$20", "20 USD", True),
        ("20", "20 kg", False),
        ("3rd", "3", False),
        ("3-5 days", "3 days", False),
        ("8:45 pm", "20:45", True),
        ("9:00 EST", "9:00 PST", False),
        ("03/04/2024", "3 April 2024", True),
        ("03/04/2024", "04/03/2024", False),
        ("May 2024", "3 May 2024", False),
        ("555-0142", "(415) 555-0142", True),
        ("version 3.10", "version 3.1", False),
        ("order 12345", "12345", True),
    ],
)
def test_same(one, other, wanted):
    assert same(*facts(one, other)) == same(*facts(other, one)) == wanted


@pytest.mark.parametrize(("one", "other"), [("1.234", "1234"), ("1 KB", "1024 bytes"), ("1 ton", "1000 kg")])
def test_a_less_likely_reading_is_possible_but_not_the_same(one, other):
    assert may_be_same(*facts(one, other))
    assert not same(*facts(one, other))


@pytest.mark.parametrize(
    ("claim", "source", "wanted"),
    [
        ("$49 million", "$48.7 million", True),
        ("$48 million", "$48.7 million", False),
        ("about 2,000", "1,960", True),
        ("2,000", "1,960", False),
        ("about 2,000", "1,600", False),
        ("40 miles", "64 km", True),
        ("1 hour", "40 minutes", False),
        ("30 days", "4 weeks", False),
        ("over 3,100", "3,140", True),
        ("over 3,100", "3,050", False),
        ("at least 20 kg", "at most 20 kg", False),
        ("20 kg", "up to 20 kg", False),
        ("no more than 20 kg", "up to 20 kg", True),
        ("$1,350", "$1,350 per month", True),
        ("$1,350 per week", "$1,350 per month", False),
        ("5 mg", "5 mg/kg", False),
        ("half", "50%", True),
        ("July 1879", "12 July 1879", True),
        ("12 July 1879", "July 1879", False),
        ("1879", "12 July 1879", True),
        ("Tuesday", "30 September 2025", True),
        ("Monday", "30 September 2025", False),
    ],
)
def test_follows(claim, source, wanted):
    assert follows(*facts(claim, source)) == wanted


@pytest.mark.parametrize(
    ("one", "other", "wanted"),
    [("$5", "€9", True), ("3 months", "5 business days", True), ("5 kg", "5 km", False), ("5", "noon", False)],
)
def test_comparable(one, other, wanted):
    assert comparable(*facts(one, other)) == wanted
