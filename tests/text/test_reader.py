from datetime import date
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.text.facts.reader import read_fact, read_facts


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1,234,567.8", "1234567.8"),
        ("1.234.567,8", "1234567.8"),
        ("12,34,567", "1234567"),
        ("1'234.50", "1234.5"),
        ("1 234 567", "1234567"),
        ("3,5", "3.5"),
        ("0,125", "0.125"),
        (".5", "0.5"),
        ("−5", "-5"),
        ("４２", "42"),
        ("٤٢", "42"),
        ("3/4", "3/4"),
        ("2 1/4", "9/4"),
        ("2½", "5/2"),
        ("1.5e3", "1500"),
        ("5.2 × 10⁻⁴", "0.00052"),
        ("6.5 x 10^-7", "0.00000065"),
        ("2.4bn", "2400000000"),
        ("5k", "5000"),
        ("3.5 million", "3500000"),
        ("2 lakh", "200000"),
        ("three hundred and forty-five", "345"),
        ("one million two hundred thousand", "1200000"),
        ("three point one four", "3.14"),
        ("two and a half million", "2500000"),
        ("half a dozen", "6"),
        ("two-thirds", "2/3"),
        ("minus twelve", "-12"),
    ],
)
def test_numbers(text, value):
    fact = read_fact(text)
    assert (fact.kind, fact.value, fact.high) == ("number", Fraction(value), None)


@pytest.mark.parametrize(
    ("text", "kind", "value", "unit"),
    [
        ("21st", "ordinal", "21", None),
        ("twenty-second", "ordinal", "22", None),
        ("15 per cent", "percent", "15", "%"),
        ("21 percentage points", "measure", "21", "pp"),
        ("-$5.50", "money", "-5.5", "$"),
        ("$20 CAD", "money", "20", "CAD"),
        ("USD 100", "money", "100", "USD"),
        ("£2.5m", "money", "2500000", "GBP"),
        ("1.234 €", "money", "1234", "EUR"),
        ("50p", "money", "50", "penny"),
        ("5 dollars and 20 cents", "money", "5.2", "$"),
        ("29,90 € pro Monat", "money", "29.9", "EUR/month"),
        ("5m", "measure", "5", "m"),
        ("10 mg/kg/day", "measure", "10", "mg/kg/day"),
        ("60 miles an hour", "measure", "60", "mi/h"),
        ("2 hours and 30 minutes", "measure", "2.5", "h"),
        ("an hour and a half", "measure", "1.5", "h"),
        ("half an hour", "measure", "0.5", "h"),
        ("5 ft 10 in", "measure", "35/6", "ft"),
        ("5'10\"", "measure", "35/6", "ft"),
        ("30-day", "measure", "30", "day"),
        ("5 business days", "measure", "5", "business day"),
        ("20 degrees Celsius", "measure", "20", "°C"),
        ("12 square feet", "measure", "12", "ft²"),
        ("3小时", "measure", "3", "h"),
        ("50 mHz", "measure", "50", "mHz"),
        ("5 business weeks", "measure", "5", "business week"),
        ("drei Monaten", "measure", "3", "month"),
    ],
)
def test_quantities(text, kind, value, unit):
    fact = read_fact(text)
    assert (fact.kind, fact.value, fact.unit and fact.unit.name) == (kind, Fraction(value), unit)


@pytest.mark.parametrize(
    ("text", "step"), [("3.140", "0.001"), ("2,000", "1"), ("2.4 million", "100000"), ("1/3", "0"), ("1.5e3", "100")]
)
def test_precision_is_as_written(text, step):
    assert read_fact(text).step == Fraction(step)


def test_an_ambiguous_number_keeps_its_other_reading_until_the_mark_is_known():
    small = Fraction("1.234")
    assert (read_fact("1,234").value, read_fact("1,234").other) == (1234, small)
    assert (read_fact("1.234").value, read_fact("1.234").other) == (small, 1234)
    assert (read_fact("1.234", decimal=",").value, read_fact("1.234", decimal=",").other) == (1234, None)


@pytest.mark.parametrize(
    ("text", "low", "high", "bound"),
    [
        ("takes 3-5 days", 3, 5, "exactly"),
        ("between 10 and 15%", 10, 15, "exactly"),
        ("$2-3 million", 2_000_000, 3_000_000, "exactly"),
        ("$10-$20 per hour", 10, 20, "exactly"),
        ("the 1947-48 season", 1947, 1948, "exactly"),
        ("at least **20 kg**", 20, None, "at_least"),
        ("no more than $5", 5, None, "at_most"),
        ("just over 3,100", 3100, None, "more_than"),
        ("aged 65 or older", 65, None, "at_least"),
        ("~40 miles", 40, None, "about"),
        ("> 40 people came", 40, None, "exactly"),
    ],
)
def test_ranges_and_bounds(text, low, high, bound):
    assert [(fact.value, fact.high, fact.bound) for fact in read_facts(text)] == [(low, high, bound)]


