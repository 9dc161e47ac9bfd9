import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kingdon import Algebra

from assay import InputError
from assay.choice import Region, Vocabulary, geometry, sphere

KINGDON = Algebra(4, 1)
NAMES = ["e" + "".join(map(str, blade)) for blade in geometry.BLADES]


def cga_inner(x, y):
    return geometry.product(x, y)[0]


def theirs(vector):
    return KINGDON.multivector(**dict(zip(NAMES, vector.tolist(), strict=True)))


def ours(value):
    return [getattr(value, name) for name in NAMES]


def test_the_order_of_components():
    assert NAMES[:8] == ["e", "e1", "e2", "e3", "e4", "e5", "e12", "e13"]
    assert NAMES[15:17] == ["e45", "e123"]
    assert NAMES[-2:] == ["e2345", "e12345"]


@pytest.mark.parametrize("seed", range(3))
def test_the_algebra_against_kingdon(seed):
    x, y = np.random.default_rng(seed).normal(size=(2, 32))
    assert geometry.product(x, y) == pytest.approx(ours(theirs(x) * theirs(y)))
    assert geometry.reverse(x) == pytest.approx(ours(~theirs(x)))
    assert geometry.sandwich(x, y) == pytest.approx(ours(theirs(x) * theirs(y) * ~theirs(x)))
    assert cga_inner(x, y) == pytest.approx((theirs(x) * theirs(y)).e)


def test_the_inner_product_has_sixteen_signs_of_each_kind(mv):
    assert sorted(cga_inner(row, row) for row in np.eye(32)) == [-1] * 16 + [1] * 16
    assert [cga_inner(row, row) for row in np.eye(32)[1:6]] == [1, 1, 1, 1, -1]
    assert cga_inner(mv(e4=1, e5=1), mv(e4=1, e5=1)) == 0


def test_what_is_a_versor(mv):
    assert geometry.is_versor(mv(e=1.1, e15=math.sqrt(0.21)))
    assert not geometry.is_versor(mv(e=1.000001))
    assert geometry.normalised("it", mv(e=3, e12=4)) == pytest.approx(mv(e=0.6, e12=0.8))


@pytest.mark.parametrize("parts", [{}, {"e4": 1, "e5": 1}, {"e5": 1}, {"e": 0.6, "e1": 0.8}, {"e": 1e200}])
def test_what_cannot_be_normalised(mv, parts):
    with pytest.raises(InputError, match="cannot be normalised"):
        Vocabulary.from_versors(["word"], [mv(**parts)])


COORDINATE = st.floats(-50, 50)


@given(st.lists(st.tuples(COORDINATE, COORDINATE), min_size=1, max_size=12), st.floats(0, 100))
def test_a_point_against_a_sphere(pairs, radius):
    x, centre = zip(*pairs, strict=True)
    (found,) = Vocabulary.from_embeddings(["x"], [x]).rank(Region(blade=sphere(centre, radius=radius)))
    assert found.score == pytest.approx((radius**2 - math.dist(x, centre) ** 2) / 2, abs=1e-6)


def test_in_three_dimensions_it_is_the_algebra(mv):
    def lifted(vector):
        *position, infinity, origin = vector
        return np.pad(position, (1, 28)) + infinity * mv(e4=1, e5=1) + origin * mv(e4=-0.5, e5=0.5)

    point, ball = geometry.points(np.array([1.0, 2, 3])), sphere([1, 0, 2], radius=3)
    assert cga_inner(lifted(point), lifted(ball)) == pytest.approx((9 - 5) / 2)
    translator = mv(e=1) - geometry.product(mv(e1=4, e3=-1), mv(e4=1, e5=1)) / 2
    vocabulary = Vocabulary.from_embeddings(["a", "b"], [[0, 1, 1], [4, 1, 0]])
    moved = vocabulary.moved(point, vocabulary.vector("a"), vocabulary.vector("b"))
    assert lifted(moved) == pytest.approx(geometry.sandwich(translator, lifted(point)))


