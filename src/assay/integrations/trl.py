"""A reward function in the shape that TRL's trainers take. It does not need TRL."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from assay.core.case import Case
from assay.core.errors import InputError
from assay.core.messages import text_of_content
from assay.core.verdict import Span
from assay.grading import grade
from assay.grading.answer import visible
from assay.grading.marked_answer import closing_brace
from assay.guard.guard import Guard
from assay.guard.policy import Policy

__all__ = ["ReferenceReward"]

_COLUMNS = ("reference", "ground_truth", "answer", "solution", "target")
_BOX = re.compile(r"\\boxed\s*\{")
_OPENS_THOUGHT = re.compile(r"<\w+>\s*\Z")
# Any answer will do: what matters is whether the reference itself stops the comparison.
_DECOY = r"\boxed{987654.321}"
_UNREADABLE = ("empty_reference", "free_text_reference", "unreadable")


@cache
def _guard() -> Guard:
    return Guard(policy=Policy(only=["reference"]))


@lru_cache(maxsize=256)
def _is_readable(reference: str, question: str | None) -> bool:
    """It does not look at the completion, so no completion can earn None in place of 0."""
    return grade(_DECOY, reference, question).outcome.code not in _UNREADABLE


def _reference(cell: Any) -> str | None:
    if isinstance(cell, list | tuple) and len(cell) == 1:
        cell = cell[0]
    try:
        reference = Case(answer="", reference=cell).reference
    except InputError:
        return None
    return reference if isinstance(reference, str) else None


def _last(role: str, text: Any) -> str:
    """A plain text, or the last turn of this role in a conversation."""
    if text is None or isinstance(text, str):
        return text or ""
    turns = [text] if isinstance(text, Mapping) else text
    return next(
        (text_of_content(turn.get("content")) for turn in reversed(turns) if turn.get("role", role) == role), ""
    )


def _is_still_thinking(text: str) -> bool:
    """Whether whatever came next would be hidden too."""
    return not visible(text + ".").endswith(".")


def _is_boxed(text: str, span: Span | None) -> bool:
    if span is None:
        return False
    shown = visible(text)
    start = max((box.end() for box in _BOX.finditer(shown, 0, span[1])), default=None)
    return start is not None and closing_brace(shown, start) > max(start, span[0])


class ReferenceReward:
    """1.0 for a completion that the `reference` check admits, 0.0 for any other, and None for an unreadable reference.

    `column` holds the references: by default the first that the data has of `reference`, `ground_truth`, `answer`,
    `solution` and `target`. With `boxed_only`, the answer counts only inside `\\boxed{}`.
    """

    def __init__(self, *, column: str | None = None, boxed_only: bool = False) -> None:
        self._columns, self._boxed_only = (column,) if column else _COLUMNS, boxed_only
        self.__name__ = "boxed_reference_reward" if boxed_only else "reference_reward"

    def __call__(
        self, completions: Sequence[Any], *, prompts: Sequence[Any] | None = None, **columns: Any
    ) -> list[float | None]:
        name = next((name for name in self._columns if name in columns), None)
        if name is None:
            raise InputError(
                f"the data has no column {' or '.join(f'`{name}`' for name in self._columns)}; "
                f"give ReferenceReward(column=...) one of: {', '.join(columns) or 'none was passed'}"
            )
        references, asked = columns[name], [None] * len(completions) if prompts is None else prompts
        if isinstance(references, str) or not len(references) == len(asked) == len(completions):
            raise InputError(f"`{name}` and `prompts` must be lists with one item for each completion")
        return list(map(self._reward, completions, references, asked))

    def _reward(self, completion: Any, cell: Any, prompt: Any) -> float | None:
        reference, question = _reference(cell), _last("user", prompt) or None
        if reference is None or not _is_readable(reference, question):
            return None
        opened = _OPENS_THOUGHT.search(prompt[-40:]) if isinstance(prompt, str) else None
        answer = _last("assistant", completion)
        if _is_still_thinking((opened[0] if opened else "") + answer):
            return 0.0
        try:
            verdict = _guard().check({"question": question, "answer": answer, "reference": reference})
        except InputError:  # past the limit of an answer's size
            return 0.0
        is_placed = not self._boxed_only or any(_is_boxed(answer, found.span) for found in verdict.findings)
        return float(verdict.decision == "admitted" and is_placed)
