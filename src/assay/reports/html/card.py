"""A verdict arranged for a page: what the model said, cut at its highlights, beside the findings and their evidence."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TYPE_CHECKING

from assay.core.case import Case, ToolCall
from assay.core.errors import shortened
from assay.core.jsontext import Json, as_text, dumps, keys_of
from assay.core.verdict import Evidence, Finding, Span, Verdict
from assay.guard.explaining import parsed, sources_of

if TYPE_CHECKING:
    from assay.agents.trace import CheckedText

_WORST_FIRST = ("bad", "warn", "info", "good")
_LONGEST_MARK = 1_200
_DEEPEST = 12

_TONES = {"fail": "bad", "undecided": "warn", "pass": "good"}
_MOST_FINDINGS = 40
_MOST_EVIDENCE = 4
_AROUND_A_FAULT = 1_500
_AROUND_EVIDENCE = 140
_OF_A_RESULT = 300
_NO_LIMIT = 2**31


@dataclass(frozen=True)
class Highlight:
    span: Span
    tone: str
    number: int | None = None
    """That of the finding which explains it."""


@dataclass(frozen=True)
class Piece:
    text: str
    tone: str | None = None
    """That of the worst mark over it."""
    ending: Sequence[Highlight] = ()
    """The numbered marks that end where it does."""
    is_gap: bool = False
    """It stands for text that is left out."""


def pieces(text: str, marks: Sequence[Highlight]) -> list[Piece]:
    """Joined, they give the text back."""
    opening: defaultdict[int, list[Highlight]] = defaultdict(list)
    closing: defaultdict[int, list[Highlight]] = defaultdict(list)
    for mark in marks:
        start, end = max(0, mark.span[0]), min(len(text), mark.span[1])
        if start < end:
            opening[start].append(mark)
            closing[end].append(mark)
    over: Counter[str] = Counter()
    cut = []
    for start, end in pairwise(sorted({0, len(text), *opening, *closing})):
        over.subtract(mark.tone for mark in closing[start])
        over.update(mark.tone for mark in opening[start])
        tone = next((tone for tone in _WORST_FIRST if over[tone]), None)
        cut.append(Piece(text[start:end], tone, [mark for mark in closing[end] if mark.number]))
    return cut


def excerpt(text: str, marks: Sequence[Highlight], *, around: int) -> list[Piece]:
    """The marks, each with at most `around` characters on either side."""
    cut = pieces(text, marks)
    kept: list[Piece] = []
    for index, piece in enumerate(cut):
        if piece.tone:
            kept.append(replace(piece, text=shortened(piece.text, max(around, _LONGEST_MARK))))
        else:
            head, tail = index > 0 or len(cut) == 1, index < len(cut) - 1
            kept += _ends(piece.text, around * head, around * tail)
    return kept


def _ends(text: str, head: int, tail: int) -> list[Piece]:
    if len(text) <= head + tail:
        return [Piece(text)]
    before, after = text[:head].rsplit(" ", 1)[0], text[len(text) - tail :].split(" ", 1)[-1]
    return [Piece(before), Piece("…", is_gap=True), Piece(after)]


def laid_out(value: Json) -> tuple[str, dict[str, Span]]:
    """JSON as indented text, and where the value of each pointer is in it."""
    parts: list[str] = []
    spans: dict[str, Span] = {}
    starts: dict[str, int] = {}
    length = 0
    for pointer, part in _parts(parsed(value), "", 0):
        if pointer is not None:
            spans[pointer] = (starts.setdefault(pointer, length), length + len(part))
        parts.append(part)
        length += len(part)
    return "".join(parts), spans


def _parts(value: Json, pointer: str, depth: int) -> Iterator[tuple[str | None, str]]:
    if not (isinstance(value, dict | list) and value and depth < _DEEPEST):
        yield pointer, value if isinstance(value, str) and not depth else _flat(value)
        return
    is_record = isinstance(value, dict)
    yield pointer, "{" if is_record else "["
    for index, (key, item) in enumerate(value.items() if isinstance(value, dict) else enumerate(value)):
        yield None, f"{',' * bool(index)}\n{'  ' * (depth + 1)}{f'{dumps(key)}: ' if is_record else ''}"
        yield from _parts(item, f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}", depth + 1)
    yield pointer, f"\n{'  ' * depth}{'}' if is_record else ']'}"


def _flat(value: Json) -> str:
    try:
        return dumps(value)
    except ValueError:  # a model may write NaN
        return repr(value)


def nearest(spans: dict[str, Span], pointer: str) -> Span:
    """Where a pointer leads; for a field that is missing, where it is missing from."""
    while pointer not in spans:
        pointer = pointer.rpartition("/")[0]
    return spans[pointer]


@dataclass(frozen=True)
class Quote:
    source: int
    path: str | None
    pieces: list[Piece]
    is_code: bool


@dataclass(frozen=True)
class NumberedFinding:
    finding: Finding
    number: int | None
    quotes: list[Quote]


@dataclass
class Part:
    """A step, or with `step` None the answer."""

    step: int | None = None
    agent: str | None = None
    record: dict[str, Json] = field(default_factory=dict)
    text: list[Piece] = field(default_factory=list)
    calls: list[tuple[str, list[Piece]]] = field(default_factory=list)
    results: list[list[Piece]] = field(default_factory=list)
    notes: list[NumberedFinding] = field(default_factory=list)
    passes: list[NumberedFinding] = field(default_factory=list)
    left_out: int = 0


class Marker:
    """Marks texts and quotes these sources. Unless `whole`, it keeps only what surrounds a mark, and few findings."""

    def __init__(self, sources: Sequence[Json], *, whole: bool = False) -> None:
        self._sources, self._whole = sources, whole
        self._around = _NO_LIMIT if whole else _AROUND_A_FAULT
        self._texts: dict[tuple[int, bool], tuple[str, dict[str, Span]]] = {}
        self._numbered = 0

    def part(self, text: str | None, found: Sequence[Finding], calls: Sequence[ToolCall] | None = None) -> Part:
        most = _NO_LIMIT if self._whole else _MOST_FINDINGS
        faults = sorted((one for one in found if one.status != "pass"), key=lambda one: one.status != "fail")
        passes = [one for one in found if one.status == "pass"]
        part = Part(left_out=len(faults[most:]) + len(passes[most:]))
        for finding in sorted(faults[:most], key=lambda one: (one.status != "fail", one.span or (_NO_LIMIT, 0))):
            self._numbered += 1
            part.notes.append(NumberedFinding(finding, self._numbered, self.quotes(finding.evidence)))
        part.passes = [NumberedFinding(finding, None, self.quotes(finding.evidence)) for finding in passes[:most]]
        marks = [_mark(note, note.finding.span) for note in part.notes if note.finding.span]
        part.text = excerpt(text or "", marks, around=self._around)
        part.calls = [(call.name, self._arguments(n, call, part.notes)) for n, call in enumerate(calls or ())]
        return part

    def said(self, said: "CheckedText", agent: str | None = None) -> Part:
        """A text of a live run."""
        record = {"decision": said.decision, "score": said.score} if said.decision else {}
        return replace(self.part(said.text, said.findings), agent=agent, record=record)

    def result(self, result: Json) -> list[Piece]:
        return excerpt(as_text(result), [], around=_NO_LIMIT if self._whole else _OF_A_RESULT)

    def _arguments(self, index: int, call: ToolCall, notes: Sequence[NumberedFinding]) -> list[Piece]:
        text, spans = laid_out(call.arguments)
        marks = []
        for note in notes:
            path = note.finding.path or ""
            if note.finding.is_in_tool_call and keys_of(path)[:2] == ["tool_calls", str(index)]:
                marks.append(_mark(note, nearest(spans, path.partition("/arguments")[2])))
        return excerpt(text, marks, around=self._around)

    def quotes(self, evidence: Sequence[Evidence | dict[str, Json]]) -> list[Quote]:
        places = map(Evidence.model_validate, evidence[:_MOST_EVIDENCE])
        return [self._quote(at, self._sources[at.source]) for at in places if 0 <= at.source < len(self._sources)]

    def _quote(self, place: Evidence, source: Json) -> Quote:
        is_field = place.path is not None
        if (key := (place.source, is_field)) not in self._texts:
            self._texts[key] = laid_out(source) if is_field else (as_text(source), {})
        text, spans = self._texts[key]
        span = place.span
        if place.path is not None:  # a field is shown with its key, and without its neighbours
            start, end = nearest(spans, place.path)
            lead = text[text.rfind("\n", 0, start) + 1 : start].lstrip()
            text, span = lead + text[start:end], (len(lead), len(lead) + end - start)
        pieces = excerpt(text, [Highlight(span, "info")] if span else [], around=_AROUND_EVIDENCE)
        return Quote(place.source, place.path, pieces, is_code=is_field and len(spans) > 1)


def _mark(note: NumberedFinding, span: Span) -> Highlight:
    return Highlight(span, _TONES[note.finding.status], note.number)


class Card:
    def __init__(self, verdict: Verdict, case: Case | None = None, *, whole: bool = False) -> None:
        self.marker = Marker(sources_of(case, verdict), whole=whole)
        self.parts = list(self._parts(verdict.first, case))
        """Of the answer as the model gave it."""
        self.repaired = self.marker.part(verdict.answer, verdict.findings) if verdict.original is not None else None

    def _parts(self, verdict: Verdict, case: Case | None) -> Iterator[Part]:
        steps, calls = (case.steps, case.tool_calls) if case else ([], None)
        by_step: defaultdict[int | None, list[Finding]] = defaultdict(list)
        for finding in verdict.findings:
            by_step[finding.step if finding.step is not None and finding.step < len(steps) else None].append(finding)
        records = {record.get("step"): record for record in verdict.steps}
        for index, step in enumerate(steps):
            part = self.marker.part(step.answer, by_step[index], step.tool_calls)
            results = [self.marker.result(result) for result in (step.results or ())[:_MOST_EVIDENCE]]
            yield replace(part, step=index, agent=step.agent, record=records.get(index, {}), results=results)
        if verdict.answer is not None or calls or by_step[None]:
            yield replace(self.marker.part(verdict.answer, by_step[None], calls), record=records.get(len(steps), {}))
