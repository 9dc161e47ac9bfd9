"""Faults of the set-up that show only in the verdicts, where they would be taken for faults of the answers."""

from collections.abc import Iterable, Iterator
from itertools import islice

from assay.core.case import Case
from assay.core.errors import counted
from assay.core.verdict import Verdict
from assay.reports.escape import one_line, shortened

_NO_REPLY = ("reply_failed", "reply_timed_out")
_COLUMNS_NAMED = 20


def _model_faults(verdict: Verdict) -> Iterator[str]:
    yield from (finding.message for finding in verdict.findings if finding.code == "model_unavailable")
    yield from (repair["error"] for repair in verdict.repairs if repair["outcome"] in _NO_REPLY)
    if verdict.panel and all(vote["stance"] is None for vote in verdict.panel["votes"]):
        yield from (vote["fault"] for vote in verdict.panel["votes"])


class Advice:
    """Watches the verdicts that pass through it."""

    def __init__(self) -> None:
        self._failures, self._first_failure = 0, ""
        self._has_evidence = False
        self._unread: list[str] = []

    def watch(self, checked: Iterable[tuple[Case, Verdict]]) -> Iterator[tuple[Case, Verdict]]:
        for case, verdict in checked:
            if fault := next(_model_faults(verdict), None):
                self._failures += 1
                self._first_failure = self._first_failure or fault
            if not self._has_evidence:
                is_given = case.reference is not None or bool(case.sources)
                self._has_evidence = is_given or verdict.reason != "insufficient_evidence"
                self._unread = self._unread or list(islice(case.extra, _COLUMNS_NAMED))
            yield case, verdict

    def messages(self) -> Iterator[str]:
        if self._failures:
            yield one_line(f"a model failed on {counted(self._failures, 'case')}: {self._first_failure}")
        if self._unread and not self._has_evidence:
            yield (
                "no case has sources or a reference to be checked against. The columns that were not read are: "
                f"{one_line(shortened(', '.join(self._unread)))}. Name one with --map sources=COLUMN or"
                " --map reference=COLUMN"
            )
