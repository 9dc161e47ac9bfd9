"""A value of the wrong type is read or gets an error of ours, and kept reasoning goes back only to its owner."""

import copy
import json
from contextlib import suppress
from functools import partial

import pytest

from assay.core.errors import InputError
from assay.server.memory import Memory
from assay.settings import ServeSettings
from assay.wire.anthropic import AnthropicMessages
from assay.wire.base import BrokenStreamError, Release, UnreadableReplyError
from assay.wire.openai_chat import OpenAIChat
from assay.wire.openai_responses import OpenAIResponses
from assay.wire.prompts import Prompt
from tests.server.vendors import VENDORS

JUNK = (None, 7, "x", [7], {"type": ["x"]})
ASKS = {"role": "user", "content": [{"type": "text", "text": "Hi"}, {"type": "document", "source": {"type": "text"}}]}
TOOLS = [{"type": "namespace", "name": "n", "tools": [{"type": "function", "name": "f"}]}]
CALL = {"id": "c", "function": {"name": "f", "arguments": "{}"}}
BLOCKS = [{"type": "thinking", "thinking": "", "signature": "s"}, {"type": "tool_use", "id": "c", "name": "f"}]
ITEMS = [
    {"type": "reasoning", "id": "rs_1"},
    {"type": "message", "id": "msg_assay_1", "role": "assistant", "content": [{"type": "output_text", "text": "a"}]},
    {"type": "file_search_call", "results": [{"text": "a"}]},
    {"type": "function_call_output", "call_id": "c", "output": "a"},
]
CASES = {
    "chat": (OpenAIChat, {"messages": [ASKS, {"role": "assistant", "tool_calls": [CALL]}, {"role": "tool"}]}),
    "anthropic": (AnthropicMessages, {"system": "a", "messages": [ASKS, {"role": "assistant", "content": BLOCKS}]}),
    "responses": (OpenAIResponses, {"input": [ASKS, *ITEMS], "conversation": "c", "prompt": {"variables": {"a": "b"}}}),
}
RELEASES = [{}, {"text": "No.", "notice": "No.", "keeps_calls": False}, {"text": "Better.", "keeps_commentary": False}]


def spoilt(value):
    """Each copy of the value that has junk in one place."""
    yield from JUNK
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            for part in spoilt(value[key]):
                other = copy.copy(value)
                other[key] = part
                yield other


def nothing_kept(key, last):
    return [{}] * key.startswith("reasoning of")


@pytest.mark.parametrize("name", CASES)
def test_requests(name):
    kind, body = CASES[name]
    read = 0
    for request in filter(lambda one: isinstance(one, dict), spoilt(body | {"tools": TOOLS})):
        with suppress(InputError):
            protocol = kind(request, nothing_kept)
            read += Prompt(protocol.messages, protocol.tools, {}, ServeSettings()).before().case.answer == ""
    assert read


def written(protocol, body, sent=""):
    choices = protocol.read_reply(body)
    Prompt([], None, {}, ServeSettings()).answered(choices[0])
    for fields in RELEASES:
        sent_on = protocol.write_reply(body, [Release(sent, **fields)] * len(choices))
        list(protocol.to_keep(body, sent_on))
    return protocol.label_reply(sent_on, [{}] * len(choices)) | {"assay": {}}


@pytest.mark.parametrize("name", CASES)
def test_replies(name):
    kind, request = CASES[name]
    protocol, told = kind(request | {"tools": TOOLS}, nothing_kept), 0
    whole, events = (VENDORS[name].reply("Hi.", ("f", {}), stream=one, reasoning="Hm.") for one in (False, True))
    for body in filter(lambda one: isinstance(one, dict), spoilt(whole)):
        with suppress(UnreadableReplyError, InputError):
            told += "Better." in json.dumps(written(protocol, body))
    for stream in spoilt([event for event in events if isinstance(event, dict)]):
        codec, sent = protocol.stream(keeps_reasoning=False), ""
        with suppress(UnreadableReplyError, BrokenStreamError, InputError):
            for event in stream if isinstance(stream, list) else ():
                for index, text in codec.take(event if isinstance(event, dict) else None):
                    codec.before_text()
                    sent += text if text and codec.send(index, text) is not None else ""
            told += "Better." in codec.finish(written(protocol, codec.whole(), sent), relayed=False)
    assert told


@pytest.mark.parametrize("name", CASES)
def test_reasoning_goes_back_to_its_own_conversation_where_ids_and_words_recur(name):
    kind, memory, sent = CASES[name][0], Memory(None), {}

    def request(picture, *turns, **marks):
        parts = [{"type": "text", "text": "Read this."}, {"type": "image", "source": picture} | marks]
        said = {"input" if name == "responses" else "messages": [{"role": "user", "content": parts}, *turns]}
        return kind({"model": "m", "tools": TOOLS} | said, partial(memory.recall, {}))

    for user in ("Ana", "Bo"):
        protocol, body = request(user), VENDORS[name].reply("", ("f", {}), stream=False, reasoning=f"{user} owes.")
        sent[user] = protocol.write_reply(body, [Release()])
        memory.keep({}, list(protocol.to_keep(body, sent[user])), [None])
    turns = sent["Ana"].get("output") or [sent["Ana"].get("choices", [{}])[0].get("message", sent["Ana"])]
    again = json.dumps(request("Ana", *turns, cache_control={"type": "ephemeral"}).body)
    assert "Ana owes." in again and "Bo owes." not in again
    assert "owes" not in json.dumps(request("Cy", *turns).body)
    named = OpenAIResponses({"input": [{"type": "reasoning", "id": "of m"}]}, partial(memory.recall, {}))
    assert "owes" not in json.dumps(named.body)
