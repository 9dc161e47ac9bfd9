"""The witness's finding, with the correction that it offers and the event that it leaves for the ledger."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction

from assay.checks.witness.judging import judge, result_of
from assay.checks.witness.problem import Problem
from assay.checks.witness.solve import solve
from assay.core.case import Case, join_texts, place_in_texts
from assay.core.check import Context, Outcome
from assay.core.errors import clipped
from assay.core.jsontext import Json
from assay.core.verdict import CheckEvent, Finding, NewestEvent, Record, Span, Status
from assay.grading import Grade
from assay.maths import MathsError, evaluate, parse, symbolic
from assay.maths.tokens import fraction_text
from assay.text.facts import Quantity
from assay.text.facts.numbers import bases_in, decimal_places, moduli_in, said_before, write_number
from assay.text.facts.reader import read_fact

# As in `reference`: which value is the answer was a judgement.
_UNCERTAIN_SCORE = -0.6
# A sign between letters, in quotation marks or among words may be given a new meaning there.
_SPOKEN_OF = re.compile(r"""\b[a-z] ?([+*×/÷^%!]| - ) ?[a-z]\b|["'`“‘(]([-+*×/÷^%!])["'`”’)]|[a-z] ([+*×÷^%]) [a-z]""")
_STATUS: dict[bool | None, tuple[Status, str]] = {
    True: ("pass", "matches_computation"),
    False: ("fail", "wrong_answer"),
    None: ("undecided", "not_comparable"),
}


@dataclass(frozen=True, kw_only=True)
class ComputedAnswer(CheckEvent):
    kind: str = "providence_canonical_witness"
    form: str
    question_key: str
    """The same for every wording of one question."""
    answer: str
    text: str
    """All that the model wrote."""
    said: str | None
    """The answer in that text; None, like `agrees`, if none could be read."""
    agrees: bool | None
    seconds: float = field(compare=False)

    def _agreement(self, held: str | None) -> str:
        if held is not None and held != self.answer:
            return "CACHE-DRIFT"
        if self.agrees is None:
            return "KERNEL-ONLY"
        if held is not None:
            return "STRICT-WITNESSED" if self.agrees else "LLM-DIVERGED"
        return "KERNEL-LLM-AGREE" if self.agrees else "KERNEL-LLM-DIVERGED"

    def to_store(self, record: Record, newest: NewestEvent) -> list[CheckEvent]:
        tag = f"canonical_question={self.question_key}"
        held, spent = (newest(self.kind, tag) or {}).get("canonical_answer_text"), record.verdict.cost or {}
        data = {
            "pi_star_ref": self.form,
            "question_text": record.case.question,
            "agreement_label": self._agreement(held),
            "canonical_answer_text": self.answer,
            "llm_raw_text": self.text,
            "llm_canonical_bytes": self.said,
            "cache_status": "miss" if held is None else "hit" if held == self.answer else "drift",
        }
        tokens = spent.get("input_tokens", 0) + spent.get("output_tokens", 0)
        cost = {"calls": spent.get("calls", 0), "tokens": tokens, "seconds": round(self.seconds, 6)}
        return [CheckEvent(self.kind, data, [tag]), CheckEvent("cost", cost)]


def check_answer(case: Case, context: Context, timeout: float, started: float) -> Outcome | None:
    def run(task: symbolic.Task) -> Json:
        return symbolic.result_of(context.observe("symbolic", task, lambda: symbolic.attempt(task, timeout)))

    question = case.question or ""

    def has_other_rules() -> bool:
        """Whether the question may not mean what it says alone. This reads the whole history, so it is asked last."""
        earlier = said_before(case)
        defined = (sign for found in _SPOKEN_OF.findall(earlier) for sign in found if sign)
        return bool(bases_in(earlier) or moduli_in(earlier)) or any(sign in question for sign in defined)

    try:
        problem = solve(question, run)
    except symbolic.TimedOutError as error:
        message = f"The answer could not be computed: {error}."
        doubt = Finding(check="witness", status="undecided", code=error.code, message=message)
        return None if has_other_rules() else Outcome([doubt])
    if problem is None or has_other_rules():
        return None

    texts: list[tuple[int | None, str]] = case.texts() if case.answer is None else [(None, case.answer)]
    text = join_texts(texts)
    result = judge(problem, text, question)
    equal = result.outcome.equal
    status, code = _STATUS[equal]
    span, expected = _correction(problem, result, text) if equal is False else (result.span, None)
    step, span = place_in_texts(span, texts)
    finding = Finding(
        check="witness",
        status=status,
        code=code if equal else result.outcome.code or code,
        exact=bool(equal) or (equal is False and result.certain),
        message=_message(problem, result),
        span=span,
        step=step,
        expected=expected,
    )
    said = None if equal is None else _answer_text(problem) if equal else _canonical(result.said)
    seconds = time.perf_counter() - started
    computed = ComputedAnswer(
        form=problem.form,
        question_key=problem.key,
        answer=_answer_text(problem),
        text=text,
        said=said,
        agrees=equal,
        seconds=seconds,
    )
    return Outcome([finding], _UNCERTAIN_SCORE if equal is False and not finding.exact else None, [computed])


def _answer_text(problem: Problem) -> str:
    constant = " + C" * (problem.shape == "antiderivative")
    return problem.answer + " " * (problem.unit not in ("", "%")) + problem.unit + constant


def _canonical(said: str) -> str:
    """A rational number in lowest terms; anything else as it was written."""
    with suppress(MathsError):
        if (value := evaluate(parse(result_of(said)))).exact:
            return fraction_text(value.real)
    return " ".join(said.split())


def _message(problem: Problem, result: Grade) -> str:
    subject = f"The answer, {clipped(result.said)}," if result.said else "The answer"
    computed, why = clipped(_answer_text(problem)), result.outcome.why.replace("reference", "result")
    if result.outcome.equal:
        return f"{subject} agrees with the computed result."
    if result.outcome.equal is None:
        return f"{subject} could not be compared with the computed result, {computed}: {why}."
    return f"{subject} differs from the computed result, {computed}" + (f": {why}." if why else ".")


def _correction(problem: Problem, result: Grade, text: str) -> tuple[Span | None, str | None]:
    """A yes put in place of a no would leave the reasons for the no standing, so only values are corrected."""
    if not result.span or problem.shape in ("truth", "choice") or result.outcome.code == "denied":
        return result.span, None
    start, end = result.span
    written, answer = text[start:end], _answer_text(problem)
    if written.count("{") != written.count("}") or written.count("$") % 2 > written.startswith("$"):
        return result.span, None
    if ", " in problem.answer and not problem.answer.startswith("["):
        name, equals, _ = written.partition("=")
        named = equals and "=" not in answer
        return result.span, " or ".join(f"{name}= {root}" for root in answer.split(", ")) if named else answer
    if " or " not in written and " and " not in written:
        written = result_of(written)
    return (end - len(written), end), _restyled(problem, written) or answer


def _restyled(problem: Problem, written: str) -> str | None:
    """The result with the grouping and the currency sign of the number that it replaces."""
    fact = read_fact(written)
    if problem.shape != "number" or problem.unit or not isinstance(fact, Quantity) or "/" in problem.answer:
        return None
    with suppress(ValueError):
        value, (start, end) = Fraction(problem.answer), fact.number_span
        shown = decimal_places(fact.step) if fact.kind == "money" and not problem.rounded else 0
        places = max(len(problem.answer.partition(".")[2]), shown or 0)
        return written[:start] + write_number(value, written[start:end], places=places) + written[end:]
    return None
