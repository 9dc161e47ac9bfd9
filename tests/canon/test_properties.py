"""Each form against an oracle that shares no code with it."""

import ast
import json
import math
import unicodedata
from decimal import ROUND_HALF_EVEN, Decimal
from fractions import Fraction
from itertools import permutations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.canon import RejectedError, canonicalize

few = settings(max_examples=20)
small = st.integers(-4, 4)
polynomials = st.lists(small, min_size=1, max_size=4)
words = st.text("abcé", min_size=2, max_size=4)


def canon(name, text):
    return canonicalize(f"{name}@v1", text).text


def formulas(leaves, *templates):
    """Pairs of the same formula, as the form reads it and in Python."""

    def join(template, left, right):
        return tuple(f"({pattern.format(a, b)})" for pattern, a, b in zip(template, left, right, strict=True))

    return st.recursive(leaves, lambda part: st.builds(join, st.sampled_from(templates), part, part), max_leaves=6)


def written(coefficients):
    return " + ".join(f"({c})*x^{n}" if n else f"({c})" for n, c in enumerate(coefficients))


def at(coefficients, x):
    return sum(c * Fraction(x) ** n for n, c in enumerate(coefficients))


def coefficients_of(text):
    """Reads a canonical polynomial in x."""
    found = {}
    for term in text.replace(" - ", " + -").split(" + "):
        top, _, bottom = term.partition("/")
        number, x, power = top.partition("x")
        size = Fraction({"": "1", "-": "-1"}.get(number, number.rstrip("*"))) / int(bottom or 1)
        found[int(power[1:] or 1) if x else 0] = size
    return {power: size for power, size in found.items() if size}


def sparse(coefficients):
    return {power: size for power, size in enumerate(coefficients) if size}


DECIMALS = st.sampled_from(["0.1", "0.25", "2", "3", "7"]).map(lambda n: (n, f"Fraction('{n}')"))


@given(formulas(DECIMALS, *[(f"{{}} {sign} {{}}",) * 2 for sign in "+-*/"]))
def test_arithmetic(pair):
    try:
        value = eval(pair[1], {"Fraction": Fraction})
    except ZeroDivisionError:
        with pytest.raises(RejectedError):
            canon("arithmetic", pair[0])
    else:
        assert canon("arithmetic", pair[0]) == f"{value.numerator}/{value.denominator}"


@given(st.integers(0, 6), st.integers(0, 7))
def test_combinatorics(n, k):
    orders = list(permutations(range(n), k))
    assert canon("combinatorics", f"{n}P{k}") == str(len(orders))
    assert canon("combinatorics", f"{n} choose {k}") == str(len(set(map(frozenset, orders))))


LOGIC = formulas(
    st.sampled_from("pqr").map(lambda name: (name, name)),
    ("{} & {}", "{} and {}"),
    ("{} or ~{}", "{} or not {}"),
    ("{} -> {}", "{} <= {}"),
    ("{} <-> {}", "{} == {}"),
    ("{} xor {}", "{} != {}"),
)
ROWS = [dict(zip("pqr", row, strict=True)) for row in product([False, True], repeat=3)]


@given(LOGIC)
def test_logic_is_all_the_prime_implicates(pair):
    models = [row for row in ROWS if eval(pair[1], {}, row)]
    every = [
        frozenset((name, sign) for name, sign in zip("pqr", signs, strict=True) if sign is not None)
        for signs in product([None, False, True], repeat=3)
    ]
    implied = [clause for clause in every if all(any(row[name] == sign for name, sign in clause) for row in models)]
    primes = {clause for clause in implied if not any(other < clause for other in implied)}
    text = canon("logic-kernel", pair[0])
    parts = [part.strip("()").split(" | ") for part in text.split(" & ")]
    found = {frozenset((one[-1], one[0] != "~") for one in part) for part in parts}
    assert {"true": set(), "false": {frozenset()}}.get(text, found) == primes


@given(LOGIC, LOGIC)
def test_logic_has_equal_bytes_just_for_equal_tables(one, other):
    same = all(eval(one[1], {}, row) == eval(other[1], {}, row) for row in ROWS)
    assert (canon("logic-kernel", one[0]) == canon("logic-kernel", other[0])) == same


@few
@given(polynomials, polynomials)
def test_algebra(one, other):
    result = [
        sum(a * b for (i, a), (j, b) in product(enumerate(one), enumerate(other)) if i + j == n) for n in range(7)
    ]
    text = canon("algebra-symbolic", f"({written(one)})({written(other)})")
    assert coefficients_of(text) == sparse(result)
    assert text == canon("algebra-symbolic", written(result))


@few
@given(polynomials, small)
def test_derivative_and_integral(terms, end):
    slope = [n * c for n, c in enumerate(terms)][1:]
    area = [0, *(Fraction(c, n + 1) for n, c in enumerate(terms))]
    assert coefficients_of(canon("calculus-derivative", f"d/dx {written(terms)}")) == sparse(slope)
    assert coefficients_of(canon("calculus-integral", f"{written(terms)} dx")) == sparse(area)
    assert Fraction(canon("calculus-integral", f"{written(terms)} from 0 to {end}")) == at(area, end)


