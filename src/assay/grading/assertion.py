"""Whether a clause plainly asserts a value.

No list could hold every way to deny or doubt something, so the rule runs the other way. A value is asserted where it is
bare or boxed, or stands in a main clause. An unknown word is harmless there unless it has a place from which it could
overturn the value: governing the clause, qualifying its verb, or judging the value itself.
"""

import re
from bisect import bisect_left

from assay.core.comparison import Equivalence
from assay.grading.mentions import Mention
from assay.grading.question import Question
from assay.grading.words import NOTHING, Sentence, Token, is_content, listed, root, tagged, topic_of

NOT_ASSERTED = Equivalence(None, "it names that without plainly asserting it", "not_asserted")

_REACH = 48
_BREAKS = frozenset({"pause", "contrast", "subordinate", "and", "concluding"})
_TURNS = frozenset({"contrast", "concluding", "retraction", "rethinking"})
_DOUBTING = frozenset({"negation", "negated_verb", "disbelief", "maybe", "unsure", "hearsay", "fault", "rejected"})
_LINKS = frozenset({"copula", "linking", "approved"})
_BEFORE_A_NOUN = frozenset({"preposition", "distancing", "and", "alternative", "copula", "linking", "subordinate"})
_INFLECTED = re.compile(r"\w{2,}(?:ed|[^isu']s)")
_ADVERB = re.compile(r"\w{3,}ly")


def _is(token: Token, kind: str) -> bool:
    return token.text in listed("plain", kind) and "title" not in token.tags


def _until(tokens: list[Token], breaks: frozenset[str], marks: str = ";(—") -> list[Token]:
    ends = (at for at, token in enumerate(tokens) if token.tags & breaks or token.text in marks)
    return tokens[: next(ends, len(tokens))]


def _around(mention: Mention, sentence: Sentence) -> tuple[list[Token], list[Token]]:
    """The tokens before it, the nearest first, and those after it."""
    words = sentence.words
    first, last = (bisect_left(words, at, key=lambda word: word.start) for at in (mention.start, mention.end))
    before, after = list(tagged(words[max(first - _REACH, 0) : first])), list(tagged(words[last : last + _REACH]))
    marks = [token.text for token in before]
    if "(" in marks and ")" in marks[(opening := marks.index("(")) :]:  # a remark is no part of the clause
        del before[opening : marks.index(")", opening) + 1]
    return before[::-1], after


def clause_roots(mention: Mention, sentence: Sentence) -> set[str]:
    """The words nearest to it that carry meaning."""
    return topic_of([token for side in _around(mention, sentence) for token in _until(side, _BREAKS, ";(—.")])


