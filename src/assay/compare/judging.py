"""A chat model fills in the ballots. A reply that gives no one choice as its own is no vote."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from assay.compare.ballots import FIELDS, cell, read_choice
from assay.core.data import load_toml
from assay.core.jsontext import Json, dumps, load_at
from assay.files.columns import fold
from assay.models.async_bridge import at_once
from assay.models.errors import ModelError
from assay.models.functions import ModelLike, as_chat_model
from assay.models.prompts import fill_prompt, quoted
from assay.models.replies import Reply
from assay.models.reply_cache import NO_REPLY, ReplyCache
from assay.text.reasoning import separate_reasoning

_FIELDS = {fold(name): name for name in FIELDS}
_MOST_OBJECTS = 16
_MOST_FAILURES_IN_A_ROW = 5
_OPENING = re.compile(r'\{\s*"')
_LABELLED = re.compile(r"^[ \t*_#\d.)-]{0,8}(\w[\w ]{1,20})[*_]{0,2} ?[:=](.*)$", re.MULTILINE)
# A value in quotation marks is taken whole, so that nothing inside it is read as a field.
_NEARLY_JSON = re.compile(
    r"""["'](\w[\w ]{1,20})["'] ?:\s*+(?:(["'])((?:(?!\2)[^\\]|\\.)*+)\2(?=[ \t\r]*+(?:[,}]|$))|([^,}\n]*))""",
    re.MULTILINE,
)


def _flat(record: Mapping[str, Json]) -> Iterator[tuple[str, Json]]:
    """A model may nest the ratings, by scale or by passage."""
    for name, value in record.items():
        yield fold(name), value
        for inner, mark in value.items() if isinstance(value, dict) else ():
            yield from ((fold(name + inner), mark), (fold(inner + name), mark))


def _in_json(text: str) -> tuple[list[tuple[str, Json]], str]:
    """The fields of the reply's objects, and the text around them. Raises `ValueError` unless all are valid."""
    stated: list[tuple[str, Json]] = []
    prose, end = [], 0
    for opening in islice(_OPENING.finditer(text), _MOST_OBJECTS):
        if opening.start() >= end:
            prose.append(text[end : opening.start()])
            record, end = load_at(text, opening.start())
            stated += _flat(record)
    return stated, "\n".join([*prose, text[end:]])


def _stated(text: str) -> list[tuple[str, Json]]:
    """Each field that the reply gives: in JSON, in what is nearly JSON, or on a labelled line."""
    try:
        stated, prose = _in_json(text)
    except ValueError:
        stated, prose = [], text
    if prose.count("{") > prose.count("}"):  # cut short
        return []
    stated += [(fold(found[1]), found[3] or found[4]) for found in _NEARLY_JSON.finditer(prose)]
    return [*stated, *((fold(line[1]), line[2].strip(" \t\r*_")) for line in _LABELLED.finditer(prose))]


def read_reply(reply: Reply) -> dict[str, Json]:
    """The fields of a ballot. Where the call failed they stay blank."""
    if reply.status in NO_REPLY:
        return {"rationale": reply.fault}
    text = separate_reasoning(reply.text).answer.strip()
    stated = [(_FIELDS[name], value) for name, value in _stated(text) or [("keep", text)] if name in _FIELDS]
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
