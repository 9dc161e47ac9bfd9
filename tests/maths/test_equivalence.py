from concurrent.futures import ThreadPoolExecutor

import mpmath
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.maths import equivalent, parse


def pairs(table):
    return [tuple(side.strip() for side in line.split(" ; ")) for line in table.strip().splitlines()]


SAME = pairs(r"""
0.5 ; \frac{1}{2}
2\sqrt{2} ; \sqrt{8}
\frac{1}{\sqrt{2}} ; \frac{\sqrt2}{2}
\sqrt{3+2\sqrt{2}} ; 1+\sqrt2
\cos 58^\circ ; \sin 32°
\log_{10} 2 ; 1 - \log_{10} 5
\log 8 ; 3\log 2
(1+i)^2 ; 2i
\frac{1}{i} ; -i
e^{i\pi/2} ; i
x^2+2x+1 ; (x+1)^2
\frac{x^2-1}{x-1} ; x+1
\sin^2 x + \cos^2 x ; 1
\sin 2x ; 2\sin x\cos x
\sqrt{x^2} ; |x|
2^{k-1} ; \frac{2^k}{2}
\binom{n}{2} ; \frac{n(n-1)}{2}
\lceil n/2 \rceil ; \lfloor (n+1)/2 \rfloor
(-1)^{n+1} ; -(-1)^n
-b/2a ; -\frac{b}{2a}
1/2x + 3 ; x/2 + 3
\sin^2 x + C ; -\frac{\cos 2x}{2} + C
y = 2 - x/2 ; 3x + 6y - 12 = 0
x^2+y^2=25 ; 2y^2 = 50 - 2x^2
y = 1/x ; xy = 1
y = 2x+1 ; f(x) = 1+2x
x = 15/3 = 5 ; 5
2x = 10 ; x = 5
-2 < x \le 4 ; (-2, 4]
x < -4 ; -3x > 12
x \le -2 \text{ or } x \ge 2 ; (-\infty,-2] \cup [2,\infty)
|x - 1| < 3 ; -2 < x < 4
x \ne 2 ; (-\infty,2) \cup (2,\infty)
x \neq \pm 2 ; \mathbb{R} \setminus \{-2, 2\}
\{x \mid x > 3\} ; x \in (3, \infty)
x > 1 \text{ and } x < 3 ; (1, 3)
[0,1] \cup [1,2] ; [0, 2]
y > 2x + 1 ; 2x - y < -1
\{2,1\} ; \{1,2,2\}
x = \pm 7 ; {-7, 7}
\frac{1 \pm \sqrt5}{2} ; \frac{1-\sqrt5}{2}, \frac{1+\sqrt5}{2}
x = 2 or x = 3 ; 3, 2
x_1 = 3, x_2 = 2 ; 2, 3
y = 5, x = 2 ; (2, 5)
(x, y) = (2, 5) ; x = 2, y = 5
(1,2),(3,4) ; \{(3,4),(1,2)\}
\begin{pmatrix} 1/5 \\ -3/5 \end{pmatrix} ; (0.2, -0.6)
\begin{bmatrix} 1 & 2 \\ 3 & 4 \end{bmatrix} ; [[1, 2], [3, 4]]
\frac12\begin{pmatrix} 2 & 4 \\ 6 & 8 \end{pmatrix} ; [[1, 2], [3, 4]]
4:6 ; 2:3
1:2 ; \frac12
+\infty ; ∞
\emptyset ; \{\}
""")

