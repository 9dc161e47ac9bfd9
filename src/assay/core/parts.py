"""Messages that hold `parts` and no `content`, as Pydantic AI, OpenTelemetry's GenAI conventions and Gemini log them.

Each becomes messages in OpenAI's chat shape, which `assay.core.messages` reads.
"""

from collections.abc import Iterable, Iterator

from assay.core.errors import InputError
from assay.core.jsontext import Json, dumps

Message = dict[str, Json]

_CALLS = ("tool_call", "server_tool_call", "tool-call", "builtin-tool-call")
_RESULTS = ("tool_call_response", "server_tool_call_response", "tool-return", "builtin-tool-return", "retry-prompt")
_UNSPOKEN = ("reasoning", "thinking", "step-start")
_MEDIA = ("blob", "binary", "uri", "file", "uploaded-file", "image-url", "audio-url", "video-url", "document-url")
_UNREADABLE = (*_MEDIA, "compaction", "capability", "speech")
"""The model was shown these, and the log does not hold them as plain text."""
_PYDANTIC_ROLES = {"system-prompt": "system", "user-prompt": "user", "text": "assistant"}
_GEMINI_KINDS = {
    **dict.fromkeys(("functionCall", "function_call"), "tool_call"),
    **dict.fromkeys(("functionResponse", "function_response"), "tool_call_response"),
    **dict.fromkeys(("inlineData", "inline_data", "fileData", "file_data"), "file"),
}
OUTPUT_TOOL = "final_result"
"""How Pydantic AI names the tools whose arguments are a structured answer."""


def has_parts(message: Json) -> bool:
    return isinstance(message, dict) and isinstance(message.get("parts"), list) and not message.get("content")


def is_pydantic_message(message: Json) -> bool:
    return has_parts(message) and message.get("kind") in ("request", "response")


def without_parts(messages: Iterable[Json]) -> Iterator[Json]:
    """Any other message stays as it is. Pydantic AI repeats its instructions in every request, and they count once."""
    instructions = None
    for message in messages:
        if is_pydantic_message(message):
            if message.get("instructions") not in (None, instructions):
                yield {"role": "system", "content": (instructions := message["instructions"])}
            yield from _joined(one for part in message["parts"] for one in _of_pydantic_part(_typed(part)))
        elif has_parts(message) and isinstance(role := message.get("role"), str):
            speaker = {"role": role, "name": message.get("name")}
            yield from _joined(one for part in message["parts"] for one in _of_part(_typed(part), speaker))
        else:
            yield message


def _typed(part: Json) -> Message:
    """The part, with its kind under `type`. Gemini's parts have none, and are known by their keys."""
    if not isinstance(part, dict):
        return {"type": "text", "text": part}
    if kind := part.get("part_kind") or part.get("type") or part.get("kind"):
        return part | {"type": str(kind)}
    if key := next((key for key in _GEMINI_KINDS if isinstance(part.get(key), dict)), None):
        return {**part[key], "type": _GEMINI_KINDS[key]}
    return part | {"type": "reasoning" if part.get("thought") else "text" if "text" in part else ", ".join(part)}


def _first(part: Message, *keys: str) -> Json:
    return next((part[key] for key in keys if part.get(key) is not None), None)


def _of_part(part: Message, speaker: Message) -> Iterator[Message]:
    kind, name, call_id = part["type"], _first(part, "tool_name", "name"), _first(part, "tool_call_id", "id")
    is_answer = str(name).startswith(OUTPUT_TOOL)
    if kind == "text":
        if (text := _first(part, "content", "text")) is None:
            raise InputError("a message has a text part with no text; was it logged with its content left out?")
        yield speaker | {"content": _text(text)}
    elif kind in _CALLS:
        arguments = _first(part, "args", "arguments", kind) or {}
        call = {"name": name, "arguments": arguments, "id": call_id}
        yield speaker | ({"content": _text(arguments)} if is_answer else {"content": "", "tool_calls": [call]})
    elif kind in _RESULTS:
        if not is_answer:
            yield from _result(part, name, call_id)
    elif kind in _UNSPOKEN:
        return
    elif kind in _UNREADABLE or speaker["role"] not in ("assistant", "model"):
        yield speaker | {"content": "", "unseen": True}
    else:
        raise InputError(f"the assistant's message has a part of an unknown kind, `{kind[:100]}`, that cannot be read")


def _of_pydantic_part(part: Message) -> Iterator[Message]:
    """Each part has its own speaker. The framework's notes, such as a request to try again, are not the user's."""
    kind = part["type"]
    if kind in _PYDANTIC_ROLES:
        content = part.get("content")
        for item in map(_typed, content if isinstance(content, list) else [content]):
            if item["type"] != "cache-point":
                as_text = {"type": "text"} if item["type"] in ("text-content", "structured-content") else {}
                yield from _of_part(item | as_text, {"role": _PYDANTIC_ROLES[kind]})
    elif kind in _UNREADABLE:
        yield {"role": "tool", "content": "", "unseen": True}
    elif part.get("tool_name"):
        yield from _of_part(part, {"role": "assistant"})


def _text(value: Json) -> str:
    return value if isinstance(value, str) else dumps(value)


def _result(part: Message, name: Json, call_id: Json) -> Iterator[Message]:
    """A failure is put in the words by which a check knows one, since it may repeat values that the model made up."""
    result = _first(part, "response", "result", "content", part["type"])
    outcome = "retried" if part["type"] == "retry-prompt" else part.get("outcome", "success")
    if outcome != "success":
        result = f"{'Error' if outcome in ('failed', 'interrupted') else f'`{name}` was not run'}: {_text(result)}"
    items = result if isinstance(result, list) else [result]
    rest = [item for item in items if not _is_file(item)]
    if len(rest) < len(items):
        yield {"role": "tool", "content": "", "unseen": True}
        result = rest
    yield {"role": "tool", "content": _text(result), "tool_call_id": call_id}


def _is_file(item: Json) -> bool:
    """A record may have such a kind too, but no media type."""
    is_typed = isinstance(item, dict) and not item.keys().isdisjoint(("media_type", "mime_type"))
    return is_typed and _typed(item)["type"] in _MEDIA


def _joined(messages: Iterable[Message]) -> list[Message]:
    """The neighbouring parts of one speaker are one message."""
    joined: list[Message] = []
    for message in messages:
        if not joined or joined[-1]["role"] != message["role"] or message["role"] == "tool":
            joined.append(message)
            continue
        last = joined[-1]
        text = "\n".join(filter(None, (last["content"], message["content"])))
        calls = [*last.get("tool_calls", ()), *message.get("tool_calls", ())]
        last |= message | {"content": text} | ({"tool_calls": calls} if calls else {})
    return joined
