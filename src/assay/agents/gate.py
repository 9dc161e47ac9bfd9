"""One call's way from the model to the function: checked, approved if need be, recorded, run, and recorded again."""

from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from assay.agents.attempts import current_attempt
from assay.agents.errors import CallHeldError, CallRefusedError
from assay.agents.functions import Tool, as_json
from assay.agents.state import State
from assay.checks.tools.calls import read_calls
from assay.core.case import ToolCall
from assay.core.errors import AssayError, InputError, LedgerError, describe
from assay.core.json_values import hashable
from assay.core.jsontext import Json, dumps, plain
from assay.core.verdict import Verdict


@dataclass(frozen=True, kw_only=True)
class Approval:
    """A person's answer on a call that was held."""

    approved: bool
    by: str

    def __post_init__(self) -> None:
        if not (isinstance(self.approved, bool) and isinstance(self.by, str) and self.by.strip()):
            raise InputError("an approval needs `approved`, True or False, and `by`, the name of who decided")


class Gate:
    verdict: Verdict
    invoke: Callable[[], Any]

    def __init__(self, state: State, call: ToolCall, function: Tool | None, offered: list[Json]) -> None:
        self.call, self.withdrawn = call, False
        self._state, self._function, self._offered = state, function, offered
        self._acts = state.acts(call.name, function and function.definition)
        self._json = read_calls([call])[0].arguments
        self._key: Hashable = None
        self._attempt: list[Json] | None = None
        self._outcome: Future[Any] = Future()
        self._outcome.set_running_or_notify_cancel()  # so that no waiter can cancel it for the others
        self._approver: str | None = None
        self._entry: int | None = None

    @property
    def same(self) -> Hashable:
        """Equal for calls of one tool with equal arguments."""
        return self.call.name, hashable(self._json)

    def earlier(self) -> Future[Any] | None:
        """The outcome of this very call, if it acts and has been made: under its id, or in an earlier attempt."""
        if not self._acts:
            return None
        attempt, same = current_attempt.get(), self.same
        with self._state.claiming:
            self._key = self.call.id and (self.call.id, same)
            if attempt:
                self._key = step, _, count = attempt.key(same, self.call.id)
                attempt.calls.append((self.call.name, dumps(self._json)))
                self._attempt = [as_json(step), count]
            if self._key and self._key in self._state.outcomes:
                return self._state.outcomes[self._key]
            if attempt and not attempt.may_act:
                attempt.stopped_at = attempt.stopped_at or len(attempt.calls)
                raise CallRefusedError(f"`{self.call.name}` was not run: a probe or a retry may not act.")
            if not attempt and self._state.is_escalated:
                raise CallRefusedError(f"`{self.call.name}` was not run: the run is halted until a person resets it.")
            if self._key:
                self._state.outcomes[self._key] = self._outcome
        return None

    @contextmanager
    def pending(self) -> Iterator[None]:
        """If the call goes no further, it gives back what it had taken of the run's limits."""
        try:
            yield
        except BaseException as error:
            self._withdraw(error)
            raise

    def _withdraw(self, error: BaseException) -> None:
        self.withdrawn = True
        with self._state.claiming:
            self._state.outcomes.pop(self._key, None)
        stopped = CallRefusedError(f"`{self.call.name}` was not run.")
        self._outcome.set_exception(error if isinstance(error, Exception) else stopped)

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
        data = {
            "id": self.call.id,
            "arguments": self._json,
            "acts": self._acts,
            "approver": self._approver,
            "attempt": self._attempt,
        }
        self._entry = self._record("tool_call", data, needed=self._acts or self._state.guard.policy.require_receipt)

    def finish(self, result: object) -> None:
        written = self._function and self._function.evidence(result)
        if written is not None:
            self._state.add(written)
        self._outcome.set_result(result)
        self._record("tool_result", {"result": written}, needed=False)

    def fail(self, error: BaseException) -> None:
        """The call still counts, since it may have acted before it failed. Its error is no evidence."""
        if isinstance(error, self._state.pauses):
            self._withdraw(error)
            self._record("tool_result", {"paused": True}, needed=False)
            return
        stopped = AssayError(f"`{self.call.name}` was interrupted, and may have acted")
        self._outcome.set_exception(error if isinstance(error, Exception) else stopped)
        self._record("tool_result", {"error": f"{type(error).__name__}: {error}"}, needed=False)

    def _record(self, kind: str, data: dict[str, Json], *, needed: bool) -> int | None:
        parent = self.verdict.receipt if self._entry is None else self._entry
        return self._state.record(kind, {"name": self.call.name, **data}, parent=parent, needed=needed)
