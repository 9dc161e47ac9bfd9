"""Asking a person through LangGraph's interrupt, so that an answer only ever meets the question that it was for.

LangGraph matches answers to a task's interrupts by their order, which a node that is not run again, or runs its
tools in threads, does not keep. So each question is put at the end of a task, and its place in that order recorded.
"""

import base64
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ensure_config, merge_configs
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.errors import GraphInterrupt
from langgraph.types import Command, interrupt

from assay.agents.breaker import VERSION
from assay.agents.memory import RunMemory
from assay.agents.tools import Approval
from assay.core.errors import InputError
from assay.core.jsontext import Json
from assay.integrations.langgraph.internals import (
    drop_stale_answer,
    given_answers,
    is_in_graph,
)

PAUSE = "run_pause"

_ANSWER_GIVEN = "__assay_resume"


@dataclass(frozen=True)
class PersonAnswer:
    approval: Approval
    texts: list[str]

    @classmethod
    def read(cls, given: object) -> Self:
        fields = dict(vars(given) if isinstance(given, Approval) else given if isinstance(given, dict) else {})
        text = fields.pop("text", None)
        texts = [] if text is None else text if isinstance(text, list) else [text]
        if fields.keys() != {"approved", "by"} or not all(isinstance(one, str) and one.strip() for one in texts):
            raise InputError("an answer is a dict of `approved`, True or False, `by`, a name, and perhaps a new `text`")
        return cls(Approval(**fields), texts)


@dataclass(frozen=True)
class Pause:
    request: dict[str, Json]
    """What the person is shown."""
    step: int | None = None
    output: Any = None
    """What the node returned, if that is what is held."""
    slot: int = 0

    @classmethod
    def read(cls, data: dict[str, Json]) -> Self:
        kind, packed = data["output"]
        output = JsonPlusSerializer().loads_typed((kind, base64.b64decode(packed)))
        return cls(data["request"], data["step"], output, data["slot"])


def noting_answer(given: object, config: RunnableConfig | None) -> RunnableConfig | None:
    """The config of a call to a graph, with the answer that it brings. A subgraph has its parent's."""
    if is_in_graph(ensure_config(config)):
        return config
    return merge_configs(
        config, {"configurable": {_ANSWER_GIVEN: [given.resume] if isinstance(given, Command) else []}}
    )


def answers_to(pauses: list[Pause], config: RunnableConfig) -> list[object]:
    """Interrupts again if the last has none yet."""
    if (brought := config["configurable"].get(_ANSWER_GIVEN)) is not None:
        drop_stale_answer(config, brought)
    given = [interrupt(pauses[-1].request) for _ in range(pauses[-1].slot + 1)]
    return [given[pause.slot] for pause in pauses]


def ask(pause: Pause, asked: list[Pause], task: str, memory: RunMemory, config: RunnableConfig) -> NoReturn:
    """Any answer that is already there was given to another question, and is passed over."""
    try:
        while True:
            interrupt(pause.request)
    except GraphInterrupt:
        asked.append(pause := replace(pause, slot=len(given_answers(config))))
        if memory.guard.ledger is not None and "thread_id" in config["configurable"]:
            kind, packed = JsonPlusSerializer().dumps_typed(pause.output)
            data = vars(pause) | {"output": [kind, base64.b64encode(packed).decode()]}
            memory.record(PAUSE, {"version": VERSION, "task": task, **data}, parent=pause.request.get("receipt"))
        raise
