"""What the trained model reads: a part of the answer, the conversation, and as much of the sources as bears on them.

Beside each character stand hints, which say whose text it is and what the exact readers know of it. Training builds
its inputs here too, so any change to this file needs new weights.
"""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntFlag, auto
from functools import cached_property
from itertools import chain, groupby, pairwise, takewhile, zip_longest

from assay.core.case import Case, Turn
from assay.core.verdict import Span
from assay.models.runtime import Tokenizer
from assay.support.figures import compared, is_derived, is_stated
from assay.text.document import Document
from assay.text.facts import Fact
from assay.text.facts.reader import read_any_language
from assay.text.passages import Passage
from assay.text.sources import ParsedPassage, Sources
from assay.text.statements import Statement
from assay.text.words import read_words, senses_of

# Sizes are in tokens, as `size_of` estimates them.
_ANSWER_SIZE = 260
_LEAST_EVIDENCE, _MOST_EVIDENCE = 450, 1_000
_TURNS, _TURN_CHARS, _QUESTION_CHARS = 4, 240, 600
_SEARCHED = 12
_RECORD_FIELDS = 16
_MAX_FIGURES = 60
_FEW_PASSAGES = 400
"""Among more passages than this, some figure equals any other by chance."""


class Hint(IntFlag):
    SOURCE = auto()
    USER = auto()
    EARLIER = auto()
    ANSWER = auto()
    WORD_IN_SOURCES = auto()
    PAIR_IN_SOURCES = auto()
    WORD_IN_TURNS = auto()
    WORD_IN_ANSWER = auto()
    FIGURE_STATED = auto()
    FIGURE_IN_TURNS = auto()
    FIGURE_DERIVED = auto()
    FIGURE_ABSENT = auto()
    SOURCES_LEFT_OUT = auto()
    WORD_ABSENT = auto()
    USERS_IS_MORE = auto()
    USERS_IS_LESS = auto()


@dataclass
class Hinted:
    """A text with the hints of each character."""

    text: str = ""
    hints: list[int] = field(default_factory=list)

    def add(self, text: str, hint: int) -> int:
        """Append the text, and give the place where it starts."""
        self.text += text
        self.hints += [int(hint)] * len(text)
        return len(self.text) - len(text)

    def mark(self, span: Span, hint: int, offset: int = 0) -> None:
        start, end, bits = span[0] + offset, span[1] + offset, int(hint)
        self.hints[start:end] = [old | bits for old in self.hints[start:end]]


@dataclass(frozen=True)
class Window:
    premise: Hinted
    """The passages, and then the conversation."""
    passages: list[tuple[Passage, Span]]
    """Each with its place in the premise."""
    before: Hinted
    """The statement that comes before these."""
    statements: list[Statement]
    said: list[Hinted]
    """Each statement. Its own text is at the end, after any label."""
    is_partial: bool


def size_of(text: str) -> int:
    """About how many tokens. It is the same for every tokenizer, so a replay finds the same windows without one."""
    return (len(text.encode("utf-8", "replace")) + 2 * sum(map(str.isdigit, text))) // 4 + 2


