"""Progress, faults and the summary of a batch, all on standard error."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from assay.core.case import Case
from assay.core.verdict import Verdict
from assay.reports.escape import printable

if TYPE_CHECKING:
    from rich.progress import Progress


def complain(message: str) -> None:
    print(f"assay: {printable(message)}", file=sys.stderr)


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
        self._bar: Progress | None = None

    def reject(self, fault: str) -> None:
        self.bad_rows += 1
        complain(fault)

    def count(self, checked: Iterable[tuple[Case, Verdict]]) -> Iterator[tuple[Case, Verdict]]:
        for case, verdict in checked:
            self.decisions[verdict.decision] += 1
            self.unrecorded += verdict.receipt is None
            if self._bar is not None:
                self._bar.advance(self._bar.task_ids[0])
            yield case, verdict

    @contextmanager
    def progress(self, paths: Iterable[str]) -> Iterator[None]:
        """A bar while the block runs, where a person is watching. What goes to the terminal is printed above it."""
        if not sys.stderr.isatty():
            yield
            return
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

        columns = ("Checking", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        console = Console(stderr=True, soft_wrap=True, highlight=False, markup=False, emoji=False)
        with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as self._bar:
            self._bar.add_task("", total=_count_lines(paths))
            yield

    def summary(self) -> str:
        total = self.decisions.total()
        order = ("admitted", "repaired", "refused", "unverified")
        counts = ", ".join(f"{self.decisions[name]:,} {name}" for name in order if self.decisions[name])
        unread = f" {self.bad_rows:,} could not be read." if self.bad_rows else ""
        return f"Checked {total:,} case{'s' * (total != 1)}{': ' * bool(counts)}{counts}.{unread}"
