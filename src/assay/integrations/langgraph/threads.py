"""Which run a node belongs to. A hidden channel holds its id, so a checkpoint leads back to it in any process."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Collection, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from langchain_core.documents import Document
from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphInterrupt

from assay.agents.breaker import Edges
from assay.agents.host import Host, entered_host
from assay.agents.outputs import OutputValue, evidence_in, leaves, mark
from assay.agents.replay import record_input, restore
from assay.agents.tools import as_json
from assay.core.jsontext import Json
from assay.guard.guard import Guard
from assay.integrations.langgraph.internals import (
    read_channels,
    write_channel,
)
from assay.integrations.langgraph.pauses import PAUSE, Pause

CHANNEL = "assay:run"

_RUNS_KEPT = 1_000
_GIVEN_SOURCES, _QUESTION = "sources", "question"


@dataclass
class Thread:
    host: Host
    pauses: dict[str, list[Pause]] = field(default_factory=dict)
    """By task."""
    lost_at: str | None = None
    """The step at which it was taken over with no record of what its tools had done."""


enclosing: ContextVar[tuple[Thread, str] | None] = ContextVar("enclosing", default=None)
"""The node of an outer graph that this one runs in. Its steps are that node's."""


def wave_of(config: RunnableConfig) -> str:
    """The same for the nodes that fire in one step of a graph, and again when that step is resumed."""
    return "|".join(config["configurable"]["checkpoint_map"].values())


def _sources(value: object) -> list[Json]:
    items = [] if value is None else value if isinstance(value, list | tuple) else [value]
    return [item.page_content if isinstance(item, Document) else as_json(item) for item in items if item]


class Threads:
    """The runs of one guarded graph. Those used least lately are forgotten, and restored from the ledger."""

    def __init__(self, guard: Guard, edges: Edges, ends: Collection[str], sources: Sequence[str]) -> None:
        self._guard, self._edges, self._ends, self.source_keys = guard, edges, ends, sources
        self._kept: OrderedDict[str, Thread] = OrderedDict()
        self._lock = threading.Lock()

    def start(self, config: RunnableConfig, keys: Sequence[str]) -> None:
        """Take in the graph's input: the user's turn, the system prompt and any sources."""
        before, after = (read_channels(config, list(keys), fresh=fresh) for fresh in (False, True))
        thread = self._find(config, entered_host(), known := read_channels(config, CHANNEL))
        earlier = Counter(map(mark, leaves(before) if known else ()))
        new = []
        for leaf in leaves(after):
            earlier[mark(leaf)] -= 1
            new += [leaf] * (earlier[mark(leaf)] < 0)
        self._take_in(thread, after, new)

    def of(self, config: RunnableConfig, keys: Sequence[str]) -> Thread:
        """The run of a node that is about to fire, which by then knows the evidence in the state."""
        state, known = (read_channels(config, names) for names in (list(keys), CHANNEL))
        if outer := enclosing.get():
            thread = outer[0]
        else:
            thread = self._find(config, None if known else entered_host(), known or wave_of(config))
            # A thread that began before its graph was guarded, or left no record, is taken in as it stands.
            if (not known or thread.lost_at == wave_of(config)) and not thread.host.memory.user_turns:
                self._take_in(thread, state, leaves(state))
        self.learn(thread, state)
        return thread

    def learn(self, thread: Thread, values: Mapping[str, Any]) -> None:
        named = [source for key in self.source_keys for source in _sources(values.get(key))]
        thread.host.memory.learn([*named, *evidence_in(leaves(values))])

    def _take_in(self, thread: Thread, values: Mapping[str, Any], new: list[OutputValue]) -> None:
        memory, evidence = thread.host.memory, {_GIVEN_SOURCES, *self.source_keys}
        memory.learn((leaf.value for leaf in new if leaf.role == "system"), is_open=True)
        memory.learn(_sources(values.get(_GIVEN_SOURCES)) if any(_GIVEN_SOURCES in leaf.keys for leaf in new) else [])
        self.learn(thread, values)
        others = [leaf for leaf in new if not (leaf.role or leaf.is_choice) and evidence.isdisjoint(leaf.keys)]
        asked = [str(leaf.value) for leaf in new if leaf.role == "user"]
        if not asked and others:
            named = [str(leaf.value) for leaf in others if leaf.key == _QUESTION]
            asked = named or ["\n".join(f"{leaf.key}: {leaf.value}" for leaf in others)]
        if asked != [memory.context.question] or memory.context.turns[-1].role != "user":
            for text in asked:
                memory.tell(text)
        record_input(memory)

    def _find(self, config: RunnableConfig, entered: Host | None, known: str) -> Thread:
        with self._lock:
            if entered and entered.memory.id not in self._kept:
                thread = self._adopt(entered, config)
            elif entered or known:
                thread = self._recall(entered.memory.id if entered else known, config, is_own=bool(entered))
            else:
                thread = self._adopt(Host(self._guard), config)
            self._kept[name := thread.host.memory.id] = thread
            self._kept.move_to_end(name)
            if len(self._kept) > _RUNS_KEPT:
                self._kept.popitem(last=False)
        if name != read_channels(config, CHANNEL):
            write_channel(config, CHANNEL, name)
        return thread

    def _adopt(self, host: Host, config: RunnableConfig) -> Thread:
        memory = host.memory
        memory.bookmark, memory.pauses = _bookmark(memory.id), (GraphInterrupt,)
        if (name := config["configurable"].get("thread_id")) is not None:
            memory.tags = list(dict.fromkeys([*memory.tags, f"thread={name}"]))
        if not host.state.edges:
            host.state.lay_out(self._edges, self._ends)
        return Thread(host)

    def _recall(self, name: str, config: RunnableConfig, *, is_own: bool) -> Thread:
        kept = self._kept.get(name)
        if kept and (is_own or not _has_moved_on(kept.host)):
            return kept
        guard = kept.host.memory.guard if kept else self._guard
        entries = list(guard.ledger.entries(tags=[_bookmark(name)])) if guard.ledger else []
        host = Host(guard, tag=entries[0].tags[0] if entries and entries[0].tags else f"run={name}")
        host.memory.id, host.memory.is_named = name, False
        thread = self._adopt(host, config)
        restore(host.state, entries)
        for data in (entry.data or {} for entry in entries if entry.kind == PAUSE):
            thread.pauses.setdefault(data["task"], []).append(Pause.read(data))
        thread.lost_at = None if entries else wave_of(config)
        return thread


def _bookmark(name: str) -> str:
    return f"graph-run={name}"


def _has_moved_on(host: Host) -> bool:
    """Whether another process has served the thread since this one did."""
    memory = host.memory
    if memory.guard.ledger is None or memory.latest is None:
        return False
    with memory.recording:
        return any(
            entry.index > memory.latest for entry in memory.guard.ledger.entries(tags=[_bookmark(memory.id)], last=1)
        )
