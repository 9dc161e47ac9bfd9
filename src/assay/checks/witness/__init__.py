"""The `witness` check: answers to questions that can be computed."""

import time
from typing import ClassVar

from pydantic import Field

from assay.core.case import Case
from assay.core.check import Check, Context, Outcome


class Witness(Check):
    """Computes the answer to the question, if it has understood all of it, and compares the model's with that."""

    name: ClassVar[str] = "witness"
    version: ClassVar[str] = "2"
    can_admit: ClassVar[bool] = True
    scope = "reply"

    timeout: float = Field(default=20, gt=0, le=3600)
    """Seconds that one piece of symbolic algebra may take."""

    def run(self, case: Case, context: Context) -> Outcome | None:
        if not case.question or not case.texts():
            return None
        from assay.checks.witness.questions import may_be_computable

        if not may_be_computable(case.question):
            return None
        started = time.perf_counter()
        from assay.checks.witness.finding import check_answer

        return check_answer(case, context, self.timeout, started)
