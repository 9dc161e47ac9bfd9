"""Where the sentences of a plain text begin and end."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

import sentencex

from assay.core.verdict import Span
from assay.text.words import language_of

MAX_SENTENCE_CHARS = 480
"""A longer run of text is cut at its last pause, so that the work on one sentence is bounded."""

_SURROGATE = re.compile("[\ud800-\udfff]")
# sentencex takes "5 g. The", "9 p.m. We" and a quotation that ends in "May." for abbreviations within a sentence.
_MISSED_END = re.compile(
    r"\.(?<=[a-z0-9]\.)(?= +(?:The|This|These|That|It|We|You|Your|They|There|If|Do|Please) )"
    r"|\.(?:(?<=\d [a-z]\.)|(?<=\d [ckm][glm]\.))(?= +[A-Z][a-z])"
    r"|\.(?<=[a-z]{2}\.)[\"”](?= +[A-Z][a-z])"
)
_MARKER = re.compile(r"\s*\w{1,12}\)")
_LANGUAGES = frozenset({"de", "es", "fr", "it", "nl", "pt"})
"""The languages beside English whose abbreviations sentencex is asked to know."""
_INNER_END = re.compile(r"[.!?)](?!\Z)|[^\x00-\x7f]")
_INNER_STOP = re.compile(r"\.\s*\S")
# Full stops that end no sentence in those languages. The first group is the stop and the spaces after it.
_FALSE_END = re.compile(
    r"""(?: (?<!\w)[^\W\d_]{1,5} (?=\.\ *[a-zß-ÿº]|\.\ \d)                # a short word, and the sentence goes on
          | (?<![\w°])(?<!\d\ )(?:[A-Z]|Av|Avda|Mme|Mlle|MM|Hr|Fr|gem|inkl|zzgl|bzw|ca|vgl)  # a title or initial
          | (?<!\w)(?i:de[rmn]|die|das|[aiu]m|zu[mr]|vom|beim|jeden?)\ \d{1,3}  # a German ordinal
        )(\.\ *)""",
    re.VERBOSE,
)
_QUOTING_PARTICLE = ("」と", "」っ", "』と")
_POSSIBLE_END = re.compile(
    r"""
      [.!?…।॥۔؟։።။] ["”’»')*_]{0,4} (?:\ ?\[[^\]\n]{1,12}\]){0,4} (?=\s(?!\[)|\Z)  # with its citation markers
    | [。！？] [”」]?
    | (?<![\w,\ ]) \n | \n (?=[\ \t]{0,8}[^a-z\ \t])  # but not a line that is wrapped in mid-sentence
    """,
    re.VERBOSE,
)
_ANY_LETTER = re.compile(r"[^\W\d_]")
_LONGEST_END, _LINE_READ, _AHEAD_READ = 80, 1_000, 40
_SENTENCE_REACH = 2 * MAX_SENTENCE_CHARS
_PAUSES = (re.compile(r"[.!?][\"”']? "), re.compile("[;:] |[；，]"), re.compile(", "), re.compile(r"\s"))
# sentencex pairs quotation marks over all that it is given, so it is given a bounded part at a time.
_WINDOW_CHARS = 4_000


def sentences(text: str) -> list[Span]:
    """Spans that hold every character but the white space between sentences."""
    pieces = (
        piece for pair in pairwise([0, *sentence_ends(text)]) for piece in _pieces(text, *pair, MAX_SENTENCE_CHARS)
    )
    return [span for piece in pieces if (span := trim(text, piece))]


def sentence_ends(text: str) -> list[int]:
    """Where each sentence ends, however long it is. The last is the end of the text."""
    if not _INNER_END.search(text):
        return [len(text)]
    readable = (text if text.isascii() else _SURROGATE.sub("?", text)).replace("\n", " ").replace("\r", " ")
    ends = {len(text), *(stop.end() for stop in _MISSED_END.finditer(readable))}
    for start, end in _pieces(readable, 0, len(text), _WINDOW_CHARS):
        ends.update(start + place for place in _ends(readable[start:end]))
    return sorted(end for end in ends if 0 < end <= len(text) and not _is_in_brackets(readable, end))


def sentence_at(text: str, span: Span) -> Span:
    """The sentences that a span touches, within its lines. The work does not grow with the text."""
    floor, ceiling = max(span[0] - _SENTENCE_REACH, 0), span[1] + _SENTENCE_REACH
    start = max(text.rfind("\n", floor, span[0]) + 1, floor)
    line = text[start:ceiling] if (end := text.find("\n", span[1], ceiling)) < 0 else text[start:end]
    found = ((start + first, start + last) for first, last in sentences(line))
    touched = [span, *(one for one in found if one[0] < max(span[1], span[0] + 1) and span[0] < one[1])]
    return min(one[0] for one in touched), max(one[1] for one in touched)


class SentenceEnds:
    """Finds where sentences and lines end in a text that is still arriving. A quotation or a table's row ends whole.

    A full stop with nothing after it may be that of "3.5" or "example.com", so it waits for the next piece, unless
    `need_not_wait` is true of its line.
    """

    def __init__(self, need_not_wait: Callable[[str], bool] = lambda _: False) -> None:
        self._need_not_wait = need_not_wait
        self._recent, self._offset, self._searched, self._last = "", 0, 0, 0

    def add(self, piece: str) -> list[int]:
        """The ends that this piece settles, as offsets in the whole text."""
        text, found = self._recent + piece, []
        for end in _POSSIBLE_END.finditer(
            text, max(self._searched - self._offset, len(self._recent) - _LONGEST_END, 0)
        ):
            if end.end() < len(text):  # what comes next may still change the last one
                self._searched = self._offset + end.end()
            if self._offset + end.end() > self._last and self._is_end(text, *end.span()):
                self._last = self._offset + end.end()
                found.append(self._last)
        self._recent = text[-_LINE_READ:]
        self._offset += len(text) - len(self._recent)
        return found

    def _is_end(self, text: str, mark: int, end: int) -> bool:
        before, ahead = text[max(self._last - self._offset, end - _LINE_READ, 0) : end], text[end : end + _AHEAD_READ]
        if before.endswith("\n"):
            return _ANY_LETTER.search(before) is not None
        line = before.rpartition("\n")[2]
        is_unclosed = line.count('"') % 2 == 1 or line.count("“") > line.count("”") or "|" in line
        if is_unclosed or not _ANY_LETTER.search(line):
            return False
        if not ahead and line[-1].isascii() and not self._need_not_wait(line):
            return False
        spans = sentences(line + (ahead if ahead.strip() else " Some"))
        return any(len(line) - (end - mark) < stop <= len(line) for _, stop in spans)


def _ends(text: str) -> set[int]:
    language = language_of(text) if _INNER_STOP.search(text) else None
    code = language if language in _LANGUAGES else "en"
    ends = {found["end_index"] for found in sentencex.get_sentence_boundaries(code, text)}
    if code != "en":
        ends -= {place for stop in _FALSE_END.finditer(text) for place in range(stop.start(1) + 1, stop.end() + 1)}
    return {end for end in ends if not text.startswith(_QUOTING_PARTICLE, end - 1)}


def _is_in_brackets(text: str, place: int) -> bool:
    """sentencex takes the "17)" of "(item 17)" for the marker of a list."""
    before = text[max(place - 40, 0) : place]
    return before.rfind("(") > before.rfind(")") and _MARKER.match(text, place) is not None


def trim(text: str, span: Span, edges: str | None = None) -> Span | None:
    """The span without the white space (or the given characters) at its ends; None if nothing is left."""
    part = text[span[0] : span[1]]
    start = span[0] + len(part) - len(part.lstrip(edges))
    end = span[0] + len(part.rstrip(edges))
    return (start, end) if start < end else None


def _pieces(text: str, start: int, end: int, limit: int) -> Iterator[Span]:
    while end - start > limit:
        pauses = (list(pause.finditer(text, start + limit // 3, start + limit)) for pause in _PAUSES)
        cut = next((found[-1].end() for found in pauses if found), start + limit)
        yield start, cut
        start = cut
    yield start, end
