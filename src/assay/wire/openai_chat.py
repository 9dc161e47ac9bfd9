"""OpenAI's chat completions, which Azure, OpenRouter, DeepSeek, vLLM and Ollama speak too."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from assay.core.errors import InputError
from assay.core.jsontext import Json, digest
from assay.core.messages import listed, text_of_content
from assay.wire.base import (
    RANDOM_ID_CHARS,
    BrokenStreamError,
    Kept,
    ModelReply,
    Object,
    Protocol,
    Recall,
    Release,
    StreamCodec,
    UnreadableReplyError,
    field_of,
    free_text_call,
    objects,
    one_object,
    only,
    prompts_so_far,
    string,
    without,
)
from assay.wire.sse import DONE, encode_event

_FRAME = ("id", "object", "created", "model", "system_fingerprint", "service_tier")
"""The fields around the choices that are known to hold none of the model's text."""
_REQUIRED_BACK = ("reasoning_content", "reasoning_details", "thinking_blocks")
"""The reasoning that DeepSeek, OpenRouter and LiteLLM want sent back in a tool loop."""
_REASONING = (*_REQUIRED_BACK, "reasoning", "reasoning_text", "thinking")
_SEALED = ("type", "id", "index", "format", "data", "signature")
_TOKENS = ("logprobs", "token_ids")
_CALLS = ("tool_calls", "function_call")
_OF_A_CHUNK = ("index", "delta", "message", "finish_reason", "assay")
_SAID_ONCE = ("id", "type", "role", "name")
"""Some servers repeat these in every piece."""
_MOST_CHOICES = 128


def _content(message: Object) -> str:
    """Some servers give a list of parts. Only the text of those is checked, so only that is sent on."""
    content = message.get("content")
    return text_of_content(objects(content)) if isinstance(content, list) and content else string(content or None)


def _sealed(message: Object) -> Object:
    """The reasoning that only the vendor can read."""
    found = {
        name: [only(part, _SEALED) for part in parts if field_of(part, "data") or field_of(part, "signature")]
        for name in _REQUIRED_BACK
        if isinstance(parts := message.get(name), list)
    }
    return {name: parts for name, parts in found.items() if parts}


def _without_reasoning(record: Object) -> Object:
    """Gateways repeat the reasoning in objects of their own. A call's arguments have been checked, and stay."""
    plain = {
        name: _without_reasoning(value) if isinstance(value, dict) and name not in _CALLS else value
        for name, value in record.items()
        if not (name in _REASONING and value)
    }
    return plain | _sealed(record)


def _released(choice: Object, release: Release) -> Object:
    """A choice whose text is replaced is built afresh, since any field of it may echo the text."""
    message = choice["message"]
    if release.text is not None and release.is_same_answer:
        message = message | {"content": release.sent + release.text}
        choice = without(choice, _TOKENS) | {"message": message, "logprobs": None}
    elif release.text is not None:
        calls = only(message, _CALLS) if release.keeps_calls else {}
        reasoning = only(message, _REASONING) if release.keeps_reasoning else _sealed(message)
        said = {"role": "assistant", "content": release.sent + release.text, "refusal": release.notice}
        ending = "content_filter" if release.notice else choice.get("finish_reason") if release.keeps_calls else "stop"
        return only(choice, ("index",)) | {
            "message": said | calls | reasoning,
            "finish_reason": ending,
            "logprobs": None,
        }
    if not release.keeps_reasoning and (plain := _without_reasoning(choice)) != choice:
        choice = without(plain, _TOKENS) | {"logprobs": None}  # the tokens spell out the reasoning too
    if isinstance(message.get("content"), list):
        choice = choice | {"message": choice["message"] | {"content": _content(message)}, "logprobs": None}
    return choice


def _reasoning_keys(messages: list[Json]) -> Iterator[str]:
    """For each message, the key of the reasoning behind it.

    A random call id names a turn even if the app has rewritten earlier ones. Other ids recur between users, so such a
    turn goes by the whole conversation up to it.
    """
    for message, prompt in zip(messages, prompts_so_far(messages), strict=False):
        calls = listed(field_of(message, "tool_calls") or [])
        named = [(str(field_of(call, "id")), str(field_of(field_of(call, "function"), "name"))) for call in calls]
        text = text_of_content(field_of(message, "content")).strip()
        is_random = named and all(len(call_id.replace(name, "")) >= RANDOM_ID_CHARS for call_id, name in named)
        yield f"reasoning {digest(named if is_random else [prompt, text, named])}"


