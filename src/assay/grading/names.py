"""Grades a short answer: a word, a name or a list of them.

The reference is looked for first. Only then is it asked whether the answer asserts it, denies it or offers rivals.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice, pairwise

from assay.core.comparison import EQUAL, Equivalence
from assay.grading.answer import AMBIGUOUS, DENIED, NAME_FORM, NO_ANSWER, OTHER_ORDER, SEVERAL
from assay.grading.assertion import NOT_ASSERTED, Clause, clause_roots
from assay.grading.mentions import Judged, Mention, Said, read_stances
from assay.grading.phrases import Phrase, Words
from assay.grading.question import Question
from assay.grading.words import NOTHING, Sentence, listed, root
from assay.text.plain import BOX, HEADING

_MAX_SENTENCES, _MAX_CANDIDATES, _SHORT_SENTENCE = 40, 96, 16
_ITEM_BREAK = re.compile(r",? and |,? & |[,;] ")
_IN_PASSING = frozenset({"subordinate", "distanced", "aside", "bracketed"})
_PLACES = frozenset({"alone", "after_copula", "subject", "after_preposition"})
_RESTARTS = frozenset({"answer", "chosen", "retraction", "rethinking"})
_OTHER_THING = Equivalence(False, "", "text_mismatch")
_OTHER_WORDS = Equivalence(None, "it gives other words, which may mean the same", "other_wording")
_IN_PART = Equivalence(None, "it names a part of the reference, or more than it", "partial_match")
_MANY = Equivalence(None, "it lists several answers", "hedged")


@dataclass
class ShortAnswer:
    """A phrase of the answer, or a list of them. Those that match a reference have the trait "right"."""

    mention: Mention
    sentence: Sentence
    question: Question

    @property
    def said(self) -> Said:
        return Said(self.mention, self.sentence)

    def count(self, trait: str) -> int:
        return sum(trait in item.traits for item in self.mention.members)

    @cached_property
    def clause(self) -> Clause:
        return Clause(self.mention, self.sentence, self.question)

    @cached_property
    def near(self) -> set[str]:
        return clause_roots(*self.said)

    @cached_property
    def is_plain(self) -> bool:
        """Whether its clause does nothing but give it as the answer: "Paris", "it is Paris", "the capital is Paris"."""
        if self.near:
            return self.near <= self.question.roots
        lead, traits = [token for token in self.clause.lead if "filler" not in token.tags], self.mention.traits
        if "alone" in traits:
            return not self.sentence.flat.text.endswith("ly", 0, self.mention.end)  # "Similarly, ..."
        is_pronoun = any(token.text in listed("plain", "subject") for token in lead[:1])
        return any("copula" in token.tags for token in lead) and is_pronoun if lead else "after_contrast" in traits

    @cached_property
    def fit(self) -> float:
        """The share of the question that the words beside it say back."""
        if self.mention.traits & {"marked", "bold"} or (self.is_plain and not self.near):
            return 1
        return len(self.near & self.question.topic) / max(len(self.question.topic), 1)

    @property
    def is_beside(self) -> bool:
        """Whether it is only compared with the answer, or is the former or second of its kind."""
        lead, roots, qualifiers = self.clause.lead, self.question.roots, listed("words", "qualifiers")
        pairs = [*pairwise(lead), *pairwise([*self.clause.rest[:4], NOTHING])]
        cues = [
            word for word, after in pairs if word.text in qualifiers and (after is NOTHING or root(after.text) in roots)
        ]
        cues += [word for word in lead[-2:] if "comparing" in word.tags]
        return any(root(word.text) not in roots for word in cues)

    @property
    def is_offered(self) -> bool:
        return self.mention.stance == "asserted" and not self.mention.traits & _IN_PASSING


def _judge(own: ShortAnswer, found: list[ShortAnswer]) -> Equivalence:
    """What the answer does with a phrase that holds the reference."""
    mention, question, others = own.mention, own.question, len(own.mention.members) - own.count("right")
    if mention.alternatives and others and mention.stance in ("asserted", "tentative"):
        return SEVERAL if own.is_plain and (own.count("rival") or "alone" in mention.traits) else _MANY
    if mention.stance != "asserted" or own.is_beside or not own.clause.asserts:
        return NOT_ASSERTED
    if others == len(own.mention.members):
        return _IN_PART
    if _is_guessing(own, others):
        return SEVERAL if "alone" in mention.traits and question.asks("single") else _MANY
    for other in found:
        later = other.mention.stance if other.mention.start > mention.start else None
        is_second_guess = later == "tentative" and other.sentence is own.sentence and not other.clause.rest
        if (later == "denied" and other.is_plain) if other.count("right") else is_second_guess:
            return AMBIGUOUS
        if other.is_offered and other.count("rival") and not other.count("right") and _displaces(other, own):
            return AMBIGUOUS if own.is_plain else NOT_ASSERTED
    return NAME_FORM if own.count("name_form") == own.count("right") else EQUAL


def _is_guessing(own: ShortAnswer, others: int) -> bool:
    """A list is a row of guesses if it is long, or if the question asks for one thing. "Paris, France" is neither."""
    question, is_bare = own.question, bool(own.mention.traits & {"alone", "marked"})
    if not own.is_plain or question.asks("several"):
        return others > (2 if is_bare else 5)
    if " and " in own.sentence.flat.text[own.mention.start : own.mention.end]:
        return others > (0 if question.asks("single") or not question.given else 2 + 3 * question.asks("where"))
    return others > 1 + (question.asks("where") or (question.asks("place") and not is_bare))


def _displaces(rival: ShortAnswer, own: ShortAnswer) -> bool:
    """Whether the rival is put forward as the answer, and the reference no more so."""
    is_beside, traits, lead = rival.sentence is own.sentence, own.mention.traits, own.clause.lead
    if "marked" in rival.mention.traits - traits:
        return True
    if is_beside and rival.mention.start > own.mention.start and "after_contrast" in rival.mention.traits:
        shares_subject = any("copula" in token.tags for token in rival.clause.lead[:1])
        return rival.fit >= own.fit or (shares_subject and not own.is_plain)
    between = [
        token.tags for token in own.sentence.tokens if rival.mention.members[0].end <= token.start < own.mention.start
    ]
    is_parallel = len(between) == 3 and "and" in between[0] and "after_preposition" in traits & rival.mention.traits
    is_second = is_parallel or ("proper" not in traits and "and" in [NOTHING, NOTHING, *lead][-2].tags)
    is_object = own.near and not own.fit and is_second
    if is_beside and rival.fit and is_object:
        return True  # it is the object of a second verb, which was not asked about
    if not rival.is_plain or own.question.asks("several") or (own.near - rival.near) & own.question.topic:
        return False
    if own.is_plain:  # two answers, given in the same way
        return not is_beside and rival.fit >= own.fit and rival.mention.traits & _PLACES == traits & _PLACES
    # It may be said of the rival, be another name for it, or be a place or a member that the rival holds.
    is_predicate = any("copula" in token.tags for token in lead) and not (own.near and "alone" in rival.mention.traits)
    is_apposed = is_beside and not own.clause.rest and not own.near
    if is_predicate or is_apposed or own.question.asks("where") or any(word.text.startswith("includ") for word in lead):
        return False
    return "alone" in rival.mention.traits or (not own.fit and rival.fit >= (0.3 if is_beside else 0.5))


class NameGrader:
    """Any one of `references` is right."""

    def __init__(self, references: Sequence[str], question: Question) -> None:
        self._question = question
        self._wholes = [Phrase(text, question) for text in references]
        lists = ([item.strip("\"' ") for item in _ITEM_BREAK.split(text.strip("[]{}"))] for text in references)
        self._lists = [[Phrase(item, question) for item in items if item] for items in lists if len(items) > 1]

    def grade(self, sentences: list[Sentence]) -> Judged:
        found = self._short_answers(sentences)
        held = [one for one in found if any(item.value in self._wholes for item in one.mention.members)]
        judged = [(_judge(one, found), one) for one in held]
        results: list[Judged] = [(outcome, one.said) for outcome, one in judged if outcome is not NOT_ASSERTED]
        results += filter(None, (self._grade_list(items, found) for items in self._lists))
        best = max(results, key=lambda result: (bool(result[0].equal), result[0] is EQUAL), default=None)
        return best or self._without(found, held)

    def _short_answers(self, sentences: list[Sentence]) -> list[ShortAnswer]:
        """Those from the last marked answer or correction on. A long answer is read only at its start."""
        is_long = any(sentence.has(BOX) or sentence.tags & _RESTARTS for sentence in sentences[_MAX_SENTENCES:])
        read = sentences[-_MAX_SENTENCES:] if is_long else sentences[:_MAX_SENTENCES]
        notes = (
            at
            for at, one in enumerate(read)
            if at and "aside" in one.opener.tags and one.tokens[1:2] and one.tokens[1].text == ":"
        )
        read = read if any(one.tags & _RESTARTS for one in read[1:]) else read[: next(notes, None)]  # "Sources:"
        each = (ShortAnswer(one, part, self._question) for part in read for one in self._find(part))
        found = list(islice(each, _MAX_CANDIDATES))
        marked = [one for one in found if one.mention.stance == "asserted" and "marked" in one.mention.traits]
        starts = [min(one.mention.start for one in marked if one.sentence is marked[-1].sentence)] if marked else []
        for token in (token for sentence in read if sentence.tags & _RESTARTS for token in sentence.tokens):
            is_turn = "rethinking" in token.tags and token.text not in ("actually", "moment", "should be")
            starts += [token.start] if is_turn or "retraction" in token.tags else []
        return [one for one in found if one.mention.start >= max(starts, default=0)]

    def _find(self, sentence: Sentence) -> list[Mention]:
        phrases = [*self._wholes, *(one for items in self._lists for one in items)]
        mentions = Words(sentence, self._question).mentions(phrases)
        wants_name = any(whole.is_name for whole in self._wholes)
        is_heading = sentence.start > 0 and sentence.flat.has(HEADING, sentence.start)
        for mention in mentions:
            if mention.value in self._wholes and "partial" not in mention.traits:
                mention.traits.add("right")
            elif not mention.value and ("capital" in mention.traits or not wants_name) and not is_heading:
                mention.traits.add("rival")
        return read_stances(sentence, mentions, self._question)

    def _grade_list(self, items: list[Phrase], found: list[ShortAnswer]) -> Judged | None:
        asserted = (one for one in found if one.mention.stance == "asserted")
        held = [one for one in asserted if any(item.value in items for item in one.mention.members)]
        if not held:
            return None
        given, said = [item for one in held for item in one.mention.members], held[0].said
        order = [phrase for phrase, _ in groupby(item.value for item in given if item.value in items)]
        if any(one.mention.alternatives for one in held):
            return _MANY, said
        has_others = any("partial" in item.traits or not item.value for item in said.mention.members)
        if set(order) != set(items) or has_others:
            is_short = len(given) < len(items) > 2 and all(item.value for item in given) and held[0].is_plain
            return (Equivalence(False, "it leaves out an item", "text_mismatch") if is_short else _IN_PART), said
        if not held[0].clause.asserts:
            return NOT_ASSERTED, said
        if order[: len(items)] != items and self._question.asks("ordered"):
            return Equivalence(False, "the order differs"), said
        is_set = self._question.given or "{" in said.sentence.text
        return (EQUAL if is_set or order[: len(items)] == items else OTHER_ORDER), said

    def _without(self, found: list[ShortAnswer], held: list[ShortAnswer]) -> Judged:
        """The reference is not asserted. That is a refusal only if what stands in its place cannot mean the same."""
        others = [one for one in found if one not in held and one.is_offered and one.clause.asserts]
        given = max(others, key=lambda one: (one.fit > 0, one.count("rival") > 0, one.is_plain, one.fit), default=None)
        if denied := [one for one in held if one.mention.stance == "denied" and (one.fit or not one.clause.rest)]:
            return (_OTHER_THING, given.said) if given else (DENIED, denied[0].said)
        if given is None:
            return (NOT_ASSERTED, held[0].said) if held else (_OTHER_WORDS if found else NO_ANSWER, None)
        if held:  # it sets the reference beside its answer, so they are two things. A long sentence may say more.
            in_passing = (one for one in held if one.mention.stance == "asserted" and not one.is_beside)
            is_beside = all(not one.fit and len(one.sentence.words) <= _SHORT_SENTENCE for one in in_passing)
            is_answer = given.count("rival") and ((given.is_plain and given.fit) or held[0].is_beside)
            return (_OTHER_THING, given.said) if is_answer and is_beside else (NOT_ASSERTED, held[0].said)
        item, spans = given.mention.members[0], [one for other in (given, *others) for one in other.mention.members]
        said = [Phrase(given.sentence.flat.text[one.start : one.end], self._question) for one in spans]
        is_named = "proper" in item.traits or any(map(self._question.asks, ("who", "place", "which")))
        is_named &= said[0].is_name and not any(whole.resembles(one) for whole in self._wholes for one in said)
        differs = all(whole.excludes(said[0]) or (is_named and whole.is_name) for whole in self._wholes)
        return (_OTHER_THING if differs and given.fit else _OTHER_WORDS), given.said
