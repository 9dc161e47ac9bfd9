import json
from collections import Counter

import pytest

from assay import Guard, Policy
from assay.audit.replay import replay
from assay.compare import compare
from assay.compare.ballots import make_ballots
from assay.compare.comparison import comparison_replayers
from assay.compare.conclusion import acceptance
from assay.compare.pairs import read_pairs
from assay.ledger import Event
from tests.compare.arms import number_of, pairs_of, passages, place_of, sums, voted


def test_the_vector_of_the_checks():
    result = compare(sums([False] * 7 + [True] * 3), sums([True] * 10)).to_dict()
    assert (result["decision"], result["decided_by"], result["passes"]) == ("better", "checks", True)
    assert [result["checks"][key] for key in ("only_old", "only_new", "both", "p_value")] == [0, 7, 3, 0.015625]
    assert result["signals"] is None


def test_five_gains_are_not_enough_and_the_summary_says_how_many_more():
    result = compare(sums([False] * 5 + [True] * 15), sums([True] * 20))
    assert (result.decision, result.passes) == ("inconclusive", False)
    assert f"about {result.to_dict()['more_prompts']} more prompts" in result.summary


def test_regressions_are_listed_with_their_faults():
    [regression] = compare(sums([True, True, False]), sums([True, False, True])).to_dict()["checks"]["regressions"]
    assert (regression["id"], regression["old"]["answer"], regression["new"]["answer"]) == ("1", "It is 1.", "It is 2.")
    assert regression["new"]["decision"] == "refused" and regression["new"]["faults"]


def test_answers_that_nothing_can_judge_are_not_called_level():
    result = compare(passages("stale"), passages("fresh"))
    assert (result.decision, result.passes) == ("inconclusive", False)
    assert "the checks admit no answer" in result.summary


@pytest.mark.parametrize(
    ("right_arm", "liked", "decision"),
    [("old", "It is", "inconclusive"), ("new", "Surely", "worse"), ("new", "It is", "better")],
)
def test_ballots_decide_but_never_for_an_arm_that_the_checks_find_worse(right_arm, liked, decision):
    old = [row | {"answer": "Surely " + row["answer"].lower()} for row in sums([right_arm == "old"] * 8)]
    new = sums([right_arm == "new"] * 8)
    ballots = [ballot | {"keep": place_of(ballot, liked)} for ballot in make_ballots(read_pairs(old, new))]
    result = compare(old, new, ballots=ballots)
    assert (result.decision, result.to_dict()["decided_by"]) == (decision, "ballots")
    assert ("not better" in result.summary) == (right_arm == "old")


def test_a_win_that_length_could_account_for_says_so_in_its_sentence():
    arms = passages("stale"), passages("fresh", length=30)
    result = compare(*arms, ballots=voted(read_pairs(*arms), 20))
    assert result.decision == "better" and result.summary.endswith("though the judge's vote went with length.")


@pytest.mark.parametrize("judged", [0, 6])
def test_the_summary_blames_lacking_votes_and_not_the_prompts(judged):
    ballots = [ballot | {"keep": None} if number_of(ballot) >= judged else ballot for ballot in voted(pairs_of(), 20)]
    old, new = (
        [row | {"reference": row["answer"].split()[1]} for row in passages(word)] for word in ("stale", "fresh")
    )
    result = compare(old, new, ballots=ballots)
    assert (result.decision, result.to_dict()["more_prompts"]) == ("inconclusive", None)
    assert f"lacking on {20 - judged} prompts" in result.summary


def test_what_could_not_be_read_on_a_ballot_is_named():
    first, second, *rest = voted(pairs_of(), 20)
    ballots = [first | {"keep": "hmm"}, second | {"clarity_a": 7, "clarity_b": 2}, *rest]
    warnings = compare(passages("stale"), passages("fresh"), ballots=ballots).to_dict()["warnings"]
    [message] = [one["message"] for one in warnings if one["code"] == "ballots_unread"]
    assert "ballot 1: no vote" in message and "ballot 2: `clarity` needs a rating" in message


def test_the_floor_and_the_signals_are_given_by_arm_and_register():
    def arm(*answers):
        kinds = ("Narrative", "narrative", "polemic")
        return [{"id": n, "answer": answer, "register": kinds[n]} for n, answer in enumerate(answers)]

    vague, plain = "The idea is perhaps a notion.", "The dog chased the horse."
    guard = Guard(policy=Policy(checks={"style": {"floor": False, "hedges": True}}))
    result = compare(arm(vague, vague, plain), arm(plain, plain, plain), guard=guard).to_dict()
    floor, signals = result["floor"], result["signals"]
    assert (floor["old"]["rules"], floor["old"]["clean"], floor["new"]["clean"]) == ({"hedges": 2}, 1, 3)
    assert signals["overall"]["concrete_anchor"]["difference"] == pytest.approx(2 / 3)
    assert {name: one["concrete_anchor"]["difference"] for name, one in signals["by_register"].items()} == {
        "narrative": 1,
        "polemic": 0,
    }


