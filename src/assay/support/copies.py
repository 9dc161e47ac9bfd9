"""Certain without a model: a sentence copies a passage, copies it but for a figure or negation, or is unrelated."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from assay.support.figures import is_derived, is_stated
from assay.support.windows import Reading
from assay.text.citations import blank_marks
from assay.text.facts import Fact, Identifier, Quantity
from assay.text.facts.match import comparable, same
from assay.text.markup import blank
from assay.text.sources import ParsedPassage
from assay.text.stance import negations, stance_at
from assay.text.statements import Statement
from assay.text.words import fold, language_of, senses_of, word_list

_TOKEN = re.compile(r"\0|\w+(?:['’]\w+)?|[^\s.,;:!\"“”'’*()。，-]|-(?=\d)")
_COMPARED = 4
_OWN_SUBJECT_WORDS = 2


@dataclass(frozen=True)
class Copy:
    """A sentence beside the passage that it repeats."""

    source: ParsedPassage
    said: Fact | None = None
    given: Fact | None = None
    """The passage's figure, where the sentence has another in its place."""
    is_negated: bool = False
    is_word_for_word: bool = True
    """Otherwise the sentence has fewer words than the passage, and none of its own."""

    @property
    def is_faithful(self) -> bool:
        return self.said is None and not self.is_negated

    @property
    def is_exact(self) -> bool:
        """Whether no other reading of its words could change the outcome."""
        return self.is_word_for_word and not self.is_negated


@dataclass(frozen=True)
class _Wording:
    tokens: list[str]
    """With a placeholder for each figure."""
    senses: frozenset[str]
    facts: Sequence[Fact]

    @classmethod
    def of(cls, text: str, facts: Sequence[Fact]) -> "_Wording":
        words = blank(text, [fact.span for fact in facts], fill="\0")
        tokens = _TOKEN.findall(re.sub("\0+", "\0", fold(words)))
        return cls([token for token in tokens if token not in word_list("filler")], senses_of(words), facts)


def copy_of(statement: Statement, reading: Reading) -> Copy | None:
    """None unless one passage is clearly the one that the statement repeats."""
    related = reading.related(statement)
    if statement.role == "code":
        line = f" {' '.join(statement.text.split())} "
        found = (one for one in related if line in f" {' '.join(one.passage.text.split()).removesuffix('.')} ")
        return next(map(Copy, found), None)
    said = _Wording.of(statement.text, statement.facts)
    if not said.senses:
        return _bare_figure(said, reading)
    copies = [copy for one in related[:_COMPARED] if (copy := _compared(statement, said, one))]
    copy = next((one for one in copies if one.is_faithful), copies[0] if copies else None)
    if copy is None or _has_rival(copy, statement, said, reading):
        return None
    return copy if copy.said is None or not _has_other_origin(copy, said, reading) else None


def is_unrelated(statement: Statement, reading: Reading) -> bool:
    """Whether a sentence gives a figure that has no origin, and shares no word with the sources or the question."""
    said = _Wording.of(statement.text, statement.facts)
    figures = [fact for fact in said.facts if any(map(str.isdigit, fact.text))]
    if not figures or len(said.senses) < _OWN_SUBJECT_WORDS or statement.role != "sentence" or reading.user_facts:
        return False
    passages, words = reading.sources.parsed, senses_of(statement.text)
    if len(passages) > _COMPARED or reading.sources.coverage(words) or words & senses_of(reading.question):
        return False
    given = [fact for one in passages for fact in one.facts]
    is_english = {language_of(statement.text), *(language_of(one.passage.text) for one in passages)} == {"en"}
    return is_english and not any(is_stated(fact, given) or is_derived(fact, given) for fact in figures)


