"""Canonical forms: bytes that are equal only where their inputs mean the same thing."""

from assay.canon.registry import Canonical, Form, RejectedError, canonicalize, forms, register

__all__ = ["Canonical", "Form", "RejectedError", "canonicalize", "forms", "register"]