PASSING = {
    "floor": {"new": {"clean": 20, "passages": 20}},
    "signals": {"overall": {"mean": {"old": 0.4, "new": 0.5, "difference": 0.1}}},
    "ballots": {
        **{"prompts": 20, "wins": 11, "losses": 9, "incomplete": 0, "win_rate": 0.55},
        "ratings": {"trustworthiness": {"prompts": 20, "old": 3, "new": 3, "difference": 0}},
    },
    "drift": {"old": {"score": 0.3}, "new": {"score": 0.2}},
}


@pytest.mark.parametrize(
    ("part", "change", "criterion"),
    [
        ("floor", {"new": {"clean": 19, "passages": 20}}, "floor_clean"),
        ("signals", {"overall": {"mean": {"old": 0.4, "new": 0.4, "difference": 0}}}, "higher_on_signals"),
        ("ballots", {"wins": 9}, "wins_over_half"),
        ("ballots", {"wins": 1, "losses": 0, "incomplete": 19}, "wins_over_half"),
        ("ballots", {"ratings": {"trustworthiness": None}}, "trustworthiness_no_worse"),
        (
            "ballots",
            {"ratings": {"trustworthiness": {"prompts": 20, "old": 3, "new": 2, "difference": -1}}},
            "trustworthiness_no_worse",
        ),
        (
            "ballots",
            {"ratings": {"trustworthiness": {"prompts": 10, "old": 3, "new": 4, "difference": 1}}},
            "trustworthiness_no_worse",
        ),
        ("drift", {"new": {"score": 0.3}}, "lower_drift"),
    ],
)
def test_the_new_arm_passes_only_when_all_five_hold(part, change, criterion):
    assert acceptance(PASSING)["passes"]
    result = acceptance(PASSING | {part: PASSING[part] | change})
    assert not result["passes"]
    assert [name for name, one in result["criteria"].items() if not one["holds"]] == [criterion]


def test_a_detector_is_reported_and_never_gates():
    def detector(text):
        return text.startswith("fresh") / int(text.split()[1] != "0")

    arms, ballots = (passages("stale"), passages("fresh")), voted(pairs_of(), 20)
    plain, detected = (
        compare(*arms, ballots=ballots).to_dict(),
        compare(*arms, ballots=ballots, detector=detector).to_dict(),
    )
    assert (detected["detector"]["score"]["difference"], detected["detector"]["failed"]) == (1, 1)
    assert detected | {"detector": None} == plain


def test_the_comparison_is_recorded_without_its_texts_and_replays():
    with Guard(ledger="assay.db") as guard:
        ballots = [ballot | {"rationale": "It has a river."} for ballot in voted(pairs_of(), 15)]
        result = compare(passages("stale"), passages("fresh"), ballots=ballots, guard=guard, detector=len).to_dict()
        data = guard.ledger.entry(result["receipt"]).data
        assert data["result"]["decision"] == "better" and "river" not in json.dumps(data)
        assert guard.ledger.entry(data["receipts"]["new"][3]).data["case"]["answer"].startswith("fresh 3")
        guard.ledger.append([Event("comparison", data | {"result": data["result"] | {"decision": "worse"}})])
        replays = replay(guard.ledger, guard.ledger.entries(kind="comparison"), comparison_replayers())
        assert [one.status for one in replays] == ["same", "differs"]


@pytest.mark.full
def test_public_arms_are_ranked_as_their_labels_rank_them(shared):
    result = compare(*(shared / f"data/arms/gsm8k_175b_{name}.jsonl" for name in ("finetuning", "verification")))
    right = Counter((pair.old.extra["right"], pair.new.extra["right"]) for pair in result.pairs)
    checks = result.to_dict()["checks"]
    assert result.decision == "better"
    expected = (right[True, False], right[False, True])
    assert (checks["only_old"], checks["only_new"]) == pytest.approx(expected, abs=len(result.pairs) / 100)


def _arm(answers):
    return [
        {"id": str(at), "question": "What is it?", "answer": text, "reference": "car"}
        for at, text in enumerate(answers)
    ]


def test_answers_that_could_not_be_graded_are_not_taken_for_wrong():
    result = compare(_arm(["car"] * 10), _arm(["automobile"] * 8 + ["car"] * 2))
    checks = result.to_dict()["checks"]
    assert (result.decision, checks["p_value"]) == ("inconclusive", 2 / 2**8)
    assert checks["unverified_share"] == {"old": 0, "new": 0.8}
    assert "0 old and 8 new answers could not be graded" in result.summary and "--judge" in result.summary


@pytest.mark.parametrize("lost", ["It is not a car.", "I do not know."])
def test_a_decision_stands_if_the_ungraded_answers_cannot_change_it(lost):
    shared = ["a motor"] * 20
    assert compare(_arm(["car"] * 10 + shared), _arm([lost] * 8 + ["automobile"] * 2 + shared)).decision == "worse"
