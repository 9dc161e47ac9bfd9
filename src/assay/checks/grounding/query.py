"""A claim as it is looked up: with the question and history that say what it refers to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from assay.core.case import Turn
from assay.core.verdict import Span
from assay.text.claims import Claim
from assay.text.facts import Fact, Quantity
from assay.text.facts.reader import read_any_language
from assay.text.words import Word, read_words, senses_of

MAX_CONTEXT_CHARS = 600
"""Only the end of a long question or turn says what a reply refers to."""
_TERSE_WORDS = 3


class Conversation:
    """What the user said. It fills in what an answer refers to, and is never evidence."""

    def __init__(self, question: str | None = None, history: Sequence[Turn] = ()) -> None:
        turns = [turn.content for turn in history if turn.role == "user"] + ([question] if question else [])
        self.question = turns[-1][-MAX_CONTEXT_CHARS:] if turns else ""
        self.asked = senses_of(self.question)
        self.earlier = senses_of(turns[-2][-MAX_CONTEXT_CHARS:] if len(turns) > 1 else "") - self.asked

    @cached_property
    def facts(self) -> list[Fact]:
        return read_any_language(self.question)


@dataclass(frozen=True)
class Query:
    claim: Claim
    talk: Conversation

    @cached_property
    def words(self) -> list[Word]:
        return read_words(self.claim.text)

    @cached_property
    def facts(self) -> list[Fact]:
        text = self.claim.text  # the 0 of `jobs[0]` is code
        return [
            fact for fact in read_any_language(text) if not text.startswith(f"[{fact.text}]", max(fact.span[0] - 1, 0))
        ]

    @cached_property
    def plain_words(self) -> list[Word]:
        """The words that count and are no part of a typed fact."""
        spans = [fact.span for fact in self.facts if not (isinstance(fact, Quantity) and fact.worded and not fact.unit)]
        return [word for word in self.words if word.counts and not any(overlaps(word.span, span) for span in spans)]

    @cached_property
    def is_terse(self) -> bool:
        """Whether it is a reply such as "14 days.", which says nothing without its question."""
        is_short = len(self.claim.text.split()) <= _TERSE_WORDS or (bool(self.facts) and not self.plain_words)
        has_subject = any(word.stem in ("is", "are", "be") for word in self.words) and len(self.plain_words) > 1
        has_subject |= ": " in self.claim.text
        return bool(self.talk.asked) and self.claim.role == "sentence" and is_short and not has_subject

    @cached_property
    def sought(self) -> list[Word]:
        """The words that its passages should hold."""
        return read_words(self.hypothesis(self.claim)) if self.is_terse or self.claim.label else self.words

    @cached_property
    def senses(self) -> frozenset[str]:
        return frozenset(word.sense for word in self.sought if word.counts)

    @cached_property
    def context(self) -> frozenset[str]:
        """Words that break ties between passages. A long claim says for itself what it is about."""
        scaled = (fact for fact in self.facts if isinstance(fact, Quantity) and fact.value >= 1_000)
        label = (
            senses_of(self.claim.label) | {str(fact.value) for fact in scaled} - self.senses
        )  # "1.2 million" in digits
        return label | self.talk.asked | self.talk.earlier if len(self.senses) <= 6 else label

    def hypothesis(self, claim: Claim) -> str:
        return f"{self.talk.question} {claim.reading()}" if self.is_terse else claim.reading()

    def in_answer(self, span: Span) -> Span:
        """A span of the claim's text as a span of the answer. A "yes" stands for all the words of its question."""
        start, end = self.claim.span
        return (start, end) if self.claim.role in ("yes", "no") else (start + span[0], start + span[1])


def overlaps(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]
