"""Anthropic's Messages API."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress

from assay.core.errors import InputError
from assay.core.jsontext import Json, digest
from assay.core.messages import listed
from assay.models.endpoint import anthropic_request
from assay.wire.base import (
    RANDOM_ID_CHARS,
    BrokenStreamError,
    Kept,
    ModelReply,
    Object,
    Recall,
    Release,
    StreamCodec,
    UnreadableReplyError,
    field_of,
    kind_of,
    objects,
    one_object,
    only,
    prompts_so_far,
    string,
    without,
)
from assay.wire.items import ItemProtocol, ItemStream, TextItem, answer_of
from assay.wire.sse import encode_event

_FRAME = ("id", "type", "role", "model", "usage", "container")
"""The fields around the content that are known to hold none of the model's text."""
_OF_THE_END = ("stop_reason", "stop_sequence", "stop_details", "container")
_OWN_SIGNATURE = "assay_"
"""Given to a thinking block that its server did not sign, so that it can be found again."""
_SEALED_CHARS = 64
"""A shorter signature may be a placeholder, which some servers give to every block."""
_QUOTED_FROM_UNSEEN = ("page_location", "web_search_result_location")
_DELTAS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


def _thinking_key(blocks: list[Json], place: int, prompt: str) -> str:
    """By its signature, else the random ids of the calls beside it, else the whole conversation up to it."""
    signature = str(field_of(blocks[place], "signature"))
    if len(signature) >= _SEALED_CHARS:
        return f"thinking {digest(signature)}"
    calls = [str(block.get("id")) for block in blocks if kind_of(block) == "tool_use"]
    is_random = calls and all(len(call) >= RANDOM_ID_CHARS for call in calls)
    earlier = [*map(kind_of, blocks[:place])].count("thinking")
    return f"thinking {digest([signature, earlier, calls, None if is_random else prompt])}"


def _restored(message: Json, prompt: str, recall: Recall) -> Json:
    """The API turns away a thinking block whose text has changed, so the text that was dropped is put back."""
    if field_of(message, "role") != "assistant" or not isinstance(message.get("content"), list):
        return message
    blocks = []
    for place, block in enumerate(message["content"]):
        is_dropped = kind_of(block) == "thinking" and not block.get("thinking")
        if is_dropped and (kept := recall(_thinking_key(message["content"], place, prompt), 1)):
            blocks.append(kept[0])
        elif not (is_dropped and str(block.get("signature")).startswith(_OWN_SIGNATURE)):
            blocks.append(block)
    return message | {"content": blocks}


def _quotations(blocks: list[Object]) -> Iterator[Object]:
    """The API copies a citation's text from its source, and it is all that can be read of a PDF or a web page."""
    cited = (citation for block in blocks for citation in objects(block.get("citations")))
    texts = (string(one.get("cited_text")) for one in cited if kind_of(one) in _QUOTED_FROM_UNSEEN)
    for text in filter(None, dict.fromkeys(texts)):
        yield {"role": "tool", "content": text, "origin": "citation", "unseen": True}


