"""Separates a model's reasoning from its answer, in a whole reply or in a stream.

It reads `<think>` and tags like it, `[THINK]`, gpt-oss's channels with or without their special tokens, and a closing
tag whose opening tag was in the chat template. A tag that the answer only mentions, or shows as code, stays.
"""

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from assay.core.case import Case
from assay.core.verdict import Span
from assay.text.markup import blank

if TYPE_CHECKING:
    import regex

_MARKERS = r"""
    (?i: <(?P<slash>/?)(?P<tag>(?:seed:)?think|thinking|thought|reasoning|scratchpad|reflection)>
       | \[(?P<square>/?)think\] | ◁(?P<triangle>/?)think▷
       | <\|(?:begin_of_thought|start_thinking)\|> | (?P<end><\|(?:end_of_thought|end_thinking)\|>) )
  | <\|channel\|>(?P<channel>analysis|commentary|final)(?:[^<]|<\|constrain\|>){0,80}<\|message\|>
  | assistant(?P<bare>analysis|commentary|final)
  | (?P<token><\|start\|>assistant|<\|(?:end|return|call)\|>)
"""
_MARKER = re.compile(_MARKERS, re.VERBOSE)
_ANALYSIS = "analysis"
# gpt-oss without its special tokens: the channel's name runs into a sentence. `analysisResult = 5` is an answer.
_BARE_OPENING = re.compile(r"analysis(?=[A-Z][\w'’]{0,20}:? [\w\"“]+[ :,])")
_OPENING_CHARS = 60
_AHEAD, _BEHIND = 2, 200
_IN_A_SENTENCE = re.compile(r"(?:[^\W\d]|,) \(?\Z")
_SENTENCE_GOES_ON = re.compile(r"[.,;:)…]| [a-z(.…]|\Z")
_QUOTES = ('"', "'", "“", "”", "‘", "’")
_CHANNELS = "channels"


class Separated(NamedTuple):
    """A reply, or the newest piece of one, in its two parts."""

    answer: str
    reasoning: str = ""
    restarts: bool = False
    """In a stream: all that was given as answer before this piece has turned out to be reasoning."""
    unfinished: bool = False
    """The reply ended while the model was still reasoning."""


def separate_reasoning(text: str, *, opened: bool = False) -> Separated:
    """The answer as its reader sees it, and the reasoning. A reply without reasoning comes back unchanged.

    `opened` says that the prompt is known to end in an opening tag.
    """
    if not (opened or _may_reason(text)):
        return Separated(text)
    return ReasoningSplitter(opened=opened).finish(text)._replace(restarts=False)


def blank_reasoning(text: str) -> str:
    """The text with spaces for its reasoning, so that offsets hold."""
    if not _may_reason(text):
        return text
    splitter = ReasoningSplitter()
    splitter.finish(text)
    edges = [0, *(place for span in splitter.answer_spans for place in span), len(text)]
    return blank(text, zip(edges[::2], edges[1::2], strict=True))


def without_reasoning(case: Case) -> Case:
    """The case as every check sees it.

    The answer loses its reasoning, since the verdict returns it and spans count in it. The verdict holds no text of a
    step, so a step's reasoning is blanked in place.
    """
    texts = [case.answer or "", *(step.answer or "" for step in case.steps), *(turn.content for turn in case.history)]
    if not any(map(_may_reason, texts)):
        return case
    answer = case.answer and separate_reasoning(case.answer).answer
    steps = [step.model_copy(update={"answer": step.answer and blank_reasoning(step.answer)}) for step in case.steps]
    history = [
        turn.model_copy(update={"content": separate_reasoning(turn.content).answer})
        if turn.role == "assistant"
        else turn
        for turn in case.history
    ]
    only_calls = bool(case.tool_calls) and not answer
    return case.model_copy(update={"answer": None if only_calls else answer, "steps": steps, "history": history})


def opens_reasoning(prompt: str) -> bool:
    """Whether a rendered prompt ends in an opening tag, so that the reply starts as reasoning."""
    tail = prompt.rstrip()[-_BEHIND:]
    return any(found.end() == len(tail) and not (found["token"] or _closes(found)) for found in _MARKER.finditer(tail))


def _may_reason(text: str) -> bool:
    return text.lstrip().startswith(_ANALYSIS) or _MARKER.search(text) is not None


def _closes(marker: re.Match[str]) -> bool:
    is_final = "final" in (marker["channel"], marker["bare"])
    return is_final or any(marker[name] for name in ("slash", "square", "triangle", "end"))


def _family(marker: re.Match[str]) -> str:
    """What an opening marker shares with the one that closes it."""
    return _CHANNELS if marker["channel"] or marker["bare"] or marker["token"] else (marker["tag"] or "think").lower()


@cache
def _partial_marker() -> "regex.Pattern[str]":
    import regex

    return regex.compile(f"(?:{_MARKERS}).{{0,{_AHEAD - 1}}}\\Z", regex.VERBOSE | regex.DOTALL)


