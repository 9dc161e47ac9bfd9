"""Reads a reference, and decides what kind of answer it calls for."""

import re

from assay.grading.answer import visible
from assay.grading.choices import ChoiceTarget, PolarTarget, polarity
from assay.grading.mentions import Mention, Target, read_stances
from assay.grading.numeric import NumericTarget
from assay.grading.phrases import key_of
from assay.grading.question import Question
from assay.grading.scanner import scan
from assay.grading.words import Sentence, Token, is_content, plain_tokens, root, tagged
from assay.text.facts import Quantity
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


def target_of(reference: Sentence, question: Question) -> Target | None:
    """None for a reference in words."""
    text = reference.text
    if letters := _letters(text, question):
        return ChoiceTarget(letters, question)
    if (wanted := polarity(text.lower())) is not None and (text.lower() not in ("si", "negative") and text != "NO"):
        return PolarTarget(wanted, question)
    if mention := _whole_value(reference):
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


def option_target(reference: Sentence, question: Question) -> Target | None:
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
    first = (mention.items or [mention])[0].value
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
