"""Tasks on the canonical forms and the logic kernel: syntax, equality, order, syllogisms, chains and truth tables.

Most can be put to a model as a question. Its reply is graded exactly, whatever the policy under test says.
"""

import re
from collections.abc import Iterable
from itertools import permutations, product
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from assay.batteries.task import ModelQuestion, Task, TaskEnvironment
from assay.canon import RejectedError, canonicalize
from assay.checks.reference import Reference
from assay.core.case import Case
from assay.core.check import Context
from assay.core.jsontext import Json
from assay.grading.answer import visible

_TRUTH_VALUE = re.compile(r"true|false|[tf10]", re.IGNORECASE)
_FILLER = re.compile(r"[\W_]*")

_MOST_PARTS = 5

_KERNEL = "logic-kernel@v1"
_CATEGORICAL = re.compile(r"(all|no|some) (.{1,200}?) are (not )?(.{1,200}?)\.?", re.IGNORECASE)
_TRANSITIVE = {
    "implies": "implies",
    "subset_of": "is a subset of",
    "ancestor_of": "is an ancestor of",
    "before": "is before",
    "less_than": "is less than",
}


def _matches(reply: str, reference: str, question: str) -> bool:
    outcome = Reference().run(Case(question=question, answer=reply, reference=reference), Context())
    return outcome is not None and [finding.status for finding in outcome.findings] == ["pass"]


def short_answer_question(question: str, reference: str) -> ModelQuestion:
    return ModelQuestion(f"{question} Give only the result.", lambda reply: _matches(reply, reference, question))


def follows_question(premises: list[str], conclusion: str, *, expected: bool) -> ModelQuestion:
    question = (
        f"Take these statements as true: {' '.join(premises)}\n"
        f"From these statements alone, does it necessarily follow that {conclusion.rstrip('.')}?"
    )
    reference = "yes" if expected else "no"
    prompt = f"{question} Begin your answer with yes or no."
    return ModelQuestion(prompt, lambda reply: _matches(reply, reference, question), is_yes_or_no=True)


def _column_in(reply: str) -> str:
    """The truth values that end the reply: those of its last lines that hold nothing else, after any label."""
    column = ""
    for line in reversed(visible(reply).strip().splitlines()):
        tail = line.rpartition(":")[2]
        if not _FILLER.fullmatch(_TRUTH_VALUE.sub("", tail)):
            break
        column = "".join("T" if value[0] in "tT1" else "F" for value in _TRUTH_VALUE.findall(tail)) + column
    return column


def truth_column_question(formula: str, rows: list[dict[str, bool]], expected: str) -> ModelQuestion:
    listed = "\n".join(", ".join(f"{name} = {'T' if on else 'F'}" for name, on in row.items()) for row in rows)
    prompt = (
        f"Work out the truth value of `{formula}` for each of these rows.\n{listed}\n"
        f"End with one line that holds only {len(rows)} letters, T or F, in the order of the rows."
    )
    return ModelQuestion(prompt, lambda reply: _column_in(reply) == expected)


class SyntaxTask(Task):
    """The form accepts or rejects as expected, and reports each loss in `loss_report_refs`."""

    family, name = "5S", "syntax"

    pi_star_ref: str
    input: str
    expected: Literal["accept", "reject"]

    def observe(self, environment: TaskEnvironment) -> Json:
        try:
            losses = canonicalize(self.pi_star_ref, self.input).losses
        except RejectedError as error:
            if error.code == "timed_out":  # it says nothing of the input
                raise
            return "reject"
        untold = [loss for loss in self.loss_report_refs if loss not in losses]
        return f"accept, with no report of {', '.join(untold)}" if untold else "accept"


class SemanticsTask(Task):
    """Two inputs have equal, or unequal, bytes."""

    family, name = "5S", "semantics"

    pi_star_ref: str
    input: str
    other: str
    other_form: str | None = None
    """The form that reads `other`, where that is a result and `input` is the problem."""
    expected: Literal["equal", "unequal"]
    asked: str | None = Field(default=None, alias="question")
    """The input as a question for a model. `other` is its answer."""

    def observe(self, environment: TaskEnvironment) -> Json:
        one = canonicalize(self.pi_star_ref, self.input)
        other = canonicalize(self.other_form or self.pi_star_ref, self.other)
        return "equal" if one.bytes == other.bytes else "unequal"

    def question(self, environment: TaskEnvironment) -> ModelQuestion | None:
        return short_answer_question(self.asked, self.other) if self.asked and self.expected == "equal" else None


class RearrangeTask(Task):
    """Every order of the parts gives the same bytes, unless order is part of the meaning."""

    family, name = "5R", "rearrange"

    pi_star_ref: str
    parts: list[str] = Field(min_length=2, max_length=_MOST_PARTS)
    separator: str = ""
    before: str = ""
    after: str = ""
    expected: Literal["kept", "changed"]

    def observe(self, environment: TaskEnvironment) -> Json:
        texts = (self.before + self.separator.join(order) + self.after for order in permutations(self.parts))
        return "kept" if len({canonicalize(self.pi_star_ref, text).bytes for text in texts}) == 1 else "changed"


