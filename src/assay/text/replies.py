"""What a bare "yes" or "no" asserts: the question, as a statement."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from assay.text.claims import Claim, pattern
from assay.text.sentences import sentences

_PRONOUNS = frozenset({"i", "you", "we", "they", "it", "he", "she", "there"})
_DETERMINERS = frozenset({"the", "a", "an", "my", "your", "our", "this", "that", "these", "those"})
_PREDICATE_ENDINGS = ("ed", "ble", "free", "open", "safe", "valid")
_PREDICATE_OPENINGS = _DETERMINERS | {"be", "have", "get", "come", "include", "in", "on", "part", "still"}
_SECOND_PERSON = {"i": "you", "my": "your", "me": "you", "am": "are", "you": "we", "your": "our", "i'm": "you're"}


def asserted(claims: Iterable[Claim], question: str) -> Iterator[Claim]:
    """The claims, with each "yes" or "no" written out. One that answers no such question is only a manner."""
    for claim in claims:
        if claim.role not in ("yes", "no"):
            yield claim
        elif statement := as_statement(question, affirmed=claim.role == "yes"):
            yield replace(claim, text=statement)


def _last_question(text: str) -> str:
    """The last sentence that asks something, or else the last sentence."""
    found = [text[start:end] for start, end in sentences(text)]
    return next((sentence for sentence in reversed(found) if sentence.endswith("?")), found[-1] if found else "")


def as_statement(question: str, *, affirmed: bool) -> str | None:
    """None if the question is not one that "yes" or "no" answers."""
    asked = _last_question(question)
    if parts := pattern("polar_question").match(asked):
        verb, words = parts["verb"].lower(), parts["rest"].rstrip("?.! ").split()
        place = _subject_length(words)
        inserted = [verb] * (not affirmed or verb not in ("do", "does", "did")) + ["not"] * (not affirmed)
        words[place:place] = inserted
    elif asked.endswith("?") and not pattern("open_question").match(asked):
        words = pattern("question_tag").sub("", asked).rstrip("? ").split()
        words = words if affirmed else ["it", "is", "not", "true", "that", *words]
    else:
        return None
    return " ".join(_SECOND_PERSON.get(word.lower(), word) for word in words) or None


def _subject_length(words: list[str]) -> int:
    """A guess, which the entailment model forgives where it is a word out."""
    if not words or words[0].lower() in _PRONOUNS:
        return 1
    shortest = 2 if words[0].lower() in _DETERMINERS else 1
    for place, word in enumerate(words[shortest:], shortest):
        if word.endswith(_PREDICATE_ENDINGS) or word in _PREDICATE_OPENINGS:
            return place
    return min(shortest + 1, max(len(words) - 1, 1))
