"""Decisions over time."""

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
from assay.server.console.shown import shown
from assay.server.console.visit import Visiting, only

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


@router.get("/")
def overview(visit: Visiting, period: Literal["hour", "day", "week", "month", "year"] | None = None) -> Response:
    ledger, survey, now = visit.ledger, Browser(visit.ledger), datetime.now(UTC)
    if not (kinds := survey.kinds()):
        return visit.page("nothing.html")
    chosen = period or _fitting(ledger, now)
    moments = PERIODS[chosen].moments(now)
    counts = survey.counts("decision", get_args(Decision), moments)
    refusals = survey.page(Query([("decision", "refused")], since=moments[0]), limit=_LATEST)
    return visit.page(
        "overview.html",
        warning=visit.service.monitor.warning,
        periods=PERIODS,
        chosen=chosen,
        moments=moments,
        counts=counts,
        has_verdicts=VERDICT in kinds,
        reasons={decision: _reasons(ledger, decision, moments[0]) for decision in ("refused", "unverified")},
        columns=list(zip(*counts.values(), strict=True)),
        refusals=[shown(ledger, entry) for entry in refusals.entries],
    )
