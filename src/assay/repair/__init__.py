"""Repairing an answer that was not admitted, and the chat models that can do it."""

from assay.models.chat import FunctionModel, ScriptedModel
from assay.models.endpoint import Endpoint
from assay.models.replies import Reply
from assay.repair.loop import rewrite_loop
from assay.repair.settings import Panel

__all__ = ["Endpoint", "FunctionModel", "Panel", "Reply", "ScriptedModel", "rewrite_loop"]
