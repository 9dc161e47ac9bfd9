"""Mending an answer that was not admitted, and the chat models that can do it."""

from assay.models.endpoint import Endpoint
from assay.models.functions import FunctionModel, ScriptedModel
from assay.models.replies import Reply

__all__ = ["Endpoint", "FunctionModel", "Reply", "ScriptedModel"]
