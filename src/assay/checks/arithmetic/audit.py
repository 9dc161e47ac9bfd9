"""Goes through the equalities of a case in order, and reports the first false one that the writer lets stand."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from assay.checks.arithmetic.equalities import Equality, Side, find_chains
from assay.checks.arithmetic.errors import Mistake, false_steps
from assay.checks.arithmetic.exemptions import Surroundings
from assay.checks.arithmetic.judge import judge
from assay.core.errors import clipped
from assay.core.verdict import Finding, Span, Status
from assay.text.plain import PlainText, flatten_lines

_EQUATION_REACH = 400
_MAX_TRIALS = 32
_SPELLINGS = {"×": "*", r"\times": "*", r"\cdot": "*", "·": "*", "÷": "/", r"\div": "/", "−": "-"}


@dataclass(frozen=True, slots=True)
class _Part:
    """A step, the answer, or a calculator's note in either."""

    step: int | None
    plain: PlainText
    offset: int
    """Where it stands in the surrounding text, from which notes are cut."""
    is_note: bool = False

    def quote(self, start: int, end: int) -> str:
        return clipped(self.plain.text[start:end])

    def finding(self, status: Status, code: str, message: str, span: Span, expected: str | None = None) -> Finding:
        place, exact = self.plain.source_span(*span), status == "fail"
        fields = {"span": place, "step": self.step, "exact": exact, "expected": expected}
        return Finding.model_validate(
            {"check": "arithmetic", "status": status, "code": code, "message": message} | fields
        )


@dataclass(frozen=True, slots=True)
class _Suspect:
    """A false equality, which the text around it may yet excuse."""

    part: _Part
    mistake: Mistake
    said: Span
    chain: Span
    calculation: tuple[object, ...] = ()
    trial: tuple[object, ...] = ()

    @property
    def place(self) -> Span:
        start, end = (0, 0) if self.part.is_note else self.chain
        return self.part.offset + start, self.part.offset + end

    def finding(self, doubt: str | None) -> Finding:
        mistake, quote = self.mistake, self.part.quote
        said = quote(self.said[0], max(self.said[1], mistake.span[1]))
        if doubt:
            return self.part.finding("undecided", "doubtful_equality", f'"{said}" is false, but {doubt}.', mistake.span)
        verb = "should be" if mistake.fits else "comes to"
        right = f"{quote(*mistake.span)} {verb} {clipped(mistake.expected)}".rstrip(".")
        expected = mistake.expected if mistake.fits else None
        return self.part.finding("fail", "false_equality", f'"{said}" is false: {right}.', mistake.span, expected)


def _calculation(side: Side) -> tuple[object, ...]:
    """Equal for one calculation written twice."""
    return tuple(
        token.number.value if token.number else _SPELLINGS.get(token.text, token.text) for token in side.tokens
    )


def _trial(equality: Equality) -> tuple[object, ...]:
    """Equal for one formula that is held against one result with different numbers in it."""
    signs = tuple(None if token.number else token.text for token in equality.left.tokens)
    return signs, _calculation(equality.right)


def _ends_right(chain: list[Equality]) -> bool:
    """Whether a chain comes back to the value that it began with, and so corrects a mistake on the way."""
    sides = [side for side in (chain[0].left, *(equality.right for equality in chain)) if side.value() is not None]
    return len(sides) > 2 and not sides[0].lone and sides[0].value() == sides[-1].value()


class _Audit:
    def __init__(self, around: Surroundings) -> None:
        self._around = around
        self._held: list[tuple[Side, int]] = []
        self._trials: dict[tuple[object, ...], list[tuple[object, ...]]] = defaultdict(list)
        self._too_large: Finding | None = None
        self._suspects: list[_Suspect] = []

    def read(self, original: str, part: _Part) -> None:
        found = [*self._suspects_in(part, self._around)]
        lead = max(0, part.offset - _EQUATION_REACH)
        lead = self._around.text.find("\n", lead, part.offset) + 1 if lead else 0
        for start, mistake in false_steps(self._around.text[lead : part.offset], part.plain.text):
            found.append(_Suspect(part, mistake, (start, mistake.span[1]), (start, mistake.span[1])))
        for span, position in part.plain.notes:
            note = _Part(part.step, flatten_lines(original, span), part.offset + position, is_note=True)
            found += self._suspects_in(note, Surroundings("", note.plain.text))
        self._suspects += sorted(found, key=lambda suspect: suspect.part.plain.starts[suspect.mistake.span[0]])

    def _suspects_in(self, part: _Part, around: Surroundings) -> Iterator[_Suspect]:
        for chain in find_chains(part.plain.text, around.decimal):
            whole = chain[0].left.span[0], chain[-1].right.span[1]
            for equality in chain:
                result = judge(equality, around, 0 if part.is_note else part.offset)
                if result:
                    self._trials[_trial(equality)].append(_calculation(equality.left))
                if isinstance(result, Mistake):
                    if not _ends_right(chain):
                        said = equality.left.span[0], equality.right.span[1]
                        yield _Suspect(part, result, said, whole, _calculation(equality.left), _trial(equality))
                elif result:
                    self._held.append((equality.left, part.offset + (0 if part.is_note else whole[0])))
                else:
                    self._note_size(part, equality)

    def _note_size(self, part: _Part, equality: Equality) -> None:
        for side in (equality.left, equality.right):
            if side.too_large and not self._too_large:
                message = f'"{part.quote(*side.span)}" was not checked: {side.too_large}.'
                self._too_large = part.finding("undecided", side.too_large.code, message, side.span)

    def _standing(self) -> Iterator[_Suspect]:
        redone = {_calculation(side): place for side, place in self._held if len(side.tokens) > 1}
        for suspect in self._suspects:
            (start, end), value = suspect.place, suspect.mistake.value
            if redone.get(suspect.calculation, -1) > end or self._around.is_not_asserted(start, end):
                continue
            if value is None or not self._around.is_corrected(end, value, suspect.part.quote(*suspect.mistake.span)):
                yield suspect

    def _doubt(self, suspect: _Suspect) -> str | None:
        """Why the writer may not stand by it, though no known word says so."""
        wrong, own = suspect.part.quote(*suspect.mistake.span), suspect.calculation
        others = self._trials.get(suspect.trial, [])[:_MAX_TRIALS]
        is_varied = any(other != own for other in others) and self._around.may_be_asked_for(wrong)
        if (is_varied and len(own) > 1) or self._around.may_be_tried(*suspect.place, wrong):
            return "it may be a candidate that is tried and dropped"
        return "it may be quoted as an error" if self._around.may_be_quoted(*suspect.place, wrong) else None

    def findings(self) -> list[Finding]:
        found = [suspect.finding(self._doubt(suspect)) for suspect in islice(self._standing(), _MAX_TRIALS)]
        if found:
            return [next((finding for finding in found if finding.exact), found[0])]
        count = len(self._held)
        message = "The equality that was read holds." if count == 1 else f"The {count} equalities that were read hold."
        held = Finding(check="arithmetic", status="pass", code="equalities_hold", exact=True, message=message)
        return [finding for finding in (held if count else None, self._too_large) if finding]


def audit(question: str, texts: list[tuple[int | None, str]]) -> list[Finding]:
    plains = [flatten_lines(text) for _, text in texts]
    work, offset = _Audit(Surroundings(question, "\n".join(plain.text for plain in plains))), 0
    for (step, original), plain in zip(texts, plains, strict=True):
        work.read(original, _Part(step, plain, offset))
        offset += len(plain.text) + 1
    return work.findings()
