"""Bounded scores for steps and paths, and the gate that telemetry puts on them."""

from assay.scoring.gate import Gate, latency_lane
from assay.scoring.numbers import band
from assay.scoring.path import Path
from assay.scoring.settings import Scoring
from assay.scoring.step import StepScore, score_step

__all__ = ["Gate", "Path", "Scoring", "StepScore", "band", "latency_lane", "score_step"]
