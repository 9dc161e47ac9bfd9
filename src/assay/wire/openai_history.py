"""The turns behind a request of the Responses API, which may name them where chat would repeat them."""

from collections.abc import Iterator, Sequence

from assay.core.errors import InputError
from assay.core.jsontext import Json, digest
from assay.core.messages import listed, text_of_content, turns_of
from assay.wire.base import RANDOM_ID_CHARS, Kept, Object, Recall, field_of, kind_of, only, prompts_so_far

OWN_ID = "msg_assay_"
"""How the id of a message that Assay wrote begins. The upstream does not know it."""

_UNSEEN_EVIDENCE = {"role": "tool", "content": "", "unseen": True}
_UNSEEN_TURN = {"role": "assistant", "content": "", "unseen": True}
_NOT_RUN = "This call was withheld and did not run."


def loaded_tools(items: Sequence[Json]) -> list[Json]:
    """The tools that items bring, beyond those of the request."""
    loading = (item for item in items if kind_of(item) in ("tool_search_output", "additional_tools"))
    return [tool for item in loading for tool in listed(item.get("tools") or [])]


def conversation_to_keep(conversation: Json, items: Json, *, is_new: bool) -> Kept:
    """For items that a client puts into a conversation itself."""
    items = listed(items or [])
    turn = {"turns": turns_of(list(_readable(items))), "tools": loaded_tools(items), "pending": None}
    return Kept(0, [f"conversation {conversation}"], turn | {"is_first": is_new}, _of_another(None))


def _of_another(pending: list[Object] | None) -> Object:
    """A turn as it is known to a caller who did not make it."""
    return {"turns": [], "tools": [], "pending": pending, "previous": None, "is_unseen": True}


def _is_reference(item: Json) -> bool:
    return kind_of(item) == "item_reference" or (isinstance(item, dict) and item.keys() == {"id"})


def _is_own(item: Json) -> bool:
    return str(field_of(item, "id")).startswith(OWN_ID)


def is_sealed(reasoning: Object) -> bool:
    """Ollama gives its reasoning as `encrypted_content` too, in plain text."""
    parts = [*listed(reasoning.get("summary") or []), *listed(reasoning.get("content") or [])]
    sealed = reasoning.get("encrypted_content")
    return bool(sealed) and sealed not in [field_of(part, "text") for part in parts]


def _item_key(item: Json, prompt: str) -> str:
    name = str(field_of(item, "id"))
    return f"item {digest([name, None if len(name) >= RANDOM_ID_CHARS else prompt])}"


def _readable(items: Sequence[Json]) -> Iterator[Json]:
    """A reference or a compaction stands for items that only the upstream can read."""
    for item in items:
        prefix = str(field_of(item, "id")).partition("_")[0]
        if not (_is_reference(item) or kind_of(item) == "compaction"):
            yield item
        elif prefix != "rs":
            yield _UNSEEN_TURN if prefix in ("msg", "fc") else _UNSEEN_EVIDENCE


def _resolved(item: Json, prompt: str, recall: Recall) -> Json:
    """A reference to a message that the proxy changed stands for what the client was sent."""
    kept = recall(_item_key(item, prompt), 1) if _is_reference(item) else []
    return kept[0] if kept and kind_of(kept[0]) == "message" else item


def _variables(prompt: Json) -> Iterator[Object]:
    """A stored prompt is unseen. The values that the app puts into it are open, as a system prompt is."""
    if prompt:
        yield _UNSEEN_EVIDENCE
    variables = field_of(prompt, "variables")
    for name, value in variables.items() if isinstance(variables, dict) else ():
        if text := text_of_content([value] if isinstance(value, dict) else value):
            yield {"role": "system", "content": f"{name}: {text}"}


def _unanswered(call: Object) -> Object | None:
    """The upstream turns a request away while a call in its history has no output."""
    kind, named = kind_of(call), only(call, ("call_id",))
    if kind == "shell_call":
        output = {"stdout": "", "stderr": _NOT_RUN, "outcome": {"type": "exit", "exit_code": 1}}
        return named | {"type": "shell_call_output", "output": [output]}
    if kind == "apply_patch_call":
        return named | {"type": "apply_patch_call_output", "status": "failed", "output": _NOT_RUN}
    if kind == "mcp_approval_request":
        return {"type": "mcp_approval_response", "approval_request_id": call.get("id"), "approve": False}
    is_text = kind in ("function_call", "custom_tool_call", "local_shell_call")
    return named | {"type": f"{kind}_output", "output": _NOT_RUN} if is_text else None


