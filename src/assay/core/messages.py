"""The one reader of messages: how a log in any vendor's shape, or a logged response, becomes the fields of a case.

Every shape is first read into turns in OpenAI's chat shape. A turn of role `tool` is evidence, and its `origin` says
of which kind. A turn is marked `unseen` where the model was shown something that cannot be read here, such as an image.
"""

from collections.abc import Iterator, Mapping
from itertools import groupby, pairwise
from typing import Literal

from assay.core.errors import InputError
from assay.core.jsontext import Json, dumps, plain
from assay.core.parts import without_parts

Speaker = Literal["system", "user", "tool", "assistant"]

_ROLES: dict[Speaker, tuple[str, ...]] = {
    "system": ("system", "developer"),
    "user": ("user", "human", "customer", "client"),
    "tool": ("tool", "function", "ipython", "observation"),
    "assistant": ("assistant", "ai", "model", "agent", "bot", "aimessagechunk"),
}
_ROLE_OF = {name: role for role, names in _ROLES.items() for name in names}
# Each vendor has more sorts of call, for the tools that it hosts: `mcp_call`, `server_tool_use`.
_CALLS = ("_call", "tool_use")
_RESULTS = ("_call_output", "tool_result")
_RETURNED = ("output", "outputs", "results", "result")
_ABOUT_AN_ITEM = ("type", "id", "call_id", "status", *_RETURNED)
_DOCUMENTS = ("document", "search_result")
_MEDIA = ("image", "image_url", "screenshot", "file", "audio", "video", "image_result", "web_search_result")
"""How the types of parts end whose content is a picture, sound, a file, or sealed."""


def role_of(name: str) -> Speaker | None:
    """The speaker, by any of the names that vendors and frameworks give one."""
    return _ROLE_OF.get(name.lower())


def text_of_content(content: Json) -> str:
    """The text of a message, whose content may be a list of parts. Images and sound have none."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and all(isinstance(part, dict) and "type" in part for part in content):
        texts = (part.get("text", part.get("refusal")) for part in content)
        return "\n".join(text for text in texts if isinstance(text, str))
    return dumps(content)


def listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]


def _is(item: Json, endings: tuple[str, ...]) -> bool:
    return isinstance(item, dict) and str(item.get("type")).endswith(endings)


def is_item(message: Json) -> bool:
    """Whether it is a call or a result that stands alone, as in the Responses API."""
    return _is(message, _CALLS + _RESULTS) and "role" not in message


def _is_document(part: Json) -> bool:
    return _is(part, _DOCUMENTS) and part["type"] in _DOCUMENTS and "source" in part


def _is_media(part: Json) -> bool:
    """A record that a tool returns may have such a `type` too, but holds no link to a file's bytes."""
    links = ("source", "image_url", "file", "file_id", "file_data", "file_url", "input_audio", "encrypted_content")
    return _is(part, _MEDIA) and not part.keys().isdisjoint(links)


def _speaker(message: Json) -> dict[str, Json]:
    """A role that no API has, such as `planner`, is an agent's name."""
    role = message.get("role", message.get("type")) if isinstance(message, dict) else None
    if not isinstance(role, str):
        raise InputError("each of `messages` must be an object with a `role`")
    known = role_of(role)
    return {"role": known or "assistant", "name": message.get("name") or (None if known else role)}


def _document_text(part: dict[str, Json]) -> str:
    """Empty for a PDF, a link or an uploaded file."""
    source = part["source"] if isinstance(part["source"], dict) else {}
    body = source.get("data") if source.get("type") == "text" else source.get("content", part.get("content"))
    texts = (part.get("title"), part.get("context"), text_of_content(body))
    return "\n\n".join(text for text in texts if text and isinstance(text, str)) if body else ""


def _evidence(text: str, origin: str, *, unseen: bool = False) -> dict[str, Json]:
    return {"role": "tool", "content": text, "origin": origin} | ({"unseen": True} if unseen else {})


