"""Syllogisms, chains and truth tables. The logic kernel settles each, and a model can be asked each."""

import re
from collections.abc import Iterable
from itertools import product
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from assay.batteries import questions
from assay.batteries.bench import Bench
from assay.batteries.task import Question, Task
from assay.canon import canonicalize
from assay.core.jsontext import Json

_KERNEL = "logic-kernel@v1"
_CATEGORICAL = re.compile(r"(all|no|some) (.{1,200}?) are (not )?(.{1,200}?)\.?", re.IGNORECASE)
_TRANSITIVE = {
    "implies": "implies",
    "subset_of": "is a subset of",
    "ancestor_of": "is an ancestor of",
    "before": "is before",
    "less_than": "is less than",
}


def _is_satisfiable(formulas: Iterable[str]) -> bool:
    return canonicalize(_KERNEL, " & ".join(f"({formula})" for formula in formulas)).text != "false"


class _Names(dict[object, str]):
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


def _member(statement: str, names: _Names) -> tuple[bool, str]:
    """A kind of thing, and whether the statement says that there is one or that there is none."""
    quantifier, subject, is_negative, predicate = _parts(statement)
    exists = quantifier == "some"
    return exists, f"{names[subject]} & {'~' * (is_negative == exists)}{names[predicate]}"


class Syllogism(Task):
    """A chain of categorical statements is rightly judged. "All A are B" does not say that there is an A."""

    family, name = "5S", "syllogism"

    rule: Literal["categorical_transitivity", "chain_3", "invalid_converse", "missing_premise"]
    premises: list[Annotated[str, AfterValidator(_categorical)]] = Field(min_length=1)
    conclusion: Annotated[str, AfterValidator(_categorical)]
    expected: bool

    def observe(self, bench: Bench) -> Json:
        # The conclusion follows if, once it is denied, something is said to exist that is also ruled out.
        names = _Names()
        exists, kind = _member(self.conclusion, names)
        said = [*(_member(premise, names) for premise in self.premises), (not exists, kind)]
        ruled_out = [f"~({kind})" for exists, kind in said if not exists]
        return any(not _is_satisfiable([kind, *ruled_out]) for exists, kind in said if exists)

    def question(self, bench: Bench) -> Question:
        conclusion = self.conclusion[0].lower() + self.conclusion[1:]
        return questions.follows(self.premises, conclusion, expected=self.expected)


class Transitivity(Task):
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

    def observe(self, bench: Bench) -> Json:
        names = _Names()

        def formula(link: tuple[str, str]) -> str:
            return f"{names[link[0]]} -> {names[link[1]]}" if self.relation in _TRANSITIVE else names[link]

        return not _is_satisfiable([*map(formula, self.links), f"~({formula(self.conclusion)})"])

    def question(self, bench: Bench) -> Question:
        verb = _TRANSITIVE.get(self.relation, self.relation.replace("_", " "))
        *premises, conclusion = (f"{left} {verb} {right}." for left, right in (*self.links, self.conclusion))
        return questions.follows(premises, conclusion, expected=self.expected)


class Truthtables(Task):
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

    def observe(self, bench: Bench) -> Json:
        rows = ([f"{'~' * (not value)}{name}" for name, value in row.items()] for row in self._rows())
        return "".join("T" if _is_satisfiable([self.formula, *row]) else "F" for row in rows)

    def question(self, bench: Bench) -> Question:
        return questions.truth_column(self.formula, self._rows(), self.expected)
