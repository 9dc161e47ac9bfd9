"""A study's key: its rubric, its pairs, and which arm stands on which side of each ballot. Raters never see it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from assay.compare.pairs import Side
from assay.core.data import load_toml
from assay.core.jsontext import digest

FEWEST_PAIRS = 50

# Consonants alone, so that a spreadsheet takes no id for a number, a date or a word to correct.
_ID_LETTERS = "bcdfghjkmnpqrstvwxz"
_ID_LENGTH = 10


@dataclass(frozen=True)
class Rubric:
    title: str
    instructions: list[str]
    preference: str
    trust: str
    trust_scale: list[str]
    """What each rating means, from 1 up."""

    def paragraphs(self) -> list[str]:
        scale = (f"{rating}. {meaning}" for rating, meaning in enumerate(self.trust_scale, 1))
        return [*self.instructions, self.preference, self.trust, *scale]


def shipped_rubric() -> Rubric:
    return Rubric(**load_toml(__file__, "rubric.toml"))


class StudyPair(NamedTuple):
    id: str
    prompt: str
    old: str
    new: str


class Placement(BaseModel):
    """One pair as one rater is shown it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    ballot: str
    rater: str
    pair: str
    a: Side
    """The arm whose text is A."""


def rater_name(typed: str) -> str:
    return " ".join(typed.casefold().split())


class StudyKey(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    version: Literal[1] = 1
    seed: int
    rubric: Rubric
    pairs: list[StudyPair]
    ballots: list[Placement] = []
    """Those of the sheets. A rater in the browser is dealt theirs on arrival."""

    @cached_property
    def by_id(self) -> dict[str, StudyPair]:
        return {pair.id: pair for pair in self.pairs}

    @cached_property
    def _secret(self) -> str:
        """Knowing the seed is not enough to work out the sides: one must know the arms already."""
        return digest([self.seed, self.pairs])

    def deal(self, rater: str) -> list[Placement]:
        """A rater's ballots in their order, with each arm as A in half of them.

        Each rater has their own sides and order, so a shared leaning to one side is not mistaken for agreement.
        Draws are made by hashing, so a seed gives the same study on any Python.
        """

        def drawn(purpose: str, pair: str) -> bytes:
            return bytes.fromhex(digest([self._secret, rater, purpose, pair]))

        by_side = sorted(self.by_id, key=lambda pair: drawn("side", pair))
        sides: dict[str, Side] = {pair: "new" if place % 2 else "old" for place, pair in enumerate(by_side)}
        return [
            Placement(ballot=_as_letters(drawn("id", pair)), rater=rater, pair=pair, a=sides[pair])
            for pair in sorted(self.by_id, key=lambda pair: drawn("order", pair))
        ]

    def shown(self, placement: Placement) -> tuple[str, str, str]:
        """The prompt, text A and text B."""
        _, prompt, old, new = self.by_id[placement.pair]
        return (prompt, old, new) if placement.a == "old" else (prompt, new, old)


def _as_letters(drawn: bytes) -> str:
    return "".join(_ID_LETTERS[byte % len(_ID_LETTERS)] for byte in drawn[:_ID_LENGTH])
