"""How a claim's words differ from its passages': a negation, an opposite, a name, a field that says no."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from assay.checks.grounding.index import Entry, weigh
from assay.checks.grounding.query import Query
from assay.core.verdict import Evidence, Span
from assay.text.words import Word, fold, opposites, sense_list, senses_of, word_list


@dataclass(frozen=True)
class Clash:
    """A place where a claim and a passage disagree."""

    code: str
    message: str
    span: Span
    """In the claim's text."""
    evidence: Evidence
    strength: float = 1.0
    """How much of the words around it agree, from 0 to 1."""
    expected: str | None = None


def _clauses(words: Sequence[Word]) -> list[list[Word]]:
    found: dict[int, list[Word]] = {}
    for word in words:
        found.setdefault(word.clause, []).append(word)
    return list(found.values())


def _senses(words: Sequence[Word]) -> frozenset[str]:
    return frozenset(word.sense for word in words if word.counts)


def _denies(clause: Sequence[Word], shared: frozenset[str]) -> bool:
    """Whether a negation bears on the shared words: it reaches one, or it ends the clause ("parking is not")."""
    reached = [word for word in clause if word.negated and word.counts]
    if any(word.sense in shared for word in reached):
        return True
    negations = [word for word in clause if word.kind == "negation" and word.stem != "without"]
    return bool(negations) and (not reached or reached[0].sense in sense_list("light"))


def _extent(words: Sequence[Word]) -> Span:
    return words[0].span[0], words[-1].span[1]


def _counterparts(query: Query, chosen: Sequence[Entry]) -> Iterator[tuple[list[Word], list[Word], Entry, float]]:
    """Each clause of the claim, with the clause of a passage that is most like it, and the share that they have."""
    theirs = [(clause, entry) for entry in chosen if entry.passage.form == "prose" for clause in _clauses(entry.words)]
    for ours in _clauses(query.words):
        senses = _senses(ours)
        if theirs and senses:
            shares = [weigh(senses & _senses(clause)) / weigh(senses) for clause, _ in theirs]
            agrees = [_denies(ours, senses) == _denies(clause, senses) for clause, _ in theirs]
            best = max(range(len(theirs)), key=lambda place: (shares[place], agrees[place]))
            yield ours, *theirs[best], shares[best]


def polarity_clashes(query: Query, chosen: Sequence[Entry]) -> Iterator[Clash]:
    """A negation or an opposite on one side. One of each agree: "not open" is "closed"."""
    claim_stems = {word.stem for word in query.words}
    for ours, theirs, entry, share in _counterparts(query, chosen):
        shared = _senses(ours) & _senses(theirs)
        stems = {word.stem for word in entry.words}
        contrary = [
            (word, other)
            for word in ours
            if word.stem not in stems or word.stem not in {other.stem for other in theirs}
            for other in theirs
            if other.stem not in {word.stem for word in ours} and other.stem in opposites(word.stem)
            if word.counts or other.stem not in claim_stems
        ]
        reached = shared | {word.sense for pair in contrary for word in pair}
        flipped = _denies(ours, reached) != _denies(theirs, reached)
        if contrary and not flipped:
            word, other = contrary[0]
            message = f'The answer says "{word.text}"; the source says "{other.text}".'
            agreed = weigh(shared) / max(weigh(_senses(ours) - {word.sense}), 1)
            yield Clash("opposite_word", message, word.span, entry.passage.evidence(other.span), min(agreed, 1))
        elif flipped and not contrary and shared:
            said = entry.passage.text[slice(*_extent(theirs))]
            verb = "denies what the source says" if _denies(ours, reached) else "asserts what the source denies"
            message = f'The answer {verb}: "{" ".join(said.split())}".'
            yield Clash("negation_mismatch", message, _extent(ours), entry.passage.evidence(_extent(theirs)), share)


