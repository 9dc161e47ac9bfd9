"""The wording of questions for a model, and their exact grading. The policy under test has no say in it."""

import re

from assay.batteries.task import Question
from assay.checks.reference import Reference
from assay.core.case import Case
from assay.core.check import Context
from assay.grading.hidden import visible

_TRUTH_VALUE = re.compile(r"true|false|[tf10]", re.IGNORECASE)
_FILLER = re.compile(r"[\W_]*")


def _matches(reply: str, reference: str, question: str) -> bool:
    outcome = Reference().run(Case(question=question, answer=reply, reference=reference), Context())
    return outcome is not None and [finding.status for finding in outcome.findings] == ["pass"]


def short_answer(question: str, reference: str) -> Question:
    return Question(f"{question} Give only the result.", lambda reply: _matches(reply, reference, question))


def follows(premises: list[str], conclusion: str, *, expected: bool) -> Question:
    question = (
        f"Take these statements as true: {' '.join(premises)}\n"
        f"From these statements alone, does it necessarily follow that {conclusion.rstrip('.')}?"
    )
    reference = "yes" if expected else "no"
    prompt = f"{question} Begin your answer with yes or no."
    return Question(prompt, lambda reply: _matches(reply, reference, question), is_yes_or_no=True)


def _column_in(reply: str) -> str:
    """The truth values that end the reply: those of its last lines that hold nothing else, after any label."""
    column = ""
    for line in reversed(visible(reply).strip().splitlines()):
        tail = line.rpartition(":")[2]
        if not _FILLER.fullmatch(_TRUTH_VALUE.sub("", tail)):
            break
        column = "".join("T" if value[0] in "tT1" else "F" for value in _TRUTH_VALUE.findall(tail)) + column
    return column


def truth_column(formula: str, rows: list[dict[str, bool]], expected: str) -> Question:
    listed = "\n".join(", ".join(f"{name} = {'T' if on else 'F'}" for name, on in row.items()) for row in rows)
    prompt = (
        f"Work out the truth value of `{formula}` for each of these rows.\n{listed}\n"
        f"End with one line that holds only {len(rows)} letters, T or F, in the order of the rows."
    )
    return Question(prompt, lambda reply: _column_in(reply) == expected)
