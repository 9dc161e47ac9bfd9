"""Each protocol as its upstream writes it and its official client reads it, behind one interface."""

import json
from dataclasses import dataclass

import anthropic
import openai

from tests.server import scripted

SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}, "payee": {"type": "string"}}}
TOOL_NAMES = ("get_order", "refund")


@dataclass
class Got:
    text: str
    calls: list
    label: dict
    is_refusal: bool
    turn: list
    """What a client sends back of it."""


def pieces_of(text):
    first, *rest = text.split(" ")
    return [first, *(f" {word}" for word in rest)] if text else []


def item_message(text, id="msg_1", **fields):
    parts = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": id, "role": "assistant", "status": "completed", "content": parts} | fields


def response(*output, **fields):
    frame = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "status": "completed", "error": None}
    return frame | {"output": list(output), "usage": {"input_tokens": 3, "output_tokens": 4}} | fields


def response_events(whole):
    events = [{"type": "response.created", "response": whole | {"output": [], "status": "in_progress"}}]
    for place, item in enumerate(whole["output"]):
        is_message, at = item["type"] == "message", {"output_index": place}
        events.append(
            {"type": "response.output_item.added", "item": item | {"content": []} if is_message else item} | at
        )
        part = {"type": "response.content_part.added", "content_index": 0, "part": {"type": "output_text", "text": ""}}
        events += [part | at] * is_message
        for piece in pieces_of(item["content"][0]["text"]) if is_message else ():
            events.append({"type": "response.output_text.delta", "content_index": 0, "delta": piece} | at)
        events.append({"type": "response.output_item.done", "item": item} | at)
    return [*events, {"type": f"response.{whole['status']}", "response": whole}]


def message(*content, stop_reason="end_turn"):
    blocks = [{"type": "text", "text": one} if isinstance(one, str) else one for one in content]
    frame = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "stop_sequence": None}
    return frame | {"content": blocks, "stop_reason": stop_reason, "usage": {"input_tokens": 3, "output_tokens": 4}}


def _block_events(block):
    if block["type"] == "text":
        deltas = [{"type": "citations_delta", "citation": one} for one in block.get("citations", ())]
        return {"type": "text", "text": ""}, deltas + [
            {"type": "text_delta", "text": p} for p in pieces_of(block["text"])
        ]
    if block["type"] == "thinking":
        deltas = [{"type": f"{name}_delta", name: block[name]} for name in ("thinking", "signature")]
        return block | {"thinking": "", "signature": ""}, deltas
    if block["type"].endswith("tool_use"):
        pieces = pieces_of(json.dumps(block["input"]))
        return block | {"input": {}}, [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
    return block, []


def message_events(whole):
    begun = whole | {"content": [], "stop_reason": None, "usage": {"input_tokens": 3, "output_tokens": 1}}
    events = [{"type": "message_start", "message": begun}, {"type": "ping"}]
    for index, block in enumerate(whole["content"]):
        start, deltas = _block_events(block)
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    return [
        *events,
        {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 4}},
        {"type": "message_stop"},
    ]


class Chat:
    path, errors, key_header = "/v1/chat/completions", openai, ("authorization", "Bearer {}")

    def client(self, proxy):
        return proxy.client

    def reply(self, text, call=None, *, stream, reasoning=None, cut_off=False):
        """`call` is a tool's name and arguments."""
        fields = {"reasoning_content": reasoning} if reasoning else {}
        function = call and {"name": call[0], "arguments": json.dumps(call[1])}
        calls = {"tool_calls": [{"index": 0, "id": "call_1", "type": "function", "function": function}]} if call else {}
        ending = "length" if cut_off else "tool_calls" if call else "stop"
        if not stream:
            return scripted.completion(scripted.choice(text or None, 0, ending, **fields, **calls))
        said = map(scripted.chunk, pieces_of(text))
        return [scripted.chunk(**fields), *said, scripted.chunk(**calls), *scripted.ending(ending)]

    def _create(self, proxy, system, turns, tools, **options):
        options |= {"tools": [{"type": "function", "function": {"name": n, "parameters": SCHEMA}} for n in tools]}
        messages = [{"role": "system", "content": system}, *turns]
        return self.client(proxy).chat.completions.create(model="m", messages=messages, **options)

    def ask(self, proxy, system, turns, *, stream, tools=(), **options):
        reply = self._create(proxy, system, turns, tools, stream=stream, **options)
        if stream:
            chunks = list(reply)
            deltas = [one.choices[0].delta for one in chunks]
            text, calls = scripted.text_of(chunks), [call for delta in deltas for call in delta.tool_calls or ()]
            reply = chunks[-1]
        else:
            text, calls = reply.choices[0].message.content or "", reply.choices[0].message.tool_calls or []
        turn = {"role": "assistant", "content": text} | ({"tool_calls": [c.to_dict() for c in calls]} if calls else {})
        made = [(call.function.name, json.loads(call.function.arguments)) for call in calls]
        return Got(text, made, reply.assay, reply.choices[0].finish_reason == "content_filter", [turn])

    def texts(self, proxy, system, turns):
        with self._create(proxy, system, turns, (), stream=True) as stream:
            yield from (chunk.choices[0].delta.content or "" for chunk in stream)

    def forcing(self, name):
        return {"type": "function", "function": {"name": name}}

    def result(self, text):
        return {"role": "tool", "tool_call_id": "call_1", "content": text}


