"""How an OpenAI `messages` log becomes the fields of a case."""

from collections.abc import Mapping

from assay.core.errors import InputError
from assay.core.jsontext import Json, dumps, plain

_ROLES = {"developer": "system", "function": "tool", "human": "user", "ai": "assistant"}


def text_of_content(content: Json) -> str:
    """The text of a message, whose content may be a list of parts. Images and sound have none."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and all(isinstance(part, dict) and "type" in part for part in content):
        texts = (part.get("text", part.get("refusal")) for part in content)
        return "\n".join(text for text in texts if isinstance(text, str))
    return dumps(content)


def _role(message: Json) -> str:
    role = message.get("role", message.get("type")) if isinstance(message, dict) else None
    if not isinstance(role, str):
        raise InputError("each of `messages` must be an object with a `role`")
    return _ROLES.get(role.lower(), role.lower())


def _last(roles: list[str], wanted: str, *, before: int) -> int | None:
    return next((index for index in reversed(range(before)) if roles[index] == wanted), None)


def _reply_fields(reply: dict[str, Json]) -> dict[str, Json]:
    calls = reply.get("tool_calls") or ([reply["function_call"]] if reply.get("function_call") else None)
    text = text_of_content(reply.get("content") or reply.get("refusal"))
    return {"answer": text or None, "tool_calls": calls} if calls else {"answer": text}


def fields_of_messages(messages: list[Json], given: Mapping[str, Json]) -> dict[str, Json]:
    """Fields that were `given` stand; the log fills in the rest, and adds its sources after theirs."""
    roles = [_role(message) for message in messages]
    end = _last(roles, "assistant", before=len(roles))
    if "answer" in given and (end is None or text_of_content(messages[end].get("content")) != given["answer"]):
        end = len(messages)  # the log is the prompt, and the answer came in a column of its own
    if end is None:
        raise InputError("`messages` has no assistant turn to check")
    asked = _last(roles, "user", before=end)

    fields = _reply_fields(messages[end]) if end < len(messages) else {}
    sources = plain(given.get("sources", []))
    sources = sources if isinstance(sources, list) else [sources]
    open_sources, history = list(given.get("open_sources", ())), []
    # What came after the answer was not known when it was written, so it is no evidence for it.
    for index, (role, message) in enumerate(zip(roles[:end], messages, strict=False)):
        text = text_of_content(message.get("content"))
        if index == asked:
            fields["question"] = text
        elif role in ("system", "tool"):
            open_sources += [len(sources)] * (role == "system")
            sources.append(text)
        else:
            history.append({**message, "role": role})
    found = {"sources": sources, "open_sources": open_sources} if sources else {}
    return {**fields, "history": history, **given, **found}
