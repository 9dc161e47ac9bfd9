"""Comparing an old and a new prompt or model."""

from assay.compare.arms import Arm
from assay.compare.comparison import Comparison, compare
from assay.compare.figures import win_rate
from assay.compare.writing import drift

__all__ = ["Arm", "Comparison", "compare", "drift", "win_rate"]
