"""Writes the fixtures whose expected values are computed: by brute force, `math` and sympy.

It imports nothing of Assay. The other fixture files are edited directly.
"""

import json
import math
import tomllib
from itertools import combinations, product
from pathlib import Path

import sympy

FOLDER = Path(__file__).parents[1] / "src/assay/batteries/fixtures"
PROBLEMS = tomllib.loads((Path(__file__).parent / "cases/batteries.toml").read_text("utf-8"))
LOGIC = {"carrier": "logic", "pi_star_ref": "logic-kernel@v1"}
TRANSITIVE = {"implies", "subset_of", "ancestor_of", "before", "less_than"}
X = sympy.Symbol("x")


def rows(name):
    return [[cell.strip() for cell in line.split(" :: ")] for line in PROBLEMS[name].strip().splitlines()]


def is_true(statement, world):
    """A world is a list of things, each the set of the terms that apply to it."""
    quantifier, subject, predicate = statement
    members = [predicate in thing for thing in world if subject in thing]
    return {"A": all(members), "E": not any(members), "I": any(members), "O": not all(members)}[quantifier]


def syllogisms():
    wording = {"A": "All {} are {}.", "E": "No {} are {}.", "I": "Some {} are {}.", "O": "Some {} are not {}."}
    kinds = [set(terms) for size in range(5) for terms in combinations("0123", size)]
    # A counter-example needs one thing for each statement that says that something exists, and three is enough.
    worlds = [world for size in range(4) for world in combinations(kinds, size)]
    subjects = rows("terms")
    for number, (rule, shape) in enumerate(rows("syllogisms") * 2):
        *premises, conclusion = shape.split()
        domain, *terms = subjects[number % len(subjects)]
        valid = all(is_true(conclusion, w) for w in worlds if all(is_true(premise, w) for premise in premises))
        *said, claimed = (wording[q].format(terms[int(a)], terms[int(b)]) for q, a, b in shape.split())
        notes = "categorical statements in English"
        fields = {"rule": rule, "premises": said, "conclusion": claimed, "expected": valid}
        yield LOGIC | {"domain": domain, "modality_notes": notes} | fields


def chains():
    for relation, domain, things, *shapes in rows("chains"):
        names = things.split(", ")
        for shape in shapes:
            *links, conclusion = ((names[int(a)], names[int(b)]) for a, b in shape.split())
            known = set(links)
            for _ in links if relation in TRANSITIVE else ():
                known |= {(a, d) for (a, b), (c, d) in product(known, known) if b == c}
            fields = {"relation": relation, "links": links, "conclusion": conclusion, "expected": conclusion in known}
            yield LOGIC | {"domain": domain, "modality_notes": "pairs under one relation"} | fields


def truth_tables():
    for formula, variables, in_sympy in rows("truth_tables"):
        names = variables.split()
        expression = sympy.parse_expr(in_sympy)
        values = (dict(zip("abcd", row, strict=False)) for row in product((True, False), repeat=len(names)))
        column = "".join("T" if expression.subs(row) else "F" for row in values)
        fields = {"formula": formula, "variables": names, "expected": column}
        yield LOGIC | {"domain": "propositional logic", "modality_notes": "a formula and its column"} | fields


def written(value):
    return str(value).replace("**", "^").replace("log(", "ln(").replace("E", "e")


def plain(source):
    return sympy.parse_expr(source.replace("^", "**").replace("e**", "E**").replace("infinity", "oo"))


def problems():
    """The form, its input, the same as a question, the right answer, and a likely wrong one."""
    for text, question, source, slip in rows("arithmetic"):
        yield "arithmetic", text, question, plain(source), slip
    for text, question, function, arguments, slip in rows("combinatorics"):
        yield "combinatorics", text, question, getattr(math, function)(*map(int, arguments.split())), slip
    for text, slip in rows("algebra"):
        yield "algebra-symbolic", text, f"Expand {text}.", sympy.expand(plain(text)), slip
    for text, slip in rows("derivatives"):
        yield "calculus-derivative", text, f"What is the derivative of {text}?", plain(text).diff(X), slip
    for text, low, high, slip in rows("integrals"):
        task = f"{text} from {low} to {high}"
        value = sympy.integrate(plain(text), (X, plain(low), plain(high)))
        yield "calculus-integral", task, f"Evaluate the integral of {task}.", value, slip
    for text, point, slip in rows("limits"):
        question = f"What is the limit of {text} as x approaches {point}?"
        yield "calculus-limit", f"{text} as x -> {point}", question, sympy.limit(plain(text), X, plain(point)), slip
    for text, degree, slip in rows("series"):
        question = f"What is the Maclaurin polynomial of {text} up to and including x^{degree}?"
        value = plain(text).series(X, 0, int(degree) + 1).removeO()
        yield "calculus-series", f"{text} at x = 0 to degree {degree}", question, value, slip
    for text, slip in rows("determinants"):
        question = f"What is the determinant of the matrix {text}?"
        yield "linear-algebra", f"det {text}", question, sympy.Matrix(plain(text)).det(), slip


def mathematics():
    for form, text, question, value, slip in problems():
        key = f"{form}@v1"
        is_number = form in ("arithmetic", "combinatorics")
        common = {"carrier": "arithmetic", "domain": form, "pi_star_ref": key, "input": text}
        common |= {"other_form": key if is_number else "algebra-symbolic@v1"}
        notes = {"modality_notes": "a problem and its result"}
        yield common | notes | {"other": written(value), "question": question, "expected": "equal"}
        if slip != "-":
            assert sympy.simplify(plain(slip) - value) != 0, text
            yield common | {"modality_notes": "a problem and a likely slip", "other": slip, "expected": "unequal"}


def write(name, sub_battery, tasks):
    lines = (
        json.dumps({"id": f"{name}-{number:03}", "sub_battery": sub_battery} | task, ensure_ascii=False) + "\n"
        for number, task in enumerate(tasks, 1)
    )
    (FOLDER / f"{name}.jsonl").write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    write("syllogism", "syllogism", syllogisms())
    write("transitivity", "transitivity", chains())
    write("truthtables", "truthtables", truth_tables())
    write("mathematics", "semantics", mathematics())
