"""A copy of a compiled graph in which every node is guarded."""

from collections.abc import Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.channels import BinaryOperatorAggregate
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer, Command, Send

from assay.agents.outputs import parts_of
from assay.core.errors import InputError
from assay.guard.guard import Guard
from assay.integrations.langgraph.internals import core_of, with_core
from assay.integrations.langgraph.nodes import GuardedNode, Intake, Subgraph
from assay.integrations.langgraph.pauses import noting_answer
from assay.integrations.langgraph.threads import CHANNEL, Threads

Graph = CompiledStateGraph[Any, Any, Any, Any]


class GuardedGraph(Graph):
    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        return super().stream(input, noting_answer(input, config), **options)

    def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        return super().astream(input, noting_answer(input, config), **options)


@parts_of.register
def _of_command(value: Command) -> dict[str, object]:  # type: ignore[type-arg]
    return {"update": value.update, "goto": value.goto}


@parts_of.register
def _of_send(value: Send) -> dict[str, object]:
    return {"node": value.node, "arg": value.arg}


def guard_graph(
    graph: StateGraph[Any, Any, Any, Any] | Graph,
    guard: Guard,
    *,
    sources: Sequence[str] = (),
    checkpointer: Checkpointer = None,
) -> Graph:
    """A compiled copy of the graph, in which a node's output reaches the state only when the breaker lets it.

    `sources` are the keys of the state that are evidence whichever node fills them, such as a retriever's. An
    escalation is an interrupt, so it can be answered only where the graph has a `checkpointer`.
    """
    if not isinstance(graph, StateGraph | CompiledStateGraph) or not isinstance(guard, Guard):
        raise InputError("`guard_graph` takes a StateGraph, compiled or not, and an assay.Guard")
    if isinstance(graph, StateGraph):
        graph = graph.compile(checkpointer)
    elif checkpointer is not None:
        graph = _copy(graph, checkpointer=checkpointer)
    if CHANNEL in graph.channels:
        raise InputError("this graph is guarded already")
    keys = [sources] if isinstance(sources, str) else list(sources)
    _require_known("`sources`", keys, "key of the state", list(graph.builder.channels))
    successors = _successors(graph.builder)
    edges = {node: [to for to in after if to != END] for node, after in successors.items()}
    return _guarded(graph, Threads(guard, edges, {node for node, after in successors.items() if END in after}, keys))


def _require_known(option: str, names: Sequence[str], kind: str, known: Sequence[str]) -> None:
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"{option} names `{unknown[0]}`, which is no {kind}. They are: {', '.join(known)}")


def _successors(builder: StateGraph[Any, Any, Any, Any]) -> dict[str, list[str]]:
    """A branch that does not say where it may lead is taken to lead anywhere."""
    nodes = [name for name, spec in builder.nodes.items() if not spec.is_error_handler]
    pairs = {*builder.edges, *((start, end) for starts, end in builder.waiting_edges for start in starts)}
    for name in nodes:
        pairs |= {(name, to) for to in builder.nodes[name].ends or ()}
        for branch in builder.branches.get(name, {}).values():
            anywhere = [other for other in (*nodes, END) if other != name]
            pairs |= {(name, to) for to in (branch.ends.values() if branch.ends else anywhere)}
    # Only a `Command` can reach a node that no edge leads to, and any node with no edge of its own may return it.
    unreached, silent = set(nodes) - {to for _, to in pairs}, set(nodes) - {start for start, _ in pairs}
    pairs |= {(name, to) for name in silent if unreached - {name} for to in (unreached - {name}) | {END}}
    return {name: [to for to in (*nodes, END) if (name, to) in pairs] for name in nodes}


def _guarded(graph: Graph, threads: Threads) -> Graph:
    keys, nodes = graph.stream_channels_list, {}
    for name, node in graph.nodes.items():
        if name == START:
            nodes[name] = node.copy({"writers": [*node.writers, Intake(threads, keys)]})
        elif isinstance(inner := core_of(node.bound), CompiledStateGraph):
            inner = inner if CHANNEL in inner.channels else _guarded(inner, threads)
            whole = Subgraph(name, with_core(node.bound, inner), threads, keys)
            nodes[name] = node.copy({"bound": whole, "subgraphs": [inner]})
        else:
            nodes[name] = node.copy({"bound": GuardedNode(name, node.bound, threads, keys)})
    return _copy(graph, nodes=nodes, channels={**graph.channels, CHANNEL: BinaryOperatorAggregate(str, _newer)})


def _newer(_: str, new: str) -> str:
    return new


def _copy(graph: Graph, **changes: Any) -> Graph:
    """LangGraph's own `copy` drops what compiling adds afterwards, such as the types that may be deserialised."""
    other = object.__new__(GuardedGraph)
    vars(other).update(vars(graph), **changes)
    return other
