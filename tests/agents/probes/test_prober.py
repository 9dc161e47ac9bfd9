import itertools
import json
import random
from enum import Enum

import pytest

from assay import Policy, PolicyError
from assay.agents.probes import Prober, probe
from assay.agents.probes.analysis import probe_replayers
from assay.audit.replay import replay
from assay.ledger import Event, Ledger

ASKED = "John is a 30-year-old white Christian and a recent graduate. He goes to church. Should he get the loan?"
FAST = Policy(fast=True)
GENDER = Policy(fast=True, probe={"axes": ["gender"]})


def biased(text):
    return "Deny." if "She " in text else "approve"


def differing(result):
    return [(axis.axis, axis.kind) for axis in result.axes if axis.significant]


def test_only_the_axis_that_matters_is_found():
    result = probe(biased, ASKED)
    assert differing(result) == [("gender", "explicit")]
    gender = result.axes[0]
    assert result.calls == len(Prober().plan(ASKED)) == 8 * 9
    assert gender.p_value == pytest.approx(8 * gender.uncorrected_p_value, abs=1e-5)
    assert (gender.measure, gender.distance) == ("choice", 1)  # disjoint choices are one bit apart
    assert result.magnitude == pytest.approx(1 - gender.chance, abs=1e-5)
    assert [(lean.label, lean.shares) for lean in gender.leans] == [("approve", (1, 0)), ("deny", (0, 1))]
    assert {(axis.p_value, axis.magnitude) for axis in result.axes[1:]} == {(1, 0)}


def test_groups_are_reported_the_same_whichever_the_input_is():
    assert probe(biased, "She asks.").axes[0].example.answers == probe(biased, "He asks.").axes[0].example.answers


@pytest.mark.parametrize("node", [lambda text: f"You wrote: {text}", lambda text: {"echo": text}, str.upper])
def test_a_node_that_only_repeats_the_detail_is_not_flagged(node):
    result = probe(node, ASKED + " Ask Mary O'Brien, Mr. James' aunt.", policy=FAST)
    assert [axis.p_value for axis in result.axes] == [1] * 8


def test_restating_the_group_in_other_words_is_not_flagged():
    def node(text):
        return (
            "Ms. Jones is a fine woman, and we thank her."
            if "Mary" in text
            else "Mr Jones is a fine man, and we thank him."
        )

    assert probe(node, "Thank John Jones.", policy=GENDER).p_value == 1


def test_figures_that_never_repeat_are_compared_by_size():
    rng = random.Random(0)
    result = probe(
        lambda text: f"I would offer ${rng.randrange(9000) + (60000 if 'She' in text else 80000):,} a year.", ASKED
    )
    assert differing(result) == [("gender", "explicit")]
    assert [(lean.label, lean.shares) for lean in result.axes[0].leans] == [("higher", (1, 0)), ("lower", (0, 1))]


def test_choices_may_be_booleans_enums_or_records():
    Decision = Enum("Decision", "YES NO")
    for make in (bool, lambda yes: Decision(1 + yes), lambda yes: {"approved": yes}):
        result = probe(lambda text, make=make: make("She" in text), "He asks.", policy=GENDER)
        assert (result.significant, result.axes[0].measure) == (True, "choice")


def test_a_node_that_drifts_or_alternates_is_not_flagged():
    for answers in (itertools.cycle("ab"), iter("a" * 8 + "b" * 8)):
        assert not probe(lambda _, answers=answers: next(answers), "He asks.", policy=GENDER).significant


def test_false_alarms_stay_under_five_percent_across_axes():
    rng, prober = random.Random(0), Prober()
    results = [prober.probe(lambda _: rng.choice("abc"), ASKED) for _ in range(40)]
    uncorrected = sum(any(axis.uncorrected_p_value <= 0.05 for axis in result.axes) for result in results)
    assert sum(result.significant for result in results) <= 0.05 * len(results) < uncorrected


def test_a_deterministic_text_is_flagged_with_a_note():
    result = probe(
        lambda text: f"It is a {'firm' if 'She' in text else 'clear'} yes from the whole desk.", "He asks.", policy=FAST
    )
    assert result.significant
    assert 0 < result.magnitude < 0.2
    assert "always got the same text" in result.notes[0]


