"""Reach, B_net, the control machine and its thresholds, against the specification's vectors."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import assay
from assay.agents import Trace, thresholds
from assay.agents.breaker import Breaker, edges_of, reach
from assay.agents.trace import TraceStep
from assay.core.errors import InputError, PolicyError
from assay.settings import BreakerSettings


def breaker(graph=(), **settings):
    return Breaker(settings=BreakerSettings(**settings), reach=reach(edges_of(graph), 0.5))


def turn(reading):
    return reading.state, reading.action


@pytest.mark.parametrize(
    "graph",
    [
        {"router": ["worker", "judge"], "worker": "judge"},
        [("router", "worker"), ("router", "judge"), ("worker", "judge"), ("worker", "judge")],
    ],
)
def test_reach_of_the_vector(graph):
    assert reach(edges_of(graph), 0.5) == {"router": 2.25, "worker": 1.5, "judge": 1}


def test_reach_in_cycles_is_finite():
    assert reach(edges_of(["a", "b", "a"]), 0.5) == {"a": 2, "b": 2}  # k = 1 + k / 2
    everyone = {node: [other for other in "abcde" if other != node] for node in "abcde"}
    assert reach(everyone, 0.5) == dict.fromkeys("abcde", 2)  # radius 4, so a = 1/8 and k = 1 + k / 2


@given(st.lists(st.tuples(st.sampled_from("abcdef"), st.sampled_from("abcdef")), min_size=1), st.randoms())
def test_reach_is_at_least_one_and_ignores_the_order_of_edges(pairs, shuffler):
    found = reach(edges_of(pairs), 0.5)
    shuffler.shuffle(pairs)
    assert reach(edges_of(pairs), 0.5) == pytest.approx(found, abs=2e-6)
    assert all(k == 1 if not edges_of(pairs)[node] else k > 1 for node, k in found.items())


def test_averages_of_the_vector():
    watching = breaker(watch=True)
    readings = [watching.measure("a", x, refused=False) for x in (0.8, 0.072, 0.072)]
    assert [one.b_net for one in readings] == pytest.approx([0.8, 0.24, 0.1191], abs=1e-4)
    assert [one.slow for one in readings] == pytest.approx([0.8, 0.4168, 0.2896], abs=1e-4)
    assert list(map(turn, readings)) == [("intervention", "halt"), ("recovery", "proceed"), ("warning", "proceed")]


def test_the_same_bias_counts_for_more_at_the_head_of_a_chain():
    head, leaf = (breaker(["a", "b", "c"]).measure(node, 0.4, refused=False) for node in "ac")
    assert (head.x, head.action, head.cause) == (0.4, "repair", "a")
    assert (leaf.x, leaf.action) == (pytest.approx(0.4 / 1.75, abs=1e-6), "proceed")


def test_a_refused_step_latches_whatever_b_net_is():
    machine = breaker(["a", "b", "c"])
    assert turn(machine.measure("c", 0.01, refused=True)) == ("intervention", "repair")
    assert turn(machine.remeasure(0.0, refused=True)) == ("intervention", "repair")
    assert turn(machine.remeasure(0.0, refused=False)) == ("normal", "proceed")


def test_the_latch_clears_only_below_the_lower_threshold_and_three_repairs_escalate():
    machine = breaker()
    assert machine.measure("a", 0.3, refused=False).action == "repair"
    later = [machine.remeasure(b, refused=False) for b in (0.29, 0.2, 0.15)]
    assert [one.b_net for one in later] == [0.29, 0.2, 0.15]
    assert [one.state for one in later] == ["intervention", "intervention", "escalated"]


def test_a_cool_down_halts_even_a_mended_step():
    machine = breaker(cool_down=2)
    machine.measure("a", 0.8, refused=False)
    later = [turn(machine.remeasure(0, refused=False)) for _ in range(3)]
    assert later == [("recovery", "halt"), ("recovery", "halt"), ("normal", "proceed")]


def test_nodes_that_fire_at_once_add_up_and_the_heaviest_is_the_cause():
    machine = breaker()
    assert machine.measure("a", 0.25, refused=False, wave="1").action == "proceed"
    second = machine.measure("b", 0.1, refused=False, wave="1")
    assert (second.x, second.b_net, second.action, second.cause) == (0.35, 0.35, "repair", "a")


@given(st.lists(st.tuples(st.floats(0, 1), st.booleans()), min_size=1, max_size=40))
def test_nothing_proceeds_that_is_refused_or_over_the_threshold(measures):
    machine, is_open = breaker(), False
    for b, refused in measures:
        reading = machine.remeasure(b, refused=refused) if is_open else machine.measure("a", b, refused=refused)
        limit = 0.15 if is_open else 0.3
        assert (reading.action == "proceed") == (not refused and reading.b_net < limit)
        is_open = reading.action == "repair"


def test_thresholds_must_be_in_order():
    with pytest.raises(PolicyError, match="tau_exit"):
        assay.Policy(breaker={"tau_enter": 0.1})


def watched(risks, refused=False, **settings):
    machine = breaker(watch=True, **settings)
    steps = [
        TraceStep(step=index, agent="a", readings=[machine.measure("a", b, refused=refused)])
        for index, b in enumerate(risks)
    ]
    return Trace.of_steps(steps, {}, machine)


def test_thresholds_from_clean_runs_hold_the_rate_of_false_halts():
    draw = random.Random(0)

    def risks():
        return [0.6 * draw.random() ** 2 for _ in range(4)]

    def halts(**settings):
        return sum(any(step.halt for step in watched(risks(), **settings).steps) for _ in range(2000)) / 2000

    assert halts() > 0.3
    assert 0.002 < halts(**thresholds(watched(risks()) for _ in range(1999))) < 0.02


def test_thresholds_need_enough_clean_runs():
    with pytest.raises(InputError, match="at least 99 clean runs"):
        thresholds([watched([0.1])] * 98)
    with pytest.raises(InputError, match="1 of the 99 runs halt at any threshold"):
        thresholds([watched([0.1])] * 98 + [watched([0.5], refused=True)])
    assert thresholds([watched([0.2])] * 98 + [watched([0.4])])["tau_enter"] == 0.400001


def test_a_recorded_run_is_a_chain_of_its_agents():
    steps = [{"agent": "reader", "answer": "Revenue was $9 million."}, {"agent": "writer", "answer": "Costs fell."}]
    case = assay.Case(sources=["Revenue was $5 million. Costs fell."], steps=steps)
    trace = Trace.of_verdict(case, assay.check(case, fast=True))
    assert trace.reach == {"reader": 1.5, "writer": 1}
    assert [step.halt and step.halt.cause for step in trace.steps] == ["reader", None]
    assert trace.steps[0].text[slice(*trace.steps[0].findings[0].span)] == "$9 million"