class ReasoningSplitter:
    """Reads one reply piece by piece. The result does not depend on where the pieces are cut."""

    def __init__(self, *, opened: bool = False) -> None:
        self.answer_spans: list[Span] = []
        """Where the answer so far lies in the reply."""
        self._inside: str | None = "" if opened else None
        """The family of the marker that opened the reasoning in progress; "" if any closing marker ends it."""
        self._pending, self._offset = "", 0
        self._line = self._first = ""
        """The answer's current line, and its first character that is not white space."""
        self._has_started = self._has_reasoned = opened
        self._has_channels = self._is_fenced = self._restarts = False
        self._mentioned: set[str] = set()
        self._earlier: list[str] = []
        self._answer: list[str] = []
        self._reasoning: list[str] = []

    def add(self, text: str) -> Separated:
        """What is now certain. Text that may be the start of a marker waits for the next piece."""
        self._pending += text
        opening = self._pending.lstrip() if not self._has_started else None
        if opening is not None and len(opening) < _OPENING_CHARS and _ANALYSIS.startswith(opening[: len(_ANALYSIS)]):
            return Separated("")
        waiting = _partial_marker().search(self._pending, max(len(self._pending) - _BEHIND, 0), partial=True)
        limit = waiting.start() if waiting else len(self._pending)
        return self._read(limit) if self._has_started or self._pending[:limit].strip() else Separated("")

    def finish(self, text: str = "") -> Separated:
        """The rest, once the reply has ended."""
        self._pending += text
        return self._read(len(self._pending))._replace(unfinished=self._inside is not None)

    def _read(self, limit: int) -> Separated:
        text, done = self._pending, 0
        if not self._has_started:
            self._has_started, start = True, len(text) - len(text.lstrip())
            if bare := _BARE_OPENING.match(text, start, start + _OPENING_CHARS):
                self._inside, self._has_reasoned, self._has_channels, done = _CHANNELS, True, True, bare.end()
            elif _MARKER.match(text, start):
                done = start
        for marker in _MARKER.finditer(text, done):
            if marker.start() >= limit:
                break
            self._take(done, marker.start())
            if not self._obey(marker):
                self._take(*marker.span())
            done = marker.end()
        self._take(done, limit := max(limit, done))
        self._pending, self._offset = text[limit:], self._offset + limit
        piece = Separated("".join(self._answer), "".join(self._reasoning), self._restarts)
        self._earlier.append(piece.answer)
        self._answer, self._reasoning, self._restarts = [], [], False
        return piece

    def _take(self, start: int, end: int) -> None:
        text = self._pending[start:end]
        if self._inside is not None:
            self._reasoning.append(text)
        elif text := text.lstrip() if self._has_reasoned and not self._first else text:
            self._answer.append(text)
            self.answer_spans.append((self._offset + end - len(text), self._offset + end))
            self._first = self._first or text.lstrip()[:1]
            *lines, line = (self._line + text).split("\n")
            self._is_fenced ^= sum(one.lstrip().startswith("```") and one.count("```") == 1 for one in lines) % 2 == 1
            self._line = line if len(line) <= 2 * _BEHIND else line[:_BEHIND] + line[-_BEHIND:]

    def _obey(self, marker: re.Match[str]) -> bool:
        """Follows a marker. False if it is only text."""
        family, closes = _family(marker), _closes(marker)
        if self._inside is not None:
            ends = closes and self._inside in ("", family)
            self._inside = None if ends else self._inside
            return ends or family == self._inside == _CHANNELS
        if self._is_mention(marker):
            self._mentioned.update(() if closes or marker["token"] else [family])
            return False
        if marker["token"]:
            return self._has_channels or not self._first
        if not self._has_channels if family == _CHANNELS else closes:  # the chat template opened it
            self._reasoning += [*self._earlier, *self._answer]
            self._restarts, self._is_fenced = self._restarts or any(self._earlier), False
            self._earlier, self._answer, self.answer_spans, self._line, self._first = [], [], [], "", ""
        self._inside, self._has_reasoned = None if closes else family, True
        self._has_channels |= family == _CHANNELS
        return True

    def _is_mention(self, marker: re.Match[str]) -> bool:
        before, after = self._line[-_BEHIND:], marker.string[marker.end() : marker.end() + _AHEAD]
        if not self._first:
            return False
        if self._is_fenced and not before and after == "\n\n" and _closes(marker):  # reasoning may leave a fence open
            return _family(marker) in self._mentioned
        if self._is_fenced or (before.count("`") % 2 == 1 and "```" not in before):
            return True
        if before.endswith(_QUOTES) and after.startswith(_QUOTES):
            return True
        if _IN_A_SENTENCE.search(before) and _SENTENCE_GOES_ON.match(after):
            return True
        if _closes(marker) or _family(marker) == _CHANNELS:
            return _family(marker) in self._mentioned
        # A JSON answer may hold any tag in a string, and an XML answer may have an element named `reasoning`.
        return self._first == "{" or (not _family(marker).endswith("think") and (bool(before) or self._first == "<"))
