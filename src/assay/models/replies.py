"""Writing a prompt in which users' text stays text, and reading a reply: its text, fields, wholeness and cost."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from string import Template
from typing import Literal

from pydantic import BaseModel, ConfigDict

from assay.core.jsontext import Json, dumps, load_at, plain
from assay.core.messages import text_of_content
from assay.models.errors import ModelError

Message = Mapping[str, Json]
"""In OpenAI's shape: `role` and `content`."""

ReplyStatus = Literal["ok", "empty", "cut_off", "refused", "timed_out", "failed"]

_CHARS_A_TOKEN = 4
_ENDINGS: dict[ReplyStatus, str] = {
    "cut_off": "length max_tokens model_length model_context_window_exceeded pause_turn",
    "refused": "content_filter refusal safety recitation prohibited_content blocklist guardrail_intervened",
    "failed": "error abort aborted cancelled insufficient_system_resource schema_enforcement_failed",
}
"""What servers call an end that came before the reply was whole."""
_FAULTS = {
    "empty": "the reply was empty",
    "cut_off": "the reply was cut off at its limit of tokens",
    "refused": "the model declined to reply",
    "timed_out": "the model did not reply in time",
    "failed": "the call failed",
}

_OPENING = re.compile(r'\{\s*"')
_LABELLED = re.compile(r"^[ \t*_#\d.)-]{0,8}(\w[\w ]{1,20})[*_]{0,2} ?[:=](.*)$", re.MULTILINE)
# A value in quotation marks is taken whole, so that nothing inside it is read as a field.
_NEARLY_JSON = re.compile(
    r"""["'](\w[\w ]{1,20})["'] ?:\s*+(?:(["'])((?:(?!\2)[^\\]|\\.)*+)\2(?=[ \t\r]*+(?:[,}]|$))|([^,}\n]*))""",
    re.MULTILINE,
)


class Reply(BaseModel):
    """One call's result. A failure is a value too, so that it can be recorded and replayed."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    text: str = ""
    status: ReplyStatus = "ok"
    error: str | None = None
    tool_calls: list[Json] | None = None
    model: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False
    """The model gave no counts, so these come from the length of the text."""
    cost: float | None = None
    """In the currency of the model's prices, if it has any."""

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def fault(self) -> str | None:
        """Why the reply cannot be used, in words."""
        return None if self.ok else ": ".join(filter(None, (_FAULTS[self.status], self.error)))


def estimate_tokens(content: str | Sequence[Message]) -> int:
    return math.ceil(len(content if isinstance(content, str) else dumps(plain(content))) / _CHARS_A_TOKEN)


def total_cost(replies: Iterable[Reply]) -> dict[str, Json]:
    """The calls, tokens and money that some replies took. `cost` is None if none of them has a price."""
    replies = list(replies)
    prices = [reply.cost for reply in replies if reply.cost is not None]
    return {
        "calls": len(replies),
        "input_tokens": sum(reply.input_tokens for reply in replies),
        "output_tokens": sum(reply.output_tokens for reply in replies),
        "cost": round(math.fsum(prices), 10) if prices else None,
    }


def read_reply(returned: object) -> Reply:
    """A reply from what a model gave: a text, a completion in OpenAI's shape, or a message with `content`."""
    if returned is None or isinstance(returned, str):
        returned = Reply(text=returned or "")
    reply = returned if isinstance(returned, Reply) else _of_completion(returned)
    if reply.ok and not reply.text.strip() and not reply.tool_calls:
        return reply.model_copy(update={"status": "empty"})
    return reply


def cut_short(finish_reason: str | None) -> Reply | None:
    """An empty reply with the status that a server's word for its end stands for, unless that end was a whole one."""
    word = (finish_reason or "").lower()
    return next((Reply(status=status) for status, names in _ENDINGS.items() if word in names.split()), None)


def _of_completion(returned: object) -> Reply:
    whole = plain(returned)
    if isinstance(whole, dict) and whole.get("error") and not whole.get("choices"):
        raise ModelError(f"the server gave an error: {dumps(whole['error'])}")
    if not isinstance(whole, dict) or not ("content" in whole or isinstance(whole.get("choices"), list)):
        raise TypeError(f"expected a text or a chat completion, not {type(returned).__name__}")
    choice = next(iter(whole["choices"]), {}) if "choices" in whole else {"message": whole}
    message = choice.get("message") or {}
    places = (choice, whole, whole.get("response_metadata") or {})
    endings = {
        str(place.get(key)).lower() for place in places for key in ("finish_reason", "stop_reason", "done_reason")
    }
    statuses = (status for status, names in _ENDINGS.items() if endings.intersection(names.split()))
    usage = whole.get("usage") or whole.get("usage_metadata") or {}
    return Reply(
        text=text_of_content(message.get("content") or message.get("refusal")),
        status="refused" if message.get("refusal") else next(statuses, "ok"),
        tool_calls=message.get("tool_calls") or None,
        input_tokens=usage.get("prompt_tokens") or usage.get("input_tokens") or 0,
        output_tokens=usage.get("completion_tokens") or usage.get("output_tokens") or 0,
    )


def quoted(text: Json) -> str:
    """Text on one line and in quotation marks that it cannot close, so that it never reads as part of the prompt."""
    return dumps(text)


def fill_prompt(templates: Mapping[str, str], **parts: str) -> list[Message]:
    """The messages of a `system` and a `user` template, with each `$name` filled in."""
    roles = ("system", "user")
    return [{"role": role, "content": Template(templates[role]).substitute(parts).strip()} for role in roles]


def read_fields(text: str) -> list[tuple[str, Json]]:
    """Each field that a judge's reply gives: in JSON, in what is nearly JSON, or on a labelled line.

    A field that is given twice is listed twice, so that the caller can reject a reply that says two things.
    """
    try:
        fields, prose = _in_json(text)
    except ValueError:
        fields, prose = [], text
    if prose.count("{") > prose.count("}"):  # cut short
        return []
    fields += [(found[1], found[3] or found[4]) for found in _NEARLY_JSON.finditer(prose)]
    fields += [(line[1], line[2].strip(" \t\r*_")) for line in _LABELLED.finditer(prose)]
    return [(name.strip().lower(), value) for name, value in fields]


def _in_json(text: str) -> tuple[list[tuple[str, Json]], str]:
    """The fields of the reply's objects, and the text around them. Raises `ValueError` unless all are valid."""
    fields: list[tuple[str, Json]] = []
    prose, end = [], 0
    while opening := _OPENING.search(text, end):
        prose.append(text[end : opening.start()])
        record, end = load_at(text, opening.start())
        fields += record.items()
    return fields, "\n".join([*prose, text[end:]])
