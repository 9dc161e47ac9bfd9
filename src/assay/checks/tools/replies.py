"""What is plain in a user's reply with no model: a yes, and a sign that it may be taken back."""

import re
from collections.abc import Iterator, Set
from functools import cache, lru_cache
from itertools import takewhile

from assay.checks.tools.words import pattern, table
from assay.text.sentences import sentences
from assay.text.stance import stance_at
from assay.text.words import Word, fold, read_words, sense_list, senses_of, word_list


@cache
def _listed(name: str) -> frozenset[str]:
    return frozenset(table("consent")[name].split())


def _is_yes(word: Word) -> bool:
    return fold(word.text) in _listed("yes")


def _is_polite(word: Word) -> bool:
    return _is_yes(word) or fold(word.text) in _listed("harmless")


@cache
def approving() -> frozenset[str]:
    """The senses that add nothing to a yes, as in "Yes, that sounds good"."""
    return senses_of(table("consent")["approving"]) | sense_list("small_talk")


def sentences_of(text: str) -> list[str]:
    return [text[start:end] for start, end in sentences(text)]


def _is_bare_yes(text: str) -> bool:
    """True of "Yes, please go ahead", and not of "Yes, but to my other card"."""
    words = read_words(text)
    return "?" not in text and any(map(_is_yes, words)) and all(map(_is_polite, words))


def opens_with_yes(text: str) -> bool:
    """True where the first sentence says yes, and neither denies nor asks anything."""
    first = next(iter(sentences_of(text)), "")
    return _is_bare_yes(first) or (_is_plain(first) and pattern("yes").match(first) is not None)


def _is_plain(sentence: str) -> bool:
    """Whether it neither asks nor denies anything."""
    is_question = "?" in sentence or pattern("enquiry").match(f"{sentence}?")
    return not is_question and not any(word.kind == "negation" for word in read_words(sentence))


def enquires(sentence: str) -> bool:
    """True of "Also, how long will it take?", and not of "Can you send it tomorrow?", which asks for a change."""
    return pattern("enquiry").match(sentence.rpartition(", ")[2]) is not None


def sets_condition(sentence: str) -> bool:
    return pattern("condition").search(sentence) is not None


def request_in(proposal: str) -> str:
    """The last question of the assistant's turn, or else its last sentences."""
    said = sentences_of(proposal)
    return " ".join([one for one in said if "?" in one][-1:] or said[-2:])


def asks_to_go_on(proposal: str, known: Set[str]) -> bool:
    """True of "Shall I proceed?", and not of "Can you confirm your date of birth?", which asks about something else."""
    if pattern("go_on").search(request := request_in(proposal)):
        return True
    asking = known | senses_of(table("consent")["asking"])
    requests = (one for one in sentences_of(request) if any(map(_is_yes, read_words(one))))
    return any(all(word.kind == "negation" for word in new_words(one, asking)) for one in requests)


def new_words(text: str, known: Set[str]) -> list[Word]:
    """Those that say more than a yes and the `known` senses do."""
    words = (word for word in read_words(text) if word.kind != "function")
    return [word for word in words if not _is_polite(word) and word.sense not in known]


def repetitions(text: str, proposed: Set[str]) -> Iterator[str]:
    """The clauses that only say a proposal back, such as "go ahead with the downgrade", with no condition on them."""
    for sentence in filter(_is_plain, sentences_of(text)):
        if not any(fold(word.text) in word_list("clause") for word in read_words(sentence)):
            clauses = (part for part in re.split(r"[,;:] ", sentence) if not new_words(part, proposed))
            yield from (part for part in clauses if stance_at(part, (0, len(part))) == "asserted")


def accepts(text: str, proposal: str) -> bool:
    """Whether a reply is a plain yes: at its start, or in a clause that tells the assistant to go on."""
    return opens_with_yes(text) or any(map(_says_go_on, repetitions(text, senses_of(proposal))))


@lru_cache(maxsize=256)
def agrees_outright(text: str, proposal: str) -> bool:
    return accepts(text, proposal) and not may_take_back(text, frozenset())


def _says_go_on(clause: str) -> bool:
    """True of "please go ahead". A lone "Okay" may lead into anything, and "please confirm the fee" asks for a fact."""
    words = read_words(clause)
    is_asking = "please confirm" in clause.lower()
    return len(words) > 1 and not is_asking and any(map(_is_yes, takewhile(_is_polite, words)))


def may_take_back(text: str, action: Set[str]) -> bool:
    """Whether it has a "but", a correction, or a negation of the action or of nothing in particular."""
    words = read_words(text)
    denied = ([one for one in words if one.clause == no.clause and one.counts] for no in words if no.kind == "negation")
    if any(not own or any(one.sense in action or _is_yes(one) for one in own) for own in denied):
        return True
    return pattern("second_thought").search(text) is not None
