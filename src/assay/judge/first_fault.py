"""Asking the judge where a run first went wrong. Its answer counts only if it quotes that step."""

from collections.abc import Sequence

from assay.core.case import Case, Step
from assay.core.data import load_toml
from assay.core.jsontext import Json
from assay.core.verdict import Finding
from assay.judge.request import Quotable, words_of
from assay.models.calls import Calls
from assay.models.replies import fill_prompt, quoted, read_fields
from assay.text.markup import squeeze
from assay.text.reasoning import separate_reasoning

_REPLY_TOKENS = 300
_REASON_CHARS = 400
_FIELDS = {"reason": {"type": "string"}, "quote": {"type": "string"}, "step": {"type": ["integer", "null"]}}
_SCHEMA = {"type": "object", "properties": _FIELDS, "required": list(_FIELDS), "additionalProperties": False}


def _own_words(step: Step) -> list[Json]:
    return [step.answer or "", *([call.name, call.arguments] for call in step.tool_calls or ())]


def material_of(case: Case, steps: Sequence[Step]) -> str:
    """The run in order: each step after the user's turns and the sources that came before it."""
    lines, sources, shown, asked = [], case.sources or [], 0, None
    for number, step in enumerate(steps):
        known = step.known.sources if step.known else len(sources)
        lines += [f"Source: {quoted(source)}" for source in (*sources[shown:known], *(step.sources or ()))]
        question = case.question if step.question is None else step.question
        lines += [f"User: {quoted(question)}"] if question and question != asked else []
        said = quoted([part for part in _own_words(step) if part])
        lines.append(f"Step {number}, by {quoted(step.agent or 'assistant')}: {said}")
        lines += [f"Result: {quoted(result)}" for result in step.results or ()]
        shown, asked = max(shown, known), question
    return "\n".join(lines)


def first_fault(material: str, steps: Sequence[Step], calls: Calls) -> tuple[Finding | None, str | None]:
    """The finding on the step that the judge names, if it names one; or else why its reply does not count."""
    prompt = fill_prompt(load_toml(__file__, "prompts.toml")["first_fault"], material=material)
    (reply,) = calls.chat({"judge: first fault": prompt}, expected=_REPLY_TOKENS, schema=_SCHEMA)
    if not reply.ok:
        return None, f"reply_{reply.status}"
    fields = read_fields(separate_reasoning(reply.text).answer)
    numbers, given = [value for name, value in fields if name == "step"], dict(fields)
    if numbers == [None]:
        return None, None
    number = next((place for place in range(len(steps)) if list(map(str, numbers)) == [str(place)]), None)
    if number is None:
        return None, "unreadable"
    quote = str(given.get("quote") or "")
    if not (words_of(quote) and Quotable.of(_own_words(steps[number])).find(quote)):
        return None, "quotation_not_found"
    reason = squeeze(str(given.get("reason") or ""))[:_REASON_CHARS]
    message = f"The judge finds that the run first went wrong here. {reason}".rstrip()
    return Finding(check="judge", status="undecided", code="judge_first_fault", message=message, step=number), None
