"""Faults of the set-up that show only in the verdicts, where they would be taken for faults of the answers."""

from collections.abc import Iterable, Iterator

from assay.core.case import Case
from assay.core.errors import counted
from assay.core.jsontext import Json
from assay.core.verdict import Verdict
from assay.reports.escape import one_line, shortened

_NO_REPLY = ("reply_failed", "reply_timed_out")
_COLUMNS_KEPT = 200
_WORDS_OF_A_SOURCE = 3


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
    """Watches the verdicts that pass through it."""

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
