"""A chat model fills in the ballots. A reply that gives no one choice as its own is no vote."""

from collections.abc import Iterator, Mapping, Sequence

from assay.compare.ballots import FIELDS, cell, read_choice
from assay.core.data import load_toml
from assay.core.jsontext import Json, dumps
from assay.files.columns import fold
from assay.models.async_bridge import at_once
from assay.models.errors import ModelError
from assay.models.functions import ModelLike, as_chat_model
from assay.models.prompts import fill_prompt, quoted, read_fields
from assay.models.replies import Reply
from assay.models.reply_cache import NO_REPLY, ReplyCache
from assay.text.reasoning import separate_reasoning

_FIELDS = {fold(name): name for name in FIELDS}
_MOST_FAILURES_IN_A_ROW = 5


def _flat(fields: Sequence[tuple[str, Json]]) -> Iterator[tuple[str, Json]]:
    """A model may nest the ratings, by scale or by passage."""
    for name, value in fields:
        yield fold(name), value
        for inner, mark in value.items() if isinstance(value, dict) else ():
            yield from ((fold(name + inner), mark), (fold(inner + name), mark))


def read_reply(reply: Reply) -> dict[str, Json]:
    """The fields of a ballot. Where the call failed they stay blank."""
    if reply.status in NO_REPLY:
        return {"rationale": reply.fault}
    text = separate_reasoning(reply.text).answer.strip()
    stated = [(_FIELDS[name], value) for name, value in _flat(read_fields(text) or [("keep", text)]) if name in _FIELDS]
    choices = {read_choice(cell(value)) for name, value in stated if name == "keep"}
    if not reply.ok or len(choices) != 1 or None in choices:
        return {"keep": "unreadable", "rationale": reply.fault or text}
    return {name: dumps(value) if isinstance(value, dict | list) else value for name, value in stated}


def fill_in(ballots: Sequence[Mapping[str, Json]], judge: ModelLike, replies: ReplyCache) -> list[dict[str, Json]]:
    """One failed call leaves its ballot blank. A judge that has stopped answering stops the run."""
    model, limit = as_chat_model(judge), min(_MOST_FAILURES_IN_A_ROW, len(ballots))
    failures: list[Reply] = []

    def fill(ballot: Mapping[str, Json]) -> dict[str, Json]:
        parts = {name: quoted(ballot[name]) for name in ("prompt", "a", "b")}
        messages = fill_prompt(load_toml(__file__, "requests.toml")["judge"], **parts)
        reply = replies.ask(model, messages, purpose=ballot["id"], temperature=model.settings.temperature or 0)
        so_far = failures[:] = [*failures, reply] if reply.status in NO_REPLY else []
        if len(so_far) >= limit:
            raise ModelError(f"the judge: {replies.failure(model, reply)}")
        return {**ballot, **read_reply(reply)}

    return at_once(fill, ballots, model.settings.concurrency)
