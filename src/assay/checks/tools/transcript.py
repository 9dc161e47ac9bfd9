"""A case's conversation in order: its turns, the earlier calls, and what each of them returned."""

from collections.abc import Callable, Collection, Hashable, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple, TypeVar

from assay.checks.tools.arguments import Argument, arguments_of
from assay.checks.tools.calls import Call, read_call
from assay.checks.tools.conversation import Conversation, Origin, ReadText, is_failure, read_text
from assay.checks.tools.echoes import Exchange, as_echo
from assay.core.case import Case, ToolCall, Turn
from assay.core.check import Context
from assay.core.jsontext import Json, dumps
from assay.core.messages import role_of
from assay.text.passages import passages_of
from assay.text.sources import Source

T = TypeVar("T")

_ORIGINS: dict[str | None, Origin] = {"user": "user", "tool": "result", "system": "system"}
_LATEST_TURNS, _LATEST_SOURCES, _FIRST_SOURCES = 48, 24, 8
_LATEST_REPLIES = 12
_OLDER_TEXTS = 3
_MAX_SOUGHT = 32


class EarlierCall(NamedTuple):
    turn: int
    logged: ToolCall


class Transcript:
    """What it parses is kept in the context, so the steps of a run read each text once between them."""

    def __init__(self, case: Case, context: Context) -> None:
        self.case, self._context, self._kept = case, context, context.text_cache().kept
        self.turns = list(case.history)
        if case.question is not None:
            self.turns.insert(_place_of_question(case), Turn.model_construct(content=case.question))

    @cached_property
    def calls(self) -> list[EarlierCall]:
        return [EarlierCall(n, call) for n, turn in enumerate(self.turns) for call in turn.tool_calls or ()]

    def _keep(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._kept:
            self._kept[key] = compute()
        found: T = self._kept[key]
        return found

    @cached_property
    def sources(self) -> Sequence[Json]:
        return self.case.sources or []

    @cached_property
    def _call_of(self) -> dict[int, ToolCall]:
        return {index: call for turn in self.turns for call in turn.tool_calls or () for index in call.result_sources}

    @cached_property
    def tool_of(self) -> dict[int, str]:
        """For each source that is a call's result, the name of the tool."""
        return {index: call.name for index, call in self._call_of.items()}

    def is_users(self, place: int) -> bool:
        return role_of(self.turns[place].role) == "user"

    def is_spoken(self, place: int) -> bool:
        """Whether the assistant said something to the user in this turn."""
        turn = self.turns[place]
        return bool(turn.content) and role_of(turn.role) in ("assistant", None)

    def origin_of(self, source: int) -> Origin:
        """An earlier turn's result is open, as a system prompt is, but is still a result."""
        if source in self.case.typed_sources:
            return "user"
        return "result" if source in self._call_of or source not in self._open else "system"

    @cached_property
    def _open(self) -> frozenset[int]:
        return frozenset(self.case.open_sources)

    def read(self, call: ToolCall) -> Call:
        # The call is kept beside its reading, so that no other object takes its id.
        return self._keep(("call", id(call)), lambda: (read_call(0, call), call))[0]

    def calls_of(self, name: str) -> list[EarlierCall]:
        return [call for call in self.calls if call.logged.name == name]

    def results_of(self, call: ToolCall) -> list[int]:
        return [index for index in call.result_sources if 0 <= index < len(self.sources)]

    def has_failed(self, source: int) -> bool:
        parsed = self._parsed[source]
        return self._keep(("failed", parsed), lambda: is_failure(parsed.passages))

    def was_rejected(self, call: ToolCall) -> bool:
        return any(map(self.has_failed, self.results_of(call)))

    def has_succeeded(self, call: ToolCall) -> bool:
        """A call whose result the case does not link is taken to have worked."""
        return not (call.unfinished or self.was_rejected(call))

    def found_something(self, call: ToolCall) -> bool:
        """Where the case links no result to its call, but has as many of each, they are taken to be in order."""
        places = self.results_of(call)
        results = [index for index in range(len(self.sources)) if index not in self._open] if not self.tool_of else []
        if len(results) == len(self.calls):
            places = [index for index, (_, one) in zip(results, self.calls, strict=True) if one is call]
        args, read = arguments_of(self.read(call)), (self.read_source(n) for n in places if not self.has_failed(n))
        return not call.unfinished and any(Exchange(args, result).has_news for result in read)

    @cached_property
    def _parsed(self) -> Sequence[Source]:
        return self._context.text_cache().sources(self.sources, self.case.open_sources).each

    def text_of(self, source: int) -> str:
        content = self.sources[source]
        return content if isinstance(content, str) else self._keep(self._parsed[source], lambda: dumps(content))

    @property
    def is_long(self) -> bool:
        return len(self.turns) > _LATEST_TURNS or len(self.sources) > _FIRST_SOURCES + _LATEST_SOURCES

    def conversation(self, args: Sequence[Argument], agreed: Collection[int] = (), *, whole: bool) -> Conversation:
        """The facts that were known. `agreed` are the assistant's turns to which the user said yes.

        Unless it is to be `whole`, a long conversation is read at its start, at its end, and where it has one of these
        values. That keeps the cost of a step from growing with the run.
        """
        turns, sources = list(range(len(self.turns))), list(range(len(self.sources)))
        if not whole:
            sought = {str(arg.value) for arg in args[:_MAX_SOUGHT]}
            turns = _latest(turns, _LATEST_TURNS, sought, lambda place: self.turns[place].content)
            later = _latest(sources[_FIRST_SOURCES:], _LATEST_SOURCES, sought, self.text_of)
            sources = sources[:_FIRST_SOURCES] + later
        texts = [self.read_turn(place, is_agreed=place in agreed) for place in turns if self.turns[place].content]
        for index in sources:
            texts.append(self._as_evidence(index, texts))
        earlier = (call for place in turns for call in self.turns[place].tool_calls or ())
        used = frozenset().union(*(arg.marks for arg in args), *map(self._marks_of, earlier))
        last = next((place for place in reversed(turns) if self.is_users(place)), len(self.turns))
        return Conversation.joined(texts, last, used)

    def _as_evidence(self, index: int, earlier: Sequence[ReadText]) -> ReadText:
        """A source, less what a tool only handed back or computed from figures that nobody gave."""
        if (exchange := self._exchange(index)) is None:
            return self.read_source(index)
        given = (one for text in earlier for one in text.mentions if one.fragment.origin != "echo")
        if exchange.operands and not exchange.rests_on({mark for one in given for mark in one.marks}):
            return as_echo(exchange.result, set(exchange.result.fragments))
        return exchange.without_repeats

    def _exchange(self, index: int) -> Exchange | None:
        if (call := self._call_of.get(index)) is None:
            return None
        key = ("exchange", id(call), self._parsed[index])
        return self._keep(key, lambda: Exchange(arguments_of(self.read(call)), self.read_source(index)))

    def read_turn(self, place: int, *, is_agreed: bool = False) -> ReadText:
        text = self.turns[place].content
        origin: Origin = "agreed" if is_agreed else _ORIGINS.get(role_of(self.turns[place].role), "echo")
        return self._keep((text, origin, place), lambda: read_text(passages_of(text, 0), origin, place))

    def read_source(self, index: int) -> ReadText:
        parsed, origin = self._parsed[index], self.origin_of(index)
        return self._keep((parsed, origin), lambda: read_text(parsed.passages, origin, None))

    def _marks_of(self, logged: ToolCall) -> frozenset[Hashable]:
        call = self.read(logged)
        return self._keep(("marks", id(logged)), lambda: frozenset().union(*(arg.marks for arg in arguments_of(call))))

    @cached_property
    def replies(self) -> list[tuple[int | None, int]]:
        """The user's latest turns, last first, each after the assistant's words that it answers, if there were any."""
        places = (n for n in reversed(range(len(self.turns))) if self.turns[n].content and self.is_users(n))
        return [(n - 1 if n and self.is_spoken(n - 1) else None, n) for n in islice(places, _LATEST_REPLIES)]


def _place_of_question(case: Case) -> int:
    """Where the case does not say, the calls at the end of its history were made for the question."""
    if case.question_at is not None:
        return case.question_at
    place = len(case.history)
    while place and (case.history[place - 1].tool_calls or role_of(case.history[place - 1].role) == "tool"):
        place -= 1
    return place


def _latest(places: list[int], count: int, sought: Collection[str], text_of: Callable[[int], str]) -> list[int]:
    """The last `count` places, and the latest few before them that hold each value which those do not."""
    older, kept = places[-count - 1 :: -1] if len(places) > count else [], set(places[-count:])
    recent = "\n".join(map(text_of, kept)) if older else ""
    for value in (value for value in sought if value not in recent):
        kept.update(islice((place for place in older if value in text_of(place)), _OLDER_TEXTS))
    return sorted(kept)
