"""Which languages a case is in, so that the right model reads it, or none where none has been measured."""

from functools import cache
from typing import Any

from assay.support.windows import Reading
from assay.text.words import fold, language_of, word_list

MEASURED = frozenset({"en", "de", "es", "fr", "pt", "ja", "zh"})

_SAMPLE_CHARS = 600
_FEWEST_WORDS = 4
_PLAINLY_ENGLISH = 0.2
"""The share of a text's words that are English function words. It spares loading the identifier."""
_OUTWEIGHED = 40
"""Short texts resemble many languages, so another must be this much likelier than every measured one."""


def languages_of(reading: Reading) -> set[str]:
    """Those of the answer and of the passages nearest to it. A text too short to tell goes with the question."""
    statements = [one for one in reading.answer.statements if one.role != "code"]
    nearest = [found for one in statements[:8] for found in reading.related(one)[:2]] or reading.sources.parsed[:40]
    given = dict.fromkeys(one.passage.text for one in nearest if one.passage.form in ("prose", "question"))
    said = identified(" ".join(one.text for one in statements[:20])) or identified(reading.question)
    return {language for language in (said, identified(" ".join(given))) if language} or {"en"}


def identified(text: str) -> str | None:
    """The code of a text's language, or None if it is too short to tell."""
    sample = text[:_SAMPLE_CHARS]
    words = [fold(word) for word in sample.split() if any(map(str.isalpha, word))]
    if len(words) < _FEWEST_WORDS and "".join(filter(str.isalpha, sample)).isascii():
        return None
    english = sum(word in word_list("function") for word in words)
    if english >= max(_PLAINLY_ENGLISH * len(words), 1 if sample.isascii() else 2) and language_of(sample) == "en":
        return "en"
    chances = dict(_identifier().rank(sample))
    likeliest, measured = max(chances, key=chances.__getitem__), max(sorted(MEASURED), key=chances.__getitem__)
    return str(likeliest) if chances[likeliest] > _OUTWEIGHED * chances[measured] else measured


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
