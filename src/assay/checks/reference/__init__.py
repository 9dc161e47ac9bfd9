"""Whether an answer is the one that a reference gives."""

from assay.checks.reference.check import Reference
from assay.checks.reference.grading import same_answer

__all__ = ["Reference", "same_answer"]
