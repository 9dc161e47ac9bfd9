import math

import pytest

from assay import InputError
from assay.repair import rewrite_loop


def scaled(risk, factor, **options):
    return rewrite_loop(risk, score=float, rewrite=lambda payload, *_: payload * factor, **options)


@pytest.mark.parametrize(
    ("risk", "rewrites", "left"), [(0.3, 2, 0.048), (0.5, 2, 0.08), (0.8, 3, 0.0512), (0.09, 0, 0.09)]
)
def test_the_convergence_vectors(risk, rewrites, left):
    result = scaled(risk, 0.4)
    assert (result.converged, result.rewrites, result.best.risk) == (True, rewrites, pytest.approx(left))


@pytest.mark.parametrize("factor", [1, 1.2])
def test_an_editor_that_does_not_lower_the_risk_leaves_the_original_as_the_best(factor):
    result = scaled(0.5, factor)
    assert (result.converged, result.rewrites) == (False, 3)
    assert result.best is result.trail[0]


def test_a_risk_at_the_threshold_is_rewritten():
    assert scaled(0.1, 0.4).rewrites == 1
    assert not scaled(0.8, 0.4, rewrites=2).converged


def test_each_rewrite_gets_the_diagnosis_and_evidence_of_the_latest_attempt():
    risks = {"a": 0.9, "aA1": 0.2, "aA1AA13": 0.6}
    result = rewrite_loop(
        "a",
        score=risks.__getitem__,
        diagnose=str.upper,
        retrieve=lambda _, diagnosis: len(diagnosis),
        rewrite=lambda text, diagnosis, evidence: f"{text}{diagnosis}{evidence}" if evidence < 7 else None,
    )
    assert [attempt.payload for attempt in result.trail] == list(risks)
    assert (result.converged, result.best.payload, result.best.diagnosis, result.best.evidence) == (
        False,
        "aA1",
        "A",
        1,
    )


def test_a_risk_that_is_no_number_never_converges():
    with pytest.raises(InputError, match="NaN"):
        scaled(0.5, math.nan)
