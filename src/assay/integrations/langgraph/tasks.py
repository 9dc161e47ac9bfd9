"""One task of a graph: a node that fires once, however often it is interrupted and resumed."""

import copy
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Any, NoReturn

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.errors import GraphBubbleUp, ParentCommand
from langgraph.types import Command

from assay.agents.errors import EscalatedError
from assay.agents.execution import StepExecution, StepOptions
from assay.agents.memory import attempt
from assay.agents.outputs import OutputValue, evidence_in, leaves
from assay.agents.replay import record_input
from assay.agents.step_output import rewritten, text_of, value_of
from assay.agents.tools import Approval, as_json
from assay.agents.trace import CheckedText, Reset
from assay.core.case import ToolCall
from assay.core.errors import InputError
from assay.core.jsontext import Json, dumps, hashable
from assay.core.verdict import Verdict
from assay.integrations.langgraph.internals import (
    given_answers,
    unstreamed,
    was_resumed,
)
from assay.integrations.langgraph.pauses import Pause, PersonAnswer, answers_to, ask
from assay.integrations.langgraph.prompts import reading_prompt
from assay.integrations.langgraph.threads import Thread, Threads, wave_of
from assay.integrations.langgraph.tools import handoffs

_OUTPUT, _CALL, _RUN = "output", "call", "run"
"""What may be held."""


def _why(judged: CheckedText | Verdict) -> dict[str, Json]:
    problems = [finding.message for finding in judged.findings if finding.status != "pass"]
    return {"decision": judged.decision, "reason": judged.reason, "problems": problems}


def _same(call: dict[str, Json]) -> Hashable:
    return call["name"], hashable(call["arguments"])


