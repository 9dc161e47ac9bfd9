"""Finds a word or a name in a sentence, in any form that means the same, and the other phrases that stand there."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property

from assay.grading.mentions import Mention
from assay.grading.question import Question
from assay.grading.words import Sentence, Token, is_content, listed, plain_tokens, root, singular, table, unaccented
from assay.text.lexicon import split_words
from assay.text.plain import BOX
from assay.text.words import contrasts, opposites, word_list

_ARTICLES = frozenset({"the", "a", "an"})
_PARTICLES = frozenset({"of", "de", "da", "del", "van", "von", "der", "la", "le", "du", "al", "bin"})
_INFLECTED = re.compile(r"\w{2,}(?:ed|ly|ing|[^isu]s)")
_REMARK = re.compile(r" ?\(([^()]+)\)")
_DESCRIPTION = re.compile(
    r"(?:\S+ ){0,8}?[a-z][\w-]{2,} (?=(?:[A-Z][\w.'’-]*+ ?){2,}\Z)|(?:[a-z]+ly )?(?:in|on|at|by|from|to) "
)
_BRITISH = re.compile(r"(?<=sul)ph|(?<=\w\wo)u(?=r)|(?<=\w\wi)s(?=e|ation|ing)|(?<=\w)[ao](?=e\w\w)")
_TITLES = listed("words", "titles")
_MAX_GAP = 3
_NEGATING = frozenset({"non", "not", "un", "anti", "ex"})
_CODE = re.compile(r"\d+|\b[IVX]+\b|[-−+#]+\Z")
_LOOK_ALIKE, _SHORTEST_LOOK_ALIKE = 0.7, 5


def _is_word(token: Token) -> bool:
    return token.text[0].isalnum() or token.text in "+#∅&"


def _spelling(word: str) -> str:
    word = "and" if word == "&" else unaccented(word).replace("'", "")
    return _BRITISH.sub(lambda found: {"ph": "f", "s": "z"}.get(found[0], ""), word)


def key_of(text: str) -> tuple[str, ...]:
    """The words of a phrase, without what does not change its meaning."""
    words = [_spelling(token.text) for token in plain_tokens(text) if _is_word(token)]
    kept = [word for at, word in enumerate(words) if word not in _ARTICLES or (word == "a" and at == len(words) - 1)]
    return tuple(kept or words)


class Phrase:
    """A reference, or an item of one."""

    def __init__(self, text: str, question: Question) -> None:
        self.text, self._question = text, question
        self._short = _REMARK.sub("", text).strip() or text
        self.key = key_of(self._short)
        self.is_name = any(word[0].isupper() for word in re.sub(r"\A(?:The|An?) ", "", self._short).split())

    @cached_property
    def spellings(self) -> set[str]:
        """Each form without its spaces: with and without a remark, a description or words that the question holds."""
        remarks = (one for one in _REMARK.findall(self.text) if one.istitle() and not self._is_spare(one.lower()))
        texts = [self.text, self._short, *remarks]
        texts += [self._short[described.end() :]] if (described := _DESCRIPTION.match(self._short)) else []
        texts += self._short.split(", ")[:1] if self._question.asks("place") and self._short.istitle() else []
        keys = set(map(key_of, texts))
        for line in table("words")["synonyms"]:
            group = set(map(key_of, split_words(line)))
            keys |= group if self.key in group else set()
        core = list(self.key)
        for end in (0, -1):
            while core[1:] and self._is_spare(core[end]):
                core.pop(end)
        if not self._is_spare("".join(core)) and (core[1:] or root("".join(core)) not in contrasts()):
            keys.add(tuple(core))
        return {singular("".join(key)) for key in keys if key}

    def _is_spare(self, word: str) -> bool:
        return word in _TITLES or word == "of" or root(word) in self._question.roots

    @cached_property
    def person(self) -> list[str]:
        """Its given names and surname, if it may be a person's name."""
        words = self._short.replace(".", " ").replace(",", " ").split()
        if not 1 < len(words) < 7 or self._short.count(",") > 1:
            return []
        if not all(word[0].isupper() or word in _PARTICLES - {"of"} for word in words):
            return []
        names = [word for word in self.key if word not in _TITLES]
        if _CODE.fullmatch(words[-1]):  # the IV after a full name may be left out, but not that of a king
            names = names[:-1] if names[3:] else []
        return [] if self._question.asks("place") or (names and root(names[0]) in contrasts()) else names

    def is_spelled(self, text: str) -> bool:
        """Case matters in a symbol, where Co is not CO, and in a name that is also a small word, as US is."""
        if text.lower() in word_list("function") or (len(self.text) <= 2 and not text.islower()):
            return text == self.text or self.text.islower() or not self.text.isascii()
        return not text[-1].isdigit() or key_of(text)[-1:] == self.key[-1:] or not self.key[-1].isdigit()

    def resembles(self, other: "Phrase") -> bool:
        """Whether one may be short for the other, or both are forms of one word."""
        keys = ([word for word in one.key if word not in _PARTICLES | {"and"}] for one in (self, other))
        short, long = sorted(keys, key=lambda words: len("".join(words)))
        initials, joined = "".join(word[0] for word in long), "".join(short)
        is_short = len(initials) > 1 and len(joined) < 6 and _agree(joined, initials)
        is_misspelt = short[1:] and short[-1] == long[-1] and joined[0] == initials[0]
        is_part = set(map(root, short)) <= set(map(root, long)) or joined[:7] == "".join(long)[:7]
        return bool(is_short or is_misspelt or is_part)

    def excludes(self, other: "Phrase") -> bool:
        """True of another option, number or symbol, of an opposite, and of a look-alike, as sulfite is of sulfate."""
        ours, theirs = ([word for word in a.key if word not in b.key] for a, b in ((self, other), (other, self)))
        if any(root(word) in self._question.offered or opposites(root(word)) & set(map(root, ours)) for word in theirs):
            return True
        if _NEGATING & {*ours, *theirs} or (not ours and other.is_name and contrasts().keys() & set(map(root, theirs))):
            return not (ours and theirs)
        codes = [_CODE.findall(one.text) for one in (self, other)]
        is_only_code = all(_CODE.search(one.upper()) or self._is_spare(one) for one in ours)
        if all(codes) and codes[0] != codes[1] and is_only_code:
            return bool(codes[0][0].isdigit() == codes[1][0].isdigit())
        if self.key == other.key or (len(other.text) <= 2 and other.text.istitle()):  # symbols, such as Ag and Au
            return len(self.text) <= 2
        # A word with a few letters changed is no synonym. One with letters only added may be another spelling.
        one, two = "".join(self.key)[:64], "".join(other.key)[:64]
        matcher = SequenceMatcher(None, one, two)
        if not len(ours) == len(theirs) == 1 or (self.is_name and self.key[1:]) or len(one) < _SHORTEST_LOOK_ALIKE:
            return False
        return matcher.ratio() >= _LOOK_ALIKE and any(step[0] == "replace" for step in matcher.get_opcodes())


