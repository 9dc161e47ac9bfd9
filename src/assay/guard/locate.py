"""The text that a finding's span or pointer stands for."""

from contextlib import suppress

from assay.core.case import Case
from assay.core.jsontext import Json, dumps, keys_of, loads
from assay.core.verdict import Span, Verdict

_AROUND = 60


def parsed(value: Json) -> Json:
    """A text that is itself JSON, as a tool's arguments and results often are, read as such."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return loads(value)
    return value


def field_at(source: Json, pointer: str) -> str:
    """The pointer and its value, or the pointer alone if it leads nowhere."""
    value = source
    try:
        for key in keys_of(pointer):
            value = parsed(value)
            value = value[int(key) if isinstance(value, list) else key]
        return f"{pointer} = {dumps(value)}"
    except (ValueError, LookupError, TypeError):
        return pointer


def sources_of(case: Case | None, verdict: Verdict) -> list[Json]:
    """What the `source` of a piece of evidence counts in: the case's sources, then those that a repair retrieved."""
    retrieved = [source for repair in verdict.repairs for source in repair.get("sources", ())]
    return [*(case.all_sources() if case else ()), *retrieved]


def text_of(case: Case | None, verdict: Verdict, step: int | None) -> str | None:
    """What the span of a finding at this step is in."""
    if step is None:
        return verdict.answer
    return case.steps[step].answer if case and 0 <= step < len(case.steps) else None


def among_neighbours(text: str, span: Span) -> tuple[str, str, str]:
    """The words before a span, the span, and the words after it."""
    start, end = span
    before, after = text[max(0, start - _AROUND) : start], text[end : end + _AROUND]
    if start > _AROUND:
        before = "…" + before.split(" ", 1)[-1]
    if end + _AROUND < len(text):
        after = after.rsplit(" ", 1)[0] + "…"
    return before, text[start:end], after
