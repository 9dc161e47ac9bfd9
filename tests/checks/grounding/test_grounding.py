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
UNRELATED = ["The museum opened in 1911 and has 90 rooms.", "Otters sleep for 11 hours a day.", {"colour": "teal"}]


def check(answer, sources=(RETURNS,), **fields):
    return assay.check(answer, sources=list(sources), only=["grounding"], **fields)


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
        ("Order A-1024 has shipped.", ORDER, "identifier_mismatch", "A-1024"),
        ("Your order was delivered.", ORDER, "field_mismatch", "delivered"),
        ("Set retry_limit to retry.", "Set max_retries to retry.", "identifier_mismatch", "retry_limit"),
        ("The shop is closed on Monday.", "The shop is closed on Sunday.", "date_mismatch", "Monday"),
        ("Take the tablet before meals.", "Take the tablet after meals.", "opposite_word", "before"),
        ("Die Lieferung kostet 9 €.", "Die Lieferung kostet 5 €.", "quantity_mismatch", "9 €"),
        ("Die Sauna ist enthalten.", "Die Sauna ist nicht enthalten.", "negation_mismatch", "Die Sauna ist enthalten"),
    ],
)
def test_faults(answer, source, code, marked):
    verdict = check(answer, [source])
    assert (verdict.decision, verdict.reason, answer[slice(*fault(verdict).span)]) == ("refused", code, marked)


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
    assert check(answer, **fields).decision == "refused"


@pytest.mark.parametrize(
    ("answer", "sources", "reason"),
    [
        ("I could not find that.", [RETURNS], "insufficient_evidence"),
        ("Returns are free.", [], "insufficient_evidence"),
        ("Gift cards are not refundable.\n```\nShipping is free\n```", [RETURNS], "unchecked_code"),
        ("Wir nehmen die Ware gern zurück.", ["Eine Rückgabe der Ware ist möglich."], "unsupported_language"),
    ],
)
def test_what_was_not_checked_is_unverified(answer, sources, reason):
    verdict = check(answer, sources)
    assert (verdict.decision, verdict.reason) == ("unverified", reason)


def test_open_sources_fault_only_what_they_contradict():
    assert check("Otters are mammals.", open_sources=[0]).decision == "unverified"
    assert check("Gift cards are refundable.", open_sources=[0]).decision == "refused"
    outcome = Grounding(open_sources=True).run(Case(answer="Otters are mammals.", sources=[RETURNS]), Context())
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
    outcome = Grounding().run(Case(answer=answer, sources=[source]), context)
    assert all(finding.status == "pass" for finding in outcome.findings) == is_shown
    assert context.observations == {}


def test_a_model_that_cannot_load_leaves_the_claim_undecided(tmp_path):
    case = Case(answer="You can send back unused items within 30 days.", sources=[RETURNS])
    (finding,) = Grounding(model=str(tmp_path)).run(case, Context()).findings
    assert (finding.status, finding.code) == ("undecided", "model_unavailable")
    assert str(tmp_path) in finding.message


def test_a_replay_needs_no_model(monkeypatch):
    case, context = Case(answer="You can send back unused items within 30 days.", sources=[RETURNS]), Context()
    first = Grounding().run(case, context)
    monkeypatch.delattr("assay.models.entailment.load_entailment")
    recorded = json.loads(json.dumps(context.observations))
    assert recorded
    assert Grounding().run(case, Context(observations=recorded, replaying=True)) == first


@pytest.mark.parametrize("answer", ["You have 90 days to return it.", "You can't get a refund on gift cards."])
def test_unrelated_passages_change_nothing(answer):
    assert check(answer, [*UNRELATED, RETURNS, *UNRELATED]).score == check(answer).score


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
    outcome = Grounding().run(Case(answer=answer, sources=sources, question=question), context)
    statuses = {finding.status for finding in outcome.findings}
    assert (outcome.score is None) == (not statuses)
    assert all(0 <= finding.span[0] < finding.span[1] <= len(answer) for finding in outcome.findings)
    if statuses:
        assert ("fail" in statuses) == (outcome.score <= context.refuse_at)
        assert statuses != {"pass"} or outcome.score >= context.admit_at


@pytest.mark.parametrize(
    ("answer", "decision"), [("A permit is required.", "admitted"), ("A permit is not required.", "refused")]
)
def test_not_without_states_a_requirement(answer, decision):
    assert assay.check(answer, sources=["Visitors may not fish here without a permit."]).decision == decision
