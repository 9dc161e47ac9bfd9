"""Reasoning that a chat template opened, so that nothing marks it until it closes."""

import threading

from tests.server.scripted import NOTICE, SOURCE, WRONG, choice, completion, ending, text_of, words

ASKS = [{"role": "user", "content": "How long do I have?"}]


def test_reasoning_that_the_chat_template_opened_does_not_leave(proxy, upstream):
    upstream.reply = completion(said := f"Happy to help. Hm. </think>{SOURCE} {SOURCE}", citations=["terms"])
    reply = proxy.chat()
    assert (reply.choices[0].message.content, reply.citations) == (f"{SOURCE} {SOURCE}", ["terms"])
    upstream.reply = completion(choice("Happy to help. Hm.", finish_reason="length"))
    assert proxy.chat().choices[0].message.content == ""
    upstream.reply = [*words(said)[:4], pause := threading.Event(), *words(said)[4:], *ending()]
    asked = {"messages": [{"role": "system", "content": SOURCE}], "stream": True}
    for model in ("m", "deepseek-r1:8b"):
        pause.clear()
        stream = proxy.client.chat.completions.create(model=model, **asked)
        pause.set()
        assert text_of(stream) == f"{SOURCE} {SOURCE}"


def test_what_one_reply_shows_holds_only_for_its_model_and_its_options(proxy, upstream):
    def pieces(said=f"Happy to help. {WRONG}", ended="stop", model="m", **options):
        upstream.reply = [*words(said), *ending(ended)]
        body = {"assay": {"sources": [SOURCE]}} | options
        return text_of(proxy.client.chat.completions.create(model=model, messages=ASKS, stream=True, extra_body=body))

    early = f"Happy to help.\n\n{NOTICE}"
    assert [pieces(ended="length"), pieces(), pieces()] == [NOTICE, NOTICE, early]
    assert pieces(f"{SOURCE} Happy to help. {WRONG}", model="new") == f"{SOURCE}\n\n{NOTICE}"
    assert pieces(chat_template_kwargs={"thinking": True}) == NOTICE
    pieces("{}", model="json", response_format={"type": "json_object"})
    pieces(f"\n</think>{SOURCE}", model="skips")
    pieces(f"<think>\n</think>{SOURCE}", model="tags")
    assert [pieces(model=model) for model in ("json", "skips", "tags")] == [NOTICE, NOTICE, early]
