"""Values that a tool only hands back, that are spelt in another language, or that are in another time zone."""

import pytest

from tests.checks.tools.test_conditions import called, check, user

ORDER = [
    *user("Refund both items of KT-80355, less 15%."),
    *called("get_order", {"lamp": 42.5, "rug": 131}, id="KT-80355"),
]


@pytest.mark.parametrize(
    "log",
    [
        called("calculate", "9137", expression="9137"),
        called("calculate", "9137.0", expression="9000 + 137"),
        called("calculator", {"request_id": "rq_5531", "result": 9137}, input="42.5 + 9094.5"),
        called("run_python", "9137", code="print(4568.5 * 2)"),
        called("add", "9137", a=9006, b=131),
        called("convert", {"amount": 8000, "converted": 9137}, amount=8000, to_currency="USD"),
        called("validate_amount", {"amount": 9137, "valid": True}, amount=9137),
        called("think", "Noted: the refund should be $9137", thought="the refund should be $9137"),
        called("calculate", "9000", expression="4500 * 2") + called("calc", "9137", expression="9000 + 131 + 6"),
    ],
)
def test_a_made_up_sum_is_no_result_for_passing_through_a_tool(log):
    assert check([*ORDER, *log], "refund", order_id="KT-80355", amount=9137).reason == "uncertain_argument"
    rules = {"refund": {"arguments": {"amount": {"source": "result"}}}}
    assert not check([*ORDER, *log], "refund", rules, order_id="KT-80355", amount=9137).calls_may_run


@pytest.mark.parametrize(
    ("log", "amount"),
    [
        (called("calculate", "389.5", expression="42.5 * 3 + 131 * 2"), 389.5),
        (called("calculate", "111.35", expression="131 * 0.85"), 111.35),
        (called("calculate", "262", expression="131 * 2") + called("calc", "219.5", expression="262 - 42.5"), 219.5),
        (called("find_charges", [{"charge_id": "ch_7731", "amount": 77}], amount=77), 77),
        (called("get_credit", {"credit": 77}, limit=50), 77),
    ],
)
def test_what_a_tool_finds_or_computes_from_given_figures_is_a_result(log, amount):
    verdict = check([*user("Refund KT-80355, less 15%."), *ORDER[1:], *log], "refund", amount=amount)
    assert verdict.decision == "admitted"


@pytest.mark.parametrize(
    ("log", "decision"),
    [
        (called("get_order", {"order_id": "KT-99120", "status": "open"}, order_id="KT-99120"), "admitted"),
        (called("get_order", "Order KT-99120 is open.", order_id="KT-99120"), "admitted"),
        (
            called("search", {"query": "KT-99120", "hits": [{"id": "KT-99120", "item": "rug"}]}, query="KT-99120"),
            "admitted",
        ),
        (called("search", {"query": "KT-99120", "hits": [], "took": "3 ms"}, query="KT-99120"), "unverified"),
        (called("get_order", {"order_id": "KT-99120", "exists": False}, order_id="KT-99120"), "unverified"),
        (called("format_id", "KT-99120", order_id="kt99120"), "unverified"),
    ],
)
def test_a_made_up_id_traces_only_if_a_look_up_by_it_found_something(log, decision):
    assert check([*user("Cancel my order."), *log], "cancel_order", order_id="KT-99120").decision == decision


@pytest.mark.parametrize(
    ("text", "amount", "decision"),
    [
        ("Reembolsa cuarenta euros", 40, "admitted"),
        ("Me cobraron 100 €. Devuélveme cuarenta y cinco euros.", 45, "admitted"),
        ("Bitte zweihundertfünfzig Euro erstatten.", 250, "admitted"),
        ("Remboursez quatre-vingt-dix-sept euros, merci.", 97, "admitted"),
        ("Rimborsa milleduecento euro.", 1200, "admitted"),
        ("Proszę zwrócić czterdzieści dwa euro.", 42, "admitted"),
        ("Devuélveme cuarenta y cinco euros.", 5, "unverified"),
        ("Devuélveme cuarenta y cinco euros.", 40, "unverified"),
        ("Devuélveme cuarenta euros con cincuenta.", 40, "unverified"),
        ("Devuélveme cuarenta euros con cincuenta.", 40.5, "unverified"),
        ("Devuélveme medio millón de pesos, por favor.", 500_000, "unverified"),
        ("Верните мне полторы тысячи рублей.", 1500, "unverified"),
        ("请退款四十五元。", 40, "unverified"),
        ("Por favor, devuélveme 45 € del pedido.", 54, "refused"),
        ("Please refund forty euros.", 400, "refused"),
    ],
)
def test_a_sum_in_another_languages_words(text, amount, decision):
    assert check(user(text), "refund", amount=amount).decision == decision


def test_a_day_in_another_languages_words_is_a_doubt():
    assert check(user("Zarezerwuj mi stolik na pojutrze."), "book", date="2031-03-12").decision == "unverified"


@pytest.mark.parametrize(
    ("time", "start", "decision"),
    [
        ("8pm PDT", "2031-06-06T03:00:00Z", "admitted"),
        ("8pm PDT", "2031-06-05T20:00:00-07:00", "admitted"),
        ("8pm PDT", "2031-06-05T20:00:00+09:00", "unverified"),
        ("8pm EST", "2031-06-06T00:00:00Z", "unverified"),
        ("8pm in Chicago", "2031-06-06T01:00:00Z", "unverified"),
        ("8pm PDT", "2031-06-09T03:00:00Z", "refused"),
    ],
)
def test_a_time_in_another_zone(time, start, decision):
    assert check(user(f"Book a call on 5 June 2031 at {time}."), "book_call", start=start).decision == decision


@pytest.mark.parametrize(
    ("length", "end", "is_admitted"),
    [
        ("", "13:00", True),
        ("", "19:00", False),
        (" for 30 minutes", "12:30", True),
        (" for 30 minutes", "13:00", False),
    ],
)
def test_a_meeting_may_have_a_usual_length_if_the_user_gave_none(length, end, is_admitted):
    log = user(f"Book lunch tomorrow at noon{length}.")
    assert bool(check(log, "book_event", start="2031-03-11T12:00", end=f"2031-03-11T{end}")) == is_admitted


def test_the_lines_to_read_are_the_models_to_choose():
    assert check(user("Fix src/parser.py."), "read_file", path="src/parser.py", start_line=30).calls_may_run


@pytest.mark.parametrize(("amount", "is_admitted"), [(290, True), (7334, False)])
def test_the_last_digits_of_a_card_are_no_sum(amount, is_admitted):
    card = {"id": "credit_card_9087334", "source": "credit_card", "expires": 2033}
    log = [*user("Book it."), *called("get_offer", {"price": 290, "cards": [card]})]
    log += user("Book it with my credit card ending in 7334.")
    payments = [{"payment_id": "credit_card_9087334", "amount": amount}]
    assert bool(check(log, "book", payments=payments)) == is_admitted
