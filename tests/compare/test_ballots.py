import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay import AssayError, InputError
from assay.compare import win_rate
from assay.compare.ballots import fill_in, make_ballots, read_reply
from assay.compare.pairs import read_pairs
from assay.models.replies import Reply
from assay.models.reply_cache import ReplyCache
from assay.repair import ScriptedModel
from benchmarks.compare import JUDGES, ballot_trial, llmbar_counts
from tests.compare.arms import number_of, pairs_of, passages, place_of, voted

PAIRS = pairs_of()


def test_each_pair_is_shown_in_both_orders_and_nothing_names_an_arm():
    ballots = make_ballots(PAIRS)
    assert len({ballot["id"] for ballot in ballots}) == 40
    assert {(ballot["a"], ballot["b"]) for ballot in ballots} == {(ballot["b"], ballot["a"]) for ballot in ballots}
    assert make_ballots(read_pairs(passages("fresh"), passages("stale"))) == ballots
    assert make_ballots(PAIRS[::-1]) == ballots != make_ballots(PAIRS, seed=1)


def test_equal_texts_still_get_two_ballots():
    assert len({ballot["id"] for ballot in make_ballots(read_pairs(passages("a"), passages("a")))}) == 40


def test_the_vectors():
    fourteen, fifteen = (win_rate(PAIRS, voted(PAIRS, wins)) for wins in (14, 15))
    assert fourteen["interval"] == pytest.approx([0.4572, 0.8811], abs=5e-5)
    assert (fourteen["decision"], fourteen["win_rate"]) == ("inconclusive", 0.7)
    assert (fifteen["decision"], round(fifteen["p_value"], 4)) == ("better", 0.0414)
    assert win_rate(PAIRS, voted(PAIRS, 5))["decision"] == "worse"


def test_a_judge_that_keeps_the_first_decides_nothing():
    result = win_rate(PAIRS, [ballot | {"keep": "A"} for ballot in make_ballots(PAIRS)])
    assert (result["win_rate"], result["flips"], result["interval"]) == (0.5, 20, [0, 1])
    assert (result["order"]["flip_rate"], result["order"]["first"]["share"]) == (1, 1)


def test_a_ballot_that_is_lacking_is_counted_and_is_no_win():
    ballots = sorted(voted(PAIRS, 20), key=number_of)
    ballots[0]["keep"], ballots[2]["keep"], ballots[4]["keep"] = "A or B", None, "tie"
    contested = ballots[6] | {"keep": "tie"}
    result = win_rate(PAIRS, [*ballots[:-1], contested, ballots[8]])
    assert [result[key] for key in ("cast", "unreadable", "missing")] == [36, 2, 2]
    assert [result[key] for key in ("wins", "losses", "ties", "incomplete", "prompts")] == [15, 0, 1, 4, 20]


@pytest.mark.parametrize(("lacking", "decision"), [(9, "better"), (10, "inconclusive")])
def test_an_arm_is_not_better_because_its_losses_went_missing(lacking, decision):
    ballots = [ballot for ballot in voted(PAIRS, 20 - lacking) if ballot["keep"] == place_of(ballot, "fresh")]
    result = win_rate(PAIRS, ballots)
    assert (result["decision"], result["losses"], result["missing"]) == (decision, 0, 2 * lacking)


def test_a_prompt_with_one_vote_for_the_new_arm_could_not_have_been_lost():
    ballots = [ballot for ballot in voted(PAIRS, 20) if number_of(ballot) < 6 or ballot["keep"] == "A"]
    assert [win_rate(PAIRS, ballots)[key] for key in ("decision", "wins", "incomplete")] == ["better", 6, 14]


def test_a_vote_beside_another_ballots_texts_is_not_counted():
    ballots = voted(PAIRS, 20)
    resorted = [ballot | {"id": other["id"]} for ballot, other in zip(ballots, ballots[::-1], strict=True)]
    assert [win_rate(PAIRS, resorted)[key] for key in ("cast", "unreadable")] == [0, 40]
    reworded = [ballot | {"a": ballot["a"][:9], "b": "'" + ballot["b"].upper()} for ballot in ballots]
    assert win_rate(PAIRS, reworded)["wins"] == 20


def test_ballots_of_other_answers_are_refused():
    with pytest.raises(InputError, match="not of these answers"):
        win_rate(read_pairs(passages("stale"), passages("edited")), voted(PAIRS, 20))
    with pytest.raises(InputError, match="not of these answers"):
        win_rate(PAIRS, [{"id": "7", "keep": "A"}])


def test_a_note_or_a_total_under_the_ballots_does_not_stop_the_count():
    rows = [*voted(PAIRS, 20), {"id": "Total", "keep": 40}, {"id": "Done on 3 May"}]
    assert win_rate(PAIRS, rows)["cast"] == 40


def test_ratings_follow_the_arm_and_a_liking_for_the_first_cancels():
    def rated(ballot):
        a, b = (4, 1) if place_of(ballot, "fresh") == "A" else (2, 3)
        return ballot | {"Trustworthiness A": f"{a}/5", "Trustworthiness B": b, "clarity_a": 9, "clarity_b": 1}

    ratings = win_rate(PAIRS, map(rated, voted(PAIRS, 10)))["ratings"]
    assert (ratings["trustworthiness"]["old"], ratings["trustworthiness"]["new"]) == (1.5, 3.5)
    assert ratings["clarity"] is None


