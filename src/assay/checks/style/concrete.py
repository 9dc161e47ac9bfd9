"""Which nouns name something that can be seen or touched, by our own list or by a user's file of norms."""

import math
from collections.abc import Container, Iterator
from functools import cache
from importlib.resources import files

from assay.checks.style.prose import TaggedSentence
from assay.checks.style.tagging import NOUNS, TaggedWord, words
from assay.core.errors import InputError
from assay.files.columns import NamedColumns, columns_found
from assay.files.read import read_as
from assay.files.rows import BadRow, Row

_PLURALS = (("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("ves", "fe"), ("men", "man"))
_FEWEST_THINGS = 2
_VEHICLE_REACH = 6


@cache
def own_nouns() -> frozenset[str]:
    lines = files(__package__).joinpath("concrete.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


def listed_as(word: str, nouns: Container[str]) -> str | None:
    """The list's entry for a noun or its singular. A stemmer would take "organization" for "organ"."""
    singulars = (word.removesuffix(plural) + singular for plural, singular in _PLURALS if word.endswith(plural))
    return next((form for form in (*singulars, word) if form in nouns), None)


def things(tokens: list[TaggedWord], nouns: Container[str]) -> list[str]:
    return [noun for token in tokens if token.tag in NOUNS and (noun := listed_as(token.word, nouns))]


def has_particulars(sentence: TaggedSentence, nouns: Container[str] | None = None) -> bool:
    """Whether it has a name, a number, a quotation, or things to picture."""
    if any(t.quoted or t.tag.startswith("NNP") or (t.tag == "CD" and t.word != "one") for t in sentence.words):
        return True
    return len(things(sentence.tokens, own_nouns() if nouns is None else nouns)) >= _FEWEST_THINGS


def likened_to(sentence: TaggedSentence) -> Iterator[list[TaggedWord]]:
    """The words that follow each cue of comparison: "a leaking bucket" in "memory is like a leaking bucket"."""
    tokens = sentence.tokens
    for start, end in sentence.places("comparisons"):
        before = tokens[start - 1] if start else None
        if tokens[start].word == "like" and before and (before.word in words("likers") or before.tag == "MD"):
            continue
        if tokens[start].word == "think":  # "think of X as Y"
            end = next((index for index in range(end, len(tokens)) if tokens[index].word in ("as", "like")), end)
        yield tokens[end : end + _VEHICLE_REACH]


CONCRETE_FROM = 0.75
"""How far up the file's own scale a concrete word stands: 4 on a scale of 1 to 5, or 550 on one of 100 to 700."""

_USUAL = {
    "word": ["word", "noun", "lemma", "term"],
    "rating": ["concreteness", "Conc.M", "conc", "cnc", "rating", "score", "mean"],
}


class _NormColumns(NamedColumns):
    def require(self, names: list[str]) -> None:
        found = self.match(names)
        if "word" not in found or ("rating" not in found and len(names) > 1):
            raise InputError(
                f"norms have the columns `word` and `concreteness`, or `word` alone. {columns_found(names)}"
            )


def read_norms(path: str) -> list[str]:
    """The concrete words of a file, in order. A word with an empty rating was not rated."""
    columns = _NormColumns("norm", _USUAL, {})

    def entry(row: Row) -> tuple[str, float | None]:
        columns.require(list(row.values))
        cells = {field: str(row.values[names[0]]).strip() for field, names in columns.match(row.values).items()}
        try:
            rating = float(written.replace(",", ".")) if (written := cells.get("rating", "1")) else None
        except ValueError:
            rating = math.nan
        if rating is not None and not math.isfinite(rating):
            raise InputError(f"the rating `{written}` is not a number")
        return cells["word"].lower(), rating

    rated = []
    for row in read_as(path, columns, entry):
        if isinstance(row, BadRow):
            raise InputError(str(row))
        if row[0] and row[1] is not None:
            rated.append((row[0], row[1]))
    if not rated:
        raise InputError(f"{path}: no word has a rating")
    low, high = min(rating for _, rating in rated), max(rating for _, rating in rated)
    return sorted({word for word, rating in rated if rating >= low + CONCRETE_FROM * (high - low)})
