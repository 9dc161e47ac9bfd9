"""Progress, faults, advice and the summary of a batch, all on standard error."""

import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from assay.core.case import Case
from assay.core.errors import InputWarning, LedgerWarning, counted, shortened
from assay.core.jsontext import Json
from assay.core.verdict import Verdict
from assay.reports.blocks import one_line, printable

_NO_REPLY = ("reply_failed", "reply_timed_out")
_COLUMNS_KEPT = 200
_WORDS_OF_A_SOURCE = 3


def complain(message: str) -> None:
    print(f"assay: {printable(message)}", file=sys.stderr)


@contextmanager
def warnings_as_complaints() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("default", LedgerWarning)
        warnings.simplefilter("default", InputWarning)
        warnings.showwarning = lambda message, *_, **__: complain(str(message))
        yield


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Gives the function that advances a bar, drawn where a person is watching. Other output is printed above it."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    console = Console(stderr=True, soft_wrap=True, highlight=False, markup=False, emoji=False)
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("", total=total)
        yield lambda: bar.advance(task)


def _count_lines(paths: Iterable[str]) -> int | None:
    """The number of rows, where lines tell it."""
    total = 0
    for path in map(Path, paths):
        if path.suffix.lower() != ".jsonl" or not path.is_file():
            return None
        with path.open("rb") as file:
            total += sum(block.count(b"\n") for block in iter(lambda: file.read(2**20), b""))
    return total


class Tally:
    """Counts the verdicts that pass through it."""

    def __init__(self) -> None:
        self.decisions: Counter[str] = Counter()
        self.bad_rows = 0
        self.unrecorded = 0
        self._erased = 0
        self._judged: Counter[str] = Counter()
        self._judge_faults: Counter[str] = Counter()
        self.errors = 0
        """Verdicts on which a check crashed or lost its model."""
        self._advance: Callable[[], None] = lambda: None

    def reject(self, fault: str) -> None:
        self.bad_rows += 1
        complain(fault)

    def leave_out(self, place: str) -> None:
        self._erased += 1
        complain(f"{place}: left out, since the verdict in its place was erased")

    def count(self, checked: Iterable[tuple[Case, Verdict]]) -> Iterator[tuple[Case, Verdict]]:
        for case, verdict in checked:
            self.decisions[verdict.decision] += 1
            self.unrecorded += verdict.receipt is None
            self.errors += bool(verdict.errors)
            self._count_judge(verdict)
            self._advance()
            yield case, verdict

    def _count_judge(self, verdict: Verdict) -> None:
        if judge := verdict.judge:
            cost = {name: (verdict.cost or {}).get(name) or 0 for name in ("input_tokens", "output_tokens")}
            compared = {"compared": judge["agrees"] is not None, "disagreed": judge["agrees"] is False}
            self._judged.update(cases=1, calls=judge["calls"], tokens=sum(cost.values()), **compared)
            self._judge_faults.update(judge["faults"])

    def _judge_summary(self) -> str:
        judged, total = self._judged, self.decisions.total()
        if not judged:
            return ""
        text = (
            f" The judge saw {judged['cases']:,} ({judged['cases'] / total:.0%}) in {counted(judged['calls'], 'call')}"
        )
        text += f"; they took {counted(judged['tokens'], 'token')}."
        if judged["compared"]:
            text += f" It disagreed with the local checks on {judged['disagreed']:,} of {judged['compared']:,} sampled."
        faults = ", ".join(f"{count:,} {fault}" for fault, count in self._judge_faults.most_common())
        return f"{text} Rulings that did not count: {faults}." if faults else text

    @contextmanager
    def progress(self, paths: Iterable[str]) -> Iterator[None]:
        with progress("Checking", _count_lines(paths) if sys.stderr.isatty() else None) as self._advance:
            yield

    def summary(self) -> str:
        total = self.decisions.total()
        order = ("admitted", "repaired", "refused", "unverified")
        counts = ", ".join(f"{self.decisions[name]:,} {name}" for name in order if self.decisions[name])
        unread = f" {self.bad_rows:,} could not be read." if self.bad_rows else ""
        unread += f" {self._erased:,} left out as erased." if self._erased else ""
        return f"Checked {counted(total, 'case')}{': ' * bool(counts)}{counts}.{unread}{self._judge_summary()}"


def _failures(verdict: Verdict) -> Iterator[tuple[str, str]]:
    """What failed, and how."""
    for error in verdict.errors:
        yield "a model failed" if error.code == "model_unavailable" else f"`{error.check}` could not run", error.message
    yield from (("a model failed", repair["error"]) for repair in verdict.repairs if repair["outcome"] in _NO_REPLY)
    if verdict.judge and not verdict.judge["faults"].keys().isdisjoint(_NO_REPLY):
        yield from (("a model failed", one.message) for one in verdict.findings if one.code == "judge_failed")
    if verdict.panel and all(vote["stance"] is None for vote in verdict.panel["votes"]):
        yield from (("a model failed", vote["fault"]) for vote in verdict.panel["votes"])


def _may_be_sources(value: Json) -> bool:
    if isinstance(value, str):
        return len(value.split(maxsplit=_WORDS_OF_A_SOURCE)) >= _WORDS_OF_A_SOURCE or not value.isascii()
    return isinstance(value, list | dict) and bool(value)


class Advice:
    """Finds faults of the set-up that show only in the verdicts, where they would be taken for the answers'."""

    def __init__(self) -> None:
        self._failures: dict[str, tuple[int, str]] = {}
        self._unchecked = 0
        self._has_evidence = False
        self._unread: dict[str, bool] = {}
        """The other columns of the cases with nothing to check by, and whether each may hold sources."""
        self._beside_sources: set[str] = set()

    def watch(self, checked: Iterable[tuple[Case, Verdict]]) -> Iterator[tuple[Case, Verdict]]:
        for case, verdict in checked:
            if failure := next(_failures(verdict), None):
                count, first = self._failures.get(failure[0], (0, failure[1]))
                self._failures[failure[0]] = count + 1, first
            self._note_columns(case, verdict)
            yield case, verdict

    def _note_columns(self, case: Case, verdict: Verdict) -> None:
        has_sources = len(case.sources or ()) > len(case.open_sources)
        if has_sources and len(self._beside_sources) < _COLUMNS_KEPT:
            self._beside_sources.update(name for name, value in case.extra.items() if value)
        if has_sources or case.reference is not None or verdict.reason != "insufficient_evidence":
            self._has_evidence = True
            return
        self._unchecked += 1
        for name, value in case.extra.items():
            if name in self._unread or len(self._unread) < _COLUMNS_KEPT:
                self._unread[name] = self._unread.get(name) or _may_be_sources(value)

    def messages(self) -> Iterator[str]:
        for what, (count, first) in self._failures.items():
            yield one_line(f"{what} on {counted(count, 'case')}: {first}")
        lacking, unread = "no case has sources or a reference", list(self._unread)
        if self._has_evidence:
            lacking = f"{counted(self._unchecked, 'case')} had no sources or reference"
            unread = [name for name in unread if self._unread[name] and name not in self._beside_sources]
        if unread:
            yield (
                f"{lacking} to be checked against. The columns that were not read are: "
                f"{one_line(shortened(', '.join(unread)))}. Name one with --map sources=COLUMN or"
                " --map reference=COLUMN"
            )
