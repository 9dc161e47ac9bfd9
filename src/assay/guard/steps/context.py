"""What is known at a step of a run, recorded or live: sources, tool results and turns, but never an agent's words."""

import copy
import re
from collections import defaultdict
from typing import Self

from assay.core.case import Step, ToolCall, Turn
from assay.core.check import Scope
from assay.core.jsontext import Json, decoded, leaves
from assay.text.sentences import sentences

_FEWEST_WORDS = 3
"""A shorter text, such as `42`, is as likely to be a tool's own finding as a copy."""
_OPENING = re.compile(r"(?<!\w)(?=(\w++[^\w\n]++\w++))")
_ENDS = re.compile(r"""[ \t]*+(?:[.!?](?!\w)|["'”)\]\n\\]|$)""")
_STATES = re.compile(r"\w (?:is|are|was|were|has|have|had) \w|\w\.$")
_PROSE_KEYS = frozenset(("text", "content", "message", "body", "note", "thought", "memory"))


class RepeatedText:
    """Sentences that an agent wrote, which are no evidence when a tool hands them back.

    They are found again by their first two words and their length.
    """

    def __init__(self) -> None:
        self._said: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))

    def add(self, text: str) -> None:
        for part in (line[start:end].rstrip(".!?") for line in text.splitlines() for start, end in sentences(line)):
            opening = _OPENING.search(part)
            if opening and len(part.split(maxsplit=_FEWEST_WORDS)) >= _FEWEST_WORDS:
                sentence = part[opening.start() :].rstrip()
                self._said[opening[1]][len(sentence)].add(sentence)

    def hear(self, step: Step) -> None:
        """Its text, and the arguments that state something. A title or a few search terms may well be in a result."""
        self.add(step.answer or "")
        for call in step.tool_calls or ():
            for path, value in leaves(decoded(call.arguments)):
                if isinstance(value, str) and (_STATES.search(value) or not _PROSE_KEYS.isdisjoint(path)):
                    self.add(value)

    def blanked(self, value: Json) -> Json:
        """The value with spaces for each copy, so that spans and pointers into it still hold."""
        if isinstance(value, dict):
            return {key: self.blanked(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.blanked(item) for item in value]
        return self._blanked_text(value) if isinstance(value, str) and self._said else value

    def _blanked_text(self, text: str) -> str:
        pieces, end = [], 0
        for opening in _OPENING.finditer(text):
            start = opening.start()
            for length, said in self._said.get(opening[1], {}).items():
                if start >= end and _ENDS.match(text, start + length) and text[start : start + length] in said:
                    pieces += [text[end:start], " " * length]
                    end = start + length
        return "".join([*pieces, text[end:]])


class StepContext:
    """It grows as the run goes on. A source keeps its index, by which evidence points at it."""

    def __init__(self) -> None:
        self.sources: list[Json] = []
        self.open_sources: list[int] = []
        self.unseen = False
        """The model was shown something that cannot be read here, such as an image."""
        self.repeated = RepeatedText()
        self._turns: list[Turn] = []
        self._asked: int | None = None
        """The place among the turns of the user's latest one."""

    @property
    def question(self) -> str | None:
        return None if self._asked is None else self._turns[self._asked].content

    @property
    def turns(self) -> list[Turn]:
        return list(self._turns)

    def add_source(self, source: Json, *, is_open: bool = False) -> int:
        self.sources.append(self.repeated.blanked(source))
        self.open_sources += [len(self.sources) - 1] * is_open
        return len(self.sources) - 1

    def add_turn(self, turn: Turn) -> int:
        self._turns.append(turn)
        return len(self._turns) - 1

    def ask(self, question: str) -> None:
        self._asked = self.add_turn(Turn(content=question))

    def next_question(self, question: str) -> None:
        """The user's next turn. The results so far were not fetched for it, so they become open sources."""
        calls = (call for turn in self._turns[self._asked or 0 :] for call in turn.tool_calls or ())
        self.open_sources += [index for call in calls for index in call.result_sources if index < len(self.sources)]
        self.ask(question)

    def replace_call(self, place: int, call: ToolCall | None) -> None:
        """Note the result of the call in that turn, or take back one that did not run."""
        self._turns[place] = Turn(role="assistant", tool_calls=call and [call])

    def fields(self) -> dict[str, Json]:
        """The fields of the next step's case."""
        asked = len(self._turns) if self._asked is None else self._asked
        history = self._turns[:asked] + self._turns[asked + 1 :]
        known: dict[str, Json] = {"sources": list(self.sources), "open_sources": list(self.open_sources)}
        known |= {"unseen": True} if self.unseen else {}
        return known | {
            "question": self.question,
            "history": history,
            "question_at": asked if asked < len(history) else None,
        }

    def copy(self) -> Self:
        other = copy.copy(self)
        other.sources, other.open_sources, other._turns = list(self.sources), list(self.open_sources), self.turns
        return other


def skipped_scopes(*, is_last: bool, replies: bool = False) -> tuple[Scope, ...]:
    """A step on the way to an answer is not the answer. One that `replies` to a question of its own answers that."""
    return () if is_last else ("final_answer",) if replies else ("final_answer", "reply")
