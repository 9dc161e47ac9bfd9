"""The one grammar of maths, exact values, and equivalence."""

from assay.core.comparison import Equivalence
from assay.maths.equivalence import equivalent
from assay.maths.errors import MathsError, TooLargeError, UndefinedError, UnreadableError
from assay.maths.parser import parse
from assay.maths.tree import Node, symbols, walk
from assay.maths.values import Value, evaluate

__all__ = [
    "Equivalence",
    "MathsError",
    "Node",
    "TooLargeError",
    "UndefinedError",
    "UnreadableError",
    "Value",
    "equivalent",
    "evaluate",
    "parse",
    "symbols",
    "walk",
]
