"""Assay checks what a language model says before anyone acts on it."""

from assay.core.case import Case
from assay.core.check import Check, Context, ModelRef, Outcome
from assay.core.errors import AssayError, InputError, LedgerError, LedgerWarning, PolicyError
from assay.core.verdict import CheckEvent, Evidence, Finding, Verdict
from assay.guard.guard import Guard, check
from assay.guard.policy import Policy

__all__ = [
    "AssayError",
    "Case",
    "Check",
    "CheckEvent",
    "Context",
    "Evidence",
    "Finding",
    "Guard",
    "InputError",
    "LedgerError",
    "LedgerWarning",
    "ModelRef",
    "Outcome",
    "Policy",
    "PolicyError",
    "Verdict",
    "check",
]
