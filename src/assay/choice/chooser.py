"""The chooser, its calibration and its file. Each option is a sphere around its examples; a text must lie in one."""

import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from assay.choice import space
from assay.choice.geometry import sphere
from assay.choice.rule import PLACES, Array, Choice, Ranking, decide, finite, setting
from assay.choice.scores import CHOICE, LedgerLike, entry_of, record
from assay.choice.space import EmbeddingModelLike, embed, name_of, require_text, small_talk
from assay.choice.vocabulary import Region, Vocabulary
from assay.core.errors import InputError, describe
from assay.core.jsontext import Json, dumps
from assay.models.embedding import DEFAULT_MODEL
from assay.stats.calibration import NEVER, Bound, fewest_rows, loosest_threshold

# Off-topic texts are the commonest error, so for each row that delta turns away the radius turns away this many.
_RADIUS_LEAD = 1.8

_KEY = "assay.chooser"

_DELTA = 0.04
_PROBES = 8
_SAME_MODEL = 1e-3  # the same model's vectors differ by far less than this between machines


def _share_below(values: Array) -> Array:
    return np.searchsorted(np.sort(values), values) / len(values)


def tighten(tops: Array, margins: Array, wrong: Sequence[bool], max_error: float) -> tuple[float, float, Bound]:
    """The top score to exceed and the margin to reach, for rows with these scores at the widest radius.

    The two fall together, by quantiles. So the path suits any scale of scores, and no label has a part in it.
    """
    levels = np.minimum(_share_below(tops), _RADIUS_LEAD * _share_below(margins))
    levels[(tops <= 0) | (margins <= 0)] = NEVER
    level, bound = loosest_threshold(levels.tolist(), wrong, max_error)
    admitted, last_digit = levels >= level, 10.0**-PLACES
    # Scores are rounded again at the new radius, which must not turn away the rows that set it.
    top, margin = float(tops[admitted].min()), float(margins[admitted].min())
    return max(0.0, top - 2 * last_digit), max(last_digit, round(margin - 2 * last_digit, PLACES)), bound


