"""Fixed test suites for an installation or a model, and the score that compares two runs. See docs/testing.md."""

from assay.batteries.results import BatteryResult, ForkScore, Results, fork_score
from assay.batteries.running import Battery, run_batteries

__all__ = ["Battery", "BatteryResult", "ForkScore", "Results", "fork_score", "run_batteries"]
