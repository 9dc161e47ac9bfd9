"""Checking new texts for one case, with the log of attempts, and whether a new text still answers the question.

The checks cannot tell the last: a true remark on anything passes them.

A logged attempt's `code` is that of the finding which called for it, or `repeated_figure`, `rewrite` or `proposal`. Its
`span` is in the text that the attempt began with. Its `outcome` is a decision, or why the text was not released:
`does_not_answer`, `drops_content`, `conclusion_remains`, `fault_remains`, `call_differs`, `too_large`, `token_limit` or
a `reply_` reason.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from assay.core.case import Case
from assay.core.check import Check
from assay.core.errors import InputError
from assay.core.jsontext import Json, as_text
from assay.core.verdict import Finding, Verdict
from assay.text.claims import claims
from assay.text.document import Document, TextCache
from assay.text.facts import Fact, Identifier, Quantity
from assay.text.facts.match import comparable, same
from assay.text.facts.reader import read_facts
from assay.text.markup import squeeze
from assay.text.sources import Sources, passage_at
from assay.text.statements import Statement
from assay.text.words import read_words, sense_list, senses_of

ADMITTED = "admitted"

_MOST_FIGURES = 50
_ASKED_CHARS = 2_000

_FIGURES_COMPARED = 3
_MOST_NAMES = 20


@dataclass(frozen=True)
class Recheck:
    verdict: Verdict
    faults: Sequence[tuple[Check | None, Finding]]
    """The findings that hold it back, each with the check that it speaks for. The guard's own have none."""
    passes: Sequence[tuple[Check | None, Finding]]

    @property
    def is_shown_right(self) -> bool:
        """Whether a check has compared its result with the right one, so that it must answer the question."""
        return any(check and check.admits == "text" and check.scope in ("answer", "reply") for check, _ in self.passes)


@dataclass(frozen=True)
class Repaired:
    """A new text that the checks admit."""

    verdict: Verdict
    attempts: range
    """Those that led to it."""


def repeats(mention: Fact, figure: Fact) -> bool:
    """Working often leaves out the unit or the period: "40 × 12" and "$40" both repeat "$40 a month"."""
    if not (isinstance(mention, Quantity) and isinstance(figure, Quantity)):
        return same(mention, figure)
    is_same_number = (mention.value, mention.high, mention.ordinal) == (figure.value, figure.high, figure.ordinal)
    amounts = [(unit.amount or unit) for unit in (mention.unit, figure.unit) if unit]
    return same(mention, figure) or (is_same_number and len({(unit.dimension, unit.factor) for unit in amounts}) < 2)


class Rechecker:
    def __init__(self, case: Case, first: Recheck, check: Callable[[Case], Recheck], parsed: TextCache) -> None:
        self.case, self.first, self.answer = case, first, case.answer or ""
        self.repairs: list[dict[str, Json]] = []
        self.attempts = 0
        self._check, self._parsed = check, parsed
        self._has_reference = any(part.reference is not None for part in (case, *case.steps))
        self._seen = {(self.answer, 0, False): first}

    def sources(self, added: Sequence[Json] = ()) -> Sources:
        """The case's own, and those that a retriever has added."""
        return self._parsed.sources([*(self.case.sources or ()), *added], self.case.open_sources)

    def read(self, text: str) -> Document:
        return self._parsed.document(text, self.sources())

    @cached_property
    def asked(self) -> str:
        """The end of what the user has said, which shows what the answer was deciding."""
        turns = (turn.content for turn in self.case.history if turn.role == "user")
        return "\n".join([*turns, self.case.question or ""])[-_ASKED_CHARS:]

    def blind(self, text: str, added: Sequence[Json] = ()) -> Recheck:
        """What the checks find with the reference taken away, so that no finding can carry it into a repair."""
        return self._checked(text, added, blind=self._has_reference)

    def checked(self, text: str, added: Sequence[Json] = ()) -> Recheck:
        return self._checked(text, added, blind=False)

    def outcome(self, text: str, added: Sequence[Json] = ()) -> str:
        """The checks' decision on a text, or why it cannot stand beside the tool calls."""
        try:
            decision = self.checked(text, added).verdict.decision
        except InputError:
            return "too_large"
        return "call_differs" if decision == ADMITTED and self._parts_from_calls(text) else decision

    def log(self, by: str, outcome: str, entries: Sequence[dict[str, Json]]) -> None:
        self.attempts += 1
        self.repairs += [{"attempt": self.attempts, "by": by, **entry, "outcome": outcome} for entry in entries]

    def _checked(self, text: str, added: Sequence[Json], *, blind: bool) -> Recheck:
        """Sources are only ever added, so their number tells them apart."""
        key = (text, len(added), blind)
        if key not in self._seen:
            fields: dict[str, Json] = self.case.to_dict() | {"answer": text}
            if added:
                fields["sources"] = [*(self.case.sources or ()), *added]
            if blind:
                fields |= {"reference": None, "steps": [step | {"reference": None} for step in fields.get("steps", ())]}
            self._seen[key] = self._check(Case(**fields))
        return self._seen[key]

    def _parts_from_calls(self, text: str) -> bool:
        """The calls are never altered, so a figure that the answer shared with them must not be either."""
        if not self.case.tool_calls:
            return False
        arguments = (call.arguments for call in self.case.tool_calls)
        used = read_facts(" ".join(as_text(given) for given in arguments))
        was, now = self.read(self.answer).facts, self.read(text).facts
        shared = [fact for fact in used[:_MOST_FIGURES] if any(repeats(fact, other) for other in was)]
        return not all(any(repeats(fact, other) for other in now) for fact in shared)


