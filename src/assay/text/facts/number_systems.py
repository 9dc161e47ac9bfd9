"""Signs that a conversation does not count as usual: it names another base, or a modulus."""

import re

from assay.core.case import Case
from assay.text.facts.number_words import CARDINALS
from assay.text.lexicon import any_of

_ALL_BASES = range(2, 17)
_NAMED_BASES = {"binary": 2, "ternary": 3, "octal": 8, "hex": 16, "hexadecimal": 16}
_BASE = re.compile(
    rf"\b(?:({any_of(_NAMED_BASES)})|bases?[- ]+(\d\d?|{any_of(CARDINALS)}|[b-z])(?! ?(?:cm|m|in|ft)\b))\b",
    re.IGNORECASE,
)
_MODULUS = re.compile(r"(?:mod(?:ulo|ulus)?|Z\}?_|ℤ_?|Z/|remainders? [^.\n]{0,80}divided by)[ {]*(\d{1,9})\b")


def bases_in(text: str) -> set[int]:
    """The bases other than ten that the text names. "Base b" may be any."""
    known, bases = {**CARDINALS, **_NAMED_BASES}, set[int]()
    for match in _BASE.finditer(text):
        name = (match[1] or match[2]).lower()
        bases.update([int(name)] if name.isdecimal() else [known[name]] if name in known else _ALL_BASES)
    return bases.intersection(_ALL_BASES) - {10}


def moduli_in(text: str) -> list[int]:
    return list(dict.fromkeys(int(digits) for digits in _MODULUS.findall(text) if int(digits) > 1))


def said_before(case: Case) -> str:
    """Where the rules of counting may have been set before the question: in a system prompt, or by the user."""
    prompts = (source for index in case.open_sources if isinstance(source := (case.sources or [])[index], str))
    return "\n".join([*prompts, *(turn.content for turn in case.history if turn.role != "assistant")])
