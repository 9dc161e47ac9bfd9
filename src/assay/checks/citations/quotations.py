"""Which words of an answer are given as quoted from a source. Names, scare quotes and words to type are not."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from assay.checks.citations.scope import Citation
from assay.core.data import load_toml
from assay.core.verdict import Span
from assay.text.markup import blank, blank_code, blank_matches
from assay.text.sentences import sentence_ends, trim
from assay.text.stance import is_denial
from assay.text.words import fold, read_words

_REACH = 120
_NEAR_WORDS = 5
_SHORT_WORDS = 2
_COPY_WORDS = 4
_SENTENCE_WORDS = 6

_QUOTED = re.compile(
    "|".join(
        [
            r'(?<![\w"])["“”„](?=\S)((?:[^\n"“”„]|\n(?!\n))+)["”“]',
            r"«([^«»]+)»",
            r"「([^「」]+)」",
            r"(?<![^\s(:*—])['‘](?=[^\W\d])((?:[^\n'‘’]|(?<=\w)['’](?=\w))+)(?<!\s)['’](?!\w)",
        ]
    )
)
_BLOCK = re.compile(r"(?:^ {0,3}>[^\n]*\n?)+", re.MULTILINE)
_BLOCK_FRAME = re.compile(r"^ {0,3}>[ \t]*(?:(?:—|–|--)[^\n]*)?|(?<=[.!?] )(?:—|–|--) ?[A-Z][^\n]{0,80}$", re.MULTILINE)
_LINE_END = re.compile(r"(?<![:\n])\n")
_WORD = re.compile(r"\w+(?:['’.-]\w+)*")


@dataclass(frozen=True)
class Quotation:
    span: Span
    text: str
    citations: list[Citation]
    """Those that stand close enough to name its source."""
    certain: bool
    """Whether it is surely given as a source's words. If not, it is at fault only as an altered copy of them."""
    attributed: bool = True
    """Whether the words round it say who said it."""
    negated: bool = False
    """Whether the words round it deny it, as in: you must not "exceed the dose"."""


@cache
def _words(name: str) -> frozenset[str]:
    return frozenset(load_toml(__file__, "quotations.toml")[name].split())


def quotations(text: str, cited: Sequence[Citation]) -> list[Quotation]:
    """The quotations of a text whose marks have been blanked, in order."""
    prose = blank_code(text)
    blocks = [block.span() for block in _BLOCK.finditer(prose) if not _QUOTED.match(block[0].lstrip("> *_"))]
    inline = [match.span(match.lastindex or 0) for match in _QUOTED.finditer(blank(prose, blocks))]
    # What is said inside one quotation does not introduce the next.
    frame = blank(prose, [*inline, *blocks], fill="_")
    found = [_block(text, frame, span, cited) for span in blocks] + [
        _inline(text, frame, span, cited) for span in inline
    ]
    return sorted(filter(None, found), key=lambda quotation: quotation.span)


def _block(text: str, frame: str, span: Span, cited: Sequence[Citation]) -> Quotation | None:
    start, end = span
    inside = blank_matches(_BLOCK_FRAME, text[start:end])
    words, first = trim(inside, (0, len(inside))), _WORD.search(inside)
    if not words or not first or fold(first[0]) in _words("call_out"):
        return None
    before = _before(frame, start)
    marks = _between(cited, start + words[1], end + 2) or _between(cited, start - len(before), start)
    signed = any(part.strip("> \t") for part in _BLOCK_FRAME.findall(text[start:end]))
    certain = bool(marks) or signed or _speaks(before)
    return Quotation((start + words[0], start + words[1]), inside[words[0] : words[1]], marks, certain)


def _inline(text: str, frame: str, span: Span, cited: Sequence[Citation]) -> Quotation | None:
    start, end = span
    inside, before = text[start:end], _before(frame, start - 1)
    after = _after(frame, end + 1, closed=inside.rstrip().endswith((".", "!", "?")))
    words, lead, rest = _WORD.findall(inside), _folded(before), _folded(after)
    if not words or _is_title(words) or _is_named(lead) or _is_unsaid(before):
        return None
    attributed = _speaks(before) or _speaks(" ".join(["it", *rest[:_NEAR_WORDS]]))
    ahead = [
        one
        for one in _between(cited, start + len(inside.rstrip(" .,!?")), end + len(after) + 2)[:1]
        if _near(frame[end : one.span[0]])
    ]
    behind = [one for one in _between(cited, start - len(before) - 1, start)[-1:] if _near(frame[one.span[1] : start])]
    adjoins = bool(ahead) and not _folded(frame[end : ahead[0].span[0]])
    if len(words) <= _SHORT_WORDS:
        given = attributed and (inside[-1] in ".,!" or adjoins or not after.strip()[:1].isalnum())
    else:
        stands_alone = len(words) >= _SENTENCE_WORDS and not lead and not rest
        given = attributed or stands_alone or adjoins or (bool(ahead or behind) and len(words) >= _SENTENCE_WORDS)
    if not given and len(words) < _COPY_WORDS:
        return None
    marks = (ahead if adjoins else behind + ahead) if given else []
    return Quotation(span, inside, marks, given, attributed, _denies(f"{before} {after}"))


def _before(frame: str, end: int) -> str:
    """The start of the sentence, or the line that leads in to it."""
    line = _LINE_END.split(frame[max(0, end - _REACH) : end])[-1]
    return line[max((place for place in sentence_ends(f"{line}Some") if place <= len(line)), default=0) :]


def _after(frame: str, start: int, *, closed: bool) -> str:
    line = _LINE_END.split(frame[start : start + _REACH])[0]
    rest = line[: sentence_ends(f"Some{line}")[0] - len("Some")].rstrip().rstrip(".!?")
    return rest[: len(rest) - len(rest.lstrip())] if closed and not rest.lstrip()[:1].islower() else rest


def _folded(text: str) -> list[str]:
    return [fold(word) for word in _WORD.findall(text)]


def _between(cited: Sequence[Citation], start: int, end: int) -> list[Citation]:
    first, last = (bisect_left(cited, edge, key=lambda citation: citation.span[0]) for edge in (start, end))
    return list(cited[first:last])


def _near(gap: str) -> bool:
    return len(_WORD.findall(gap)) <= _NEAR_WORDS


def _speaks(text: str) -> bool:
    """Whether the text has a word of speech whose speaker may be a source. One that opens it is an order."""
    words = _folded(text)
    return any(
        word in _words("speech") and (words[place - 1] not in _words("not_a_source") if place else word == "according")
        for place, word in enumerate(words)
    )


def _is_unsaid(before: str) -> bool:
    """As in: the policy does not say "..."."""
    return any(word.negated and fold(word.text) in _words("speech") | {"mention"} for word in read_words(before))


def _is_named(lead: list[str]) -> bool:
    """A thing is `called "x"` or `known as "x"`; a source `calls it "x"` or `describes the book as "x"`."""
    return any(" ".join(lead[-count:]).replace(" ", "_") in _words("naming") for count in (1, 2))


def _is_title(words: list[str]) -> bool:
    long = [word for word in words if len(word) > 4] or words[-1:]
    return not any(word[0].islower() for word in (words[0], words[-1], *long)) and any(
        map(str.istitle, words[-1:] + long)
    )


def _denies(text: str) -> bool:
    return any(is_denial(word.text) for word in read_words(text))
