from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay import InputError
from assay.batteries import BatteryResult, Results, fork_score

FAMILIES = {"syntax": "5S", "semantics": "5S", "time": "5T", "falsification": "5F", "react": "5R"}


def run(*, model=None, tokens=0, digest="d", harvested="", figures=None, **marks):
    """Each sub-battery's tasks as a text, in which 1 is a pass."""
    results = []
    for name, passes in marks.items():
        tasks = [{"id": f"t{n}", "passed": mark == "1"} for n, mark in enumerate(passes)]
        if name == "falsification":
            tasks += [
                {"id": f"h{n}", "passed": m == "1", "detail": {"harvested": True}} for n, m in enumerate(harvested)
            ]
        fields = {"fixture_digest": digest, "runtime_digest": "r", "model": model, "tasks": tasks}
        metrics = {"calls": len(passes) if model else 0, "tokens": tokens}
        results.append(BatteryResult(battery=FAMILIES[name], sub_battery=name, metrics=metrics, **fields))
    return Results(results=results, **figures or {})


def test_every_term_by_hand():
    before = {"calibration_error": 0.1, "audit_completeness": 0.5}
    after = {"calibration_error": 0.04, "audit_completeness": 0.7}
    parent = run(syntax="0000", semantics="11", time="1" * 25, falsification="01", tokens=10, figures=before)
    child = run(syntax="1110", semantics="11", time="1" * 24 + "0", falsification="11", tokens=11, figures=after)
    score = fork_score(parent, child)
    terms = {"5S": "3/8", "5T": "-1/25", "5F": "1/2", "calibration": "0.06", "audit": "0.2", "drop": "0.01"}
    assert score.terms == {name: Fraction(term) for name, term in (terms | {"cost": "0.1"}).items()}
    # 0.375 - 0.04 + 0.5 + 0.03 + 0.06 - 0.02 - 0.05
    assert (score.verdict, score.score) == ("ACCEPT", Fraction("0.855"))
    assert {"sub_battery": "time", "id": "t24", "parent": True, "child": False} in score.to_dict()["flipped"]
    assert fork_score(parent, child, weights={"5f": 0, "cost": "1/10"}).score == Fraction("0.395")


@pytest.mark.parametrize(
    ("parent", "child", "verdict"),
    [
        ({"syntax": "0" * 20}, {"syntax": "1" + "0" * 19}, "ACCEPT"),
        ({"syntax": "0" * 21}, {"syntax": "1" + "0" * 20}, "MARGINAL"),
        ({"syntax": "1" * 99}, {"syntax": "0" + "1" * 98}, "REJECT"),
        ({"syntax": "0", "react": "1" * 20}, {"syntax": "1", "react": "0" + "1" * 19}, "REJECT"),
        ({"syntax": "0", "react": "1" * 21}, {"syntax": "1", "react": "0" + "1" * 20}, "ACCEPT"),
        ({"react": "0"}, {"react": "1"}, "MARGINAL"),
    ],
)
def test_the_thresholds_are_exact(parent, child, verdict):
    assert fork_score(run(**parent), run(**child)).verdict == verdict


# Six flips one way have p = 2/64, and five have p = 2/32.
@pytest.mark.parametrize(
    ("parent", "child", "verdict"),
    [
        ("000000", "111111", "ACCEPT"),
        ("000000", "111110", "MARGINAL"),
        ("111111", "000000", "REJECT"),
        ("111111", "000001", "MARGINAL"),
    ],
)
def test_a_models_change_counts_only_if_it_is_unlikely_to_be_chance(parent, child, verdict):
    assert fork_score(run(model="a", syntax=parent), run(model="b", syntax=child)).verdict == verdict


@pytest.mark.parametrize(("tokens", "verdict"), [(50, "MARGINAL"), (101, "MARGINAL"), (200, "REJECT")])
def test_a_model_that_is_no_better_is_rejected_only_if_it_is_clearly_dearer(tokens, verdict):
    parent, child = run(model="a", syntax="10", tokens=100), run(model="b", syntax="10", tokens=tokens)
    assert fork_score(parent, child).verdict == verdict


def test_harvested_tasks_stand_beside_the_score():
    score = fork_score(run(falsification="1", harvested="0" * 9), run(falsification="1", harvested="1" * 9))
    assert (score.verdict, score.score, score.harvested.child_passed) == ("MARGINAL", 0, 9)


def test_a_figure_of_one_side_counts_for_nothing():
    assert fork_score(run(syntax="1"), run(syntax="1", figures={"audit_completeness": 1})).score == 0


@pytest.mark.parametrize(
    "child", [run(syntax="1", digest="e"), run(syntax="11"), run(syntax="1", time="1"), run(syntax="1", model="m")]
)
def test_unlike_runs_are_not_compared(child):
    with pytest.raises(InputError, match="not compared"):
        fork_score(run(syntax="1"), child)


@pytest.mark.parametrize(
    "weights", [{"5R": 1}, {"cost": -1}, {"cost": "nan"}, {"cost": "1/0"}, {"cost": "9e999999999"}]
)
def test_a_bad_weight_is_named(weights):
    with pytest.raises(InputError, match="weight"):
        fork_score(run(syntax="1"), run(syntax="1"), weights=weights)


@given(*[st.text("01", min_size=12, max_size=12)] * 2, st.sampled_from([None, "m"]))
def test_no_run_and_its_parent_both_beat_each_other(one, other, model):
    runs = [run(model=model, syntax=marks[:6], time=marks[6:]) for marks in (one, other)]
    assert fork_score(*runs).score + fork_score(*reversed(runs)).score <= 0
    assert fork_score(runs[0], runs[0]).verdict == "MARGINAL"
