"""One call's way from the model to the function: checked, approved if need be, recorded, run, and recorded again."""

import inspect
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, Protocol, cast

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from assay.agents.errors import CallHeldError, CallRefusedError
from assay.agents.memory import CALL, RESULT, RunMemory, current_attempt
from assay.checks.tools.calls import read_calls
from assay.core.case import ToolCall
from assay.core.errors import AssayError, InputError, LedgerError, describe
from assay.core.jsontext import Json, dumps, hashable, plain
from assay.core.verdict import Finding, Verdict

Arguments = tuple[tuple[Any, ...], dict[str, Any]]

_BY_POSITION = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.VAR_POSITIONAL)


class Tool(Protocol):
    """What a run needs of anything that a model may call."""

    @property
    def is_async(self) -> bool: ...

    @property
    def definition(self) -> dict[str, Json]: ...

    def bind(self, arguments: dict[str, Json]) -> Callable[[], Any]: ...

    def evidence(self, result: object) -> Json: ...


@dataclass(frozen=True)
class HostedTool:
    """A tool that a framework runs itself. `invoke` takes the arguments that were checked."""

    definition: dict[str, Json]
    """In OpenAI's, Anthropic's or MCP's shape, with only the parameters that the model gives."""
    invoke: Callable[[dict[str, Json]], Any]
    is_async: bool = False
    read: Callable[[Any], Json] | None = None
    """From its result to the evidence in it, or None if it holds none. By default, the result as JSON."""

    def bind(self, arguments: dict[str, Json]) -> Callable[[], Any]:
        return partial(self.invoke, plain(arguments))

    def evidence(self, result: object) -> Json:
        return (self.read or as_json)(result)


class Function:
    def __init__(self, function: Callable[..., Any]) -> None:
        if not (inspect.isfunction(function) or inspect.ismethod(function)):
            raise InputError(f"a tool is a function or a bound method, not {type(function).__name__}")
        self.function, self.name = function, function.__name__
        self.is_async = inspect.iscoroutinefunction(function)
        self._parameters = inspect.signature(function).parameters
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise InputError(f"`{self.name}` is a generator, which would act after its call was recorded as done")
        if "self" in self._parameters or any(one.kind in _BY_POSITION for one in self._parameters.values()):
            raise InputError(f"a model gives arguments by name, so `{self.name}` can have no `self`, `/` or `*args`")

        @wraps(function)
        def collect(*args: Any, **kwargs: Any) -> Arguments:
            return args, kwargs

        try:
            self._adapter: TypeAdapter[Arguments] = TypeAdapter(cast(Any, collect))
            schema = self._adapter.json_schema()
        except (PydanticUserError, NameError) as error:
            raise InputError(f"the parameters of `{self.name}` have no JSON Schema: {error}") from None
        described = {"name": self.name, "description": inspect.getdoc(function) or "", "parameters": schema}
        self.definition: dict[str, Json] = {"type": "function", "function": described}

    def to_json(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Json]:
        """A missing or unknown name is left for the check to refuse, in words that an agent can act on."""
        names = [name for name, one in self._parameters.items() if one.kind is one.POSITIONAL_OR_KEYWORD]
        given = dict(zip(names, args, strict=False))
        if len(args) > len(names) or given.keys() & kwargs.keys():
            raise TypeError(f"{self.name}() got too many arguments, or one of them twice")
        return {name: as_json(value) for name, value in (given | kwargs).items()}

    def bind(self, arguments: dict[str, Json]) -> Callable[[], Any]:
        """The call, with values of the annotated types. Raises pydantic's `ValidationError`."""
        args, kwargs = self._adapter.validate_python(plain(arguments))
        return partial(self.function, *args, **kwargs)

    def evidence(self, result: object) -> Json:
        return as_json(result)


def as_json(value: object) -> Json:
    """What JSON cannot hold becomes its text. This never raises, since a tool may already have acted."""
    try:
        return plain(to_jsonable_python(value, fallback=repr, bytes_mode="base64"))
    except ValueError:  # a lone surrogate, a cycle, or too deep
        return value if isinstance(value, str) else ascii(value)


@dataclass(frozen=True, kw_only=True)
class Approval:
    """A person's answer on a call that was held."""

    approved: bool
    by: str

    def __post_init__(self) -> None:
        if not (isinstance(self.approved, bool) and isinstance(self.by, str) and self.by.strip()):
            raise InputError("an approval needs `approved`, True or False, and `by`, the name of who decided")


def call_key(name: str, arguments: Json) -> Hashable:
    """Equal for calls of one tool with equal arguments."""
    return name, hashable(arguments)


