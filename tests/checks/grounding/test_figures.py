import pytest

from assay.checks.grounding.evidence import Dossier
from assay.checks.grounding.index import Index
from assay.checks.grounding.query import Conversation, Query
from assay.text.claims import claims

SHIPPING = "Standard shipping costs $5 and express shipping costs $12."
ORDER = {
    "items": [{"name": "Lamp", "qty": 2, "price": 24.5}, {"name": "Bulb", "qty": 4, "price": 3}],
    "shipping": 5,
    "currency": "USD",
}
HOURS = {"hours": {"Monday": "09:00-17:00", "Tuesday": "09:00-15:00", "Wednesday": "09:00-17:00"}}


def standings(answer, source, question=None):
    (claim,) = claims(answer)
    dossier = Dossier(Query(claim, Conversation(question)), Index([source]))
    return [figure.standing for figure in dossier.figures]


@pytest.mark.parametrize(
    ("answer", "source", "wanted"),
    [
        ("Refunds take two weeks.", "Refunds take 14 days.", ["stated"]),
        ("Refunds take 14 weeks.", "Refunds take 14 days.", ["mismatch"]),
        ("The fee is €20.", "The fee is $20.", ["mismatch"]),
        ("Sales were about $4.2 billion.", "Sales were $4.18 billion.", ["stated"]),
        ("Sales were about $5 billion.", "Sales were $4.18 billion.", ["mismatch"]),
        ("Deposit at most $100.", "The minimum deposit is $100.", ["mismatch"]),
        ("Express shipping costs $12.", SHIPPING, ["stated"]),
        ("Express shipping costs $5.", SHIPPING, ["misplaced"]),
        ("Express is $7 more than standard shipping.", SHIPPING, ["derived"]),
        ("Express is $8 more than standard shipping.", SHIPPING, ["mismatch"]),
        ("Express shipping costs $17.", SHIPPING, ["unsure"]),
        ("The desk closes at 9 am.", "The desk opens at 9 am and closes at 5 pm.", ["misplaced"]),
        ("Profit fell by 20%.", "Profit fell to $212 million from $265 million.", ["derived"]),
        ("The outage lasted 90 minutes.", "The outage lasted from 09:40 to 11:10.", ["derived"]),
        ("The parcel weighs 2,500 grams.", {"weight_kg": 2.5}, ["stated"]),
        ("The total is $18.", {"total": 18, "currency": "EUR"}, ["mismatch"]),
        ("A child pays $15.", "An adult pays $30. A child pays half price.", ["derived"]),
        ("It fell by 0.7 percentage points.", "It fell from 6.1% to 5.4%.", ["derived"]),
        ("The total is $66.", ORDER, ["derived"]),
        ("The total is $67.", ORDER, ["mismatch"]),
        ("The fee is $20.", "Until 2023 the fee was $20. The fee is now $25.", ["misplaced"]),
        ("More than half of the patients improved.", "Of the patients, 46% improved.", ["mismatch"]),
        ("Returns take 30 days, not 90 days.", "Returns take 30 days.", ["stated", "loose"]),
        ("It closes at 5 pm Monday to Wednesday.", HOURS, ["misplaced", "loose", "loose"]),
    ],
)
def test_standing(answer, source, wanted):
    assert standings(answer, source) == wanted


def test_the_users_figure_may_scale_a_rate():
    source, question = "Parking costs $12 a day.", "What do 3 days cost?"
    assert standings("Parking costs $36.", source, question) == ["derived"]
    assert standings("Parking costs $48.", source, question) == ["mismatch"]


def test_the_users_figure_is_no_evidence():
    assert standings("You have 90 days.", "You have 30 days.", "I have 90 days, right?") == ["mismatch"]
