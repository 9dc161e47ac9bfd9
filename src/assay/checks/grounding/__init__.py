"""The `grounding` check."""

from assay.checks.grounding.check import Grounding

__all__ = ["Grounding"]