class AnthropicMessages(ItemProtocol):
    path = "messages"

    def __init__(self, body: Object, recall: Recall) -> None:
        if not isinstance(body.get("messages"), list):
            raise InputError("`messages` must be a list")
        self.messages = [{"role": "system", "content": body["system"]}] if body.get("system") else []
        self.messages += body["messages"]
        *prompts, self._prompt = prompts_so_far(body["messages"], body.get("system"))
        turns = zip(body["messages"], prompts, strict=True)
        self.body = body | {"messages": [_restored(message, prompt, recall) for message, prompt in turns]}
        self.tools = body.get("tools") or None
        self.is_structured = bool(field_of(body.get("output_config"), "format") or body.get("output_format"))

    def texts(self, items: list[Object]) -> list[TextItem]:
        """Citations cut a sentence into blocks, so blocks that follow one another are one text."""
        texts: list[TextItem] = []
        is_apart = False
        for place, block in enumerate(items):
            if kind_of(block) == "text":
                texts.append(TextItem(place, "\n\n" * is_apart, string(block.get("text"))))
            is_apart = bool(texts) and kind_of(block) != "text"
        return texts

    def calls(self, items: list[Object]) -> list[int]:
        return [place for place, block in enumerate(items) if kind_of(block) == "tool_use"]

    def is_reasoning(self, item: Object) -> bool:
        return kind_of(item) in ("thinking", "redacted_thinking")

    def sealed(self, item: Object) -> Object:
        if kind_of(item) != "thinking" or not item.get("thinking"):
            return item
        return {"type": "thinking", "thinking": "", "signature": item.get("signature") or _OWN_SIGNATURE + digest(item)}

    def with_text(self, item: Object | None, text: str, release: Release) -> list[Object]:
        """The API takes no empty block back, and a client that asked for JSON would try to parse a notice."""
        return [{"type": "text", "text": text}] if text and not (release.notice and self.is_structured) else []

    def read_reply(self, body: Object) -> list[ModelReply]:
        if not isinstance(body.get("content"), list):
            raise UnreadableReplyError("it has no content")
        blocks = objects(body["content"])
        calls = [blocks[place] for place in self.calls(blocks)]
        hosted = [block for block in blocks if kind_of(block).endswith(("_tool_use", "_tool_result"))]
        # A toolset is declared by its type alone, and its calls name their tools.
        tools = self.tools and [
            *listed(self.tools),
            *(only(one, ("name",)) for one in calls if one.get("toolset_name")),
        ]
        made = [only(call, ("id", "name", "input")) for call in calls]
        ending = string(body.get("stop_reason"))
        return [ModelReply(answer_of(self.texts(blocks)), made, ending, tools, [*hosted, *_quotations(blocks)])]

    def write_reply(self, body: Object, releases: Sequence[Release]) -> Object:
        [release] = releases
        content = self.released_items(body["content"], release)
        if release.notice:
            details = {"type": "refusal", "category": None, "explanation": release.notice}
            body = only(body, _FRAME) | {"stop_reason": "refusal", "stop_sequence": None, "stop_details": details}
        elif release.text is not None:
            ending = body.get("stop_reason") if release.keeps_calls else "end_turn"
            body = only(body, (*_FRAME, "stop_sequence")) | {"stop_reason": ending}
        return body | {"content": content}

    def to_keep(self, body: Object, written: Object) -> Iterator[Kept]:
        sent, place = written["content"], -1
        for block in body["content"]:
            if (sealed := self.sealed(block)) != block and sealed in sent[place + 1 :]:
                place = sent.index(sealed, place + 1)
                # A sealed signature holds the thinking itself, so whoever sends it back is given nothing more.
                shared = block if len(str(block.get("signature"))) >= _SEALED_CHARS else None
                yield Kept(0, [_thinking_key(sent, place, self._prompt)], block, shared)

    def stream(self, *, keeps_reasoning: bool) -> StreamCodec:
        return _MessageStream(self, keeps_reasoning=keeps_reasoning)

    @classmethod
    def error_event(cls, error: Object) -> str:
        return encode_event(error, "error")

    @classmethod
    def ask(cls, model: str, messages: list[Object], options: Object) -> Object:
        return anthropic_request(model, messages, options)


def _event(kind: str, **fields: Json) -> str:
    return encode_event({"type": kind} | fields, kind)


