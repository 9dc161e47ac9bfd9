"""Telling a claim from a model's announcement of the calls beside it, such as "Paying invoice INV-5127 now"."""

from collections.abc import Hashable
from functools import cache, cached_property

from assay.checks.tools.calls import read_calls
from assay.checks.tools.transcript import Transcript
from assay.checks.tools.words import listed, marks, normal, pattern, pieces, says, table
from assay.core.case import Case
from assay.core.check import Context
from assay.core.json_values import leaves
from assay.text.claims import claims
from assay.text.facts import Date, Fact
from assay.text.facts.reader import read_facts
from assay.text.markup import blank
from assay.text.words import Word, read_words, sense_list, senses_of

_NAMING = ("code", "email", "phone")


def without_narration(case: Case) -> Case:
    """The case with what only announces its calls blanked, so that spans hold; with no answer if no claim is left."""
    found = claims(case.answer) if case.answer and case.answer.strip() else []
    calls = _Calls(case) if found else None
    announced = [claim.span for claim in found if calls and calls.account_for(claim.text)]
    if len(announced) == len(found) and not pattern("finished").search(case.answer or ""):
        return case.model_copy(update={"answer": None})
    return case.model_copy(update={"answer": blank(case.answer or "", announced)})


class _Calls:
    """What may be said of a case's calls without claiming more than they do."""

    def __init__(self, case: Case) -> None:
        self._case, calls = case, read_calls(case.tool_calls)
        self._verbs = frozenset().union(*(_verbs_of(call.name) for call in calls))
        self._facts: set[Hashable] = set()
        texts = [word for call in calls for word in pieces(call.name)]
        for path, value in (leaf for call in calls for leaf in leaves(call.arguments)):
            key = " ".join(word for part in path if isinstance(part, str) for word in pieces(part))
            self._facts.add(normal(value))
            texts += [key, str(value), *pieces(str(value))]
            for fact in read_facts(f"{value} cents" if type(value) is int and says(key, "minor") else str(value)):
                self._facts |= marks(fact) | ({("weekday", fact.day_of_week)} if isinstance(fact, Date) else set())
        self._own = senses_of(" ".join(texts))
        turns = [turn.content for turn in case.history if turn.role == "user"]
        self._asked = senses_of(" ".join([*turns, case.question or ""]))

    @cached_property
    def _details(self) -> frozenset[Hashable]:
        """The words, dates and times of the records that the calls name: "your Pro plan", "the 10:30 arg"."""
        mentions = [
            one
            for one in Transcript(self._case, Context()).conversation((), whole=False).mentions
            if one.record.is_json
        ]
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
        for clause in pattern("next_clause").split(blank(sentence, [fact.span for fact in facts])):
            opening = pattern("announcement").match(clause)
            announcing = announcing or opening is not None
            rest = clause[opening.end() :] if opening else clause
            if _is_courtesy(rest):
                continue
            if not announcing or _asserts(rest):
                return False
            if not _only_looks(rest):
                words = _content(rest)
                acts = self._names_the_action(words, is_first=not acting)
                acting = acting or acts
                if not self._explain(words, acts=acts, acting=acting):
                    return False
        return announcing or all(pattern("pause").match(fact.text) for fact in facts)

    def _names_the_action(self, words: list[Word], *, is_first: bool) -> bool:
        """A verb that no list knows may be another word for the call, but only as the sentence's first."""
        verb = next((word for word in words if word.stem not in listed("narration", "doing")), words[0])
        unknown = is_first and verb is words[0] and verb.sense not in _every_action()
        return bool(self._verbs) and (verb.sense in self._verbs or unknown)

    def _explain(self, words: list[Word], *, acts: bool, acting: bool) -> bool:
        """What the user asked for may be the object of the call's verb. Another action is a promise."""
        fetches = not self._verbs and words[0].stem in listed("narration", "fetching")
        if not (self._verbs or fetches) and words[0].sense in _every_action():
            return False  # "Ordering it now", beside `get_order`
        said = {word.sense for word in words[acts:] if word.stem not in listed("narration", "doing")}
        left = said - self._own - (self._verbs if acts else set())
        left -= self._asked - _every_action() if acts or fetches else set()
        return not left or (acting and left <= self._details)


def _content(clause: str) -> list[Word]:
    return [word for word in read_words(clause) if word.counts and word.stem not in listed("narration", "filler")]


def _asserts(clause: str) -> bool:
    """True of "it has shipped", and not of "whether it has shipped"."""
    asking = pattern("asks").search(clause)
    return pattern("asserts").search(clause[: asking.start()] if asking else clause) is not None


def _only_looks(clause: str) -> bool:
    """Looking something up promises nothing."""
    stems = [word.stem for word in _content(clause)]
    verb = next((one for one in stems if one not in listed("narration", "doing")), None)
    return (
        not stems
        or verb in listed("narration", "looking")
        or (stems[0] == "see" and bool(pattern("asks").search(clause)))
    )


def _verbs_of(name: str) -> frozenset[str]:
    """The senses in which a tool acts. A name's first action is its own: the "order" of `cancel_order` is no verb."""
    words = read_words(" ".join(pieces(name)))
    if not words or words[0].stem in listed("narration", "looking") | listed("narration", "fetching"):
        return frozenset()
    first = next((word.sense for word in words if word.sense in _every_action()), None)
    return frozenset(word.sense for word in words).union(*(action for action in _actions() if first in action))


@cache
def _actions() -> list[frozenset[str]]:
    return [senses_of(line) for line in table("narration")["actions"].splitlines()]


@cache
def _every_action() -> frozenset[str]:
    return frozenset().union(*_actions())


def _is_courtesy(clause: str) -> bool:
    small_talk = sense_list("small_talk")
    return not pattern("asserts").search(clause) and all(word.sense in small_talk for word in _content(clause))