class Azure(Chat):
    path, key_header = "/openai/deployments/m/chat/completions?api-version=2024-10-21", ("api-key", "{}")

    def client(self, proxy):
        return proxy.azure


class Responses:
    path, errors, key_header = "/v1/responses", openai, Chat.key_header

    def reply(self, text, call=None, *, stream, reasoning=None, cut_off=False):
        content = [{"type": "reasoning_text", "text": reasoning}]
        output = [{"type": "reasoning", "id": "rs_1", "summary": [], "content": content}] if reasoning else []
        output += [item_message(text)] if text else []
        named = {"type": "function_call", "id": "fc_1", "call_id": "call_1"}
        output += [named | {"name": call[0], "arguments": json.dumps(call[1])}] if call else []
        cut = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}} if cut_off else {}
        return response_events(response(*output, **cut)) if stream else response(*output, **cut)

    def ask(self, proxy, system, turns, *, stream, tools=(), **options):
        options |= {"tools": [{"type": "function", "name": name, "parameters": SCHEMA} for name in tools]}
        options |= {"model": "m", "instructions": system, "input": turns}
        if stream:
            with proxy.client.responses.stream(**options) as events:
                events = list(events)
            reply = events[-1].response
            assert "".join(one.delta for one in events if one.type == "response.output_text.delta") == reply.output_text
            assert [one.sequence_number for one in events] == list(range(len(events)))
        else:
            reply = proxy.client.responses.create(**options)
        made = [(item.name, json.loads(item.arguments)) for item in reply.output if item.type == "function_call"]
        is_refusal = getattr(reply.incomplete_details, "reason", None) == "content_filter"
        return Got(
            reply.output_text, made, reply.assay, is_refusal, [item.to_dict(warnings=False) for item in reply.output]
        )

    def texts(self, proxy, system, turns):
        with proxy.client.responses.create(model="m", instructions=system, input=turns, stream=True) as stream:
            yield from (event.delta for event in stream if event.type == "response.output_text.delta")

    def forcing(self, name):
        return {"type": "function", "name": name}

    def result(self, text):
        return {"type": "function_call_output", "call_id": "call_1", "output": text}


class Messages:
    path, errors, key_header = "/v1/messages", anthropic, ("x-api-key", "{}")

    def reply(self, text, call=None, *, stream, reasoning=None, cut_off=False):
        blocks = [{"type": "thinking", "thinking": reasoning, "signature": "signed"}] if reasoning else []
        blocks += [text] if text else []
        blocks += [{"type": "tool_use", "id": "call_1", "name": call[0], "input": call[1]}] if call else []
        whole = message(*blocks, stop_reason="max_tokens" if cut_off else "tool_use" if call else "end_turn")
        return message_events(whole) if stream else whole

    def ask(self, proxy, system, turns, *, stream, tools=(), **options):
        options |= {"tools": [{"name": name, "input_schema": SCHEMA} for name in tools]}
        options |= {"model": "m", "max_tokens": 99, "system": system, "messages": turns}
        if stream:
            with proxy.anthropic.messages.stream(**options) as events:
                [label] = [event.assay for event in events if event.type == "message_delta"]
                reply = events.get_final_message()
        else:
            reply = proxy.anthropic.messages.create(**options)
            label = reply.assay
        assert (reply.usage.input_tokens, reply.usage.output_tokens) == (3, 4)
        text = "".join(block.text for block in reply.content if block.type == "text")
        made = [(block.name, block.input) for block in reply.content if block.type == "tool_use"]
        return Got(text, made, label, reply.stop_reason == "refusal", [{"role": "assistant", "content": reply.content}])

    def texts(self, proxy, system, turns):
        with proxy.anthropic.messages.stream(model="m", max_tokens=99, system=system, messages=turns) as stream:
            yield from stream.text_stream

    def forcing(self, name):
        return {"type": "tool", "name": name}

    def result(self, text):
        return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "call_1", "content": text}]}


VENDORS = {"chat": Chat(), "azure": Azure(), "responses": Responses(), "anthropic": Messages()}