def test_the_win_rate_is_also_given_on_pairs_of_matched_length():
    pairs = read_pairs(passages("stale"), passages("fresh", length=30)[:12] + passages("fresh")[12:])
    result = win_rate(pairs, voted(pairs, 12))
    assert (result["longer"]["wins"], result["longer"]["losses"]) == (12, 0)
    assert (result["matched"]["prompts"], result["matched"]["win_rate"]) == (8, 0)


@pytest.mark.parametrize(
    ("reply", "keep"),
    [
        ('{"rationale": "A is dull.", "keep": "B"}', "B"),
        ('Here you are:\n```json\n{"Keep": "Passage A"}\n```', "Passage A"),
        ('<think>{"keep": "A"}</think>{"keep": "B"}', "B"),
        ("Rationale: A rambles.\n**Keep:** B\nWant next: A", "B"),
        ("B.", "B."),
        ('{"keep": "B", "rationale": "Fine.",}', "B"),
        ("{'rationale': 'Plainer.', 'keep': 'A'}", "A"),
        ('{"rationale": "It says "go" twice.",\n"keep": "B"}', "B"),
        ('"rationale": "Plainer.",\r\n"keep": "tie"\r\n', "tie"),
        ("1. Rationale: plainer\n2. Keep: B", "B"),
        ("""{"rationale": "It says 'keep': 'A', oddly.",}""", "unreadable"),
        ('"keep": "A" or "B", the passage that serves the request better, or "tie";', "unreadable"),
        ("{'keep': 'A'} {\"keep\": \"B\"}", "unreadable"),
        ('{"note": "x"} ' * 16 + '{"keep": "A"} {"keep": "B"}', "unreadable"),
        ('It says {"keep": "A"}, but:\n{"keep": "B"}', "unreadable"),
        ('{"keep": "A"}\nKeep: B', "unreadable"),
        ('{"keep": "A", "keep": "B"}', "unreadable"),
        ('{"keep": "A", "rationale": "It is', "unreadable"),
        ('{"keep": null}', "unreadable"),
        ('{"keep": "A or B"}', "unreadable"),
        ("A passage can be judged in many ways.", "unreadable"),
        ("Keep: not A", "unreadable"),
    ],
)
def test_a_judges_reply_is_read_strictly(reply, keep):
    assert read_reply(Reply(text=reply))["keep"] == keep


def test_nested_ratings_are_read_and_a_cut_off_reply_is_not():
    text = json.dumps({"keep": "A", "clarity": {"A": 4, "B": 2}, "B": {"voice_authority": 5}})
    assert read_reply(Reply(text=text)) == {"keep": "A", "clarity_a": 4, "clarity_b": 2, "voice_authority_b": 5}
    assert read_reply(Reply(text="Keep: A", status="cut_off"))["keep"] == "unreadable"


@given(st.lists(st.sampled_from(["{", "}", '"keep"', ":", '"C"', "\n", "[", "Keep", "é", ",", "null", '"x"'])))
def test_a_reply_that_names_no_passage_is_never_a_vote(parts):
    assert read_reply(Reply(text=" ".join(parts)))["keep"] == "unreadable"


def test_one_failed_call_is_a_missing_ballot_and_is_asked_again_alone():
    ballots = make_ballots(PAIRS)
    first = ScriptedModel(["A", TimeoutError(), *["A"] * 38])
    assert win_rate(PAIRS, fill_in(ballots, first, ReplyCache("kept")))["missing"] == 1
    second = ScriptedModel("A")
    assert win_rate(PAIRS, fill_in(ballots, second, ReplyCache("kept")))["cast"] == 40
    assert len(second.calls) == 1


def test_a_judge_that_has_stopped_answering_stops_the_run():
    judge = ScriptedModel(["A"] * 3)
    with pytest.raises(AssayError, match="gave no reply"):
        fill_in(make_ballots(PAIRS), judge, ReplyCache(None))
    assert len(judge.calls) == 8


@pytest.mark.parametrize(
    ("judge", "warning"),
    [("fair, with noise", None), ("always the first", "order_bias"), ("always the longer", "length_bias")],
)
def test_equal_arms_are_seldom_called_different_and_a_biased_judge_is_named(judge, warning):
    draw = random.Random(1)
    results = [ballot_trial(draw, JUDGES[judge], 20, 0) for _ in range(200)]
    # At a true rate of 5%, more than 18 of 200 has a chance below 1%.
    assert sum(result["decision"] != "inconclusive" for result in results) <= 18
    warned = [{one["code"] for one in result["warnings"]} for result in results]
    assert all(warning in codes for codes in warned) if warning else sum(map(bool, warned)) <= 30


@pytest.mark.full
def test_the_published_counts_of_llmbar(shared_rows):
    rows = shared_rows("data/judging/llmbar.jsonl")
    for line in shared_rows("data/judging/llmbar_published.jsonl"):
        subset, judge = line.pop("subset"), line.pop("judge")
        assert llmbar_counts([row for row in rows if row["subset"] == subset], judge) == line
