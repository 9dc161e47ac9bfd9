"""Every use of what LangGraph does not document. The extra's upper bound is the last tested version."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.runnables import Runnable, RunnableConfig, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.tracers._streaming import _StreamingCallbackHandler
from langgraph._internal._constants import CONFIG_KEY_SCRATCHPAD, CONFIG_KEY_STREAM
from langgraph.constants import TAG_NOSTREAM
from langgraph.prebuilt import ToolNode
from langgraph.pregel._read import ChannelRead
from langgraph.pregel._write import ChannelWrite, ChannelWriteEntry
from langgraph.pregel.protocol import StreamProtocol


def unstreamed(given: RunnableConfig) -> RunnableConfig:
    """Keeps a node's words out of the caller's streams until they are checked. Tracing and `custom` still see them."""
    config = given.copy()
    config["tags"] = [*config.get("tags", ()), TAG_NOSTREAM]
    if isinstance(callbacks := config.get("callbacks"), BaseCallbackManager):
        config["callbacks"] = others = callbacks.copy()
        for handler in callbacks.handlers:
            if isinstance(handler, _StreamingCallbackHandler):
                others.remove_handler(handler)
    if stream := config["configurable"].get(CONFIG_KEY_STREAM):  # a graph that the node invokes writes to this
        custom = StreamProtocol(stream.__call__, stream.modes & {"custom"})
        config["configurable"] = config["configurable"] | {CONFIG_KEY_STREAM: custom}
    return config


def core_of(node: Runnable[Any, Any]) -> Runnable[Any, Any]:
    """The node inside what `with_retry`, `with_fallbacks` and `with_config` put around it."""
    if isinstance(node, RunnableWithFallbacks):
        return core_of(node.runnable)
    return core_of(node.bound) if isinstance(node, RunnableBindingBase) else node


def with_core(node: Runnable[Any, Any], core: Runnable[Any, Any]) -> Runnable[Any, Any]:
    if isinstance(node, RunnableWithFallbacks):
        return node.model_copy(update={"runnable": with_core(node.runnable, core)})
    if isinstance(node, RunnableBindingBase):
        return node.model_copy(update={"bound": with_core(node.bound, core)})
    return core


def read_channels(config: RunnableConfig, names: str | list[str], *, fresh: bool = False) -> Any:
    """`fresh` includes what the running task has written."""
    return ChannelRead.do_read(config, select=names, fresh=fresh)


def write_channel(config: RunnableConfig, name: str, value: object) -> None:
    ChannelWrite.do_write(config, [ChannelWriteEntry(name, value)])


def is_in_graph(config: RunnableConfig) -> bool:
    return CONFIG_KEY_SCRATCHPAD in config["configurable"]


def was_resumed(config: RunnableConfig) -> bool:
    scratchpad = config["configurable"][CONFIG_KEY_SCRATCHPAD]
    return bool(scratchpad.resume) or scratchpad.get_null_resume(False) is not None


def given_answers(config: RunnableConfig) -> list[object]:
    return list(config["configurable"][CONFIG_KEY_SCRATCHPAD].resume)


def drop_stale_answer(config: RunnableConfig, brought: list[object]) -> None:
    """A checkpoint keeps the last answer, and offers it again to the next question when a call brings none."""
    scratchpad = config["configurable"][CONFIG_KEY_SCRATCHPAD]
    if scratchpad.get_null_resume(False) not in brought:
        scratchpad.get_null_resume(True)


def with_wrappers(node: ToolNode, wrap: Callable[..., Any], wrap_async: Callable[..., Any]) -> ToolNode:
    """A copy that runs each call through these. The user's own wrapper may change a call, so it comes first."""

    def inside(outer: Any, own: Callable[..., Any]) -> Any:
        return own if outer is None else lambda request, execute: outer(request, partial(own, execute=execute))

    node = copy.copy(node)
    node.func, node.afunc = node._func, node._afunc
    if node._awrap_tool_call or not node._wrap_tool_call:  # else the node runs its plain wrapper in either case
        node._awrap_tool_call = inside(node._awrap_tool_call, wrap_async)
    node._wrap_tool_call = inside(node._wrap_tool_call, wrap)
    return node
