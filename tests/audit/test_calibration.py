import tomllib

from assay import Policy
from assay.audit.calibration import loosened, policy_text
from assay.stats.calibration import Bound

FULL = Policy(
    admit_at=0.4,
    refuse_at=0.1,
    fast=True,
    repair=True,
    panel=True,
    model={"name": "small", "base_url": "http://127.0.0.1:1/v1"},
    checks={"grounding": {"open_sources": True}},
)


def test_a_written_policy_keeps_every_setting():
    settings = tomllib.loads(policy_text(FULL, Bound(0.05, 100, 59, 0)))
    assert Policy(**settings) == FULL
    assert settings["admit_at"] == 0.4


def test_rows_are_judged_by_the_checks_alone_and_above_refusal():
    policy = loosened(FULL)
    assert (policy.repair, policy.panel, policy.model, policy.checks) == (None, None, None, FULL.checks)
    assert 0.1 < policy.admit_at < 0.1001
    assert [loosened(Policy(admit_at=at)).admit_at for at in (0.9, -0.2)] == [0, -0.2]
