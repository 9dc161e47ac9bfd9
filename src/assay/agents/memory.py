"""What one live run knows and has done. Nothing here is shared between runs."""

import threading
import warnings
from collections.abc import Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from assay.checks.tools import Tools
from assay.core.case import Case, ToolCall, Turn
from assay.core.errors import InputError, LedgerError, LedgerWarning
from assay.core.jsontext import Json, as_text, dumps, hashable
from assay.core.limits import MAX_SOURCES_BYTES
from assay.core.verdict import Verdict
from assay.guard.guard import Guard
from assay.guard.steps.context import StepContext
from assay.ledger import Event
from assay.ledger.events import intact_data
from assay.text.document import TextCache

CALL, RESULT = "tool_call", "tool_result"
"""The kinds of a call's entries in a ledger."""


@dataclass
class StepAttempt:
    step: Hashable
    may_act: bool
    calls: list[tuple[str, str]] = field(default_factory=list)
    """The acting calls that it asked for, each a name and arguments."""
    may_have_acted: bool = False
    """An earlier attempt may have run in a process that left no record, so a person must approve each acting call."""
    stopped_at: int | None = None
    """How many of those there were when the first was refused, since it may not act."""
    _made: dict[Hashable, dict[Hashable, int]] = field(default_factory=dict)

    def key(self, call: Hashable, call_id: str | None) -> tuple[Hashable, Hashable, int]:
        """The same for the n-th such call of every attempt at this step. The caller holds a lock.

        A call that comes again under its id, as when a `ToolNode` is retried, is not a further one.
        """
        made = self._made.setdefault(call, {})
        return (self.step, call, made.setdefault(call_id or object(), len(made) + 1))


current_attempt: ContextVar[StepAttempt | None] = ContextVar("attempt", default=None)


@contextmanager
def attempt(step: Hashable, *, may_act: bool = True, may_have_acted: bool = False) -> Iterator[StepAttempt]:
    """Within this, an acting call that an earlier attempt at `step` made gives its result again, and does not run.

    Without `may_act`, any other acting call is refused, in nested attempts too. Like any context variable, this
    reaches tasks, but reaches a new thread only through `contextvars.copy_context`.
    """
    outer = current_attempt.get()
    own = StepAttempt(step, may_act and (outer is None or outer.may_act))
    own.may_have_acted = may_have_acted or bool(outer and outer.may_have_acted)
    token = current_attempt.set(own)
    try:
        yield own
    finally:
        current_attempt.reset(token)


