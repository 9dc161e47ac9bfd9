import re

import pytest

from assay import Check, Evidence, Finding, Outcome


class Marked(Check):
    """Stands in for grounding, so that a test says what is found and shows what repair makes of it.

    `faults` maps wrong text to what the source has in its place, or to None where no source supports it.
    """

    name, version, can_admit = "grounding", "1", True
    faults: dict[str, str | None]

    def run(self, case, context):
        findings = [
            self._fault(found.span(), right, case.sources[0])
            for wrong, right in self.faults.items()
            for found in list(re.finditer(re.escape(wrong), case.answer))[:1]
        ]
        return Outcome(findings or [Finding(check=self.name, status="pass", code="supported", message="Fine.")])

    def _fault(self, span, right, source):
        at = source.index(right) if right else 0
        evidence = [Evidence(source=0, span=(at, at + len(right)))] if right else []
        code = "quantity_mismatch" if right else "unsupported_claim"
        return Finding(
            check=self.name, status="fail", code=code, message=code, span=span, expected=right, evidence=evidence
        )


@pytest.fixture
def marked():
    return lambda faults: Marked(faults=faults)
