"""Whether a quotation bears a claim out. A paraphrase may change words, but not what holds, or for whom."""

from collections.abc import Sequence
from itertools import pairwise

from assay.repair.figures import facts_of
from assay.repair.shelf import weighty
from assay.repair.wording import pattern
from assay.text.facts.match import comparable, follows
from assay.text.passages import Passage
from assay.text.words import Word, fold, opposites, read_words, senses_of, stem_list

_MOST_UNQUOTED = 3
"""Words of a claim that its quotation may lack. A paraphrase needs a few; an added claim or an order needs more."""
_DENYING_PREFIXES = ("un", "in", "im", "ir", "il", "non", "dis")
_SIDES_OF_A_LIMIT = ("{inside_a_limit}", "{past_a_limit}")


def bears(claim: str, passages: Sequence[Passage], *, denied: bool) -> bool:
    """`denied` says that the answer denies the claim, as a "no" does its question."""
    quotation = " ".join(passage.reading() for passage in passages)
    senses, quoted = weighty(claim), weighty(quotation)
    shared, unquoted = senses & quoted, senses - quoted
    if len(shared) < min(2, len(senses) or 1) or len(unquoted) > min(len(shared), _MOST_UNQUOTED):
        return False
    ours, theirs = read_words(claim), read_words(quotation)
    if _says_more(claim, ours, quotation, unquoted) or _has_opposite(claim, quotation) or is_turned(claim, quotation):
        return False
    is_prose = not any(passage.key for passage in passages)
    if is_prose and (_is_narrower(theirs, senses_of(claim)) or _swaps_names(ours, theirs)):
        return False
    agrees = _denies(ours, shared) == _denies(theirs, shared)
    return agrees != denied and _has_figures(claim, quotation)


def is_turned(one: str, other: str) -> bool:
    """Whether one has "used" where the other has "unused"."""
    ours, theirs = ({fold(word.text) for word in read_words(text)} for text in (one, other))
    return not (ours ^ theirs).isdisjoint(prefix + word for word in ours ^ theirs for prefix in _DENYING_PREFIXES)


def _has_opposite(claim: str, quotation: str) -> bool:
    ours, theirs = ({word.stem for word in read_words(text)} for text in (claim, quotation))
    sides = [{side for side in _SIDES_OF_A_LIMIT if pattern(side).search(text)} for text in (claim, quotation)]
    is_across = bool(sides[0] - sides[1] and sides[1] - sides[0])
    return is_across or any(opposites(stem) & (theirs - ours) for stem in ours - theirs)


def _says_more(claim: str, words: Sequence[Word], quotation: str, unquoted: frozenset[str]) -> bool:
    """What a paraphrase does not add: a name, a clause of its own, or an "always"."""
    new = [word for word in words if word.sense in unquoted]
    known = {word.clause for word in words if word.counts and word.sense not in unquoted}
    if any(word.clause not in known or (word is not words[0] and word.text[0].isupper()) for word in new):
        return True
    return bool(pattern("{sweeping}").search(claim)) and not pattern("{sweeping}").search(quotation)


def _is_narrower(quotation: Sequence[Word], said: frozenset[str]) -> bool:
    """Whether the claim leaves out what the quotation is limited to: "for members", "if it rains", "unused items"."""
    is_limit = False
    for place, word in enumerate(quotation):
        if pattern("{limiting}").fullmatch(word.text):
            is_limit = True
        elif word.counts:
            opens_phrase = place == 0 or pattern("{determiner}").fullmatch(quotation[place - 1].text)
            qualifies = opens_phrase and any(after.sense in said for after in quotation[place + 1 : place + 2])
            is_left_out = word.kind == "content" and word.sense not in said and word.stem not in stem_list("light")
            if is_left_out and (is_limit or qualifies):
                return True
            is_limit = False
    return False


def _swaps_names(ours: Sequence[Word], theirs: Sequence[Word]) -> bool:
    """Who did it to whom is told by the order of the names, unless just one of the two is in the passive."""
    names = {word.sense for word in (*ours[1:], *theirs[1:]) if word.kind == "content" and word.text[0].isupper()}
    names &= {word.sense for word in ours} & {word.sense for word in theirs}
    orders = [list(dict.fromkeys(word.sense for word in words if word.sense in names)) for words in (ours, theirs)]
    voices = {any(word.stem == "by" for word in words) for words in (ours, theirs)}
    return orders[0] != orders[1] and len(voices) == 1


def _has_figures(claim: str, quotation: str) -> bool:
    """Each figure is quoted, and not for something else, as $25 is in "Basic costs $10 and Pro costs $25"."""
    said, known, senses = facts_of(claim), facts_of(quotation), weighty(claim)
    leads = (quotation[start[1] : end[0]] for start, end in pairwise([(0, 0), *(fact.span for fact in known)]))
    nearness = [(fact, len(senses & weighty(lead))) for fact, lead in zip(known, leads, strict=True)]
    unsaid = [(other, near) for other, near in nearness if not any(follows(fact, other) for fact in said)]
    return all(
        max((near for other, near in nearness if follows(fact, other)), default=-1)
        >= max((near for other, near in unsaid if comparable(fact, other)), default=0)
        for fact in said
    )


def _denies(words: Sequence[Word], shared: frozenset[str]) -> bool:
    """Whether a clause that holds any of the shared words has a negation."""
    clauses = {word.clause for word in words if word.sense in shared}
    return any(word.kind == "negation" and word.clause in clauses for word in words)