def _result_turns(result: Json, origin: str) -> Iterator[dict[str, Json]]:
    """A turn for each document in a tool's result, and one for the rest of it."""
    if _is(result, ("fetch_result",)):
        result = result.get("content")
    parts = listed(result)
    rest = [part for part in parts if not (_is_document(part) or _is_media(part))]
    for text in map(_document_text, filter(_is_document, parts)):
        yield _evidence(text, origin, unseen=not text)
    if any(map(_is_media, parts)):
        yield _evidence("", origin, unseen=True)
    if rest or not parts:
        has_text = all(isinstance(part, dict) and ("text" in part or "type" not in part) for part in rest)
        whole = rest if isinstance(result, list) else result
        yield _evidence(text_of_content(whole) if has_text or not isinstance(whole, list) else dumps(whole), origin)


def _search_turns(results: Json, origin: str) -> Iterator[dict[str, Json]]:
    """A hosted search lists its results only on request, and a web search gives only a snippet of each page."""
    for found in listed(results or []):
        if isinstance(found, dict) and isinstance(text := found.get("text") or found.get("snippet"), str):
            yield _evidence(text, origin)
    if results is None or origin == "web_search":
        yield _evidence("", origin, unseen=True)
    elif not results:
        yield _evidence("[]", origin)


def _answered_call(result: dict[str, Json]) -> dict[str, Json]:
    ids = (result[key] for key in ("tool_call_id", "call_id", "tool_use_id") if isinstance(result.get(key), str))
    return {"tool_call_id": found} if (found := next(ids, None)) else {}


def _link(calls: list[dict[str, Json]], result: dict[str, Json], source: int) -> None:
    """Note on a call where its result is. A result with no id answers the first call that has none yet."""
    if wanted := result.get("tool_call_id"):
        own = [call for call in calls if wanted in (call.get("call_id"), call.get("id"))]
    else:
        own = [call for call in calls if "result_sources" not in call] or calls[-1:]
    if own and result.get("origin") not in _DOCUMENTS:
        own[0].setdefault("result_sources", []).append(source)


def _item_turns(item: dict[str, Json]) -> Iterator[dict[str, Json]]:
    """A hosted tool's call has no name but its type, and holds its own result."""
    kind = item["type"].removesuffix("_call")
    if _is(item, _RESULTS):
        hosted = kind.removesuffix("_tool_result")
        results = _result_turns(item.get("output", item.get("content")), "tool" if hosted == kind else hosted)
        yield from (turn | _answered_call(item) for turn in results)
        return
    call = {key: value for key, value in item.items() if key not in _RETURNED}
    if not call.keys() & {"name", "function"}:
        call = {"name": kind, "arguments": {key: value for key, value in item.items() if key not in _ABOUT_AN_ITEM}}
    yield {"role": "assistant", "content": "", "tool_calls": [call], "continues": True}
    if kind in ("file_search", "web_search"):
        yield from _search_turns(item.get("results"), kind)
    elif result := item.get("output") or item.get("outputs") or item.get("results"):
        yield from _result_turns(result, kind)
    elif kind == "code_interpreter":
        yield _evidence("", kind, unseen=True)


def _message_turns(message: Json) -> Iterator[dict[str, Json]]:
    """Anthropic logs calls and results as parts of a turn. LangChain has each call both there and beside it."""
    speaker, content = _speaker(message), message.get("content") or message.get("refusal")
    calls = listed(message.get("tool_calls") or message.get("function_call") or [])
    parts = content if isinstance(content, list) else []
    if speaker["role"] == "tool" and not any(map(is_item, parts)):
        marks = {key: message[key] for key in ("origin", "unseen") if key in message}
        yield from (speaker | turn | marks | _answered_call(message) for turn in _result_turns(content, "tool"))
        return
    speaker |= {"unseen": True} if message.get("unseen") or any(map(_is_media, parts)) else {}
    if any(map(is_item, parts)):
        yield from _mixed_turns(speaker, parts, calls)
    else:
        yield speaker | {"content": text_of_content(content), "tool_calls": calls}
    # They follow the words that they came with, since they are given for the answer to those words.
    for part in filter(_is_document, parts):
        yield from _result_turns(part, part["type"])


