"""Checking what an agent does before it happens. See docs/tools.md."""

from assay.agents.errors import CallHeldError, CallRefusedError
from assay.agents.gate import Approval
from assay.agents.run import Run, tool

__all__ = ["Approval", "CallHeldError", "CallRefusedError", "Run", "tool"]
