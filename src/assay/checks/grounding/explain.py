"""Names the fault that a scorer found: its code, its message and its places. Nothing here changes a score."""

import re
from dataclasses import dataclass, field

from assay.core.verdict import Evidence, Span
from assay.support.figures import is_stated
from assay.support.scorer import Support
from assay.support.windows import Reading
from assay.text.facts import Fact, Quantity
from assay.text.facts.match import comparable, same
from assay.text.markup import squeeze
from assay.text.passages import Passage, facts_of
from assay.text.sentences import trim
from assay.text.stance import negations
from assay.text.words import Word, opposites, read_words, senses_of

_QUOTED_CHARS = 160
_SAME_WORDS = 0.6
_FIGURE_CODES = {"date": "date_mismatch", "weekday": "date_mismatch", "time": "time_mismatch"}
_IDENTIFIER = re.compile(r"\w+_\w+")


@dataclass(frozen=True)
class Explanation:
    code: str
    message: str
    span: Span
    evidence: list[Evidence] = field(default_factory=list)
    expected: str | None = None


def whole(support: Support, code: str, message: str) -> Explanation:
    """Of the whole statement, beside the passage that bears most on it."""
    return Explanation(code, message, support.statement.span, [one.evidence() for one in support.passages[:1]])


def fault_of(support: Support, reading: Reading) -> Explanation:
    """The most definite name that fits the marked words and the passages."""
    statement, copy = support.statement, support.copy
    if copy and copy.said and copy.given:
        return _wrong_figure(support, copy.said, copy.given, copy.source.passage)
    marked = _marked(support)
    facts = [fact for fact in statement.facts if _overlaps(fact.span, marked)]
    span = _in_answer(support, marked)
    nearest = [one.evidence() for one in support.passages[:1]]
    if support.contradicted < support.unsupported or not support.passages or support.passages[0].form == "null":
        given = [fact for one in reading.related(statement) for fact in one.facts]
        absent = [fact for fact in facts if not is_stated(fact, given) and 2 * len(fact.text) > marked[1] - marked[0]]
        if absent:
            message = f"No source gives {absent[0].text} for this."
            return Explanation("unsupported_figure", message, _in_answer(support, absent[0].span), nearest)
        return Explanation(
            "unsupported_claim", f"No source says {_quoted(reading.answer.text[slice(*span)])}", span, nearest
        )
    passage = copy.source.passage if copy else support.passages[0]
    for said in facts:
        if found := _rival(said, support):
            return _wrong_figure(support, said, *found)
    code, words = _wrong_word(support, marked, passage) or ("contradicted_claim", marked)
    message = f"The source says otherwise: {_quoted(passage.reading())}"
    return Explanation(code, message, _in_answer(support, words), [passage.evidence()])


def _marked(support: Support) -> Span:
    """The faulty words, whole, as a span of the statement's own text."""
    text, offset = support.statement.text, support.statement.span[0]
    start, end = (edge - offset for edge in support.faulty or support.statement.span)
    start, end = trim(text, (max(start, 0), end), " ,;:") or (0, len(text))
    touched = [word.span for word in read_words(text) if _overlaps(word.span, (start, end))]
    return (min(start, touched[0][0]), max(end, touched[-1][1])) if touched else (0, len(text))


def _rival(said: Fact, support: Support) -> tuple[Fact, Passage] | None:
    """The one figure of its sort that the nearest such passage gives in its place."""
    own = support.statement.facts
    for passage in support.passages[:2]:
        given = [one for one in facts_of(passage) if comparable(said, one) or (passage.key and _is_bare(one, said))]
        bounds = [one for one in given if same(said, one) and _bound(one) != _bound(said)]
        others = bounds or [one for one in given if not any(is_stated(fact, [one]) for fact in own)]
        if given:
            return (others[0], passage) if len(others) == 1 and (bounds or not is_stated(said, given)) else None
    return None


def _is_bare(given: Fact, said: Fact) -> bool:
    return given.kind == "number" and isinstance(said, Quantity)


def _bound(fact: Fact) -> str:
    return fact.bound.replace("_", " ") if isinstance(fact, Quantity) else ""


def _wrong_figure(support: Support, said: Fact, given: Fact, passage: Passage) -> Explanation:
    span, evidence = _in_answer(support, said.span), [passage.evidence(given.span)]
    if same(said, given):
        message = f"The answer says {_bound(said)} {said.text}; the source says {_bound(given)} {given.text}."
        return Explanation("bound_mismatch", message, span, evidence)
    code = "quantity_mismatch" if isinstance(said, Quantity) else _FIGURE_CODES.get(said.kind, "identifier_mismatch")
    message = f"The answer says {said.text}; the source says {given.text}."
    return Explanation(code, message, span, evidence, given.text if support.copy and said.kind == given.kind else None)


def _wrong_word(support: Support, marked: Span, passage: Passage) -> tuple[str, Span] | None:
    """Only a sentence that is close to its passage differs from it by a word that can be named."""
    text = support.statement.text
    if passage.key and passage.form != "prose":
        return "field_mismatch", marked
    senses, theirs = senses_of(text), read_words(passage.text)
    if len(senses & senses_of(passage.text)) < _SAME_WORDS * len(senses):
        return None
    if len(negations(text)) % 2 != len(negations(passage.text)) % 2:
        return "negation_mismatch", marked
    ours = read_words(text)
    new, dropped = _only_in(ours, theirs), _only_in(theirs, ours)
    for word in (word for word in new if _overlaps(word.span, marked)):
        if any(other.stem in opposites(word.stem) for other in dropped):
            return "opposite_word", word.span
        if word.span[0] and word.text[0].isupper() and any(other.text[0].isupper() for other in dropped):
            return "name_mismatch", word.span
    if named := next((one for one in _IDENTIFIER.finditer(text) if one[0] not in passage.text), None):
        return "identifier_mismatch", named.span()
    return ("word_mismatch", new[0].span) if len(new) == len(dropped) == 1 else None


def _only_in(words: list[Word], others: list[Word]) -> list[Word]:
    stems = {word.stem for word in others}
    return [word for word in words if word.stem not in stems]


def _overlaps(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _in_answer(support: Support, span: Span) -> Span:
    return support.statement.span[0] + span[0], support.statement.span[0] + span[1]


def _quoted(text: str) -> str:
    text = squeeze(text)
    return f'"{text}"' if len(text) <= _QUOTED_CHARS else f'"{text[:_QUOTED_CHARS].rstrip()}..."'
