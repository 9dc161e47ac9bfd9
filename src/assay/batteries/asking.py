"""Putting questions to a model, so that a stopped run loses no reply."""

import json
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from assay.batteries.catalogue import digest
from assay.batteries.task import Question
from assay.core.errors import AssayError
from assay.core.jsontext import Json, dumps
from assay.models.chat import ChatModel
from assay.models.loops import at_once
from assay.models.replies import Reply

_NO_REPLY = ("failed", "timed_out")


def identity(model: ChatModel) -> dict[str, Json]:
    """All that may change a model's replies."""
    return {"name": model.name} | model.settings.model_dump(exclude={"timeout", "concurrency", "retries"})


class Interview:
    """One model's replies. With a `folder`, each is kept there as it comes, until `forget`."""

    def __init__(self, model: ChatModel, folder: Path | None) -> None:
        self._model = model
        self._file = folder and folder / f"replies-{digest(identity(model))[:16]}.jsonl"
        self._replies: dict[str, Reply] = {}
        self._writing = threading.Lock()
        self._fault: str | None = None
        for line in self._file.read_bytes().splitlines() if self._file and self._file.exists() else ():
            with suppress(ValueError, TypeError):  # the line that was being written when the run stopped
                key, reply = json.loads(line)
                self._replies[key] = Reply.model_validate(reply)

    def replies(self, questions: Sequence[Question], advance: Callable[[], None]) -> list[Reply]:
        """A call that fails says nothing of the model, so it stops the run and is never graded."""

        def ask(question: Question) -> None:
            if (key := digest(question.messages)) not in self._replies and self._fault is None:
                own = self._model.settings.temperature
                self._keep(key, self._model.complete(question.messages, temperature=own or 0))
            advance()

        at_once(ask, questions, self._model.settings.concurrency)
        if self._fault is not None:
            kept = f" Replies so far are kept ({len(self._replies):,}): run it again to resume." if self._file else ""
            raise AssayError(f"{self._model.name} gave no reply: {self._fault.rstrip('.')}.{kept}")
        return [self._replies[digest(question.messages)] for question in questions]

    def _keep(self, key: str, reply: Reply) -> None:
        with self._writing:
            if reply.status in _NO_REPLY:
                self._fault = self._fault or reply.fault
                return
            self._replies[key] = reply
            if self._file:
                self._file.parent.mkdir(parents=True, exist_ok=True)
                with self._file.open("a", encoding="utf-8") as file:
                    file.write("\n" + dumps([key, reply.model_dump()]))

    def forget(self) -> None:
        """The next run must ask afresh, since the same name may then stand for another model."""
        if self._file:
            self._file.unlink(missing_ok=True)
