"""Choosing a route, tool or label by a clear margin, or refusing. See docs/calibrating.md."""

from assay.choice.chooser import Chooser
from assay.choice.generation import Generation, GenerationError, generate
from assay.choice.geometry import sphere
from assay.choice.rule import Choice
from assay.choice.scores import choose
from assay.choice.space import embed
from assay.choice.vocabulary import Region, Vocabulary
from assay.stats.calibration import CalibrationError

__all__ = [
    "CalibrationError",
    "Choice",
    "Chooser",
    "Generation",
    "GenerationError",
    "Region",
    "Vocabulary",
    "choose",
    "embed",
    "generate",
    "sphere",
]