class _MessageStream(ItemStream):
    def __init__(self, protocol: AnthropicMessages, *, keeps_reasoning: bool) -> None:
        super().__init__(protocol, keeps_reasoning=keeps_reasoning)
        self._message: Object = {}
        self._blocks: list[tuple[Object, dict[str, list[Json]]]] = []
        """Each block as it began, with the pieces of each of its fields."""
        self._is_stopped, self._is_in_order = False, True

    def take(self, event: Object | None) -> list[tuple[int, str]]:
        event = event or {}
        match kind_of(event):
            case "message_start":
                self._message = one_object(event.get("message"))
                self._blocks = [(block, {}) for block in objects(self._message.get("content"))]
            case "content_block_start":
                block, kinds = one_object(event.get("content_block")), [kind_of(one) for one, _ in self._blocks]
                self._blocks.append((block, {}))
                if kind_of(block) == "text":
                    return [(0, "\n\n" * ("text" in kinds and kinds[-1] != "text") + string(block.get("text")))]
            case "content_block_delta":
                return self._take_delta(event.get("index"), one_object(event.get("delta")))
            case "message_delta":
                counted = {name: n for name, n in one_object(event.get("usage") or {}).items() if n is not None}
                usage = one_object(self._message.get("usage") or {}) | counted
                others = without(event, ("type", "delta", "content"))
                self._message |= others | without(one_object(event.get("delta")), ("content",)) | {"usage": usage}
            case "message_stop":
                self._is_stopped = True
        return []

    def _take_delta(self, place: Json, delta: Object) -> list[tuple[int, str]]:
        if not (isinstance(place, int) and 0 <= place < len(self._blocks)):
            raise UnreadableReplyError("it adds to a block that it has not begun")
        pieces, kind = self._blocks[place][1], kind_of(delta)
        self._is_in_order &= place == len(self._blocks) - 1
        if kind == "citations_delta":
            pieces.setdefault("citations", []).append(one_object(delta.get("citation")))
        for name in [_DELTAS[kind]] if kind in _DELTAS else without(delta, ("type", "citation")):
            pieces.setdefault(name, []).append(string(delta.get(name)))
        return [(0, pieces["text"][-1])] if kind == "text_delta" and self._is_in_order else []

    def _items(self) -> list[Object]:
        blocks = []
        for begun, pieces in self._blocks:
            block = begun | {
                name: string(begun.get(name)) + "".join(pieces[name]) for name in without(pieces, ("citations",))
            }
            if "citations" in pieces:
                block["citations"] = [*objects(begun.get("citations")), *pieces["citations"]]
            if arguments := block.pop("partial_json", ""):
                block["input"] = arguments  # a call that was cut off stays text, which the checks refuse
                with suppress(ValueError, RecursionError):
                    block["input"] = json.loads(arguments)
            blocks.append(block)
        return blocks

    @property
    def has_ended(self) -> bool:
        return self._is_stopped

    @property
    def id(self) -> Json:
        return self._message.get("id")

    def so_far(self) -> dict[int, ModelReply]:
        return dict(enumerate(self._protocol.read_reply(self._message | {"content": self._items()})))

    def whole(self) -> Object:
        if not (self._is_stopped or self._message.get("stop_reason")):
            raise BrokenStreamError
        return self._message | {"content": self._items()}

    def _begin(self) -> str:
        empty: Object = {"content": [], "stop_reason": None, "stop_sequence": None}
        return _event("message_start", message=only(self._message, _FRAME) | empty)

    def _start_text(self, place: int, item: Object) -> str:
        return _event("content_block_start", index=place, content_block={"type": "text", "text": ""})

    def _more_text(self, place: int, item: Object, text: str) -> str:
        return _event("content_block_delta", index=place, delta={"type": "text_delta", "text": text})

    def _tell(self, place: int, item: Object, sent: str | None) -> Iterator[str]:
        kind, deltas = kind_of(item), []
        if kind == "text":
            deltas = [{"type": "citations_delta", "citation": one} for one in objects(item.get("citations"))]
            deltas += [{"type": "text_delta", "text": rest}] if (rest := item["text"][len(sent or "") :]) else []
            item = without(item, ("citations",)) | {"text": ""}
        elif kind == "thinking":
            deltas = [
                {"type": f"{name}_delta", name: item[name]} for name in ("thinking", "signature") if item.get(name)
            ]
            item = item | {"thinking": "", "signature": ""}
        elif kind.endswith("tool_use"):
            arguments = item["input"] if isinstance(item.get("input"), str) else json.dumps(item.get("input") or {})
            deltas, item = [{"type": "input_json_delta", "partial_json": arguments}], item | {"input": {}}
        if sent is None:
            yield _event("content_block_start", index=place, content_block=item)
        yield from (_event("content_block_delta", index=place, delta=delta) for delta in deltas)
        yield _event("content_block_stop", index=place)

    def relay(self, event: Object) -> str:
        kind = "".join(kind_of(event).split())
        return "" if kind in ("message_delta", "message_stop") else encode_event(event, kind)

    def finish(self, body: Object, *, relayed: bool) -> str:
        events = "" if relayed else self._tell_all(body["content"])
        others = without(body, (*_FRAME, *_OF_THE_END, "content"))
        events += _event("message_delta", delta=only(body, _OF_THE_END), usage=body.get("usage"), **others)
        return events + _event("message_stop")
