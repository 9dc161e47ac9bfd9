"""What a page, a SARIF file or a JUnit file reports on: verdicts, runs and rows that could not be read."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from assay.core.case import Case
from assay.core.verdict import Verdict
from assay.files.rows import BadRow, Origin
from assay.guard.steps.scores import is_run
from assay.settings import BreakerSettings

if TYPE_CHECKING:
    from assay.agents.trace import Trace


@dataclass(frozen=True)
class Judged:
    case: Case
    verdict: Verdict
    origin: Origin
    place: str
    breaker: BreakerSettings

    @property
    def name(self) -> str:
        return self.verdict.id or self.place

    def trace(self) -> "Trace | None":
        """Of a recorded run, as the breaker would have watched it."""
        if not (is_run(self.case) and self.verdict.steps):
            return None
        from assay.agents.trace import Trace

        return Trace.of_verdict(self.case, self.verdict.first, self.breaker)


@dataclass(frozen=True)
class LiveRun:
    trace: "Trace"
    ledger: str


Item = Judged | LiveRun | BadRow


@dataclass(frozen=True)
class Report:
    subject: str
    """The files or the ledger that the items are from."""
    command: str
    items: Iterable[Item]
    fails_unverified: bool = False


class Trail:
    """Keeps the places of the rows that a guard is checking, and gives each back to its verdict."""

    def __init__(self, reject: Callable[[str], None]) -> None:
        self._reject = reject
        self._waiting: deque[tuple[Origin, str] | BadRow] = deque()

    def cases(self, rows: Iterable[tuple[Case, Origin, str] | BadRow]) -> Iterator[Case]:
        for row in rows:
            if isinstance(row, BadRow):
                self._reject(str(row))
                self._waiting.append(row)
            else:
                self._waiting.append(row[1:])
                yield row[0]

    def leave_out(self) -> str:
        """The next row will get no verdict. Returns its place."""
        row = next(row for row in self._waiting if not isinstance(row, BadRow))
        self._waiting.remove(row)
        return row[1]

    def items(self, checked: Iterable[tuple[Case, Verdict]], breaker: BreakerSettings) -> Iterator[Item]:
        for case, verdict in checked:
            while isinstance(row := self._waiting.popleft(), BadRow):
                yield row
            yield Judged(case, verdict, *row, breaker)
        yield from (row for row in self._waiting if isinstance(row, BadRow))
