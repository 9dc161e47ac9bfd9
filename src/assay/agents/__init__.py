"""Checking what an agent says and does before it goes on. See docs/agents.md."""

from assay.agents.errors import CallHeldError, CallRefusedError, EscalatedError
from assay.agents.probes import probe
from assay.agents.run import Run, tool
from assay.agents.steps import step
from assay.agents.tools import Approval
from assay.agents.trace import Trace, thresholds

__all__ = [
    "Approval",
    "CallHeldError",
    "CallRefusedError",
    "EscalatedError",
    "Run",
    "Trace",
    "probe",
    "step",
    "thresholds",
    "tool",
]