def in_parts(statements: Sequence[Statement]) -> Iterator[list[Statement]]:
    """Runs of about equal size, each small enough for one window."""
    sizes = [size_of(one.text) + (size_of(one.label) if one.role == "cell" else 0) for one in statements]
    each, filled = sum(sizes) / max(-(-sum(sizes) // _ANSWER_SIZE), 1), 0
    numbers = [int(((filled := filled + size) - size / 2) // each) for size in sizes]
    for _, part in groupby(zip(numbers, statements, strict=True), key=lambda pair: pair[0]):
        yield [statement for _, statement in part]


def turns_of(case: Case) -> list[Turn]:
    return [*case.history, Turn(content=case.question)] if case.question else case.history


class Reading:
    """An answer with all that it is judged by. The last of `turns` is the question, if there is one."""

    def __init__(self, answer: Document, sources: Sources, turns: Sequence[Turn] = ()) -> None:
        self.answer, self.sources = answer, sources
        spoken = [turn for turn in turns[-4 * _TURNS :] if turn.role in ("user", "assistant") and turn.content.strip()]
        self.turns = spoken[-_TURNS:]
        self.question = _shortened(
            next((one.content for one in spoken[::-1] if one.role == "user"), ""), _QUESTION_CHARS
        )
        self.user_text = " \n".join(
            _shortened(one.content, _QUESTION_CHARS) for one in spoken[::-1] if one.role == "user"
        )
        self._found: dict[Span, list[ParsedPassage]] = {}

    @cached_property
    def user_facts(self) -> list[Fact]:
        return read_any_language(self.user_text)[:_MAX_FIGURES]

    @cached_property
    def _before(self) -> dict[Span, Statement]:
        return {second.span: first for first, second in pairwise(self.answer.statements)}

    def related(self, statement: Statement) -> list[ParsedPassage]:
        """The passages that share most words with a statement, best first."""
        if statement.span not in self._found:
            text = f"{statement.label} {statement.text}" if statement.role == "cell" else statement.text
            self._found[statement.span] = self.sources.search(
                text, _SEARCHED, hint=f"{statement.label} {self.question}"
            )
        return self._found[statement.span]

    def nearby(self, text: str, other_than: ParsedPassage | None = None) -> list[ParsedPassage]:
        """The passages in which a figure may stand: all of them if they are few, or else those with its words."""
        found = self.sources.parsed if len(self.sources.parsed) <= _FEW_PASSAGES else self.sources.search(text)
        return [one for one in found if one is not other_than]

    def window(self, statements: Sequence[Statement], *, share: float = 1.0, skip: Iterable[Passage] = ()) -> Window:
        """`share` scales the room for evidence, and the passages in `skip` are left for others."""
        room = share * min(_LEAST_EVIDENCE + 3 * sum(size_of(one.text) for one in statements), _MOST_EVIDENCE)
        chosen, is_partial = self._choose(statements, room, set(skip))
        senses = frozenset().union(*(senses_of(one.text) for one in statements))
        premise, passages = Hinted(), []
        for last, one in pairwise([None, *chosen]):
            if one is not None:
                start = premise.add(self._lead_in(one, last), Hint.SOURCE)
                self._add_passage(premise, one)
                passages.append((one.passage, (start, len(premise.text))))
        for place, turn in enumerate(self.turns, 1 - len(self.turns)):
            text = _shortened(turn.content, _TURN_CHARS if place else _QUESTION_CHARS)
            if turn.role == "assistant" and _is_repeated(text, statements):
                continue
            premise.add(f" {turn.role.title()}: {text}", Hint.USER if turn.role == "user" else Hint.EARLIER)
        for word in read_words(premise.text):
            if word.counts and word.sense in senses:
                premise.mark(word.span, Hint.WORD_IN_ANSWER)

        before = Hinted()
        if previous := self._before.get(statements[0].span):
            before.add(_shortened(previous.text, _TURN_CHARS), Hint.EARLIER)
        searched = self.sources.parsed if len(self.sources.parsed) <= _FEW_PASSAGES else chosen
        given, worked = list({fact.text: fact for one in searched for fact in one.facts}.values()), list[Fact]()
        said = [self._said(one, given, worked, is_partial=is_partial) for one in statements]
        return Window(premise, passages, before, list(statements), said, is_partial)

    def _choose(
        self, statements: Sequence[Statement], room: float, skip: set[Passage]
    ) -> tuple[list[ParsedPassage], bool]:
        """The passages that fit, in their own order, and whether any was left out."""
        has_address = any("/" in one.text for one in statements)
        chosen: dict[ParsedPassage, None] = {}
        for one in self._by_relevance(statements):
            is_idle = one.passage.form == "field" and one.passage.text.startswith("http") and not has_address
            if one not in chosen and not is_idle and one.passage not in skip:
                room -= size_of(f"{one.passage.key} {one.passage.text}")
                if room < 0 and chosen:
                    break
                chosen[one] = None
        return sorted(chosen, key=lambda one: (one.passage.source, one.position)), room < 0 or bool(skip)

    def _by_relevance(self, statements: Sequence[Statement]) -> Iterator[ParsedPassage]:
        """The best passage of each statement, then the second best and the neighbours of the best, and so on."""
        found = [*map(self.related, statements), self.sources.search(self.question, _SEARCHED // 2)]
        ranks = [[one for one in rank if one] for rank in zip_longest(*found)]
        for rank, earlier in zip([*ranks, []], [[], *ranks], strict=True):
            yield from rank
            yield from chain.from_iterable(map(self._around, earlier))
        yield from self.sources.parsed

    @cached_property
    def _places(self) -> dict[ParsedPassage, int]:
        return {one: place for place, one in enumerate(self.sources.parsed)}

    def _around(self, one: ParsedPassage) -> Iterator[ParsedPassage]:
        """The sentences beside a sentence, or the other fields of a field's record or row."""
        place, passage = self._places[one], one.passage
        reach = _RECORD_FIELDS if passage.key else 1
        for other in self.sources.parsed[max(place - reach, 0) : place + reach + 1]:
            if other.passage.source == passage.source and (reach == 1 or _record(other.passage) == _record(passage)):
                yield other

    def _lead_in(self, one: ParsedPassage, last: ParsedPassage | None) -> str:
        """What stands before a passage: a break, the part of its label that is new, and its key or list marker."""
        passage, is_same_source = one.passage, last is not None and last.passage.source == one.passage.source
        previous = last.passage if last and is_same_source else None
        adjoins = last is not None and is_same_source and last.position + 1 == one.position
        opening = " " if previous else " ## "
        content = self.sources.each[passage.source].content
        if passage.path is None and not passage.key and isinstance(content, str):
            if not (previous and adjoins):
                is_new = passage.label and not (previous and previous.label == passage.label)
                return f"{opening}{'... ' if one.position else ''}{f'{passage.label}: ' if is_new else ''}"
            gap = content[max(previous.start + len(previous.text), passage.start - 12) : passage.start]
            _, line_break, marker = gap.rpartition("\n")
            return f" | {marker.strip(' *#`|>')} " if line_break else " "
        words = passage.label.split()
        if previous and previous.path is not None and previous.path == passage.path:
            return " "
        if previous and passage.label == previous.text:  # the first cell of a row
            words = []
        elif previous and _record(previous) == _record(passage):
            known = _shared([*previous.label.split(), *previous.text.split()], words)
            opening, words = ", ", words[known:]
        elif previous:
            known = _shared(previous.label.split(), words)
            opening, words = " | ", words[max(known - 1, 0) :]
        return f"{opening}{' '.join([*words, passage.key]).strip()}: "

    def _add_passage(self, premise: Hinted, one: ParsedPassage) -> None:
        start = premise.add(one.passage.text, Hint.SOURCE)
        for fact in one.facts if self.user_facts else ():
            for side in {compared(users, fact) for users in self.user_facts[:4]} - {0}:
                premise.mark(fact.span, Hint.USERS_IS_MORE if side > 0 else Hint.USERS_IS_LESS, start)

    def _said(self, statement: Statement, given: list[Fact], worked: list[Fact], *, is_partial: bool) -> Hinted:
        """`worked` gathers the answer's figures that have a source, since later ones may be computed from them."""
        said, own = Hinted(), Hint.ANSWER | (Hint.SOURCES_LEFT_OUT if is_partial else 0)
        said.add({"cell": f"{statement.label}: ", "item": "- ", "code": "> "}.get(statement.role, ""), own)
        start = said.add(statement.text, own)
        related, asked = self.related(statement), senses_of(self.user_text)
        pairs = frozenset().union(*(one.pairs for one in related))
        words = [word for word in read_words(statement.text) if word.counts]
        for word in words:
            said.mark(word.span, Hint.WORD_IN_SOURCES if word.sense in self.sources.index else Hint.WORD_ABSENT, start)
            said.mark(word.span, Hint.WORD_IN_TURNS if word.sense in asked else 0, start)
        for first, second in pairwise(words):
            if (first.sense, second.sense) in pairs:
                said.mark((first.span[0], second.span[1]), Hint.PAIR_IN_SOURCES, start)

        facts = statement.facts[:_MAX_FIGURES]
        nearest = [fact for one in related[:4] for fact in one.facts]
        hints = [
            (Hint.FIGURE_STATED if is_stated(fact, given) else 0)
            | (Hint.FIGURE_IN_TURNS if is_stated(fact, self.user_facts) else 0)
            for fact in facts
        ]
        worked += [fact for fact, hint in zip(facts, hints, strict=True) if hint]
        for fact, hint in zip(facts, hints, strict=True):
            operands = chain(worked[:-5:-1], self.user_facts[:3], nearest, given[:_MAX_FIGURES])
            if not hint and is_derived(fact, list(operands)):
                hint = Hint.FIGURE_DERIVED
                worked.append(fact)
            said.mark(fact.span, hint or Hint.FIGURE_ABSENT, start)
        return said


def _is_repeated(turn: str, statements: Sequence[Statement]) -> bool:
    """The assistant's earlier words are no evidence, so the model is not shown those that it could take for some."""
    said = senses_of(turn)
    return any(2 * len(own & said) > len(own) for own in (senses_of(one.text) for one in statements))


def _shared(first: list[str], second: list[str]) -> int:
    """How many words both start with."""
    return sum(1 for _ in takewhile(bool, map(str.__eq__, first, second)))


def _record(passage: Passage) -> str:
    """What tells a field's item of a list, or a cell's row, from the others."""
    if passage.path is None:
        return passage.label
    parts = passage.path.split("/")[:-1]
    item = next((place for place, part in enumerate(parts) if part.isdigit()), None)
    return "/".join(parts if item is None else parts[: item + 1])


def _shortened(text: str, limit: int) -> str:
    """A long turn by its start and its end, where people put the matter and the question."""
    text = text.strip()
    return text if len(text) <= limit else f"{text[: limit // 3]} ... {text[-2 * limit // 3 :]}"


@dataclass(frozen=True)
class Tokens:
    """A window as the model's input. Spans count tokens."""

    ids: list[int]
    hints: list[int]
    statements: list[Span]
    """Each opens with a token of its own."""
    passages: list[Span]
    characters: list[Span]
    """For each token of a statement's own text, its span in the answer. The others have an empty span."""


def tokens_of(window: Window, tokenizer: Tokenizer) -> Tokens:
    first, separator = tokenizer.ends
    tokens = Tokens([first], [0], [], [], [(0, 0)])

    def add(part: Hinted, statement: Statement | None = None) -> list[int]:
        encoding = tokenizer.tokenize(part.text)
        offsets = encoding.offsets
        tokens.ids.extend(encoding.ids)
        tokens.hints.extend(part.hints[max(end - 1, 0)] for _, end in offsets)
        begin, end = statement.span if statement else (0, 0)
        shift = end - len(part.text)
        tokens.characters.extend((max(a + shift, begin), max(b + shift, begin)) if end else (0, 0) for a, b in offsets)
        return [stop for _, stop in offsets]

    def add_special(token: int, hint: int) -> None:
        tokens.ids.append(token)
        tokens.hints.append(int(hint))
        tokens.characters.append((0, 0))

    ends = add(window.premise)
    tokens.passages.extend((1 + bisect(ends, start), 1 + bisect(ends, end)) for _, (start, end) in window.passages)
    add_special(separator, 0)
    add(window.before)
    for statement, said in zip(window.statements, window.said, strict=True):
        start = len(tokens.ids)
        add_special(first, Hint.ANSWER)
        add(said, statement)
        tokens.statements.append((start, len(tokens.ids)))
    add_special(separator, 0)
    return tokens
