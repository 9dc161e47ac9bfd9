"""Whether an answer is the one that a reference gives. It uses no model, so it can serve as a reward."""

from assay.grading.answer import Grade
from assay.grading.grader import grade, same_answer

__all__ = ["Grade", "grade", "same_answer"]
