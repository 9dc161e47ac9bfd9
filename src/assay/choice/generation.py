"""Filling slots from a closed vocabulary, where each word is admitted or the whole attempt is refused."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import repeat
from typing import Literal, get_args

import numpy as np
import rfc8785
from numpy.typing import ArrayLike

from assay.choice.rule import DEFAULT_DELTA, PLACES, VERSION, Array, Candidate, decide, finite, setting
from assay.choice.scores import GENERATION, LedgerLike, record
from assay.choice.vocabulary import Region, Vocabulary
from assay.core.errors import AssayError, InputError
from assay.core.jsontext import Json

Mode = Literal["threshold", "margin"]
Reason = Literal["inner_loop_exhaustion", "rotor_rejection"]


@dataclass(frozen=True)
class FilledSlot:
    """How one slot was filled."""

    step: int
    region: str
    source: str
    mode: Mode
    index: int
    word: str
    score: float
    margin: float | None
    """None in threshold mode, and for a lone candidate."""
    rejected_attempts: list[Candidate]
    """The words that were proposed before this one; in margin mode, the whole ranking."""
    field: str
    """The SHA-256 of the field after the move."""

    def to_dict(self) -> dict[str, Json]:
        return vars(self) | {"rejected_attempts": [attempt._asdict() for attempt in self.rejected_attempts]}

    def canonical(self) -> bytes:
        """The step in canonical JSON (RFC 8785), the same on every run."""
        try:
            return rfc8785.dumps(self.to_dict())
        except rfc8785.CanonicalizationError as error:
            raise InputError(f"step {self.step} has no canonical form: {error}") from None


@dataclass(frozen=True)
class Generation:
    words: list[str]
    trace: list[FilledSlot]
    receipt: int | None = None

    def to_dict(self) -> dict[str, Json]:
        return vars(self) | {"trace": [step.to_dict() for step in self.trace]}


class GenerationError(AssayError):
    """No word was admitted for a slot. `rotor_rejection` means that one fitted the blade, but not the frame."""

    def __init__(self, reason: Reason, region: str, step: int, attempts: list[Candidate], trace: list[FilledSlot]):
        super().__init__(reason, region, step, attempts, trace)
        self.reason, self.region, self.step, self.attempts, self.trace = reason, region, step, attempts, trace
        self.receipt: int | None = None

    def __str__(self) -> str:
        tried = ", ".join(f"{attempt.label!r} ({attempt.score:g})" for attempt in self.attempts[:3])
        tried += f" and {len(self.attempts) - 3:,} more" * (len(self.attempts) > 3)
        slot = f"step {self.step}" + f" ({self.region})" * bool(self.region)
        return f"no word was admitted at {slot}: {self.reason}; {f'tried {tried}' if tried else 'none was allowed'}"

    def to_dict(self) -> dict[str, Json]:
        attempts = [attempt._asdict() for attempt in self.attempts]
        return vars(self) | {"attempts": attempts, "trace": [step.to_dict() for step in self.trace]}


@dataclass(frozen=True)
class _GenerationSettings:
    start: str | None
    persona: list[float] | None
    max_tokens: int
    mode: Mode
    bar: float
    """Tau or delta, whichever the mode reads."""


class _SlotFiller:
    """The state of one generation: the field, the current word's vector, and a trace entry for each step so far."""

    def __init__(self, vocabulary: Vocabulary, settings: _GenerationSettings) -> None:
        self._vocabulary, self._settings = vocabulary, settings
        self._field = self._current = (
            vocabulary.origin() if settings.start is None else vocabulary.vector(settings.start)
        )
        self.trace: list[FilledSlot] = []

    def fill(self, region: Region) -> None:
        if self._settings.persona is not None:
            self._field = self._vocabulary.voiced(self._field, np.array(self._settings.persona))
        by_margin = self._settings.mode == "margin"
        word, margin, attempts = self._by_margin(region) if by_margin else self._by_threshold(region)
        self._field, self._current = self._moved(word), self._vocabulary.vector(word.label)
        place = (len(self.trace), region.label, region.source, self._settings.mode)
        self.trace.append(FilledSlot(*place, *word, margin, attempts, _digest(self._field)))

    def _by_margin(self, region: Region) -> tuple[Candidate, float | None, list[Candidate]]:
        """A winner that the frame rejects is not replaced: the runner-up won no margin."""
        ranking = list(self._vocabulary.rank(region))
        choice = decide(ranking, self._settings.bar)
        if not choice or not self._framed(ranking[0], region):
            raise self._refusal(region, ranking, by_frame=bool(choice))
        return ranking[0], choice.margin if len(ranking) > 1 else None, ranking

    def _by_threshold(self, region: Region) -> tuple[Candidate, None, list[Candidate]]:
        attempts: list[Candidate] = []
        for word in self._nearest_first(region):
            if word.score >= self._settings.bar and self._framed(word, region):
                return word, None, attempts
            attempts.append(word)
        raise self._refusal(region, attempts, by_frame=any(word.score >= self._settings.bar for word in attempts))

    def _nearest_first(self, region: Region) -> Iterator[Candidate]:
        """The allowed words by nearness to the field, each with its score against the blade."""
        scored = self._vocabulary.rank(region)
        for near in self._vocabulary.rank(Region(allowed=region.allowed, blade=self._field)):
            yield scored.of(near.index)

    def _moved(self, word: Candidate) -> Array:
        return self._vocabulary.moved(self._field, self._current, self._vocabulary.vector(word.label))

    def _framed(self, word: Candidate, region: Region) -> bool:
        return not region.frames or self._vocabulary.inside(self._moved(word), region.frames)

    def _refusal(self, region: Region, attempts: list[Candidate], *, by_frame: bool) -> GenerationError:
        reason: Reason = "rotor_rejection" if by_frame else "inner_loop_exhaustion"
        return GenerationError(reason, region.label, len(self.trace), attempts, self.trace)


