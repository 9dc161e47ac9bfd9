"""The system prompt of LangChain's `create_agent`, which goes to the model and never into the graph's state."""

from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs

from assay.agents.memory import RunMemory
from assay.agents.replay import record_input


class _PromptReader(BaseCallbackHandler):
    def __init__(self, memory: RunMemory) -> None:
        self._memory = memory

    def on_chat_model_start(self, serialized: Any, messages: list[list[BaseMessage]], **kwargs: Any) -> None:
        known = len(self._memory.learnt)
        self._memory.learn((str(one.text) for one in messages[0] if isinstance(one, SystemMessage)), is_open=True)
        if len(self._memory.learnt) > known:
            record_input(self._memory)


def reading_prompt(config: RunnableConfig, memory: RunMemory) -> RunnableConfig:
    """Any other node may put an earlier node's words in its prompt, and those are no evidence."""
    about = config.get("metadata", {})
    if (about.get("ls_integration"), about.get("langgraph_node")) != ("langchain_create_agent", "model"):
        return config
    return merge_configs(config, {"callbacks": [_PromptReader(memory)]})
