"""Calls to a chat model and a retriever, made through the record so that a replay needs neither."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from assay.core.check import Context, NotRecordedError
from assay.core.jsontext import Json, digest, plain
from assay.models.chat import ChatModel
from assay.models.replies import Message, Reply, total_cost

Retriever = Callable[[str], Any]
"""From a query to a list of texts or JSON records. It may be async."""

_CHAT, _RETRIEVAL, _HELP = "chat", "retrieval", "help"
_REPLY_TOKENS = 8_192
"""A reasoning model thinks within this limit too."""

FIRST_CALL = f"{_CHAT}:answer"


@dataclass(frozen=True)
class UserModels:
    """What the user lends to the judge, the panel and repair."""

    model: ChatModel | None = None
    retriever: Retriever | None = None


def asked_of_user(observations: dict[str, Json]) -> dict[str, Json]:
    """The observations that came from a user's model or retriever, which no replay can make again."""
    return {key: value for key, value in observations.items() if key.split(":")[0] in (_CHAT, _RETRIEVAL, _HELP)}


def call_record(purpose: str, messages: Sequence[Message], reply: Reply) -> dict[str, Json]:
    return {"purpose": purpose, "messages": plain(messages), "reply": reply.model_dump(exclude_defaults=True)}


def first_reply(observations: dict[str, Json]) -> Reply | None:
    """The reply that is the case's answer, where the guard asked for it."""
    call = observations.get(FIRST_CALL)
    return None if call is None else Reply(**call["reply"])


def retrieved(retriever: Retriever, query: str, timeout: float | None = None) -> list[Json]:
    """A document of LangChain or LlamaIndex stands for its text."""
    from assay.models.async_bridge import resolve

    found = resolve(retriever(query), timeout)
    items = [] if found is None else [found] if isinstance(found, str | dict) else found
    return [plain(getattr(item, "page_content", None) or getattr(item, "text", None) or item) for item in items]


class Calls:
    """Those of one case."""

    def __init__(self, help: UserModels, context: Context) -> None:
        self._help, self._context = help, context
        first = first_reply(context.observations)
        self._replies: dict[str, Reply] = {FIRST_CALL: first} if first else {}

    @property
    def cost(self) -> dict[str, Json] | None:
        return total_cost(self._replies.values()) if self._replies else None

    def has(self, helper: str) -> bool:
        """Whether there is a "model" or a "retriever"; in a replay, whether there was."""
        return bool(self._context.observe(_HELP, helper, lambda: getattr(self._help, helper) is not None))

    def chat(
        self,
        prompts: dict[str, list[Message]],
        *,
        expected: int,
        most: int | None = None,
        until: float | None = None,
        schema: Json = None,
    ) -> list[Reply]:
        """The reply to the prompt for each purpose, all asked at once. A reply may be twice the `expected` tokens.

        A reply to a `schema` is a ruling, which should not vary, so its temperature is 0 unless the user set one.
        """

        @cache
        def replies() -> list[Reply]:
            if (model := self._help.model) is None:
                raise NotRecordedError("the record holds no reply to this prompt")
            wanted = model.settings.max_tokens or max(_REPLY_TOKENS, 2 * expected)
            timeout = None if until is None else until - time.monotonic()
            options = {"schema": schema, "temperature": model.settings.temperature or 0} if schema else {}
            tokens = min(wanted, most or wanted)
            return model.complete_many([*prompts.values()], max_tokens=tokens, timeout=timeout, **options)

        def record(place: int, purpose: str) -> Json:
            return call_record(purpose, prompts[purpose], replies()[place])

        keys = [digest(asked) for asked in prompts.items()]
        for place, (purpose, messages) in enumerate(prompts.items()):
            call = self._context.observe(_CHAT, [purpose, messages], partial(record, place, purpose))
            self._replies[keys[place]] = Reply(**call["reply"])
        return [self._replies[key] for key in keys]

    def retrieve(self, query: str, *, most: int, until: float) -> tuple[list[Json], str | None]:
        """What the user's retriever found, or how it failed."""

        def search() -> Json:
            if self._help.retriever is None:
                raise NotRecordedError("the record holds no retrieval for this query")
            try:
                return [retrieved(self._help.retriever, query, max(0, until - time.monotonic()))[:most], None]
            except Exception as error:  # noqa: BLE001  a failure of any kind is recorded
                return [[], f"{type(error).__name__}: {error}"]

        found, fault = self._context.observe(_RETRIEVAL, query, search)
        return found, fault