def content_words(text: str) -> frozenset[str]:
    """The words that tell what a text is about."""
    return senses_of(text) - sense_list("light")


def _topic(text: str) -> frozenset[str]:
    """Two texts are not about one thing because both count days."""
    return content_words(text) - content_words(" ".join(fact.text for fact in read_facts(text)))


def rewrite_outcome(rechecker: Rechecker, text: str, added: Sequence[Json] = ()) -> str:
    """The checks' decision on a rewrite, or why it may not be released although they admit it."""
    if (outcome := rechecker.outcome(text, added)) != ADMITTED:
        return outcome
    now, before = rechecker.checked(text, added), rechecker.blind(rechecker.answer)
    old, new = rechecker.read(rechecker.answer), rechecker.read(text)
    failed = [fault for check, fault in before.faults if check and check.judges_support and fault.status == "fail"]
    contradicted = [fault for fault in failed if fault.kind == "contradicted"]
    if _swaps_subject(rechecker.asked, old, new):
        return "does_not_answer"
    if not now.is_shown_right:
        question, sources = rechecker.case.question or "", rechecker.sources(added)
        disputed = _topic(question) & _topic(old.text) & _cited(sources, contradicted)
        settled = _cited(sources, [found for _, found in now.passes]) | _topic(text)
        settled = settled.union(*(_topic(found.passage.reading()) for found in sources.search(text, 1)))
        if not is_on_topic(question, old.text, text) or disputed - settled:
            return "does_not_answer"
        supported = [found for check, found in before.passes if check and check.judges_support and found.evidence]
        faulty = _statements_of(old, [fault for _, fault in before.faults if fault.status == "fail"])
        if _drops(set(_statements_of(old, supported)) - set(faulty), new) or _drops_a_step(old, faulty, new):
            return "drops_content"
    # Added sources may support what the first ones lacked, but do not overrule them.
    wrong = {squeeze(one.text) for one in _statements_of(old, contradicted if added else failed)}
    return outcome if wrong.isdisjoint(squeeze(one.text) for one in new.statements) else "fault_remains"


def is_on_topic(question: str | None, before: str, after: str) -> bool:
    """Whether a rewrite speaks of what was asked, or of what the answer that it replaces spoke of."""
    asked, said = _topic(question or ""), _topic(after)
    shared = said & (asked | _topic(before))
    if any(comparable(new, old) for old in read_facts(before)[:_FIGURES_COMPARED] for new in read_facts(after)):
        return bool(shared) or not said
    is_bare = len(said) < 2 or all(word.counts for word in read_words(after))  # "It is Paris", "Ada Lovelace"
    replies = any(claim.role in ("yes", "no") for claim in claims(after, question))
    return is_bare or replies or len(shared) >= 2 or (bool(shared) and 2 * len(asked & said) >= len(asked) > 0)


def _cited(sources: Sources, findings: Sequence[Finding]) -> frozenset[str]:
    """The topic of the passages that the findings point at."""
    passages = (passage_at(sources, place) for found in findings for place in found.evidence)
    return _topic(" ".join(passage.reading() for passage in passages if passage))


def _statements_of(answer: Document, findings: Sequence[Finding]) -> list[Statement]:
    spans = [found.span for found in findings if found.span and found.step is None]
    return [one for one in answer.statements if any(start < one.span[1] and one.span[0] < end for start, end in spans)]


def _drops(supported: set[Statement], new: Document) -> bool:
    """Whether most words of a supported statement are gone. It may have been a warning or a condition."""
    kept = content_words(new.text)
    topics = (_topic(statement.text) for statement in supported)
    return any(len(topic) > 1 and 2 * len(topic & kept) < len(topic) for topic in topics)


def _drops_a_step(old: Document, faulty: Sequence[Statement], new: Document) -> bool:
    """An item of a list that no check has faulted must stay, even if it was in doubt."""
    return _drops({one for one in old.statements if one.role == "item" and one not in faulty}, new)


def _swaps_subject(asked: str, old: Document, new: Document) -> bool:
    """Whether the order or version that the user named has given way to another."""
    named = [fact for fact in read_facts(asked) if isinstance(fact, Identifier)][-_MOST_NAMES:]
    had, has = ([name for name in named if any(same(name, fact) for fact in text.facts)] for text in (old, new))
    rivals = (fact for fact in new.facts if any(comparable(name, fact) for name in had if name not in has))
    return any(not any(same(rival, fact) for fact in old.facts) for rival in rivals)
