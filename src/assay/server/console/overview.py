"""Decisions over time, and how often the judge disagrees with the local checks."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal, get_args

from fastapi import APIRouter, Response

from assay.core.verdict import Decision
from assay.ledger import Ledger
from assay.ledger.browsing import Browser
from assay.ledger.events import VERDICT
from assay.ledger.leaves import timestamp
from assay.ledger.search import Query
from assay.server.access import Role
from assay.server.console.request import Visiting, only
from assay.server.console.templating import view_of
from assay.stats.distributions import interval

router = APIRouter(dependencies=[only(Role.READ)])

_A_MONDAY = datetime(2001, 1, 1, tzinfo=UTC)
_SAMPLE = 100
_LATEST = 5


@dataclass(frozen=True)
class Period:
    column: str
    step: timedelta
    columns: int
    labelled_every: int
    label: str
    """A format for `strftime`."""

    def moments(self, now: datetime) -> list[datetime]:
        """The edges of its columns. They fall on round times, and the last column holds the present."""
        end = now - (now - _A_MONDAY) % self.step + self.step
        return [end - back * self.step for back in range(self.columns, -1, -1)]


PERIODS = {
    "hour": Period("two minutes", timedelta(minutes=2), 30, 6, "%H:%M"),
    "day": Period("hour", timedelta(hours=1), 24, 5, "%H:%M"),
    "week": Period("six hours", timedelta(hours=6), 28, 4, "%a"),
    "month": Period("day", timedelta(days=1), 30, 7, "%d %b"),
    "year": Period("week", timedelta(weeks=1), 53, 11, "%d %b"),
}


def _fitting(ledger: Ledger, now: datetime) -> str:
    """The shortest period that holds the whole log."""
    first = ledger.entry(0).time
    return next((name for name, period in PERIODS.items() if timestamp(period.moments(now)[0]) <= first), "year")


def _reasons(ledger: Ledger, decision: str, since: datetime) -> Counter[str]:
    """Reasons have no index, so only the newest verdicts are read for them."""
    newest = ledger.entries(decision=decision, last=_SAMPLE)
    return Counter(entry.data["verdict"]["reason"] for entry in newest if entry.data and entry.time >= timestamp(since))


@dataclass(frozen=True)
class JudgeSummary:
    answers: int
    sampled: int
    disagreed: int
    interval: tuple[float, float] | None
    """Of the share that it disagrees with, at 95%."""
    read: int
    """How many of the newest answers the calls and faults are of."""
    calls: int
    faults: Counter[str]


def _judge_summary(ledger: Ledger, since: datetime, until: datetime) -> JudgeSummary | None:
    browser = Browser(ledger)
    [answers], [agreed], [disagreed] = browser.counts(
        "judge", ("called", "agrees", "disagrees"), [since, until]
    ).values()
    if not answers:
        return None
    newest = browser.page(Query([("judge", "called")], since=since), limit=_SAMPLE).entries
    judged = [entry.data["verdict"]["judge"] for entry in newest if entry.data]
    faults = sum((Counter(one["faults"]) for one in judged), Counter[str]())
    sampled, calls = agreed + disagreed, sum(one["calls"] for one in judged)
    bounds = interval(disagreed, sampled) if sampled else None
    return JudgeSummary(answers, sampled, disagreed, bounds, len(judged), calls, faults)


@router.get("/")
def overview(visit: Visiting, period: Literal["hour", "day", "week", "month", "year"] | None = None) -> Response:
    ledger, browser, now = visit.ledger, Browser(visit.ledger), datetime.now(UTC)
    if not (kinds := browser.kinds()):
        return visit.page("nothing.html")
    chosen = period or _fitting(ledger, now)
    moments = PERIODS[chosen].moments(now)
    counts = browser.counts("decision", get_args(Decision), moments)
    refusals = browser.page(Query([("decision", "refused")], since=moments[0]), limit=_LATEST)
    return visit.page(
        "overview.html",
        judge=_judge_summary(ledger, moments[0], moments[-1]),
        periods=PERIODS,
        chosen=chosen,
        moments=moments,
        counts=counts,
        has_verdicts=VERDICT in kinds,
        reasons={decision: _reasons(ledger, decision, moments[0]) for decision in ("refused", "unverified")},
        columns=list(zip(*counts.values(), strict=True)),
        refusals=[view_of(ledger, entry) for entry in refusals.entries],
    )
