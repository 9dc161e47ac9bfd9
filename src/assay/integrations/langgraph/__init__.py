"""Guarding a LangGraph graph with one call. See docs/frameworks.md."""

from importlib.util import find_spec

from assay.core.errors import MissingExtraError

if find_spec("langgraph") is None:
    raise MissingExtraError("langgraph", "guarding a graph")

from assay.integrations.langgraph.graph import guard_graph

__all__ = ["guard_graph"]
