"""Measures the `arithmetic` check on labelled solutions, beside a regular expression and fractions.

python -m benchmarks.arithmetic           the tables
python -m benchmarks.arithmetic --list    also each right answer, of those open to tuning, that it refuses
"""

import argparse
import ast
import operator
import re
import time
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import assay
from assay.checks.arithmetic import Arithmetic
from assay.core.case import Case
from assay.core.check import Context
from assay.core.verdict import Finding
from benchmarks.common import SHARED, held_out, read_rows

Row = dict[str, Any]

_EXPRESSION = r"[-(\d][-+*/()\d. ]*"
_EQUALITY = re.compile(rf"(?:^|(?<=[a-z]{{2}} )|(?<=[:=,<\n]) ?|(?<=\\[(\[]) ?)({_EXPRESSION})=(?= *({_EXPRESSION}))")
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}


def _value(node: ast.expr) -> Fraction:
    match node:
        case ast.Constant(value=int() | float() as number):
            return Fraction(str(number))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand)
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(left), _value(right))
    raise SyntaxError("not plain arithmetic")


def _is_false(left: str, right: str) -> bool:
    try:
        trees = [ast.parse(side.strip(" ."), mode="eval").body for side in (left, right)]
        return isinstance(trees[0], ast.BinOp) and abs(_value(trees[0]) - _value(trees[1])) > Fraction(1, 100)
    except (SyntaxError, ZeroDivisionError):
        return False


def baseline(case: Case) -> int | None:
    """The first step with plain arithmetic whose sides differ by more than 0.01."""
    for index, step in case.texts():
        text = re.sub(r"\$|(?<=\d),(?=\d{3})", "", re.sub(r"×|\\times|\\cdot|(?<=\d )x(?= \$?\d)", "*", step))
        if any(_is_false(*sides) for sides in _EQUALITY.findall(text)):
            return index
    return None


def _fault(case: Case) -> Finding | None:
    outcome = Arithmetic().run(case, Context())
    return next((found for found in outcome.findings if found.status == "fail"), None) if outcome else None


def ours(case: Case) -> int | None:
    return fault.step if (fault := _fault(case)) else None


def _share(hits: list[bool]) -> str:
    return f"{sum(hits)}/{len(hits)} ({sum(hits) / len(hits):.1%})"


def _steps_row(rows: list[Row], method: Callable[[Case], int | None]) -> list[str]:
    cases = [Case(question=row["question"], steps=row["steps"]) for row in rows]
    start = time.process_time()
    found = [method(case) for case in cases]
    spent = time.process_time() - start
    cells = []
    for only_held_out in (True, False):
        pairs = [
            (step, row["first_wrong_step"])
            for step, row in zip(found, rows, strict=True)
            if held_out(row) or not only_held_out
        ]
        cells.append(_share([step == wanted for step, wanted in pairs if wanted is not None]))
        cells.append(_share([step is not None for step, wanted in pairs if wanted is None]))
    return [*cells, f"{1000 * spent / len(rows):.1f}"]


def _line(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def steps() -> None:
    _line(
        "Set",
        "Method",
        "Right step, held out",
        "Clean refused, held out",
        "Right step, all",
        "Clean refused, all",
        "CPU ms a row",
    )
    _line(*["---"] * 7)
    for path in sorted((SHARED / "data/steps").glob("*.jsonl")):
        for name, method in (("Assay", ours), ("baseline", baseline)):
            _line(path.stem, name, *_steps_row(read_rows(path), method))


def _is_admitted(row: Row) -> bool:
    verdict = assay.check(row["answer"], question=row["question"], reference=row["reference"], only=["reference"])
    return verdict.decision == "admitted"


def answers(*, listed: bool) -> None:
    _line("Set", "Admitted by `reference`", "Of those, refused by `arithmetic`")
    _line(*["---"] * 3)
    refusals = []
    for path in sorted((SHARED / "data/answers").glob("*.jsonl")):
        rows = list(filter(_is_admitted, read_rows(path)))
        faults = [(row, _fault(Case(question=row["question"], answer=row["answer"]))) for row in rows]
        refusals += [(row, fault) for row, fault in faults if fault]
        _line(path.stem, len(rows), sum(fault is not None for _, fault in faults))
    for row, fault in refusals if listed else ():
        if not held_out(row):
            print(row["id"], fault.message)


def prose() -> None:
    rows = [row for path in sorted((SHARED / "data/grounding").glob("*.jsonl")) for row in read_rows(path)]
    print("Answers of the grounding sets refused:", _share([bool(_fault(Case(answer=row["answer"]))) for row in rows]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--list", action="store_true")
    listed = parser.parse_args().list
    _fault(Case(answer="2 km + 1 m = 2^0.5 km"))  # so that loading is not timed
    steps()
    print()
    answers(listed=listed)
    print()
    prose()


if __name__ == "__main__":
    main()