def flag_clashes(query: Query, related: Sequence[Entry], prose: frozenset[str]) -> Iterator[Clash]:
    """Fields that are true, false or null where the claim says otherwise. `prose` is what the sources say in words."""
    flags = [entry for entry in related if entry.passage.form in ("true", "false", "null")]
    for clause in _clauses(query.words):
        for word in (word for word in clause if word.counts and word.sense not in sense_list("light")):
            named = [entry for entry in flags if word.sense in _naming(entry)]
            denied = _denies(clause, frozenset([word.sense])) and (word.negated or not _denies_later_thing(clause))
            if not named or any(entry.passage.form == ("false" if denied else "true") for entry in named):
                continue
            passage, senses = named[0].passage, _senses(clause)
            matched = weigh(senses & senses_of(passage.key)) / max(weigh(senses_of(passage.key)), 1)
            strength = max(matched, 0.5) * (0.6 if word.sense in prose else 1.0)
            if passage.form == "null":
                message = f'The answer speaks of "{word.text}", but the source has no value for {passage.key}.'
                yield Clash("unsupported_claim", message, word.span, passage.evidence(), strength)
            else:
                verb = "denies" if denied else "asserts"
                message = f'The answer {verb} "{word.text}"; the source has {passage.key}: {passage.text}.'
                yield Clash("field_mismatch", message, word.span, passage.evidence(), strength)


def _denies_later_thing(clause: Sequence[Word]) -> bool:
    return any(word.negated and word.counts and word.sense not in sense_list("light") for word in clause)


def _naming(entry: Entry) -> frozenset[str]:
    """The senses that name a field: those of its key, less any that the keys beside it share."""
    return entry.key - entry.commonplace - sense_list("light")


def names(query: Query) -> list[Word]:
    """Words with a capital that the start of a sentence or a heading's title case does not account for."""
    text = query.claim.text
    colon = text.find(":")
    titled = [word for word in query.plain_words if word.text[0].isupper() and word.span[0] > colon]
    opening = {word.span for word in query.words if not text[: word.span[0]].rstrip(' "“(').rpartition(":")[2].strip()}
    if query.claim.role == "heading" and len(titled) == len(query.plain_words):
        return []
    following = {word.span[0] for word in titled}
    return [word for word in titled if word.span not in opening or word.span[1] + 1 in following]


def swaps(query: Query, chosen: Sequence[Entry], known: frozenset[str]) -> Iterator[Clash]:
    """Words that stand where a passage has another, between the same neighbours."""
    ours = query.words
    for place, word in enumerate(ours):
        if word.kind != "content" or word.sense in known or word not in query.plain_words:
            continue
        matches = (
            (_agreement(ours, place, entry.words, spot), other, entry)
            for entry in chosen
            for spot, other in enumerate(entry.words)
            if other.kind == "content" and other.sense not in query.senses
        )
        agreement, other, entry = max(matches, key=lambda match: match[0], default=(0.0, word, chosen[0]))
        if agreement >= 1:
            is_name = word.text[0].isupper() and other.text[0].isupper() and place > 0
            code, expected = ("name_mismatch", other.text) if is_name else ("word_mismatch", None)
            message = f'The answer says "{word.text}"; the source says "{other.text}".'
            yield Clash(code, message, word.span, entry.passage.evidence(other.span), min(agreement / 4, 1), expected)


def _agreement(ours: Sequence[Word], place: int, theirs: Sequence[Word], spot: int) -> float:
    """How many words agree in a run on each side of two places."""
    total = 0.0
    for direction in (-1, 1):
        for step in range(direction, 4 * direction, direction):
            if not (0 <= place + step < len(ours) and 0 <= spot + step < len(theirs)):
                break
            if ours[place + step].sense != theirs[spot + step].sense:
                break
            total += 1.0 if ours[place + step].counts else 0.4
    return total


def reversal(query: Query, best: Entry) -> float:
    """1 where two things have changed places about a word between them, and the voice has not changed to match."""
    ours, theirs = _places(query.words), _places(best.words)
    shared = [sense for sense in ours if sense in theirs and ours[sense][1].counts][:12]
    passive = [any(fold(word.text) in word_list("passive") for word in words) for words in (query.words, best.words)]
    for first, middle, last in combinations(shared, 3):
        if theirs[first][0] > theirs[middle][0] > theirs[last][0] and theirs[first][0] - theirs[last][0] <= 8:
            return float(passive[0] == passive[1])
    return 0.0


def _places(words: Sequence[Word]) -> dict[str, tuple[int, Word]]:
    places: dict[str, tuple[int, Word]] = {}
    for place, word in enumerate(words):
        places.setdefault(word.sense, (place, word))
    return places