def _digest(field: Array) -> str:
    rounded = np.round(finite("the field", field), PLACES) + 0.0
    return hashlib.sha256(rounded.astype("<f8").tobytes()).hexdigest()


def _run(
    vocabulary: Vocabulary, slots: Sequence[Region], settings: _GenerationSettings
) -> Generation | GenerationError:
    """A lone region serves every slot."""
    walk = _SlotFiller(vocabulary, settings)
    try:
        for region in repeat(slots[0], settings.max_tokens) if len(slots) == 1 else slots:
            walk.fill(region)
    except GenerationError as refusal:
        return refusal
    return Generation([step.word for step in walk.trace], walk.trace)


def _slots(regions: Region | Sequence[Region], max_tokens: int | None) -> tuple[list[Region], int]:
    if max_tokens is not None and not (isinstance(max_tokens, int) and max_tokens >= 0):
        raise InputError(f"`max_tokens` must be a whole number from 0, not {max_tokens!r}")
    if isinstance(regions, Region):
        return [regions], 1 if max_tokens is None else max_tokens
    if not (isinstance(regions, Sequence) and all(isinstance(region, Region) for region in regions)):
        raise InputError("`regions` must be a Region, or a list with one for each slot")
    slots = list(regions)[:max_tokens]
    return slots, len(slots)


def generate(
    vocabulary: Vocabulary,
    regions: Region | Sequence[Region],
    *,
    start: str | None = None,
    max_tokens: int | None = None,
    mode: Mode = "threshold",
    tau: float = 0.0,
    delta: float = DEFAULT_DELTA,
    persona: ArrayLike | None = None,
    ledger: "LedgerLike | None" = None,
    tags: Sequence[str] = (),
) -> Generation:
    """A word for each region, or `max_tokens` words under one. Raises `GenerationError` if a slot admits none.

    Threshold mode takes the word nearest the field that scores at least `tau`. Margin mode takes the top score, if it
    is above 0 and leads by `delta`.

    The field begins at the `start` word, or else at the origin. Each step applies the `persona` (a versor among
    versors, a shift of n numbers among points), selects a word, and moves the field by the versor that carries the
    last word to that one. Under a region's frame, the moved field must also score above 0 against it. A word may be
    picked twice running. The result's `trace` has a `FilledSlot` for each word.
    """
    if mode not in get_args(Mode):
        raise InputError(f"`mode` must be threshold or margin, not {mode!r}")
    slots, count = _slots(regions, max_tokens)
    bar = setting("delta", delta, least=0) if mode == "margin" else setting("tau", tau)
    settings = _GenerationSettings(
        start, None if persona is None else finite("`persona`", persona).tolist(), count, mode, bar
    )
    result, receipt = _run(vocabulary, slots, settings), None
    if ledger is not None:
        given = {"vocabulary": vocabulary.to_dict(), "regions": [slot.to_dict() for slot in slots]}
        entry = {"version": VERSION, **given, "settings": asdict(settings), "result": _outcome(result)}
        (receipt,) = record(ledger, GENERATION, [entry], tags=tags, shared=["/vocabulary"])
    if isinstance(result, GenerationError):
        result.receipt = receipt
        raise result
    return replace(result, receipt=receipt)


def _outcome(result: Generation | GenerationError) -> dict[str, Json]:
    return {key: value for key, value in result.to_dict().items() if key != "receipt"}


def generate_again(entry: dict[str, Json]) -> dict[str, Json]:
    """The `result` that an entry's vocabulary, regions and settings give now."""
    slots = [Region.from_dict(region) for region in entry["regions"]]
    return _outcome(_run(Vocabulary.from_dict(entry["vocabulary"]), slots, _GenerationSettings(**entry["settings"])))
