"""OpenAI's Responses API, in which the upstream may keep the history and run tools of its own."""

from collections.abc import Iterator, Sequence
from itertools import count

from assay.core.errors import InputError
from assay.core.jsontext import Json, digest
from assay.core.messages import listed
from assay.wire.base import (
    BrokenStreamError,
    Kept,
    ModelReply,
    Object,
    Recall,
    Release,
    StreamCodec,
    UnreadableReplyError,
    field_of,
    free_text_call,
    kind_of,
    objects,
    one_object,
    only,
    string,
    without,
)
from assay.wire.items import ItemProtocol, ItemStream, TextItem, answer_of
from assay.wire.openai_history import OWN_ID, History, is_sealed, loaded_tools
from assay.wire.sse import encode_event

_FRAME = (
    *("id", "object", "created_at", "completed_at", "model", "service_tier", "usage", "status"),
    *("instructions", "tools", "tool_choice", "parallel_tool_calls", "metadata", "temperature", "top_p"),
    *("previous_response_id", "conversation"),
)
"""The fields around the output that are known to hold none of the model's text."""
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_FILTERED = {"reason": "content_filter"}
_SEARCH_RESULTS = "file_search_call.results"
_DO_NOT_ACT = ("mcp_approval_request", "tool_search_call")
# For each type of part or call: the field that holds its text, and the name of the events that tell it.
_TOLD = {
    "output_text": ("text", "output_text"),
    "refusal": ("refusal", "refusal"),
    "function_call": ("arguments", "function_call_arguments"),
    "custom_tool_call": ("input", "custom_tool_call_input"),
}


def _parts(item: Object) -> list[Object]:
    return objects(item.get("content")) if kind_of(item) == "message" else []


def _text(item: Object) -> str:
    return "\n\n".join(filter(None, (string(part.get(name)) for part in _parts(item) for name in ("text", "refusal"))))


def _text_part(text: str) -> Object:
    return {"type": "output_text", "text": text, "annotations": []}


def _call(item: Object) -> Object:
    if kind_of(item) == "function_call":
        return {"name": item.get("name"), "arguments": item.get("arguments"), "id": item.get("call_id")}
    if kind_of(item) == "custom_tool_call":
        return free_text_call(item)
    return {"name": item.get("type"), "arguments": without(item, ("type", "id", "call_id", "status", "execution"))}


def _flattened(tools: Sequence[Json], namespaces: Sequence[Json]) -> list[Json]:
    """Where two namespaces have a tool of one name, the one that was called counts."""
    spaced = [(field_of(tool, "name"), tool) for tool in tools if kind_of(tool) == "namespace"]
    inner = [(space, one) for space, tool in spaced for one in listed(tool.get("tools") or [])]
    ranked = [(None, tool) for tool in tools if kind_of(tool) != "namespace"] + inner
    ranked.sort(key=lambda pair: pair[0] in namespaces)
    return list({str(field_of(tool, "name") or index): tool for index, (_, tool) in enumerate(ranked)}.values())


