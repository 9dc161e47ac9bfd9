"""Goes through the equalities of a case in order, and reports the first false one that the writer lets stand."""

from collections.abc import Iterator
from dataclasses import dataclass

from assay.checks.arithmetic.equations import false_steps
from assay.checks.arithmetic.judge import judge
from assay.checks.arithmetic.links import Link, find_chains
from assay.checks.arithmetic.plain import Plain
from assay.checks.arithmetic.setting import Setting
from assay.checks.arithmetic.sides import Side
from assay.checks.arithmetic.slips import Slip
from assay.core.verdict import Finding, Span, Status

_MAX_QUOTED = 80
_EQUATION_REACH = 400
_SPELLINGS = {"×": "*", r"\times": "*", r"\cdot": "*", "·": "*", "÷": "/", r"\div": "/", "−": "-"}


@dataclass(frozen=True, slots=True)
class _Part:
    """A step, the answer, or a calculator's note in either."""

    step: int | None
    plain: Plain
    offset: int
    """Where it stands in the setting's text, from which notes are cut."""
    is_note: bool = False

    def quote(self, start: int, end: int) -> str:
        return _shortened(" ".join(self.plain.text[start:end].split()))

    def finding(self, status: Status, code: str, message: str, span: Span, expected: str | None = None) -> Finding:
        place, exact = self.plain.span(*span), status == "fail"
        fields = {"span": place, "step": self.step, "exact": exact, "expected": expected}
        return Finding.model_validate(
            {"check": "arithmetic", "status": status, "code": code, "message": message} | fields
        )


@dataclass(frozen=True, slots=True)
class _Suspect:
    """A false equality, which the text around it may yet excuse."""

    part: _Part
    slip: Slip
    said: Span
    chain: Span
    calculation: tuple[object, ...] = ()

    @property
    def place(self) -> Span:
        start, end = (0, 0) if self.part.is_note else self.chain
        return self.part.offset + start, self.part.offset + end

    def finding(self) -> Finding:
        slip, quote = self.slip, self.part.quote
        said = quote(self.said[0], max(self.said[1], slip.span[1]))
        right = f"{quote(*slip.span)} {'should be' if slip.fits else 'comes to'} {_shortened(slip.expected)}".rstrip(
            "."
        )
        expected = slip.expected if slip.fits else None
        return self.part.finding("fail", "false_equality", f'"{said}" is false: {right}.', slip.span, expected)


def _shortened(text: str) -> str:
    return text if len(text) <= _MAX_QUOTED else text[: _MAX_QUOTED - 1] + "…"


def _calculation(side: Side) -> tuple[object, ...]:
    """Equal for one calculation written twice."""
    return tuple(
        token.number.value if token.number else _SPELLINGS.get(token.text, token.text) for token in side.tokens
    )


def _ends_right(chain: list[Link]) -> bool:
    """Whether a chain comes back to the value that it began with, and so mends a slip on the way."""
    sides = [side for side in (chain[0].left, *(link.right for link in chain)) if side.value() is not None]
    return len(sides) > 2 and not sides[0].lone and sides[0].value() == sides[-1].value()


class _Audit:
    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self._held: list[tuple[Side, int]] = []
        self._too_large: Finding | None = None
        self._suspects: list[_Suspect] = []

    def read(self, original: str, part: _Part) -> None:
        found = [*self._suspects_in(part, self._setting)]
        lead = max(0, part.offset - _EQUATION_REACH)
        lead = self._setting.text.find("\n", lead, part.offset) + 1 if lead else 0
        for start, slip in false_steps(self._setting.text[lead : part.offset], part.plain.text):
            found.append(_Suspect(part, slip, (start, slip.span[1]), (start, slip.span[1])))
        for span, position in part.plain.notes:
            note = _Part(part.step, Plain(original, span), part.offset + position, is_note=True)
            found += self._suspects_in(note, Setting("", note.plain.text))
        self._suspects += sorted(found, key=lambda suspect: suspect.part.plain.origin(suspect.slip.span[0]))

    def _suspects_in(self, part: _Part, setting: Setting) -> Iterator[_Suspect]:
        for chain in find_chains(part.plain.text, setting.decimal):
            whole = chain[0].left.span[0], chain[-1].right.span[1]
            for link in chain:
                result = judge(link, setting, 0 if part.is_note else part.offset)
                if isinstance(result, Slip):
                    if not _ends_right(chain):
                        said = link.left.span[0], link.right.span[1]
                        yield _Suspect(part, result, said, whole, _calculation(link.left))
                elif result:
                    self._held.append((link.left, part.offset + (0 if part.is_note else whole[0])))
                else:
                    self._note_size(part, link)

    def _note_size(self, part: _Part, link: Link) -> None:
        for side in (link.left, link.right):
            if side.too_large and not self._too_large:
                message = f'"{part.quote(*side.span)}" was not checked: {side.too_large}.'
                self._too_large = part.finding("undecided", side.too_large.code, message, side.span)

    def _standing(self) -> Iterator[_Suspect]:
        redone = {_calculation(side): place for side, place in self._held if len(side.tokens) > 1}
        for suspect in self._suspects:
            (start, end), value = suspect.place, suspect.slip.value
            if redone.get(suspect.calculation, -1) > end or self._setting.is_not_asserted(start, end):
                continue
            if value is None or not self._setting.is_corrected(end, value, suspect.part.quote(*suspect.slip.span)):
                yield suspect

    def findings(self) -> list[Finding]:
        if self._suspects and (first := next(self._standing(), None)):
            return [first.finding()]
        count = len(self._held)
        message = "The equality that was read holds." if count == 1 else f"The {count} equalities that were read hold."
        held = Finding(check="arithmetic", status="pass", code="equalities_hold", exact=True, message=message)
        return [finding for finding in (held if count else None, self._too_large) if finding]


def audit(question: str, texts: list[tuple[int | None, str]]) -> list[Finding]:
    plains = [Plain(text) for _, text in texts]
    work, offset = _Audit(Setting(question, "\n".join(plain.text for plain in plains))), 0
    for (step, original), plain in zip(texts, plains, strict=True):
        work.read(original, _Part(step, plain, offset))
        offset += len(plain.text) + 1
    return work.findings()
