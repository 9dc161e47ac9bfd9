"""Choosing by scores from anywhere, such as a model's log-probabilities, and recording and replaying choices."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from assay.choice.rule import DEFAULT_DELTA, VERSION, Array, Choice, Ranking, decide, numbers, setting
from assay.choice.vocabulary import Region, WordIndex
from assay.core.errors import InputError, LedgerError, LedgerWarning
from assay.core.jsontext import Json

if TYPE_CHECKING:
    from assay.ledger import Ledger

LedgerLike: TypeAlias = "Ledger | str | os.PathLike[str]"

CHOICE = "choice"
GENERATION = "generation"

_ROUNDING = 1e-4  # a server may give a certain token a log-probability just above 0
_RECORDED_RANKS = 5


def record(
    ledger: LedgerLike,
    kind: str,
    entries: Iterable[dict[str, Json]],
    *,
    tags: Sequence[str],
    shared: Sequence[str] = (),
) -> Sequence[int | None]:
    """A receipt for each entry. As with a verdict, a ledger that cannot be written costs a warning and no result."""
    from assay.ledger import Event, Ledger

    events = [Event(kind, data, tags=tags, shared=shared) for data in entries]
    try:
        with nullcontext(ledger) if isinstance(ledger, Ledger) else Ledger(ledger) as log:
            return log.append(events)
    except LedgerError as error:
        warnings.warn(f"choices were made but not recorded: {error}", LedgerWarning, stacklevel=3)
        return [None] * len(events)


def _probabilities(logs: Array) -> Array:
    """They are not scaled to add up to 1: what the model gave to other tokens counts against every option."""
    if (logs > _ROUNDING).any():
        raise InputError(f"a log-probability cannot be above 0; found {np.nanmax(logs)}. Apply log-softmax to logits")
    return np.exp(np.minimum(logs, 0))


def choose(
    scores: Mapping[str, float],
    *,
    delta: float = DEFAULT_DELTA,
    allowed: Iterable[str] | None = None,
    log_probabilities: bool = False,
    ledger: "LedgerLike | None" = None,
    tags: Sequence[str] = (),
) -> Choice:
    """The label whose score is above 0 and at least `delta` above the next, or a refusal."""
    if not isinstance(scores, Mapping):
        raise InputError(f"`scores` must be a dict from each label to its score, not {type(scores).__name__}")
    labels, given = WordIndex(scores), numbers("the scores", list(scores.values())).astype(np.float64)
    values = _probabilities(given) if log_probabilities else given
    indexes = Region(allowed=None if allowed is None else labels.indexes(allowed)).among(len(values))
    delta = setting("delta", delta, least=0)
    choice = decide(Ranking(labels.words, indexes, values[indexes]), delta)
    if ledger is None:
        return choice
    return replace(choice, receipt=record(ledger, CHOICE, [entry_of(choice, delta)], tags=tags)[0])


def outcome_of(choice: Choice) -> dict[str, Json]:
    """What a replay must reach again."""
    return {key: value for key, value in choice.to_dict(top=_RECORDED_RANKS).items() if key != "receipt"}


def entry_of(choice: Choice, delta: float) -> dict[str, Json]:
    """What the ledger keeps of a choice: every candidate in index order, and what the rule made of them."""
    return {"version": VERSION, "candidates": sorted(choice.ranking), "delta": delta, "choice": outcome_of(choice)}


def choose_again(entry: dict[str, Json]) -> Choice:
    """The rule on the scores that an entry holds."""
    candidates = entry["candidates"]
    labels = {index: label for index, label, _ in candidates}
    scores = numbers("the scores", [score for _, _, score in candidates])
    return decide(Ranking(labels, np.array(list(labels), np.intp), scores), entry["delta"])
