"""What may be released of a reply, whole or still arriving.

The finished sentences at hand are checked in one step, with the text before them that bears on how they are read. One
that does not pass is held, with all that follows. Only the verdict on the whole reply refuses, so a stream ends as a
whole reply would.
"""

import io
import re

from assay.core.case import Case
from assay.core.limits import MAX_ANSWER_BYTES
from assay.core.verdict import Finding, Verdict
from assay.guard.pipeline import Pipeline
from assay.settings import ServeSettings
from assay.text.claims import claims
from assay.text.reasoning import ReasoningSplitter
from assay.text.sentences import SentenceEnds, sentence_at
from assay.text.statements import statements

_JSON = re.compile(r"""\s*(?:\{|\[\s*[\[{"]|```json)""")
_SEQUELS = (" Some.", "\n| a | b |\n  - a\n- a\nSome.", "\n```\n  - a\n- a\nSome.")
# A step is at least this share of the context and of the sources that are read again for it, so the cost is linear.
_CONTEXT_SHARE, _SOURCES_SHARE = 16, 100
_FREE_CONTEXT = 400


def withholds(verdict: Verdict, settings: ServeSettings) -> bool:
    """Whether a notice goes out in place of the reply."""
    if settings.watch or verdict.decision in ("admitted", "repaired"):
        return False
    is_blocked = settings.unverified == "block" and not verdict.held
    return verdict.decision == "refused" or bool(verdict.errors) or is_blocked


def releases_calls(verdict: Verdict, settings: ServeSettings) -> bool:
    """Whether the calls of a withheld reply go out all the same, since only the text beside them is at fault."""
    is_doubted = any(found.is_in_tool_call and found.status != "pass" for found in verdict.findings)
    return verdict.calls_may_run and not (is_doubted and settings.unverified == "block")


def _setting(text: str) -> list[tuple[str, str]]:
    """How the text has what follows it read: under which heading, list or table, or as code."""
    read = (statement for sequel in _SEQUELS for statement in statements(text + sequel))
    return [(statement.role, statement.label) for statement in read if statement.span[1] > len(text)]


def _first_unsupported(text: str, verdict: Verdict, checks: set[str]) -> int | None:
    """Where the first statement begins that none of these checks passed."""
    passed = [one.span for one in verdict.findings if one.span and one.status == "pass" and one.check in checks]
    spans = (statement.span for statement in statements(text))
    return next((start for start, end in spans if not any(low < end and start < high for low, high in passed)), None)


class Stream:
    """One reply's text. It runs no check itself: `next_step` says what to check, and `release` takes the verdict.

    `reasons_first` is for a model whose chat template opens its reasoning, so that the reply begins inside it. While
    that is unknown (None), any sentence may be reasoning, and only those that the sources support leave early.
    """

    def __init__(self, pipeline: Pipeline, *, whole: bool = False, reasons_first: bool | None = False) -> None:
        self._checks, self._policy = pipeline.checks, pipeline.policy
        self._asks_again = pipeline.local is not pipeline
        # Released text can be neither repaired nor kept back for want of a receipt.
        self.is_held = whole or self._policy.repair is not None or self._policy.require_receipt
        self._splitter, self._may_be_reasoning = ReasoningSplitter(opened=bool(reasons_first)), reasons_first is None
        self._text, self._length = io.StringIO(newline=""), 0
        self._sentences = SentenceEnds(need_not_wait=lambda line: not claims(line))
        self._ends: list[int] = []
        self._context = self._released = self._due = self._checked = 0

    def add(self, piece: str) -> None:
        if self.is_held:
            return
        parts = self._splitter.add(piece)
        self._text.seek(self._length)
        self._length += self._text.write(parts.answer)
        must_wait = bool(parts.reasoning) and self._policy.serve.reasoning == "pass"
        self.is_held = must_wait or parts.restarts or self._length > MAX_ANSWER_BYTES
        self._ends += self._sentences.add(parts.answer)

    def next_step(self) -> str | None:
        """The text to check now, if any."""
        if self.is_held or not self._ends or self._ends[-1] < self._due:
            return None
        self._checked = self._ends[-1]
        text = self._slice(self._context, self._checked)
        self.is_held = not self._released and _JSON.match(text) is not None
        return None if self.is_held else text

    def release(self, case: Case, verdict: Verdict) -> str:
        """The text that may leave, given the verdict on the last step."""
        ran = [check for check in self._checks if check.name not in verdict.skipped]
        self.is_held |= bool(verdict.errors) or any(check.scope != "claim" for check in ran)
        if self.is_held:
            return ""
        clear = self._clear_part(verdict, is_read=any(check.judges_support for check in ran))
        step = self._slice(self._context, self._checked)
        if self._may_be_reasoning:
            starts = (clear, _first_unsupported(step, verdict, {check.name for check in ran if check.judges_support}))
            clear = min((start for start in starts if start is not None), default=None)
        limit = self._checked if clear is None else self._context + min(sentence_at(step, (clear, clear + 1))[0], clear)
        end = max((end for end in self._ends if end <= limit), default=self._released)
        # More text may clear a sentence, as reasons do a bare "Yes." Each try waits for twice as much as the last.
        again = 0 if end == self._checked else 2 * self._checked - self._context
        text = self._step_to(end, sum(len(str(source)) for source in case.sources or ()))
        self._due = max(self._due, again)
        return text

    def _clear_part(self, verdict: Verdict, *, is_read: bool) -> int | None:
        """Where the first claim that must wait begins, or None if none must."""
        if verdict.decision == "admitted":
            return None
        is_strict = self._policy.serve.unverified == "block"
        if not verdict.findings:
            return 0 if verdict.decision == "refused" or (is_strict and not is_read) else None

        def must_wait(found: Finding) -> bool:
            if found.status != "undecided":
                return found.status == "fail"
            # Doubts add up over a reply, and the claim that is then faulted is one that was likelier wrong than right.
            is_doubted = verdict.score < 0 if found.probability is None else found.probability < 0.5
            return is_doubted or is_strict or self._asks_again

        starts = [found.span[0] if found.span else 0 for found in verdict.findings if must_wait(found)]
        return min(starts, default=0 if verdict.decision == "refused" or is_strict else None)

    def _slice(self, start: int, end: int) -> str:
        self._text.seek(start)
        return self._text.read(end - start)

    def _step_to(self, end: int, sources_size: int) -> str:
        text = self._slice(self._released, end)
        starts = [self._released, *(one for one in self._ends if one < end)]
        self._ends = [one for one in self._ends if one > end]
        if text and self._context < starts[-1]:
            setting = _setting(self._slice(self._context, end))
            self._context = starts[-1] if _setting(self._slice(starts[-1], end)) == setting else self._context
        for_context = (end - self._context - _FREE_CONTEXT) // _CONTEXT_SHARE
        self._released, self._due = end, end + max(1, for_context, min(end // 2, sources_size // _SOURCES_SHARE))
        return text