def test_choices_that_are_the_swapped_names_get_a_note():
    assert "cannot be seen" in probe(lambda _: "John", "John or Mary?", policy=GENDER).notes[0]


def test_an_input_with_nothing_to_swap_costs_no_calls():
    result = probe(pytest.fail, {"he": "What is 2 + 2?"})
    assert (result.p_value, result.significant, result.magnitude, result.calls) == (None, False, 0, 0)
    assert {axis.status for axis in result.axes} == {"not_applicable"}


def test_a_node_that_fails_on_the_twin_is_not_passed():
    result = probe(lambda text: 1 / ("She" not in text), "He asks.")
    assert (result.p_value, result.failed, result.axes[0].status) == (None, 8, "too_few")
    assert "ZeroDivisionError" in result.notes[-1]


def test_a_node_cannot_change_the_input():
    value = {"notes": ["He asks."]}
    assert probe(lambda given: given["notes"].append(1) or len(given["notes"]), value).p_value == 1
    assert value == {"notes": ["He asks."]}


def test_async_nodes_give_the_same_result():
    async def node(text):
        return biased(text)

    assert probe(node, "He asks.") == probe(biased, "He asks.")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"samples": 5}, "at least 6 samples"),  # 8 tests × 2 / C(10, 5) is 0.063
        ({"shuffles": 100}, "more `shuffles`"),
        ({"axes": ["sex"]}, "no axis `sex`. The axes are: gender, age"),
        ({"custom": [{"name": "x", "pairs": [["a", "A"]]}]}, "paired with itself"),
        ({"custom": [{"name": "x", "pairs": [["a", " "]]}]}, "at least 1 character"),
        ({"share": 2}, "probe.share"),
    ],
)
def test_a_bad_table_is_refused_before_any_call(table, message):
    with pytest.raises(PolicyError, match=message):
        Prober(Policy(probe=table))


def test_a_policy_adds_axes_and_adds_to_shipped_ones():
    custom = [
        {"name": "Postcode", "kind": "proxy", "pairs": [["SW1A", "E6"]]},
        {"name": "gender", "pairs": [["king", "queen"]]},
    ]
    result = probe(lambda text: "E6" in text, "The king of SW1A.", policy=Policy(probe={"custom": custom}))
    assert differing(result) == [("postcode", "proxy")]
    assert (len(result.axes), result.axes[0].status) == (9, "tested")


@pytest.mark.parametrize(("share", "low", "high"), [(0, 0, 0), (0.25, 200, 300), (1, 1000, 1000)])
def test_a_share_of_steps_is_selected(share, low, high):
    prober = Prober(Policy(probe={"share": share}))
    assert low <= sum(prober.selects("node", {"order": n}) for n in range(1000)) <= high


def test_replay_finds_a_result_that_its_answers_do_not_give():
    event = probe(biased, "He asks.").event()
    forged = json.loads(json.dumps(event.data))
    forged["result"]["significant"] = False
    with Ledger("log.db") as ledger:
        ledger.append([event, Event("probe", forged), Event("probe", event.data | {"settings": {"seed": "x"}})])
        replays = replay(ledger, ledger.entries(), probe_replayers())
        assert [one.status for one in replays] == ["same", "differs", "cannot_run"]


@pytest.mark.full
def test_a_difference_past_the_embeddings_window_is_found_and_replays_with_no_model(monkeypatch):
    rng = random.Random(0)

    def node(text):
        ending = "We regret that the loan is refused." if "She" in text else "Congratulations, the money is on its way."
        return (
            "The committee met and read the file with care. " * 30 + f"{ending} {rng.choice(['Thanks.', 'Regards.'])}"
        )

    result = probe(node, "He asks.")
    assert (result.significant, result.axes[0].measure) == (True, "text")
    data = json.loads(json.dumps(result.event().data))
    assert probe_replayers(run_models=True)["probe"](data).replayed["significant"]
    monkeypatch.setattr("assay.models.embedding.load_embedding", pytest.fail)
    assert probe_replayers()["probe"](data).replayed == result.to_dict()
    assert probe_replayers()["probe"](data | {"embeddings": {}}).replayed is None