class OpenAIChat(Protocol):
    path = "chat/completions"

    def __init__(self, body: Object, recall: Recall) -> None:
        if not isinstance(body.get("messages"), list):
            raise InputError("`messages` must be a list")
        self.body, self.messages = body, body["messages"]
        self.tools = body.get("tools") or body.get("functions") or None
        self.is_structured = body.get("response_format") not in (None, {"type": "text"})
        self._model_key = f"reasoning of {body.get('model')}"
        if self.tools and recall(self._model_key, 1):  # one look-up spares the rest for a model that does not reason
            self.body = body | {"messages": list(self._with_reasoning(recall))}

    def _with_reasoning(self, recall: Recall) -> Iterator[Json]:
        for message, key in zip(self.messages, _reasoning_keys(self.messages), strict=True):
            kept = recall(key, 1) if field_of(message, "role") == "assistant" else []
            yield message | kept[0] if kept else message

    def read_choice(self, choice: Object) -> ModelReply:
        message = one_object(choice.get("message"))
        audio = one_object(message.get("audio") or {})
        if audio.get("data") and not audio.get("transcript"):
            raise UnreadableReplyError("it has sound with no transcript")
        texts = (_content(message), string(message.get("refusal")), string(audio.get("transcript")))
        calls = [
            free_text_call(one_object(call.get("custom"))) if call.get("type") == "custom" else call
            for call in objects(message.get("tool_calls"))
        ]
        calls += [one_object(message["function_call"])] if message.get("function_call") else []
        ending = "refusal" if message.get("refusal") else string(choice.get("finish_reason"))
        return ModelReply("\n\n".join(filter(None, texts)), calls, ending, self.tools)

    def read_reply(self, body: Object) -> list[ModelReply]:
        if not (choices := objects(body.get("choices"))):
            raise UnreadableReplyError("it has no choices")
        return [self.read_choice(choice) for choice in choices]

    def write_reply(self, body: Object, releases: Sequence[Release]) -> Object:
        """Fields that we do not know leave only if every choice is unchanged."""
        choices = [_released(choice, release) for choice, release in zip(body["choices"], releases, strict=True)]
        is_changed = any(release.text is not None and not release.is_same_answer for release in releases)
        return (only(body, (*_FRAME, "usage")) if is_changed else body) | {"choices": choices}

    def label_reply(self, body: Object, labels: Sequence[Object]) -> Object:
        return body | {"choices": [one | {"assay": label} for one, label in zip(body["choices"], labels, strict=True)]}

    def to_keep(self, body: Object, written: Object) -> Iterator[Kept]:
        for index, (own, sent) in enumerate(zip(body["choices"], written["choices"], strict=True)):
            own, sent = own["message"], sent["message"] | {"role": "assistant"}
            taken = {name: own[name] for name in _REQUIRED_BACK if own.get(name) and own[name] != sent.get(name)}
            if self.tools and taken:
                *_, key = _reasoning_keys([*self.messages, sent])
                # DeepSeek turns away a call that comes back without this field.
                yield Kept(index, [key], taken, dict.fromkeys(only(taken, ("reasoning_content",)), ""))
                yield Kept(index, [self._model_key], {}, {})

    def stream(self, *, keeps_reasoning: bool) -> StreamCodec:
        return _ChatStream(self)

    @classmethod
    def error_event(cls, error: Object) -> str:
        return encode_event(error)

    @classmethod
    def ask(cls, model: str, messages: list[Object], options: Object) -> Object:
        body = {"model": model, "messages": messages} | only(options, ("temperature", "seed", "max_tokens"))
        if "schema" in options:
            form = {"name": "reply", "strict": True, "schema": options["schema"]}
            body["response_format"] = {"type": "json_schema", "json_schema": form}
        return body


def joined(pieces: list[Object]) -> Object:
    """The pieces of a streamed message as one. The client is sent this whole, so it reads just what was checked."""
    by_name: dict[str, list[Json]] = defaultdict(list)
    for piece in pieces:
        for name, value in piece.items():
            if value is not None:
                by_name[name].append(value)
    return {name: _joined(name, values) for name, values in by_name.items()}


def _joined(name: str, values: list[Json]) -> Json:
    if name == "tool_calls":
        return _joined_calls([piece for value in values for piece in objects(value)])
    if all(isinstance(value, str) for value in values):
        return "".join(dict.fromkeys(values) if name in _SAID_ONCE else values)
    if all(isinstance(value, list) for value in values):
        return [item for value in values for item in value]
    return joined(values) if all(isinstance(value, dict) for value in values) else values[-1]


def _joined_calls(pieces: list[Object]) -> list[Object]:
    """Some servers give every call one index, or none, so a new id with a name begins a new call too."""
    calls: list[list[Object]] = []
    by_index: dict[str, list[Object]] = {}
    for piece in pieces:
        index, is_named = str(piece.get("index")), field_of(piece.get("function"), "name")
        if index not in by_index or (is_named and piece.get("id") and piece["id"] != by_index[index][0].get("id")):
            by_index[index] = []
            calls.append(by_index[index])
        by_index[index].append(piece)
    return [joined(call) | {"index": index} for index, call in enumerate(calls)]


