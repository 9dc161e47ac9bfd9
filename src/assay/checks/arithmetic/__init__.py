"""The `arithmetic` check: every equality that the model wrote, and that can be read, must be true."""

import re
from typing import ClassVar

from assay.core.case import Case
from assay.core.check import Check, Context, Outcome

# Plain text with no sign and at most one number holds no equality, and need not wait for the readers to load.
_MAY_EQUATE = re.compile(r"[=\\]|[^\x00-\x7f]|\d\D++\d")
# A false equality that may be disowned does not refuse the answer, and keeps it from being admitted.
_DOUBTFUL_SCORE = -0.2


class Arithmetic(Check):
    """Names the first false equality in the steps or the answer. Right sums do not make a right answer."""

    name: ClassVar[str] = "arithmetic"
    version: ClassVar[str] = "2"
    scope = "claim"

    def run(self, case: Case, context: Context) -> Outcome | None:
        if not any(_MAY_EQUATE.search(text) for _, text in case.texts()):
            return None
        from assay.checks.arithmetic.audit import audit
        from assay.text.facts.numbers import said_before

        findings = audit(f"{said_before(case)}\n{case.question or ''}", case.texts())
        score = _DOUBTFUL_SCORE if any(finding.code == "doubtful_equality" for finding in findings) else None
        return Outcome(findings, score) if findings else None