def test_a_change_is_two_figures_that_share_a_unit():
    assert [(fact.value, fact.kind) for fact in read_facts("It rose from 3 to 5%.")] == [(3, "percent"), (5, "percent")]


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("2024-05-03", [(2024, 5, 3)]),
        ("Tuesday, September 30th, 2025", [(2025, 9, 30)]),
        ("12. Juli 1879", [(1879, 7, 12)]),
        ("12 de julio de 2020", [(2020, 7, 12)]),
        ("third of May", [(None, 5, 3)]),
        ("Oct. 4", [(None, 10, 4)]),
        ("March 2020", [(2020, 3, None)]),
        ("03/04/2024", [(2024, 3, 4), (2024, 4, 3)]),
        ("13/04/2024", [(2024, 4, 13)]),
        ("03.04.2024", [(2024, 4, 3)]),
    ],
)
def test_dates(text, readings):
    assert read_fact(text).readings == readings


@pytest.mark.parametrize("text", ["May 2-5, 2020", "2-5 May 2020"])
def test_a_run_of_days_gives_both_ends(text):
    assert [fact.readings for fact in read_facts(text)] == [[(2020, 5, 2)], [(2020, 5, 5)]]


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("8:45 pm", [[20.75]]),
        ("12:30 a.m.", [[0.5]]),
        ("noon", [[12]]),
        ("5:30", [[5.5, 17.5]]),
        ("half past three", [[3.5, 15.5]]),
        ("seven thirty pm", [[19.5]]),
        ("at ten to six", [[35 / 6, 107 / 6]]),
        ("twenty past four pm", [[49 / 3]]),
        ("five to ten days", []),
        ("14.30 Uhr", [[14.5]]),
        ("7:0-17:0", [[7], [17]]),
        ("9-5pm", [[9], [17]]),
        ("1-3 pm", [[13], [15]]),
        ("2019-03-20T11:30:00-06:00", [[11.5]]),
    ],
)
def test_times(text, hours):
    times = [fact for fact in read_facts(text) if fact.kind == "time"]
    assert [[seconds / 3600 for seconds in time.readings] for time in times] == hours


@pytest.mark.parametrize(
    ("text", "kind", "key"),
    [
        ("Order A-77421.", "code", "A77421"),
        ("your order number is 512", "code", "512"),
        ("the card ending in 4471", "code", "4471"),
        ("0042", "code", "0042"),
        ("1Z999AA1", "code", "1Z999AA1"),
        ("the 1990s", "code", "1990S"),
        ("version 3.10", "version", "3.10"),
        ("v2.1.3", "version", "2.1.3"),
        ("call (415) 555-0142", "phone", "4155550142"),
        ("+44 20 7946 0958", "phone", "442079460958"),
        ("Jo.12@Example.com", "email", "jo.12@example.com"),
        ("See https://www.Example.com/a/12.", "url", "example.com/a/12"),
    ],
)
def test_names_are_never_numbers(text, kind, key):
    assert [(fact.kind, fact.key) for fact in read_facts(text)] == [(kind, key)]


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("put 5 in the box", ["5"]),
        ("11 W Main Street", ["11"]),
        ("the point (2,5) and the list 1,2,3", ["2", "5", "1", "2", "3"]),
        ("In 2019 100 people left.", ["2019", "100"]),
        ("from $80 million in 2022 to $120 million", ["$80 million", "2022", "$120 million"]),
        ("from 5% in 2022 to 7%", ["5%", "2022", "7%"]),
        ("10-3", ["10", "3"]),
        ("mid-2020", ["2020"]),
        ("答案是４２。", ["４２"]),
        ("May I march twice a day in the sun?", []),
    ],
)
def test_neighbours_are_not_swallowed(text, written):
    assert [fact.text for fact in read_facts(text)] == written


def test_size_is_limited_only_by_the_limit_on_integers():
    assert read_fact("9" * 5000).value == 10**5000 - 1
    assert read_fact("9" * 40_000).kind == read_fact("1e99999").kind == "code"


@given(st.integers(-(10**30), 10**30), st.sampled_from(["{}", "{:,}"]))
def test_integers_round_trip(number, form):
    assert read_fact(form.format(number)).value == number


@given(st.dates(date(1000, 1, 1), date(2999, 12, 31)), st.sampled_from(["%Y-%m-%d", "%d %B %Y", "%a, %b %d, %Y"]))
def test_dates_round_trip(day, form):
    fact = read_fact(day.strftime(form))
    assert (fact.readings, fact.day_of_week) == ([(day.year, day.month, day.day)], day.weekday())


PIECES = "0 1 12 2020 , . - / : $ € % ½ e k m h in May pm one half a to and minus # @ www. ( + ſ İ"


@given(st.lists(st.sampled_from([*PIECES.split(), " ", " ", " "]), max_size=14).map("".join) | st.text())
def test_facts_are_in_order_and_quote_their_spans(text):
    end = 0
    for fact in read_facts(text):
        assert end <= fact.span[0] < fact.span[1]
        assert text[slice(*fact.span)] == fact.text
        end = fact.span[1]