def test_a_point_on_the_sphere_is_not_inside():
    (found,) = Vocabulary.from_embeddings(["x"], [[0.1, 0.7]]).rank(Region(blade=sphere([0.4, 0.3], radius=0.5)))
    assert found.score == 0


def test_points_far_from_the_origin():
    vocabulary = Vocabulary.from_embeddings(["x"], [[100_000.5]])
    assert vocabulary.rank(Region(blade=sphere([100_000], radius=1)))[0].score == 0.375


def test_a_zero_blade_scores_all_zero_but_a_null_blade_is_not_zero(line):
    assert line.rank(Region(allowed=[3, 1], blade=[0, 0, 0])) == [(1, "one", 0), (3, "five", 0)]
    assert [one.score for one in line.rank(Region(blade=line.vector("five")))] == [0, -4.5, -8, -12.5]


def test_allowed_indexes(line):
    assert Region(allowed=[3, 1, 3]).allowed == [1, 3]
    assert (len(line.rank(Region())), len(line.rank(Region(allowed=[])))) == (4, 0)


def test_an_intersection_keeps_every_constraint(line):
    low = Region(allowed=[0, 1, 2], blade=sphere([0], radius=2), frame=[1, 0, 0], label="low", source="frame")
    high = Region(allowed=[1, 2, 3], blade=sphere([3], radius=2.5), frame=[0, 1, 0], label="high")
    both = low & high
    assert (both.allowed, both.source, both.label, len(both.frames)) == ([1, 2], "composed", "low & high", 2)
    assert line.rank(both) == line.rank(high & low) == [(1, "one", (6.25 - 4) / 2), (2, "two", 0)]
    assert line.rank(low & Region()) == line.rank(low)
    assert (low & Region(allowed=[3])).allowed == []


@pytest.mark.parametrize("allowed", [None, range(0, 12_000, 2), [5, 77, 11_999]])
def test_a_large_vocabulary_in_single_precision(allowed):
    matrix = np.random.default_rng(0).standard_normal((12_000, 384), np.float32) / 20
    vocabulary = Vocabulary.from_embeddings(map(str, range(len(matrix))), matrix)
    ranking = vocabulary.rank(Region(allowed=allowed, blade=sphere(matrix[77], radius=1)))
    wanted = (1 - ((matrix.astype(float) - matrix[77]) ** 2).sum(axis=1)) / 2
    indexes = list(range(len(matrix)) if allowed is None else allowed)
    assert [one.score for one in ranking] == pytest.approx(sorted(wanted[indexes], reverse=True), abs=1e-5)
    assert ranking[0].index == max(indexes, key=wanted.__getitem__)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda line: geometry.multivector("it", [1, 2]), "must have 32 numbers"),
        (lambda line: Vocabulary.from_embeddings(["a", "b"], [[1, 2], [3]]), "all of one size"),
        (lambda line: Vocabulary.from_embeddings(["a", "b"], [[1, 2]]), "2 words but 1 vectors"),
        (lambda line: Vocabulary.from_embeddings(["a", "a"], [[1], [2]]), "'a' is given twice"),
        (lambda line: Vocabulary.from_embeddings(["a"], [[math.nan]]), "must be finite"),
        (lambda line: Vocabulary.from_versors(["a"], [[2] + [0] * 31]), "not a unit versor"),
        (lambda line: Region(allowed=["one"]), "list of indexes"),
        (lambda line: Region(allowed=[-1]), "from 0"),
        (lambda line: Region(source="whim"), "`source`"),
        (lambda line: line.rank(Region(allowed=[4])), "index 4"),
        (lambda line: line.rank(Region(blade=[1, 2])), "must have 3 numbers"),
        (lambda line: line.rank(Region(blade=[1e308, 1e308, 0])), "must be finite"),
        (lambda line: sphere([0], radius=-1), "`radius`"),
    ],
)
def test_bad_input(line, attempt, message):
    with pytest.raises(InputError, match=message):
        attempt(line)
