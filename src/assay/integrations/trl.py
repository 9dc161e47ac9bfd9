"""A reward for RL training, in the shapes that TRL's trainers and verl take. It needs neither of them."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from assay.core.case import Case
from assay.core.errors import InputError
from assay.core.messages import text_of_content
from assay.core.verdict import Span
from assay.grading import grade
from assay.grading.marked_answer import closing_brace
from assay.guard.guard import Guard
from assay.guard.policy import Policy
from assay.text.reasoning import opens_reasoning, separate_reasoning

__all__ = ["ReferenceReward", "compute_score"]

_COLUMNS = ("reference", "ground_truth", "answer", "solution", "target")
_BOX = re.compile(r"\\boxed\s*\{")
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


def _references(cell: Any, question: str | None) -> list[str]:
    try:
        reference = Case(answer="", reference=cell).reference
    except InputError:
        return []
    texts = [reference] if isinstance(reference, str) else reference if isinstance(reference, tuple) else []
    return list(texts) if any(text.strip() and _is_readable(text, question) for text in texts) else []


def _last(role: str, text: Any) -> str:
    """A plain text, or the last turn of this role in a conversation."""
    if text is None or isinstance(text, str):
        return text or ""
    turns = [text] if isinstance(text, Mapping) else text
    return next(
        (text_of_content(turn.get("content")) for turn in reversed(turns) if turn.get("role", role) == role), ""
    )


def _is_parsed(completion: Any) -> bool:
    """Whether the trainer has already moved the reasoning to a field of its own."""
    last = completion[-1] if isinstance(completion, list) and completion else completion
    return isinstance(last, Mapping) and any(last.get(key) for key in ("reasoning_content", "thinking"))


def _is_boxed(text: str, span: Span | None) -> bool:
    if span is None:
        return False
    start = max((box.end() for box in _BOX.finditer(text, 0, span[1])), default=None)
    return start is not None and closing_brace(text, start) > max(start, span[0])


class ReferenceReward:
    """1.0 for a completion that the `reference` check admits, 0.0 for any other, and None for an unreadable reference.

    `column` holds the references: by default the first that the data has of `reference`, `ground_truth`, `answer`,
    `solution` and `target`. With `boxed_only`, the answer counts only inside `\\boxed{}`. Give `starts_in_reasoning` if
    the chat template opens `<think>` itself, so that a completion which never closes it earns nothing.
    """

    def __init__(
        self, *, column: str | None = None, boxed_only: bool = False, starts_in_reasoning: bool = False
    ) -> None:
        self._columns, self._boxed_only = (column,) if column else _COLUMNS, boxed_only
        self._starts_in_reasoning = starts_in_reasoning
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
        question = _last("user", prompt) or None
        if not (references := _references(cell, question)):
            return None
        is_opened = self._starts_in_reasoning or (isinstance(prompt, str) and opens_reasoning(prompt))
        reply = separate_reasoning(_last("assistant", completion), opened=is_opened and not _is_parsed(completion))
        if reply.unfinished:
            return 0.0
        try:
            verdict = _guard().check({"question": question, "answer": reply.answer, "reference": references})
        except InputError:  # past the limit of an answer's size
            return 0.0
        is_placed = not self._boxed_only or any(_is_boxed(reply.answer, found.span) for found in verdict.findings)
        return float(verdict.decision == "admitted" and is_placed)


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: Any,
    extra_info: Mapping[str, Any] | None = None,
    *,
    boxed_only: bool = False,
    starts_in_reasoning: bool = False,
    **_: Any,
) -> float:
    """The same reward as verl calls it. verl takes no None, so an unreadable reference gives 0.0."""
    reward = ReferenceReward(boxed_only=boxed_only, starts_in_reasoning=starts_in_reasoning)
    # verl's search tasks keep their answers under `target`.
    cell = ground_truth.get("target", ground_truth) if isinstance(ground_truth, Mapping) else ground_truth
    return reward([solution_str], prompts=[(extra_info or {}).get("question")], reference=[cell])[0] or 0.0
