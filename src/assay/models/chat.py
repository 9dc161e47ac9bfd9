"""Chat models: one interface with a time-out, a bound on calls in flight and a cost, and a user's function as one."""

import inspect
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextvars import copy_context
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from assay.core.errors import InputError, describe
from assay.core.jsontext import Json
from assay.core.messages import text_of_content
from assay.models.errors import RejectedRequestError
from assay.models.replies import Message, Reply, estimate_tokens, read_reply

_TOKENS_A_PRICE = 1_000_000
_LONGEST_ERROR = 500
_OPTIONAL = {
    "temperature": ("temperature",),
    "seed": ("seed",),
    "max_tokens": ("max_tokens", "max_completion_tokens", "max_output_tokens"),
    "schema": ("response_format", "schema", "output_config", "text.format"),
}
"""The options that a call can do without, and what servers call them in an error."""


class ChatSettings(BaseModel):
    """What any chat model can be told. An option that is None is left to the model."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    timeout: float = Field(default=60, gt=0, le=86_400)
    """Seconds for one call, with its retries."""
    concurrency: int = Field(default=8, ge=1)
    temperature: float | None = Field(default=None, ge=0)
    seed: int | None = None
    max_tokens: int | None = Field(default=None, ge=1)
    input_price: float | None = Field(default=None, ge=0)
    """For a million tokens."""
    output_price: float | None = Field(default=None, ge=0)


_Settings = TypeVar("_Settings", bound=ChatSettings)


class ChatModel(ABC):
    """A model that threads may share. A call never raises: what went wrong is in the reply."""

    def __init__(self, name: str, settings: ChatSettings) -> None:
        self.name, self.settings = name, settings
        self._slots = threading.BoundedSemaphore(settings.concurrency)
        self._rejected: frozenset[str] = frozenset()

    def complete(
        self,
        messages: str | Sequence[Message],
        *,
        temperature: float | None = None,
        seed: int | None = None,
        max_tokens: int | None = None,
        tools: Sequence[Json] | None = None,
        schema: Json = None,
        timeout: float | None = None,
    ) -> Reply:
        """The reply to a prompt or a conversation. `max_tokens` and `timeout` only tighten the model's own.

        `schema` is a JSON Schema for the reply. An option that the server rejects is left out, unless it is one of the
        model's own settings.
        """
        own = self.settings
        turns = [{"role": "user", "content": messages}] if isinstance(messages, str) else list(map(dict, messages))
        options = {
            "temperature": own.temperature if temperature is None else temperature,
            "seed": own.seed if seed is None else seed,
            "max_tokens": min(filter(None, (own.max_tokens, max_tokens)), default=None),
            "tools": list(tools) if tools else None,
            "schema": schema,
        }
        given = {name: value for name, value in options.items() if value is not None}
        return self._priced(self._call(turns, given, timeout), turns)

    async def acomplete(self, messages: str | Sequence[Message], **options: Any) -> Reply:
        """`complete`, off the event loop."""
        from assay.models.async_bridge import off_loop

        return await off_loop(self.complete, messages, **options)

    def complete_many(self, prompts: Sequence[str | Sequence[Message]], **options: Any) -> list[Reply]:
        """The replies in the order of the prompts, with as many calls in flight as the model allows."""
        from assay.models.async_bridge import at_once

        return at_once(lambda prompt: self.complete(prompt, **options), prompts, self.settings.concurrency)

    @abstractmethod
    def _send(self, messages: list[dict[str, Json]], options: dict[str, Json], timeout: float) -> object:
        """What the model returns. Raises `TimeoutError` once `timeout` seconds have passed.

        `options` are those of `complete` that were given. Raises `RejectedRequestError` on a status of 400 or 422.
        """

    def _send_what_is_accepted(self, messages: list[dict[str, Json]], options: dict[str, Json], until: float) -> object:
        """Sends again without each option that an error names, or without all of them if it names none."""
        optional = {name for name in _OPTIONAL if name in options and getattr(self.settings, name, None) is None}
        left_out = optional & self._rejected
        while True:
            try:
                sent = {name: value for name, value in options.items() if name not in left_out}
                returned = self._send(messages, sent, max(0, until - time.monotonic()))
            except RejectedRequestError as error:
                if not (rest := optional - left_out):
                    raise
                left_out |= {name for name in rest if any(word in str(error) for word in _OPTIONAL[name])} or rest
            else:
                self._rejected |= left_out  # only now, since a prompt that is too long is rejected too
                return returned

    def _describe(self, error: Exception) -> str:
        return f"{type(error).__name__}: {error}"

    def _call(self, messages: list[dict[str, Json]], options: dict[str, Json], allowed: float | None) -> Reply:
        """The model's own time-out starts once the call has a slot; a caller's covers the wait too."""
        started = time.monotonic()
        if not self._slots.acquire(timeout=None if allowed is None else max(0, allowed)):
            return Reply(status="timed_out")
        try:
            left = self.settings.timeout if allowed is None else allowed - (time.monotonic() - started)
            if left <= 0:
                return Reply(status="timed_out")
            until = time.monotonic() + min(left, self.settings.timeout)
            return read_reply(self._send_what_is_accepted(messages, options, until))
        except TimeoutError:
            return Reply(status="timed_out")
        except Exception as error:  # noqa: BLE001  a failure of any kind is a reply
            return Reply(status="failed", error=self._describe(error)[:_LONGEST_ERROR])
        finally:
            self._slots.release()

    def _priced(self, reply: Reply, messages: Sequence[Message]) -> Reply:
        sent, written = reply.input_tokens, reply.output_tokens
        estimated = not reply.tokens and reply.status not in ("failed", "timed_out")
        if estimated:
            sent, written = estimate_tokens(messages), estimate_tokens(reply.text)
        costs = {"model": self.name, "input_tokens": sent, "output_tokens": written, "estimated": estimated}
        own = self.settings
        if own.input_price is not None or own.output_price is not None:
            price = sent * (own.input_price or 0) + written * (own.output_price or 0)
            costs["cost"] = round(price / _TOKENS_A_PRICE, 10)
        return reply.model_copy(update=costs)

    def __getstate__(self) -> dict[str, Any]:
        """A worker process gets slots of its own."""
        return {name: value for name, value in vars(self).items() if name != "_slots"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _slots=threading.BoundedSemaphore(state["settings"].concurrency))


def read_settings(kind: type[_Settings], given: dict[str, Any]) -> _Settings:
    try:
        return kind(**given)
    except ValidationError as error:
        raise InputError(f"the chat model cannot be set up: {describe(error)}") from None


ModelLike = ChatModel | Callable[..., Any]


def as_chat_model(model: ModelLike) -> ChatModel:
    return model if isinstance(model, ChatModel) else FunctionModel(model)


def _as_text(messages: Sequence[Message]) -> str:
    return "\n\n".join(text_of_content(message.get("content")) for message in messages)


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # some built-ins have no signature
        return []


class FunctionModel(ChatModel):
    """Any function, plain or async, that takes a list of messages and returns a text or a completion.

    If its first parameter is a `str` or is named `prompt`, it gets the messages as one text. It is given
    `temperature`, `seed`, `max_tokens`, `tools`, `schema` and `timeout` only where it has parameters with those names.
    """

    def __init__(self, function: Callable[..., Any], *, name: str | None = None, **settings: Any) -> None:
        if not callable(function):
            raise InputError(f"a chat model is a function or an assay.repair.Endpoint, not {type(function).__name__}")
        name = name or str(getattr(function, "__name__", type(function).__name__))
        super().__init__(name, read_settings(ChatSettings, settings))
        parameters = _parameters(function)
        self._function = function
        self._takes_text = any(first.name == "prompt" or first.annotation in (str, "str") for first in parameters[:1])
        self._accepted = {parameter.name for parameter in parameters[1:]}
        self._overdue: tuple[Future[Any], ...] = ()

    def _send(self, messages: list[dict[str, Json]], options: dict[str, Json], timeout: float) -> object:
        from assay.models.async_bridge import resolve

        # Python cannot stop a plain function. Those past their time count as in flight, so that they never pile up.
        self._overdue = tuple(call for call in self._overdue if not call.done())
        if len(self._overdue) >= self.settings.concurrency:
            raise TimeoutError
        deadline = time.monotonic() + timeout
        accepted = {name: value for name, value in (options | {"timeout": timeout}).items() if name in self._accepted}
        call = self._start(_as_text(messages) if self._takes_text else messages, accepted)
        if not wait([call], timeout).done:
            self._overdue += (call,)
            raise TimeoutError
        return resolve(call.result(), max(0, deadline - time.monotonic()))

    def _start(self, prompt: object, options: dict[str, Json]) -> Future[Any]:
        call: Future[Any] = Future()

        def run() -> None:
            try:
                call.set_result(self._function(prompt, **options))
            except BaseException as error:  # noqa: BLE001  it is raised again in the caller's thread
                call.set_exception(error)

        threading.Thread(target=copy_context().run, args=(run,), name="assay-model", daemon=True).start()
        return call

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_overdue": ()}


class ScriptedModel(ChatModel):
    """A fake model for tests. `calls` holds the messages of each call.

    `script` is a list of replies, given in turn, or a dict from a phrase to the reply (or list of replies) for the
    prompts that hold it, where the first match counts. A reply is a text, a `Reply`, or an exception to raise.
    """

    def __init__(self, script: str | Sequence[object] | Mapping[str, object], **settings: Any) -> None:
        by_phrase = script if isinstance(script, Mapping) else {"": script}
        # Replies given in turn depend on the order of the calls, so those are made one at a time.
        super().__init__("scripted", read_settings(ChatSettings, settings | {"concurrency": 1}))
        self._script = {key: list(item) if isinstance(item, list | tuple) else item for key, item in by_phrase.items()}
        self.calls: list[list[dict[str, Json]]] = []

    def _send(self, messages: list[dict[str, Json]], options: dict[str, Json], timeout: float) -> object:
        self.calls.append(messages)
        prompt = _as_text(messages)
        reply = next((item for phrase, item in self._script.items() if phrase in prompt), [])
        if isinstance(reply, list):
            reply = reply.pop(0) if reply else LookupError("the script has no reply left for this prompt")
        if isinstance(reply, Exception):
            raise reply
        return reply
