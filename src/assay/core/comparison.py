"""The three ways in which a comparison can end."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Equivalence:
    equal: bool | None
    """False only with a counter-example; None where neither can be shown."""
    why: str = ""
    """A clause that gives the counter-example, or what stood in the way."""
    code: str = ""
    """A name for the sort of difference or obstacle, where there is one more telling than `equal`."""


EQUAL = Equivalence(True)


def every(comparisons: Iterable[Equivalence]) -> Equivalence:
    """Equal if all are; one difference settles it."""
    result = EQUAL
    for comparison in comparisons:
        if comparison.equal is False:
            return comparison
        result = comparison if result.equal else result
    return result


def some(comparisons: Iterable[Equivalence], otherwise: Equivalence) -> Equivalence:
    """Equal if one is; different only if all are, and then it is `otherwise`."""
    result = otherwise
    for comparison in comparisons:
        if comparison.equal:
            return comparison
        result = comparison if comparison.equal is None else result
    return result