class _SavedChooser(BaseModel):
    """All of a chooser but its vectors. Both go in one safetensors file, which can run no code."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    format: Literal[1] = 1
    space: str
    model: str | None
    options: dict[str, list[str]]
    widest: float
    radius: float
    delta: float
    bound: Bound | None


def _write(path: str | os.PathLike[str], saved: _SavedChooser, embeddings: Array, small_talk: Array) -> None:
    vectors = {"embeddings": embeddings.copy(order="C"), "small_talk": small_talk}
    content = save(vectors, {_KEY: json.dumps(saved.model_dump())})
    try:
        Path(path).write_bytes(content)
    except OSError as error:
        raise InputError(f"{path}: cannot write there: {error.strerror}") from None


def _read(path: str | os.PathLike[str]) -> tuple[_SavedChooser, Array, Array]:
    try:
        Path(path).open("rb").close()  # safetensors' own error does not give the cause apart from the path
        with safe_open(path, "numpy") as file:
            saved = _SavedChooser.model_validate(json.loads((file.metadata() or {})[_KEY]))
            embeddings = finite("its embeddings", file.get_tensor("embeddings"), dimensions=2)
            small_talk = finite("its small talk", file.get_tensor("small_talk"), size=embeddings.shape[1])
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from None
    except (SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
        cause = describe(error) if isinstance(error, ValidationError) else error
        raise InputError(f"{path}: not a saved chooser: {cause}") from None
    if saved.space != space.VERSION:
        raise InputError(f"{path}: another version of Assay fitted it, so its settings do not hold; fit it again")
    if len(embeddings) != sum(map(len, saved.options.values())):
        raise InputError(f"{path}: not a saved chooser: it does not hold one embedding for each example")
    return saved, embeddings, small_talk


class _Thresholds(NamedTuple):
    """Replaced as one, so that a thread never sees half of a calibration."""

    radius: float
    delta: float
    bound: Bound | None = None


def _examples(options: Mapping[str, str | Iterable[str]]) -> dict[str, list[str]]:
    """Sorted and distinct, so that their order and repeats change nothing."""
    if not (isinstance(options, Mapping) and options):
        raise InputError("`options` must be a dict from each label to its examples or its description")
    examples = {}
    for label, given in options.items():
        require_text(f"the label {label!r}", label)
        if isinstance(given, Mapping):
            raise InputError(f"the option {label!r} must be a list of examples or a description, not a dict")
        texts = given
        if isinstance(given, str) or not isinstance(given, Iterable):
            # A label is often the most telling word that a description has.
            texts = [f"{label.replace('_', ' ')}: {require_text(f'the description of {label!r}', given)}"]
        examples[label] = sorted({require_text(f"an example of {label!r}", text) for text in texts})
        if not examples[label]:
            raise InputError(f"the option {label!r} has no examples; give it some, or a description")
    return examples


def _fold(text: str) -> str:
    return " ".join(text.casefold().split())


class Chooser:
    """Picks one of its options for a text, or refuses. Threads may share it.

    `options` gives each label a list of examples, or a description. `model` is a name on the Hugging Face hub, a
    folder, or a function from a list of texts to their vectors. `radius` and `delta` are set for the default model.
    """

    def __init__(
        self,
        options: Mapping[str, str | Iterable[str]],
        *,
        model: EmbeddingModelLike = DEFAULT_MODEL,
        radius: float | None = None,
        delta: float = _DELTA,
        ledger: "LedgerLike | None" = None,
    ) -> None:
        self._set_up(_examples(options), model, radius, delta, ledger)
        embeddings = embed(self._texts, model=model)
        self._fit(embeddings, small_talk(model, embeddings.shape[1]))

    def _set_up(
        self,
        options: dict[str, list[str]],
        model: EmbeddingModelLike,
        radius: float | None,
        delta: float,
        ledger: "LedgerLike | None",
    ) -> None:
        self._options, self._model, self._ledger = options, model, ledger
        self._texts = [text for texts in options.values() for text in texts]
        self._widest = space.default_radius(len(self._texts)) if radius is None else setting("radius", radius, least=0)
        self._thresholds = _Thresholds(self._widest, setting("delta", delta, least=0))

    def _fit(self, embeddings: Array, talk: Array) -> None:
        self._embeddings, self._talk = embeddings, talk
        self._space = space.Space(embeddings, [len(texts) for texts in self._options.values()], talk)
        self._centres = Vocabulary.from_embeddings(self._options, self._space.centres())

    @property
    def labels(self) -> tuple[str, ...]:
        return self._centres.words

    @property
    def radius(self) -> float:
        """Of each option's sphere. Texts and centres are unit vectors, so 1.41 is a right angle."""
        return self._thresholds.radius

    @property
    def delta(self) -> float:
        return self._thresholds.delta

    @property
    def bound(self) -> Bound | None:
        """What `calibrate` promised, if it was called."""
        return self._thresholds.bound

    def choose(self, text: str, *, allowed: Iterable[str] | None = None, tags: Sequence[str] = ()) -> Choice:
        """The label for a text, among the `allowed` ones if given. `tags` go with its entry in the ledger."""
        return self.choose_many([text], allowed=allowed, tags=tags)[0]

    def choose_many(
        self, texts: Iterable[str], *, allowed: Iterable[str] | None = None, tags: Sequence[str] = ()
    ) -> list[Choice]:
        """`choose` for each text, recorded in one transaction."""
        if isinstance(texts, str):
            raise InputError("`texts` must be a list; `choose` takes a single text")
        listed = [require_text("the text", text) for text in texts]
        radius, delta, _ = self._thresholds
        indexes = None if allowed is None else self._centres.indexes(allowed)
        choices = [decide(ranking, delta) for ranking in self._rank(listed, radius, indexes)]
        if self._ledger is None:
            return choices
        # As one text, thousands of examples cost little to hash for each entry.
        made_by = {
            "model": name_of(self._model),
            "space": space.VERSION,
            "radius": radius,
            "options": dumps(self._options),
        }
        entries = (
            {"text": text, "chooser": made_by, **entry_of(choice, delta)}
            for text, choice in zip(listed, choices, strict=True)
        )
        receipts = record(self._ledger, CHOICE, entries, tags=tags, shared=["/chooser"])
        return [replace(choice, receipt=receipt) for choice, receipt in zip(choices, receipts, strict=True)]

    def _rank(self, texts: list[str], radius: float, allowed: list[int] | None = None) -> list[Ranking]:
        """A point in a sphere scores as the sphere's centre does in a sphere around the point."""
        if not texts:
            return []
        vectors = finite("an embedding", embed(texts, model=self._model), dimensions=2, size=self._embeddings.shape[1])
        blades = (sphere(self._space.place(vector), radius=radius) for vector in vectors)
        return [self._centres.rank(Region(allowed=allowed, blade=blade)) for blade in blades]

    def calibrate(self, rows: Iterable[tuple[str, str | None]], *, max_error: float) -> Bound:
        """Set radius and delta so that, with 95% confidence, at most `max_error` of the admitted choices are wrong.

        Each row is a text and its label, or None if no option is right. Raises `CalibrationError`, and changes
        nothing, if the rows cannot support that.
        """
        fewest_rows(max_error)
        labelled = self._independent(rows)
        rankings = self._rank(list(labelled), self._widest)
        tops = np.array([ranking[0].score for ranking in rankings])
        # A lone option has no runner-up. Its lead over the edge of its sphere keeps the rows in order.
        margins = tops - [ranking[1].score if len(ranking) > 1 else 0 for ranking in rankings]
        wrong = [labels != {ranking[0].label} for ranking, labels in zip(rankings, labelled.values(), strict=True)]
        top, delta, bound = tighten(tops, np.round(margins, PLACES), wrong, max_error)
        self._thresholds = _Thresholds(math.sqrt(max(0, self._widest**2 - 2 * top)), delta, bound)
        return bound

    def _independent(self, rows: Iterable[tuple[str, str | None]]) -> dict[str, set[str | None]]:
        """The labels of each distinct text. An example is left out, since it would flatter the chooser."""
        examples = set(map(_fold, self._texts))
        repeats: dict[str, list[tuple[str, str | None]]] = {}
        for number, row in enumerate(rows):
            if not (isinstance(row, Sequence) and not isinstance(row, str) and len(row) == 2):
                raise InputError(f"row {number} must be a pair of a text and its label, or None for no label")
            text, label = require_text(f"the text of row {number}", row[0]), row[1]
            if label is not None and not (isinstance(label, str) and label in self._options):
                raise InputError(f"row {number} has the label {label!r}, which is no option; off-topic rows have None")
            if _fold(text) not in examples:
                repeats.setdefault(_fold(text), []).append((text, label))
        return {min(text for text, _ in same): {label for _, label in same} for same in repeats.values()}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the examples, their embeddings and the settings to one file."""
        about: dict[str, Json] = {"space": space.VERSION, "model": name_of(self._model), "widest": self._widest}
        saved = _SavedChooser(options=self._options, **about, **self._thresholds._asdict())
        _write(path, saved, self._embeddings, self._talk)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        model: EmbeddingModelLike = DEFAULT_MODEL,
        ledger: "LedgerLike | None" = None,
    ) -> Self:
        """A saved chooser. Whatever it is called, `model` must give the vectors that the examples had."""
        saved, embeddings, talk = _read(path)
        chooser = cls.__new__(cls)
        chooser._set_up(_examples(saved.options), model, saved.widest, saved.delta, ledger)
        every = math.ceil(len(embeddings) / _PROBES)
        then, now = space.unit(embeddings[::every]), space.unit(embed(chooser._texts[::every], model=model))
        if now.shape != then.shape or np.linalg.norm(now - then, axis=1).max() > _SAME_MODEL:
            fitted = saved.model or "a function of your own"
            raise InputError(
                f"{path}: it was fitted with a different embedding model ({fitted}); give that as the model"
            )
        chooser._fit(embeddings, talk)
        chooser._thresholds = _Thresholds(saved.radius, saved.delta, saved.bound)
        return chooser
