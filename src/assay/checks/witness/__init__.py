"""Answers to questions that can be computed."""

from assay.checks.witness.check import Witness

__all__ = ["Witness"]
