"""Whether a mended text still answers the question. The checks cannot tell: a true remark on anything passes them."""

from collections.abc import Iterable, Sequence

from assay.repair.figures import facts_of
from assay.repair.shelf import weighty
from assay.repair.wording import pattern
from assay.text.claims import Claim, claims
from assay.text.facts import Fact, Identifier, Quantity
from assay.text.facts.match import comparable, same
from assay.text.passages import Passage
from assay.text.words import read_words

_SEVERAL = 3
_MOST_NAMES = 20


def _senses(found: Sequence[Claim]) -> frozenset[str]:
    return frozenset().union(*(weighty(claim.reading()) for claim in found))


def _statements(text: str, question: str | None) -> list[Claim]:
    return [claim for claim in claims(text, question) if claim.role not in ("yes", "no", "heading")]


def _gives_figure(question: str, answering: str, new: str) -> bool:
    """A question that asks for a figure must still get one, of the sort that it got before."""
    given = facts_of(answering) if pattern("{asking_for_a_figure}").search(question) else []
    return not given or any(comparable(figure, other) for figure in facts_of(new) for other in given[:_SEVERAL])


def survives_drops(question: str | None, before: str, after: str) -> bool:
    """Whether the sentence that answered the question is left, or others that say as much."""
    had, left = _statements(before, question), _statements(after, question)
    if not (left and question):
        return bool(left)
    asked, kept = weighty(pattern("{asking_for_a_figure}").sub("", question)), _senses(left)
    lost = [claim for claim in had if not _is_kept(claim, kept)]
    missing = (asked & _senses(lost)) - kept
    if missing and any(claim.role in ("yes", "no") for claim in claims(before, question)):
        return False
    nearest = max(had, key=lambda claim: len(asked & weighty(claim.reading())), default=None)
    answering = [claim for claim in (nearest, *had[:1]) if claim in lost]
    if not _gives_figure(question, " ".join(claim.text for claim in answering if claim) or before, after):
        return False
    gives_value = any(fact.kind != "number" for fact in facts_of(after))
    if 2 * len(after) < len(before) and not (asked & kept or gives_value):
        return False
    is_long = len(left) >= _SEVERAL and 2 * len(after) >= len(before)
    on_topic = any(2 * len(asked & weighty(claim.reading())) > len(asked) for claim in left)
    return not answering or (is_long and (bool(asked & kept) or not missing)) or (on_topic and not missing)


def _is_kept(claim: Claim, kept: frozenset[str]) -> bool:
    return weighty(claim.text) <= kept


def is_on_topic(question: str | None, before: str, after: str) -> bool:
    """Whether a rewrite speaks of what was asked, or of what the answer that it replaces spoke of."""
    old, new = facts_of(before)[:_SEVERAL], facts_of(after)
    if question and pattern("{asking_for_a_figure}").search(question) and old and not new:
        return False
    asked, said = _topic(question or ""), _topic(after)
    shared = said & (asked | _topic(before))
    if any(comparable(figure, other) for figure in new for other in old):
        return bool(shared) or not said
    is_bare = len(said) < 2 or all(word.counts for word in read_words(after))  # "It is Paris", "Ada Lovelace"
    replies = any(claim.role in ("yes", "no") for claim in claims(after, question))
    return is_bare or replies or len(shared) >= 2 or (bool(shared) and 2 * len(asked & said) >= len(asked) > 0)


def swaps_subject(asked: str, before: str, after: str) -> bool:
    """Whether the order, room or version that the user named has given way to another."""
    named = [fact for fact in facts_of(asked)[-_MOST_NAMES:] if _is_name(fact, asked)]
    old, new = (facts_of(before), facts_of(after)) if named else ((), ())
    lost = [name for name in named if _is_among(name, old) and not _is_among(name, new)]
    rivals = [fact for fact in new if any(comparable(name, fact) for name in lost)]
    return not all(_is_among(rival, old) for rival in rivals[:_MOST_NAMES])


def _is_among(fact: Fact, others: Iterable[Fact]) -> bool:
    return any(same(fact, other) for other in others)


def _is_name(fact: Fact, text: str) -> bool:
    """An id, or a bare number that labels a thing and counts nothing."""
    if not isinstance(fact, Quantity) or fact.unit:
        return isinstance(fact, Identifier)
    return bool(pattern(r"(?:{numbered_thing}\W{0,3}|#)$").search(text[: fact.span[0]]))


def evades(question: str, before: str, after: str, against: Iterable[Passage], behind: Iterable[Passage]) -> bool:
    """Whether a rewrite leaves the matter on which the sources contradicted the answer, for another that is true.

    `against` are the passages that contradicted it, and `behind` those on which the rewrite rests.
    """
    disputed, settled = (_topic(" ".join(passage.reading() for passage in some)) for some in (against, behind))
    return bool((_topic(question) & _topic(before) & disputed) - _topic(after) - settled)


def _topic(text: str) -> frozenset[str]:
    """Two texts are not about one thing because both count days."""
    return weighty(text) - weighty(" ".join(fact.text for fact in facts_of(text)))
