"""Whether an answer is the one that a reference gives. It uses no model, so it can serve as a reward."""

from assay.grading.grader import grade, same_answer
from assay.grading.result import Grade, joined, place

__all__ = ["Grade", "grade", "joined", "place", "same_answer"]
