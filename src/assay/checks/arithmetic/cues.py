"""The word lists of `cues.toml`, as sets and patterns."""

import re
import tomllib
from functools import cache
from pathlib import Path

from assay.text.lexicon import any_of, split_words

CUES = tomllib.loads(Path(__file__).with_name("cues.toml").read_text(encoding="utf-8"))


@cache
def words(name: str) -> frozenset[str]:
    return frozenset(split_words(CUES["lists"][name]))


def meanings(table: str) -> dict[str, str]:
    return {phrase: meaning for meaning, phrases in CUES[table].items() for phrase in split_words(phrases)}


@cache
def pattern(name: str) -> re.Pattern[str]:
    """Finds the phrases of a list as whole words. One that starts with a sign or "n't" may follow a letter."""
    return re.compile(rf"(?:\b|(?=\W|n't)){any_of(words(name))}(?:\b|(?<=\W))", re.IGNORECASE)
