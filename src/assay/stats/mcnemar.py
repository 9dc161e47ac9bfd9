"""The exact test of paired passes and failures."""

from fractions import Fraction


def mcnemar(one_way: int, other_way: int) -> Fraction:
    """The two-sided p-value, from the counts of pairs that differ in each direction."""
    flips = one_way + other_way
    ways = tail = 1
    for count in range(min(one_way, other_way)):
        ways = ways * (flips - count) // (count + 1)
        tail += ways
    return min(Fraction(1), Fraction(2 * tail, 2**flips))
