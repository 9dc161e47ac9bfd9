"""What the rest of a case says about an equality: its base or modulus, and whether the writer stands by it."""

import re
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

from assay.checks.arithmetic import cues
from assay.text.facts import Quantity
from assay.text.facts.number_words import CARDINALS
from assay.text.facts.numbers import decimal_mark
from assay.text.facts.reader import read_facts
from assay.text.lexicon import any_of, split_words, word_before

_REACH = 240
_TELLING = 10  # a smaller whole number may well turn up by chance
_MAX_MODULI = 16
_ALL_BASES = range(2, 17)
_SENTENCE_END = re.compile(r"(?<![.\d]\.)(?<=[.!?])\s|(?<=\d\.)\s(?=[A-Z])|\n")
_CLAUSE_END = re.compile(r"[,;]\s|\bthen\b|\bso\b")
_OPENING_QUOTE = re.compile(r"""(?<!["']:)(?<!["']: )(?<!\[)(?<!", )["“'‘]\Z""")  # but not that of a JSON string
_CLOSING_QUOTE = re.compile(r"[.,]?[\"”'’]")
_ASKED_OR_REJECTED = re.compile(r"[ \w]{0,24}\?|[ ,:(—–-]*(?:no|false|wrong)\b(?! \w)", re.IGNORECASE)
_PROSE = re.compile(r"(?<![\\\w])[^\W\d]{2,}")
_BASE = re.compile(rf"\bbases?[- ]+(\d\d?|{any_of(CARDINALS)}|[b-z])\b(?! ?(?:cm|m|in|ft)\b)", re.IGNORECASE)
_MODULUS = re.compile(r"(?:mod(?:ulo|ulus)?|Z\}?_|ℤ_?|Z/|remainders? [^.\n]{0,80}divided by)[ {]*(\d{1,9})\b")


def _named(table: str, text: str) -> set[int]:
    named = cues.CUES[table].items()
    return {int(value) for value, words in named if re.search(rf"(?i)\b{any_of(split_words(words))}(?!\w)", text)}


def bases_in(text: str) -> set[int]:
    bases = _named("bases", text)
    for match in _BASE.finditer(text):
        name = match[1].lower()
        bases.update([int(name)] if name.isdecimal() else [CARDINALS[name]] if name in CARDINALS else _ALL_BASES)
    return bases.intersection(_ALL_BASES) - {10}


class Setting:
    """`text` is all that the model wrote, as plain text; places are in it."""

    def __init__(self, question: str, text: str) -> None:
        self._question, self.text = question, text
        self.decimal = decimal_mark(text)
        self.rounded: dict[Fraction, Fraction] = {}
        """The exact value behind each figure that was rounded so far."""

    @cached_property
    def bases(self) -> list[int]:
        return sorted(bases_in(f"{self._question}\n{self.text}"))

    @cached_property
    def moduli(self) -> list[int]:
        text = f"{self._question}\n{self.text}"
        written = dict.fromkeys(int(digits) for digits in _MODULUS.findall(text) if int(digits) > 1)
        return [*_named("moduli", text), *written][:_MAX_MODULI]

    def lead(self, start: int) -> str:
        """The sentence up to `start`."""
        return _SENTENCE_END.split(self.text[max(0, start - _REACH) : start].rstrip())[-1]

    def trail(self, end: int) -> str:
        """The rest of the sentence from `end`, and the next one that has words."""
        rest, *later = _SENTENCE_END.split(self.text[end : end + _REACH].replace("’", "'"))
        for sentence in later:
            rest += " " + sentence
            if _PROSE.search(sentence):
                break
        return rest

    def mentions(self, cue: str, start: int, end: int) -> bool:
        return bool(cues.pattern(cue).search(cues.pattern("terms").sub("", f"{self.lead(start)} {self.trail(end)}")))

    def is_not_asserted(self, start: int, end: int) -> bool:
        """Whether the chain of equalities there is supposed, quoted, asked, denied or taken back."""
        lead, after = self.lead(start), self.text[end : end + _REACH]
        words = _CLAUSE_END.split(lead)[-1].split()[-4:]
        supposed = "I" not in words[-3:] and cues.pattern("supposes").search(" ".join(words))  # "I think" asserts
        denied = words and words[-1].lower() in cues.words("denies")
        quoted = _OPENING_QUOTE.search(lead) and _CLOSING_QUOTE.match(after)
        if supposed or denied or quoted or _ASKED_OR_REJECTED.match(after):
            return True
        sentence = lead + " " + _SENTENCE_END.split(after)[0]
        return bool(cues.pattern("other_meanings").search(sentence)) or self.mentions("retracts", start, end)

    @cached_property
    def _corrections(self) -> dict[Fraction, int]:
        """Each value that soon follows words of correction, and the last place of such words."""
        starts = [cue.start() for cue in cues.pattern("corrects").finditer(self.text)]
        return {
            fact.value: start
            for start, following in pairwise([*starts, len(self.text)])
            for fact in read_facts(self.text[start : min(following, start + _REACH // 2)])
            if isinstance(fact, Quantity)
        }

    def is_corrected(self, end: int, right: Fraction, wrong: str) -> bool:
        """Whether the right value comes later after words of correction, or takes the wrong one's place at once."""
        if self._corrections.get(right, -1) >= end:
            return True
        trail = self.trail(end)
        places = [fact.span[0] for fact in read_facts(trail) if isinstance(fact, Quantity) and fact.value == right]
        if not places or wrong in trail:
            return False
        telling = abs(right) >= _TELLING or right.denominator > 1
        stated = telling and any(word_before(trail, place) in cues.words("states") for place in places)
        return stated or bool(cues.pattern("contrasts").search(trail, 0, places[-1]))
