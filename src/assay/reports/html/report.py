"""The page of a batch or a ledger. It counts every verdict, and draws as many as a browser shows with ease."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from typing import Any, TextIO

from markupsafe import Markup

from assay.files.rows import BadRow
from assay.reports.html import environment, render
from assay.reports.items import Item, Judged, LiveRun, Report
from assay.reports.runs import decision_of, stop_message

MOST_CARDS = 1_000
MOST_CHARACTERS = 6_000_000
_MOST_BAD_ROWS = 200
_MOST_BARS = 12
_RUNS = "runs"
_GROUPS = (_RUNS, "refused", "unverified", "repaired", "admitted")


class _Page:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.decisions: Counter[str] = Counter()
        """Of the verdicts, and of the runs' steps."""
        self.stops: list[str] = []
        self.reasons: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.bad_rows: list[BadRow] = []
        self._cards: dict[str, list[Markup]] = {group: [] for group in _GROUPS}
        self._sizes: Counter[str] = Counter()
        self._macros: Any = environment().get_template("run.html").module

    def add(self, item: Item) -> None:
        if isinstance(item, BadRow):
            self.counts["unread"] += 1
            self.bad_rows += [item] * (len(self.bad_rows) < _MOST_BAD_ROWS)
        elif isinstance(item, LiveRun):
            self.decisions.update(filter(None, map(decision_of, item.trace.steps)))
            self.stops += filter(None, [stop_message(item.trace)])
            self._keep(_RUNS, partial(self._macros.run_card, item.trace))
        else:
            verdict = item.verdict
            self.decisions[verdict.decision] += 1
            if verdict.decision != "admitted":
                self.reasons[verdict.first.reason][verdict.decision] += 1
            self._keep(verdict.decision, partial(self._card, item))

    def _card(self, item: Judged) -> Any:
        where = item.place if item.verdict.id and item.place != f"entry {item.verdict.receipt}" else None
        return self._macros.recorded_card(item.verdict, item.case, item.trace(), title=item.name, where=where)

    def _keep(self, group: str, draw: Callable[[], Markup]) -> None:
        self.counts[group] += 1
        if len(self._cards[group]) < MOST_CARDS and self._sizes[group] < MOST_CHARACTERS:
            self._cards[group].append(card := draw())
            self._sizes[group] += len(card)

    def shown(self) -> dict[str, list[Markup]]:
        """The groups take turns, so that a common decision cannot crowd out a rare one."""
        shown: dict[str, list[Markup]] = {group: [] for group in _GROUPS if self.counts[group]}
        count = size = 0
        for turn in zip_longest(*self._cards.values()):
            for group, card in zip(_GROUPS, turn, strict=True):
                if card and count < MOST_CARDS and size < MOST_CHARACTERS:
                    shown[group].append(card)
                    count, size = count + 1, size + len(card)
        return shown

    def commonest_reasons(self) -> dict[str, Counter[str]]:
        ranked = sorted(self.reasons.items(), key=lambda pair: (-pair[1].total(), pair[0]))
        return dict(ranked[:_MOST_BARS])


def write_page(report: Report, out: TextIO) -> None:
    page = _Page()
    for item in report.items:
        page.add(item)
    print(render("report.html", subject=report.subject, page=page, shown=page.shown()), file=out)
