"""Reads a reference, and decides what kind of answer it calls for: a choice, yes or no, a value, or words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from assay.grading.amounts import compare_values
from assay.grading.answer import SEVERAL, visible
from assay.grading.mentions import Expected, Mention, read_stances
from assay.grading.numeric import NumericTarget
from assay.grading.phrases import Phrase, Words, key_of
from assay.grading.question import Question, claim_of
from assay.grading.scanner import WrittenValue, scan
from assay.grading.words import NOTHING, Sentence, Token, is_content, listed, plain_tokens, root, tagged
from assay.maths import Equivalence, MathsError
from assay.text.facts import Quantity
from assay.text.lexicon import LETTER
from assay.text.plain import BOX, PlainText, flatten

_MAX_NAME_WORDS = 8
_MAX_NOUNS = 3
_LETTERS = re.compile(r"(?i:option |choice )?\(?[A-Ja-j]\)?(?:(?:,? and |, ?| )\(?[A-Ja-j]\)?)*")
_LETTER_AND_TEXT = re.compile(r"\(?([A-J])[).:] .+")
_LETTER = re.compile(r"\b[A-Ja-j]\b")
_MARKED = re.compile(r"(?i)(?:^|\n|\. )(?:so,? )?(?:the )?(?:final |correct )?answer(?: is:?|:) ?([^\n]+)\s*\Z")
# A name is matched by its words alone, which would lose these.
SYMBOLIC = re.compile(r"[\\^=<>≤≥≠*%$€£]|(?<!\w)[-−.]\d")
_OF_A_SENTENCE = frozenset({"copula", "negated_verb"})
_CHOICE = re.compile(rf"(?<![{LETTER}\d_'’°\\.-])\(?([A-Ja-j])(?![{LETTER}\d_'’+#]|-\w|\.\w)\)?")
_RUN_OF_LETTERS = re.compile(r"\b[A-J]{2,10}\b")
_BEFORE_OPTION_TEXT = re.compile(r"[\s).:,–—-]{0,4}\(?(?:[Tt]he |[Aa]n? )?")
_NAMES_A_THING = re.compile(r"(?i)(?:vitamin|type|point|plan|class|group|hepatitis|grade|figure|°) ?\Z")
_PRONOUNS = frozenset(["i", "you", "he", "she", "it", "we", "they", "it's", "that's", "there"])
_LINKS = frozenset({"copula", "linking", "and", "alternative"})
_LEADS_TO_A_WORD = _LINKS | {"concluding", "filler", "negation", "rethinking", "contrast"}
_MAX_VALUES = 50


def short_form(reference: str) -> Sentence:
    """The reference, or only its result where it is a worked solution that marks one."""
    flat = flatten(visible(reference))
    start, end = 0, len(flat.text)
    if boxed := [at for at, style in enumerate(flat.styles) if style & BOX] if "box" in reference else []:
        start = end = boxed[-1] + 1
        while start and flat.has(BOX, start - 1):
            start -= 1
    elif marked := _MARKED.search(flat.text, max(end - 300, 0)):
        start = marked.start(1)
    return _trimmed(flat, start, end)


def _trimmed(flat: PlainText, start: int, end: int) -> Sentence:
    text = flat.text[start:end]
    kept = text.strip(' \n"“”').removesuffix(".").removesuffix("。").rstrip()
    start += text.find(kept)
    return Sentence(flat, start, start + len(kept))


def target_of(reference: Sentence, question: Question) -> Expected | None:
    """None for a reference in words."""
    text = reference.text
    if letters := _letters(text, question):
        return ChoiceTarget(letters, question)
    if (wanted := polarity(text.lower())) is not None and (text.lower() not in ("si", "negative") and text != "NO"):
        return PolarTarget(wanted, question)
    is_symbol = len(text) <= 3 and text.isalpha() and text[0].isupper() and not question.variables  # "Q", "Fe" or "USA"
    if not (is_symbol and question.given) and (mention := _whole_value(reference)):
        return NumericTarget(mention, reference.flat.text[mention.start : mention.end], question)
    return None


def is_phrase(reference: Sentence) -> bool:
    """Whether it is a word, a name or a list of them, and not a sentence."""
    text, words = reference.text, [token for token in reference.tokens if token.text[0].isalnum()]
    has_verb = any(token.tags & _OF_A_SENTENCE and reference.flat.text[token.start].islower() for token in words[1:-1])
    ends_as_sentence = reference.flat.text.rstrip().endswith(".") and len(words) > 3 and not text.istitle()
    short = len(words) <= _MAX_NAME_WORDS + 2 * text.count(",") and len(text) < 1000 and not SYMBOLIC.search(text)
    return bool(key_of(text)) and short and not has_verb and not ends_as_sentence


def _letters(text: str, question: Question) -> frozenset[str]:
    """A capital up to E is a choice even where the question shows none."""
    if len(text) < 40 and _LETTERS.fullmatch(text):
        letters = _LETTER.findall(text)
        if set(map(str.upper, letters)) <= set(question.options) or set(letters) <= set("ABCDE"):
            return frozenset(map(str.upper, letters))
    if (labelled := _LETTER_AND_TEXT.fullmatch(text)) and (labelled[1] in question.options or text[1] != "."):
        return frozenset(labelled[1])
    if text.isalpha() and text.isupper() and len(text) <= 4 and list(text) == sorted(set(text) & set(question.options)):
        return frozenset(text)
    return frozenset()


def option_target(reference: Sentence, question: Question) -> Expected | None:
    """The choice whose text the reference is."""
    letters = [letter for letter, text in question.options.items() if text.casefold() == reference.text.casefold()]
    return ChoiceTarget(frozenset(letters), question) if len(letters) == 1 else None


def _whole_value(reference: Sentence) -> Mention | None:
    """The one value or list that is all of the reference, but for a bound before it and what it counts."""
    mentions = scan(reference)
    if len(mentions) > 1:
        mentions = read_stances(reference, mentions, plural=True)
    if len(mentions) != 1:
        return None
    mention, text = mentions[0], reference.flat.text
    before = plain_tokens(text, reference.start, mention.start)
    after = text[mention.end : reference.end].split()
    first = mention.members[0].value
    bounded = isinstance(first.fact, Quantity) and first.fact.bound != "exactly" and len(before) <= 3
    leads_in = all(token.tags & {"filler", "preposition"} or token.text in ("between", "$") for token in tagged(before))
    if before and not (bounded or leads_in or ("result" in mention.traits and len(before) <= 3)):
        return None
    nouns = all(word.isalpha() and not word.istitle() for word in after) and not text.startswith("-", mention.end)
    return mention if nouns and len(after) <= _MAX_NOUNS and not _says_more(after) else None


def _says_more(words: list[str]) -> bool:
    return any(token.tags & {"negation", "copula", "applied_after"} for token in tagged(plain_tokens(" ".join(words))))


def gist_of(reference: Sentence, question: Question) -> tuple[Sentence, set[str]] | None:
    """The one value or phrase that a sentence adds to the question, and the other words that it adds."""
    flat = reference.flat
    if polarity(reference.opener.text) is not None and flat.text.startswith((",", "."), reference.opener.end):
        return Sentence(flat, reference.opener.start, reference.opener.end), set()
    if reference.tags & {"negation", "negated_verb", "condition", "alternative", "contrast"}:
        return None
    new = [token for token in reference.tokens if _is_new(token, question)]
    values = [mention for mention in scan(reference) if flat.text[mention.start : mention.end] not in question.text]
    if len(values) == 1:
        start, end = values[0].start, values[0].end
        return Sentence(flat, start, end), {root(token.text) for token in new if not start <= token.start < end}
    if new and not values and question.given and len(plain_tokens(flat.text, new[0].start, new[-1].end)) == len(new):
        return Sentence(flat, new[0].start, new[-1].end), set()
    return None


def _is_new(token: Token, question: Question) -> bool:
    return is_content(token) and root(token.text) not in question.roots


def _option_value(text: str) -> WrittenValue | None:
    flat = flatten(text)
    found = scan(Sentence(flat, 0, len(flat.text)))
    return found[0].value if len(found) == 1 and found[0].end - found[0].start == len(flat.text) else None


@dataclass
class ChoiceTarget:
    letters: frozenset[str]
    question: Question

    @property
    def plural(self) -> bool:
        return len(self.letters) > 1

    @cached_property
    def _option_values(self) -> dict[str, WrittenValue]:
        return {letter: value for letter, text in self.question.options.items() if (value := _option_value(text))}

    def mentions(self, sentence: Sentence) -> list[Mention]:
        """A letter and the text that follows it are one mention, which names two choices if they disagree."""
        found: list[Mention] = []
        named = [*self._letters(sentence), *self._texts(sentence)]
        for mention in sorted(named, key=lambda mention: (mention.start, -mention.end)):
            last = found[-1] if found else None
            if last and mention.start < last.end:
                continue
            glued = last and _BEFORE_OPTION_TEXT.fullmatch(sentence.flat.text, last.end, mention.start)
            is_other_half = last and ("label" in last.traits) != ("label" in mention.traits)
            if last and glued and is_other_half and "whole" not in last.traits:
                new_sentence = "." in glued[0] and sentence.flat.text[mention.end + 1 : mention.end + 2].isalpha()
                if new_sentence and last.value != mention.value:
                    last.traits.add("alone")
                elif last.value == mention.value or "," not in glued[0]:
                    last.end, last.value = mention.end, last.value | mention.value
                    last.traits |= {"whole", "label"}
                    continue
            found.append(mention)
        return found

    def _letters(self, sentence: Sentence) -> Iterator[Mention]:
        text, options = sentence.flat.text, self.question.options
        for run in _RUN_OF_LETTERS.finditer(text, sentence.start, sentence.end) if self.plural else ():
            if list(run[0]) == sorted(set(run[0]) & set(options or "ABCDE")):
                items = [Mention(at, at + 1, frozenset(text[at]), {"label"}) for at in range(*run.span())]
                yield Mention(*run.span(), frozenset(run[0]), {"label"}, items=items)
        for found in _CHOICE.finditer(text, sentence.start, sentence.end):
            letter, start = found[1], found.start()
            if (options and letter.upper() not in options) or _NAMES_A_THING.search(text, max(start - 10, 0), start):
                continue
            after = next(tagged(plain_tokens(text, found.end(), min(found.end() + 30, sentence.end))), NOTHING)
            word_follows = after.text[:1].isalnum() and not found[0].endswith(")")
            verb = after.tags & {"copula", "approved", "rejected", "negated_verb", "alternative", "and", "subordinate"}
            opens = start == sentence.opener.start or text[start - 2 : start] == ": "
            is_word = letter.islower() or letter == "I" or (letter == "A" and opens)
            if not (word_follows and is_word) or (verb and letter != "I"):
                yield Mention(start, found.end(), frozenset(letter.upper()), {"label"})

    def _texts(self, sentence: Sentence) -> Iterator[Mention]:
        words = Words(sentence, self.question)
        for letter, text in self.question.options.items():
            if letter not in self._option_values and len(text) > 1:
                yield from (Mention(*place, frozenset(letter)) for place in words.spans(Phrase(text, self.question)))
        for mention in scan(sentence)[-_MAX_VALUES:] if self._option_values else ():
            letters = frozenset(
                letter for letter, value in self._option_values.items() if self._is(mention.value, value)
            )
            if letters or mention.value.fact:
                yield Mention(mention.start, mention.end, letters, mention.traits | {"value" if letters else "misfit"})

    def _is(self, given: WrittenValue, option: WrittenValue) -> bool:
        try:
            return bool(compare_values(given, option, self.question, " ".join(self.question.options.values())).equal)
        except MathsError:
            return False

    def weigh(self, mention: Mention, sentence: Sentence) -> None:
        if all("label" in item.traits for item in mention.members):
            mention.traits.add("total")

    def compare(self, mention: Mention, sentence: Sentence) -> Equivalence:
        items = mention.members
        letters = frozenset().union(*(item.value for item in items))
        if any(len(item.value) > 1 for item in items) and letters & self.letters:
            return Equivalence(None, "its letter and its words name different choices", "ambiguous_answer")
        if len(letters) > 1 and (mention.alternatives or not self.plural):
            return SEVERAL
        return Equivalence(letters == self.letters and all(item.value for item in items))


def polarity(word: str) -> bool | None:
    return True if word in listed("polarity", "yes") else False if word in listed("polarity", "no") else None


@dataclass
class PolarTarget:
    wanted: bool
    question: Question
    plural = False

    def mentions(self, sentence: Sentence) -> list[Mention]:
        """A "no" that stands by itself, unlike that of "no number divides it"; or else the question said back."""
        words, found = list(tagged(sentence.words, "polarity")), []
        for before, word, after in zip([NOTHING, *words], words, [*words[1:], NOTHING], strict=False):
            if word.tags & {"yes", "no"} and self._stands_alone(sentence, before, word, after):
                negated = before.text == "not"
                traits = {"alone"} if before is NOTHING else set()
                found.append(
                    Mention(before.start if negated else word.start, word.end, ("yes" in word.tags) != negated, traits)
                )
        return found or self._restatement(sentence)

    def _stands_alone(self, sentence: Sentence, before: Token, word: Token, after: Token) -> bool:
        before, after = (next(tagged([token]), NOTHING) for token in (before, after))
        if after.text[:1].isalnum() and not after.tags & {"and", "alternative", "contrast", "subordinate"}:
            return not before.text and (word.text == "yes" or after.text in _PRONOUNS)
        if after.text == "-" and sentence.flat.text[after.end : after.end + 1].isalpha():
            return False
        if not before.text[:1].isalnum() or sentence.flat.has(BOX, word.start):
            return True
        hope = word.text in ("correct", "incorrect", "negative") and (
            "hope" in sentence.text or word.text == "negative"
        )
        return not hope and (bool(before.tags & _LEADS_TO_A_WORD) or before.text == "say")

    def _restatement(self, sentence: Sentence) -> list[Mention]:
        """ "91 is not prime" answers "Is 91 prime?". Any other word may change the claim, so none is allowed."""
        clause: list[Token] = []
        for token in sentence.tokens:
            if clause and token.tags & {"pause", "stop", "subordinate"}:
                break
            clause += [token] if token.text[0].isalnum() and "concluding" not in token.tags else []
        asked = self.question.claim
        said = claim_of(clause)
        hedged = any(token.tags & {"maybe", "unsure", "hearsay", "condition", "disbelief"} for token in clause)
        short = 1 < len(clause) <= 3 and not said and clause[0].text in ("it", "it's", "they") and bool(asked)
        if hedged or self.question.asks("negated") or not (short or (asked and said == asked)):
            return []
        negations = sum(bool(token.tags & {"negation", "negated_verb"}) for token in clause)
        return [Mention(clause[0].start, clause[-1].end, negations % 2 == 0)]

    def weigh(self, mention: Mention, sentence: Sentence) -> None:
        """Any yes casts doubt on any no, wherever each stands."""
        mention.traits &= {"marked", "aside", "subordinate"}

    def compare(self, mention: Mention, sentence: Sentence) -> Equivalence:
        said = {item.value for item in mention.members}
        return SEVERAL if len(said) > 1 else Equivalence(said == {self.wanted})
