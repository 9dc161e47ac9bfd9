"""From a request's messages to the case of a reply: which texts are sources, and how far each is trusted."""

from collections.abc import Iterator
from dataclasses import dataclass

from assay.core.case import Case
from assay.core.errors import InputError
from assay.core.jsontext import Json
from assay.core.messages import fields_of_prompt, is_source, listed, turns_of
from assay.models.replies import cut_short
from assay.settings import ServeSettings
from assay.wire.base import ModelReply, Object, without
from assay.wire.retrieved import Retrieved, between_marks, find_retrieved

_GIVEN = ("sources", "reference", "id", "tags")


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


def _passage_turns(found: Retrieved, role: str) -> Iterator[Object]:
    for passage in found.passages:
        distrust = 2 if passage.may_be_typed else int(role == "user")
        marks = {"origin": f"{role}_context", "distrust": distrust, "is_open": not found.is_closed}
        yield {"role": "tool", "content": passage.text} | marks


def _with_retrieved(turns: list[Object], marks: tuple[str, str] | None, *, has_sources: bool) -> list[Object]:
    """Retrieved text becomes turns of evidence. Where the app has closed sources, a user's text adds none to them."""
    parted: list[Object] = []
    of_system: list[Object] = []
    for turn in turns:
        if turn["role"] == "system" and (found := find_retrieved(turn["content"], is_users=False)):
            of_system += _passage_turns(found, "system")
            turn = turn | {"content": found.orders}
        parted.append(turn)
    has_sources |= any(not turn["is_open"] for turn in of_system)
    turns, parted = parted, []
    for turn in turns:
        found = None
        if turn["role"] == "user" and marks:
            found = between_marks(turn["content"], *marks)
        elif turn["role"] == "user" and not has_sources:
            found = find_retrieved(turn["content"], is_users=True)
        if found is None:
            parted.append(turn)
        else:
            parted += [{"role": "user", "content": found.orders}] if found.orders else []
            parted += [turn | {"content": found.question}, *_passage_turns(found, "user")]
    return parted + of_system


class Prompt:
    """All that came before a reply. Raises `InputError` if it cannot be checked."""

    def __init__(self, messages: list[Json], tools: Json, given: Object, settings: ServeSettings) -> None:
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
        said |= {"finish_reason": choice.finish_reason} if cut_short(choice.finish_reason) else {}
        return self._case(turns_of(list(choice.hosted)), said)

    def _case(self, hosted: list[Object], said: Object) -> ReplyCase:
        turns = self._turns + hosted
        fields = fields_of_prompt(turns, self._given)
        own = len(listed(self._given.get("sources", [])))
        sources = dict(enumerate(filter(is_source, turns), start=own))
        origins = ["request"] * own + [turn.get("origin", turn["role"]) for turn in sources.values()]
        opened = {*fields.get("open_sources", ()), *(index for index, turn in sources.items() if turn.get("is_open"))}
        fields["open_sources"] = [i for i in sorted(opened) if not (self._closes_system and origins[i] == "system")]
        fields["extra"] = {"source_origins": origins} if origins else {}
        groups = {tuple(i for i, turn in sources.items() if turn.get("distrust", 0) >= least) for least in (2, 1)}
        typed = [list(group) for group in sorted(groups, key=len) if 0 < len(group) < len(origins)]
        return ReplyCase(Case(**fields | said), typed)