@dataclass
class _ChoicePieces:
    index: int
    pieces: list[Object] = field(default_factory=list)
    others: Object = field(default_factory=dict)
    finish_reason: str | None = None
    sent: int = 0
    """The characters that have left."""

    def take(self, piece: Object) -> str:
        delta = one_object(piece.get("delta") or {})
        content = _content(delta)
        self.pieces.append({"message": delta | {"content": content or None}} | only(piece, _TOKENS))
        self.others |= {name: value for name, value in without(piece, _OF_A_CHUNK).items() if value is not None}
        self.finish_reason = piece.get("finish_reason") or self.finish_reason
        return content

    def whole(self) -> Object:
        choice = self.others | joined(self.pieces)
        ending = self.finish_reason or ("tool_calls" if choice["message"].get("tool_calls") else "stop")
        return choice | {"index": self.index, "finish_reason": ending}


class _ChatStream(StreamCodec):
    def __init__(self, protocol: OpenAIChat) -> None:
        self._protocol = protocol
        self._choices: dict[int, _ChoicePieces] = {}
        self._around: Object = {}
        self._is_usage_apart = self._is_done = False

    def take(self, event: Object | None) -> list[tuple[int, str]]:
        if event is None:
            self._is_done = True
            return []
        pieces, texts = objects(event.get("choices")), []
        # Azure's chunks about its own filter have an empty id.
        self._around |= {name: value for name, value in event.items() if value or not self._around.get(name)}
        if event.get("usage"):
            self._is_usage_apart = not pieces
        for piece in pieces:
            index = piece.get("index") or 0
            if not (isinstance(index, int) and 0 <= index < _MOST_CHOICES):
                raise UnreadableReplyError(f"a choice's index is not from 0 to {_MOST_CHOICES - 1}")
            texts.append((index, self._choices.setdefault(index, _ChoicePieces(index)).take(piece)))
        return texts

    @property
    def has_ended(self) -> bool:
        return self._is_done

    @property
    def id(self) -> Json:
        return self._around.get("id")

    def so_far(self) -> dict[int, ModelReply]:
        return {index: self._protocol.read_choice(one.whole()) for index, one in self._choices.items() if one.pieces}

    def whole(self) -> Object:
        if not (self._is_done or all(choice.finish_reason for choice in self._choices.values())):
            raise BrokenStreamError
        if not self._choices:
            raise UnreadableReplyError("it is not a stream of choices")
        choices = [choice.whole() for _, choice in sorted(self._choices.items())]
        return without(self._around, ("obfuscation",)) | {"choices": choices}

    def _chunk(self, index: int, delta: Object, **fields: Json) -> str:
        piece = {"index": index, "delta": delta, "logprobs": None, "finish_reason": None} | fields
        self._choices[index].sent += len(delta.get("content", ""))
        return encode_event(only(self._around, _FRAME) | {"choices": [piece]})

    def opening(self, choice: int) -> str:
        return self._chunk(choice, {"role": "assistant"})

    def send(self, choice: int, text: str) -> str:
        return self._chunk(choice, {"content": text})

    def relay(self, event: Object) -> str:
        unfinished = [piece | {"finish_reason": None} for piece in objects(event.get("choices"))]
        return encode_event(without(event, ("usage", "assay")) | {"choices": unfinished}) if unfinished else ""

    def finish(self, body: Object, *, relayed: bool) -> str:
        """The rest of each choice, then each finish. The last finish carries the label of the whole reply."""
        events = [] if relayed else [self._rest(choice) for choice in body["choices"]]
        finishes: list[Object] = [
            only(choice, ("index", "finish_reason", "assay")) | {"delta": {}, "logprobs": None}
            for choice in body["choices"]
        ]
        *others, last = finishes
        events += [encode_event(only(body, _FRAME) | {"choices": [one], "assay": one["assay"]}) for one in others]
        events.append(encode_event(without(body, ("usage",) * self._is_usage_apart) | {"choices": [last]}))
        if self._is_usage_apart:
            events.append(encode_event(only(body, (*_FRAME, "usage", "assay")) | {"choices": []}))
        return "".join([*events, DONE])

    def _rest(self, choice: Object) -> str:
        delta = without(choice["message"], ("role", "content"))
        if rest := string(choice["message"].get("content"))[self._choices[choice["index"]].sent :]:
            delta["content"] = rest
        return self._chunk(choice["index"], delta, **without(choice, _OF_A_CHUNK))