class Words:
    """The words of a sentence. Places are indexes into them."""

    def __init__(self, sentence: Sentence, question: Question) -> None:
        self._sentence, self._question, self._text = sentence, question, sentence.flat.text
        self._opener = sentence.opener.start
        self._words = [word for word in sentence.words if _is_word(word) and not self._is_article(word)]
        self._keys = [_spelling(token.text) for token in self._words]
        self._content = {token.start for token in sentence.tokens if is_content(token)}

    def _is_article(self, word: Token) -> bool:
        """The A of "Vitamin A" is none."""
        is_letter = self._text[word.start : word.end] == "A" and (
            word.start != self._opener or self._sentence.end - word.end < 2
        )
        return word.text in _ARTICLES and not is_letter

    def mentions(self, phrases: Sequence[Phrase]) -> list[Mention]:
        """The places of the phrases, each with its phrase as `value`, and each other phrase that the question lacks."""
        places, found, free = [], [], 0
        for phrase in phrases:
            spelled = [*self._spelled(phrase)]
            forms = [] if spelled else [*self._as_person(phrase)]
            places += [(*span, bool(forms), phrase) for span in spelled or forms or self._spread(phrase)]
        for first, last, is_form, phrase in sorted(
            places, key=lambda place: (place[0], -place[1], place[2] and "," not in place[3].text)
        ):
            if first >= free:
                first, last, is_same = self._extended(first, last, free, phrase)
                found += [*self._others(free, first), self._mention(first, last, None if is_same is False else phrase)]
                found[-1].traits |= {"partial"} if is_same is None else {"name_form"} if is_form else set()
                free = last + 1
        return [*found, *self._others(free, len(self._words))]

    def spans(self, phrase: Phrase) -> list[tuple[int, int]]:
        return [(self._words[first].start, self._words[last].end) for first, last in self._spelled(phrase)]

    def _spelled(self, phrase: Phrase) -> Iterator[tuple[int, int]]:
        for first, key in enumerate(self._keys):
            for spelling in (one for one in phrase.spellings if one[0] == key[0]):
                joined, last = key, first
                while len(joined) < len(spelling) and spelling.startswith(joined) and last + 1 < len(self._keys):
                    last += 1
                    joined += self._keys[last]
                text = self._text[self._words[first].start : self._words[last].end]
                if singular(joined) == spelling and phrase.is_spelled(text):
                    yield first, last

    def _as_person(self, phrase: Phrase) -> Iterator[tuple[int, int]]:
        """A surname, with given names that the reference has too, in full or as initials."""
        *given, surname = phrase.person or [""]
        for last in (at for at, key in enumerate(self._keys) if key == surname and self._is_capital(at)):
            first = last
            while self._joins(first - 1) and (self._is_capital(first - 1) or self._keys[first - 1] in _PARTICLES):
                first -= 1
            said = [key for key in self._keys[first:last] if key not in _TITLES | {"of"}]
            said = said[next((at for at, key in enumerate(said) if any(_agree(key, one) for one in given)), 0) :]
            short, long = sorted((said, given), key=len)
            agrees = all(map(_agree, short, long)) and len(short) in (1, len(long))
            is_thing = self._text.endswith("he ", 0, self._words[first].start) and not self._question.asks("who")
            is_head = self._keys[last + 1 : last + 2] == ["of"] and not self._question.asks("who")  # "Army of Virginia"
            is_same = (agrees or (len(said) == 1 and said[0] in given)) if said else not (is_thing or is_head)
            is_asked_of = {*map(root, [*said, surname])} <= self._question.roots - self._question.offered
            if (is_same or len(self._keys) == 1) and not is_asked_of:
                yield first, last

    def _spread(self, phrase: Phrase) -> Iterator[tuple[int, int]]:
        """The words of a description in their order, with a few others between them."""
        wanted = [root(word) for word in phrase.key if word not in word_list("function")]
        roots = list(map(root, self._keys)) if wanted[1:] and not phrase.text.istitle() else []
        for first in (at for at, word in enumerate(roots) if word == wanted[0]):
            last, left = first, wanted[1:]
            for at in range(first + 1, min(first + len(phrase.key) + _MAX_GAP, len(roots))):
                if self._keys[at] in word_list("negation") and roots[at] not in wanted:
                    break
                last, left = (at, left[1:]) if roots[at] in left[:1] else (last, left)
            if not left:
                yield first, last

    def _is_capital(self, at: int) -> bool:
        return self._text[self._words[at].start].isupper()

    def _is_new(self, at: int) -> bool:
        word = self._words[at]
        return word.start in self._content and root(word.text) not in self._question.roots - self._question.offered

    def _gap(self, at: int) -> str | None:
        return self._text[self._words[at].end : self._words[at + 1].start] if 0 <= at < len(self._words) - 1 else None

    def _joins(self, at: int) -> bool:
        """Whether a word and the next may be parts of one name."""
        gap = self._gap(at)
        return gap in ("", " ", "-") or (gap in (".", ". ") and len(self._keys[at]) <= 2)

    def _extended(self, start: int, end: int, free: int, phrase: Phrase) -> tuple[int, int, bool | None]:
        """The whole name that a match lies in, and whether it still means the reference, if that can be told."""
        first, last = start, end
        while first > free and self._joins(first - 1) and self._goes_before(first - 1):
            first -= 1
        while self._joins(last) and self._goes_after(last + 1):
            last += 1
        before = self._keys[start - 1] if first < start else ""
        if before in _NEGATING or (
            start == end and before and root(before) in contrasts() and self._gap(start - 1) == " "
        ):
            return first, last, False
        may_differ = before and ((start == end and self._question.asks("place")) or not self._gap(start - 1))
        added = [*range(first, start if may_differ else first), *range(end + 1, last + 1)]
        is_more = any(self._keys[at] == "i" or (self._is_new(at) and self._keys[at] not in _TITLES) for at in added)
        titles = [_TITLES.intersection(key) for key in (self._keys[first : last + 1], phrase.key)]
        if start == end and all(titles) and titles[0].isdisjoint(titles[1]):  # "Roman Republic" for "Roman Empire"
            return first, last, None
        is_site = self._question.asks("where") and self._is_capital(last) and first == start  # "Aintree Racecourse"
        return first, last, None if is_more and not is_site else True

    def _goes_before(self, at: int) -> bool:
        start, gap = self._words[at].start, self._gap(at)
        is_capital = self._is_capital(at) and self._is_capital(at + 1)
        return (
            gap == "-" or (start in self._content and (is_capital or not gap)) or (is_capital and start != self._opener)
        )

    def _goes_after(self, at: int) -> bool:
        """ "Kansas City", "Guinea-Bissau", or the noun that ends "carbon dioxide" or "Holst's teacher"."""
        word = self._words[at]
        if self._words[at - 1].text.endswith("'s") or self._gap(at - 1) not in (" ", "-", ""):
            return self._gap(at - 1) == " " and self._is_new(at) and not self._is_capital(at)
        if self._is_capital(at) and self._is_capital(at - 1):
            return word.text != "i" or not self._joins(at)
        is_proper = self._is_capital(at - 1) and self._words[at - 1].start != self._opener
        ends = not self._joins(at) and not _INFLECTED.fullmatch(word.text)
        return ends and not is_proper and self._is_new(at) and word.text.isalpha()

    def _others(self, start: int, end: int) -> Iterator[Mention]:
        """Runs of new words, each all in capitals or all without."""
        at = start
        while at < end:
            first, at = at, at + 1
            if not self._is_new(first) or self._keys[first].isdigit():
                continue
            while first > start and self._is_capital(first) and self._joins(first - 1) and self._goes_before(first - 1):
                first -= 1
            while at < end and self._joins(at - 1) and self._continues(first, at, end):
                at += 1
            is_heading = self._text.startswith(":", self._words[at - 1].end)
            yield from () if is_heading else [self._mention(first, at - 1, None)]

    def _continues(self, first: int, at: int, end: int) -> bool:
        if self._keys[at] in _PARTICLES:
            return self._is_capital(first) and at + 1 < end and self._is_capital(at + 1)
        if self._is_capital(first) and (self._is_capital(at) or not self._keys[at].isalpha()):
            return True
        is_opener = self._words[first].start == self._opener and not self._joins(at)
        return self._is_new(at) and not self._is_capital(at) and (is_opener or not self._is_capital(first))

    def _mention(self, first: int, last: int, phrase: Phrase | None) -> Mention:
        start, end = self._words[first].start, self._words[last].end
        is_inside = start != self._opener and not self._sentence.flat.has(BOX, start)
        is_proper = self._is_capital(last) and (is_inside or first < last)
        traits = {"phrase": True, "proper": is_proper, "capital": self._is_capital(last)}
        return Mention(start, end, phrase, {name for name, holds in traits.items() if holds})


def _agree(one: str, other: str) -> bool:
    """ "J" and "John", "Reg" and "Reginald", or "Dmitri" and "Dmitry"."""
    return one.startswith(other) or other.startswith(one) or (len(one) > 4 and one[:-1] == other[:-1])