def _mixed_turns(speaker: dict[str, Json], content: list[Json], calls: list[Json]) -> Iterator[dict[str, Json]]:
    names = [call.get("function", call) for call in calls if isinstance(call, dict)]
    beside = {str(call.get("name") if isinstance(call, dict) else call) for call in names}
    for are_results, same in groupby(content, lambda part: _is(part, _RESULTS)):
        parts = list(same)
        text = "" if are_results else text_of_content(parts)
        if text or (not are_results and speaker["role"] == "assistant"):
            yield speaker | {"content": text}
        for part in filter(is_item, parts):
            yield from _item_turns(part) if are_results or str(part.get("name")) not in beside else ()
    if calls:
        yield {"role": "assistant", "content": "", "tool_calls": calls, "continues": True}


def _chat_turns(messages: list[Json]) -> Iterator[dict[str, Json]]:
    for message in without_parts(messages):
        if is_item(message):
            yield from _item_turns(message)
        elif not _is_unspoken(message):
            yield from _message_turns(message)


def _is_unspoken(item: Json) -> bool:
    """Private reasoning, or an API's own note such as a list of tools."""
    if _is(item, ("additional_tools",)):
        return True
    if not isinstance(item, dict) or "role" in item or "type" not in item:
        return False
    return item["type"] == "reasoning" or not item.keys() & {"content", "tool_calls", "data", "kwargs"}


def turns_of(messages: list[Json]) -> list[dict[str, Json]]:
    """The log in OpenAI's chat shape."""
    turns: list[dict[str, Json]] = []
    for turn in _chat_turns(messages):
        calls = turn.pop("tool_calls", [])
        if not (turn.pop("continues", False) and turns and turns[-1]["role"] == "assistant"):
            turns.append(turn)
        if calls:
            turns[-1].setdefault("tool_calls", []).extend(calls)
    return turns


def text_of_result(message: Json) -> str:
    """What a tool's message shows the model, without its pictures and files."""
    return "\n".join(turn["content"] for turn in turns_of([message]) if turn["content"])


def split_calls(messages: list[Json]) -> tuple[list[Json], list[Json]]:
    """The turns without their calls, and every call of them."""
    turns = turns_of(messages)
    return turns, [call for turn in turns for call in turn.pop("tool_calls", ())]


def _is_reply(message: Json) -> bool:
    return isinstance(message, dict) and message.get("role") == "assistant"


def _is_output(item: Json) -> bool:
    """A structured answer may have a `type` too, such as `phone_call`."""
    if _is(item, _CALLS):
        return item["type"] in ("tool_use", "tool_call", "function_call") or not item.keys().isdisjoint(
            ("call_id", "status")
        )
    return _is(item, ("message",)) and "role" in item


def _output(response: Json) -> list[Json] | None:
    """What the model wrote, from within the envelopes of a batch, a chat completion or a response."""
    if _is_reply(response):
        return [response]
    if isinstance(response, dict):
        if "status_code" in response and isinstance(response.get("body"), dict):
            return _output(response["body"]) or []
        if "model" in response and response.get("choices") == []:  # the request failed
            return []
        response = response.get("output" if response.get("object") == "response" else "choices")
    if not (isinstance(response, list) and response):
        return None
    if all(isinstance(one, dict) and _is_reply(one.get("message")) for one in response):
        if len(response) > 1:
            raise InputError(f"the response holds {len(response)} choices; give each a row of its own")
        return [response[0]["message"]]
    is_output = all(_is(item, ("reasoning", "_list_tools")) or _is_output(item) for item in response)
    return response if is_output else None


def fields_of_response(response: Json) -> dict[str, Json] | None:
    """The answer and calls of a logged response, or None if this is not one."""
    if (output := _output(response)) is None:
        return None
    turns, calls = split_calls(output)
    said = (turn["content"] for turn in turns if turn["content"] and turn["role"] == "assistant")
    return {"answer": "\n\n".join(said), "tool_calls": calls or None}


def _last(roles: list[str], wanted: str, *, before: int) -> int | None:
    return next((index for index in reversed(range(before)) if roles[index] == wanted), None)


def _reply_fields(reply: dict[str, Json]) -> dict[str, Json]:
    text, calls = reply["content"], reply.get("tool_calls")
    return {"answer": text or None, "tool_calls": calls} if calls else {"answer": text}


