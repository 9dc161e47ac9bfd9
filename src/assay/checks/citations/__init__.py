"""The `citations` check: a mark must point at a source that bears its claim, and a quotation must be in its source."""

from assay.checks.citations.check import Citations

__all__ = ["Citations"]
