import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import assay
from assay.checks.grounding import Grounding
from assay.core.case import Case
from assay.core.check import Context

RETURNS = "Unused items can be returned within 30 days. Gift cards are not refundable."
PLANS = "| Plan | Price | Storage |\n|---|---|---|\n| Basic | $5 | 10 GB |\n| Pro | $20 | 500 GB |"
ORDER = {"order_id": "A-1042", "status": "shipped", "refundable": False, "gift_wrap": None, "total": 59.9}
PARAPHRASE = "You can send back unused items within 30 days."
UNRELATED = ["The museum opened in 1911 and has 90 rooms.", "Otters sleep for 11 hours a day.", {"colour": "teal"}]


def check(answer, sources=(RETURNS,), **fields):
    return assay.check(answer, sources=list(sources), only=["grounding"], **fields)


def run(answer, sources, context=None, question=None, **settings):
    context = context or Context()
    context.case = Case(answer=answer, sources=sources, question=question)
    return Grounding(**settings).run(context.case, context)


def fault(verdict):
    return next(finding for finding in verdict.findings if finding.status == "fail")


@pytest.mark.parametrize("fast", [False, True])
def test_a_wrong_figure_is_marked_beside_the_right_one(fast):
    verdict = check("You have 90 days to return it.", fast=fast)
    found = fault(verdict)
    assert (verdict.decision, verdict.reason) == ("refused", "quantity_mismatch")
    assert found.message == "The answer says 90 days; the source says 30 days."
    assert (found.span, found.evidence[0].span, found.expected) == ((9, 16), (36, 43), "30 days")


@pytest.mark.parametrize(
    ("answer", "source", "code", "marked"),
    [
        ("Gift cards are refundable.", RETURNS, "negation_mismatch", "Gift cards are refundable"),
        ("We will send you a free voucher.", RETURNS, "unsupported_claim", "We will send you a free voucher."),
        ("The Basic plan has 500 GB of storage.", PLANS, "quantity_mismatch", "500 GB"),
        ("Your order is refundable.", ORDER, "field_mismatch", "refundable"),
        ("Your order comes with gift wrap.", ORDER, "unsupported_claim", "gift"),
        ("Order A-1024 has shipped.", "Order A-1042 has shipped.", "identifier_mismatch", "A-1024"),
        ("The shop is closed on Monday.", "The shop is closed on Sunday.", "date_mismatch", "Monday"),
        ("Take the tablet before meals.", "Take the tablet after meals.", "opposite_word", "before"),
        ("Die Lieferung kostet 9 €.", "Die Lieferung kostet 5 €.", "quantity_mismatch", "9 €"),
        ("Die Sauna ist enthalten.", "Die Sauna ist nicht enthalten.", "negation_mismatch", "Die Sauna ist enthalten"),
    ],
)
def test_faults(answer, source, code, marked):
    verdict = check(answer, [source])
    assert (verdict.decision, verdict.reason) == ("refused", code)
    assert marked in answer[slice(*fault(verdict).span)]


def test_another_name_of_a_setting_is_marked_and_not_admitted():
    answer = "Set retry_limit to retry."
    verdict = check(answer, ["Set max_retries to retry."])
    assert not verdict
    assert [(found.code, answer[slice(*found.span)]) for found in verdict.findings] == [
        ("identifier_mismatch", "retry_limit")
    ]


@pytest.mark.parametrize("answer", ["Order A-1024 has shipped.", "Your order was delivered."])
def test_a_wrong_report_of_a_record_is_not_admitted(answer):
    assert not check(answer, [ORDER])


def test_a_field_is_pointed_at():
    assert fault(check("Your order is refundable.", [json.dumps(ORDER)])).evidence[0].path == "/refundable"


@pytest.mark.parametrize(
    ("answer", "source", "question"),
    [
        ("Hi! You can send back unused items within 30 days. Anything else?", RETURNS, None),
        ("You can't get a refund on gift cards.", RETURNS, None),
        ("The Pro plan costs $20 and has 500 GB of storage.", PLANS, None),
        ("Order A-1042 has shipped.", ORDER, None),
        ("30 days.", RETURNS, "How long do I have to return unused items?"),
        ("No.", RETURNS, "Are gift cards refundable?"),
    ],
)
def test_right_answers_are_admitted(answer, source, question):
    verdict = check(answer, [source], question=question)
    assert verdict.decision == "admitted"
    assert all(finding.evidence for finding in verdict.findings)