def _compared(statement: Statement, said: _Wording, source: ParsedPassage) -> Copy | None:
    passage = source.passage
    if passage.form not in ("prose", "heading", "field"):
        return None
    text = blank_marks(passage.text) if "[" in passage.text else passage.text
    given = _Wording.of(text, [fact for fact in source.facts if text[fact.span[0] : fact.span[1]].strip()])
    named = senses_of(passage.key) | given.senses
    is_field = bool(passage.key) and named <= said.senses <= source.senses and bool(said.facts)
    is_asserted = stance_at(statement.text, (0, 0)) == "asserted" and not negations(statement.text)
    if (is_field and is_asserted and len(said.facts) == len(given.facts)) or said.tokens == given.tokens:
        changed = [pair for pair in zip(said.facts, given.facts, strict=True) if not _is_same(*pair)]
        if not changed:
            return Copy(source)
        return Copy(source, *changed[0], is_word_for_word=not is_field) if _may_clash(*changed[0]) else None
    denials = negations(statement.text), negations(passage.text)
    if len(denials[0]) + len(denials[1]) == 1:
        plain = [
            _Wording.of(blank(text, spans), ())
            for text, spans in zip((statement.text, passage.text), denials, strict=True)
        ]
        return Copy(source, is_negated=True) if plain[0].tokens == plain[1].tokens else None
    if len(said.facts) == 1 and said.senses <= given.senses and is_asserted and not denials[1]:
        rivals = [one for one in given.facts if comparable(said.facts[0], one)]
        if len(rivals) == 1 and _may_clash(said.facts[0], rivals[0]):
            return Copy(source, said.facts[0], rivals[0], is_word_for_word=False)
    return None


def _is_same(said: Fact, given: Fact) -> bool:
    """A field's bare number takes the unit of the sentence."""
    if isinstance(said, Quantity) and isinstance(given, Quantity):
        is_bare = given.unit is None and (said.value, said.high) == (given.value, given.high)
        return said.bound == given.bound and (is_bare or same(said, given))
    return same(said, given)


def _may_clash(said: Fact, given: Fact) -> bool:
    """A bare "one" or "second" is often no count at all."""
    is_vague = isinstance(said, Quantity) and said.worded and said.unit is None
    is_bare = isinstance(said, Quantity) and given.kind == "number"
    return (
        (comparable(said, given) or is_bare or said.kind == given.kind)
        and not is_vague
        and not is_stated(said, [given])
    )


def _has_rival(copy: Copy, statement: Statement, said: _Wording, reading: Reading) -> bool:
    """The same words mean another thing under another heading or in a newer document, so no other passage may fit."""
    source = copy.source
    topic = senses_of(f"{statement.label} {reading.question}") - said.senses
    if statement.label and not senses_of(statement.label) <= source.senses and not copy.is_faithful:
        return True
    own = senses_of(statement.text) & source.senses
    for other in reading.related(statement):
        if other is source or other.passage.form == "heading" or other.passage.text == source.passage.text:
            continue
        is_apart = (other.passage.source, other.passage.label) != (source.passage.source, source.passage.label)
        shared = len(own & other.senses)
        if shared >= len(own) or (is_apart and 2 * shared > len(own)):
            return True
        if is_apart and source.passage.label and len(topic & other.senses) > len(topic & source.senses):
            return True
    return False


def _has_other_origin(copy: Copy, said: _Wording, reading: Reading) -> bool:
    """Whether the changed figure may be the user's, a result, or that of a passage which says the same otherwise."""
    assert copy.said is not None
    others = [fact for one in reading.nearby(copy.said.text, copy.source) for fact in one.facts]
    is_specific = copy.is_word_for_word and len(said.senses) >= _OWN_SUBJECT_WORDS and not copy.source.passage.label
    if is_stated(copy.said, others) and not (is_specific and len(reading.sources) == 1):
        return True
    asked = [fact for fact in reading.user_facts if not is_stated(copy.said, [fact])]
    if copy.is_word_for_word:
        return bool(asked) and is_derived(copy.said, [*asked, *copy.source.facts])
    has_figures = any(not isinstance(fact, Identifier) for fact in reading.user_facts)
    return (
        has_figures or is_stated(copy.said, reading.user_facts) or is_derived(copy.said, [*copy.source.facts, *others])
    )


def _bare_figure(said: _Wording, reading: Reading) -> Copy | None:
    """A figure alone answers the question, if the sources tie it and no other to most of what was asked."""
    asked = senses_of(reading.question)
    if said.tokens != ["\0"] or reading.user_facts:
        return None
    near = (
        one for one in reading.sources.search(reading.question, _COMPARED) if 3 * len(asked - one.senses) <= len(asked)
    )
    given = [(one, fact) for one in near for fact in one.facts if comparable(said.facts[0], fact)]
    if len(given) != 1 or negations(given[0][0].passage.text):
        return None
    source, fact = given[0]
    if is_stated(said.facts[0], [fact]):
        return Copy(source) if same(said.facts[0], fact) else None
    copy = Copy(source, said.facts[0], fact, is_word_for_word=False)
    return None if _has_other_origin(copy, said, reading) else copy
