import re

import pytest

from assay import Check, Evidence, Finding, Outcome


class Marked(Check):
    """Stands in for grounding, so that a test says what is found and shows what repair makes of it.

    `faults` maps wrong text to what the source has in its place, to a tuple of the sentence that contradicts it, or
    to None where no source supports it.
    """

    name, version, can_admit, scope = "grounding", "1", True, "claim"
    faults: dict[str, str | tuple[str] | None]
    exact: bool = True

    def run(self, case, context):
        findings = [
            self._fault(found.span(), right, case.sources[0])
            for wrong, right in self.faults.items()
            for found in list(re.finditer(re.escape(wrong), case.answer))[:1]
        ]
        return Outcome(findings or [Finding(check=self.name, status="pass", code="supported", message="Fine.")])

    def _fault(self, span, right, source):
        code, expected, against = "quantity_mismatch", right, right
        if not isinstance(right, str):
            code, expected, against = (
                ("contradicted_claim", None, right[0]) if right else ("unsupported_claim", None, "")
            )
        at = source.index(against)
        evidence = [Evidence(source=0, span=(at, at + len(against)))] if against else []
        found = {"code": code, "message": code, "span": span, "expected": expected, "evidence": evidence}
        return Finding(
            check=self.name, status="fail", probability=0.01, exact=self.exact and expected is not None, **found
        )


@pytest.fixture
def marked():
    return lambda faults, **settings: Marked(faults=faults, **settings)
