"""The `reference` check."""

from typing import ClassVar

from assay.core.case import Case, join_texts, place_in_texts
from assay.core.check import Check, Context, Outcome
from assay.core.errors import clipped
from assay.core.verdict import Finding, Status
from assay.grading import Grade, grade
from assay.grading.answer import NAME_FORM

_MAX_QUOTED = 60
# Of the outcomes that rest on reading words, about 99 in 100 passes are right, and 4 in 5 refusals.
_UNCERTAIN_SCORES: dict[Status, float] = {"pass": 0.98, "fail": -0.6}
# Another form of a name is nearly always right, but a judge should see it.
_NAME_FORM_SCORE = 0.7
_STATUS: dict[bool | None, Status] = {True: "pass", False: "fail", None: "undecided"}
_CODES = {"pass": "matches_reference", "fail": "wrong_answer", "undecided": "not_comparable"}


class Reference(Check):
    """Finds the answer that the model gave, and compares it exactly with the case's `reference`."""

    name: ClassVar[str] = "reference"
    version: ClassVar[str] = "2"
    can_admit: ClassVar[bool] = True
    compares_reference = True

    def run(self, case: Case, context: Context) -> Outcome | None:
        if not isinstance(case.reference, str | tuple) or not (texts := case.texts()):
            return None
        texts = texts[-1:] if case.answer is not None else texts
        result = grade(join_texts(texts), case.reference, case.question)
        status = _STATUS[result.outcome.equal]
        step, span = place_in_texts(result.span, texts)
        finding = Finding(
            check=self.name,
            status=status,
            code=(result.outcome.code if status != "pass" else "") or _CODES[status],
            exact=status != "undecided" and result.certain,
            message=_message(result),
            span=span,
            step=step,
        )
        score = _NAME_FORM_SCORE if result.outcome == NAME_FORM else _UNCERTAIN_SCORES.get(status)
        return Outcome([finding], None if finding.exact else score)


def _message(result: Grade) -> str:
    """It never quotes the reference, since a repair shows findings to the model."""
    quoted = clipped(result.said, _MAX_QUOTED)
    why = result.outcome.why
    if result.outcome.equal:
        return f"The answer, {quoted}, matches the reference" + (f": {why}." if result.outcome == NAME_FORM else ".")
    if result.outcome.code == "denied":
        return f"The answer rules out {quoted} and gives nothing in its place."
    subject = f"The answer, {quoted}," if quoted else "The answer"
    if result.outcome.equal is None:
        return f"{subject} could not be compared with the reference: {why}."
    return f"{subject} does not match the reference" + (f": {why}." if why else ".")