DIFFERENT = pairs(r"""
10^{100}+1 ; 10^{100}
10^{100}+\sqrt2 ; 10^{100}+\sqrt3
\sqrt{10^{200}+1} ; 10^{100}
2^{-98} ; 2^{-99}
1 + e^{-900} ; 1
\tanh 300 ; 1
\cos(10^{-60}) ; 1
e^{\pi\sqrt{163}} ; 262537412640768744
\pi ; 3.14159265358979323846264338327950288419716939937510582097494459230781640628620899
0.333333333333 ; 1/3
2+7i ; 2-7i
\sqrt{x^2} ; x
|x - 1000| ; 1000 - x
|x/1000 - 1000| ; 1000 - x/1000
|xy| ; xy
\arcsin(\sin x) ; x
(x+4)(x-3) ; (x-4)(x+3)
x + 10^{-50} ; x
2R ; 2r
\lfloor n/7 \rfloor ; \lfloor (n+1)/7 \rfloor
\lceil \log_2 n \rceil ; \lfloor \log_2 n \rfloor + 1
\lceil x \rceil ; \lfloor x \rfloor + 1
3x+4y+14=0 ; 3x-y+13=0
y = x^2 ; y = x^3
x^2+y^2=25 ; x^2+y^2=5
x > -4 ; x < -4
x \ge 3 ; x > 3
y \ge x ; y > x
(3, \infty) ; [3, \infty)
(1, 2) ; [1, 2]
x > 3 ; 3
x < 1 \text{ or } x > 3 ; (1, 3)
(5, 2) ; (2, 5)
x = 5, y = 2 ; (2, 5)
x = 5, y = 2 ; x = 2, y = 5
(1, 2) ; (1, 2, 0)
x = 2 or x = -2 ; {-2, 0, 2}
x = 2 or x = 3 ; 3
\pm 7 ; 7
[[1, 2], [3, 4]] ; [[1, 3], [2, 4]]
3:2 ; 2:3
\infty ; -\infty
\emptyset ; 0
""")

UNKNOWN = pairs(r"""
\ln(x^2) ; 2\ln x
\log x ; \ln x
x = 3 ; y = 3
x^2 = 4 ; 4
x = 2 or x = 5 ; [2, 5]
xy = x ; y = 1
-2, -2 ; -2
f(2) ; 2f
1/0 ; 1
""")


@pytest.mark.parametrize(("left", "right"), SAME)
def test_same(left, right):
    assert equivalent(parse(left), parse(right)).equal is True
    assert equivalent(parse(right), parse(left)).equal is True


@pytest.mark.parametrize(("left", "right"), DIFFERENT)
def test_different(left, right):
    assert equivalent(parse(left), parse(right)).equal is False
    assert equivalent(parse(right), parse(left)).equal is False


@pytest.mark.parametrize(("left", "right"), UNKNOWN)
def test_never_equal_without_grounds(left, right):
    assert equivalent(parse(left), parse(right)).equal is not True
    assert equivalent(parse(right), parse(left)).equal is not True


def test_a_difference_of_domain_is_undecided():
    assert equivalent(parse(r"\ln(x^2)"), parse(r"2\ln x")).equal is None


def test_a_difference_names_its_counter_example():
    assert equivalent(parse("x^2"), parse("3x")).why == "they differ at x = 2"


def test_order_counts_only_when_asked_for():
    assert equivalent(parse("1, 2"), parse("2, 1")).equal is True
    assert equivalent(parse("1, 2"), parse("2, 1"), ordered=True).equal is False


@pytest.mark.parametrize("text", ["9^9^9", "x + 9^9^9", "(10^9)!", "e^{e^{e^{e^e}}}"])
def test_what_is_too_large_is_undecided_with_the_reason(text):
    outcome = equivalent(parse(text), parse("1"))
    assert (outcome.equal, outcome.code) == (None, "too_large")


def test_threads_agree_and_leave_the_global_precision_alone():
    trees = [(parse(left), parse(right)) for left, right in SAME[:10] + DIFFERENT[:10]]
    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(lambda pair: equivalent(*pair).equal, trees * 3))
    assert outcomes == ([True] * 10 + [False] * 10) * 3
    assert mpmath.mp.prec == 53


@given(*[st.integers(-50, 50)] * 3)
def test_a_product_equals_only_its_own_expansion(a, b, slip):
    product, expansion = f"(x + {a})(x + {b})", f"x^2 + {a + b}x + {a * b + slip}"
    assert equivalent(parse(product), parse(expansion)).equal is (slip == 0)


@given(st.integers(1, 10**30), st.integers(2, 99), st.integers(-1, 1))
def test_a_surd_equals_only_its_own_simplification(outside, inside, slip):
    surd = rf"\sqrt{{{outside**2 * inside + slip}}}"
    assert equivalent(parse(surd), parse(rf"{outside}\sqrt{{{inside}}}")).equal is (slip == 0)
