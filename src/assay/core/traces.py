"""How a step, as an agent framework logs it, becomes the fields of a step. What it said or called must not be lost."""

from assay.core.errors import InputError
from assay.core.jsontext import Json, dumps, number_text
from assay.core.messages import is_item, listed, turns_of
from assay.core.parts import has_parts

_THOUGHT = ("thought",)
_SAID = ("text", "content", "message", "response", "final_answer")
_MADE = ("output", "result")
"""A tool's, in a step that names a tool, and otherwise the agent's own words."""
_RETURNED = ("results", "tool_results", "tool_result", "tool_output", "observation")
_TOOL_INPUT = ("action_input", "tool_input", "arguments", "args", "input")
_ROLES = ("assistant", "user", "system", "tool")
_READABLE = frozenset(("answer", "tool_calls", "results", "sources", "messages", "question", "m"))


def fields_of_step(step: dict[str, Json]) -> dict[str, Json]:
    """Beside an `answer`, other texts are columns like any other. Without one, all of them are the answer."""
    fields = {key: value for key, value in step.items() if value is not None}
    names_a_tool = _take_call(fields)
    results = [item for key in _RETURNED if key in fields for item in listed(fields.pop(key))]
    if names_a_tool or "tool_calls" in fields:
        results += [fields.pop(key) for key in (_MADE if names_a_tool else ("result",)) if key in fields]
    turns = _take_turns(fields)
    calls = [*listed(fields.get("tool_calls", [])), *(call for turn in turns for call in turn.get("tool_calls", ()))]
    results += [call[key] for call in calls if isinstance(call, dict) for key in _MADE if call.get(key) is not None]
    by_role = {role: [turn["content"] for turn in turns if turn["role"] == role] for role in _ROLES}
    if "answer" not in fields:
        said = [*_texts(fields, _THOUGHT), *by_role["assistant"], *_texts(fields, (*_SAID, *_MADE))]
        fields |= {"answer": "\n\n".join(dict.fromkeys(filter(None, said)))} if said else {}
    if prompts := by_role["system"][:1]:
        sources = listed(fields.get("sources", []))
        fields |= {
            "sources": [*sources, *prompts],
            "open_sources": [*listed(fields.get("open_sources", [])), len(sources)],
        }
    found = {"tool_calls": calls, "results": [*results, *by_role["tool"]], "question": "\n".join(by_role["user"])}
    fields |= {key: value for key, value in found.items() if value}
    if _READABLE.isdisjoint(fields):
        raise InputError("each of `steps` is a text, or an object with an `answer`, `tool_calls` or `sources`")
    return fields


def _texts(fields: dict[str, Json], keys: tuple[str, ...]) -> list[str]:
    return [_text(fields.pop(key)) for key in keys if key in fields]


def _text(value: Json) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return number_text(value)
    return value if isinstance(value, str) else dumps(value)


def _take_call(fields: dict[str, Json]) -> bool:
    """ReAct's `action` and `action_input`, or a `tool` beside its input. An `action` alone may be only a label."""
    keys = ("tool", "tool_name", *(["action"] if "action_input" in fields else []))
    key = next((key for key in keys if isinstance(fields.get(key), str) and fields[key]), None)
    if key is None or "tool_calls" in fields or "role" in fields:
        return False
    name = fields.pop(key)
    given: Json = next((fields.pop(key) for key in _TOOL_INPUT if key in fields), {})
    if name.lower() == "final answer":
        fields["final_answer"] = given
        return False
    is_bare = not isinstance(given, dict) and not _text(given).lstrip().startswith("{")
    fields["tool_calls"] = [{"name": name, "arguments": {"input": given} if is_bare else given}]
    return True


def _take_turns(fields: dict[str, Json]) -> list[dict[str, Json]]:
    """The turns of a step that is a message, or an item of the Responses API."""
    if is_item(fields) and not fields.keys() & {"answer", "tool_calls"}:
        return turns_of([{key: fields.pop(key) for key in list(fields) if key not in ("agent", "m", "b")}])
    if has_parts(fields) and "answer" not in fields and fields.keys() & {"role", "kind"}:
        return turns_of([{key: fields.pop(key) for key in ("role", "kind", "parts", "instructions") if key in fields}])
    said = None if "answer" in fields else next((key for key in ("content", *_SAID, *_MADE) if key in fields), None)
    role = fields.get("role", fields.get("type") if fields.get("type") in ("human", "ai", "tool", "system") else None)
    if not isinstance(role, str) and not fields.keys() & {"content", "function_call"}:
        return []
    message = {"role": role if isinstance(role, str) else "assistant", "name": fields.get("name")}
    message |= {"function_call": fields.pop("function_call", None), "content": fields.pop(said) if said else None}
    turns = turns_of([message])
    if name := next((turn["name"] for turn in turns if turn["role"] == "assistant" and turn.get("name")), None):
        fields.setdefault("agent", name)
    return turns
