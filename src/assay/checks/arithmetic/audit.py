"""Goes through the equalities of a case in order, and reports the first false one that the writer lets stand."""

from collections.abc import Iterator
from dataclasses import dataclass

from assay.checks.arithmetic.judge import judge
from assay.checks.arithmetic.links import Link, find_links
from assay.checks.arithmetic.plain import Plain
from assay.checks.arithmetic.setting import Setting
from assay.checks.arithmetic.slips import Slip
from assay.core.verdict import Finding
from assay.text.numbers import decimal_mark

_MAX_QUOTED = 80


@dataclass(frozen=True, slots=True)
class _Equality:
    link: Link
    step: int | None
    original: str
    plain: Plain
    offset: int
    """Where the text of `plain` starts in the setting's."""
    place: tuple[int, int]
    """Its chain's place in the setting's text; for a calculator's note, where the note was."""
    result: Slip | bool

    @property
    def calculation(self) -> tuple[object, ...]:
        """Equal for one calculation written twice."""
        signs = {"×": "*", r"\times": "*", r"\cdot": "*", "·": "*", "÷": "/", r"\div": "/", "−": "-"}
        return tuple(t.number.value if t.number else signs.get(t.text, t.text) for t in self.link.left.tokens)

    def quote(self, start: int, end: int) -> str:
        text = " ".join(self.plain.text[start:end].split())
        return text if len(text) <= _MAX_QUOTED else text[: _MAX_QUOTED - 1] + "…"


def _chain_places(links: list[Link]) -> list[tuple[int, int]]:
    chains: list[list[Link]] = []
    for link in links:
        if chains and chains[-1][-1].right is link.left:
            chains[-1].append(link)
        else:
            chains.append([link])
    return [(chain[0].left.span[0], chain[-1].right.span[1]) for chain in chains for _ in chain]


def _equalities(setting: Setting, texts: list[tuple[int | None, str]], plains: list[Plain]) -> Iterator[_Equality]:
    offset, decimal = 0, decimal_mark(setting.text)
    for (step, original), plain in zip(texts, plains, strict=True):
        links = [link for link in find_links(plain.text, decimal) if link.left.tokens and link.right.tokens]
        found = [
            _Equality(link, step, original, plain, offset, (offset + start, offset + end), judge(link, setting, offset))
            for link, (start, end) in zip(links, _chain_places(links), strict=True)
        ]
        for span, position in plain.notes:
            note, place = Plain(original, span), (offset + position, offset + position)
            alone = Setting("", note.text)
            found += [
                _Equality(link, step, original, note, 0, place, judge(link, alone, 0))
                for link in find_links(note.text, ".")
            ]
        yield from sorted(found, key=lambda equality: equality.plain.origin(equality.link.right.span[0]))
        offset += len(plain.text) + 1


def _failure(equality: _Equality, slip: Slip) -> Finding:
    link, (start, end) = equality.link, slip.span
    last = max(end, link.right.span[1] if start > link.right.span[1] else end)
    said = equality.quote(link.left.span[0], last)
    expected = slip.expected if len(slip.expected) <= _MAX_QUOTED else slip.expected[: _MAX_QUOTED - 1] + "…"
    return Finding(
        check="arithmetic",
        status="fail",
        code="false_equality",
        exact=True,
        message=f"{said} is false: {equality.quote(start, end)} should be {expected}.",
        span=equality.plain.span(start, end),
        step=equality.step,
        expected=slip.expected,
    )


def _too_large(equalities: list[_Equality]) -> Iterator[Finding]:
    for equality in equalities:
        for side in (equality.link.left, equality.link.right):
            if side.too_large:
                yield Finding(
                    check="arithmetic",
                    status="undecided",
                    code=side.too_large.code,
                    message=f"{equality.quote(*side.span)} was not checked: {side.too_large}.",
                    span=equality.plain.span(*side.span),
                    step=equality.step,
                )
                return


def audit(question: str, texts: list[tuple[int | None, str]]) -> list[Finding]:
    plains = [Plain(text) for _, text in texts]
    setting = Setting(question, "\n".join(plain.text for plain in plains))
    equalities = list(_equalities(setting, texts, plains))
    slips = [(equality, equality.result) for equality in equalities if isinstance(equality.result, Slip)]
    if slips:
        redone = {
            found.calculation: found.place[0] for found in equalities if found.result is True and found.link.right.lone
        }
    for equality, slip in slips:
        start, end = equality.place
        corrected = redone.get(equality.calculation, -1) > end or (
            slip.value is not None and setting.is_corrected(end, slip.value)
        )
        if not corrected and not setting.is_not_asserted(start, end):
            return [_failure(equality, slip)]
    count = sum(equality.result is True for equality in equalities)
    message = "The one equality that was read holds." if count == 1 else f"The {count} equalities that were read hold."
    holds = Finding(check="arithmetic", status="pass", code="equalities_hold", exact=True, message=message)
    return [holds] * bool(count) + list(_too_large(equalities))