@dataclass
class RunMemory:
    """`lock` is held from reading the run's calls to adding one, so no two share a turn."""

    guard: Guard
    id: str
    tags: list[str]
    context: StepContext = field(default_factory=StepContext)
    is_named: bool = False
    """The user gave its tag, so an earlier process may have run under it."""
    outcomes: dict[Hashable, Future[Any]] = field(default_factory=dict)
    is_escalated: bool = False
    pauses: tuple[type[BaseException], ...] = ()
    """What a tool raises to wait for a person. It will be called again."""
    bookmark: str | None = None
    """A tag on its events alone, by which another process can take the run over."""
    latest: int | None = None
    """Its newest event in the ledger."""
    learnt: set[Hashable] = field(default_factory=set)
    lock: threading.RLock = field(default_factory=threading.RLock)
    claiming: threading.Lock = field(default_factory=threading.Lock)
    """For `outcomes`. It is never held through a check, so an event loop may wait for it."""
    recording: threading.Lock = field(default_factory=threading.Lock)
    _recorded: dict[Hashable, tuple[int, dict[str, Json]]] | None = None
    _size: int = 0
    _parsed: list[TextCache] = field(default_factory=list)

    def case(self, **own: Json) -> Case:
        """A step or call as a case that holds all that is known, so that a replay needs nothing else."""
        if self._size > MAX_SOURCES_BYTES:
            raise InputError(f"the run's sources and results are past the limit of {MAX_SOURCES_BYTES >> 20} MB")
        with self.lock:
            known = self.context.fields()
        return Case(**own, tags=self.tags).model_copy(update=known | {"sources": known["sources"] or None})

    def check(self, case: Case, guard: Guard | None = None, *, parent: int | None = None) -> Verdict:
        """`Guard.check`, without parsing the run's sources again. The verdict is recorded under `parent`."""
        guard = guard or self.guard
        with self.claiming:
            parsed = self._parsed.pop() if self._parsed else TextCache()  # one thread uses a cache at a time
        record = guard.pipeline.run(case, parsed=parsed)
        self._parsed.append(parsed)
        return guard.record([replace(record, parent=parent)])[0]

    def acts(self, name: str, definition: Json) -> bool:
        own = (check for check in self.guard.pipeline.checks if isinstance(check, Tools))
        return (next(own, None) or Tools(**self.guard.policy.checks.get(Tools.name, {}))).acts(name, definition)

    @property
    def user_turns(self) -> list[str]:
        return [turn.content for turn in self.context.turns if turn.role == "user"]

    def tell(self, text: str) -> None:
        with self.lock:
            self.context.next_question(text)

    def say(self, text: str) -> None:
        with self.lock:
            self.context.add_turn(Turn(role="assistant", content=text))

    def add_call(self, call: ToolCall) -> int:
        """Its place among the turns. From now on it counts against the policy's limits."""
        with self.lock:
            return self.context.add_turn(
                Turn(role="assistant", tool_calls=[call.model_copy(update={"unfinished": True})])
            )

    def withdraw_call(self, place: int) -> None:
        with self.lock:
            self.context.replace_call(place, None)

    def add_result(self, place: int, call: ToolCall, result: Json) -> None:
        """A result of None is no evidence."""
        with self.lock:
            sources = [] if result is None else [self.add(result)]
            self.context.replace_call(place, call.model_copy(update={"result_sources": sources}))

    def add(self, source: Json, *, is_open: bool = False) -> int:
        with self.lock:
            self._size += len(as_text(source))
            self.learnt |= {hashable(source), dumps(source)}  # a message may bring a record again, as its text
            return self.context.add_source(
                source if isinstance(source, dict | list) else as_text(source), is_open=is_open
            )

    def learn(self, sources: Iterable[Json], *, is_open: bool = False) -> None:
        """Add those that are new."""
        for source in sources:
            if hashable(source) not in self.learnt:
                self.add(source, is_open=is_open)

    def doubt(self, text: str) -> None:
        with self.lock:
            self.context.repeated.add(text)

    def recorded_call(self, name: str, arguments: Json) -> tuple[dict[str, Json], dict[str, Json] | None] | None:
        """The latest such call that another run made under this run's tag, with its result if one was recorded."""
        if not self.is_named or (ledger := self.guard.ledger) is None:
            return None
        if self._recorded is None:
            self._recorded = {}
            with suppress(LedgerError):  # a ledger that cannot be written stops an acting call later
                for entry in ledger.entries(kind=CALL, tags=self.tags[:1]):
                    if data := intact_data(entry):
                        self._recorded[data["name"], hashable(data["arguments"])] = entry.index, data
        if (found := self._recorded.get((name, hashable(arguments)))) is None:
            return None
        return found[1], next(map(intact_data, ledger.entries(kind=RESULT, parent=found[0])), None)

    def record(
        self,
        kind: str,
        data: dict[str, Json],
        *,
        parent: int | None = None,
        shared: Sequence[str] = (),
        needed: bool = False,
    ) -> int | None:
        """The entry's index. A ledger that cannot be written is only a warning, unless the entry is `needed`."""
        if (ledger := self.guard.ledger) is None:
            return None
        tags = [*self.tags, self.bookmark] if self.bookmark else self.tags
        try:
            with self.recording:
                (self.latest,) = ledger.append([Event(kind, data, parent=parent, tags=tags, shared=shared)])
                return self.latest
        except LedgerError as error:
            if needed:
                raise
            warnings.warn(f"a {kind} was not recorded: {error}", LedgerWarning, stacklevel=2)
            return None