@pytest.mark.parametrize(
    ("answer", "fields"),
    [
        ("Yes.", {"question": "Are gift cards refundable?"}),
        ("Yes.", {"question": "I have 90 days to return it, right?"}),
        ("Shipping is free.", {"history": [{"role": "assistant", "content": "Shipping is free."}]}),
    ],
)
def test_the_conversation_is_no_evidence(answer, fields):
    assert not check(answer, **fields)


@pytest.mark.parametrize(
    ("answer", "sources", "reason"),
    [
        ("Glad I could help!", [RETURNS], "insufficient_evidence"),
        ("Returns are free.", [], "insufficient_evidence"),
        ("Palautus on mahdollinen 30 päivän ajan.", [RETURNS], "unsupported_language"),
    ],
)
def test_what_was_not_checked_is_unverified(answer, sources, reason):
    verdict = check(answer, sources)
    assert (verdict.decision, verdict.reason) == ("unverified", reason)


def test_code_that_is_no_copy_is_unverified_with_no_model():
    assert (
        check("Gift cards are not refundable.\n```python\nship(free=True)\n```", fast=True).reason == "unchecked_code"
    )


def test_open_sources_fault_only_what_they_contradict():
    assert check("Otters are mammals.", open_sources=[0]).decision == "unverified"
    assert check("Gift cards are refundable.", open_sources=[0]).decision == "refused"
    outcome = run("Otters are mammals.", [RETURNS], open_sources=True)
    assert [(finding.status, finding.code) for finding in outcome.findings] == [("undecided", "unsupported_claim")]


@pytest.mark.parametrize(
    ("answer", "source", "is_shown"),
    [
        ("Gift cards are not refundable.", RETURNS, True),
        ("Refunds take two weeks.", "Refunds take 14 days.", True),
        ("You can send back unused items within 30 days.", RETURNS, False),
        ("Returns are free.", "Returns are free for members.", False),
        ("Returns are free.", "It is a myth that returns are free.", False),
        ("Returns are free.", "Returns are free? No.", False),
        ("Acme sued Bolt.", "Bolt sued Acme.", False),
    ],
)
def test_fast_admits_only_what_it_can_show(answer, source, is_shown):
    context = Context(fast=True)
    outcome = run(answer, [source], context)
    assert all(finding.status == "pass" for finding in outcome.findings) == is_shown
    assert context.observations == {}


@pytest.mark.parametrize(
    ("answer", "source", "question"),
    [
        ("Yours arrived 40 days ago, so it's outside the window.", RETURNS, "Mine came 40 days ago. Can I return it?"),
        ("At 14 kg your case is too heavy for the cabin.", "Cabin bags may weigh 10 kg.", "is my 14 kg case ok?"),
        ("With 12 seats you have outgrown Starter.", "Starter has up to 5 seats.", "We have 12 seats. Which plan?"),
    ],
)
def test_the_users_own_figure_is_no_misquote_of_a_limit(answer, source, question):
    assert check(answer, [source], question=question).decision != "refused"


@pytest.mark.parametrize("question", ["I have 90 days, right?", "I was told that I have 90 days. Can I return it?"])
def test_the_users_mistake_about_a_limit_may_not_be_repeated(question):
    assert check("Yes, you have 90 days to return it.", question=question).decision == "refused"


def test_a_model_that_cannot_load_leaves_the_claim_undecided(tmp_path):
    (finding,) = run(PARAPHRASE, [RETURNS], model=str(tmp_path)).findings
    assert (finding.status, finding.code) == ("undecided", "model_unavailable")
    assert str(tmp_path) in finding.message


def test_a_replay_needs_no_model(monkeypatch):
    first = run(PARAPHRASE, [RETURNS], context := Context())
    monkeypatch.delattr("assay.support.scorer.load_trained")
    recorded = json.loads(json.dumps(context.observations))
    assert recorded
    assert run(PARAPHRASE, [RETURNS], Context(observations=recorded, replaying=True)) == first


def test_a_copy_needs_no_model():
    assert run(RETURNS, [RETURNS], context := Context()).score > 0.9
    assert context.observations == {}


@pytest.mark.parametrize("answer", ["You have 90 days to return it.", "You can't get a refund on gift cards."])
def test_unrelated_passages_change_no_decision(answer):
    assert check(answer, [*UNRELATED, RETURNS, *UNRELATED]).decision == check(answer).decision != "unverified"