class NodeTask:
    """Made as the node is about to fire. It interrupts if a person has yet to answer."""

    def __init__(
        self,
        threads: Threads,
        thread: Thread,
        node: StepOptions,
        state: object,
        config: RunnableConfig,
        *,
        runs_tools: bool,
    ) -> None:
        self.thread, self.name, self._threads, self._config = thread, node.name, threads, config
        self._state, self._key = thread.host.state, config["configurable"]["checkpoint_ns"]
        self.is_watched, self._runs_tools = self._state.breaker.settings.watch, runs_tools
        self.output: Any = None
        self._error: Exception | None = None
        self._approvals: dict[Hashable, Approval] = {}
        self._waiting: list[dict[str, Json]] = []
        # With no record of the task, a resume cannot be told from a rerun, and a crash may have come after a call.
        self._is_lost = thread.lost_at == wave_of(config) and not self.is_watched
        asked = any(pause.request["held"] == _CALL for pause in thread.pauses.get(self._key, ()))
        self._may_act = asked or not (self._is_lost and was_resumed(config))
        self.must_run = not self._resume()
        if self.must_run:
            options = {"key": self._key, "scratch": thread.host.scratch, "wave": wave_of(config)}
            try:
                self._execution = StepExecution(self._state, node, ((state,), {}), **options)
            except EscalatedError as error:
                self._ask_to_reset(error)

    @contextmanager
    def running(self) -> Iterator[None]:
        host = copy.copy(self.thread.host)
        host.approve = host.approve or self._approve
        try:
            with host, attempt(self._key, may_act=self._may_act, may_have_acted=self._is_lost):
                yield
        except ParentCommand as command:  # a subgraph's update for this graph, which returning it gives as well
            self.output = command.args[0]
        except GraphBubbleUp:
            raise
        except EscalatedError as error:
            self._ask_to_reset(error)
        except Exception as error:  # noqa: BLE001  it feeds the gate, and is raised again unless an alternative answers
            self._error = error

    @contextmanager
    def configured(self, *, quiet: bool) -> Iterator[RunnableConfig]:
        config = unstreamed(self._config) if quiet else self._config.copy()
        config = reading_prompt(config, self.thread.host.memory)
        token = var_child_runnable_config.set(config)
        try:
            yield config
        finally:
            var_child_runnable_config.reset(token)

    def finish(self, again: Callable[[object], Any] | None) -> Any:
        """What may be written to the state. `again` runs the node on another state, for a probe."""
        if not self.must_run:
            return self.output
        if self._waiting:
            self._ask(Pause(min(self._waiting, key=lambda request: dumps(request["call"]))))
        self._take_evidence()
        try:
            with self.thread.host, nullcontext() if self.is_watched else self.configured(quiet=True):
                return self._execution.settle(self.output, self._error, again)
        except EscalatedError as error:
            if error.output is None:
                self._ask_to_reset(error)
            self._ask_about_output(error)

    def _take_evidence(self) -> None:
        """Neither a tool's results, nor the named sources, nor what a person typed, are the node's own words."""
        update = self.output.update if isinstance(self.output, Command) else self.output
        keys = self._threads.source_keys
        if isinstance(update, dict):
            self._threads.learn(self.thread, {key: update.get(key) for key in keys})
        if self._runs_tools and (notes := evidence_in(leaves(handoffs(self.output)))):
            # "Transferred to the writer" must not become the one source that each later claim needs.
            self.thread.host.memory.learn(notes, is_open=True)
            record_input(self.thread.host.memory)
        answers = given_answers(self._config)[self._own_answers :]
        typed = [leaf.value for leaf in leaves(answers) if not leaf.is_choice]
        if turns := [answer for answer in answers if isinstance(answer, str)]:
            self.thread.host.memory.tell("\n".join(turns))
            record_input(self.thread.host.memory)

        def is_exempt(leaf: OutputValue) -> bool:
            if leaf.is_evidence or leaf.role == "failed_tool":
                return False
            return (
                (self._runs_tools and leaf.role is None) or leaf.value in typed or any(key in leaf.keys for key in keys)
            )

        self._execution.checker.exempt = is_exempt

    @property
    def _own_answers(self) -> int:
        return asked[-1].slot + 1 if (asked := self.thread.pauses.get(self._key)) else 0

    def _approve(self, call: ToolCall, verdict: Verdict) -> Approval | None:
        """A call with no answer yet is held for now. The node runs again once a person has given one."""
        shown = {"name": call.name, "arguments": call.arguments}
        if (approval := self._approvals.get(_same(shown))) is None:
            self._waiting.append({"held": _CALL, "call": shown, **_why(verdict), "receipt": verdict.receipt})
        return approval

    def _ask_about_output(self, error: EscalatedError) -> NoReturn:
        settings, draft = self._state.breaker.settings, self._execution.draft
        parts = list(draft.parts.values())
        held = [part for part in parts if part.said.is_held(settings) or part.b >= settings.tau_exit] or parts
        texts = [{"text": part.said.text, **_why(part.said)} for part in held]
        request = {"held": _OUTPUT, "texts": texts, "biases": draft.biases, "b_net": error.step.readings[-1].b_net}
        if draft.biases:  # what differs may be a choice or a call, which is no text
            request["output"] = as_json(error.output)
        self._ask(Pause(request | {"receipt": error.step.receipt}, error.step.step, error.output))

    def _ask_to_reset(self, error: EscalatedError) -> NoReturn:
        self._ask(Pause({"held": _RUN, "cause": error.step.agent, "receipt": error.step.receipt}, error.step.step))

    def _ask(self, pause: Pause) -> NoReturn:
        memory = self.thread.host.memory
        pause = replace(pause, request={"node": self.name, "tag": memory.tags[0]} | pause.request)
        ask(pause, self.thread.pauses.setdefault(self._key, []), self._key, memory, self._config)

    def _resume(self) -> bool:
        """Act on the answers so far. Returns whether they have released the node's output."""
        if not (pauses := self.thread.pauses.get(self._key)):
            return False
        answers, last = answers_to(pauses, self._config), pauses[-1]
        for pause, given in zip(pauses, answers, strict=True):
            if pause.request["held"] == _CALL:
                with suppress(InputError):
                    self._approvals[_same(pause.request["call"])] = PersonAnswer.read(given).approval
        try:
            answer = PersonAnswer.read(answers[-1])
            self.output = _released(last, answer)
        except InputError as error:
            self._ask(replace(last, request=last.request | {"error": str(error)}))
        if last.step is not None:
            self._state.answer(Reset(**vars(answer.approval), text="\n\n".join(answer.texts) or None), last.step)
            if not answer.approval.approved:
                self._ask(replace(last, request={key: value for key, value in last.request.items() if key != "error"}))
        return bool(last.request["held"] == _OUTPUT)


def _released(pause: Pause, answer: PersonAnswer) -> Any:
    """The output that the person was shown, with their texts if they gave any."""
    shown = [one["text"] for one in pause.request.get("texts", ())]
    if answer.texts and len(answer.texts) != len(shown):
        raise InputError(f"`text` must have one text for each of the {len(shown)} that are held")
    new = dict(zip(shown, answer.texts or shown, strict=True))
    for leaf in leaves(pause.output):
        if (old := text_of(leaf)) in new and value_of(leaf, new[old]) is None:
            raise InputError(f"a text in place of {old!r} must keep its form")
    labels = {
        old: CheckedText(text=text, decision="unverified", reason="approved_by_person") for old, text in new.items()
    }
    return rewritten(pause.output, labels)
