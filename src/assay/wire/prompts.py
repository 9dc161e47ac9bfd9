"""From a request's messages to the case of a reply: which texts are sources, and how far each is trusted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from assay.core.case import Case
from assay.core.errors import InputError
from assay.core.jsontext import Json, as_text
from assay.core.messages import fields_of_prompt, is_source, listed, turns_of
from assay.core.parts import OUTPUT_TOOL
from assay.models.replies import cut_short
from assay.settings import ServeSettings
from assay.text.words import word_list
from assay.wire.base import ModelReply, Object, field_of, without
from assay.wire.retrieved import Retrieved, between_marks, find_retrieved

_GIVEN = ("sources", "reference", "id", "tags")
_CLASS_NAME = re.compile(r"[A-Z]+[a-z][A-Za-z0-9]*")


@dataclass(frozen=True)
class ReplyCase:
    case: Case
    typed: list[list[int]]
    """Indexes of the sources that a user could have typed, in groups from the likeliest. Each holds the one before."""


def given_in(body: Object) -> Object:
    """The request's own `assay` field."""
    given = {} if body.get("assay") is None else body["assay"]
    if not isinstance(given, dict):
        raise InputError('`assay` must be an object, such as {"sources": ["..."]}')
    # A misspelt `sources` would otherwise leave every answer unchecked.
    if unknown := without(given, _GIVEN):
        raise InputError(f"`assay` has no field `{next(iter(unknown))}`. Its fields are: {', '.join(_GIVEN)}")
    return {name: value for name, value in given.items() if value is not None}


def _name_of(tool: Json) -> Json:
    return field_of(field_of(tool, "function") or tool, "name")


def answer_tool(body: Object, tools: Json) -> str | None:
    """The tool that a request uses as the schema of its answer, as LangChain and instructor do.

    It is the only tool, the request forces it by name, and it is named as a class is, with no word for an action.
    `required` shows nothing, since an agent with one tool sends it at every step.
    """
    choice = body.get("tool_choice") or body.get("function_call")
    name = _name_of(choice) if isinstance(tools, list) and len(tools) == 1 else None
    if not (isinstance(name, str) and _CLASS_NAME.fullmatch(name)):
        return None
    return name if word_list("actions").isdisjoint(map(str.lower, re.findall("[A-Z][a-z]+", name))) else None


def _passage_turns(found: Retrieved, role: str, *, is_typed: bool = False) -> Iterator[Object]:
    """Text of a higher `distrust` cannot overrule that of a lower."""
    for passage in found.passages:
        distrust = 2 if passage.may_be_typed or is_typed else int(role == "user")
        marks = {"origin": f"{role}_context", "distrust": distrust, "is_open": not found.is_closed}
        yield {"role": "tool", "content": passage.text} | marks


def _marked(turns: Iterator[Object], *, is_contested: bool) -> list[Object]:
    """For the passages of a message that holds a user's words. One that `is_typed` admits no answer."""
    return [turn | {"is_typed": is_contested or turn["distrust"] == 2} for turn in turns]


def _from_system(turns: list[Object]) -> tuple[list[Object], list[Object]]:
    """The turns without the retrieved text of their system messages, and that text as turns of evidence."""
    latest = next((turn["content"].strip() for turn in reversed(turns) if turn["role"] == "user"), None)
    parted: list[Object] = []
    evidence: list[Object] = []
    for turn in turns:
        if turn["role"] != "system":
            parted.append(turn)
            continue
        # Some apps fill a whole template, the question included, into the system message.
        found = find_retrieved(turn["content"], is_users=True) if (latest or "") in turn["content"] else None
        is_users = found is not None and (latest is None or (bool(found.question) and found.question in latest))
        found = found if is_users else find_retrieved(turn["content"], is_users=False)
        parted.append(turn | {"content": found.orders} if found else turn)
        if found:
            passages = _passage_turns(found, "system")
            evidence += _marked(passages, is_contested=found.is_contested) if is_users else passages
            parted += [{"role": "user", "content": found.question}] if found.question and latest is None else []
    return parted, evidence