class OpenAIResponses(ItemProtocol):
    path = "responses"

    def __init__(self, body: Object, recall: Recall) -> None:
        if body.get("background"):
            raise InputError("a background response is fetched later, where it is not checked")
        self._history = History(body, recall)
        self.body = self._history.body
        self.messages = [{"role": "system", "content": body["instructions"]}] if body.get("instructions") else []
        self.messages += self._history.messages
        self._declared = [*listed(body.get("tools") or []), *self._history.tools]
        self.tools = _flattened(self._declared, ()) or None
        self.is_structured = field_of(body.get("text"), "format") not in (None, {"type": "text"})
        included = listed(body.get("include") or [])
        if "file_search" in map(kind_of, self._declared) and _SEARCH_RESULTS not in included:
            self.body = self.body | {"include": [*included, _SEARCH_RESULTS]}

    def texts(self, items: list[Object]) -> list[TextItem]:
        """Commentary is the answer only where there is no other."""
        said = [(place, item) for place, item in enumerate(items) if kind_of(item) == "message"]
        final = [(place, item) for place, item in said if item.get("phase") != "commentary"] or said
        filled = [(place, text) for place, item in final if (text := _text(item))] or [(p, "") for p, _ in final[:1]]
        return [TextItem(place, "\n\n" * bool(number), text) for number, (place, text) in enumerate(filled)]

    def calls(self, items: list[Object]) -> list[int]:
        answered = [item.get("call_id") for item in items if kind_of(item).endswith("_output")]

        def is_clients(item: Object) -> bool:
            if kind_of(item) == "mcp_approval_request":
                return True
            is_call = "call_id" in item or kind_of(item) in ("function_call", "custom_tool_call")
            is_hosted = item.get("execution") == "server" or kind_of(item.get("environment")) == "container_reference"
            has_run = kind_of(item) == "program" or (item.get("call_id") or False) in answered
            return is_call and not (is_hosted or has_run or kind_of(item).endswith("_output"))

        return [place for place, item in enumerate(items) if is_clients(item)]

    def is_reasoning(self, item: Object) -> bool:
        return kind_of(item) == "reasoning"

    def sealed(self, item: Object) -> Object:
        if not self.is_reasoning(item) or not (item.get("summary") or item.get("content")):
            return item
        return only(item, ("id", "type", "status", *["encrypted_content"] * is_sealed(item))) | {"summary": []}

    def with_text(self, item: Object | None, text: str, release: Release) -> list[Object]:
        """A client that asked for JSON would try to parse a notice that came as text."""
        parts = [] if release.notice and self.is_structured else [_text_part(text)]
        parts += [{"type": "refusal", "refusal": release.notice}] if release.notice else []
        named = only(item, ("id", "phase")) if item else {"id": f"{OWN_ID}{digest([self.body, text])[:24]}"}
        return [named | {"type": "message", "role": "assistant", "status": "completed", "content": parts}]

    def read_reply(self, body: Object) -> list[ModelReply]:
        if not isinstance(body.get("output"), list):
            raise UnreadableReplyError("it has no output")
        items = objects(body["output"])
        texts, places = self.texts(items), self.calls(items)
        calls, answers = [items[place] for place in places], {one.place for one in texts}
        ending = {"incomplete": "length", "failed": "error"}.get(status := string(body.get("status")), status)
        ending = "refusal" if any(part.get("refusal") for item in items for part in _parts(item)) else ending
        others = [item for place, item in enumerate(items) if place not in answers and place not in places]
        hosted = [item for item in others if kind_of(item) not in ("message", "reasoning")]
        made, commentary = [_call(item) for item in calls], "\n\n".join(filter(None, map(_text, others)))
        return [ModelReply(answer_of(texts), made, ending, self._tools(body, calls), hosted, commentary)]

    def _tools(self, body: Object, calls: list[Object]) -> list[Json] | None:
        """A stored prompt brings tools of its own. A built-in tool has no name, and goes by the type of its calls."""
        stored = objects(body.get("tools")) if self.body.get("prompt") else []
        known = [*stored, *self._declared, *loaded_tools(body["output"])]
        if not known or self._history.has_unseen_tools:
            return None
        kinds = sorted({kind_of(call) for call in calls} - _TOLD.keys())
        built_in = [{"name": kind, "annotations": {"readOnlyHint": kind in _DO_NOT_ACT}} for kind in kinds]
        return _flattened(known, [call.get("namespace") for call in calls]) + built_in

    def write_reply(self, body: Object, releases: Sequence[Release]) -> Object:
        [release] = releases
        items = body["output"]
        if not release.keeps_commentary:
            answers = {one.place for one in self.texts(items)}
            items = [
                item | {"content": [_text_part("")]} if kind_of(item) == "message" and place not in answers else item
                for place, item in enumerate(items)
            ]
        if release.text is not None:
            details = body.get("incomplete_details") if release.keeps_calls else None
            body = only(body, _FRAME) | {"error": None, "incomplete_details": details}
            body |= {"status": "incomplete", "incomplete_details": _FILTERED} if release.notice else {}
        return without(body, ("output_text",)) | {"output": self.released_items(items, release)}

    def to_keep(self, body: Object, written: Object) -> Iterator[Kept]:
        own, sent = body["output"], written["output"]
        for item in own:
            if self.is_reasoning(item) and item not in sent:
                yield from self._history.reasoning_to_keep(item)
        withheld = [own[place] for place in self.calls(own) if own[place] not in sent]
        rewritten = [sent[one.place] for one in self.texts(sent) if sent[one.place] not in own]
        for item in rewritten:
            yield from self._history.message_to_keep(item)
        correction = next((_text(item | {"content": item["content"][:1]}) for item in rewritten), None)
        yield from self._history.turn_to_keep(body.get("id"), sent, withheld, correction)

    def stream(self, *, keeps_reasoning: bool) -> StreamCodec:
        return _ResponseStream(self, keeps_reasoning=keeps_reasoning)

    @classmethod
    def error_event(cls, error: Object) -> str:
        """The official client raises on an `error` field, and the API's own event has its fields at the top."""
        return encode_event(only(error["error"], ("code", "message", "param")) | error | {"type": "error"}, "error")

    @classmethod
    def ask(cls, model: str, messages: list[Object], options: Object) -> Object:
        body = {"model": model, "input": messages, "store": False} | only(options, ("temperature",))
        body |= {"max_output_tokens": options["max_tokens"]} if "max_tokens" in options else {}
        if schema := options.get("schema"):
            body["text"] = {"format": {"type": "json_schema", "name": "reply", "strict": True, "schema": schema}}
        return body


