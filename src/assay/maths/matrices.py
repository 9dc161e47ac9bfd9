"""Exact linear algebra on fractions."""

from fractions import Fraction
from operator import mul
from typing import NamedTuple

from assay.maths.errors import UndefinedError, UnreadableError
from assay.maths.shapes import grid
from assay.maths.tree import Node, bare
from assay.maths.values import Evaluator, evaluate

Rows = list[list[Fraction]]


class Reduced(NamedTuple):
    rows: Rows
    """In reduced row echelon form."""
    rank: int
    scale: Fraction
    """The product of the pivots, with a change of sign for each swap."""


def rows_of(node: Node) -> Rows:
    cells, evaluator = grid(bare(node)), Evaluator()
    if not cells or len({len(row) for row in cells}) > 1:
        raise UnreadableError("it is not a matrix with rows of one length, such as [[1, 2], [3, 4]]")
    values = [[evaluate(cell, evaluator=evaluator) for cell in row] for row in cells]
    if any(value.imag or not value.exact for row in values for value in row):
        raise UnreadableError("an entry is not a rational number")
    return [[value.real for value in row] for row in values]


def order_of(rows: Rows) -> int:
    if len(rows) != len(rows[0]):
        raise UndefinedError("the matrix is not square")
    return len(rows)


def reduce(matrix: Rows) -> Reduced:
    rows, rank, scale, evaluator = list(matrix), 0, Fraction(1), Evaluator()
    for column in range(len(rows[0])):
        found = next((at for at in range(rank, len(rows)) if rows[at][column]), None)
        if found is None:
            continue
        rows[rank], rows[found] = rows[found], rows[rank]
        pivot = rows[rank][column]
        scale = evaluator.exact(scale * (pivot if found == rank else -pivot))
        lead = rows[rank] = [evaluator.exact(cell / pivot) for cell in rows[rank]]
        for at, row in enumerate(rows):
            if at != rank and row[column]:
                rows[at] = [evaluator.exact(cell - row[column] * own) for cell, own in zip(row, lead, strict=True)]
        rank += 1
    return Reduced(rows, rank, scale)


def determinant(rows: Rows) -> Fraction:
    reduced = reduce(rows)
    return reduced.scale if reduced.rank == order_of(rows) else Fraction(0)


def inverse(rows: Rows) -> Rows:
    if not determinant(rows):
        raise UndefinedError("the matrix is singular")
    size = len(rows)
    widened = [row + [Fraction(at == column) for column in range(size)] for at, row in enumerate(rows)]
    return [row[size:] for row in reduce(widened).rows]


def product(left: Rows, right: Rows) -> Rows:
    if len(left[0]) != len(right):
        raise UndefinedError("the sizes of the matrices do not fit")
    evaluator, columns = Evaluator(), list(zip(*right, strict=True))
    return [[evaluator.exact(sum(map(mul, row, column), Fraction(0))) for column in columns] for row in left]
