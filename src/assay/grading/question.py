"""What the question says about its answer. Each part is read only when it is needed."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from assay.grading.marked_answer import squeeze
from assay.grading.words import Sentence, Token, is_content, plain_tokens, root, tagged, topic_of
from assay.text.facts import Fact, Unit
from assay.text.facts.reader import read_facts
from assay.text.facts.units import unit_at
from assay.text.plain import MATH, PlainText, flatten

_MAX_REQUEST = 1200
_LAST_CLAUSE = re.compile(r"[^,;()\d]*\Z")
_OPTION = re.compile(r"(?<![^\s(])\(?([A-Ja-j])(?:\)|[.:](?=\s))\s*")
_LONE_LETTER = re.compile(r"(?<![A-Za-z\\'’])[A-Za-z](?![A-Za-z'’])")
_FIND_ALL = re.compile(r"(?i)\b(?:(?:find|determine|list|compute|enter) all|solve|possible values)\b")
_NAMES_A_FORM = re.compile(
    r"(?i)\b(?:in|to) (?:\S+ ){1,3}(?:form|notation)\b"
    r"|\b(?:express|write|give|rewrite|convert)\b[^?]{0,80} (?:as|to|into) an? (?!(?:single )?number)"
)
_OF_A_CLAIM = frozenset({"total", "label", "preposition", "distancing", "comparing"})
_OPERATOR = re.compile(r"[-+=^<>(]")


def claim_of(tokens: Iterable[Token]) -> list[str]:
    return [root(word.text) for word in tokens if word.text[0].isalnum() and word.tags <= _OF_A_CLAIM]


class Question:
    def __init__(self, text: str | None) -> None:
        self.given = bool(text and text.strip())
        self.source = text or ""

    @cached_property
    def _flat(self) -> PlainText:
        return flatten(self.source)

    @property
    def text(self) -> str:
        return self._flat.text

    @cached_property
    def _option_marks(self) -> list[re.Match[str]]:
        marks: list[re.Match[str]] = []
        for mark in _OPTION.finditer(self.text):
            if mark[1] in "Aa" and len(marks) < 2:
                marks = [mark]
            elif marks and ord(mark[1]) == ord(marks[-1][1]) + 1:
                marks.append(mark)
        return marks if len(marks) > 1 else []

    @cached_property
    def options(self) -> dict[str, str]:
        """The text of each choice, by its letter."""
        marks = self._option_marks
        ends = [mark.start() for mark in marks[1:]] + [len(self.text)] * bool(marks)
        texts = (self.text[mark.end() : end].partition("\n")[0] for mark, end in zip(marks, ends, strict=True))
        return {mark[1].upper(): text.strip(" ,;.") for mark, text in zip(marks, texts, strict=True)}

    @cached_property
    def _stem(self) -> str:
        return self.text[: self._option_marks[0].start()] if self._option_marks else self.text

    @cached_property
    def _request(self) -> str:
        """From the last sentence that asks, to the end."""
        tail = self._stem[-_MAX_REQUEST:].rstrip()
        end = max(tail.rfind("?"), 0) or len(tail) - 1
        return tail[max(tail.rfind(mark, 0, end) for mark in (". ", "? ", "! ", "\n")) + 1 :]

    @cached_property
    def _cues(self) -> list[Token]:
        return list(tagged(plain_tokens(self._request), "question"))

    def asks(self, what: str) -> bool:
        """A "when" asks for a date only as the first word."""
        return any(what in token.tags and not (at and token.text == "when") for at, token in enumerate(self._cues))

    @property
    def is_unordered(self) -> bool:
        """Whether it plainly asks for a set, as "find all" and "solve" do."""
        asks_for_set = self.asks("unordered") or self.asks("solve") or _FIND_ALL.search(self._stem)
        return bool(asks_for_set) and not self.asks("ordered")

    @property
    def names_a_form(self) -> bool:
        """ "In scientific notation", or "write it as a mixed number"."""
        return bool(_NAMES_A_FORM.search(self.source[-_MAX_REQUEST:]))

    @cached_property
    def counted(self) -> set[str]:
        """The "red apples" of "how many red apples"."""
        at = next((index for index, token in enumerate(self._cues) if "count" in token.tags), len(self._cues))
        words = list(tagged([replace(token, tags=frozenset()) for token in self._cues[at + 1 : at + 4]]))
        end = next((index for index, word in enumerate(words) if not is_content(word)), len(words))
        return {root(word.text) for word in words[:end]}

    @cached_property
    def _measures(self) -> list[Token]:
        return [after for cue, after in pairwise(self._cues) if cue.tags & {"count", "in_unit"}]

    @cached_property
    def measures(self) -> set[str]:
        """The words after "how many" and "in"."""
        return {root(token.text) for token in self._measures}

    @cached_property
    def unit(self) -> Unit | None:
        """The unit that the answer is asked in."""
        starts = [token.start for token in self._measures]
        units = [found[0] for start in starts if (found := unit_at(self._request, start)) and found[1] > start + 1]
        return units[-1] if units else None

    @cached_property
    def facts(self) -> list[Fact]:
        return read_facts(self._stem)

    @cached_property
    def roots(self) -> set[str]:
        return {root(token.text) for token in plain_tokens(self._stem)}

    @cached_property
    def variables(self) -> set[str]:
        """Letters that stand alone in a formula."""
        text, letters = self.text, _LONE_LETTER.finditer(self.text)
        near = ((found, text[max(found.start() - 2, 0) : found.end() + 2]) for found in letters)
        return {found[0] for found, around in near if self._flat.has(MATH, found.start()) or _OPERATOR.search(around)}

    @cached_property
    def squeezed(self) -> str:
        return squeeze(self._stem)

    @cached_property
    def topic(self) -> set[str]:
        return topic_of(list(tagged(plain_tokens(self._request))))

    @cached_property
    def claim(self) -> list[str]:
        """What a yes or no question says, without its small words."""
        return claim_of(tagged(plain_tokens(self._request)))

    def leads_to(self, sentence: Sentence, start: int, end: int) -> bool:
        """Whether a word of what is asked stands just before a value, as "due" does in "due on 1 June"."""
        text = sentence.flat.text
        before = _LAST_CLAUSE.search(text, max(start - 30, sentence.start), start)
        after = plain_tokens(text, end, min(end + 12, sentence.end))
        words = [*plain_tokens(before[0] if before else "")[-3:], *after[:1]]
        return any(root(word.text) in self.topic for word in words)

    @cached_property
    def offered(self) -> set[str]:
        """The words on either side of the "or" in "gold or silver?"."""
        words = [token.text for token in plain_tokens(self._request) if token.text not in ("a", "an", "the", ",")]
        places = [at for at, word in enumerate(words[1:-1], 1) if word == "or"]
        return {root(words[at + side]) for at in places for side in (-1, 1)}
