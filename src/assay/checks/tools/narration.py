"""Telling a claim from a model's announcement of the calls beside it, such as "Paying invoice INV-5127 now"."""

from collections.abc import Hashable
from functools import cached_property

from assay.checks.tools.calls import read_calls
from assay.checks.tools.conversation import read_conversation
from assay.checks.tools.words import listed, marks, normal, pattern, pieces, says
from assay.checks.values import leaves
from assay.core.case import Case
from assay.text.claims import claims
from assay.text.facts import Date, Fact
from assay.text.reader import read_facts
from assay.text.words import read_words, sense_list, senses_of

_NAMING = ("code", "email", "phone")


def without_narration(case: Case) -> Case:
    """The case with what only announces its calls blanked, so that spans hold; with no answer if no claim is left."""
    found = claims(case.answer) if case.answer and case.answer.strip() else []
    calls = _Calls(case) if found else None
    announced = [claim.span for claim in found if calls and calls.account_for(claim.text)]
    if len(announced) == len(found) and not pattern("finished").search(case.answer or ""):
        return case.model_copy(update={"answer": None})
    return case.model_copy(update={"answer": _blanked(case.answer or "", announced)})


def _blanked(text: str, spans: list[tuple[int, int]]) -> str:
    letters = list(text)
    for start, end in spans:
        letters[start:end] = " " * (end - start)
    return "".join(letters)


class _Calls:
    """What may be said of a case's calls without claiming more than they do."""

    def __init__(self, case: Case) -> None:
        self._case, calls = case, read_calls(case.tool_calls)
        self._names = senses_of(" ".join(word for call in calls for word in pieces(call.name)))
        self._facts: set[Hashable] = set()
        texts = []
        for path, value in (leaf for call in calls for leaf in leaves(call.arguments)):
            key = " ".join(word for part in path if isinstance(part, str) for word in pieces(part))
            self._facts.add(normal(value))
            texts += [key, str(value), *pieces(str(value))]
            for fact in read_facts(f"{value} cents" if type(value) is int and says(key, "minor") else str(value)):
                self._facts |= marks(fact) | ({("weekday", fact.day_of_week)} if isinstance(fact, Date) else set())
        self._own = self._names | senses_of(" ".join(texts))
        turns = [turn.content for turn in case.history if turn.role == "user"]
        self._asked = senses_of(" ".join([*turns, case.question or ""]))

    @cached_property
    def _details(self) -> frozenset[Hashable]:
        """The words, dates and times of the records that the calls name: "your Pro plan", "the 10:30 slot"."""
        mentions = [one for one in read_conversation(self._case, ()).mentions if one.record.is_json]
        named = {one.record for one in mentions if one.fact.kind in _NAMING and marks(one.fact) & self._facts}
        facts = (one.fact for one in mentions if one.record in named and one.fact.kind in ("date", "time"))
        return frozenset().union(*(record.senses for record in named), *map(marks, facts))

    def _knows(self, fact: Fact) -> bool:
        own = marks(fact)
        return bool(own & self._facts or pattern("pause").match(fact.text) or own & self._details)

    def account_for(self, sentence: str) -> bool:
        facts = read_facts(sentence)
        if not all(map(self._knows, facts)):
            return False
        announcing = acting = False
        for clause in pattern("next_clause").split(_blanked(sentence, [fact.span for fact in facts])):
            opening = pattern("announcement").match(clause)
            announcing = announcing or opening is not None
            rest = clause[opening.end() :] if opening else clause
            if _is_courtesy(rest):
                continue
            unexplained, fitting = self._unexplained(rest)
            acting = acting or fitting
            if not announcing or (unexplained and not (acting and unexplained <= self._details)):
                return False
        return announcing or all(pattern("pause").match(fact.text) for fact in facts)

    def _unexplained(self, clause: str) -> tuple[set[str], bool]:
        """The senses that go beyond the calls, and whether the verb is a tool's own. Looking promises nothing."""
        asking = pattern("asks").search(clause)
        if assertion := pattern("asserts").search(clause[: asking.start()] if asking else clause):
            return {f"<{assertion[0]}>"}, False
        words = [word for word in read_words(clause) if word.counts and word.stem not in listed("narration", "filler")]
        said = [word for word in words if word.stem not in listed("narration", "doing") or word.sense in self._names]
        if said and (said[0].stem in listed("narration", "looking") or (asking and words[0].stem == "see")):
            return set(), False
        fitting = any(word.sense in self._names for word in said[:1])
        return {word.sense for word in said} - self._own - (self._asked if fitting else set()), fitting


def _is_courtesy(clause: str) -> bool:
    words = (word for word in read_words(clause) if word.counts and word.stem not in listed("narration", "filler"))
    return not pattern("asserts").search(clause) and all(word.sense in sense_list("small_talk") for word in words)
