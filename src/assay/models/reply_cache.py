"""Calls to chat models whose replies are kept, so that a stopped run pays for none twice."""

import json
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import starmap
from pathlib import Path
from typing import Any

from assay.core.data import private_file
from assay.core.jsontext import Json, digest, dumps
from assay.models.chat import ChatModel
from assay.models.replies import Message, Reply, total_cost

NO_REPLY = ("failed", "timed_out")
"""These say nothing of what a model would write, so they are never kept."""

_NO_BEARING = {"timeout", "concurrency", "retries", "api_key_env", "input_price", "output_price"}


def _line(key: str, kept: tuple[Reply, str | None]) -> str:
    """The break comes first, to end any line that a stopped run left half written."""
    return "\n" + dumps([key, kept[0].model_dump(), kept[1]])


class ReplyCache:
    """With a `folder`, each reply is written to the file `name` there as it comes. Threads may share it.

    With `fresh`, what was kept of a model is discarded when that model is first asked. Other models' replies stay.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] | None,
        *,
        name: str = "replies-1.jsonl",
        fresh: bool = False,
        advance: Callable[[], None] = lambda: None,
    ) -> None:
        self._file = None if folder is None else Path(folder, name)
        self._advance = advance
        self._writing = threading.Lock()
        self._replies: dict[str, tuple[Reply, str | None]] = {}
        """Each with the digest of the question that it is about, by which an erasure finds it."""
        self._paid: list[Reply] = []
        self._reused = 0
        if self._file and self._file.exists():
            for line in self._file.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # the line that was being written when the run stopped
                    key, reply, *about = json.loads(line)
                    self._replies[key] = Reply.model_validate(reply), next(iter(about), None)
        self._stale = {reply.model for reply, _ in self._replies.values()} if fresh else set()

    def ask(
        self,
        model: ChatModel,
        messages: str | Sequence[Message],
        *,
        purpose: Json = None,
        question: str | None = None,
        **options: Any,
    ) -> Reply:
        """`purpose` tells apart calls that are alike but must each have a reply of their own."""
        key = digest([purpose, model.name, model.settings.model_dump(exclude=_NO_BEARING), messages, options])
        with self._writing:
            if model.name in self._stale:
                self._discard(model.name)
            kept = self._replies.get(key)
        reply = kept[0] if kept else model.complete(messages, **options)
        with self._writing:
            if kept:
                self._reused += 1
            elif reply.status not in NO_REPLY:
                self._paid.append(reply)
                self._keep(key, (reply, None if question is None else digest(question)))
            self._advance()
        return reply

    def forget(self) -> None:
        self._replies.clear()
        if self._file:
            self._file.unlink(missing_ok=True)

    def _discard(self, name: str) -> None:
        self._stale.remove(name)
        self._replies = {key: kept for key, kept in self._replies.items() if kept[0].model != name}
        if self._file:
            rest = private_file(self._file.with_suffix(".part"))
            rest.write_text("".join(starmap(_line, self._replies.items())), encoding="utf-8")
            rest.replace(self._file)

    def _keep(self, key: str, kept: tuple[Reply, str | None]) -> None:
        self._replies[key] = kept
        if self._file:
            with private_file(self._file).open("a", encoding="utf-8") as file:
                file.write(_line(key, kept))

    def failure(self, model: ChatModel, reply: Reply) -> str:
        kept = f" Replies so far are kept ({len(self._replies):,}): run it again to resume." if self._file else ""
        return f"{model.name} gave no reply: {(reply.fault or '').rstrip('.')}.{kept}"

    @property
    def cost(self) -> dict[str, Json] | None:
        """What this run paid for, and how many replies it took from an earlier one."""
        return total_cost(self._paid) | {"reused": self._reused} if self._paid or self._reused else None
