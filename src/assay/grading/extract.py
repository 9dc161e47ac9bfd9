"""Finds the answer that a text really gives. It knows only the reference's kind, so it cannot be led by its value.

A JSON answer's field stands first, then the last marked answer, or a later correction of it. With no mark the values
are ranked: bold, a conclusion, the result of a sum and the question's words count for one; being an operand, a figure
of the question or part of a closing check counts against it. Two different values that rank alike give no answer.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import combinations, islice
from math import prod

from assay.grading.assertion import clause_roots
from assay.grading.mentions import Expected, Mention, Said, read_stances
from assay.grading.question import Question
from assay.grading.scanner import WrittenValue
from assay.grading.words import Sentence, Token, table
from assay.text.facts.match import same
from assay.text.plain import BOLD, BOX

# Values whose weights are this near cannot be told apart.
_MARGIN = 1
_LAST_SENTENCES = 4
_MAX_WEIGHED = 200
_MARKING = frozenset({"answer", "chosen", "approved"})
_NUMERAL = re.compile(r"\d+(?:[.,]\d+)*")
IN_PASSING = frozenset({"subordinate", "distanced", "bracketed", "aside"})
OF_THE_WORKING = frozenset({"operand", "echo", "reused", "misfit", "after_preposition"})
_NO_RIVAL = frozenset({"symbolic", "operand", "misfit", "partial", "aside", "distanced"})
_WORKED = frozenset({"computed", "concluding", "beside_topic"})
_ACCOUNTED_FOR = IN_PASSING | {"echo", "reused"}
_MAX_TERMS = 6
_MAX_GUESSES = 16


@dataclass
class Found:
    answers: list[Said] = field(default_factory=list)
    """More than one where the text does not show which it means."""
    others: list[Said] = field(default_factory=list)
    """What else the sentences that were read name, in whatever stance."""


def _stands(mention: Mention) -> bool:
    whole = "partial" not in mention.traits and ("boxed" in mention.traits or "operand" not in mention.traits)
    return whole and mention.stance == "asserted"


def _is_main(mention: Mention) -> bool:
    return _stands(mention) and not mention.traits & {"subordinate", "bracketed", "aside", "symbolic"}


def _is_off_topic(said: Said, question: Question) -> bool:
    """Whether its clause speaks of something, and of nothing that the question does."""
    words = clause_roots(*said)
    return bool(words) and question.given and words.isdisjoint(question.roots)


class Finder:
    def __init__(self, sentences: list[Sentence], target: Expected, question: Question) -> None:
        self._sentences = sentences
        self._target = target
        self._question = question
        self._read: dict[int, list[Said]] = {}

    def find(self) -> Found:
        answers = self._answers()
        chosen = {id(said.mention) for said in answers}
        read = (said for index in sorted(self._read) for said in self._read[index])
        return Found(answers, [said for said in read if id(said.mention) not in chosen])

    def _said(self, index: int) -> list[Said]:
        if index not in self._read:
            sentence = self._sentences[index]
            mentions = read_stances(
                sentence, self._target.mentions(sentence), self._question, plural=self._target.plural
            )
            for mention in mentions:  # a conclusion is the answer, even one of the wrong kind
                if {"after_copula", "concluding", "result"} <= mention.traits:
                    mention.traits.discard("symbolic")
            self._read[index] = [Said(mention, sentence) for mention in mentions]
        return self._read[index]

    def _standing(self, index: int, after: int = 0) -> list[Said]:
        return [said for said in self._said(index) if _stands(said.mention) and said.mention.start >= after]

    def _answers(self) -> list[Said]:
        index, marked = self._last_marked()
        after = marked[-1].mention.end if marked else 0
        if (retracted := self._last_retraction(index, after)) is not None:
            return self._weighed(*retracted)
        if not marked:
            return self._weighed(0, 0)
        return self._second_thoughts(index, marked) or [*self._rivals(index, marked), *marked]

    def _marked(self, index: int) -> list[Said]:
        sentence = self._sentences[index]
        if not sentence.has(BOX) and not sentence.tags & _MARKING:
            return []
        return [said for said in self._said(index) if "marked" in said.mention.traits]

    def _last_marked(self) -> tuple[int, list[Said]]:
        for index in reversed(range(len(self._sentences))):
            marked = [said for said in self._marked(index) if _stands(said.mention)]
            if not marked:
                continue
            cues = (token.start for token in self._sentences[index].tokens if token.tags & {"retraction", "rethinking"})
            cut = max((start for start in cues if start < marked[-1].mention.start), default=0)
            marked = [said for said in marked if said.mention.start >= cut]
            if boxed := [said for said in marked if "boxed" in said.mention.traits]:
                return index, boxed
            if direct := [said for said in marked if "after_copula" in said.mention.traits]:
                return index, direct
            return index, self._best(marked)
        return 0, []

    def _last_retraction(self, first: int, after: int) -> tuple[int, int] | None:
        """Where the text last takes back something that it had asserted."""
        for index in reversed(range(first, len(self._sentences))):
            if "retraction" not in self._sentences[index].tags:
                continue
            for token in reversed(self._sentences[index].tokens):
                if "retraction" in token.tags and token.start >= after:
                    earlier = [said.mention for said in self._said(index) if said.mention.end <= token.start]
                    if not earlier or earlier[-1].stance == "asserted":
                        return index, token.start
        return None

    def _second_thoughts(self, first: int, marked: list[Said]) -> list[Said]:
        """A value stated after "actually" replaces the marked one; after "or" or "but it could be", it joins it."""
        after, turn = marked[-1].mention.end, ""
        for index in range(first, min(first + _LAST_SENTENCES, len(self._sentences))):
            for token in self._sentences[index].tokens:
                if token.start >= after and (tags := token.tags & {"rethinking", "alternative", "maybe", "contrast"}):
                    turn = "rethinking" if "rethinking" in {turn, *tags} else min(tags)
            later = [said for said in self._said(index) if said.mention.start >= after]
            stated = [said for said in later if turn and self._is_offered(said.mention, turn)]
            if stated and not self._sentences[index].opener.tags & {"checking", "aside"}:
                replaces = turn == "rethinking" and stated[-1].mention.stance == "asserted"
                return stated[-1:] if replaces else [*marked, *stated]
        return []

    @staticmethod
    def _is_offered(mention: Mention, turn: str) -> bool:
        if mention.traits & {"operand", "distanced", "subordinate", "symbolic", "aside"} or mention.stance == "denied":
            return False
        if turn in ("alternative", "maybe"):
            return "after_preposition" not in mention.traits
        return mention.stance != "unclaimed" and bool(mention.traits & {"after_copula", "alone", "bold", "concluding"})

    def _rivals(self, index: int, marked: list[Said]) -> list[Said]:
        """An answer marked just before, which nothing says is replaced."""
        sentence = self._sentences[index]
        turns = (
            sentence.tags & {"concluding", "rethinking", "retraction", "contrast"} or "final" in sentence.text.lower()
        )
        if not index or (turns and not self._target.plural):
            return []
        if self._sentences[index - 1].tags & {"rethinking", "retraction"}:
            return []
        return [said for said in self._marked(index - 1) if _stands(said.mention)]

    def _naming(self, indexes: Iterator[int], after: int) -> Iterator[int]:
        for index in indexes:
            if any("symbolic" not in said.mention.traits for said in self._standing(index, after)):
                yield index

    def _weighed(self, first: int, after: int) -> list[Said]:
        """Rank the values of the first sentence that names any, of the last few, and of the last in bold."""
        places = range(first, len(self._sentences))
        bold = self._naming((index for index in reversed(places) if self._sentences[index].has(BOLD)), after)
        indexes: list[int] = []
        for index in islice(self._naming(reversed(places), after), _LAST_SENTENCES):
            indexes.insert(0, index)
            if self._concludes(index, after):
                break
        if indexes and not self._concludes(indexes[0], after):
            indexes = sorted({*islice(self._naming(iter(places[:2]), after), 1), *indexes, *islice(bold, 1)})
        if indexes and indexes[0]:
            self._said(indexes[0] - 1)  # it may hold a rival
        if indexes and self._question.asks("when") and not any(self._concludes(index, after) for index in indexes):
            indexes = indexes[:1]  # later dates tell what came next
        asides = set(filter(self._is_aside, indexes))
        main = [index for index in indexes if index not in asides] or indexes
        for index in indexes:
            self._place(index, main, after)
        standing = [said for index in indexes for said in self._standing(index, after)]
        answers = self._best([said for said in standing if "symbolic" not in said.mention.traits])
        if answers and _is_off_topic(answers[-1], self._question):  # what was asked may have been answered earlier
            for index in (first, *range(max(indexes[0] - _LAST_SENTENCES, first), indexes[0])):
                self._said(index)
        doubts = [index for index in places if "unsure" in self._sentences[index].tags and not self._is_aside(index)]
        if doubts and answers:
            overcome = self._sentences[doubts[-1]].end <= answers[0].mention.start
            return answers if overcome and answers[0].mention.traits & {"concluding", "after_contrast"} else []
        return answers

    def _concludes(self, index: int, after: int) -> bool:
        """Whether the sentence draws a new conclusion, which then replaces all before it."""
        if "concluding" not in self._sentences[index].opener.tags or self._is_aside(index):
            return False
        return any(not said.mention.traits & {"symbolic", "subordinate"} for said in self._standing(index, after))

    def _is_aside(self, index: int) -> bool:
        """A check lasts to the end of its paragraph, or until a conclusion is drawn."""
        if "aside" in self._sentences[index].opener.tags:
            return True
        for sentence in reversed(self._sentences[max(index - _LAST_SENTENCES, 0) : index + 1]):
            if "checking" in sentence.opener.tags:
                return True
            if sentence.opens_paragraph or "concluding" in sentence.opener.tags:
                break
        return False

    def _place(self, index: int, main: list[int], after: int) -> None:
        """The traits that a value has from where its sentence stands, and from what is said after it."""
        sentence = self._sentences[index]
        text = sentence.flat.text
        later = [said.mention for other in main if other > index for said in self._said(other)]
        worked = (mention for mention in later if mention.traits & {"operand", "result"})
        operands = {number for mention in worked for number in _NUMERAL.findall(text, mention.start, mention.end)}
        ahead = {trait for mention in later if _is_main(mention) for trait in mention.traits}
        shared = {
            "aside": index not in main,
            "corrected": after,
            "first_sentence": index == main[0] == 0 and "concluding" not in ahead and "=" not in sentence.text,
            "last_sentence": index == main[-1],
        }
        lost = {"bold"} & ahead
        for mention, _ in reversed(self._standing(index, after)):
            own = set(mention.traits) if _is_main(mention) else set()
            if "result" in ahead:
                mention.traits |= {"overtaken"} if "result" in mention.traits or index else set()
                mention.traits -= {"concluding", "result", "alone"}
            elif "concluding" in ahead and (later or "concluding" not in mention.traits):
                mention.traits -= {"concluding", "result", "total", "alone"}
            elif "computed" in mention.traits and any(map(_is_main, later)):
                mention.traits.discard("result")
            if operands.intersection(_NUMERAL.findall(text, mention.start, mention.end)[-1:]):
                mention.traits.add("reused")
            mention.traits = (mention.traits - lost) | {name for name, holds in shared.items() if holds}
            ahead |= own

    def _best(self, standing: list[Said]) -> list[Said]:
        if not 1 < len(standing) <= _MAX_WEIGHED:
            return standing
        weights, scores = table("weights"), []
        for said in standing:
            self._target.weigh(*said)
            scores.append(sum(weights.get(trait, 0) for trait in said.mention.traits))
        best = max(scores)
        tied = [said for said, score in zip(standing, scores, strict=True) if score >= best - _MARGIN]
        if len(tied) == 1 or any(said.mention.traits & {"concluding", "result", "total", "bold"} for said in tied):
            return tied
        left = [said for said in tied if not _is_off_topic(said, self._question)]
        return left if len(left) == 1 and clause_roots(*left[0]) & self._question.topic else tied


def rivals(chosen: Said, others: list[Said], question: Question) -> list[Said]:
    """The other values that the text does not account for, so that they may be its answer."""
    live = [said for said in others if not said.mention.traits & _NO_RIVAL and said.mention.stance != "denied"]
    if "boxed" in chosen.mention.traits or not live:
        return []
    earlier = [said for said in live if said.mention.start < chosen.mention.start][-_MAX_GUESSES:]
    later = [said for said in live if said.mention.start > chosen.mention.start][-_MAX_GUESSES:]
    found = [said for said in later if _goes_on(said, chosen)]
    in_sum = any("operand" in said.mention.traits for said in others)
    found += later[-1:] if later and _is_last_word(later, chosen, question, in_sum) else []
    words, sums_up = clause_roots(*chosen), "total" in chosen.sentence.text and question.asks("each")
    if "marked" in chosen.mention.traits or (words <= question.roots and not sums_up) or _follows(chosen, earlier):
        return found
    # In "the area is 48, so the side is 6.9", only the first clause speaks of what was asked.
    main = ((said, clause_roots(*said)) for said in earlier if not said.mention.traits & _ACCOUNTED_FOR)
    closer = ((said, own) for said, own in main if words & question.topic < own & question.topic)
    return found + [said for said, own in closer if own <= question.roots or _is_off_topic(chosen, question)]


def _rest(said: Said) -> list[Token]:
    return [token for token in said.sentence.tokens if token.start >= said.mention.end and token.text[0].isalnum()]


def _goes_on(said: Said, chosen: Said) -> bool:
    """Whether the text guesses again, or its working goes on past the value that was chosen."""
    ours, theirs = chosen.mention.traits, said.mention.traits
    if said.mention.stance == "tentative" or any("maybe" in token.tags for token in _rest(said)[:1]):
        return _is_alike(said.mention, chosen.mention)
    if "fits" in theirs - ours and "computed" in ours:
        return True
    if said.mention.stance != "asserted" or theirs & (IN_PASSING | {"echo"}) or ours & {"marked", "bold"}:
        return False
    return "continuing" in theirs - ours or (ours & _WORKED == {"computed"} and not theirs & OF_THE_WORKING)


def _is_last_word(later: list[Said], chosen: Said, question: Question, in_sum: bool) -> bool:
    """A text that ends on another value may mean that one, unless it only explains the chosen one."""
    last, ours = later[-1], chosen.mention.traits
    own, words, rest = clause_roots(*chosen) & question.topic, clause_roots(*last), _rest(last)
    is_stated = last.mention.stance == "asserted" and not last.mention.traits & (IN_PASSING | {"echo"})
    if not is_stated or not _is_alike(last.mention, chosen.mention):
        return False
    if "marked" in ours:
        return len(later) == 1 and not words
    if (_follows(chosen, later) and words & question.topic <= own) or (
        "after_preposition" in last.mention.traits and (rest or in_sum)
    ):
        return False
    if "alone" in ours and "computed" not in ours:
        return not words and not rest
    return own <= words or (not rest and (not words or (own != question.topic and words <= question.roots)))


def _is_alike(one: Mention, other: Mention) -> bool:
    """Whether two different values could answer one question. A bare number may stand for any measure."""
    ours, theirs = one.value, other.value
    if not isinstance(ours, WrittenValue) or not isinstance(theirs, WrittenValue):
        return not one.items
    if ours.quantity is None or theirs.quantity is None:
        return type(ours.fact) is type(theirs.fact)
    if same(ours.quantity, theirs.quantity):
        return False
    if ours.unit:
        return theirs.unit is not None and ours.unit.dimension == theirs.unit.dimension
    return not (theirs.unit and theirs.unit.currencies)


def _terms(parts: list[Said]) -> list[Fraction]:
    values = (said.mention.value for said in parts[-_MAX_TERMS:])
    return [value.quantity.value for value in values if isinstance(value, WrittenValue) and value.quantity]


def _follows(whole: Said, parts: list[Said]) -> bool:
    """Whether a value is a sum, product or difference of others, as in "12. Tom has 5 and Ann has 7"."""
    terms = _terms(parts)
    groups = (group for size in range(2, len(terms) + 1) for group in combinations(terms, size))
    return any(_terms([whole]) in ([sum(group)], [prod(group)], [group[0] - sum(group[1:])]) for group in groups)
