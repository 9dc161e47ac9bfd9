"""Putting a question to a chat model, and making a case of its reply."""

from assay.core.case import Case
from assay.core.errors import InputError
from assay.core.jsontext import Json, as_text
from assay.models.calls import FIRST_CALL, Retriever, call_record, retrieved
from assay.models.chat import ChatModel
from assay.models.replies import Message, fill_prompt
from assay.text.citations import citation_targets
from assay.text.reasoning import separate_reasoning

_PROMPT = {
    "system": "Answer the question briefly, using only the sources. Copy figures, dates and names exactly. "
    'If the sources do not give the answer, say "I could not find that in the sources."',
    "user": "Sources:\n$sources\n\nQuestion: $question",
}


def ask(model: ChatModel, fields: dict[str, Json], retriever: Retriever | None) -> tuple[Case, dict[str, Json]]:
    """The case, and the record of the call. The model sees the question, history, sources and tools alone."""
    if given := sorted(fields.keys() & {"answer", "tool_calls", "steps", "messages"}):
        raise InputError(f"`ask` takes no `{given[0]}`, since the model gives the answer; use `check`")
    asked = Case(**fields, answer="")
    if not (asked.question or "").strip():
        raise InputError("`ask` needs a question")
    if asked.sources is None and retriever is not None:
        asked = Case(**asked.to_dict(), sources=retrieved(retriever, asked.question or ""))
    messages = messages_of(asked)
    reply = model.complete(messages, tools=asked.tools)
    answer = separate_reasoning(reply.text).answer.strip() or (None if reply.tool_calls else "")
    if reply.ok and answer == "":  # it thought, and said nothing
        reply = reply.model_copy(update={"status": "empty"})
    case = Case(**asked.to_dict() | {"answer": answer, "tool_calls": reply.tool_calls})
    return case, {FIRST_CALL: call_record("answer", messages, reply)}


def messages_of(case: Case) -> list[Message]:
    history: list[Message] = [{"role": turn.role, "content": turn.content} for turn in case.history if turn.content]
    if case.sources is None:
        return [*history, {"role": "user", "content": case.question}]
    listed = "\n".join(
        f"[{document.number}] " * bool(document.number and not document.ids) + as_text(document.content)
        for document in citation_targets(case.sources, case.open_sources)
    )
    system, user = fill_prompt(_PROMPT, sources=listed or "(none)", question=case.question or "")
    return [system, *history, user]
