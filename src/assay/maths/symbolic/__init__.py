"""Symbolic algebra. sympy is imported only in a worker process, which is ended when its time is up."""

from assay.maths.symbolic.worker import SECONDS, Task, TimedOutError, UnevaluatedError, attempt, result_of

__all__ = ["SECONDS", "Task", "TimedOutError", "UnevaluatedError", "attempt", "result_of"]
