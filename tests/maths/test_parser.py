import math
from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.maths import MathsError, TooLargeError, UndefinedError, UnreadableError, evaluate, parse, symbols, walk
from assay.maths.tree import Number

VALUES = r"""
1 + 2*3 ; 7
8 / 4 / 2 ; 1
-2^2 ; -4
2^3^2 ; 512
2**-1 ; 1/2
0.1 + 0.2 ; 3/10
\frac12 + \dfrac{1}{3} ; 5/6
{3 \over 4} ; 3/4
2\frac{1}{4} ; 9/4
2\frac{5}{4} ; 5/2
-2 1/4 ; -9/4
2½ ; 5/2
3 x 4 ÷ 6 − 1 ; 1
1,234.5 + 16,\!471 ; 35411/2
3{,}5 ; 7/2
5.2 × 10⁻⁴ ; 13/25000
1.5e3 ; 1500
0.1\overline{6} ; 1/6
101_2 ; 5
15\% ; 3/20
\sqrt[3]{-8} ; -2
27^{2/3} ; 9
√8 / sqrt(2) ; 2
\left|2 - |-5|\right| ; 3
\lfloor -7/2 \rfloor + \lceil 7/2 \rceil ; 0
5! + 5!! ; 135
\binom{5}{2} + C(4, 2) + P(3, 2) ; 22
-7 \bmod 5 ; 3
100 \pmod{7} ; 2
\gcd(12, 18) + lcm(4, 6) + \max(1, 3, 2) ; 21
\log_2 8 + \ln e ; 4
\sin^2 1 + \cos^2 1 ; 1
4\sin 30^\circ \cos 60° ; 1
4\tan^{-1}(1) / \pi ; 1
e^{i\pi} ; -1
\lfloor 10^{40}\sqrt{2} \rfloor ; 14142135623730950488016887242096980785696
"""


@pytest.mark.parametrize(("text", "value"), [line.split(" ; ") for line in VALUES.strip().splitlines()])
def test_values(text, value):
    result = evaluate(parse(text))
    assert (result.real, result.imag, result.exact) == (Fraction(value), 0, True)


def test_an_irrational_value_is_not_exact_but_is_near():
    root = evaluate(parse(r"-\sqrt{2}"))
    assert not root.exact
    assert abs(root.real + Fraction(math.isqrt(2 * 10**80), 10**40)) < Fraction(1, 10**38)


def test_variables_take_their_values():
    tree = parse(r"2xy + \alpha_1 - \pi \cdot 0")
    assert symbols(tree) == {"x", "y", "alpha_1"}
    assert evaluate(tree, {"x": Fraction(3), "y": Fraction(4), "alpha_1": Fraction(1)}).real == 25


def test_commas():
    assert parse("1.234,5", decimal_comma=True) == Number(Fraction(2469, 2))
    assert len(parse("1,234", grouping=False).operands) == 2
    assert len(parse("(312,123,231)").items) == 3


def test_spans_and_places():
    text = r"12.50 + \frac{3}{4}"
    left, right = parse(text).operands
    assert (text[slice(*left.span)], left.places, text[slice(*right.span)]) == ("12.50", 2, r"\frac{3}{4}")


@pytest.mark.parametrize("text", ["", "1 +", "(1", "2 3", "hello", r"5\text{ cm}", "6/2(1+2)", "__import__('os')", "x"])
def test_what_cannot_be_read(text):
    with pytest.raises(UnreadableError):
        evaluate(parse(text))


@pytest.mark.parametrize("text", ["1/0", "0^0", r"\tan(\pi/2)", r"\ln 0", "(-1)!", r"1/(\sqrt2^2 - 2)"])
def test_what_has_no_value(text):
    with pytest.raises(UndefinedError):
        evaluate(parse(text))


@pytest.mark.parametrize(
    "text",
    [
        "9^9^9",
        "2^100001",
        "10^{10^{10}}",
        "99999!",
        "1e999999",
        "(" * 65 + "1" + ")" * 65,
        "-" * 999 + "1",
        "1+" * 2048 + "1",
    ],
    ids=lambda text: text[:12],
)
def test_what_is_past_the_limits(text):
    with pytest.raises(TooLargeError):
        evaluate(parse(text))


def test_what_is_just_within_them():
    assert evaluate(parse("2^99999")).real == 2**99999
    assert evaluate(parse("(1+" * 64 + "1" + ")" * 64)).real == 65
    assert evaluate(parse("1+" * 2047 + "1")).real == 2048


def joined(parts):
    def join(left, right, form):
        template, operate = form
        return template.format(left[0], right[0]), operate(left[1], right[1])

    forms = [("({} + {})", Fraction.__add__), ("[{} − {}]", Fraction.__sub__), (r"({} \cdot {})", Fraction.__mul__)]
    quotient = st.just((r"\frac{{{}}}{{{}}}", Fraction.__truediv__))
    divisors = parts.filter(lambda part: part[1])
    return st.builds(join, parts, parts, st.sampled_from(forms)) | st.builds(join, parts, divisors, quotient)


@given(st.recursive(st.integers(0, 10**20).map(lambda n: (str(n), Fraction(n))), joined, max_leaves=12))
def test_arithmetic_agrees_with_fractions(sum_and_value):
    assert evaluate(parse(sum_and_value[0])).real == sum_and_value[1]


WORDS = r"1 2.5 x i \frac \sqrt \sin \log \pm mod \{ \} \\ \begin{pmatrix} \end{pmatrix} ² ½"
PIECES = [*WORDS.split(), *"()[]{}|^_!,=-/&: "]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_a_tree_inside_it_or_a_reason(text):
    with suppress(MathsError):
        tree = parse(text)
        assert all(0 <= part.span[0] <= part.span[1] <= len(text) for part in walk(tree))
        evaluate(tree, {"x": Fraction(2)})
