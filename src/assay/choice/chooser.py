"""The chooser: each option is a sphere around its examples, and a text must lie clearly in one."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from assay.choice import saving, space
from assay.choice.arrays import PLACES, Array, finite, setting
from assay.choice.calibration import tighten
from assay.choice.conformal import sphere
from assay.choice.embedder import ModelLike, embed, name_of, require_text, small_talk
from assay.choice.records import CHOICE, LedgerLike, record
from assay.choice.region import Region
from assay.choice.rule import Choice, Ranking, decide
from assay.choice.scores import entry_of
from assay.choice.vocabulary import Vocabulary
from assay.core.errors import InputError
from assay.core.jsontext import Json, dumps
from assay.models.embedding import DEFAULT_MODEL
from assay.stats.threshold import Bound, fewest_rows

_DELTA = 0.04
_PROBES = 8
_SAME_MODEL = 1e-3  # the same model's vectors differ by far less than this between machines


class _Setting(NamedTuple):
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
        model: ModelLike = DEFAULT_MODEL,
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
        model: ModelLike,
        radius: float | None,
        delta: float,
        ledger: "LedgerLike | None",
    ) -> None:
        self._options, self._model, self._ledger = options, model, ledger
        self._texts = [text for texts in options.values() for text in texts]
        self._widest = space.default_radius(len(self._texts)) if radius is None else setting("radius", radius, least=0)
        self._setting = _Setting(self._widest, setting("delta", delta, least=0))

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
        return self._setting.radius

    @property
    def delta(self) -> float:
        return self._setting.delta

    @property
    def bound(self) -> Bound | None:
        """What `calibrate` promised, if it was called."""
        return self._setting.bound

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
        radius, delta, _ = self._setting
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
        self._setting = _Setting(math.sqrt(max(0, self._widest**2 - 2 * top)), delta, bound)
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
        saved = saving.Saved(options=self._options, **about, **self._setting._asdict())
        saving.write(path, saved, self._embeddings, self._talk)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, model: ModelLike = DEFAULT_MODEL, ledger: "LedgerLike | None" = None
    ) -> Self:
        """A saved chooser. Whatever it is called, `model` must give the vectors that the examples had."""
        saved, embeddings, talk = saving.read(path)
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
        chooser._setting = _Setting(saved.radius, saved.delta, saved.bound)
        return chooser
