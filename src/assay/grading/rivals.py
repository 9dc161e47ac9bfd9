"""Whether the other values of an answer leave room to doubt the one that was taken for it."""

from fractions import Fraction
from itertools import combinations
from math import prod

from assay.grading.cues import NOTHING
from assay.grading.focus import clause_roots
from assay.grading.mention import Mention, Said
from assay.grading.question import Question, root
from assay.grading.value import Value
from assay.text.facts.match import same

IN_PASSING = frozenset({"subordinate", "distanced", "bracketed", "aside"})
OF_THE_WORKING = frozenset({"operand", "echo", "reused", "misfit", "after_preposition"})
_NO_RIVAL = frozenset({"symbolic", "operand", "misfit", "partial", "aside", "distanced"})
_MAX_TERMS = 6
_MAX_GUESSES = 16


def rivals(chosen: Said, others: list[Said], question: Question) -> list[Said]:
    """The values after the chosen one that the text does not account for."""
    later = [said for said in others if said.mention.start > chosen.mention.start]
    found = [said for said in later if _goes_on_to(said.mention, chosen.mention)]
    if "boxed" in chosen.mention.traits:
        return found
    live = [said for said in later if not said.mention.traits & _NO_RIVAL and _is_alike(said.mention, chosen.mention)]
    found += [said for said in live[-_MAX_GUESSES:] if _is_second_guess(said, chosen)]
    last = live[-1] if live and live[-1] is later[-1] else None
    if last and last.mention.stance == "asserted" and not last.mention.traits & {"echo", "bracketed"}:
        doubted = _is_last_word(last, chosen, later, question) or _fits_as_well(last, chosen, later, question)
        found += [last] if doubted else []
    return found


def _fits_as_well(last: Said, chosen: Said, later: list[Said], question: Question) -> bool:
    """Nothing in "it is 12 m long and 5 m wide" ties the first value to the question."""
    ours, theirs = chosen.mention.traits, last.mention.traits
    if last.sentence is not chosen.sentence or ours & {"marked", "bold", "concluding"} or _add_up(later, chosen):
        return False
    if "alone" in ours and "computed" not in ours:
        return False
    if not question.topic or clause_roots(*chosen) & question.topic or not isinstance(last.mention.value, Value):
        return False
    return "fits" in theirs - ours or not theirs & {"subordinate", "after_preposition"}


def _goes_on_to(later: Mention, chosen: Mention) -> bool:
    """Whether the working goes on past the value that was chosen."""
    if later.stance != "asserted" or chosen.traits & {"marked", "bold"}:
        return False
    if later.traits & (IN_PASSING | {"symbolic", "operand", "misfit"}):
        return False
    bare_sum = "computed" in chosen.traits and not chosen.traits & {"concluding", "beside_topic"}
    goes_on = "continuing" in later.traits and "continuing" not in chosen.traits
    return goes_on or (bare_sum and not later.traits & OF_THE_WORKING)


def _is_second_guess(said: Said, chosen: Said) -> bool:
    """ "It might be 16" or "C could also work"."""
    following = next((token for token in said.sentence.tokens if token.start >= said.mention.end), NOTHING)
    guessed = said.mention.stance == "tentative" or "maybe" in following.tags
    return guessed and (said.sentence is chosen.sentence or _closes(said, chosen.mention))


def _is_alike(one: Mention, other: Mention) -> bool:
    """Whether two different values could answer one question. A bare number may stand for any measure."""
    ours, theirs = one.value, other.value
    if not isinstance(ours, Value) or not isinstance(theirs, Value):
        return not one.items
    if ours.quantity is None or theirs.quantity is None:
        return type(ours.fact) is type(theirs.fact)
    if same(ours.quantity, theirs.quantity):
        return False
    if ours.unit:
        return theirs.unit is not None and ours.unit.dimension == theirs.unit.dimension
    return not (theirs.unit and theirs.unit.currencies)


def _is_last_word(last: Said, chosen: Said, later: list[Said], question: Question) -> bool:
    """A text that ends on another value may mean that one, unless it only explains the chosen one."""
    mention = last.mention
    if "subordinate" in mention.traits or not _closes(last, chosen.mention):
        return False
    own, words = clause_roots(*chosen) & question.topic, clause_roots(*last)
    if _add_up(later, chosen) and words & question.topic <= own:
        return False
    in_sum = any("operand" in said.mention.traits for said in later if said.sentence is last.sentence)
    if in_sum and "after_preposition" in mention.traits:
        return False
    if "marked" in chosen.mention.traits:
        return len(later) == 1 and not words
    if "condition" in last.sentence.tags & chosen.sentence.tags:
        return True
    if not isinstance(mention.value, Value):
        return not words and not own
    return not words or own <= words or (own != question.topic and words <= question.roots)


def _closes(said: Said, chosen: Mention) -> bool:
    """Whether nothing follows the value but what the chosen one counts."""
    value, sentence = said.mention.value, said.sentence
    counted = set(map(root, chosen.value.nouns[:1])) if isinstance(chosen.value, Value) else set()
    if isinstance(value, Value) and counted.intersection(map(root, value.nouns[:1])):
        return True
    rest = (token for token in sentence.tokens if token.start >= said.mention.end and token.text[0].isalnum())
    return all(token.tags and not token.tags & {"subordinate", "preposition"} for token in rest)


def _terms(parts: list[Said]) -> list[Fraction]:
    values = (said.mention.value for said in parts[-_MAX_TERMS:])
    return [value.quantity.value for value in values if isinstance(value, Value) and value.quantity]


def _add_up(parts: list[Said], whole: Said) -> bool:
    """ "12. Tom has 5 and Ann has 7" gives the parts of its answer."""
    terms = _terms(parts)
    groups = (group for size in range(2, len(terms) + 1) for group in combinations(terms, size))
    return any(_terms([whole]) in ([sum(group)], [prod(group)]) for group in groups)


def nearer_the_question(chosen: Said, others: list[Said], question: Question) -> list[Said]:
    """In "the area is 48, so the side is 6.9", only the first clause speaks of what was asked."""
    earlier = [said for said in others if said.mention.start < chosen.mention.start]
    remains = any(_terms([chosen]) == [one - other] for one, other in combinations(_terms(earlier), 2))
    if remains or _add_up(earlier, chosen):
        return []
    own = clause_roots(*chosen) & question.topic
    main = (said for said in others if not said.mention.traits & (_NO_RIVAL | IN_PASSING | {"echo", "reused"}))
    worded = ((said, clause_roots(*said)) for said in main)
    return [said for said, words in worded if own < words & question.topic and words <= question.roots]
