"""An agent's own words are no evidence, even when a tool or another agent hands them back."""

import re
from collections import defaultdict

from assay.core.case import Step
from assay.core.json_values import leaves
from assay.core.jsontext import Json
from assay.guard.places import parsed

_FEWEST_WORDS = 3
"""A shorter text, such as `42`, is as likely to be a tool's own finding as a copy."""
_SENTENCE_END = re.compile(r"[.!?]+(?=\s|$)|\n")
_OPENING = re.compile(r"(?<!\w)(?=(\w++[^\w\n]++\w++))")
_ENDS = re.compile(r"""[ \t]*+(?:[.!?](?!\w)|["'”)\]\n\\]|$)""")
_STATES = re.compile(r"\w (?:is|are|was|were|has|have|had) \w|\w\.$")
_PROSE_KEYS = frozenset(("text", "content", "message", "body", "note", "thought", "memory"))


class Echoes:
    """Sentences that were said, found again by their first two words and their length."""

    def __init__(self) -> None:
        self._said: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))

    def add(self, text: str) -> None:
        for part in _SENTENCE_END.split(text):
            opening = _OPENING.search(part)
            if opening and len(part.split(maxsplit=_FEWEST_WORDS)) >= _FEWEST_WORDS:
                sentence = part[opening.start() :].rstrip()
                self._said[opening[1]][len(sentence)].add(sentence)

    def hear(self, step: Step) -> None:
        """Its text, and the arguments that state something. A title or a few search terms may well be in a result."""
        self.add(step.answer or "")
        for call in step.tool_calls or ():
            for path, value in leaves(parsed(call.arguments)):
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
            for length, sentences in self._said.get(opening[1], {}).items():
                if start >= end and _ENDS.match(text, start + length) and text[start : start + length] in sentences:
                    pieces += [text[end:start], " " * length]
                    end = start + length
        return "".join([*pieces, text[end:]])