def _with_retrieved(turns: list[Object], marks: tuple[str, str] | None, *, has_sources: bool) -> list[Object]:
    """Retrieved text becomes turns of evidence. Where the app has closed sources, a user's text adds none to them."""
    turns, of_system = _from_system(turns)
    has_sources |= any(not turn["is_open"] for turn in of_system)
    texts = {place: turn["content"] for place, turn in enumerate(turns) if turn["role"] == "user"}
    if marks:
        read = {place: between_marks(text, *marks) for place, text in texts.items()}
    else:
        read = {place: find_retrieved(text, is_users=True) for place, text in texts.items() if not has_sources}
    closed = {place: found for place, found in read.items() if found and found.is_closed}
    # An app may keep its template in the history or not, so the text in an earlier turn may be the user's own.
    is_one_template = len({found.orders for found in closed.values()}) < 2
    parted: list[Object] = []
    for place, turn in enumerate(turns):
        if (found := read.get(place)) is None:
            parted.append(turn)
            continue
        is_typed = place not in closed or (is_one_template and place != max(closed))
        passages = _passage_turns(found, "user", is_typed=is_typed)
        parted += [{"role": "user", "content": found.orders}] if found.orders else []
        parted.append(turn | {"content": found.question})
        parted += _marked(passages, is_contested=found.is_contested or not is_one_template)
    return parted + of_system


class Prompt:
    """All that came before a reply. Raises `InputError` if it cannot be checked."""

    def __init__(
        self, messages: list[Json], tools: Json, given: Object, settings: ServeSettings, *, forced: str | None = None
    ) -> None:
        """`forced` is from `answer_tool`."""
        self._forced = forced
        self._given, self._closes_system = given, settings.system_prompt == "closed"
        self._turns = _with_retrieved(turns_of(messages), settings.context, has_sources="sources" in given)
        self._before_tools = self._case([], {"answer": "", "tools": tools})

    def before(self, choice: ModelReply | None = None) -> ReplyCase:
        """The case with its answer still empty."""
        if choice is None or not choice.hosted:
            return self._before_tools
        return self._case(turns_of(list(choice.hosted)), {"answer": "", "tools": choice.tools})

    def answered(self, choice: ModelReply) -> ReplyCase:
        calls = list(choice.tool_calls) or None
        said = {"answer": choice.text or (None if calls else ""), "tool_calls": calls, "tools": choice.tools}
        if self.is_answer(choice):
            said["answer"] = as_text((Case(tool_calls=calls).tool_calls or [])[0].arguments)
            name = _name_of(choice.tool_calls[0])
            said["tools"] = choice.tools and [
                tool | {"carries_answer": True} if _name_of(tool) == name else tool for tool in listed(choice.tools)
            ]
        said |= {"finish_reason": choice.finish_reason} if cut_short(choice.finish_reason) else {}
        return self._case(turns_of(list(choice.hosted)), said, is_structured=self.is_answer(choice))

    def is_answer(self, choice: ModelReply) -> bool:
        """Whether the reply is one call that only carries a structured answer."""
        names = [str(_name_of(call)) for call in choice.tool_calls]
        is_alone = len(names) == 1 and not choice.text.strip()
        return is_alone and (names[0] == self._forced or names[0].startswith(OUTPUT_TOOL))

    def _case(self, hosted: list[Object], said: Object, *, is_structured: bool = False) -> ReplyCase:
        turns = self._turns + hosted
        fields = fields_of_prompt(turns, self._given)
        own = len(listed(self._given.get("sources", [])))
        sources = dict(enumerate(filter(is_source, turns), start=own))
        origins = ["request"] * own + [turn.get("origin", turn["role"]) for turn in sources.values()]
        opened = {*fields.get("open_sources", ()), *(index for index, turn in sources.items() if turn.get("is_open"))}
        fields["open_sources"] = [i for i in sorted(opened) if not (self._closes_system and origins[i] == "system")]
        # A user's message is no place for the app's evidence if it has evidence elsewhere, or for a call's values.
        is_for_call = bool(said.get("tool_calls")) and not is_structured
        closed = (i for i in range(len(origins)) if i not in fields["open_sources"])
        is_spare = is_for_call or any(origins[i] != "user_context" for i in closed)
        fields["typed_sources"] = [
            i for i, turn in sources.items() if turn.get("is_typed") or (is_spare and origins[i] == "user_context")
        ]
        if is_structured:  # its fields may be labels and scores, which no source states
            fields["open_sources"] = list(range(len(origins)))
        fields["extra"] = {"source_origins": origins} if origins else {}
        groups = {tuple(i for i, turn in sources.items() if turn.get("distrust", 0) >= least) for least in (2, 1)}
        typed = [list(group) for group in sorted(groups, key=len) if 0 < len(group) < len(origins)]
        return ReplyCase(Case(**fields | said), typed)