def _emptied(whole: Object) -> Object:
    if kind_of(whole) == "message":
        return whole | {"content": [], "status": "in_progress"}
    if kind_of(whole) == "output_text":
        return whole | _text_part("")
    return whole | {_TOLD[whole["type"]][0]: ""} if kind_of(whole) in _TOLD else whole


class _ResponseStream(ItemStream):
    def __init__(self, protocol: OpenAIResponses, *, keeps_reasoning: bool) -> None:
        super().__init__(protocol, keeps_reasoning=keeps_reasoning)
        self._response: Object = {}
        self._output: list[Object] = []
        self._pieces: list[str] = []
        """The text so far of the last item, while that is an unfinished message."""
        self._last: Object | None = None
        self._is_in_order = True
        self._numbers = count()

    def take(self, event: Object | None) -> list[tuple[int, str]]:
        event = event or {}
        kind = kind_of(event)
        if kind in ("response.created", *_ENDINGS):
            self._response = one_object(event.get("response"))
            self._last = event if kind in _ENDINGS else None
        elif kind in ("response.output_item.added", "response.output_item.done") and event.get("item") is not None:
            return self._take_item(one_object(event["item"]), event.get("output_index"), kind.endswith("added"))
        elif kind in ("response.output_text.delta", "response.refusal.delta"):
            is_next = event.get("output_index") == len(self._output) - 1 >= 0 and not event.get("content_index")
            self._is_in_order &= is_next and kind == "response.output_text.delta" and bool(self._response)
            if self._is_in_order:
                self._pieces.append(string(event.get("delta")))
                return [] if self._output[-1].get("phase") == "commentary" else [(0, self._pieces[-1])]
        return []

    def _take_item(self, item: Object, place: Json, is_new: bool) -> list[tuple[int, str]]:
        is_known = not is_new and isinstance(place, int) and 0 <= place < len(self._output)
        self._is_in_order &= place == len(self._output) - is_known
        self._output, self._pieces = self._items(), []
        if is_known:
            self._output[place] = item
            return []
        finals = [
            one for one in [*self._output, item] if kind_of(one) == "message" and one.get("phase") != "commentary"
        ]
        self._output.append(item)
        follows_text = finals[-1:] == [item] and any(map(_text, finals[:-1]))
        return [(0, "\n\n")] if self._is_in_order and follows_text else []

    def _items(self) -> list[Object]:
        if not self._pieces:
            return self._output
        return [*self._output[:-1], self._output[-1] | {"content": [_text_part("".join(self._pieces))]}]

    @property
    def has_ended(self) -> bool:
        return self._last is not None

    @property
    def id(self) -> Json:
        return self._response.get("id")

    def so_far(self) -> dict[int, ModelReply]:
        return dict(enumerate(self._protocol.read_reply(self._response | {"output": self._items()})))

    def whole(self) -> Object:
        """Some servers leave out of the last event the items that they have already sent."""
        if self._last is None:
            raise BrokenStreamError
        output, items = objects(self._response.get("output")), self._items()
        is_shifted = self._sent and list(map(kind_of, output[: len(items)])) != list(map(kind_of, items))
        return self._response | {"output": items if is_shifted or not output else output}

    def _event(self, kind: str, fields: Object) -> str:
        kind = f"response.{kind}"
        return encode_event({"type": kind, "sequence_number": next(self._numbers)} | fields, kind)

    def _begin(self) -> str:
        begun: Object = only(self._response, _FRAME) | {"status": "in_progress", "output": [], "usage": None}
        return self._event("created", {"response": begun}) + self._event("in_progress", {"response": begun})

    def _start_text(self, place: int, item: Object) -> str:
        within = {"item_id": item.get("id"), "output_index": place, "content_index": 0}
        added = self._event("output_item.added", {"output_index": place, "item": _emptied(item)})
        return added + self._event("content_part.added", within | {"part": _text_part("")})

    def _more_text(self, place: int, item: Object, text: str) -> str:
        within = {"item_id": item.get("id"), "output_index": place, "content_index": 0}
        return self._event("output_text.delta", within | {"delta": text, "logprobs": []})

    def _tell(self, place: int, item: Object, sent: str | None) -> Iterator[str]:
        within = {"item_id": item.get("id"), "output_index": place}
        if sent is None:
            yield self._event("output_item.added", {"output_index": place, "item": _emptied(item)})
        yield from self._tell_text(item, within, "")
        for index, part in enumerate(_parts(item)):
            here, begun = within | {"content_index": index}, None if index else sent
            if begun is None:
                yield self._event("content_part.added", here | {"part": _emptied(part)})
            yield from self._tell_text(part, here, begun or "")
            for number, note in enumerate(objects(part.get("annotations"))):
                yield self._event(
                    "output_text.annotation.added", here | {"annotation_index": number, "annotation": note}
                )
            yield self._event("content_part.done", here | {"part": part})
        yield self._event("output_item.done", {"output_index": place, "item": item})

    def _tell_text(self, whole: Object, within: Object, sent: str) -> Iterator[str]:
        if kind_of(whole) in _TOLD:
            name, kind = _TOLD[whole["type"]]
            within = within | only(whole, ("name",)) | ({"logprobs": []} if kind == "output_text" else {})
            if rest := string(whole.get(name))[len(sent) :]:
                yield self._event(f"{kind}.delta", within | {"delta": rest})
            yield self._event(f"{kind}.done", within | {name: whole.get(name)})

    def relay(self, event: Object) -> str:
        if kind_of(event) in _ENDINGS:
            return ""
        return encode_event(event | {"sequence_number": next(self._numbers)}, "".join(kind_of(event).split()))

    def finish(self, body: Object, *, relayed: bool) -> str:
        events, ending = "" if relayed else self._tell_all(body["output"]), str(body.get("status"))
        # The official client gives a final response, and with it the notice, only after `response.completed`.
        if f"response.{ending}" not in _ENDINGS or body.get("incomplete_details") == _FILTERED:
            ending = "completed"
        return events + self._event(ending, {"response": body, "assay": body["assay"]})