@few
@given(polynomials, small)
def test_limit(terms, point):
    text = f"({written(terms)} - ({at(terms, point)}))/(x - ({point})) as x -> {point}"
    assert Fraction(canon("calculus-limit", text)) == at([n * c for n, c in enumerate(terms)][1:], point)


@few
@given(small, st.integers(0, 4))
def test_series(rate, degree):
    wanted = [Fraction(rate**n, math.factorial(n)) for n in range(degree + 1)]
    assert coefficients_of(canon("calculus-series", f"e^({rate}x) at 0 to degree {degree}")) == sparse(wanted)


def matrix_of(text):
    return [[Fraction(cell) for cell in row.split(", ")] for row in text[2:-2].split("], [")]


@given(st.lists(st.lists(st.integers(-2, 2), min_size=3, max_size=3), min_size=3, max_size=3), small)
def test_linear_algebra(rows, multiple):
    def sign(order):
        return (-1) ** sum(order[i] > order[j] for i in range(3) for j in range(i + 1, 3))

    det = sum(sign(order) * math.prod(rows[i][j] for i, j in enumerate(order)) for order in permutations(range(3)))
    assert canon("linear-algebra", f"det {rows}") == str(det)
    mixed = [rows[2], [a + multiple * b for a, b in zip(rows[1], rows[0], strict=True)], rows[0]]
    assert canon("linear-algebra", f"rref {rows}") == canon("linear-algebra", f"rref {mixed}")
    if det:
        inverse = matrix_of(canon("linear-algebra", f"inverse {rows}"))
        assert all(sum(rows[i][k] * inverse[k][j] for k in range(3)) == (i == j) for i in range(3) for j in range(3))


@few
@given(small, small, small)
def test_the_eigenvalues_of_a_triangle_are_its_diagonal(a, b, c):
    assert canon("linear-algebra", f"eigenvalues {[[a, b], [0, c]]}") == str(sorted([a, c]))


@given(st.lists(st.decimals(-9, 9, places=2), min_size=1, max_size=5), st.sampled_from(["0.1", "0.5", "2"]))
def test_time_series(values, step):
    counts = [int((value / Decimal(step)).quantize(1, ROUND_HALF_EVEN)) for value in values]
    text = canon("time-series-quantized", f"step={step}; {', '.join(map(str, values))}")
    assert text == f"step={Fraction(step)}\n{','.join(map(str, counts))}"


@few
@given(small)
def test_function_sampled(rate):
    text = canon("function-sampled", f"sin({rate}x); from=0 to=2 points=5 step=0.0001")
    assert text.split("\n")[1] == ",".join(str(round(math.sin(rate * n / 2) * 10_000)) for n in range(5))


TABLES = st.dictionaries(st.integers(8, 11), st.sampled_from(["a", "b", None]), max_size=3)


@given(TABLES, TABLES)
def test_tables(one, other):
    listed = {"columns": {"id": "integer", "v": "text"}, "key": ["id"], "rows": list(one.items())}
    named = {"columns": {"v": "text", "id": "integer"}, "key": "id"}
    for table in (one, other):
        rows = [{"v": value, "id": f"{key}.0"} for key, value in reversed(table.items())]
        same = canon("tabular-pinned", json.dumps(listed)) == canon(
            "tabular-pinned", json.dumps(named | {"rows": rows})
        )
        assert same == (one == table)


CODE = formulas(
    st.sampled_from([("a", "a"), ("1", "0x1"), ("1.0", "1."), ("'1'", '"1"'), ("True", "True"), ("None", "None")]),
    ("{}+{}", "{} +  # sum\n {}"),
    ("[{},{}]", "[{}, {},]"),
    ("f({},k={})", "f( {}, k = {} )"),
)


@given(CODE, CODE)
def test_code(one, other):
    assert canon("code-py-ast", one[0]) == canon("code-py-ast", one[1])
    same = ast.dump(ast.parse(one[0])) == ast.dump(ast.parse(other[0]))
    assert (canon("code-py-ast", one[0]) == canon("code-py-ast", other[0])) == same


@given(st.lists(st.tuples(words, st.lists(st.integers(1, 12), max_size=3)), min_size=1, max_size=3))
def test_claim_lattice(claims):
    chained = " ".join(f"See {word} {''.join(f'[{n}]' for n in marks)}." for word, marks in claims)
    listed = "\n".join(f"- See {word} " + f"[E{', E'.join(map(str, marks))}]" * bool(marks) for word, marks in claims)
    wanted = [{"claim": f"See {word}", "pointers": sorted(set(marks))} for word, marks in claims]
    assert canon("claim-lattice", chained) == canon("claim-lattice", listed)
    assert list(map(json.loads, canon("claim-lattice", chained).split("\n"))) == wanted


@given(st.lists(words, max_size=5), st.sampled_from([" ", "\t\n", "\u00a0 "]))
def test_text(items, gap):
    assert canon("text", unicodedata.normalize("NFD", gap + gap.join(items))) == " ".join(items)


MARKUP = ["%s", "'''%s'''", "[[%s]]", "[[Page|%s]]", "%s{{a|{{b}}}}", "%s<ref>r</ref>", "[https://example.org %s]"]


@given(st.lists(st.tuples(words, st.sampled_from(MARKUP)), max_size=5))
def test_wikitext(items):
    assert canon("wikitext-base", " ".join(mark % word for word, mark in items)) == " ".join(w for w, _ in items)