@pytest.mark.parametrize(
    ("answer", "source", "question", "is_exact"),
    [
        ("Refunds take 14 weeks.", "Refunds take 14 days.", None, True),
        ("It takes two days.", "It takes one day.", None, True),
        ("Revenue was $2 million.", "Revenue was $4 million.", None, True),
        ("The fee is €20.", "The fee is $20.", None, True),
        ("Express shipping costs $5.", "Standard shipping costs $5. Express shipping costs $12.", None, True),
        ("Returns take 90 days.", "Returns take 30 days.", "It takes 90 days, right?", True),
        ("You have 90 days to return it.", RETURNS, "How long is there for order A-1234?", False),
        ("90 days.", RETURNS, "How long do I have to return unused items?", False),
        ("The company opened 77 zoos.", "Revenue was $5 million.", None, False),
    ],
)
def test_fast_refuses_a_copy_with_another_figure(answer, source, question, is_exact):
    assert fault(check(answer, [source], question=question, fast=True)).exact == is_exact


@pytest.mark.parametrize(
    ("answer", "sources", "question"),
    [
        ("Yours arrived 40 days ago, so it's outside the window.", [RETURNS], "Mine came 40 days ago."),
        ("You have 18 days to return it.", [RETURNS], "Mine came 12 days ago."),
        ("Children pay $4.", ["Adults pay $8, and children half."], None),
        ("Parking costs $36.", ["Parking costs $12."], "And for 3 cars?"),
        ("Sales were about $4.2 billion.", ["Sales were $4.18 billion."], None),
        ("It costs $20.", ["Basic is small. It costs $5.", "Pro: $20 a month."], "What does Pro cost?"),
        ("The fee is $25.", ["The fee is $20.", "From May we charge $25 instead."], None),
        ("No need to panic.", [RETURNS], None),
    ],
)
def test_fast_refuses_nothing_that_may_be_right(answer, sources, question):
    assert check(answer, sources, question=question, fast=True).decision != "refused"


@pytest.mark.full
@pytest.mark.parametrize(
    ("answer", "decision"), [(PARAPHRASE, "admitted"), ("We will gladly refund your gift card.", "refused")]
)
def test_a_users_own_nli_model_is_used(answer, decision):
    score = run(answer, [RETURNS], context := Context(), model="cross-encoder/nli-deberta-v3-xsmall").score
    assert score >= 0.4 if decision == "admitted" else score <= -0.4
    assert [key.partition(":")[0] for key in context.observations] == ["entailment"]


def test_the_last_claim_of_a_long_answer_meets_the_end_of_a_long_source():
    rules = [f"Locker {number} holds {number + 5000} parcels." for number in range(2, 600)]
    source = " ".join(rules)
    assert check(" ".join(rules[-200:]), [source], fast=True).decision == "admitted"
    verdict = check(" ".join([*rules[-200:-1], "Locker 599 holds 7000 parcels."]), [source], fast=True)
    assert (verdict.decision, fault(verdict).expected) == ("refused", "5599")


def test_a_claim_of_common_words_is_found_among_their_many_uses():
    source = "Red boxes are heavy. Blue crates are light. " * 1_100 + "Red crates are heavy."
    assert check("Red crates are heavy.", [source], fast=True).decision == "admitted"


PIECES = ["Yes", "no", "not", ", ", ". ", "?", "fee", "Pro", "$5", "0", "3 days", "50%", "May 3", "9 am", "\n- ", "|"]
TEXT = st.lists(st.sampled_from([*PIECES, " ", ":", "```\n", "退", "\ud800"]), max_size=14).map(" ".join)


@given(TEXT, TEXT, TEXT, st.sampled_from([0.0, 0.4, 0.9]))
def test_findings_account_for_the_score(answer, source, question, threshold):
    context = Context(fast=True, admit_at=threshold + 0.01, refuse_at=-threshold - 0.01)
    sources = [source, {source[:9]: source, "fee": False}]
    outcome = run(answer, sources, context, question)
    statuses = {finding.status for finding in outcome.findings}
    assert (outcome.score is None) == (not statuses)
    assert all(0 <= finding.span[0] < finding.span[1] <= len(answer) for finding in outcome.findings)
    if statuses:
        doubts = any(finding.probability is None for finding in outcome.findings)
        assert ("fail" in statuses) == (outcome.score <= context.refuse_at) or (doubts and outcome.score >= -0.3)
        assert statuses != {"pass"} or outcome.score >= context.admit_at


def test_not_without_states_a_requirement():
    source = "Visitors may not fish here without a permit."
    assert check("A permit is required.", [source]).decision != "refused"
    assert check("A permit is not required.", [source]).decision == "refused"
