"""What one run knows and has done. Nothing here is shared between runs."""

import threading
import warnings
from collections.abc import Hashable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from assay.checks.tools import Tools
from assay.core.errors import LedgerError, LedgerWarning
from assay.core.json_values import hashable
from assay.core.jsontext import Json, dumps
from assay.guard.echoes import Echoes
from assay.guard.guard import Guard
from assay.ledger import Event

if TYPE_CHECKING:
    from assay.agents.gate import Gate


@dataclass
class State:
    """`lock` is held from reading the run's calls to adding one, so no two share a turn."""

    guard: Guard
    id: str
    tags: list[str]
    turns: list[str] = field(default_factory=list)
    sources: list[Json] = field(default_factory=list)
    open_sources: list[int] = field(default_factory=list)
    gates: list["Gate"] = field(default_factory=list)
    outcomes: dict[Hashable, Future[Any]] = field(default_factory=dict)
    is_escalated: bool = False
    pauses: tuple[type[BaseException], ...] = ()
    """What a tool raises to wait for a person. It will be called again."""
    bookmark: str | None = None
    """A tag on its events alone, by which another process can take the run over."""
    latest: int | None = None
    """Its newest event in the ledger."""
    doubted: Echoes = field(default_factory=Echoes)
    learnt: set[Hashable] = field(default_factory=set)
    lock: threading.Lock = field(default_factory=threading.Lock)
    claiming: threading.Lock = field(default_factory=threading.Lock)
    """For `outcomes`. It is never held through a check, so an event loop may wait for it."""
    recording: threading.Lock = field(default_factory=threading.Lock)

    def known(self) -> dict[str, Json]:
        """The fields of a case that hold all this, so that a replay needs nothing else."""
        turns, opened = list(self.turns), list(self.open_sources)  # before the sources, which another thread may add to
        history: list[Json] = [{"role": "user", "content": text} for text in turns[:-1]]
        if calls := [gate.call.model_dump(exclude_none=True) for gate in self.gates if not gate.withdrawn]:
            history.append({"role": "assistant", "tool_calls": calls})
        return {
            "question": turns[-1] if turns else None,
            "history": history,
            "sources": list(self.sources) or None,
            "open_sources": opened,
            "tags": self.tags,
        }

    def acts(self, name: str, definition: Json) -> bool:
        return Tools.model_validate(self.guard.policy.checks.get(Tools.name, {})).acts(name, definition)

    def add(self, source: Json, *, is_open: bool = False) -> None:
        """An agent's own words are no evidence, even when a tool hands them back."""
        with self.lock:
            self.learnt |= {hashable(source), dumps(source)}  # a message may bring a record again, as its text
            self.sources.append(self.doubted.blanked(source))
            self.open_sources += [len(self.sources) - 1] * is_open

    def learn(self, sources: Iterable[Json], *, is_open: bool = False) -> None:
        """Add those that are new."""
        for source in sources:
            if hashable(source) not in self.learnt:
                self.add(source, is_open=is_open)

    def doubt(self, text: str) -> None:
        with self.lock:
            self.doubted.add(text)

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
