"""A reference that is a word or a name, or a list of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from assay.core.comparison import EQUAL, every, some
from assay.grading.cues import Token, fold, listed, plain_tokens, singular, table
from assay.grading.focus import IN_PASSING, is_offered, note_focus
from assay.grading.mention import Mention
from assay.grading.numeric import SEVERAL
from assay.grading.passage import Sentence
from assay.grading.question import Question, root
from assay.maths import Comparison
from assay.text.lexicon import split_words
from assay.text.plain import BOX

_ARTICLES = frozenset({"the", "a", "an"})
_PARTICLES = frozenset({"of", "de", "da", "del", "van", "von", "der", "la", "le", "du", "al", "bin"})
_NOUN_TAGS = frozenset({"label", "total", "applied_before", "applied_after"})
_INFLECTED = re.compile(r"\w{2,}(?:ed|ly|[^isu]s)")
_PARTICIPLE = re.compile(r"\w{3,}(?:ed|ing)")
_BEFORE_A_VERB = ("You ", " you ", "I ", "We ", " we ", "They ", " they ", " can ", " will ", " would ", " should ")
_ITEM_BREAK = re.compile(r",? and |,? & |[,;] ")
_REMARK = re.compile(r" \(([^()]+)\)$")
_SIGNS = "+#∅"
OTHER_WORDS = Comparison(False, "", "text_mismatch")
_IN_PART = Comparison(None, "it names a part of the reference, or more than it", "partial_match")


def _is_word(token: Token) -> bool:
    return token.text[0].isalnum() or token.text in _SIGNS


def key_of(text: str) -> tuple[str, ...]:
    """The words of a phrase, without what does not change its meaning."""
    words = [fold(token.text) for token in plain_tokens(text.replace("&", " and ")) if _is_word(token)]
    return tuple(words[1:] if words[1:] and words[0] in _ARTICLES and not text.startswith("A ") else words)


@dataclass(frozen=True)
class Phrase:
    text: str

    @cached_property
    def key(self) -> tuple[str, ...]:
        return key_of(self.text)

    @cached_property
    def is_name(self) -> bool:
        return any(word[0].isupper() for word in self.text.removeprefix("The ").removeprefix("A ").split())

    @cached_property
    def spellings(self) -> list[tuple[str, ...]]:
        """Itself, its synonyms, and each half of "Mumbai (Bombay)"."""
        remark = _REMARK.search(self.text)
        texts = [self.text, *((self.text[: remark.start()], remark[1]) if remark and remark[1].istitle() else ())]
        texts += [self.text[: remark.start()]] if remark else []
        keys = [tuple(map(singular, key_of(text))) for text in texts]
        for line in table("names")["synonyms"]:
            group = [tuple(map(singular, key_of(entry))) for entry in split_words(line)]
            keys += group if keys[0] in group else []
        keys += [key[1:] for key in keys if key[1:] and key[0] == "a" and self.text[2:3].islower()]
        return sorted(filter(None, set(keys)), key=lambda key: (-len(key), key))

    def places(self, sentence: Sentence) -> Iterator[tuple[int, int]]:
        words = [token for token in sentence.words if _is_word(token) or token.text == "&"]
        keys = ["and" if token.text == "&" else singular(fold(token.text)) for token in words]
        at = 0
        while at < len(words):
            key = next(
                (key for key in self.spellings if key[0] == keys[at] and tuple(keys[at : at + len(key)]) == key), ()
            )
            if key:
                yield words[at].start, words[at + len(key) - 1].end
            at += len(key) or 1

    def is_spelled(self, text: str) -> bool:
        """Case matters only in a symbol, where Co is not CO. A name has no plural."""
        if (
            len(self.text) <= 2
            and self.text.isascii()
            and text != self.text
            and not (text.islower() or self.text.islower())
        ):
            return False
        key = key_of(text)
        if "".join(key) == "".join(self.key):
            return not any(map(str.isdigit, key)) or key == self.key
        plural_name = (
            self.is_name and text[:1].isupper() and tuple(map(singular, self.key)) == tuple(map(singular, key))
        )
        return tuple(map(singular, key)) in self.spellings and not plural_name


class NameTarget:
    def __init__(self, text: str, question: Question) -> None:
        self._whole = Phrase(text)
        items = [item.strip("\"' ") for item in _ITEM_BREAK.split(text.strip("[]{}"))]
        self._items = [Phrase(item) for item in items if key_of(item)]
        self._question = question

    @property
    def plural(self) -> bool:
        return len(self._items) > 1

    def mentions(self, sentence: Sentence) -> list[Mention]:
        """Each phrase that the question does not hold. The reference is one, whatever small words are in it."""
        places = list(self._whole.places(sentence))
        if not places and self.plural:
            places = sorted(place for item in self._items for place in item.places(sentence))
        spans: list[list[int]] = []
        for start, end, known in self._pieces(sentence, places):
            if spans and (start < spans[-1][1] or self._joins(sentence, spans[-1], start, end, known)):
                spans[-1][1:] = max(end, spans[-1][1]), spans[-1][2] or known
            else:
                spans.append([start, end, known])
        text = sentence.flat.text
        mentions = [Mention(start, end, text[start:end]) for start, end, _ in spans]
        for mention in mentions:
            if mention.value.lower().endswith(("'s", "’s")) and text[mention.end + 1 : mention.end + 2].isalpha():
                mention.traits.add("operand")  # an owner of the answer
        return mentions

    def _pieces(self, sentence: Sentence, places: list[tuple[int, int]]) -> list[tuple[int, int, bool]]:
        pieces = [(start, end, True) for start, end in places]
        starts, ends = {start for start, _ in places}, {end for _, end in places}
        text, tokens = sentence.flat.text, sentence.tokens
        # A reference such as "Oxygen" has its capital only from standing alone, and is a plain word in a sentence.
        by_capitals = self._whole.is_name and not any(text[start].islower() for start in starts)
        for index, token in enumerate(tokens):
            if not _is_word(token):
                continue
            capital = text[token.start].isupper() and token is not sentence.opener and token.text[:2] != "i "
            beside = token.end + 1 in starts or token.start - 1 in ends
            hyphened = beside and "-" in (text[token.end : token.end + 1], text[token.start - 1 : token.start])
            numeral = (
                beside and capital and token.text in ("i", "a") and not text[token.end + 1 : token.end + 2].islower()
            )
            if (
                hyphened
                or numeral
                or (beside and capital and len(token.text) > 2 and token.text not in self._question.roots)
            ) or (not token.tags - _NOUN_TAGS and self._is_new(sentence, index, beside, by_capitals)):
                pieces.append((token.start, token.end, False))
        return sorted(pieces)

    def _is_new(self, sentence: Sentence, index: int, beside: bool, by_capitals: bool) -> bool:
        """Whether a word could be, or be a part of, an answer of the reference's kind."""
        text, token, following = sentence.flat.text, sentence.tokens[index], sentence.tokens[index + 1 : index + 2]
        capital = text[token.start].isupper()
        if root(token.text) in self._question.roots:
            part_of_name = capital and self._whole.is_name and beside and token is not sentence.opener
            return part_of_name or root(token.text) in self._question.offered
        if token.text.isdigit() and self._whole.text[-1].isdigit():
            return True
        if not beside and (text.endswith(_BEFORE_A_VERB, 0, token.start) or self._is_of_the_topic(sentence, index)):
            return False
        if following and _PARTICIPLE.fullmatch(token.text) and following[0].tags & {"preposition", "distancing"}:
            return False
        if not by_capitals or sentence.flat.has(BOX, token.start):
            return not (beside and _INFLECTED.fullmatch(token.text))
        if token is sentence.opener and following and not beside:
            return capital and "preposition" not in following[0].tags
        return capital or (beside and token.text.isdigit())

    def _is_of_the_topic(self, sentence: Sentence, index: int) -> bool:
        """ "Brazilians" where Brazil is asked of, or the "natural" of "hardest natural mineral"."""
        around = [root(token.text) for token in sentence.tokens[max(index - 1, 0) : index + 2]]
        word, topic = root(sentence.tokens[index].text), self._question.topic
        opens_with_topic = not index and any(len(known) > 4 and word.startswith(known) for known in topic)
        return opens_with_topic or (len(around) == 3 and {around[0], around[2]} <= topic)

    def _joins(self, sentence: Sentence, span: list[int], start: int, end: int, known: bool) -> bool:
        text = sentence.flat.text
        gap = text[span[1] : start]
        if gap in ("", " ", "-") or (gap in (".", ". ") and span[1] - text.rfind(" ", span[0], span[1]) <= 3):
            return not (known and span[2] and gap == " " and self.plural)
        named = text[span[0]].isupper() and text[start].isupper()
        return named and len(gap) < 12 and bool(gap.split()) and set(gap.split()) <= _PARTICLES

    def weigh(self, mention: Mention, sentence: Sentence) -> None:
        note_focus(mention, sentence, self._question)

    def compare(self, mention: Mention, sentence: Sentence) -> Comparison:
        outcome = self._compare(mention, sentence)
        return IN_PASSING if outcome.equal and not is_offered(mention, sentence, self._question) else outcome

    def _compare(self, mention: Mention, sentence: Sentence) -> Comparison:
        texts = [item.value for item in mention.items or [mention]]
        if self._whole.is_spelled(sentence.flat.text[mention.start : mention.end]):
            return EQUAL
        if self.plural:
            return SEVERAL if mention.alternatives else self._compare_lists(texts)
        outcomes = [self._compare_phrase(text, self._whole) for text in texts]
        if len(outcomes) == 1 or all(outcome.equal is False for outcome in outcomes):
            return outcomes[0]
        if len(texts) == 2 and sentence.flat.text[mention.items[0].end : mention.items[1].start].startswith(", "):
            return SEVERAL if mention.alternatives else every(o if o.equal else _IN_PART for o in outcomes)
        return every(SEVERAL if outcome.equal is False else outcome for outcome in outcomes)

    def _compare_lists(self, texts: list[str]) -> Comparison:
        if len(texts) != len(self._items):
            # "Paris, France" is one place, of which "Paris" is enough for some.
            place = len(self._items) == 2 and ", " in self._whole.text and self._items[0].is_spelled(texts[0])
            return _IN_PART if place and len(texts) == 1 else OTHER_WORDS
        if self._question.asks("ordered"):
            return every(map(self._compare_phrase, texts, self._items))
        rows = [[self._compare_phrase(text, item) for item in self._items] for text in texts]
        return every(some(row, OTHER_WORDS) for row in (*rows, *zip(*rows, strict=True)))

    def _compare_phrase(self, text: str, phrase: Phrase) -> Comparison:
        if phrase.is_spelled(text):
            return EQUAL
        said, wanted = key_of(text), phrase.key
        spare = listed("names", "titles")
        own = [[singular(word) for word in key if word not in spare] for key in (said, wanted)]
        core = [[word for word in words if root(word) not in self._question.roots] for words in own]
        shorter, longer = sorted(own, key=len)
        titles = [spare.intersection(key) for key in (said, wanted)]
        if shorter and len(said) != len(wanted) and not (all(titles) and titles[0] != titles[1]):
            if shorter == longer or (
                core[0] and core[0] == core[1] and _within(shorter, longer) and not self._lends(text, phrase)
            ):
                return EQUAL
            if phrase.is_name and longer[-len(shorter) :] == shorter and self._question.asks("who"):
                return EQUAL  # a surname, with or without the given names
        if _within(own[1], own[0]) and len(own[0]) > len(own[1]) and phrase.is_name and text.istitle():
            return Comparison(False, "it is a longer name", "text_mismatch") if self._question.given else _IN_PART
        if {"non", "not", "anti", "un"} & (set(said) ^ set(wanted)):
            return OTHER_WORDS
        initials = ["".join(word[0] for word in key if word not in _PARTICLES | {"and"}) for key in (said, wanted)]
        abbreviated = "".join(said) == initials[1] or "".join(wanted) == initials[0]
        return _IN_PART if len(shorter) < len(longer) and (abbreviated or set(shorter) <= set(longer)) else OTHER_WORDS

    def _lends(self, text: str, phrase: Phrase) -> bool:
        """Whether the extra words are a name from the question, as "Virginia" is in "West Virginia"."""
        extra = set(text.split()) ^ set(phrase.text.split())
        return any(word[0].isupper() and f" {word}" in self._question.text for word in extra)


def _within(part: list[str], whole: list[str]) -> bool:
    return bool(part) and any(whole[at : at + len(part)] == part for at in range(len(whole) - len(part) + 1))
