"""One call's way from the model to the function: checked, approved if need be, recorded, run, and recorded again."""

import threading
import warnings
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from assay.agents.attempts import current_attempt
from assay.agents.errors import CallHeldError, CallRefusedError
from assay.agents.functions import Function, as_json
from assay.checks.tools.calls import read_calls
from assay.checks.values import hashable
from assay.core.case import ToolCall
from assay.core.errors import AssayError, InputError, LedgerError, LedgerWarning, describe
from assay.core.jsontext import Json, plain
from assay.core.verdict import Verdict
from assay.guard.guard import Guard
from assay.ledger import Event


@dataclass(frozen=True, kw_only=True)
class Approval:
    """A person's answer on a call that was held."""

    approved: bool
    by: str

    def __post_init__(self) -> None:
        if not (isinstance(self.approved, bool) and isinstance(self.by, str) and self.by.strip()):
            raise InputError("an approval needs `approved`, True or False, and `by`, the name of who decided")


@dataclass
class State:
    """What a run knows and has done. `lock` is held from reading its calls to adding one, so no two share a turn."""

    guard: Guard
    tag: str
    turns: list[str]
    sources: list[Json]
    open_sources: list[int]
    gates: list["Gate"] = field(default_factory=list)
    outcomes: dict[Hashable, Future[Any]] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)
    claiming: threading.Lock = field(default_factory=threading.Lock)
    """For `outcomes`. It is never held through a check, so an event loop may wait for it."""

    def known(self) -> dict[str, Json]:
        """The fields of a case that hold all this, so that a replay needs nothing else."""
        turns = list(self.turns)
        history: list[Json] = [{"role": "user", "content": text} for text in turns[:-1]]
        if calls := [gate.call.model_dump(exclude_none=True) for gate in self.gates if not gate.withdrawn]:
            history.append({"role": "assistant", "tool_calls": calls})
        return {
            "question": turns[-1] if turns else None,
            "history": history,
            "sources": list(self.sources) or None,
            "open_sources": self.open_sources,
            "tags": [self.tag],
        }

    def acts(self, name: str) -> bool:
        """A tool acts unless the policy says that it does not."""
        rule = self.guard.policy.checks.get("tools", {}).get("rules", {}).get(name, {})
        return rule.get("acts") is not False


class Gate:
    verdict: Verdict
    invoke: Callable[[], Any]

    def __init__(self, state: State, call: ToolCall, function: Function | None, offered: list[Json]) -> None:
        self.call, self.withdrawn = call, False
        self._state, self._function, self._offered = state, function, offered
        self._acts = state.acts(call.name)
        self._json = read_calls([call])[0].arguments
        self._key: Hashable = None
        self._outcome: Future[Any] = Future()
        self._outcome.set_running_or_notify_cancel()  # so that no waiter can cancel it for the others
        self._approver: str | None = None
        self._entry: int | None = None

    def earlier(self) -> Future[Any] | None:
        """The outcome of this very call, if it acts and has been made: under its id, or in an earlier attempt."""
        if not self._acts:
            return None
        attempt, same = current_attempt.get(), (self.call.name, hashable(self._json))
        with self._state.claiming:
            self._key = attempt.key(same) if attempt else self.call.id and (self.call.id, same)
            if self._key and self._key in self._state.outcomes:
                return self._state.outcomes[self._key]
            if attempt and not attempt.may_act:
                raise CallRefusedError(f"`{self.call.name}` was not run: a probe or a retry may not act.")
            if self._key:
                self._state.outcomes[self._key] = self._outcome
        return None

    @contextmanager
    def pending(self) -> Iterator[None]:
        """If the call goes no further, it gives back what it had taken of the run's limits."""
        try:
            yield
        except BaseException as error:
            self.withdrawn = True
            with self._state.claiming:
                self._state.outcomes.pop(self._key, None)
            stopped = CallRefusedError(f"`{self.call.name}` was not run.")
            self._outcome.set_exception(error if isinstance(error, Exception) else stopped)
            raise

    def check(self) -> bool:
        """Whether the call needs a person's approval. It counts against the run's limits while it waits."""
        with self._state.lock:
            case = self._state.known() | {"tool_calls": [self.call], "tools": self._offered}
            self.verdict = self._state.guard.check(case)
            if self.verdict.decision == "refused" or self._function is None:
                raise CallRefusedError(f"`{self.call.name}` was refused, and not run. {self._why()}", self.verdict)
            try:
                # The function gets a copy of what was checked, which no caller can change in the meantime.
                self.invoke = self._function.bind(self._json)
            except ValidationError as error:
                raise CallRefusedError(f"`{self.call.name}` was not run: {describe(error)}.", self.verdict) from None
            self._state.gates.append(self)
        return self._acts and self.verdict.decision != "admitted"

    def _why(self) -> str:
        status = "fail" if self.verdict.decision == "refused" else "undecided"
        return " ".join(finding.message for finding in self.verdict.findings if finding.status == status)

    def request(self) -> tuple[ToolCall, Verdict]:
        """What an approver is shown."""
        return self.call.model_copy(update={"arguments": plain(self._json)}), self.verdict

    def decide(self, approval: object) -> None:
        """None means that there is nobody to ask."""
        held = f"`{self.call.name}` was not run, since it could not be verified"
        if approval is None:
            raise CallHeldError(f"{held} and nobody approved it. {self._why()}", self.verdict)
        if not isinstance(approval, Approval):
            raise InputError(f"`approve` must return an assay.agents.Approval or None, not {type(approval).__name__}")
        self._record("tool_approval", {"approved": approval.approved, "by": approval.by}, needed=approval.approved)
        if not approval.approved:
            raise CallHeldError(f"{held} and a person declined it. Do not try it again. {self._why()}", self.verdict)
        self._approver = approval.by

    def start(self) -> None:
        """Where there is a ledger, nothing acts until it is on record."""
        if self._acts and self._state.guard.ledger is not None and self.verdict.receipt is None:
            raise LedgerError(f"`{self.call.name}` was not run, since its verdict could not be recorded")
        data = {"id": self.call.id, "arguments": self._json, "acts": self._acts, "approver": self._approver}
        self._entry = self._record("tool_call", data, needed=self._acts or self._state.guard.policy.require_receipt)

    def finish(self, result: object) -> None:
        written = as_json(result)
        if written is not None:
            with self._state.lock:
                self._state.sources.append(written)
        self._outcome.set_result(result)
        self._record("tool_result", {"result": written}, needed=False)

    def fail(self, error: BaseException) -> None:
        """The call still counts, since it may have acted before it failed. Its error is no evidence."""
        stopped = AssayError(f"`{self.call.name}` was interrupted, and may have acted")
        self._outcome.set_exception(error if isinstance(error, Exception) else stopped)
        self._record("tool_result", {"error": f"{type(error).__name__}: {error}"}, needed=False)

    def _record(self, kind: str, data: dict[str, Json], *, needed: bool) -> int | None:
        ledger = self._state.guard.ledger
        if ledger is None:
            return None
        parent = self.verdict.receipt if self._entry is None else self._entry
        try:
            return ledger.append(
                [Event(kind, {"name": self.call.name, **data}, parent=parent, tags=[self._state.tag])]
            )[0]
        except LedgerError as error:
            if needed:
                raise
            warnings.warn(f"a {kind} of `{self.call.name}` was not recorded: {error}", LedgerWarning, stacklevel=2)
            return None