class History:
    """Reads what came before a request, and corrects its input where the proxy changed what the upstream wrote."""

    def __init__(self, body: Object, recall: Recall) -> None:
        given = body.get("input") or []
        if not isinstance(given, str | list):
            raise InputError("`input` must be a text or a list")
        given = [{"role": "user", "content": given}] if isinstance(given, str) else given
        *self._prompts, self._prompt = prompts_so_far(given, body.get("instructions"))
        self._items = [_resolved(item, prompt, recall) for item, prompt in zip(given, self._prompts, strict=True)]
        self._previous = body.get("previous_response_id")
        self._conversation = field_of(body.get("conversation"), "id") or body.get("conversation")
        self._is_stored = body.get("store") is not False
        earlier, is_whole = self._earlier(recall)
        is_whole &= not any(kept.get("is_unseen") for kept in earlier)
        self.messages: list[Json] = [*_variables(body.get("prompt")), *([] if is_whole else [_UNSEEN_EVIDENCE])]
        self.messages += [*(turn for kept in earlier for turn in kept["turns"]), *_readable(self._items)]
        self.tools = [*(tool for kept in earlier for tool in kept["tools"]), *loaded_tools(self._items)]
        self.has_unseen_tools = not is_whole and "tool_search" in map(kind_of, listed(body.get("tools") or []))
        pending: list[Json] = next((kept["pending"] for kept in reversed(earlier) if kept["pending"] is not None), [])
        items = [*pending, *self._for_upstream(recall)]
        self.body = body if items == given else body | {"input": items}

    def _earlier(self, recall: Recall) -> tuple[list[Object], bool]:
        """The turns that passed through, oldest first, and whether they are the whole history."""
        if self._conversation:
            turns = recall(f"conversation {self._conversation}", None)
            return turns, bool(turns) and turns[0].get("is_first", False)
        turns, previous, seen = [], self._previous, set()
        while previous and str(previous) not in seen and (kept := recall(f"response {previous}", 1)):
            seen.add(str(previous))
            turns.append(kept[0])
            previous = kept[0]["previous"]
        return turns[::-1], not previous

    def _for_upstream(self, recall: Recall) -> list[Json]:
        items: list[Json] = []
        for item, prompt in zip(self._items, self._prompts, strict=True):
            if _is_own(item):
                # The reasoning before it led to a call that was withheld, and is invalid without that call.
                while items and (kind_of(items[-1]) == "reasoning" or str(field_of(items[-1], "id")).startswith("rs_")):
                    items.pop()
                parts = [part for part in listed(item.get("content") or []) if kind_of(part) != "refusal"]
                if text := text_of_content(parts or item.get("content")):
                    items.append({"role": "assistant", "content": text})
            elif kind_of(item) == "reasoning" and not (item.get("content") or item.get("encrypted_content")):
                items.append(item | next(iter(recall(_item_key(item, prompt), 1)), {}))
            else:
                items.append(item)
        return items

    def reasoning_to_keep(self, item: Object) -> Iterator[Kept]:
        """Servers that cannot seal their reasoning want its text back."""
        text = {name: item[name] for name in ("content", "encrypted_content") if item.get(name)}
        if item.get("id") and text and not is_sealed(item):
            yield Kept(0, [_item_key(item, self._prompt)], text)

    def message_to_keep(self, item: Object) -> Iterator[Kept]:
        """For one that the proxy wrote or changed. A client may send back only its id."""
        if self._is_stored and item.get("id"):
            yield Kept(0, [_item_key(item, self._prompt)], item)

    def turn_to_keep(
        self, response_id: Json, sent: list[Object], withheld: list[Object], correction: str | None
    ) -> Iterator[Kept]:
        """`correction` is the text that the client got in place of the one that the upstream keeps."""
        if not (self._is_stored or self._conversation):
            return
        items = [*self._items, *sent]
        outputs = [*filter(None, map(_unanswered, withheld))]
        pending = [*outputs, *([{"role": "assistant", "content": correction}] if correction else [])]
        turn = {"turns": turns_of(list(_readable(items))), "tools": loaded_tools(items), "pending": pending}
        keys = [f"response {response_id}", *([f"conversation {self._conversation}"] if self._conversation else [])]
        # What came before a turn of a conversation cannot be reached by way of the response's id.
        yield Kept(0, keys, turn | {"previous": self._previous or self._conversation}, _of_another(outputs))
