"""Putting questions to a model, so that a stopped run loses no reply."""

from collections.abc import Callable, Sequence
from pathlib import Path

from assay.batteries.task import Question
from assay.core.errors import AssayError
from assay.core.jsontext import Json, digest
from assay.models.async_bridge import at_once
from assay.models.chat import ChatModel
from assay.models.replies import Reply
from assay.models.reply_cache import NO_REPLY, ReplyCache


def identity(model: ChatModel) -> dict[str, Json]:
    """All that may change a model's replies."""
    return {"name": model.name} | model.settings.model_dump(exclude={"timeout", "concurrency", "retries"})


class Interview:
    """One model's replies. With a `folder`, each is kept there as it comes, until `forget`."""

    def __init__(self, model: ChatModel, folder: Path | None) -> None:
        self._model = model
        self._kept = ReplyCache(folder, name=f"replies-{digest(identity(model))[:16]}.jsonl")

    def replies(self, questions: Sequence[Question], advance: Callable[[], None]) -> list[Reply]:
        """A call that fails says nothing of the model, so it stops the run and is never graded."""
        failed: list[Reply] = []

        def ask(question: Question) -> Reply:
            if failed:
                return failed[0]
            reply = self._kept.ask(self._model, question.messages, temperature=self._model.settings.temperature or 0)
            if reply.status in NO_REPLY:
                failed.append(reply)
            advance()
            return reply

        replies = at_once(ask, questions, self._model.settings.concurrency)
        if failed:
            raise AssayError(self._kept.failure(self._model, failed[0]))
        return replies

    def forget(self) -> None:
        """The next run must ask afresh, since the same name may then stand for another model."""
        self._kept.forget()
