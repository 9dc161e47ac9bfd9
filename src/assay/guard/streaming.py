"""What may be released of a reply that is still arriving.

Each finished sentence is checked with the text before it that bears on how it is read. One that does not pass is
held, with all that follows. Only the verdict on the whole reply refuses, so a stream ends as a whole reply would.
"""

import io
import re
from collections import deque

from assay.core.case import Case
from assay.core.check import Check
from assay.core.jsontext import Json
from assay.core.limits import MAX_ANSWER_BYTES
from assay.core.verdict import Verdict
from assay.guard.relaying import Relay
from assay.text.claims import claims
from assay.text.sentences import SentenceEnds
from assay.text.statements import statements

_JSON = re.compile(r"""\s*(?:\{|\[\s*[\[{"]|```json)""")
_SEQUELS = (" Some.", "\n| a | b |\n  - a\n- a\nSome.", "\n```\n  - a\n- a\nSome.")
# A step is at least this share of the context and of the sources that are read again for it, so the cost is linear.
_CONTEXT_SHARE, _SOURCES_SHARE = 16, 100
_FREE_CONTEXT = 400


def _setting(text: str) -> list[tuple[str, str]]:
    """How the text has what follows it read: under which heading, list or table, or as code."""
    read = (statement for sequel in _SEQUELS for statement in statements(text + sequel))
    return [(statement.role, statement.label) for statement in read if statement.span[1] > len(text)]


class Stream:
    """One reply's text. `add` is cheap and says whether `release`, which runs the checks, has work to do."""

    def __init__(self, relay: Relay, prompt: Case, *, whole: bool = False) -> None:
        self._relay, self._prompt = relay, prompt
        # Released text can be neither repaired nor kept back for want of a receipt.
        self._is_held = whole or relay.policy.repair is not None or relay.policy.require_receipt
        self._text, self._length = io.StringIO(newline=""), 0
        self._sentences = SentenceEnds(need_not_wait=lambda line: not claims(line))
        self._ends: deque[int] = deque()
        self._context = self._released = self._due = 0
        self._sources_size = sum(len(str(source)) for source in prompt.sources or ())
        self.observations: dict[str, Json] = {}

    def add(self, text: str) -> bool:
        self._text.seek(self._length)
        self._length += self._text.write(text)
        self._is_held |= self._length > MAX_ANSWER_BYTES
        if self._is_held:
            return False
        self._ends.extend(end for end in self._sentences.add(text) if end >= self._due)
        return bool(self._ends)

    def release(self) -> str:
        """The next text that has passed, or "" if there is none for now."""
        while self._ends and not self._is_held:
            end = self._ends.popleft()
            if end < self._due:
                continue
            if self._passes(self._slice(self._context, end)):
                return self._step_to(end)
            # More text may clear it, as reasons do a bare "Yes." Each try waits for twice as much as the last.
            self._due = 2 * end - self._context
        return ""

    def _slice(self, start: int, end: int) -> str:
        self._text.seek(start)
        return self._text.read(end - start)

    def _passes(self, text: str) -> bool:
        if not self._released and _JSON.match(text):
            self._is_held = True
            return False
        record = self._relay.preview(self._prompt, text, self.observations)
        self.observations = record.observations
        self._is_held = any(check.scope != "claim" for check in self._ran(record.verdict))
        return not self._is_held and self._is_clear(record.verdict)

    def _ran(self, verdict: Verdict) -> list[Check]:
        return [check for check in self._relay.checks if check.name not in verdict.skipped]

    def _is_clear(self, verdict: Verdict) -> bool:
        if verdict.decision != "unverified":
            return verdict.decision == "admitted"
        # Doubts add up over a reply, and the claim that is then faulted is one that was likelier wrong than right.
        is_doubted = verdict.score < 0
        if is_doubted or verdict.errors or any(found.status == "fail" for found in verdict.findings):
            return False
        claims_nothing = not verdict.findings and any(check.judges_support for check in self._ran(verdict))
        return claims_nothing or not (self._relay.withholds(verdict) or self._relay.policy.panel)

    def _step_to(self, end: int) -> str:
        text = self._slice(self._released, end)
        if self._context < self._released and _setting(text) == _setting(self._slice(self._context, end)):
            self._context = self._released
        for_context = (end - self._context - _FREE_CONTEXT) // _CONTEXT_SHARE
        self._released, self._due = end, end + max(1, for_context, min(end // 2, self._sources_size // _SOURCES_SHARE))
        return text
