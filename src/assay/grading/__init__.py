"""Whether an answer is the one that a reference gives. It uses no model, so it can serve as a reward."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from assay.core.comparison import EQUAL, Equivalence
from assay.core.jsontext import hashable
from assay.core.limits import MAX_EXPRESSION_CHARS
from assay.grading.answer import NO_ANSWER, Grade, answer_field, read_json, run_ons, visible
from assay.grading.marked_answer import FORMULA, plain_result, settle
from assay.text.sentences import trim

__all__ = ["Grade", "grade", "same_answer"]


_SYMBOLS = re.compile(r"[][(){}<>|/\\*#@&^~+=_ -]+")
_LAST_SYMBOLS = re.compile(
    r"(?P<box>\\boxed\{)?(?P<said>[][(){}<>|/#@&^~+=-][][(){}<>|/*#@&^~+=_ -]*?)(?(box)\})[\s.`$]*(?:\*\*\.?)?\s*\Z"
)
_MAX_SYMBOLS, _MAX_LISTED = 400, 8
_PARTS_EXPRESSIONS = re.compile(r"[=,;:\n]|(?<![\\a-zA-Z])[^\W\d]{3}|\d \d")
_DEPTHS = {"{": 1, "}": -1}
_TOO_LARGE = Equivalence(None, f"it is an expression of more than {MAX_EXPRESSION_CHARS:,} characters", "too_large")


def grade(answer: str, reference: str | Sequence[str], question: str | None = None) -> Grade:
    """Of several references, any one is right. The answer ends where it runs on into a question of its own."""
    references = [reference] if isinstance(reference, str) else list(reference)
    text = visible(answer)
    for end, is_alike in run_ons(text, question):
        result = _grade(text[:end], references, question)
        if not (is_alike and result.outcome.code == "no_answer"):
            return result
    return _grade(text, references, question)


def _grade(text: str, references: list[str], question: str | None) -> Grade:
    if len(text) > MAX_EXPRESSION_CHARS and _is_past_the_limit(text):
        return Grade(_TOO_LARGE)
    plain = plain_result(text)
    if plain:
        (start, end), after = plain
        outcomes = {settle(text[start:end], reference, after, question) for reference in references}
        if True in outcomes or outcomes == {False}:
            return Grade(Equivalence(True in outcomes), (start, end), text[start:end])
    if outcome := _compare_json(text, references):
        return Grade(outcome, trim(text, (0, len(text))), text.strip())

    # The readers of sentences and units take a tenth of a second to load.
    from assay.grading.reading import grade_by_reading

    if field := answer_field(text):
        return replace(_grade(field.text, references, question), span=field.span)
    if len(references) == 1 and (result := _grade_symbols(text, references[0])):
        return result
    if plain and not after and FORMULA.fullmatch(text, start, end):
        result = grade_by_reading(f"\\boxed{{{text[start:end]}}}", references, question)
        if result.outcome.equal is not None:
            return replace(result, span=(start, end))
    result = grade_by_reading(text, references, question)
    if result.outcome.code == "hedged" and 1 < len(references) <= _MAX_LISTED:  # it may give every one of them
        result = whole if (whole := _grade(text, [", ".join(references)], question)).outcome.equal else result
    return result


def _compare_json(text: str, references: list[str]) -> Equivalence | None:
    """An object against an object, or an array against the references as one array."""
    records = [hashable(record) for one in references if one.startswith("{") and (record := read_json(one))]
    given = read_json(text.strip().strip("`").removeprefix("json")) if records or references[1:] else None
    if records:
        return Equivalence(hashable(given) in records) if isinstance(given, dict) else NO_ANSWER
    if not isinstance(given, list):
        return None
    wanted = [one if isinstance(item, str) else read_json(one) for item, one in zip(given, references, strict=False)]
    return Equivalence(len(given) == len(references) and hashable(given) == hashable(wanted))


def _grade_symbols(text: str, reference: str) -> Grade | None:
    """A reference such as `> ) ]`. The signs that end the answer count if a number in their place would."""
    found = _SYMBOLS.fullmatch(reference.strip()) and _LAST_SYMBOLS.search(text, max(len(text) - _MAX_SYMBOLS, 0))
    if not found:
        return None
    placed = _grade(f"{text[: found.start('said')]}7{text[found.end('said') :]}", ["7"], None)
    is_same = "".join(found["said"].split()) == "".join(reference.split())
    outcome = (EQUAL if is_same else Equivalence(False)) if placed.outcome.equal else NO_ANSWER
    return Grade(outcome, found.span("said"), found["said"], placed.certain)


def _is_past_the_limit(text: str) -> bool:
    """Whether the last box, or else the whole answer, is one expression that is too long to read."""
    _, box, said = text.rpartition("\\boxed{")
    depths = accumulate(_DEPTHS.get(sign, 0) for sign in said[: MAX_EXPRESSION_CHARS + 1])
    is_open = not box or min(depths, default=0) >= 0
    return is_open and len(said) > MAX_EXPRESSION_CHARS + 1 and not _PARTS_EXPRESSIONS.search(said.strip())


def same_answer(one: str, other: str, *, question: str | None = None) -> bool | None:
    """Whether two answers, short or with their working, say the same; None if that cannot be told."""
    from assay.grading.reading import stated_value

    outcomes: set[bool | None] = set()
    for answer, reference in ((one, other), (other, one)):
        outcome = grade(answer, reference, question).outcome
        if outcome.code == "free_text_reference" and (value := stated_value(visible(reference), question)):
            outcome = grade(answer, value, question).outcome
        outcomes |= {outcome.equal} - {None}
    return outcomes.pop() if len(outcomes) == 1 else None
