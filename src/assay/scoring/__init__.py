"""Bounded scores for steps and paths, and the gate that telemetry puts on them."""

from assay.scoring.arithmetic import band
from assay.scoring.steps import Gate, Path, Scoring, StepScore, score_step

__all__ = ["Gate", "Path", "Scoring", "StepScore", "band", "score_step"]
