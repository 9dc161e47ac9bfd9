"""Measures the `arithmetic` check on labelled solutions, beside a regular expression and fractions.

python -m benchmarks.arithmetic              the held-out solutions
python -m benchmarks.arithmetic --refusals   also what it refuses among right answers and prose, which takes minutes
"""

import argparse
import ast
import operator
import re
from fractions import Fraction
from typing import Any

import assay
from assay.checks.arithmetic import Arithmetic
from assay.core.case import Case
from assay.core.check import Context
from assay.core.verdict import Finding
from benchmarks.common import SHARED, held_out, read_rows, table_head, table_row

Row = dict[str, Any]

_NAMES = {
    "bbm_arithmetic": "BIG-Bench Mistake, arithmetic",
    "mr_gsm8k": "MR-GSM8K",
    "processbench_gsm8k": "ProcessBench GSM8K",
    "processbench_math": "ProcessBench MATH",
}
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
    return f"{sum(hits)}/{len(hits)}"


def steps() -> None:
    table_head("Set", "Step found: Assay", "Baseline", "Clean solutions refused: Assay", "Baseline")
    for name, title in _NAMES.items():
        rows = list(filter(held_out, read_rows(SHARED / f"data/steps/{name}.jsonl")))
        cases = [(Case(question=row["question"], steps=row["steps"]), row["first_wrong_step"]) for row in rows]
        methods = (ours, baseline)
        found = (_share([find(case) == wrong for case, wrong in cases if wrong is not None]) for find in methods)
        refused = (_share([find(case) is not None for case, wrong in cases if wrong is None]) for find in methods)
        table_row(title, *found, *refused)


def _is_admitted(row: Row) -> bool:
    verdict = assay.check(row["answer"], question=row["question"], reference=row["reference"], only=["reference"])
    return verdict.decision == "admitted"


def answers() -> None:
    """It lists each refusal among the rows that are open to tuning."""
    table_head("Set", "Admitted by `reference`", "Of those, refused by `arithmetic`")
    refusals = []
    for path in sorted((SHARED / "data/answers").glob("*.jsonl")):
        rows = list(filter(_is_admitted, read_rows(path)))
        faults = [(row, _fault(Case(question=row["question"], answer=row["answer"]))) for row in rows]
        refusals += [(row, fault) for row, fault in faults if fault]
        table_row(path.stem, len(rows), sum(fault is not None for _, fault in faults))
    for row, fault in refusals:
        if not held_out(row):
            print(row["id"], fault.message)


def prose() -> None:
    rows = [row for path in sorted((SHARED / "data/grounding").glob("*.jsonl")) for row in read_rows(path)]
    print("Answers of the grounding sets refused:", _share([bool(_fault(Case(answer=row["answer"]))) for row in rows]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--refusals", action="store_true")
    options = parser.parse_args()
    steps()
    if options.refusals:
        answers()
        prose()


if __name__ == "__main__":
    main()