class ToolCallGuard:
    verdict: Verdict
    invoke: Callable[[], Any]

    def __init__(self, memory: RunMemory, call: ToolCall, function: Tool | None, offered: list[Json]) -> None:
        self.call = call
        self._place: int | None = None
        self._may_have_acted = False
        self._memory, self._function, self._offered = memory, function, offered
        self._acts = memory.acts(call.name, function and function.definition)
        self._json = read_calls([call])[0].arguments
        self._key: Hashable = None
        self._attempt: list[Json] | None = None
        self._outcome: Future[Any] = Future()
        self._outcome.set_running_or_notify_cancel()  # so that no waiter can cancel it for the others
        self._approver: str | None = None
        self._entry: int | None = None

    def earlier(self) -> Future[Any] | None:
        """The outcome of this very call, if it acts and has been made: under its id, or in an earlier attempt."""
        if not self._acts:
            return None
        attempt, same = current_attempt.get(), call_key(self.call.name, self._json)
        self._may_have_acted = bool(attempt and attempt.may_have_acted)
        with self._memory.claiming:
            self._key = self.call.id and (self.call.id, same)
            if attempt:
                self._key = step, _, count = attempt.key(same, self.call.id)
                attempt.calls.append((self.call.name, dumps(self._json)))
                self._attempt = [as_json(step), count]
            if self._key and self._key in self._memory.outcomes:
                return self._memory.outcomes[self._key]
            if attempt and not attempt.may_act:
                attempt.stopped_at = attempt.stopped_at or len(attempt.calls)
                raise CallRefusedError(f"`{self.call.name}` was not run: a probe or a retry may not act.")
            if not attempt and self._memory.is_escalated:
                raise CallRefusedError(f"`{self.call.name}` was not run: the run is halted until a person resets it.")
            if self._key:
                self._memory.outcomes[self._key] = self._outcome
        return None

    def recorded(self) -> Future[Any] | None:
        """The outcome of this very call in a run with the same tag, such as one whose process died.

        If it was started there and never ended, it needs a person's approval now.
        """
        made, ended = (self._acts and self._memory.recorded_call(self.call.name, self._json)) or (None, None)
        self._may_have_acted |= made is not None and ended is None
        if not (made and ended and self.call.id) or made["id"] != self.call.id or ended.get("paused"):
            return None
        restore_outcome(self._memory, self._memory.add_call(self.call), self.call, ended, self._outcome)
        return self._outcome

    @contextmanager
    def pending(self) -> Iterator[None]:
        """If the call goes no further, it gives back what it had taken of the run's limits."""
        try:
            yield
        except BaseException as error:
            self._withdraw(error)
            raise

    def _withdraw(self, error: BaseException) -> None:
        if self._place is not None:
            self._memory.withdraw_call(self._place)
        with self._memory.claiming:
            self._memory.outcomes.pop(self._key, None)
        stopped = CallRefusedError(f"`{self.call.name}` was not run.")
        self._outcome.set_exception(error if isinstance(error, Exception) else stopped)

    def check(self) -> bool:
        """Whether the call needs a person's approval. It counts against the run's limits while it waits."""
        with self._memory.lock:
            self.verdict = self._memory.check(self._memory.case(tool_calls=[self.call], tools=self._offered))
            if self.verdict.decision == "refused" or self._function is None:
                raise CallRefusedError(f"`{self.call.name}` was refused, and not run. {self._why()}", self.verdict)
            try:
                # The function gets a copy of what was checked, which no caller can change in the meantime.
                self.invoke = self._function.bind(self._json)
            except ValidationError as error:
                raise CallRefusedError(f"`{self.call.name}` was not run: {describe(error)}.", self.verdict) from None
            self._place = self._memory.add_call(self.call)
        if self._may_have_acted:
            message = f"`{self.call.name}` may already have run with these arguments, in a process that was cut off."
            doubt = Finding(check="guard", status="undecided", code="may_have_acted", message=message)
            changes = {"decision": "unverified", "reason": doubt.code, "findings": [*self.verdict.findings, doubt]}
            self.verdict = self.verdict.model_copy(update=changes)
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
            asks = (f" Put this to the user word for word: {found.question}" for found in self.verdict.held)
            raise CallHeldError(f"{held} and nobody approved it. {self._why()}{''.join(asks)}", self.verdict)
        if not isinstance(approval, Approval):
            raise InputError(f"`approve` must return an assay.agents.Approval or None, not {type(approval).__name__}")
        self._record("tool_approval", {"approved": approval.approved, "by": approval.by}, needed=approval.approved)
        if not approval.approved:
            raise CallHeldError(f"{held} and a person declined it. Do not try it again. {self._why()}", self.verdict)
        self._approver = approval.by

    def start(self) -> None:
        """Where there is a ledger, nothing acts until it is on record."""
        if self._acts and self._memory.guard.ledger is not None and self.verdict.receipt is None:
            raise LedgerError(f"`{self.call.name}` was not run, since its verdict could not be recorded")
        data = {
            "id": self.call.id,
            "arguments": self._json,
            "acts": self._acts,
            "approver": self._approver,
            "attempt": self._attempt,
        }
        self._entry = self._record(CALL, data, needed=self._acts or self._memory.guard.policy.require_receipt)

    def finish(self, result: object) -> None:
        written = self._function and self._function.evidence(result)
        if self._place is not None:
            self._memory.add_result(self._place, self.call, written)
        self._outcome.set_result(result)
        self._record(RESULT, {"result": written}, needed=False)

    def fail(self, error: BaseException) -> None:
        """The call still counts, since it may have acted before it failed. Its error is no evidence."""
        if isinstance(error, self._memory.pauses):
            self._withdraw(error)
            self._record(RESULT, {"paused": True}, needed=False)
            return
        stopped = AssayError(f"`{self.call.name}` was interrupted, and may have acted")
        self._outcome.set_exception(error if isinstance(error, Exception) else stopped)
        self._record(RESULT, {"error": f"{type(error).__name__}: {error}"}, needed=False)

    def _record(self, kind: str, data: dict[str, Json], *, needed: bool) -> int | None:
        parent = self.verdict.receipt if self._entry is None else self._entry
        return self._memory.record(kind, {"name": self.call.name, **data}, parent=parent, needed=needed)


def restore_outcome(
    memory: RunMemory, place: int, call: ToolCall, ended: dict[str, Json], outcome: Future[Any]
) -> None:
    """Give a call the result or error that the ledger holds for it."""
    if "error" in ended:
        outcome.set_exception(AssayError(f"`{call.name}` failed, and was not run again: {ended['error']}"))
        return
    outcome.set_result(ended["result"])
    memory.add_result(place, call, ended["result"])
