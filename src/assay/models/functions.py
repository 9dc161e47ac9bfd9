"""A user's own function as a chat model, and a scripted one for tests."""

import inspect
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextvars import copy_context
from typing import Any

from assay.core.errors import InputError
from assay.core.jsontext import Json
from assay.core.messages import text_of_content
from assay.models.chat import ChatModel, ChatSettings, read_settings
from assay.models.replies import Message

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