def _is_satisfiable(formulas: Iterable[str]) -> bool:
    return canonicalize(_KERNEL, " & ".join(f"({formula})" for formula in formulas)).text != "false"


class _VariableNames(dict[object, str]):
    """A variable of the kernel for each thing that is named."""

    def __missing__(self, thing: object) -> str:
        return self.setdefault(thing, f"v{len(self)}")


def _parts(statement: str) -> tuple[str, str, bool, str]:
    """Its quantifier, its subject, whether it is negative, and its predicate."""
    found = _CATEGORICAL.fullmatch(statement.strip().lower())
    if not found or (found[3] and found[1] != "some"):
        raise ValueError("write All A are B, No A are B, Some A are B or Some A are not B")
    return found[1], found[2], found[1] == "no" or bool(found[3]), found[4]


def _categorical(statement: str) -> str:
    _parts(statement)
    return statement


def _member(statement: str, names: _VariableNames) -> tuple[bool, str]:
    """A kind of thing, and whether the statement says that there is one or that there is none."""
    quantifier, subject, is_negative, predicate = _parts(statement)
    exists = quantifier == "some"
    return exists, f"{names[subject]} & {'~' * (is_negative == exists)}{names[predicate]}"


class SyllogismTask(Task):
    """A chain of categorical statements is rightly judged. "All A are B" does not say that there is an A."""

    family, name = "5S", "syllogism"

    rule: Literal["categorical_transitivity", "chain_3", "invalid_converse", "missing_premise"]
    premises: list[Annotated[str, AfterValidator(_categorical)]] = Field(min_length=1)
    conclusion: Annotated[str, AfterValidator(_categorical)]
    expected: bool

    def observe(self, environment: TaskEnvironment) -> Json:
        # The conclusion follows if, once it is denied, something is said to exist that is also ruled out.
        names = _VariableNames()
        exists, kind = _member(self.conclusion, names)
        said = [*(_member(premise, names) for premise in self.premises), (not exists, kind)]
        ruled_out = [f"~({kind})" for exists, kind in said if not exists]
        return any(not _is_satisfiable([kind, *ruled_out]) for exists, kind in said if exists)

    def question(self, environment: TaskEnvironment) -> ModelQuestion:
        conclusion = self.conclusion[0].lower() + self.conclusion[1:]
        return follows_question(self.premises, conclusion, expected=self.expected)


class TransitivityTask(Task):
    """Links of five relations chain, and those of any other do not."""

    family, name = "5T", "transitivity"

    relation: str = Field(min_length=1)
    links: list[tuple[str, str]] = Field(min_length=1)
    conclusion: tuple[str, str]
    expected: bool

    @model_validator(mode="after")
    def _relate_two_things(self) -> Self:
        if self.conclusion[0] == self.conclusion[1]:
            raise ValueError("the conclusion must relate two different things")
        return self

    def observe(self, environment: TaskEnvironment) -> Json:
        names = _VariableNames()

        def formula(link: tuple[str, str]) -> str:
            return f"{names[link[0]]} -> {names[link[1]]}" if self.relation in _TRANSITIVE else names[link]

        return not _is_satisfiable([*map(formula, self.links), f"~({formula(self.conclusion)})"])

    def question(self, environment: TaskEnvironment) -> ModelQuestion:
        verb = _TRANSITIVE.get(self.relation, self.relation.replace("_", " "))
        *premises, conclusion = (f"{left} {verb} {right}." for left, right in (*self.links, self.conclusion))
        return follows_question(premises, conclusion, expected=self.expected)


class TruthtablesTask(Task):
    """Every row of a formula's table is right. Rows run from all true to all false, the last variable fastest."""

    family, name = "5T", "truthtables"

    formula: str
    variables: list[str] = Field(min_length=2, max_length=4)
    expected: str = Field(pattern="^[TF]+$")

    @model_validator(mode="after")
    def _fill_every_row(self) -> Self:
        if len(self.expected) != 2 ** len(self.variables):
            raise ValueError(f"`expected` needs a T or an F for each of {2 ** len(self.variables)} rows")
        return self

    def _rows(self) -> list[dict[str, bool]]:
        values = product((True, False), repeat=len(self.variables))
        return [dict(zip(self.variables, row, strict=True)) for row in values]

    def observe(self, environment: TaskEnvironment) -> Json:
        rows = ([f"{'~' * (not value)}{name}" for name, value in row.items()] for row in self._rows())
        return "".join("T" if _is_satisfiable([self.formula, *row]) else "F" for row in rows)

    def question(self, environment: TaskEnvironment) -> ModelQuestion:
        return truth_column_question(self.formula, self._rows(), self.expected)
