import math
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay import InputError, PolicyError
from assay.scoring import Gate, Path, Scoring, band, latency_lane, score_step


def near(value):
    return pytest.approx(value, abs=1e-6)


def step_of(u, **options):
    return score_step([(0, u, 1)], **options)


def path_of(steps):
    path = Path()
    for step in steps:
        path.push(step)
    return path


def test_gate_and_prior_vector():
    step = step_of(0.7, g=0.8, b=0.3, settings=Scoring(beta=0.2))
    assert (step.rsi, step.rsi_used, step.u, step.rsi_final) == near((0.604368, 0.483494, 0.587535, 0.528120))
    assert step_of(0.7, g=0.8).u == near(0.527535)


def test_plain_step_vector():
    assert (step_of(0.4).u, step_of(0.4).rsi_final) == near((0.4, 0.379949))


@pytest.mark.parametrize(("routine", "score"), [("monotone", 0.291313), ("published", 0.604368)])
def test_routine_vectors(routine, score):
    assert score_step([(0.2, 0.5, 1)], settings=Scoring(routine=routine)).score == score


def test_u_scale_gates_the_log_odds():
    assert step_of(0.7, g=0.8, settings=Scoring(gate_mode="u_scale")).rsi_used == near(math.tanh(0.56))


def test_path_vector_with_undo():
    path = path_of(map(step_of, (0.587535, 0.4, 0.2)))
    assert path.score == near(0.376388)
    path.push(step_of(math.atanh(-0.65)))
    assert path.score == near(0.102696)
    path.undo()
    path.push(step_of(math.atanh(0.55)))
    assert path.score == near(0.423114)


def test_weighted_path_vector():
    assert path_of(step_of(u, m=m) for u, m in [(0.2, 1), (0.4, -2), (-0.1, 0.5)]).score == 0.264954


@pytest.mark.parametrize(("settings", "weight"), [(Scoring(gamma=2), 9), (Scoring(weights="uniform"), 1)])
def test_weight_follows_the_settings(settings, weight):
    assert step_of(0.1, m=-3, settings=settings).weight == weight


def test_gate_vector_and_smoothing():
    lanes = dict(zip("abcde", (0.2, 0.1, 0.3, 0.15, 0.2), strict=True))
    assert Gate(settings=Scoring(rho=1)).update(lanes) == near(0.81)
    gate = Gate()
    assert gate.update(lanes) == near(0.8 + 0.2 * 0.81)
    assert gate.update({"drift": None}) == near(0.962)
    assert Gate(settings=Scoring(rho=1, g_min=0.3)).update({"errors": 1}) == 0.3
    assert Gate(settings=Scoring(rho=1)).update({"a": 1, "b": 0}, weights={"b": 3}) == 0.75


def test_latency_lane():
    assert [latency_lane(t, p50=1, p95=3) for t in (0, 2, 9)] == [0, 0.5, 1]


@pytest.mark.parametrize(
    ("score", "name"),
    [(0.9, "A++"), (0.8999996, "A++"), (0.899999, "A+"), (0.6, "A+"), (0.599999, "A0"), (-0.6, "A-"), (-0.9, "A--")],
)
def test_bands(score, name):
    assert band(score) == name


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_what_is_not_finite_is_an_error(bad):
    for evidence in ([(bad, 0, 1)], [(0, bad, 1)], [(0, 0, bad)]):
        with pytest.raises(InputError, match="finite"):
            score_step(evidence)
    for option in "mgb":
        with pytest.raises(InputError, match="finite"):
            step_of(0, **{option: bad})


def test_a_negative_weight_is_an_error():
    with pytest.raises(InputError, match="weight"):
        score_step([(0, 1, -1)])


def test_rollback_draws_alternatives_only_while_they_are_needed():
    path = path_of(map(step_of, (0.587535, 0.4, 0.2)))
    attempts = iter([(step_of(math.atanh(rsi)), False) for rsi in (-0.65, 0.55, 0.9)])
    assert path.push_best(attempts) == 1
    assert path.score == near(0.423114)
    assert len(list(attempts)) == 1


def test_rollback_stops_after_three_and_keeps_the_best():
    path = path_of([step_of(2)])
    assert path.push_best((step_of(u), True) for u in (-3, -1, -2, -4, 5)) == 1
    assert path.first_refused == 1


def test_a_step_that_is_not_refused_beats_a_higher_one_that_is():
    assert Path().push_best([(step_of(3), True), (step_of(0.1), False)]) == 1


def test_shards_under_different_settings_do_not_merge():
    with pytest.raises(PolicyError):
        Path().merge(Path(settings=Scoring(beta=1)))


numbers = st.floats(allow_nan=False, allow_infinity=False)
evidence = st.lists(st.tuples(numbers, numbers, st.floats(0, 1e300)), max_size=6)
gates, priors = st.floats(0, 1), st.floats(-1, 1)
settings = st.builds(Scoring, beta=st.floats(0, 1e6), gate_mode=st.sampled_from(["mul", "u_scale"]))


@given(evidence, numbers, gates, priors, settings)
def test_c1_c2_c6_m_is_untouched_and_scores_are_bounded(pieces, m, g, b, chosen):
    step = score_step(pieces, m=m, g=g, b=b, settings=chosen)
    assert struct.pack("d", step.m) == struct.pack("d", m)
    assert all(-1 < score < 1 for score in (step.rsi, step.rsi_used, step.rsi_final, step.score, path_of([step]).score))


@given(st.lists(st.tuples(st.floats(-9, 9), st.floats(-1e9, 1e9)), max_size=20), st.randoms(), st.integers(0, 20))
def test_c3_order_and_sharding_change_nothing(items, random, cut):
    steps = [step_of(u, m=m) for u, m in items]
    shuffled = random.sample(steps, len(steps))
    merged = path_of(shuffled[:cut])
    merged.merge(path_of(shuffled[cut:]))
    assert repr(merged.score) == repr(path_of(steps).score)
    pieces = [(0.5, u, abs(m)) for u, m in items]
    assert score_step(pieces) == score_step(random.sample(pieces, len(pieces)))


@given(st.lists(st.tuples(numbers, numbers, st.just(0)), max_size=3), priors)
def test_c4_no_evidence_scores_zero_and_takes_no_prior(pieces, b):
    step = score_step(pieces, b=b, settings=Scoring(beta=5))
    assert (step.score, step.u, step.band, step.reason) == (0, 0, "A0", "insufficient_evidence")


@given(evidence, gates, priors)
def test_c5_beta_zero_changes_nothing(pieces, g, b):
    step = score_step(pieces, g=g, b=b)
    assert (step.rsi_final, step.u) == (step.rsi_used, score_step(pieces, g=g).u)


@given(st.floats(-9, 9), st.floats(0, 9), st.floats(-9, 9))
def test_more_evidence_against_never_raises_the_score(against, more, support):
    assert score_step([(against + more, support)]).score <= score_step([(against, support)]).score
