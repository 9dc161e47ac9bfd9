"""Typed facts: numbers, amounts, dates, times and identifiers. `reader` finds them, and `match` compares them."""

from assay.text.facts.types import Bound, Date, Dimension, Fact, Identifier, Quantity, Time, Unit, moved

__all__ = ["Bound", "Date", "Dimension", "Fact", "Identifier", "Quantity", "Time", "Unit", "moved"]
