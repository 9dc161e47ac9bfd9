"""A scorer for Inspect."""

import os

from assay.core.case import Case
from assay.core.errors import InputError, MissingExtraError
from assay.core.jsontext import Json
from assay.core.verdict import Verdict
from assay.guard.explaining import explain
from assay.guard.guard import Guard
from assay.guard.policy import Policy, resolve_policy

try:
    from anyio import to_thread
    from inspect_ai.scorer import CORRECT, INCORRECT, NOANSWER, Score, Scorer, Target, accuracy, scorer, stderr
    from inspect_ai.solver import TaskState
except ModuleNotFoundError:
    raise MissingExtraError("inspect", "the Inspect scorer") from None

__all__ = ["admitted"]

_VALUES = {"admitted": CORRECT, "unverified": NOANSWER, "refused": INCORRECT}
"""Inspect counts NOANSWER as 0."""


def _reference(state: TaskState, target: Target) -> list[str]:
    """Any of several targets is right, but the letters of a multiple choice are all wanted."""
    targets = [one.strip() for one in target if one.strip()]
    are_letters = all(len(one) == 1 and (one.isupper() or (one.isalpha() and len(state.choices))) for one in targets)
    return [", ".join(sorted(map(str.upper, targets)))] if targets and are_letters else targets


def _case(state: TaskState, target: Target, key: str) -> Case:
    references = _reference(state, target)
    given = state.metadata.get(key)
    sources: list[Json] = [] if given is None else [*given] if isinstance(given, list | tuple) else [given]
    results = [] if references else [message.text for message in state.messages if message.role == "tool"]
    fields = {
        "id": state.sample_id,
        "question": next((message.text for message in reversed(state.messages) if message.role == "user"), None),
        "answer": state.output.completion,
        "sources": [*sources, *results] if given is not None or results else None,
    }
    return Case(**fields, reference=references or None)


def _score(verdict: Verdict, case: Case) -> Score:
    value = _VALUES[verdict.decision]
    return Score(value=value, answer=verdict.answer, explanation=explain(verdict, case), metadata=verdict.to_dict())


@scorer(metrics=[accuracy(), stderr()])
def admitted(
    *,
    policy: str | os.PathLike[str] | None = None,
    only: str | list[str] | None = None,
    fast: bool = False,
    sources: str = "sources",
) -> Scorer:
    """Correct if Assay admits the output, incorrect if it refuses it, and no answer if it is unverified.

    The output is held to the sample's target, and to the sources under the key `sources` of its metadata. With no
    target, tool results are sources too. The model is what is measured, so nothing is repaired.
    """
    rules = resolve_policy(policy, only=[only] if isinstance(only, str) else only, fast=fast)
    guard = Guard(policy=Policy(**dict(rules) | {"repair": None}))

    async def score(state: TaskState, target: Target) -> Score:
        try:
            case = _case(state, target, sources)
        except InputError as error:
            return Score(value=NOANSWER, explanation=f"Not checked: {error}")
        return _score(await to_thread.run_sync(guard.check, case), case)

    return score