def fields_of_messages(messages: list[Json], given: Mapping[str, Json]) -> dict[str, Json]:
    """Fields that were `given` stand; the log fills in the rest, and adds its sources after theirs."""
    turns = turns_of(messages)
    roles = [turn["role"] for turn in turns]
    end = _last(roles, "assistant", before=len(roles))
    if "answer" in given and (end is None or turns[end]["content"] != given["answer"]):
        end = len(turns)  # the log is the prompt, and the answer came in a column of its own
    if end is None:
        raise InputError("`messages` has no assistant turn to check")
    is_run = _is_run(turns, end)
    if is_run and given.get("steps"):
        raise InputError("both `steps` and `messages` hold a run; give one of them")
    return _fields(turns, end, given, is_run=is_run)


def _is_run(turns: list[dict[str, Json]], end: int) -> bool:
    """Agents were at work before the answer: they called tools, have names, or spoke one after another."""
    spoken = [turn for turn in turns[:end] if turn["role"] == "assistant"]
    follow = any(one["role"] == next_one["role"] == "assistant" for one, next_one in pairwise(turns[: end + 1]))
    return follow or any("tool_calls" in turn or turn.get("name") for turn in spoken)


def _fields(turns: list[dict[str, Json]], end: int, given: Mapping[str, Json], *, is_run: bool) -> dict[str, Json]:
    asked = _last([turn["role"] for turn in turns], "user", before=end)

    fields = _reply_fields(turns[end]) if end < len(turns) else {}
    sources, open_sources = (listed(plain(given.get(name, []))) for name in ("sources", "open_sources"))
    history = listed(plain(given.get("history", [])))
    steps, question, recent = [], None if asked is None else "", len(sources)
    latest_calls: list[dict[str, Json]] = []
    has_unseen_evidence = any(turn.get("unseen") and turn["role"] == "tool" for turn in turns[:end])
    # What came after the answer was not known when it was written, so it is no evidence for it.
    for index, turn in enumerate(turns[:end]):
        role, text = turn["role"], turn["content"]
        if role == "user":
            question, recent = None if index == asked else text, len(sources)
        elif role == "assistant" and is_run:
            known = {"sources": len(sources), "turns": len(history)}
            known |= {"closed_from": recent} if question and not has_unseen_evidence else {}
            steps.append(_reply_fields(turn) | {"agent": turn.get("name"), "question": question, "known": known})
        if index == asked:
            fields["question"] = text
            if any(later["role"] == "assistant" for later in turns[index:end]):
                fields["question_at"] = len(history)
        elif is_source(turn):
            # Results from before the user's latest turn were not fetched for this answer.
            is_open = role == "system" or has_unseen_evidence or index < (asked or 0)
            open_sources += [len(sources)] * is_open
            if role == "tool":
                _link(latest_calls, turn, len(sources))
            sources.append(text)
        elif "tool_calls" in turn:
            calls = [dict(call) if isinstance(call, dict) else call for call in turn["tool_calls"]]
            waiting = latest_calls if index and "tool_calls" in turns[index - 1] else []
            latest_calls = [*waiting, *(call for call in calls if isinstance(call, dict))]
            history.append(turn | {"tool_calls": calls})
        elif role != "tool":
            history.append(turn)
    found: dict[str, Json] = {"sources": sources, "open_sources": open_sources} if sources else {}
    found |= {"history": history, "steps": steps} if is_run else {}
    found |= {"unseen": True} if any(turn.get("unseen") for turn in turns[:end]) else {}
    return {**fields, "history": history, **given, **found}


def is_source(turn: Mapping[str, Json]) -> bool:
    """Whether a turn becomes one of a case's sources."""
    return turn["role"] == "system" or (turn["role"] == "tool" and bool(turn["content"] or not turn.get("unseen")))


def fields_of_prompt(turns: list[dict[str, Json]], given: Mapping[str, Json]) -> dict[str, Json]:
    """The fields of a reply's case, from turns that all came before it."""
    return _fields(turns, len(turns), given, is_run=False)