class Clause:
    """The words around a value. `measured` says that the value has a unit or counts something."""

    def __init__(self, mention: Mention, sentence: Sentence, question: Question, *, measured: bool = False) -> None:
        self._mention, self._sentence, self._question, self._measured = mention, sentence, question, measured
        self._sides = before, after = _around(mention, sentence)
        self.rest = [token for token in _until(after, _TURNS | {"pause"}) if token.text[0].isalnum()]
        self.lead: list[Token] = []
        is_subject = bool(self.rest) and self._says_back(self.rest)
        for token in _until(before, _TURNS):
            # A comma or a colon starts the clause, unless it only sets off the value or a "that".
            said = [word for word in self.lead if "filler" not in word.tags and word.text != ":"]
            if (token.text == ":" or "pause" in token.tags) and (
                said[0].text not in ("that", "to") if said else is_subject
            ):
                break
            if token.text[0].isalnum() or "copula" in token.tags:
                self.lead.insert(0, token)

    def _says_back(self, tokens: list[Token]) -> bool:
        return any(is_content(token) and self._is_asked(token) for token in tokens)

    def _is_tied(self) -> bool:
        """Whether it speaks of what was asked, in the question's words or by a pronoun."""
        earlier, later = self._sides[0], _until(self._sides[1], _TURNS, ";")
        pronouns = (token for token in (*earlier[-1:], *self.lead[:1], *self.rest[:2]) if _is(token, "subject"))
        return any(not _is(token, "speaker") for token in pronouns) or self._says_back([*earlier, *later])

    @property
    def is_certain(self) -> bool:
        """Whether the sentence has no unknown word at all, other than the name of what is counted."""
        before, after = self._sides
        return "boxed" in self._mention.traits or not any(map(self._is_unknown, (*before, *after[self._measured :])))

    @property
    def asserts(self) -> bool:
        is_bare = "alone" in self._mention.traits and all("filler" in token.tags for token in self.lead)
        if is_bare or "boxed" in self._mention.traits:
            return True
        return not (self._is_embedded() or self._is_qualified() or self._is_judged())

    def _is_asked(self, token: Token) -> bool:
        return set(map(root, token.text.split())) <= self._question.roots

    def _is_unknown(self, token: Token) -> bool:
        if not token.text[0].isalpha() or len(token.text) == 1 or _is(token, "vouching"):
            return False
        if _is(token, "opinion"):
            return not (self.lead and any(_is(word, "speaker") for word in self.lead[:3]))
        is_name = self._sentence.flat.text[token.start].isupper() and token.start != self._sentence.opener.start
        is_open = bool(token.tags & _DOUBTING) or token.tags == {"belief"} or not (token.tags or is_name)
        return is_open and not self._is_asked(token)

    def _is_embedded(self) -> bool:
        """ "Few believe it is 42", "it is absurd to say 42": the value's clause hangs on words that are not known."""
        heads = (self.lead[:at] for at in range(1, len(self.lead) + 1) if self._starts_clause(at))
        return any(self._has_verb(head) and any(map(self._is_unknown, head)) for head in heads)

    def _starts_clause(self, at: int) -> bool:
        governor, (word, following, *later) = self.lead[at - 1], [*self.lead[at:], NOTHING, NOTHING]
        is_linked = any(token.tags & _LINKS and token.text != ":" for token in (word, following, *later))
        if governor.tags & _BEFORE_A_NOUN or _is(governor, "determiner"):
            return False
        if word is NOTHING:  # the value is the subject of a second verb
            return (
                at > 1
                and self._is_unknown(governor)
                and any(token.tags & _LINKS for token in self.rest[: 1 + self._measured])
            )
        if word.text == "to":
            is_adjective = self._is_unknown(governor) and not governor.text.endswith(("ed", "en"))
            is_judged = is_adjective and any("copula" in token.tags for token in self.lead[max(at - 4, 0) : at])
            return bool(following.tags & _LINKS) or _is(following, "opinion") or (is_judged and not following.tags)
        if _is(word, "complementizer"):
            return following is NOTHING or _is(following, "subject") or _is(following, "determiner")
        is_lower = self._sentence.flat.text[word.start].islower()
        is_object = any("subordinate" in token.tags or token.text == "that" for token in self.lead[1:at])
        return is_linked and is_lower and (_is(word, "subject") or (_is(word, "determiner") and not is_object))

    def _has_verb(self, words: list[Token]) -> bool:
        """False for "after lunch" and "the distance", which only lead up to the clause."""
        text, first = self._sentence.flat.text, words[0]
        if any(word.tags & _LINKS or _is(word, "opinion") or _is(word, "seeming") for word in words):
            return True
        if first.tags & _BEFORE_A_NOUN or first.text.endswith("ing"):
            return False
        inflected = any(_INFLECTED.fullmatch(word.text) and text[word.start].islower() for word in words)
        return inflected or not _is(first, "determiner")

    def _is_qualified(self) -> bool:
        """ "It is supposedly 42", "a silly answer is 42", "no one gets 42"."""
        lead = [token for token in self.lead if "filler" not in token.tags]
        described = False
        for before, word, after in zip([NOTHING, *lead], lead, [*lead[1:], NOTHING], strict=False):
            described |= "subordinate" in word.tags or word.text == "that"
            if not self._is_unknown(word):
                continue
            is_adverb = _ADVERB.fullmatch(word.text) and (before is NOTHING or before.tags & (_LINKS | {"function"}))
            if is_adverb or "answer" in after.tags or (word.tags & _DOUBTING and not described):
                return True
        return False

    def _is_judged(self) -> bool:
        """ "42 seems absurd", "forget 42", "a poor estimate is 42": the value is only spoken of."""
        lead = [token for token in self.lead if "filler" not in token.tags]
        if not lead:
            return self._is_judged_subject()
        if not any(map(self._is_unknown, lead)) or self._says_back([*lead, *self.rest]):
            return False
        if any(token.tags & _LINKS for token in lead):
            return self.lead[0].text in ("a", "an", "one") and bool(lead[-1].tags & _LINKS)
        is_used = self._measured or "preposition" in lead[0].tags or any(_is(word, "vouching") for word in lead[-2:])
        return (_is(lead[0], "speaker") and self._is_unknown(lead[-1])) or not (is_used or self._is_tied())

    def _is_judged_subject(self) -> bool:
        rest, predicate = self.rest, _until(self.rest[::-1], _LINKS)
        if any(token.tags & _DOUBTING and self._is_unknown(token) for token in _until(rest, _BREAKS)):
            return True
        if 0 < len(predicate) < min(len(rest), 3) and self._is_unknown(predicate[0]) and predicate[-1].text != "the":
            return True
        is_linked = any(token.tags & _LINKS or _is(token, "seeming") for token in rest[:2])
        is_used = (self._measured or any("preposition" in token.tags for token in rest[:1])) and not is_linked
        return not (is_used or self._is_tied()) and any(not token.tags for token in rest)
